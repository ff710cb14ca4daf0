"""Gradients, and products of a Jacobian with a vector from either side."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeVar, overload

import numpy as np

from autodiff import tree
from autodiff.engine.conforming import as_seed, check_scalar
from autodiff.engine.markers import identity
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node, next_serial, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.passes import gradients_from
from autodiff.engine.primitive import Function
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.engine.variables import VARIABLE, leaf, variable
from autodiff.engine.views import owner_of
from autodiff.errors import ShapeError
from autodiff.ops.casting import as_floats
from autodiff.transforms.boundary import Boundary, outputs_of, unshared
from autodiff.transforms.tracing import overlap, refuse_overlap, trace

_AS_IT_IS = contextlib.nullcontext()
_ONE = object()  # as a seed, in the type of what it seeds
Argnums = int | Sequence[int]
T = TypeVar("T")
# It gets nodes in place of the caller's numbers, so its parameters say nothing of those.
Scalar = Callable[..., ArrayLike]


class GradientFunction(Protocol):
    """A gradient comes in the form of the argument that it is taken by."""

    def __call__(self, x: T, /, *args: object, **kwargs: object) -> T: ...


class ValueAndGradient(Protocol):
    def __call__(self, x: T, /, *args: object, **kwargs: object) -> tuple[Numeric, T]: ...


class Recording:
    """One run of `f` on fresh nodes, which can then be swept backward any number of times.

    The nodes are fresh so that nested derivatives cannot mistake each other's variables for their own.
    """

    def __init__(self, f: Function, primals: object, everything: object = None) -> None:
        """`everything` has all the arguments of the user's function, if it has more than the `primals`."""
        arguments, self.input_structure = tree.flatten(primals)
        leaves = arguments if everything is None else tree.flatten(everything)[0]

        def of_leaves(variables: list[Any]) -> object:
            return f(tree.unflatten(self.input_structure, variables))

        with changed_mode(no_grad=False) if current_mode().no_grad else _AS_IT_IS:
            floats = [as_floats(argument) for argument in arguments]
            self.since = next_serial()
            graph = trace(
                of_leaves, list(map(_variable, floats)), self.since, differentiating=True, is_last_order=False
            )
            self.inputs, (self.outputs, self.output_structure) = graph.inputs, outputs_of(graph.result)
        changed = _changed(arguments, self.inputs, leaves) if len(leaves) > len(arguments) else []
        if graph.written or changed:
            refuse_overlap([*(arguments[i] for i in graph.written), *changed], leaves)
        self.boundary = Boundary([*floats, *leaves], self.outputs, self.since)
        # If nothing outside can differentiate or replay this run, then only a seed can give a gradient a graph.
        self.is_constant = not self.boundary.uses_outer_nodes and not current_mode().traces

    def pull_back(self, seeds: Sequence[Any], as_graph: bool, masks: Sequence[Any] | None = None) -> list[Any]:
        """The gradient by each input. A seed of None leaves its output out; a mask leaves out entries."""
        seeded: dict[Node, Any] = {}
        selected: dict[Node, Any] = {}
        for i, (output, seed) in enumerate(zip(self.outputs, seeds)):
            if seed is not None and isinstance(output, Node) and output.requires_grad:
                seed = as_seed(None if seed is _ONE else seed if as_graph else value_of(seed), output.value)
                if masks:
                    selected[output] = masks[i]
                seeded[output] = seeded[output] + seed if output in seeded else seed
        as_graph = as_graph and not self.is_constant
        with changed_mode(no_grad=False, is_last_order=not self.boundary.has_outer_gradient) if as_graph else _AS_IT_IS:
            found = gradients_from(seeded, selected, since=self.since, keep=set(self.inputs), as_graph=as_graph)
        return [found[node] if node in found else zeros_like(node) for node in self.inputs]

    def transposed(self) -> Recording:
        """The pullback as a function of its seeds. It is linear, so pulling back through it pushes tangents forward."""
        return Recording(lambda seeds: self.pull_back(seeds, as_graph=True), [zeros_like(y) for y in self.outputs])

    def results(self, *more: Any) -> Any:
        return tree.unflatten(self.output_structure, self.boundary.hand_back(self.outputs, *more))

    def gradients(self, seeds: Sequence[Any]) -> Any:
        if self.boundary.needs_graph(*seeds):
            found = self.boundary.hand_back(self.pull_back(seeds, as_graph=True), *seeds)
        else:
            found = unshared(self.pull_back(seeds, as_graph=False))
        return tree.unflatten(self.input_structure, found)


def _variable(x: Numeric) -> Any:
    if isinstance(x, Node):
        node = identity(x).node
        node.label = x.label
    else:
        node = leaf(x.copy("K") if type(x) is np.ndarray else x)
    node.requires_grad, node.params = True, VARIABLE
    return Node.standing_in(variable(node))


def _changed(arguments: list[Any], inputs: list[Node], leaves: list[Any]) -> list[Any]:
    """The arguments that were written into by way of one that is not differentiated, and so is no copy."""
    owners = [id(x if (base := getattr(x, "base", None)) is None else base) for x in map(_owner, leaves) if shape_of(x)]
    if len(set(owners)) == len(owners):
        return []
    shared = ((x, node) for x, node in zip(arguments, inputs) if sum(overlap(x, other) for other in leaves) > 1)
    return [x for x, node in shared if not np.array_equal(value_of(x), node.value, equal_nan=True)]


