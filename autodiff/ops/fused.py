"""The few compositions that every network repeats, as single nodes: a small node costs more than its arithmetic.

Each `compute` is written so that it also runs on nodes, which spells it out in other primitives. `Value`s, `jit` and
`vmap` use it that way. Softmax stays one node until it is compiled, so that its logits can be found.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.modes import current_mode
from autodiff.engine.node import NO_PARAMS, Node, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function, Kind, Primitive, Rule, declare
from autodiff.engine.recording import record
from autodiff.engine.types import ArrayLike, Axis, Numeric, operation
from autodiff.ops.arithmetic import add
from autodiff.ops.casting import as_floats, stop_gradient
from autodiff.ops.choosing import piecewise
from autodiff.ops.products import by_left, by_right, matmul
from autodiff.ops.reductions import axes_of
from autodiff.ops.routines import product


def _squared_error(a: Numeric, b: Numeric, scale: float) -> Any:
    difference = a - b
    return _inner(difference, difference) * scale


def _inner(a: Any, b: Any) -> Any:
    # BLAS is quicker, but over a long run its sum drifts, where NumPy's pairwise one does not.
    is_short = type(a) is type(b) is np.ndarray and a.size <= 65536
    return np.vdot(a, b) if is_short else np.add.reduce(a * b, axis=None)


def is_impossible(weights: Numeric, logarithms: Numeric) -> Numeric:
    """An impossible event that did not happen costs nothing."""
    return (weights == 0) & (logarithms == -np.inf)


def _possible(weights: Numeric, logarithms: Numeric) -> Numeric:
    return piecewise(is_impossible(weights, logarithms), 0.0, logarithms)


def _weighted_sum(weights: Numeric, logarithms: Any, scale: float) -> Any:
    if type(logarithms) is not np.ndarray or np.count_nonzero(logarithms == -np.inf):
        logarithms = _possible(weights, logarithms)
    return _inner(weights, logarithms) * scale


def _shifted(x: Numeric, axis: Axis) -> Numeric:
    # Shifting by the maximum keeps exp from overflowing and leaves the gradient as it is.
    return x - np.maximum.reduce(stop_gradient(x), axis=axis, keepdims=True)


def _total(x: Any, axis: Axis) -> Any:
    return np.add.reduce(x, axis=axis, keepdims=True)


def _softmax(x: Numeric, axis: Axis) -> Any:
    weights = np.exp(_shifted(x, axis))
    return weights / _total(weights, axis)


def _log_softmax(x: Numeric, axis: Axis) -> Any:
    shifted = _shifted(x, axis)
    return shifted - np.log(_total(np.exp(shifted), axis))


def _fused(name: str, compute: Function, rules: list[Rule], kind: Kind = "mixing", **options: Any) -> Primitive:
    return declare(name, compute, rules, kind, definition=compute, **options)


def _softmax_of_each(size: int, x: Numeric, axis: Axis) -> Numeric:
    return normalised_exp(x, axis=tuple(i + 1 for i in axes_of(np.empty(x.shape[1:], bool), axis)))


affine_map = _fused(
    "affine",
    lambda x, w, b: product(x, w) + b,
    [
        lambda g, out, x, w, b: by_left(g, out, x, w),
        lambda g, out, x, w, b: by_right(g, out, x, w),
        lambda g, out, x, w, b: g,
    ],
    "opaque",
)
weighted_total = _fused(
    "weighted_sum",
    _weighted_sum,
    [lambda g, out, w, x, scale: g * scale * _possible(w, x), lambda g, out, w, x, scale: g * scale * w],
)
squared_distance = _fused(
    "squared_error",
    _squared_error,
    [lambda g, out, a, b, scale: g * (2 * scale) * (a - b), lambda g, out, a, b, scale: g * (2 * scale) * (b - a)],
)
normalised_exp = _fused(
    "softmax", _softmax, [lambda g, out, x, axis: out * (g - _total(g * out, axis))], batched=_softmax_of_each
)
log_normalised_exp = _fused("log_softmax", _log_softmax, [lambda g, out, x, axis: g - np.exp(out) * _total(g, axis)])


def in_one_step(primitive: Primitive, operands: tuple[ArrayLike, ...], params: dict[str, object]) -> Numeric:
    # A failing isinstance would go on to ask the node for its __class__, which is slow.
    on_values = issubclass(type(operands[0]), Node.value_class) or issubclass(type(operands[-1]), Node.value_class)
    if on_values or (current_mode().traces and not primitive.batched):
        return primitive.compute(*operands, **params)  # type: ignore[no-any-return]
    return record(primitive, operands, params)  # type: ignore[no-any-return]


def scaled(primitive: Primitive, a: ArrayLike, b: ArrayLike, scale: Numeric | float) -> Numeric:
    if isinstance(scale, Node):
        return scaled(primitive, a, b, 1.0) * scale
    return in_one_step(primitive, (a, b), {"scale": float(scale)})


def along_axis(primitive: Primitive, x: Numeric, axis: Axis) -> Numeric:
    if type(axis) is not int or not shape_of(x):
        axis = axes_of(x, axis) if shape_of(x) else None
    return in_one_step(primitive, (x,), {"axis": axis})


@operation
def affine(x: ArrayLike, w: ArrayLike, b: ArrayLike) -> Numeric:
    """x @ w + b.

    >>> ad.affine([[1.0, 2.0]], [[3.0], [4.0]], [0.5])
    array([[11.5]])
    """
    left: Any
    left, right, added = getattr(x, "shape", ()), getattr(w, "shape", ()), getattr(b, "shape", ())
    if len(left) == 2 and len(added) == 1 and right == (left[1], *added):
        return in_one_step(affine_map, (x, w, b), NO_PARAMS)
    return add(matmul(x, w), b)


@operation
def squared_error(a: ArrayLike, b: ArrayLike, scale: Numeric | float = 1.0) -> Numeric:
    """sum((a - b)**2) * scale.

    >>> float(ad.squared_error([1.0, 2.0], [0.0, 0.0], 0.5))
    2.5
    """
    return scaled(squared_distance, as_floats(a), as_operand(b), scale)
