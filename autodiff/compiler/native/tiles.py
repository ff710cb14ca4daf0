"""Tiles: small blocks of an array that travel as one vector, whatever the array's strides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autodiff.compiler.native.llvm import Code, Vector
from autodiff.compiler.native.views import View
from autodiff.engine.types import Shape


def address(code: Code, view: View) -> str:
    base = code.offset("%memory", view.buffer.offset)
    if view.buffer.borrowed:
        base = code.value(f"load ptr, ptr {base}")
    return code.offset(base, view.start, view.dtype.itemsize)


def _offsets(extents: Sequence[int], strides: Sequence[int]) -> list[int]:
    offsets = [0]
    for extent, stride in zip(extents, strides):
        offsets = [offset + i * stride for offset in offsets for i in range(extent)]
    return offsets


def _runs(offsets: list[int], gap: int = 1) -> list[range]:
    """The stretches of memory that hold these offsets."""
    distinct = sorted(set(offsets))
    starts = [i for i, offset in enumerate(distinct) if i == 0 or offset - distinct[i - 1] > gap]
    return [range(distinct[a], distinct[b - 1] + 1) for a, b in itertools.pairwise([*starts, len(distinct)])]


def load_tile(code: Code, pointer: str, dtype: Any, extents: Sequence[int], strides: Sequence[int]) -> Vector:
    offsets = _offsets(extents, strides)
    if len(offsets) == 1:
        return code.load(pointer, dtype)
    runs = _runs(offsets, gap=2)
    pieces = [code.load(code.offset(pointer, run.start, dtype.itemsize), dtype, len(run)) for run in runs]
    while len(pieces) > 1:
        pieces = [a.then(b) for a, b in zip(pieces[::2], pieces[1::2])] + pieces[len(pieces) // 2 * 2 :]
    lane_of = {offset: lane for lane, offset in enumerate(itertools.chain(*runs))}
    return pieces[0].pick([lane_of[offset] for offset in offsets])


def store_tile(x: Vector, pointer: str, extents: Sequence[int], strides: Sequence[int]) -> None:
    lane_of = {offset: lane for lane, offset in enumerate(_offsets(extents, strides))}
    for run in _runs(list(lane_of)):
        x.code.store(x.pick([lane_of[offset] for offset in run]), x.code.offset(pointer, run.start, x.dtype.itemsize))


def fold(x: Vector, extents: Sequence[int], axes: Sequence[int], combine: Callable[[Vector, Vector], Vector]) -> Vector:
    """Reduce a tile over some of its axes, by combining halves."""
    rows = np.moveaxis(np.arange(x.lanes).reshape(extents), axes, range(len(axes)))
    rows = rows.reshape(math.prod(extents[i] for i in axes), -1)
    odd_ones = []
    while len(rows) > 1:
        half = len(rows) // 2
        if len(rows) % 2:
            odd_ones.append(x.pick(rows[-1].tolist()))
        x = combine(x.pick(rows[:half].ravel().tolist()), x.pick(rows[half : 2 * half].ravel().tolist()))
        rows = np.arange(x.lanes).reshape(half, -1)
    for odd in odd_ones:
        x = combine(x, odd)
    return x


def filled_out(x: Vector, extents: Sequence[int], full: Sequence[int], filler: Vector | float) -> Vector:
    """A short tile, made up to a full one."""
    if list(extents) == list(full):
        return x
    blank = x.like(filler)
    lanes = np.full(full, x.lanes)
    lanes[tuple(map(slice, extents))] = np.arange(x.lanes).reshape(extents)
    return x.then(blank).pick(lanes.ravel().tolist())


def tile_extents(shape: Shape, lanes: int, transposing: int | None) -> list[int]:
    """Up to `lanes` entries, from the last axis on. Narrow rows share a tile, which keeps the vectors full.

    If some operand is dense along the axis `transposing`, the tile is squarish, so that it loads in stretches too.
    """
    extents = [1] * len(shape)
    if transposing is not None and math.prod(shape) > lanes:
        extents[transposing] = min(shape[transposing], 4)
    for axis in reversed(range(len(shape))):
        room = lanes // (math.prod(extents) // extents[axis])
        extents[axis] = shape[axis] if shape[axis] <= room else 1 << room.bit_length() - 1
        if extents[axis] < shape[axis]:
            break
    return extents
