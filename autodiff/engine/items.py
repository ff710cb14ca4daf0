"""`x[key]` on a `Tensor`: a view, unless the key has an array in it or takes one entry."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from autodiff import tree
from autodiff.engine.layouts import is_by_rows, lay_out
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.operands import as_data, nodes_in
from autodiff.engine.ownership import value_of
from autodiff.engine.reading import concrete, is_traced
from autodiff.engine.recording import record
from autodiff.engine.variables import leaf, variable
from autodiff.engine.versions import Version
from autodiff.engine.views import View, owner_of, places_of, read, replayed_places_of
from autodiff.ops.casting import fresh
from autodiff.ops.indexing import basic_key, getitem, sliced
from autodiff.ops.shapes import stand_in

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor


def item(x: Tensor, key: object) -> Any:
    key = key if type(key) is tuple else (key,)
    basic, owner = basic_key(key), x if x.window is None else x.window.owner
    if basic is None and (now := _as_integers(key)) is not None:
        if any(map(is_traced, key)):
            result: Any = fresh(getitem(x, key))
            if type(stand_in(x)[now]) is np.ndarray:
                View(x, operator.itemgetter(now), replay=operator.itemgetter(key)).open(result)
            return result
        if type(stand_in(x)[now]) is np.ndarray:
            return item(x, now)
    if type(owner.latest.value) is Version and _is_being_filled(owner) and not _is_replayed(x, key):
        return _item_between_writes(x, key if basic is None else basic, basic is not None)
    if basic is None:
        result = getitem(x, key)
        if result.ndim > 1 and not (len(key) == 1 and is_by_rows(x, key, result)):
            lay_out(result.node, value_of(x)[tree.map_leaves(value_of, key)])
        return result if result is not x else fresh(x)
    result = record(sliced, (x,), {"key": basic})
    if type(result.latest.value) is np.ndarray:
        View(x, operator.itemgetter(basic), basic).open(result)
    return result


def _as_integers(key: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The key as it is now, if its nodes stand for single integers, as that of `np.argmax(x)` does."""
    return basic_key(tuple(_integer(part) for part in key))


def _integer(part: object) -> object:
    value = part.value if isinstance(part, Node) else part
    return int(value) if isinstance(value, np.integer) or type(value) is int else part


def _is_being_filled(owner: Tensor) -> bool:
    """An update of a parameter records no write, so once `no_grad` has ended its views are read as any others are."""
    return owner.is_written or (owner.history is not None and current_mode().no_grad)


def _is_replayed(x: Tensor, key: tuple[Any, ...]) -> bool:
    """Whether a replay may find other entries."""
    return bool(x.window and x.window.replay) or any(map(is_traced, nodes_in(key)))


def _item_between_writes(x: Tensor, key: tuple[Any, ...], is_basic: bool) -> Any:
    """In a loop that fills a large array, `x[i][j]` must read one entry: not a row, and not all of a stale view."""
    places = places_of(x)[key if is_basic else tuple(map(plain_index, key))]
    if x.window is not None:
        if x.window.no_grad:
            return getitem(x, key)
        x.window.was_passed_by = True
    if is_basic and isinstance(places, np.ndarray):
        unread = variable(leaf(np.broadcast_to(x.dtype.type(0), places.shape)))
        View(x, operator.itemgetter(key), key).open(unread)
        unread.window.places, unread.window.read_at = places, -1
        return unread
    result = sliced(x, key=key) if is_basic and x.window is None else read(owner_of(x), places)
    if result.ndim > 1:
        lay_out(result.latest, places)
    return result


def plain_index(part: Any) -> Any:
    """One part of a key, for NumPy."""
    part = as_data(part) if isinstance(part, list | tuple) and nodes_in(part) else part
    return concrete(part, "This index")


def locate(target: Tensor, key: tuple[Any, ...]) -> Any:
    """The places of `target[key]` in its owner: a node, if a replay may find others."""
    places = replayed_places_of(target)
    if isinstance(places, Node) or any(x.dtype != bool and is_traced(x) for x in nodes_in(key)):
        return getitem(variable(places if isinstance(places, Node) else leaf(places)), key)
    return np.asarray(places[tuple(map(plain_index, key))])
