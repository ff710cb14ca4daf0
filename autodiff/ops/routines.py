"""NumPy routines that backward passes lean on, by faster ways."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from autodiff.engine.node import dtype_of, shape_of

_LARGE = 2048


def product(a: Any, b: Any) -> Any:
    """`a @ b`. For two small matrices `dot` takes a third of the time, but with a lone 0 it overlooks a nan."""
    if type(a) is type(b) is np.ndarray and a.ndim == b.ndim == 2 and 1 < a.size < _LARGE and b.size > 1:
        return a.dot(b)
    return a @ b


def column_totals(x: np.ndarray) -> Any:
    """`x.sum(axis=0)` for a matrix of floats. BLAS does it several times as fast."""
    return _ones(len(x), x.dtype).dot(x)


_ones = functools.lru_cache(maxsize=8)(np.ones)


def choose(condition: Any, a: Any, b: Any) -> Any:
    """`np.where`. NumPy branches on each entry, and mispredicts; arithmetic on the floats' bits does not branch."""
    if getattr(condition, "size", 1) < _LARGE or condition.dtype != bool:
        return np.where(condition, a, b)
    dtype = np.result_type(a, b)
    is_predictable = not 0.01 < np.count_nonzero(condition) / condition.size < 0.99
    if is_predictable or dtype not in (np.float32, np.float64):
        return np.where(condition, a, b)
    result = np.empty(np.broadcast(condition, a, b).shape, dtype)
    bits, a, b = (np.asarray(x, dtype).view(f"i{dtype.itemsize}") for x in (result, a, b))
    if not a.ndim and not a:
        condition, a, b = ~condition, b, a
    if not b.ndim and not b:
        np.multiply(a, condition, out=bits)
    else:
        np.bitwise_xor(a, b, out=bits)
        bits *= condition
        bits ^= b
    return result


def scatter_rows(x: np.ndarray, rows: np.ndarray, count: int) -> Any:
    """`np.add.at` along the first axis of zeros. NumPy is quick at that only on flat arrays of numbers."""
    row_shape = shape_of(x)[np.ndim(rows) :]
    whole = np.zeros((count, *row_shape), dtype_of(x))
    width = math.prod(row_shape)
    if np.size(x) < _LARGE:
        np.add.at(whole, rows, x)
    elif whole.dtype == bool:
        return scatter_rows(x.astype(np.float32), rows, count) != 0
    elif width >= 256:
        for row, part in zip(np.ravel(rows).tolist(), x.reshape(-1, *row_shape)):
            whole[row] += part
    else:
        places = np.add.outer(rows * width, np.arange(width)) if width > 1 else rows
        np.add.at(whole.reshape(-1), np.ravel(places), np.ravel(x))
    return whole


def stable_order(x: np.ndarray) -> np.ndarray:
    """`np.argsort(x, kind="stable")`. The unstable sort is several times as fast, and the same if nothing ties."""
    if np.size(x) >= _LARGE:
        ranked = np.sort(x)
        if (ranked[..., :-1] < ranked[..., 1:]).all():
            return np.argsort(x)
    return np.argsort(x, kind="stable")
