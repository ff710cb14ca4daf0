"""All of NumPy's indexing, from two primitives and their mirror images: slicing, and taking rows by number."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.operands import as_data, as_operand
from autodiff.engine.primitive import Primitive, declare, elementwise
from autodiff.engine.reading import concrete
from autodiff.engine.types import ArrayLike, Numeric, Shape
from autodiff.engine.versions import Version
from autodiff.errors import ShapeError, UnsupportedError
from autodiff.ops.routines import scatter_rows
from autodiff.ops.shapes import for_each, moveaxis, ravel, reshape, with_rank

_BASIC = frozenset({int, np.int64, np.int32, slice, type(None), type(...)})


def _unslice(x: ArrayLike, key: tuple[Any, ...], shape: Shape) -> np.ndarray:
    whole = np.zeros(shape, dtype_of(x))
    whole[key] = x
    return whole


def _position(index: Any, size: int) -> Any:
    index = np.asarray(index)
    outside = (index < -size) | (index >= size)
    if outside.any():
        raise IndexError(f"Index {index[outside].flat[0]} is out of range for an axis of size {size}.")
    index = index.astype(np.int64)
    return index + size * (index < 0)


def _take_from_each(size: int, x: Numeric, rows: Numeric) -> Numeric:
    if len(x) == 1:
        return take_rows(reshape(x, x.shape[1:]), rows)
    return take_rows(reshape(x, (size * x.shape[1], *x.shape[2:])), _end_to_end(rows, size, x.shape[1]))


def _add_to_each(size: int, x: Numeric, rows: Numeric, count: int) -> Numeric:
    whole = add_rows(for_each(x, size), _end_to_end(rows, size, count), count=size * count)
    return reshape(whole, (size, count, *whole.shape[1:]))


def _end_to_end(rows: Numeric, size: int, count: int) -> Numeric:
    """Each example's row numbers, in one table that has all the examples' rows."""
    return rows + with_rank(np.arange(size) * count, rows.ndim - 1)  # type: ignore[arg-type]


# A `key` holds only integers, slices, None and an ellipsis.
sliced: Primitive = declare(
    "slice",
    lambda x, key: (x if type(x) is Version else np.asarray(x))[key],
    [lambda g, out, x, key: unsliced(g, key=key, shape=shape_of(x))],
    "structural",
    selects=True,
    batched=lambda size, x, key: sliced(x, key=(slice(None), *key)),
)
unsliced: Primitive = declare(
    "unslice",
    _unslice,
    [lambda g, out, x, key, shape: sliced(g, key=key)],
    "structural",
    batched=lambda size, x, key, shape: unsliced(x, key=(slice(None), *key), shape=(size, *shape)),
)

# `rows` always comes from `position`, which has checked it and counted negative indices from the end.
take_rows: Primitive = declare(
    "take",
    lambda x, rows: x.take(rows, axis=0),
    [lambda g, out, x, rows: add_rows(g, rows, count=x.shape[0]), None],
    "structural",
    selects=True,
    batched=_take_from_each,
)
add_rows: Primitive = declare(
    "add_rows",
    scatter_rows,
    [lambda g, out, x, rows, count: take_rows(g, rows), None],
    "structural",
    batched=_add_to_each,
)
position = elementwise("position", _position, may_raise=True)


def getitem(x: Numeric, key: object) -> Numeric:
    """`x[key]`."""
    key = key if type(key) is tuple else (key,)
    if (basic := basic_key(key)) is not None:
        return sliced(x, key=basic)
    return index(x, [_as_index(part) for part in key])


def basic_key(key: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """`key` in plain integers and slices, if it holds no array."""
    return tuple(map(_fixed, key)) if _BASIC.issuperset(map(type, key)) else None


def _fixed(part: Any) -> Any:
    if type(part) is not slice:
        return part if part is None or part is ... else int(part)
    return slice(*(None if n is None else operator.index(n) for n in (part.start, part.stop, part.step)))


def _as_index(part: object) -> Any:
    if part is None or part is ... or type(part) is slice:
        return _fixed(part)
    part = as_data(part)
    if not isinstance(part, Node):
        part = np.asarray(part, dtype=None if np.size(part) or dtype_of(part).kind == "b" else int)
    if part.dtype.kind == "f":
        raise IndexError(f"Indices must be integers or booleans, not {part.dtype}. Convert them with .astype(int).")
    return np.asarray(concrete(part, "Indexing with a boolean mask")) if part.dtype.kind == "b" else part


@composition
def index(x: Numeric, parts: list[Any]) -> Numeric:
    """Indexing with arrays: slice first, then gather the indexed axes into one and take rows of it."""
    shape = shape_of(x)
    is_array = [hasattr(part, "dtype") for part in parts]
    used = sum(
        (part.ndim if part.dtype.kind == "b" else 1) if array else type(part) is slice
        for part, array in zip(parts, is_array)
    )
    if used > len(shape) or sum(part is ... for part in parts) > 1:
        raise IndexError(f"Too many indices for an array of shape {shape}.")
    key: list[Any] = []  # slices, with every indexed axis left whole
    indices: dict[int, Any] = {}  # by their axis after slicing
    for part, array in zip(parts, is_array):
        if part is ...:
            key += [slice(None)] * (len(shape) - used)
        elif not array:
            key.append(part)
        elif part.dtype.kind != "b":
            indices[len(key)] = part
            key.append(slice(None))
        else:
            axis = sum(earlier is not None for earlier in key)
            if part.shape != shape[axis : axis + part.ndim]:
                raise IndexError(f"A mask of shape {part.shape} does not fit shape {shape} at axis {axis}.")
            for numbers in np.atleast_1d(part).nonzero():
                indices[len(key)] = numbers
                key.append(slice(None) if part.ndim else None)
    if any(part != slice(None) for part in key):
        x = sliced(x, key=tuple(key))
    if not indices:
        return unchanged(x)
    try:
        picked = np.broadcast_shapes(*map(shape_of, indices.values()))
    except ValueError:
        raise IndexError(f"Indices of shapes {list(map(shape_of, indices.values()))} do not broadcast.") from None

    count = len(indices)
    x = moveaxis(x, list(indices), range(count))
    rows: Any = None
    for numbers, size in zip(indices.values(), x.shape):
        checked = position(numbers, size=size)
        rows = checked if rows is None else rows * size + checked
    result = take_rows(reshape(x, (math.prod(x.shape[:count]), *x.shape[count:])), rows)
    # NumPy leaves the picked axes where the indices stood, unless something stands between the indices.
    first = is_array.index(True)
    start = min(indices) if all(is_array[first : first + sum(is_array)]) else 0
    return moveaxis(result, range(len(picked)), range(start, start + len(picked)))


@composition
def take(a: ArrayLike, indices: ArrayLike, axis: int | None = None, *, mode: str = "raise") -> Numeric:
    if mode != "raise":
        raise UnsupportedError(f"take has no mode={mode!r} here. Apply % or np.clip to the indices first.")
    a, axis = (ravel(a), 0) if axis is None else (as_operand(a), axis)
    indices = as_operand(indices)
    indices = indices * 1 if dtype_of(indices).kind == "b" else indices
    return getitem(a, along(normalize_axis_index(axis, a.ndim), indices))


@composition
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Numeric:
    arr, axis = (ravel(arr), 0) if axis is None else (as_operand(arr), axis)
    return getitem(arr, key_along(arr, as_operand(indices), axis))


def key_along(arr: Numeric, indices: Numeric, axis: int) -> tuple[ArrayLike, ...]:
    """The key that takes `indices` along one axis, for each place on the others."""
    if len(shape_of(indices)) != arr.ndim:
        raise ShapeError(
            f"Indices of shape {shape_of(indices)} do not go along an axis of shape {arr.shape}.\n"
            "Give both the same number of axes, for instance with indices[:, None]."
        )
    key: list[ArrayLike] = list(np.indices(arr.shape, sparse=True))
    key[normalize_axis_index(axis, arr.ndim)] = indices
    return tuple(key)


def along(axis: int, part: object) -> tuple[object, ...]:
    """The key that applies `part` to one axis."""
    return (*[slice(None)] * axis, part)


def key_text(key: tuple[object, ...]) -> str:
    """The key of a slice, as it is written between brackets."""

    def part(x: object) -> str:
        if type(x) is not slice:
            return "..." if x is ... else str(x)
        return ":".join("" if n is None else str(n) for n in (x.start, x.stop, x.step)).removesuffix(":")

    return ", ".join(map(part, key)) or "()"
