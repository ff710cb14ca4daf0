"""Joining arrays and splitting them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autodiff.engine.compositions import composition
from autodiff.engine.node import Node, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function, Primitive, RuleByPosition, declare
from autodiff.engine.types import ArrayLike, Ints, Numeric, operation
from autodiff.errors import ShapeError
from autodiff.ops.indexing import along, sliced
from autodiff.ops.shapes import atleast_1d, atleast_2d, atleast_3d, for_each, ravel, reshape

# Each piece's rule is handed all the pieces. Joining in stages keeps that from costing the square of their number.
_MOST_PIECES = 256


def _piece(position: int, g: Numeric, out: Numeric, *pieces: Numeric, axis: int, edges: tuple[int, ...]) -> Numeric:
    return sliced(g, key=along(axis, slice(edges[position], edges[position + 1])))


joined: Primitive = declare(
    "concatenate",
    lambda *pieces, axis, edges: np.concatenate(pieces, axis),
    RuleByPosition(_piece),
    "structural",
    batched=lambda size, *pieces, axis, edges: joined(*(for_each(x, size) for x in pieces), axis=axis + 1, edges=edges),
)


@operation
def concatenate(arrays: Iterable[ArrayLike], axis: int | None = 0) -> Numeric:
    pieces = [ravel(array) if axis is None else as_operand(array) for array in arrays]
    shapes = [shape_of(piece) for piece in pieces]
    if not shapes or not all(shapes):
        raise ShapeError("concatenate needs at least one array, and each needs an axis. Join scalars with np.stack.")
    axis = normalize_axis_index(axis or 0, len(shapes[0]))
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise ShapeError(f"Cannot join shapes {sorted(set(shapes))} along axis {axis}. Make the other axes equal.")
    if len(pieces) > _MOST_PIECES:
        return concatenate(
            [concatenate(pieces[i : i + _MOST_PIECES], axis) for i in range(0, len(pieces), _MOST_PIECES)], axis
        )
    return joined(*pieces, axis=axis, edges=(0, *itertools.accumulate(shape[axis] for shape in shapes)))


@composition
def stack(arrays: Iterable[ArrayLike], axis: int = 0) -> Numeric:
    pieces = [as_operand(array) for array in arrays]
    shapes = {shape_of(piece) for piece in pieces}
    if len(shapes) != 1:
        raise ShapeError(f"stack got the shapes {sorted(shapes)}. Pass one or more arrays of one shape.")
    shape = list(shapes.pop())
    shape.insert(normalize_axis_index(axis, len(shape) + 1), 1)
    return concatenate([reshape(piece, shape) for piece in pieces], axis)


Node.stack = stack


@composition
def hstack(tup: Iterable[ArrayLike]) -> Numeric:
    pieces = [atleast_1d(array) for array in tup]
    return concatenate(pieces, 0 if pieces and pieces[0].ndim == 1 else 1)


@composition
def vstack(tup: Iterable[ArrayLike]) -> Numeric:
    return concatenate(map(atleast_2d, tup), 0)


@composition
def dstack(tup: Iterable[ArrayLike]) -> Numeric:
    return concatenate(map(atleast_3d, tup), 2)


@composition
def column_stack(tup: Iterable[ArrayLike]) -> Numeric:
    return concatenate([reshape(x, (-1, 1)) if len(shape_of(x)) < 2 else x for x in map(as_operand, tup)], 1)


@composition
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Numeric:
    return concatenate([arr, values], axis)


def _splitting(function: Function) -> Callable[..., list[Numeric]]:
    def splitting(ary: ArrayLike, indices_or_sections: Ints | np.ndarray, axis: int = 0) -> list[Numeric]:
        ary = as_operand(ary)
        axis = normalize_axis_index(axis, len(shape_of(ary)))
        runs = function(np.arange(ary.shape[axis]), indices_or_sections)
        spans = [slice(int(run[0]), int(run[-1]) + 1) if len(run) else slice(0, 0) for run in runs]
        return [sliced(ary, key=along(axis, span)) for span in spans]

    splitting.__name__ = function.__name__
    return splitting


split, array_split = map(_splitting, (np.split, np.array_split))


def hsplit(ary: ArrayLike, indices_or_sections: Ints | np.ndarray) -> list[Numeric]:
    return split(ary, indices_or_sections, min(1, np.ndim(ary) - 1))  # type: ignore[arg-type]


def vsplit(ary: ArrayLike, indices_or_sections: Ints | np.ndarray) -> list[Numeric]:
    return split(ary, indices_or_sections, 0)


def dsplit(ary: ArrayLike, indices_or_sections: Ints | np.ndarray) -> list[Numeric]:
    return split(ary, indices_or_sections, 2)


def unstack(x: ArrayLike, *, axis: int = 0) -> tuple[Numeric, ...]:
    x = as_operand(x)
    axis = normalize_axis_index(axis, len(shape_of(x)))
    return tuple(sliced(x, key=along(axis, i)) for i in range(x.shape[axis]))
