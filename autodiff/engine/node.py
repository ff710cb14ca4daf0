"""A node is a plain record: a value, the primitive that made it, and that primitive's operands."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from autodiff.engine.modes import Group, current_group

if TYPE_CHECKING:
    from autodiff.engine.primitive import Primitive

next_serial = itertools.count().__next__
NO_PARAMS: dict[str, Any] = {}
VARIABLE: dict[str, Any] = {}  # the `params` by which the node that a transform differentiates by is known
PYTHON_NUMBERS = frozenset({float, int, bool})


class Origin(NamedTuple):
    """The function that the user called, on the result of a composition of primitives."""

    name: str
    inputs: Sequence[Node]
    route: Any = None  # on a probability made under `no_grad`, which has no graph: how it came from its logits
    numbers: Any = None  # that the route led to


class Node:
    """What `Value` and `Tensor` have in common. Nothing in the engine writes into an array that a node holds."""

    __slots__ = (
        "gradient",
        "group",
        "label",
        "operands",
        "origin",
        "params",
        "primitive",
        "requires_grad",
        "seen",
        "serial",
        "value",
    )

    value: Any  # the current number or array; users go through `.data`
    primitive: Primitive | None  # None on a leaf
    operands: tuple[Any, ...]  # nodes and plain constants
    params: dict[str, Any]  # the primitive's settings, such as an axis
    seen: tuple[Any, ...]  # the result, then the operands' numbers, as they were in the forward pass
    serial: int  # rises with time, so a node's is greater than its operands'
    requires_grad: bool
    gradient: Any  # None until a backward pass arrives; users go through `.grad`
    label: str | None
    group: Group | None
    origin: Origin | None

    # Who else can write into `value`. Operations copy such an array before they rely on it.
    writer: str | None = None

    # The engine's lowest layers make and join nodes of classes that are defined above them.
    scalar_class: ClassVar[type[Node]]
    array_class: ClassVar[type[Node]]
    base_class: ClassVar[type[Node]]  # the one of those two that this node belongs to
    stack: ClassVar[Callable[[Any], Any]]
    standing_in: ClassVar[Callable[[Node], Node]]

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.value, "shape", ())

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.value)

    @property
    def ndim(self) -> int:
        return getattr(self.value, "ndim", 0)

    @property
    def size(self) -> int:
        return getattr(self.value, "size", 1)

    @property
    def has_gradient(self) -> bool:
        """Whether a backward pass, or the user, has given this node a gradient since `zero_grad`."""
        return self.gradient is not None

    @property
    def has_gradient_by_hand(self) -> bool:
        """Whether that gradient was set through `.grad`."""
        raise NotImplementedError

    def start(self, value: Any, label: str | None, requires_grad: bool) -> Any:
        """Fill in this node as a leaf that owns `value`."""
        self.value = value
        self.primitive = self.gradient = self.origin = None
        self.operands = self.seen = ()
        self.params = NO_PARAMS
        self.serial = next_serial()
        self.requires_grad = requires_grad
        self.label = label
        self.group = current_group()
        if self.base_class is not Node.scalar_class:
            self.writer = None  # type: ignore[misc]
        return self


def leaf(value: Any, label: str | None = None, requires_grad: bool = False) -> Any:
    """A leaf around `value` itself, unchecked and uncopied: a `Value` for a Python number, else a `Tensor`."""
    kind = Node.scalar_class if type(value) in PYTHON_NUMBERS else Node.array_class
    return object.__new__(kind).start(value, label, requires_grad)


def value_of(x: Any) -> Any:
    """The numbers in a node, safe to keep but not to write into; anything else is returned as it is."""
    if not isinstance(x, Node):
        return x
    # With no reference but the node's and this call's, the user has let go of `.data` and of every view of it.
    if x.writer == "user" and sys.getrefcount(x.value) <= 2:
        x.writer = None  # type: ignore[misc]
    return x.value.copy() if x.writer else x.value


def assign_all(updates: dict[Any, Any]) -> None:
    """Give each node its new numbers, unchecked. Ctrl-C waits until all have them. For optimizers.

    >>> x = Value(1.0)
    >>> ad.assign_all({x: 2.0})
    >>> x.data
    2.0
    """
    try:
        for node, numbers in updates.items():
            node.assign(numbers)
    except KeyboardInterrupt:
        assign_all(updates)
        raise


def shape_of(x: Any) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def dtype_of(x: Any) -> np.dtype[Any]:
    return x.dtype if hasattr(x, "dtype") else np.dtype(type(x))
