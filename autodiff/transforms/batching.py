"""`vmap`: run a function once on a single example, then replay its graph with a batch axis in front."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from autodiff import ops, tree
from autodiff.engine.graph import interpret, ordered
from autodiff.engine.markers import as_seen
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, next_serial, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.reading import is_differentiated
from autodiff.engine.traces import Trace
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.engine.variables import VARIABLE, leaf, variable
from autodiff.errors import ShapeError, TraceError
from autodiff.guards import traced_for_all
from autodiff.ops.shapes import broadcast, for_each, reshaped, with_rank
from autodiff.transforms.boundary import Boundary, outputs_of
from autodiff.transforms.tracing import refuse_overlap, trace

InAxes: TypeAlias = "int | Sequence[InAxes] | Mapping[Any, InAxes] | None"  # nested as the arguments are


class Example:
    """The graph of `f` on one example, to be replayed on batches."""

    def __init__(self, f: Function, examples: Sequence[Any], batches: Sequence[Any] = ()) -> None:
        self.since = next_serial()
        variables = [Node.standing_in(variable(leaf(example))) for example in examples]
        for x, batch in zip(variables, batches):
            x.requires_grad = isinstance(batch, Node) and batch.requires_grad
            x.params = VARIABLE if is_differentiated(batch) else x.params
        graph = trace(f, variables, self.since, replays := Trace(self.since))
        if replays.has_raised:
            raise TraceError(
                f"This function caught an error of {replays.has_raised}, which other examples may not raise.\n"
                "Call it on each example in a loop, or keep the error from happening with np.where."
            )
        self.inputs, self.written = graph.inputs, graph.written
        self.outputs, self.structure = outputs_of(graph.result)
        self.roots = [*self.outputs, *graph.checks]
        self.nodes = ordered(self.roots, self.since)

    def is_like(self, later: Example) -> bool:
        """Whether a later trace of the same function computes the same thing."""
        partners = dict(zip(self.inputs, later.inputs))
        pairs: list[tuple[Any, Any]] = [(self.roots, later.roots)]
        while pairs:
            x, y = pairs.pop()
            if type(x) is not type(y):
                return False
            if isinstance(x, Node):
                if x in partners or min(x.serial, y.serial) < self.since:
                    if partners.get(x, x) is not y:
                        return False
                    continue
                if x.primitive is not y.primitive or any(y is given for given in later.inputs):
                    return False
                partners[x] = y
                pairs += [(x.operands, y.operands), (x.params, y.params)] if x.primitive else [(x.value, y.value)]
            elif isinstance(x, list | tuple | dict):
                if len(x) != len(y):
                    return False
                pairs += zip(x.items(), y.items()) if isinstance(x, dict) else zip(x, y)
            elif x is not y and not _are_equal(x, y):
                return False
        return bool(self.structure == later.structure)

    @np.errstate(all="ignore")  # the graph may hold a gradient, whose unselected entries are free to be nan
    def replay(self, batches: Sequence[Any], as_graph: bool) -> list[Any]:
        size = len(batches[0])
        batched: dict[Node, Any] = dict(zip(self.inputs, batches if as_graph else map(value_of, batches)))
        last_use = {x: node for node in self.nodes for x in node.operands if isinstance(x, Node)}
        last_use.update((x, x) for x in self.outputs if isinstance(x, Node))

        def batch_of(x: Any) -> Any:
            """None for what all examples share."""
            return batched.get(x) if isinstance(x, Node) else None

        def replayed(node: Node) -> Any:
            own = list(map(batch_of, node.operands))
            if all(x is None for x in own):
                if node.primitive and node.primitive.may_raise and (traces := current_mode().traces):
                    traces[-1].checks.append(node)
                return None
            batched.update((x, None) for x in node.operands if isinstance(x, Node) and last_use[x] is node)
            shared = map(as_seen, node.operands, node.seen[1:]) if as_graph else node.seen[1:]
            operands = [x if batch is None else batch for x, batch in zip(shared, own)]
            return _apply(node, operands, [x is not None for x in own], size)

        interpret(self.nodes, batched, replayed)
        return [
            broadcast(y if as_graph else value_of(y), shape=(size, *shape_of(y))) if batch is None else batch
            for y, batch in zip(self.outputs, map(batch_of, self.outputs))
        ]


def _are_equal(x: Any, y: Any) -> bool:
    if isinstance(x, np.ndarray | np.generic | float):
        x, y = np.asarray(x), np.asarray(y)
        return bool((x.shape, x.dtype, x.tobytes()) == (y.shape, y.dtype, y.tobytes()))
    return bool(x == y)


def _apply(node: Any, operands: list[Any], has_batch: list[bool], size: int) -> Any:
    """The step of `node` for all examples: by its primitive's own rule, else by its kind, else one by one."""
    primitive, params = node.primitive, node.params
    if primitive.kind in ("elementwise", "matrix") and not primitive.batched:
        rank = max(len(shape_of(value)) for value in node.seen[1:])
        if node.dtype.kind == "f" and node.dtype != np.float64:
            # A Python float takes on the type of the array it meets. A batch of them has to be told.
            weak = [has and type(value) is float for has, value in zip(has_batch, node.seen[1:])]
            operands = [ops.astype(x, node.dtype, copy=False) if is_weak else x for x, is_weak in zip(operands, weak)]
        result = primitive(*(with_rank(x, rank) if has else x for x, has in zip(operands, has_batch)), **params)
        return ops.broadcast_to(result, (size, *node.shape))
    if primitive.kind == "reduction" and "axis" in params:
        return primitive(*operands, **{**params, "axis": tuple(i + 1 for i in params["axis"])})
    if size == 0:
        return np.zeros((0, *node.shape), node.dtype)
    operands = [x if has else reshaped(x, shape=(1, *shape_of(x))) for x, has in zip(operands, has_batch)]
    if primitive.batched:
        return for_each(primitive.batched(size, *operands, **params), size)
    return ops.stack([primitive(*example, **params) for example in zip(*(for_each(x, size) for x in operands))])


