"""What is on trial: a function of a point, and the gradients that the engine, or somebody's code, claims for it.

A function with many outputs is tried through seeds: each seed weighs the outputs into one sum, which has one gradient.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from autodiff import ops, tree
from autodiff.checking.differences import EPSILON, root_sum_square
from autodiff.checking.point import Point, Variable, is_model
from autodiff.checking.report import GradientError, UncheckableError
from autodiff.engine.conforming import as_seed
from autodiff.engine.graph import ordered
from autodiff.engine.kinds import flowing
from autodiff.engine.markers import identity
from autodiff.engine.modes import run
from autodiff.engine.node import Node, dtype_of, next_serial, shape_of
from autodiff.engine.operands import as_data, real_array
from autodiff.engine.ownership import value_of
from autodiff.engine.passes import gradients_from
from autodiff.engine.primitive import Function
from autodiff.engine.types import Floats
from autodiff.engine.variables import node_of
from autodiff.transforms.boundary import outputs_of
from autodiff.transforms.gradients import zeros_like

MAX_OUTPUTS_ONE_BY_ONE = 32
_STEPS = {ops.floor, ops.ceil, ops.trunc, ops.rint, ops.floor_divide, ops.remainder}


class Subject:
    seeds: Any  # one row per seed, one column per output
    own_seeds = 0  # how many of the first seeds pick out a single output each
    has_steps = False  # it is known to jump on purpose, as `floor` does
    epsilon: float  # of the coarsest type that the claims were computed in

    def __init__(self, f: Function, point: Point) -> None:
        self.f, self.point = f, point
        self.outputs = self._outputs_at_point()
        self.y = vector(self.outputs)
        self.finite = np.isfinite(self.y)
        self.output_epsilon = _coarsest(self.outputs)
        if not self.finite.any():
            raise UncheckableError(
                f"Nothing was checked: the function gives {self.y[0] if self.y.size else 'an empty result'} here.\n"
                "Check at a point inside its domain."
            )
        again = self.values(point.x)
        if not np.allclose(again, self.y, rtol=1000 * self.output_epsilon, atol=0, equal_nan=True):
            raise ValueError(
                "Nothing was checked: the function gave two different results at the same point.\n"
                "Seed its random numbers inside the function, and switch dropout off."
            )

    def run(self, x: Floats) -> list[Any]:
        raise NotImplementedError

    def claims_at(self, x: Floats) -> Floats:
        """The gradient of each seed's sum: one row per seed, one column per entry of `x`."""
        raise NotImplementedError

    @cached_property
    def claims(self) -> Floats:
        return self.claims_at(self.point.x)

    @cached_property
    def sizes(self) -> Any:
        """Of each seed's sum, were none of its terms to cancel."""
        return np.abs(self.seeds) @ np.where(self.finite, np.abs(self.y), 0)

    @cached_property
    def inner_rounding(self) -> Any:
        """How far rounding inside the function can move each seed's sum, as far as that can be known."""
        return np.zeros(len(self.seeds))

    def _outputs_at_point(self) -> list[Any]:
        try:
            return self.run(self.point.x)
        except (ArithmeticError, ValueError) as error:
            # The math module says "math domain error", and from Python 3.14 on "expected a positive input".
            from_math = str(error).startswith(("math domain", "expected a"))
            if not (from_math or isinstance(error, ArithmeticError | np.linalg.LinAlgError)):
                raise
            raise UncheckableError(
                f"Nothing was checked: the function raises {error!r} here.\nCheck at a point inside its domain."
            ) from error

    def values(self, x: Floats) -> Floats:
        """All outputs as one vector, or nan if `x` is outside the function's domain."""
        try:
            y = vector(self.run(x))
        except Exception:  # the function ran at the point itself, so this is its way to refuse another point
            return np.full_like(self.y, np.nan)
        return y if y.shape == self.y.shape else np.full_like(self.y, np.nan)

    def output_name(self, seed: int) -> str | None:
        """The output that a seed picks out, if it picks one."""
        if self.y.size == 1:
            return "f"
        if seed >= self.own_seeds:
            return None
        ends = np.cumsum([np.size(output) for output in self.outputs])
        which = int(np.searchsorted(ends, seed, side="right"))
        shape = shape_of(self.outputs[which])
        index = list(map(int, np.unravel_index(seed - ends[which] + np.prod(shape, dtype=int), shape)))
        return "f" + (f"[{which}]" if len(ends) > 1 else "") + (str(index) if index else "")


