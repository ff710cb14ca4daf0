"""Steps that change no number, and only tell differentiation something."""

from __future__ import annotations

from typing import Any

from autodiff.engine.node import Node
from autodiff.engine.primitive import Primitive, elementwise
from autodiff.engine.variables import leaf, variable

identity = elementwise("identity", lambda x: x, lambda g, out, x: g, passes_on=True)
stop_gradient_primitive = elementwise("stop_gradient", lambda x: x, passes_on=True)


class _HandedBack(Primitive):
    def __reduce__(self) -> str:
        return "handed_back"


# Marks what a transform returns for plain arguments when its function also used outside nodes. It has to be a node, so
# that gradients reach those; but its caller may just want numbers, and may have them.
handed_back = _HandedBack("identity", identity.compute, identity.rules, "elementwise", passes_on=True, is_declared=True)


def another_use(x: Node, value: Any) -> Node:
    """A node of its own for one use of `x`, with the numbers that this use saw."""
    node: Node = leaf(value, x.label, x.requires_grad)
    node.primitive, node.operands, node.seen = identity, (x,), (value, value)
    return node


def as_seen(x: Any, value: Any) -> Any:
    """An operand to compute with, as the forward pass saw it even if `.data` has changed since."""
    return variable(x if not isinstance(x, Node) or x.value is value else another_use(x, value))
