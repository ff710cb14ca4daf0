"""The classes of nodes that stand for single numbers inside a transform.

Nodes are keys by identity, so in `{0: a, 1: b}.get(label)` one that stands for the number 1 would find nothing, and
nobody would know. A `Tensor` can be iterated, so one that stands for a scalar would pass for an `Iterable`. Both depend
on a node's class, and a hash in Python on all nodes would slow each sweep.
"""

from __future__ import annotations

import sys
from typing import Any

from autodiff.engine.graph import older_operands
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.reading import concrete, is_traced
from autodiff.engine.tensor import Tensor
from autodiff.engine.value import Value
from autodiff.engine.variables import set_class


def _hash(node: Node) -> int:
    since = current_mode().since
    if since is None or sys._getframe(1).f_globals.get("__name__", "").startswith("autodiff."):
        return object.__hash__(node)
    if node.requires_grad and (older_operands([node], since) or not is_traced(node)):
        return object.__hash__(node)  # equal numbers may differ in their gradients, and a memo must keep them apart
    return hash(concrete(node, "Looking a key up in a dict or a set"))


class Scalar(Tensor):
    __slots__ = ()
    __iter__ = __len__ = __contains__ = None  # type: ignore[assignment]


class ScalarKey(Scalar):
    __slots__ = ()
    __hash__ = _hash


class ValueKey(Value):
    __slots__ = ()
    __hash__ = _hash


def standing_in(x: Any) -> Any:
    if not (x.is_array and x.latest.value.shape):
        is_key = not x.requires_grad or current_mode().traces
        if x.is_array:
            set_class(x, ScalarKey if is_key else Scalar)
        elif is_key:
            set_class(x, ValueKey)
    return x


Node.standing_in = standing_in