class Recorded(Subject):
    """The engine's gradient of `f`. At a higher order, the function on trial is the gradient of the order below."""

    def __init__(self, f: Function, point: Point, order: int = 1) -> None:
        self.order = order
        super().__init__(f, point)
        nodes = ordered(self.outputs)
        self.nodes = [node for node in nodes if node.requires_grad]
        self.has_steps = any(node.primitive in _STEPS for node in nodes)
        self.epsilon = _coarsest(self.nodes)
        random, size = np.random.default_rng(0), self.y.size
        # Seeds have both signs and are never 1, or a rule that ignores or mangles its incoming gradient would pass.
        seeds = [_weights(random, size) if size > 1 else [0.75]]
        if size <= MAX_OUTPUTS_ONE_BY_ONE:
            self.own_seeds = size
            seeds = [*(-1.25 * np.eye(size)), *seeds]
        else:  # a seed under which small outputs count as much as large ones
            seeds.append(_weights(random, size) / np.where(self.y == 0, 1, np.abs(self.y)).clip(1e-15, 1e15))
        self.seeds = np.where(self.finite, seeds, 0)

    def run(self, x: Floats) -> list[Any]:
        since = next_serial()
        with self.point.moved_to(x, as_nodes=True) as (args, inputs):
            self.inputs = inputs = [x.node for x in inputs]
            outputs = outputs_of(run(self.f, args, since))[0]
            for order in range(1, self.order):
                weights = _weights(np.random.default_rng(order), sum(map(np.size, outputs)))
                weights = weights if weights.size > 1 else np.ones(1)
                found = swept(outputs, np.where(np.isfinite(vector(outputs)), weights, 0), inputs, as_graph=True)
                outputs = [found.get(node, zeros_like(node)) for node in inputs]
            # A parameter that is itself an output would lose its numbers when it is put back.
            return [node_of(identity(y) if isinstance(y, Node) and y.primitive is None else y) for y in outputs]

    def claims_at(self, x: Floats) -> Floats:
        outputs = self.run(x)
        if sum(map(np.size, outputs)) != self.y.size:
            return np.full((len(self.seeds), x.size), np.nan)
        passes = (swept(outputs, seed, self.inputs) for seed in self.seeds)
        return np.array([vector([found.get(node, zeros_like(node)) for node in self.inputs]) for found in passes])

    @cached_property
    def inner_rounding(self) -> Any:
        return self.rounding_by(flowing)

    def rounding_by(self, read: Function) -> Any:
        """Rounding a node moves a seed's sum by that much times the node's gradient."""
        rounded = [node for node in self.nodes if _rounds(node)]

        def of_seed(seed: Floats) -> Any:
            found = {x: g for x, g in swept(self.outputs, seed, rounded, read=read).items() if g is not None}
            shares = [np.multiply(found.get(x, 0), x.seen[0], dtype=float) * _coarsest([x]) for x in rounded]
            return root_sum_square(vector(shares))

        return np.array([of_seed(seed) for seed in self.seeds])


class Handwritten(Subject):
    """The gradient that `grad` returns: of `f`, or of the sum of its outputs. Both see only plain arrays."""

    def __init__(self, f: Function, point: Point, grad: Function) -> None:
        self.grad = grad
        super().__init__(f, point)
        self.seeds = self.finite[None].astype(float)

    def run(self, x: Floats) -> list[Any]:
        with self.point.moved_to(x, as_nodes=False) as (args, _):
            return [np.array(value_of(y)) for y in outputs_of(tree.map_leaves(_as_result, self.f(*args)))[0]]

    def claims_at(self, x: Floats) -> Floats:
        with self.point.moved_to(x, as_nodes=False) as (args, _):
            gradients = self._matched(self.grad(*args))
        self.epsilon = _coarsest([*gradients, *self.outputs])
        return vector(gradients)[None]

    def _matched(self, result: Any) -> list[Any]:
        """One array for each variable, from one gradient per argument or one per checked argument."""
        point = self.point
        checked = sorted({variable.argument for variable in point.variables})
        several = isinstance(result, tuple | list)
        if len(point.args) > 1 and several and len(result) == len(point.args):
            parts = dict(enumerate(result))
        elif len(checked) == 1:
            wrapped = isinstance(result, tuple) and len(result) == 1 and not isinstance(point.args[checked[0]], tuple)
            parts = {checked[0]: result[0] if wrapped else result}
        elif several and len(result) == len(checked):
            parts = dict(zip(checked, result))
        else:
            raise GradientError(
                f"grad returned {len(result) if several else 'one'} of {len(checked)} gradients: "
                f"{', '.join(point.names[i] for i in checked)} each need one.\n"
                "Return a tuple with one gradient per argument, or choose the arguments with argnums=."
            )
        # One number can stand in several places, so each source has a queue of gradients.
        found: dict[int, deque[Any]] = defaultdict(deque)
        for i in checked:
            for source, gradient in _paired(point.args[i], parts[i], point.names[i]):
                found[id(source)].append(gradient)
        return [_fitted(found[id(v.source)].popleft(), v, self.y.size) for v in point.variables]


