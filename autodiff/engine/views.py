"""Views: arrays that share their entries with another, as a slice or a transpose does in NumPy.

A view is an owner and the places of its entries in that owner. It is read again when the owner has been written into.
NumPy decides what is a view: the same function is applied to the places, which are laid out as the owner's entries are.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.layouts import is_by_rows, lay_out
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node
from autodiff.engine.operands import as_data, nodes_in
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.reading import concrete, is_traced
from autodiff.engine.recording import record
from autodiff.engine.variables import leaf, variable
from autodiff.engine.versions import Version, as_array
from autodiff.ops.casting import fresh
from autodiff.ops.indexing import basic_key, getitem, sliced
from autodiff.ops.shapes import numbered, reshaped, stand_in
from autodiff.ops.writing import pick

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor

Places = NDArray[np.intp]
# NumPy's functions that give views, if the layout allows.
ALWAYS_VIEWS = """array_split atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to diagonal dsplit expand_dims
    flip fliplr flipud hsplit matrix_transpose moveaxis real rollaxis rot90 split squeeze swapaxes transpose unstack
    vsplit"""
SOMETIMES_VIEWS = "diag einsum ravel reshape"


class History:
    """What an owner knows of the writes into it."""

    __slots__ = ("count", "earlier", "name", "places")

    def __init__(self) -> None:
        self.count = 0
        self.earlier: list[Node] = []  # its nodes that a gradient may reach
        self.name: str | None = None
        self.places: Places | None = None


class View:
    """`move` takes an array of its parent's shape to one of its own. With a `key`, it is just `owner[key]`."""

    __slots__ = ("key", "made_at", "move", "no_grad", "owner", "parent", "places", "read_at", "was_passed_by")

    def __init__(self, parent: Tensor, move: Callable[[Places], Any], key: tuple[Any, ...] | None = None) -> None:
        self.parent: View | None = parent.window
        self.owner: Tensor = parent if parent.window is None else parent.window.owner
        self.move, self.key = move, key if parent.window is None else None
        self.places: Places | None = None
        self.made_at = self.read_at = 0 if self.owner.history is None else self.owner.history.count
        self.no_grad = current_mode().no_grad
        self.was_passed_by = False  # some of its entries were read from the owner, so its own gradient lacks theirs

    @property
    def is_stale(self) -> bool:
        return self.owner.history is not None and self.owner.history.count != self.read_at

    def read_into(self, tensor: Tensor) -> None:
        with changed_mode(no_grad=self.no_grad):
            new = sliced(self.owner, key=self.key) if self.key is not None else read(self.owner, places_of(tensor))
        if self.key is None and new.ndim > 1:
            lay_out(new.latest, places_of(tensor))
        new.label = tensor.latest.label
        tensor.point_at(new.latest)
        self.read_at = history_of(self.owner).count


def owner_of(x: Tensor) -> Tensor:
    return x if x.window is None else x.window.owner


def history_of(owner: Tensor) -> History:
    owner.history = owner.history or History()
    return owner.history


def places_of(x: Tensor) -> Places:
    """For each entry of `x`, the number of that entry in its owner."""
    owner, view, pending = owner_of(x), x.window, []
    while view is not None and view.places is None:
        pending.append(view)
        view = view.parent
    history = history_of(owner)
    if history.places is None:
        history.places = np.empty_like(as_array(owner.latest.value), np.intp)
        history.places[...] = numbered(owner)
    places = history.places if view is None else view.places
    for view in reversed(pending):
        places = view.places = view.move(places)  # type: ignore[arg-type]
    return places  # type: ignore[return-value]


def key_for(owner: Tensor, places: Any) -> tuple[Any, ...] | None:
    """Slices that take these places in this order, if any do. They explain and compile best."""
    if isinstance(places, Node) or not places.size:
        return None
    ends = (np.unravel_index(places.flat[i], owner.shape) if owner.shape else () for i in (0, -1))
    key: list[Any] = []
    lengths = iter(n for n in places.shape if n > 1)
    for first, last in zip(*(map(int, end) for end in ends)):
        step = (last - first) // (next(lengths, 2) - 1) if last != first else 0
        stop = last + (1 if step > 0 else -1)
        key.append(slice(first, stop if stop >= 0 else None, None if step == 1 else step) if step else first)
    key = [slice(None) if part == slice(0, n) else part for part, n in zip(key, owner.shape)]
    for tried in (tuple(key), (...,)):
        found = places_of(owner)[tried]
        if found.size == places.size and np.array_equal(found.ravel(), places.ravel()):
            return tried
    return None


