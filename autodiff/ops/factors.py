"""Products along an axis. Multiplying neighbours never divides by an entry, so zeros are no special case."""

from __future__ import annotations

import numpy as np

from autodiff.engine.compositions import composition
from autodiff.engine.modes import current_mode
from autodiff.engine.node import dtype_of
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.types import ArrayLike, Axis, DType, Numeric
from autodiff.ops import reductions
from autodiff.ops.arithmetic import add, multiply
from autodiff.ops.casting import astype, stop_gradient
from autodiff.ops.choosing import piecewise
from autodiff.ops.comparisons import isfinite, maximum
from autodiff.ops.joining import concatenate
from autodiff.ops.rounding import absolute, rint
from autodiff.ops.shapes import as_result, moveaxis
from autodiff.ops.transcendental import exp2, log2


def _running(combine: Function, x: Numeric) -> Numeric:
    """Each entry along the first axis, combined with all before it."""
    reach = 1
    while reach < len(x):
        x = concatenate([x[:reach], combine(x[reach:], x[:-reach])])
        reach *= 2
    return x


@np.errstate(all="ignore")
def _balanced(factors: Numeric) -> tuple[Numeric, Numeric | None]:
    """The factors along the first axis, scaled so that no run of them overflows, and what undoes that for each product.

    NumPy multiplies from the left, and gets 1e200 from [1e-200, 1, 1e200, 1e200]. Powers of two change no digit.
    """
    if factors.dtype.kind != "f" or len(factors) < 3:
        return factors, None
    room = np.finfo(factors.dtype).maxexp - 2
    sizes = log2(absolute(stop_gradient(factors) if current_mode().traces else value_of(factors)))
    sizes = piecewise(isfinite(sizes), sizes, 0)
    if not current_mode().traces and np.abs(sizes).sum(0, float).max(initial=0) < room:
        return factors, None
    reach = rint(_running(add, astype(sizes, float, copy=False)))
    steps = reductions.diff(reach, axis=0, prepend=0)
    stays = reductions.max(maximum(absolute(reach), absolute(steps)), 0) < room
    scale, undo = (astype(exp2(piecewise(stays, x, 0)), factors.dtype) for x in (-steps, reach))
    return factors * scale, undo


@composition
def prod(a: ArrayLike, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Numeric:
    a = reductions.widened(a, dtype)
    factors, undo = _balanced(reductions.gathered(a, reductions.axes_of(a, axis), keepdims))
    if not len(factors):
        return np.ones(factors.shape[1:], dtype_of(a))[()]  # type: ignore[return-value]
    while (count := len(factors)) > 1:
        products = factors[:-1:2] * factors[1::2]
        factors = concatenate([products, factors[-1:]]) if count % 2 else products
    return as_result(factors if undo is None else factors * undo[-1:], factors.shape[1:])


@composition
def cumprod(a: ArrayLike, axis: int | None = None, dtype: DType = None) -> Numeric:
    products, undo = _balanced(moveaxis(reductions.axis_last(reductions.widened(a, dtype), axis), -1, 0))
    products = _running(multiply, products)
    return moveaxis(products if undo is None else products * undo, 0, axis or 0)
