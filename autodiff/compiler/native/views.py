"""Where numbers lie. Reshaping, transposing, slicing and broadcasting only change the view of a buffer."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.types import Shape


class Buffer:
    """`offset` is its place in the memory block. A borrowed buffer lies elsewhere, and that place holds its address."""

    __slots__ = ("borrowed", "nbytes", "offset")

    def __init__(self, nbytes: int, borrowed: bool = False) -> None:
        self.nbytes, self.borrowed, self.offset = nbytes, borrowed, -1


class View(NamedTuple):
    buffer: Buffer
    dtype: np.dtype
    shape: Shape
    strides: Shape  # in entries, as is `start`
    start: int = 0

    @staticmethod
    def fresh(shape: Shape, dtype: Any, borrowed: bool = False) -> View:
        return View(Buffer(math.prod(shape) * dtype.itemsize, borrowed), dtype, shape, _dense(shape))

    @property
    def is_dense(self) -> bool:
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, _dense(self.shape)))

    def transposed(self, axes: Shape) -> View:
        return self._replace(shape=tuple(self.shape[i] for i in axes), strides=tuple(self.strides[i] for i in axes))

    def swapped(self) -> View:
        rank = len(self.shape)
        return self.transposed((*range(rank - 2), rank - 1, rank - 2))

    def broadcast(self, shape: Shape) -> View:
        if shape == self.shape:
            return self
        strides = tuple(0 if n == 1 else stride for n, stride in zip(self.shape, self.strides))
        return self._replace(shape=shape, strides=(0,) * (len(shape) - len(strides)) + strides)

    def reshaped(self, shape: Shape) -> View | None:
        """None if the entries have to be copied first."""
        if self.is_dense or 0 in shape:
            return self._replace(shape=shape, strides=_dense(shape))
        if [n for n in shape if n != 1] != [n for n in self.shape if n != 1]:
            return None
        strides = (stride for n, stride in zip(self.shape, self.strides) if n != 1)
        return self._replace(shape=shape, strides=tuple(0 if n == 1 else next(strides) for n in shape))

    def sliced(self, key: tuple[Any, ...]) -> View:
        skipped = len(self.shape) - sum(part is not None and part is not ... for part in key)
        at = key.index(...) if ... in key else len(key)
        axes, start, shape, strides = zip(self.shape, self.strides), self.start, [], []
        for part in (*key[:at], *[slice(None)] * skipped, *key[at + 1 :]):
            size, stride = (1, 0) if part is None else next(axes)
            chosen = range(size)[slice(None) if part is None else part]
            if isinstance(chosen, int):
                start += chosen * stride
            else:
                start += chosen.start * stride if chosen else 0
                shape.append(len(chosen))
                strides.append(chosen.step * stride if len(chosen) > 1 else 0)
        return View(self.buffer, self.dtype, tuple(shape), tuple(strides), start)


def _dense(shape: Shape) -> Shape:
    return tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))
