"""Functions that only copy entries to other places, or blank some out."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.node import dtype_of, shape_of
from autodiff.engine.operands import as_operand, nodes_in
from autodiff.engine.primitive import Function
from autodiff.engine.reading import concrete
from autodiff.engine.types import ArrayLike, Axis, Ints, Numeric, Operation, operation
from autodiff.errors import UnsupportedError
from autodiff.ops.casting import astype
from autodiff.ops.choosing import select
from autodiff.ops.indexing import along, sliced, take_rows, unsliced
from autodiff.ops.joining import concatenate
from autodiff.ops.shapes import numbered, ravel, reshape


def _rearrangement(function: Function) -> Operation[ArrayLike, ..., Numeric]:
    """NumPy rearranges the entries' numbers, and those say which entries to take."""

    def rearranged(a: ArrayLike, *args: Any, **kwargs: Any) -> Numeric:
        a, use = as_operand(a), f"A count or offset of {function.__name__}"
        args = tuple(concrete(arg, use) for arg in args)
        kwargs = {name: concrete(arg, use) for name, arg in kwargs.items()}
        return take_rows(ravel(a), function(numbered(a), *args, **kwargs))

    rearranged.__name__ = function.__name__
    return composition(rearranged)


tile, repeat, rot90 = _rearrangement(np.tile), _rearrangement(np.repeat), _rearrangement(np.rot90)
diagonal, delete, _pad_with_copies = _rearrangement(np.diagonal), _rearrangement(np.delete), _rearrangement(np.pad)


@composition
def roll(a: ArrayLike, shift: ArrayLike, axis: Axis = None) -> Numeric:
    a = as_operand(a)
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), shape_of(a))
    axes = normalize_axis_tuple(axis, len(shape_of(a)), allow_duplicate=True)
    for places, i in np.broadcast(concrete(shift, "The shift of roll"), axes):
        cut = -operator.index(places) % max(a.shape[i], 1)
        a = concatenate([sliced(a, key=along(i, slice(cut, None))), sliced(a, key=along(i, slice(cut)))], int(i))
    return unchanged(a)


@composition
def flip(m: ArrayLike, axis: Axis = None) -> Numeric:
    m = as_operand(m)
    every = range(len(shape_of(m)))
    axes = every if axis is None else normalize_axis_tuple(axis, len(every))
    return sliced(m, key=tuple(slice(None, None, -1 if i in axes else None) for i in every))


@operation
def fliplr(m: ArrayLike) -> Numeric:
    return flip(m, 1)


@operation
def flipud(m: ArrayLike) -> Numeric:
    return flip(m, 0)


@composition
def pad(
    array: ArrayLike,
    pad_width: Ints | Sequence[Sequence[int]] | np.ndarray,
    mode: str = "constant",
    *,
    constant_values: ArrayLike = 0,
) -> Numeric:
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return _pad_with_copies(array, pad_width, mode)
    if mode != "constant":
        raise UnsupportedError(f"pad has no mode {mode!r} here. Use constant, edge, reflect, symmetric or wrap.")
    array = as_operand(array)
    inside = np.pad(np.ones(shape_of(array), bool), pad_width)
    # NumPy reads the widths, in whichever form they come: a lone entry ends up just past the margins before it.
    (corner,) = np.argwhere(np.pad(np.ones((1,) * inside.ndim, bool), pad_width))
    key = tuple(slice(before, before + size) for before, size in zip(corner.tolist(), shape_of(array)))
    padded = unsliced(array, key=key, shape=inside.shape)
    if not nodes_in(constant_values) and not np.any(constant_values):  # type: ignore[arg-type]
        return padded
    values = as_operand(constant_values)
    border = np.pad(np.zeros(shape_of(array), int), pad_width, constant_values=numbered(values))
    return select(inside, padded, astype(take_rows(ravel(values), border), dtype_of(array), copy=False))


def _keep(entries: ArrayLike, m: ArrayLike) -> Numeric:
    return select(entries, m, dtype_of(m).type(0))


@composition
def diag(v: ArrayLike, k: int = 0) -> Numeric:
    v = as_operand(v)
    if len(shape_of(v)) != 1:
        return take_rows(ravel(v), np.diag(numbered(v), k))
    return _keep(np.diag(np.ones(v.shape, bool), k), take_rows(v, np.diag(numbered(v), k)))


@composition
def tril(m: ArrayLike, k: int = 0) -> Numeric:
    m = as_operand(m)
    return _keep(np.tril(np.ones(shape_of(m)[-2:], bool), k), m)


@composition
def triu(m: ArrayLike, k: int = 0) -> Numeric:
    m = as_operand(m)
    return _keep(np.triu(np.ones(shape_of(m)[-2:], bool), k), m)
