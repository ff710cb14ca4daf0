"""Sums, extremes, statistics and running totals along axes."""

from __future__ import annotations

import builtins
import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.node import dtype_of, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Primitive, Rule, declare
from autodiff.engine.types import ArrayLike, Axis, DType, Numeric, Shape, operation
from autodiff.errors import UnsupportedError
from autodiff.ops.arithmetic import divide, log
from autodiff.ops.casting import as_floats, astype, stop_gradient
from autodiff.ops.choosing import select
from autodiff.ops.comparisons import greater, isfinite, less, truth
from autodiff.ops.indexing import along, sliced, take_along_axis
from autodiff.ops.joining import concatenate
from autodiff.ops.rearranging import flip
from autodiff.ops.routines import stable_order
from autodiff.ops.shapes import as_result, broadcast, broadcast_to, moveaxis, ravel, reshape, reshaped
from autodiff.ops.transcendental import exp


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)


def spread(reduced: Numeric, x: Numeric, axis: Shape, keepdims: bool) -> Numeric:
    """A reduction's result, repeated along the axes of `x` that it collapsed."""
    if not keepdims and axis[-1] >= len(axis):
        reduced = reshaped(reduced, shape=reduced_shape(x.shape, axis, True))
    return broadcast(reduced, shape=x.shape)


def _share_among_ties(loses_to: Primitive) -> Rule:
    def rule(g: Numeric, out: Numeric, x: Numeric, axis: Shape, keepdims: bool) -> Numeric:
        loses = loses_to(x, spread(out, x, axis, keepdims))
        ties = astype(total(~loses, axis=axis, keepdims=keepdims), x.dtype)
        # Nothing loses to a nan, and then no entry has a slope.
        return select(loses, 0, spread(g / select(out == out, ties, out), x, axis, keepdims))

    return rule


# `axis` is a sorted tuple, and never empty.
total = declare("sum", np.add.reduce, [lambda g, out, x, axis, keepdims: spread(g, x, axis, keepdims)], "reduction")
greatest = declare("max", np.maximum.reduce, [_share_among_ties(less)], "reduction")
least = declare("min", np.minimum.reduce, [_share_among_ties(greater)], "reduction")

# These work along the last axis.
running_total: Primitive = declare(
    "cumsum",
    lambda x: np.cumsum(x, -1),
    [lambda g, out, x: flip(running_total(flip(g, -1)), -1)],
    "structural",
    batched=lambda size, x: running_total(x),
)
place_of_greatest = declare("argmax", lambda x: np.argmax(x, -1), kind="matrix")
place_of_least = declare("argmin", lambda x: np.argmin(x, -1), kind="matrix")
sorting_order = declare("argsort", stable_order, kind="matrix")


def axes_of(a: ArrayLike, axis: Axis) -> Shape:
    ndim = len(shape_of(a))
    if not ndim and axis in (0, -1):  # NumPy lets a scalar pass for one entry
        return ()
    if type(axis) is int:
        return (normalize_axis_index(axis, ndim),)
    return tuple(range(ndim) if axis is None else sorted(normalize_axis_tuple(axis, ndim)))


def _reduce(primitive: Primitive, a: Numeric, axis: Axis, keepdims: bool) -> Numeric:
    axes = axes_of(a, axis)
    return primitive(a, axis=axes, keepdims=bool(keepdims)) if axes else unchanged(as_result(a, shape_of(a)))


def _typed(a: ArrayLike, dtype: DType) -> Numeric:
    return as_operand(a) if dtype is None else astype(a, dtype, copy=False)


def widened(a: ArrayLike, dtype: DType) -> Numeric:
    """`a` in the type that NumPy adds up and multiplies in: truth values and short integers become long ones."""
    a = _typed(a, dtype)
    kind = dtype_of(a).kind
    return a if dtype is not None or kind == "f" else astype(a, np.uint if kind == "u" else int, copy=False)


def count_along(a: ArrayLike, axis: Axis) -> int:
    shape = shape_of(a)
    return math.prod(shape if axis is None else (shape[i] for i in axes_of(a, axis)))


def gathered(a: ArrayLike, axes: Shape, keepdims: bool) -> Numeric:
    """`a` with `axes` merged into a first axis, followed by the shape that reducing them gives."""
    return reshape(
        moveaxis(a, axes, range(len(axes))), (count_along(a, axes), *reduced_shape(shape_of(a), axes, keepdims))
    )


