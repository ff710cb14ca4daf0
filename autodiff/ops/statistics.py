"""Weighted means, medians, covariances, and sums that skip missing entries."""

from __future__ import annotations

from numpy.lib.array_utils import normalize_axis_tuple

from autodiff.engine.compositions import composition
from autodiff.engine.node import dtype_of, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.types import ArrayLike, Axis, Numeric
from autodiff.errors import ShapeError
from autodiff.ops import reductions
from autodiff.ops.casting import as_floats, astype, in_one_type
from autodiff.ops.choosing import select
from autodiff.ops.comparisons import isnan, logical_not
from autodiff.ops.joining import vstack
from autodiff.ops.shapes import as_result, moveaxis, reshape, squeeze


@composition
def average(a: ArrayLike, axis: Axis = None, weights: ArrayLike | None = None, *, keepdims: bool = False) -> Numeric:
    if weights is None:
        return reductions.mean(a, axis, keepdims=keepdims)
    a, weights = in_one_type(as_floats(a), weights)
    shape, given = shape_of(a), shape_of(weights)
    if given != shape:
        axes = range(len(shape)) if axis is None else normalize_axis_tuple(axis, len(shape))
        if given != tuple(shape[i] for i in axes):
            raise ShapeError(
                f"average got weights of shape {given} for shape {shape} and axis={axis}.\n"
                "Give them the shape of the array, or of the axes to average over."
            )
        weights = moveaxis(reshape(weights, given + (1,) * (len(shape) - len(given))), range(len(given)), axes)
    return reductions.sum(a * weights, axis, keepdims=keepdims) / reductions.sum(weights, axis, keepdims=keepdims)


@composition
def median(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    a = as_floats(a)
    ranked = reductions.sort(reductions.gathered(a, reductions.axes_of(a, axis), keepdims), 0)
    middle = reductions.mean(ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1], 0)
    if not len(ranked):
        return middle
    return as_result(select(isnan(ranked[-1]), ranked[-1], middle), middle.shape)  # a nan sorts last


@composition
def cov(
    m: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Numeric:
    tables = [as_operand(x) for x in (m, y) if x is not None]
    if any(len(shape_of(x)) > 2 for x in tables):
        raise ShapeError("cov got an array with more than two axes. Pass one variable per row.")
    variables = astype(vstack([x if rowvar or len(shape_of(x)) < 2 else x.T for x in tables]), float, copy=False)
    deviations = variables - reductions.mean(variables, 1, keepdims=True)
    freedom = variables.shape[1] - (int(not bias) if ddof is None else ddof)
    return squeeze(deviations @ deviations.T / max(freedom, 0))


@composition
def nansum(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    a = as_operand(a)
    return reductions.sum(select(isnan(a), 0, a) if dtype_of(a).kind == "f" else a, axis, keepdims=keepdims)


@composition
def nanmean(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Numeric:
    a = as_floats(a)
    present = reductions.sum(logical_not(isnan(a)), axis, keepdims=keepdims)
    return nansum(a, axis, keepdims=keepdims) / astype(present, dtype_of(a))
