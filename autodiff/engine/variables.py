"""Between records and variables. Graphs hold nodes; users and rules compute with `Value`s and `Tensor`s."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import ref

from autodiff.engine.graph import ordered
from autodiff.engine.node import PYTHON_NUMBERS, Node
from autodiff.engine.ownership import ArrayNode
from autodiff.errors import earlier_version_error

VARIABLE: dict[str, Any] = {}  # the `params` by which the node that a transform differentiates by is known


def leaf(value: Any, label: str | None = None, requires_grad: bool = False) -> Any:
    """A leaf around `value` itself, unchecked and uncopied."""
    kind = Node.value_class if type(value) in PYTHON_NUMBERS else ArrayNode
    return object.__new__(kind).start(value, label, requires_grad)


def node_of(x: object) -> Any:
    """The node that a `Tensor` points at; anything else as it is."""
    return x.node if isinstance(x, Node) else x


def variable(x: Any) -> Any:
    """A new `Tensor` that points at an array's node; anything else as it is."""
    if type(x) is not ArrayNode:
        return x
    tensor = object.__new__(Node.tensor_class)
    tensor.latest, tensor.window, tensor.history = x, None, None
    if not hasattr(x, "variable"):
        x.variable = ref(tensor)
    return tensor


def as_users(x: Any) -> Any:
    """The user's own `Tensor`, if it still points at this node; else one that does."""
    if type(x) is ArrayNode and hasattr(x, "variable"):
        if (tensor := x.variable()) is not None and tensor.latest is x:
            return tensor
        del x.variable
    return variable(x)


def asked_for(wrt: Iterable[Node], root: Node) -> list[Node]:
    """The nodes of `wrt`, whose gradients are wanted from a pass that starts at `root`."""
    wrt = list(wrt)
    nodes = [x.node for x in wrt]
    if written := [x for x in wrt if isinstance(x, Node.tensor_class) and x.is_written]:
        is_reached = set(ordered([root])).__contains__
        if any(x.may_have_missed(is_reached) for x in written):
            raise earlier_version_error()
    return nodes


set_class = vars(object)["__class__"].__set__  # `x.__class__` itself is a property on nodes