def _owner(x: object) -> object:
    return owner_of(x) if isinstance(x, Node.tensor_class) else x


def zeros_like(x: Any) -> Any:
    value = x.value if isinstance(x, Node) else x
    return np.zeros(value.shape, np.result_type(value, 1.0)) if hasattr(value, "shape") else 0.0


def record_call(f: Function, argnums: Argnums, args: tuple[object, ...], kwargs: dict[str, object]) -> Recording:
    """Record `f(*args, **kwargs)` as a function of the arguments at `argnums`."""
    argnums = argnums if type(argnums) is int or isinstance(argnums, Iterable) else operator.index(argnums)
    places = [argnums] if isinstance(argnums, int) else list(argnums)
    if len({i % len(args) for i in places if -len(args) <= i < len(args)}) < len(places):
        raise TypeError(
            f"argnums={argnums} does not fit a call with {len(args)} positional arguments.\n"
            "Pass the arguments to differentiate by position, and name each once."
        )

    def of_chosen(chosen: Any) -> Any:
        filled = list(args)
        for i, argument in zip(places, [chosen] if isinstance(argnums, int) else chosen):
            filled[i] = argument
        return f(*filled, **kwargs)

    chosen = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in places)
    return Recording(of_chosen, chosen, (args, kwargs))


def _of_scalar(
    f: Function, argnums: Argnums, args: tuple[object, ...], kwargs: dict[str, object]
) -> tuple[Recording, Any]:
    recording = record_call(f, argnums, args, kwargs)
    if recording.output_structure is not None:
        raise ShapeError("grad needs a function that returns one scalar, not several results. Use ad.jacobian.")
    check_scalar(recording.outputs[0])
    return recording, recording.gradients([_ONE])


@overload
def grad(f: Scalar, argnums: Literal[0] = 0) -> GradientFunction: ...
@overload
def grad(f: Scalar, argnums: Argnums) -> Function: ...
def grad(f: Scalar, argnums: Argnums = 0) -> Function:
    """The gradient of a scalar function, by the argument or arguments at `argnums`.

    >>> ad.grad(lambda x: x**3)(2.0), ad.grad(ad.grad(lambda x: x**3))(2.0)
    (12.0, 12.0)
    """

    @functools.wraps(f, updated=())
    def gradient(*args: object, **kwargs: object) -> Any:
        return _of_scalar(f, argnums, args, kwargs)[1]

    return gradient


@overload
def value_and_grad(f: Scalar, argnums: Literal[0] = 0) -> ValueAndGradient: ...
@overload
def value_and_grad(f: Scalar, argnums: Argnums) -> Callable[..., tuple[Numeric, Any]]: ...
def value_and_grad(f: Scalar, argnums: Argnums = 0) -> Function:
    """Like `grad`, with the function's value first.

    >>> ad.value_and_grad(lambda x: x**3)(2.0)
    (8.0, 12.0)
    """

    @functools.wraps(f, updated=())
    def value_and_gradient(*args: object, **kwargs: object) -> tuple[Any, Any]:
        recording, gradient = _of_scalar(f, argnums, args, kwargs)
        return recording.results(), gradient

    return value_and_gradient


def vjp(f: Function, *primals: object) -> tuple[Any, Callable[[object], tuple[Any, ...]]]:
    """`f(*primals)`, and the function that turns a seed of the output's shape into one gradient per primal.

    >>> out, pullback = ad.vjp(lambda x, y: x * y, 2.0, 5.0)
    >>> out, pullback(1.0)
    (10.0, (5.0, 2.0))
    """
    recording = Recording(lambda inputs: f(*inputs), primals)

    def pullback(seed: object) -> Any:
        return recording.gradients(tree.flatten_like(seed, recording.output_structure, "The seeds"))

    return recording.results(), pullback


def jvp(f: Function, primals: Sequence[object], tangents: Sequence[object]) -> tuple[Any, Any]:
    """`f(*primals)`, and how fast it changes as the primals move along `tangents`.

    >>> ad.jvp(lambda x, y: x * y, (2.0, 5.0), (1.0, 0.0))
    (10.0, 5.0)
    """
    if not isinstance(primals, list | tuple):
        raise TypeError("jvp takes one primal and one tangent per argument. Pass them as tuples: jvp(f, (x,), (v,)).")
    recording = Recording(lambda inputs: f(*inputs), tuple(primals))
    directions = [as_operand(v) for v in tree.flatten_like(tangents, recording.input_structure, "The tangents")]
    for x, v in zip(recording.inputs, directions):
        if shape_of(v) != x.shape:
            raise ShapeError(f"A tangent has shape {shape_of(v)}. Give it the shape {x.shape} of its primal.")
    boundary = recording.boundary
    slopes = recording.transposed().pull_back(directions, boundary.needs_graph(*directions))
    return recording.results(), tree.unflatten(recording.output_structure, boundary.hand_back(slopes, *directions))


def hvp(f: Scalar, x: T, v: object) -> T:
    """The Hessian of `f` at `x`, times `v`, without forming the Hessian.

    >>> ad.hvp(lambda x: np.sum(x**3), np.array([1.0, 2.0]), np.array([1.0, 1.0]))
    array([ 6., 12.])
    """
    recording = Recording(grad(f), x)
    return recording.gradients(tree.flatten_like(v, recording.output_structure, "The vectors"))  # type: ignore[no-any-return]
