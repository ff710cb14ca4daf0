"""Writing into an array without changing it for those who still hold it, at the cost of what is written.

All versions share one buffer and a log of the writes. To read a version, the buffer is wound back or forth to it.
A forward pass only goes forth and a backward pass only back, so each pays for a write once.
"""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

SMALL = 256  # entries; up to here a copy is cheaper
FEW = 16  # a part of an array is small if this many would fit into it
_winding = threading.RLock()


class _Buffer:
    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.log: list[list[Any]] = []  # a key, and the entries that are not there at present
        self.applied = 0  # writes
        self.logged = 0  # entries

    def wound_to(self, count: int) -> np.ndarray:
        while self.applied != count:
            step = 1 if self.applied < count else -1
            write = self.log[self.applied if step > 0 else self.applied - 1]
            present = np.array(self.array[write[0]], self.array.dtype)
            # Ctrl-C acts only at calls and loops, so it cannot come between these.
            self.array[write[0]], write[1], self.applied = write[1], present, self.applied + step
        return self.array


class Version(NDArrayOperatorsMixin):
    """An array after some writes. Indexing it costs what it reads, and every other use makes a copy."""

    __slots__ = ("_buffer", "_count", "dtype", "ndim", "shape", "size")

    def __init__(self, buffer: _Buffer, count: int) -> None:
        self._buffer, self._count, array = buffer, count, buffer.array
        self.shape, self.dtype, self.ndim, self.size = array.shape, array.dtype, array.ndim, array.size

    def __getitem__(self, key: Any) -> Any:
        with _winding:
            entries = self._buffer.wound_to(self._count)[key]
            return entries.copy("K") if type(entries) is np.ndarray else entries

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy would take `__array_interface__` from a copy that is gone by then
            raise AttributeError(name)
        return getattr(self._buffer.array if name in ("strides", "flags") else self[...], name)

    def __len__(self) -> int:
        return int(self.shape[0])


def as_array(x: Any) -> Any:
    return x[...] if type(x) is Version else x


def written(x: Any, key: Any, entries: Any) -> Any:
    """What `x[key] = entries` would make of `x`."""
    size = np.size(x)
    if size <= SMALL or (count := np.size(x[key])) * FEW > size:
        array = np.array(x)
        array[key] = entries
        return array
    with _winding:
        # A long log is left behind now and then, or a buffer that is written for ever would keep it all.
        is_latest = type(x) is Version and x._count == len(x._buffer.log) and x._buffer.logged < 2 * size
        buffer = x._buffer if is_latest else _Buffer(np.array(x))
        buffer.log.append([key, np.array(entries)])
        buffer.logged += count + 1
        return Version(buffer, len(buffer.log))  # type: ignore[abstract]