def _axes(in_axes: InAxes, argument: object) -> list[Any]:
    """One axis, or None, for each leaf of `argument`."""
    axes, structure = tree.flatten(in_axes)
    parts = tree.flatten_like(argument, structure, "The arguments, which in_axes describes,")
    return [axis for axis, part in zip(axes, parts) for _ in tree.flatten(part)[0]]


def vmap(f: Function, in_axes: InAxes = 0) -> Function:
    """`f` for a whole batch of examples. `in_axes` gives each argument's batch axis, or None if it has none.

    >>> ad.vmap(ad.grad(lambda x: x**3))(np.array([1.0, 2.0]))
    array([ 3., 12.])
    """

    @functools.wraps(f, updated=())
    def batched(*args: object, **kwargs: object) -> Any:
        if isinstance(in_axes, dict) or (isinstance(in_axes, list | tuple) and len(in_axes) != len(args)):
            raise TypeError(
                f"in_axes={in_axes} does not fit a call with {len(args)} positional arguments.\n"
                "Give one axis for all of them, or a tuple with an entry for each."
            )
        leaves, structure = tree.flatten(args)
        axes = _axes(_in_order_of(args, in_axes), args)
        batches = {i: _batch_first(leaves[i], axis) for i, axis in enumerate(axes) if axis is not None}
        sizes = sorted({len(batch) for batch in batches.values()})
        if len(sizes) != 1:
            raise ShapeError(f"vmap got batches of sizes {sizes}. Map over at least one array, and over equal sizes.")

        def on_example(inputs: list[Node]) -> Any:
            filled = {**dict(enumerate(leaves)), **dict(zip(batches, inputs))}
            return f(*tree.unflatten(structure, filled.values()), **kwargs)

        numbers = list(map(value_of, batches.values()))
        if current_mode().anomalies is not None:  # a replay does not know the user's lines, so run each example as well
            for one in zip(*numbers):
                Example(on_example, one)
        firsts = [x[0] if len(x) else np.zeros(x.shape[1:], x.dtype)[()] for x in numbers]
        one_trace = functools.partial(Example, on_example, firsts, list(batches.values()))
        settings = [x for x in (*leaves, *kwargs.values()) if not isinstance(x, np.ndarray)]
        example = traced_for_all(one_trace, Example.is_like, sizes[0], f, "vmap", *settings)
        refuse_overlap((leaves[list(batches)[i]] for i in example.written), leaves)
        boundary = Boundary([*leaves, *batches.values()], example.outputs, example.since)
        results = example.replay(list(batches.values()), boundary.needs_graph())
        return tree.unflatten(example.structure, boundary.hand_back(results))

    return batched


def _in_order_of(argument: object, in_axes: InAxes) -> InAxes:
    """`in_axes` with each dict's keys in the order that the argument has them."""
    if isinstance(in_axes, dict) and isinstance(argument, dict) and set(in_axes) == set(argument):
        return {key: _in_order_of(part, in_axes[key]) for key, part in argument.items()}
    if isinstance(in_axes, list | tuple) and isinstance(argument, list | tuple) and len(in_axes) == len(argument):
        return list(map(_in_order_of, argument, in_axes))
    return in_axes


def _batch_first(x: ArrayLike, axis: int) -> Numeric:
    x = as_operand(x)
    if not -len(shape_of(x)) <= axis < len(shape_of(x)):
        raise ShapeError(
            f"vmap cannot map over axis {axis} of an argument of shape {shape_of(x)}.\n"
            "Pass a batch as one array, and put None in in_axes for an argument that all examples share."
        )
    return ops.moveaxis(x, axis, 0)