def read(owner: Tensor, places: Any) -> Any:
    """The entries of `owner` at `places`."""
    if (key := key_for(owner, places)) is None:
        return pick(owner, places)
    entries = sliced(owner, key=key)
    is_as_wanted = entries.shape == places.shape and (places.shape or not isinstance(places, np.ndarray))
    return entries if is_as_wanted else reshaped(entries, shape=places.shape)


def as_view(result: Any, parent: Tensor, move: Callable[[Places], Any]) -> Tensor:
    result.window = View(parent, move)
    return result  # type: ignore[no-any-return]


def item(x: Tensor, key: object) -> Any:
    """`x[key]`: a view, unless the key has an array in it or takes one entry."""
    key = key if type(key) is tuple else (key,)
    basic, owner = basic_key(key), x if x.window is None else x.window.owner
    if owner.history is not None and type(owner.latest.value) is Version and not any(map(is_traced, nodes_in(key))):
        return _item_between_writes(x, key if basic is None else basic, basic is not None)
    if basic is None:
        result = getitem(x, key)
        if result.ndim > 1 and not (len(key) == 1 and is_by_rows(x, key, result)):
            lay_out(result.node, value_of(x)[tuple(map(value_of, key))])
        return result if result is not x else fresh(x)
    result = record(sliced, (x,), {"key": basic})
    if type(result.latest.value) is np.ndarray:
        result.window = View(x, operator.itemgetter(basic), basic)
    return result


def _item_between_writes(x: Tensor, key: tuple[Any, ...], is_basic: bool) -> Any:
    """In a loop that fills a large array, `x[i][j]` must read one entry: not a row, and not all of a stale view."""
    places = places_of(x)[key if is_basic else tuple(map(plain_index, key))]
    if x.window is not None:
        if x.window.no_grad:
            return getitem(x, key)
        x.window.was_passed_by = True
    if is_basic and isinstance(places, np.ndarray):
        unread = variable(leaf(np.broadcast_to(x.dtype.type(0), places.shape)))
        unread.window = View(x, operator.itemgetter(key), key)
        unread.window.places, unread.window.read_at = places, -1
        return unread
    result = sliced(x, key=key) if is_basic and x.window is None else read(owner_of(x), places)
    if result.ndim > 1:
        lay_out(result.latest, places)
    return result


def plain_index(part: Any) -> Any:
    """One part of a key, for NumPy."""
    part = as_data(part) if isinstance(part, list | tuple) and nodes_in(part) else part
    return concrete(part, "Indexing with a boolean mask")


def viewing(ours: Function, original: Function) -> Function:
    """`ours`, with results that share entries with the arguments where those of NumPy's `original` do."""
    name = original.__name__
    of_each = name.startswith("atleast") or name == "broadcast_arrays"  # a result for each argument

    @functools.wraps(ours, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        result = ours(*args, **kwargs)
        if name == "einsum" and len(args) != 2:
            return result

        def tied(part: Any, i: int | None) -> Any:
            position = (i or 0) if of_each else int(name == "einsum")
            if (
                position >= len(args)
                or not getattr(parent := args[position], "is_variable", False)
                or not isinstance(part, Node)
            ):
                return part
            others = [stand_in(x) if of_each else x.copy() if type(x) is list else x for x in args]
            others[position] = None

            def move(places: Places) -> Any:
                moved = original(*others[:position], places, *others[position + 1 :], **kwargs)
                return moved if i is None else moved[i]

            part = fresh(part) if part is parent else part
            return as_view(part, parent, move) if _shares(name, parent, part, move, args, kwargs) else part

        if isinstance(result, list | tuple):
            return type(result)(tied(part, i) for i, part in enumerate(result))
        return tied(result, None)

    return call


def _shares(name: str, parent: Tensor, part: Tensor, move: Function, args: Any, kwargs: Any) -> bool:
    source, value = parent.latest.value, part.latest.value
    if isinstance(source, np.generic) or isinstance(value, np.generic):  # NumPy's scalars cannot be written into
        return False
    if name not in SOMETIMES_VIEWS.split():
        return True
    is_by_rows = name[0] == "r" and not kwargs and len(args) == 1 + (name == "reshape")
    if is_by_rows and parent.window is None and source.flags.c_contiguous:
        return True
    return bool(np.may_share_memory(move(places := places_of(parent)), places))