def _as_result(y: Any) -> Any:
    """A plain function's result is only read, so it may be pandas' or another library's."""
    return y if y is None else as_data(y)


def _paired(argument: Any, gradient: Any, name: str) -> list[tuple[Any, Any]]:
    """Each leaf of an argument with its part of the gradient."""
    sources, structure = tree.flatten(list(argument.parameters()) if is_model(argument) else argument)
    if structure is not None and isinstance(gradient, np.ndarray):
        gradient = gradient.tolist()
    try:
        return list(zip(sources, tree.flatten_like(gradient, structure, f"The gradients for {name}")))
    except TypeError as error:
        raise GradientError(str(error)) from None


def _fitted(gradient: Any, variable: Variable, outputs: int) -> Any:
    if gradient is None:
        raise GradientError(
            f"grad returned None for {variable.name}.\nReturn its gradient, or leave the argument out with argnums=."
        )
    gradient = np.array(real_array(value_of(gradient)))
    if gradient.shape != variable.shape:
        raise GradientError(
            f"The gradient by {variable.name} has the wrong shape: {gradient.shape}, where {variable.name} has "
            f"{variable.shape}.\n{shape_advice(gradient.shape, variable.shape)}"
            + "\nThe function has several outputs, so grad is the gradient of their sum."
            * (outputs > 1)
        )
    return gradient


def shape_advice(found: tuple[int, ...], wanted: tuple[int, ...]) -> str:
    if [n for n in found if n != 1] == [n for n in wanted if n != 1] and found != wanted[::-1]:
        return f"Reshape it to {wanted}; keepdims= decides whether a sum leaves an axis of size 1."
    if found == wanted[::-1]:
        return "It is transposed: swap the factors of the product that makes it, or add .T."
    padded = (1,) * (len(found) - len(wanted)) + wanted
    if len(padded) == len(found) and all(n in (1, m) for n, m in zip(padded, found)):
        axes = tuple(i for i, (n, m) in enumerate(zip(padded, found)) if n != m)
        return (
            "What is broadcast going forward, as a bias is over the batch, is summed coming back: "
            f"sum it over axis={axes[0] if len(axes) == 1 else axes}."
        )
    return "Return each gradient in the shape of its argument."


def swept(outputs: Sequence[Any], seed: Floats, wanted: Sequence[Node], **options: Any) -> dict[Node, Any]:
    """Gradients under one seed. Outputs that the seed leaves out contribute nothing, not even a nan."""
    seeds: dict[Node, Any] = {}
    for output, part in zip(outputs, np.split(seed, np.cumsum([np.size(y) for y in outputs]))):
        if isinstance(output, Node) and output.requires_grad and part.any():
            seeds[output] = seeds.get(output, 0) + part.reshape(output.shape)
    masks = {output: part != 0 for output, part in seeds.items() if not part.all()}
    gradients = {output: as_seed(part, output.value) for output, part in seeds.items()}
    return gradients_from(gradients, masks, keep=set(wanted), **options)


def _rounds(node: Node) -> bool:
    """Whether the node computes new numbers, and does not just pass on or move its operand's."""
    if node.primitive is None or node.primitive.kind == "structural":
        return False
    result, *operands = node.seen
    return len(operands) > 1 or dtype_of(result) != dtype_of(operands[0]) or not np.array_equal(result, operands[0])


def _weights(random: np.random.Generator, size: int) -> Any:
    return random.uniform(0.5, 1, size) * np.resize([1, -1], size)


def vector(parts: Sequence[Any]) -> Floats:
    return np.concatenate([(), *(value_of(part) for part in parts)], axis=None, dtype=float)


def _coarsest(parts: Sequence[Any]) -> float:
    types = {dtype_of(part) for part in parts}
    return max([EPSILON, *(float(np.finfo(dtype).eps) for dtype in types if dtype.kind == "f")])
