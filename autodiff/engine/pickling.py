"""Pickling and deep-copying graphs of any depth.

Pickle recurses into operands. So the first node that it meets lists all its ancestors, oldest first; by the time each
of those is written its operands are in pickle's memo, and the recursion ends at once.
"""

from __future__ import annotations

import copy
import threading
import weakref
from operator import attrgetter
from typing import Any

from autodiff.engine.graph import ordered
from autodiff.engine.markers import identity
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.ownership import ArrayNode, value_of
from autodiff.engine.reading import is_traced
from autodiff.engine.variables import node_of, variable
from autodiff.errors import UnsupportedError

_FIELDS = ("primitive", "operands", "params", "seen", "gradient", "group", "origin")
_get_fields = attrgetter(*_FIELDS)
_thread = threading.local()


class _Listed(set[Node]):
    """The nodes listed so far. Only the pickler's memo keeps this alive, so it ends with the pickling."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def reduced(x: Node) -> tuple[Any, ...]:
    if (x.requires_grad and current_mode().differentiating) or is_traced(x):
        raise UnsupportedError(
            "Pickling a node inside a transform, as sending it to another process does, would cut it off its graph.\n"
            "Do the work in this process, or apply the transform inside each of the others."
        )
    if x.is_variable:  # as in NumPy, the copy of a view has its entries to itself
        return object.__new__, (Node.tensor_class,), (x.node,)
    listed = _thread.listed() if hasattr(_thread, "listed") else None
    if listed is None:
        listed = _Listed()
        _thread.listed = weakref.ref(listed)
    ancestors = () if x in listed else ordered([x], skip=listed)
    listed.update(ancestors)
    value = value_of(x) if x.writer else x.value
    return object.__new__, (type(x),), (listed, ancestors[:-1], value, x.label, x.requires_grad, *_get_fields(x))


def set_state(x: Any, state: tuple[Any, ...]) -> None:
    if x.is_variable:
        x.window = x.history = None
        return x.point_at(state[0] if len(state) == 1 else _from_one_object(state))  # type: ignore[no-any-return]
    _, _, value, label, requires_grad, *fields = state
    x.start(value, label, requires_grad)
    for name, field in zip(_FIELDS, fields):
        setattr(x, name, field)
    if type(x.origin) is dict:  # where release 0.1 kept a constant probability's logits
        x.params, x.origin = x.origin, None


def _from_one_object(state: tuple[Any, ...]) -> Node:
    """In pickles of release 0.1, a `Tensor` is its own node."""
    set_state(node := ArrayNode(), state)
    node.operands = tuple(map(node_of, node.operands))
    return node


def copy_of(x: Node, memo: dict[int, object] | None) -> Any:
    """For the `copy` module. Inside a transform a copy is one more step of the function, and keeps its gradient."""
    mode = current_mode()
    if mode.differentiating or mode.traces:
        return identity(x)
    if x.is_variable:
        return variable(copy.copy(x.node) if memo is None else copy.deepcopy(x.node, memo))
    twin, state = object.__new__(type(x)), reduced(x)[2]
    set_state(twin, state if memo is None else copy.deepcopy(state, memo))
    return twin


ArrayNode.__reduce__, ArrayNode.__setstate__ = reduced, set_state  # type: ignore[method-assign, assignment, attr-defined]
