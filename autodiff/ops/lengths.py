"""Norms and standard deviations: roots of sums of squares, which hold where the squares overflow or underflow."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autodiff.engine.compositions import composition
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.primitive import declare
from autodiff.engine.reading import may_hold
from autodiff.engine.types import ArrayLike, Axis, DType, Numeric, Shape
from autodiff.errors import UnsupportedError
from autodiff.ops import reductions
from autodiff.ops.arithmetic import divide, power
from autodiff.ops.casting import as_floats, astype, stop_gradient
from autodiff.ops.choosing import piecewise, select
from autodiff.ops.comparisons import isfinite
from autodiff.ops.kinks import LENGTHS, bent
from autodiff.ops.reductions import spread, total
from autodiff.ops.rounding import absolute
from autodiff.ops.shapes import as_result
from autodiff.ops.transcendental import log2, sqrt


@np.errstate(over="ignore", under="ignore")
def _root_of_squares(x: Numeric, axis: Shape, keepdims: bool, count: float) -> Numeric:
    """On numbers or on nodes. Scaling by a power of two changes no digit."""
    limits, squares = np.finfo(x.dtype), total(x * x, axis=axis, keepdims=keepdims)
    tiny, huge = squares < limits.tiny / limits.eps, squares > limits.max
    if not isinstance(x, Node) and not np.count_nonzero(tiny | huge):
        return np.sqrt(squares / count)
    large = np.ldexp(x.dtype.type(1), limits.maxexp * 25 // 32)
    scale = piecewise(tiny, large, piecewise(huge, 1 / large, 1))
    scaled = x * spread(scale, x, axis, keepdims)
    return sqrt(total(scaled * scaled, axis=axis, keepdims=keepdims) / count) / scale


def _rule(g: Numeric, out: Numeric, x: Numeric, axis: Shape, keepdims: bool, count: float) -> Numeric:
    wide = functools.partial(spread, x=x, axis=axis, keepdims=keepdims)
    divisor = piecewise(out == 0, np.inf, piecewise(out == np.inf, np.nan, out))  # an overflow leaves no direction
    share = wide(g if count == 1 else g / count) * (x / wide(divisor))
    return bent(share, g, out, x, wide, divide(1.0, count))


# sqrt(sum(x**2) / count)
root_of_squares = declare("norm", _root_of_squares, [_rule], "reduction", definition=_root_of_squares)
LENGTHS.add(root_of_squares)


def _length(x: Numeric, axes: Shape, keepdims: bool, count: float = 1) -> Numeric:
    if dtype_of(x).char == "e":  # float16 has no room to scale in
        return astype(_length(astype(x, np.float32), axes, keepdims, count), np.float16)
    if not axes:
        return divide(absolute(x), math.sqrt(count))
    return root_of_squares(x, axis=tuple(sorted(axes)), keepdims=bool(keepdims), count=count)


@composition
def std(a: ArrayLike, axis: Axis = None, dtype: DType = None, *, ddof: float = 0, keepdims: bool = False) -> Numeric:
    a = reductions.for_spread(a, dtype)
    axes, count = reductions.axes_of(a, axis), reductions.count_along(a, axis)
    deviations, freedom = a - reductions.mean(a, axis, keepdims=True), float(max(count - ddof, 0))
    # Equal entries are a kink, even when the rounding of their mean leaves NumPy's result above zero.
    if not count or not may_hold(is_level := reductions.ptp(stop_gradient(a), axis, keepdims=True) == 0):
        return _length(deviations, axes, keepdims, freedom)
    rounding = piecewise(is_level, stop_gradient(deviations), 0)
    return _length(deviations - rounding, axes, keepdims, freedom) + _length(rounding, axes, keepdims, freedom)


@composition
def norm(x: ArrayLike, ord: float | str | None = None, axis: Axis = None, keepdims: bool = False) -> Numeric:
    x = as_floats(x)
    shape = shape_of(x)
    axes = tuple(range(len(shape))) if axis is None else normalize_axis_tuple(axis, len(shape))
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2), ("f", 2)):
        return _length(x, axes, keepdims)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        sums = reductions.sum(absolute(x), axes[0 if abs(ord) == 1 else 1], keepdims=True)
        return _extreme(sums, ord, axes, keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        raise UnsupportedError(
            f"norm has no ord={ord!r} over {len(axes)} axes here.\n"
            "Vectors take any number, and matrices take 'fro', ±1 or ±inf; wrap other norms with ad.custom_op."
        )
    if ord == 0:
        return reductions.sum(astype(x != 0, x.dtype), axes, keepdims=keepdims)
    sizes = absolute(x)
    if math.isinf(ord):
        return _extreme(sizes, ord, axes, keepdims)
    return reductions.sum(sizes, axes, keepdims=keepdims) if ord == 1 else _power_norm(sizes, ord, axes, keepdims)


def _extreme(sizes: Numeric, ord: float, axes: Shape, keepdims: bool) -> Numeric:
    if ord > 0 and not reductions.count_along(sizes, axes):
        return reductions.sum(sizes, axes, keepdims=keepdims)
    return (reductions.max if ord > 0 else reductions.min)(sizes, axes, keepdims=keepdims)


def _power_norm(sizes: Numeric, ord: float, axes: Shape, keepdims: bool) -> Numeric:
    peak = _extreme(sizes, ord, axes, keepdims=True) if sizes.size else reductions.sum(sizes, axes, keepdims=True)
    with np.errstate(all="ignore"):  # the powers are kept near 1, if they might come close to leaving the range
        is_extreme = abs(log2(stop_gradient(peak)) * ord) > np.finfo(sizes.dtype).maxexp / 4
    if not may_hold(is_extreme):
        return power(reductions.sum(power(sizes, float(ord)), axes, keepdims=keepdims), 1 / float(ord))
    scale = stop_gradient(piecewise(isfinite(peak) & (peak > 0), peak, 1))
    root = power(reductions.sum(power(sizes / scale, float(ord)), axes, keepdims=True), 1 / float(ord)) * scale
    result = select(root == 0, reductions.sum(sizes, axes, keepdims=True) if ord > 0 else peak, root)
    return result if keepdims else as_result(result, reductions.reduced_shape(sizes.shape, axes, False))
