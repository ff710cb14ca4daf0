"""Grids, polynomials, and calculus on the samples of a function."""

from __future__ import annotations

import operator

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.compositions import composition
from autodiff.engine.node import dtype_of, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.errors import ShapeError
from autodiff.ops import reductions
from autodiff.ops.casting import as_floats, fresh, in_one_type
from autodiff.ops.choosing import select
from autodiff.ops.indexing import along, getitem, take
from autodiff.ops.joining import concatenate
from autodiff.ops.rearranging import flip
from autodiff.ops.shapes import atleast_1d, broadcast_arrays, reshape


@composition
def linspace(start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True) -> Numeric:
    start, stop = map(as_floats, in_one_type(start, stop))
    if operator.index(num) < 0:
        raise ValueError(f"linspace got num={num}. Pass the number of points, 0 or more.")
    steps = max(num - bool(endpoint), 1)
    step = (stop - start) / steps
    counts = np.arange(num, dtype=dtype_of(step)).reshape(num, *[1] * len(shape_of(step)))
    return select(counts == steps, stop, counts * step + start)  # type: ignore[no-any-return]


def meshgrid(*xi: ArrayLike, sparse: bool = False, indexing: str = "xy") -> tuple[Numeric, ...]:
    arrays = [as_operand(x) for x in xi]
    layouts = np.meshgrid(*(np.empty(shape_of(x), bool) for x in arrays), sparse=True, indexing=indexing)  # type: ignore[call-overload]
    grids = tuple(reshape(x, layout.shape) for x, layout in zip(arrays, layouts))
    return tuple(map(fresh, grids if sparse else broadcast_arrays(*grids)))


@composition
def polyval(p: ArrayLike, x: ArrayLike) -> Numeric:
    x = as_operand(x)
    total: Numeric = np.zeros(shape_of(x), dtype_of(x))  # type: ignore[assignment]
    for coefficient in as_operand(p):
        total = total * x + coefficient
    return total


@composition
def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Numeric:
    y = as_operand(y)
    (i,) = reductions.axes_of(y, axis)
    if x is not None:
        x = as_operand(x)
        dx = reductions.diff(reshape(x, (-1, *[1] * (y.ndim - 1 - i))) if x.ndim == 1 else x, axis=i - y.ndim)
    return reductions.sum(dx * (getitem(y, along(i, slice(1, None))) + getitem(y, along(i, slice(-1)))) / 2, axis)


@composition
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Numeric:
    kernel, signal = sorted(in_one_type(*atleast_1d(v, a)), key=len)
    if signal.ndim != 1 or kernel.ndim != 1 or not len(kernel):
        raise ShapeError(f"convolve got shapes {signal.shape} and {kernel.shape}. Pass two vectors that are not empty.")
    size = len(kernel)
    margins = {"full": (size - 1, size - 1), "same": (size // 2, (size - 1) // 2), "valid": (0, 0)}
    if mode not in margins:
        raise ValueError(f"convolve has no mode {mode!r}. Use 'full', 'same' or 'valid'.")
    (before, after), inside, backwards = margins[mode], len(signal) - size + 1, flip(kernel)

    def overhanging(starts: NDArray[np.intp]) -> Numeric:
        """Past the ends there are no products at all: zeros there would make nan of an infinite tap."""
        places = starts[:, None] + np.arange(size)
        exists, zero = (places >= 0) & (places < len(signal)), kernel.dtype.type(0)
        windows = select(exists, take(signal, places * exists), zero)
        return reductions.sum(windows * select(exists, backwards, zero), -1, kernel.dtype)

    middle = take(signal, np.arange(inside)[:, None] + np.arange(size)) @ backwards
    return concatenate([overhanging(np.arange(-before, 0)), middle, overhanging(inside + np.arange(after))])
