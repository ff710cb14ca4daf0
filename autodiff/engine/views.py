"""Views: arrays that share their entries with another, as a slice or a transpose does in NumPy.

A view is an owner and the places of its entries in that owner. It is read again when the owner has been written into.
NumPy decides what is a view: the same function is applied to the places, which are laid out as the owner's entries are.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.layouts import lay_out
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.variables import leaf, set_class, variable
from autodiff.engine.versions import as_array
from autodiff.ops.indexing import sliced
from autodiff.ops.shapes import numbered, reshaped
from autodiff.ops.writing import pick

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor

Places = NDArray[np.intp]


class History:
    """What an owner knows of the writes into it."""

    __slots__ = ("count", "earlier", "name", "places", "snapshots")

    def __init__(self) -> None:
        self.count = 0
        self.earlier: list[Node] = []  # its nodes that a gradient may reach
        self.name: str | None = None
        self.places: Places | None = None
        self.snapshots: list[ref[Any]] = []  # plain arrays that pass for views of it


class View:
    """`move` takes an array of its parent's shape to one of its own. With a `key`, it is just `owner[key]`.

    If an index on the way is traced, `replay` is the same as `move` on nodes.
    """

    __slots__ = (
        *("owner", "parent", "move", "key", "replay", "places"),
        *("made_at", "read_at", "source", "no_grad", "was_passed_by"),
    )

    def __init__(
        self, parent: Tensor, move: Function, key: tuple[Any, ...] | None = None, replay: Function | None = None
    ) -> None:
        above = parent.window
        self.parent: View | None = above
        self.owner: Tensor = parent if above is None else above.owner
        self.move, self.key = move, key if above is None else None
        self.replay: Function | None = replay or (move if above and above.replay else None)
        self.places: Places | None = None
        node, history = self.owner.latest, self.owner.history
        self.made_at = self.read_at = history.count if history else 0
        self.source = None if node.writer else node.value  # the owner's numbers, while it is sure to have its own
        self.no_grad = current_mode().no_grad
        self.was_passed_by = False  # some of its entries were read from the owner, so its own gradient lacks theirs

    def open(self, tensor: Tensor) -> None:
        """Make a new `tensor` this view."""
        tensor.window = self
        set_class(tensor, tensor.view_class)

    def bring_up_to_date(self, tensor: Tensor) -> None:
        owner, history = self.owner.latest, self.owner.history
        if history and history.count != self.read_at:
            self._read_again(tensor)
            self.read_at = history.count
        elif owner.value is not self.source:  # `.data` or an optimizer has changed numbers, and recorded no step
            numbers = owner.value[self.key] if self.key is not None else self.of(as_array(owner.value))
            if not np.array_equal(numbers, tensor.latest.value, equal_nan=True):
                tensor.latest.assign(numbers.copy("K"))
        self.source = None if owner.writer else owner.value

    def _read_again(self, tensor: Tensor) -> None:
        with changed_mode(no_grad=self.no_grad):
            new = read(self.owner, replayed_places_of(tensor)) if self.key is None else sliced(self.owner, key=self.key)
        if self.key is None:
            lay_out(new.latest, places_of(tensor))
        new.label = tensor.latest.label
        tensor.point_at(new.latest)

    def lineage(self, until: Callable[[View], bool] = lambda view: False) -> list[View]:
        """The views that lead from the owner to this one."""
        views, view = [], self
        while view is not None and not until(view):
            views.append(view)
            view = view.parent  # type: ignore[assignment]
        return views[::-1]

    def of(self, array: np.ndarray) -> Any:
        """The same view of an array that has the owner's shape."""
        return functools.reduce(lambda part, view: view.move(part), self.lineage(), array)


def owner_of(x: Tensor) -> Tensor:
    return x if x.window is None else x.window.owner


def history_of(owner: Tensor) -> History:
    owner.history = owner.history or History()
    return owner.history


def places_of(x: Tensor) -> Places:
    """For each entry of `x`, the number of that entry in its owner."""
    history = history_of(owner := owner_of(x))
    if history.places is None:
        history.places = np.empty_like(as_array(owner.latest.value), np.intp)
        history.places[...] = numbered(owner)
    for view in x.window.lineage(until=lambda view: view.places is not None) if x.window else ():
        view.places = view.move(view.parent.places if view.parent else history.places)
    return x.window.places if x.window else history.places  # type: ignore[return-value]


def replayed_places_of(x: Tensor) -> Any:
    """`places_of`, as a node if a replay may find others."""
    if x.window is None or not x.window.replay:
        return places_of(x)
    start = variable(leaf(places_of(x.window.owner)))
    return functools.reduce(lambda part, view: (view.replay or view.move)(part), x.window.lineage(), start)


def as_numpy_has_it(x: Any) -> Any:
    """The numbers in `x`, with the strides that NumPy's view would have."""
    return x.window.of(value_of(x.window.owner)) if getattr(x, "window", None) else value_of(x)


def snapshot(x: Node, numbers: Any) -> np.ndarray:
    """The `numbers` in `x`, read-only, for NumPy to use or to make views of. While they live, `x` refuses writes."""
    array = np.asarray(np.asarray(numbers).data.toreadonly())  # the base of all its own views
    if isinstance(x, Node.tensor_class):
        history = history_of(owner_of(x))
        history.snapshots = [*(held for held in history.snapshots if held() is not None), ref(array)]
    return array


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
