"""A node as the key of a dict or a set, inside a transform.

Nodes are keys by identity, so in `{0: a, 1: b}.get(label)` one that stands for the number 1 would find nothing, and
nobody would know. Such nodes get a class whose hash is that of their number. A hash in Python on all nodes would slow
each sweep.
"""

from __future__ import annotations

import sys

from autodiff.graph import concrete, is_traced, older_operands
from autodiff.mode import current_mode
from autodiff.node import Node
from autodiff.tensor import Tensor
from autodiff.value import Value

_set_class = vars(object)["__class__"].__set__


def _hash(node: Node) -> int:
    since = current_mode().since
    if since is None or sys._getframe(1).f_globals.get("__name__", "").startswith("autodiff."):
        return object.__hash__(node)
    # What comes from outside nodes is a node without the transform too. Equal numbers may differ in their gradients.
    if older_operands([node], since) or (node.requires_grad and not is_traced(node)):
        return object.__hash__(node)
    return hash(concrete(node, "Looking a key up in a dict or a set"))


class ValueKey(Value):
    __slots__ = ()
    __hash__ = _hash


class TensorKey(Tensor):
    __slots__ = ()
    __hash__ = _hash


def as_key(node: Node) -> Node:
    if not node.shape:
        _set_class(node, ValueKey if isinstance(node, Value) else TensorKey)
    return node


Node.as_key = as_key
