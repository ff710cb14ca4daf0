"""An array with some entries replaced. Every kind of write comes down to these, and none changes its operand."""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.primitive import Primitive, declare
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.engine.versions import written
from autodiff.ops.casting import astype
from autodiff.ops.choosing import piecewise, select
from autodiff.ops.comparisons import maximum
from autodiff.ops.indexing import add_rows, sliced, take_rows
from autodiff.ops.joining import concatenate
from autodiff.ops.reductions import sorting_order
from autodiff.ops.shapes import broadcast_to, for_each, ravel, reshape, stand_in, with_rank


def _put_in_each(size: int, x: Numeric, v: Numeric, key: tuple[Any, ...]) -> Numeric:
    key = (slice(None), *key)
    return put(for_each(x, size), with_rank(v, stand_in(x)[key].ndim - 1), key=key)


# put(x, v, key=key) is x after `x[key] = v`, for a key with no array in it.
put: Primitive = declare(
    "put",
    lambda x, v, key: written(x, key, v),
    [lambda g, out, x, v, key: put(g, 0, key=key), lambda g, out, x, v, key: sliced(g, key=key)],
    "structural",
    selects=True,
    batched=_put_in_each,
)

# `places` counts the entries of x row by row. In a write, no place comes twice.
scattered: Primitive = declare(
    "put_at",
    lambda x, v, places: written(x, np.unravel_index(places, x.shape), v),
    [lambda g, out, x, v, places: put_at(g, 0, places), lambda g, out, x, v, places: pick(g, places), None],
    "structural",
    selects=True,
    definition=lambda x, v, places: _by_rows(x, v, places),
)
picked: Primitive = declare(
    "pick",
    lambda x, places: x[np.unravel_index(places, x.shape)],
    [lambda g, out, x, places: reshape(add_rows(g, places, count=x.size), x.shape), None],
    "structural",
    selects=True,
    definition=lambda x, places: take_rows(ravel(x), places),
)
WRITES = (put, scattered)


def pick(x: Numeric, places: Numeric | np.ndarray) -> Numeric:
    """`x.flat[places]`."""
    return take_rows(ravel(x), places) if _goes_by_rows(places) else picked(x, places)


def put_at(x: Numeric, v: ArrayLike, places: Numeric | np.ndarray) -> Numeric:
    """`x` after `x.flat[places] = v`, for a vector of places. Those that are nodes may repeat, and the last counts."""
    return _by_rows(x, v, places) if _goes_by_rows(places) else scattered(x, v, places)


def _goes_by_rows(places: object) -> bool:
    """That is the one way in which compiled and batched code looks entries up."""
    return isinstance(places, Node) or bool(current_mode().traces)


def _by_rows(x: Numeric, v: ArrayLike, places: Numeric | np.ndarray) -> Numeric:
    order = sorting_order(places)
    ranked = take_rows(places, order)
    is_last = concatenate([ranked[:-1] != ranked[1:], np.ones(1, bool)])
    # For each entry of x: one more than the number of the entry of v that lands there, or 0.
    source = add_rows(piecewise(is_last, order + 1, 0), ranked, count=x.size)
    entries = take_rows(broadcast_to(astype(v, x.dtype, copy=False), places.shape), maximum(source - 1, 0))
    return select(reshape(source > 0, x.shape), reshape(entries, x.shape), x)