@operation
def sum(a: ArrayLike, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Numeric:
    a = _typed(a, dtype)
    result = _reduce(total, a if axes_of(a, axis) else widened(a, dtype), axis, keepdims)
    return result if dtype is None else _typed(result, dtype)


@operation
def max(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    return _reduce(greatest, as_operand(a), axis, keepdims)


@operation
def min(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    return _reduce(least, as_operand(a), axis, keepdims)


@composition
def ptp(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    return max(a, axis, keepdims=keepdims) - min(a, axis, keepdims=keepdims)


@composition
def any(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    return sum(truth(a), axis, keepdims=keepdims) > 0


@composition
def all(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    return sum(truth(a) == 0, axis, keepdims=keepdims) == 0


@composition
def count_nonzero(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    return sum(truth(a), axis, int, keepdims=keepdims)


@composition
def mean(a: ArrayLike, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Numeric:
    a = as_floats(a) if dtype is None else _typed(a, dtype)
    if dtype_of(a).char == "e":  # the sum and the count would overflow float16
        return astype(mean(a, axis, np.float32, keepdims=keepdims), np.float16)
    if dtype_of(a).kind != "f":
        return astype(divide(sum(a, axis, dtype, keepdims=keepdims), float(count_along(a, axis))), dtype_of(a))
    return _reduce(total, a, axis, keepdims) / count_along(a, axis)


def for_spread(a: ArrayLike, dtype: DType) -> Numeric:
    """`a` in the floats that its variance is computed in."""
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise UnsupportedError(f"var and std take no dtype={np.dtype(dtype)} here. Convert the result with .astype.")
    return as_floats(_typed(a, dtype))


@composition
def var(a: ArrayLike, axis: Axis = None, dtype: DType = None, *, ddof: float = 0, keepdims: bool = False) -> Numeric:
    a = for_spread(a, dtype)
    deviations = a - mean(a, axis, keepdims=True)
    return sum(deviations**2, axis, keepdims=keepdims) / builtins.max(count_along(a, axis) - ddof, 0)


@composition
def logsumexp(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    """log(sum(exp(x))), without overflow.

    >>> float(ad.logsumexp([1000.0, -np.inf]))
    1000.0
    """
    x = as_floats(x)
    # Shifting by the maximum keeps exp from overflowing and leaves the gradient as it is.
    peak = max(stop_gradient(x), axis, keepdims=True)
    peak = select(isfinite(peak), peak, 0)
    with np.errstate(divide="ignore"):
        result = log(sum(exp(x - peak), axis, keepdims=keepdims))
    return result + reshape(peak, shape_of(result))


def axis_last(a: ArrayLike, axis: int | None) -> Numeric:
    a = as_operand(a)
    return ravel(a) if axis is None or not axes_of(a, axis) else moveaxis(a, axis, -1)


@composition
def cumsum(a: ArrayLike, axis: int | None = None, dtype: DType = None) -> Numeric:
    return _typed(moveaxis(running_total(axis_last(_typed(a, dtype), axis)), -1, axis or 0), dtype)


@composition
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Numeric:
    a = as_operand(a)
    (axis,) = axes_of(a, axis)
    if n < 0:
        raise ValueError(f"diff got n={n}. Pass the number of times to take differences, 0 or more.")
    if n and (prepend is not None or append is not None):
        edge = reduced_shape(a.shape, (axis,), True)
        pieces = [as_operand(piece) for piece in (prepend, a, append) if piece is not None]
        a = concatenate([piece if shape_of(piece) else broadcast_to(piece, edge) for piece in pieces], axis)
    for _ in range(n):
        later, earlier = sliced(a, key=along(axis, slice(1, None))), sliced(a, key=along(axis, slice(-1)))
        a = later != earlier if dtype_of(a).kind == "b" else later - earlier
    return unchanged(a)


def _place(primitive: Primitive, a: ArrayLike, axis: int | None, keepdims: bool) -> Numeric:
    a = as_operand(a)
    return as_result(primitive(axis_last(a, axis)), reduced_shape(shape_of(a), axes_of(a, axis), keepdims))


@composition
def argmax(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Numeric:
    return _place(place_of_greatest, a, axis, keepdims)


@composition
def argmin(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Numeric:
    return _place(place_of_least, a, axis, keepdims)


@composition
def argsort(a: ArrayLike, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Numeric:
    return moveaxis(sorting_order(axis_last(a, axis)), -1, axis or 0)


@composition
def sort(a: ArrayLike, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Numeric:
    return take_along_axis(a, argsort(a, axis), axis)
