"""Pickling and deep-copying graphs of any depth.

Pickle recurses into operands. So the first node that it meets lists all its ancestors, oldest first; by the time each
of those is written its operands are in pickle's memo, and the recursion ends at once.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from autodiff.engine.graph import is_traced, ordered
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, value_of
from autodiff.engine.primitive import identity
from autodiff.errors import UnsupportedError

_FIELDS = ("primitive", "operands", "params", "seen", "gradient", "group", "origin")
_get_fields = attrgetter(*_FIELDS)
_thread = threading.local()


class _Listed(set[Node]):
    """The nodes listed so far. Only the pickler's memo keeps this alive, so it ends with the pickling."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def get_state(node: Node) -> tuple[Any, ...]:
    if (node.requires_grad and current_mode().differentiating) or is_traced(node):
        raise UnsupportedError(
            "Pickling a node inside a transform, as sending it to another process does, would cut it off its graph.\n"
            "Do the work in this process, or apply the transform inside each of the others."
        )
    listed = _thread.listed() if hasattr(_thread, "listed") else None
    if listed is None:
        listed = _Listed()
        _thread.listed = weakref.ref(listed)
    ancestors = () if node in listed else ordered([node], skip=listed)
    listed.update(ancestors)
    return listed, ancestors[:-1], value_of(node), node.label, node.requires_grad, *_get_fields(node)


def set_state(node: Node, state: tuple[Any, ...]) -> None:
    _, _, value, label, requires_grad, *fields = state
    node.start(value, label, requires_grad)
    for name, field in zip(_FIELDS, fields):
        setattr(node, name, field)


def copy_of(node: Node, copy_state: Callable[[Any], Any]) -> Any:
    """For the `copy` module. Inside a transform a copy is one more step of the function, and keeps its gradient."""
    mode = current_mode()
    if mode.differentiating or mode.traces:
        return identity(node)
    twin = object.__new__(type(node))
    set_state(twin, copy_state(get_state(node)))
    return twin
