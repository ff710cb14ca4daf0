"""A node is a plain record of one step: its result, the primitive that made it, and that primitive's operands."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from autodiff.engine.modes import Group, current_group

if TYPE_CHECKING:
    from autodiff.engine.primitive import Primitive
    from autodiff.engine.tensor import Tensor
    from autodiff.engine.types import ArrayLike, Numeric

next_serial = itertools.count().__next__
NO_PARAMS: dict[str, object] = {}
PYTHON_NUMBERS = frozenset({float, int, bool})


class Origin(NamedTuple):
    """The function that the user called, such as `mean`, where that took several steps."""

    name: str
    inputs: Sequence[Node]


class Node:
    """A `Value` is a node. A `Tensor` is a variable that can be written into, and answers for its latest node."""

    __slots__ = (
        *("value", "primitive", "operands", "params", "seen", "serial"),
        *("requires_grad", "gradient", "label", "group", "origin"),
    )

    value: Any  # a number or an array; users go through `.data`
    primitive: Primitive | None  # None on a leaf
    operands: tuple[Any, ...]  # nodes and plain constants
    params: Mapping[str, Any]  # the primitive's settings, such as an axis
    seen: tuple[Any, ...]  # the result, then the operands' numbers, as they were in the forward pass
    serial: int  # rises with time, so a node's is greater than its operands'
    requires_grad: bool
    gradient: Any  # None until a backward pass arrives; users go through `.grad`
    label: str | None  # these three are for pictures and explanations
    group: Group | None
    origin: Origin | None

    is_array: ClassVar[bool] = False
    is_variable: ClassVar[bool] = False
    writer: object = None  # whoever else can write into `value`

    # The classes that are built on this one, for the layers in between.
    value_class: ClassVar[type[Node]]
    tensor_class: ClassVar[type[Tensor]]
    stack: ClassVar[Callable[[Iterable[ArrayLike]], Numeric]]
    standing_in: ClassVar[Callable[[Any], Any]]

    def start(self, value: Any, label: str | None, requires_grad: bool) -> Self:
        """Fill in this node as a leaf: one that no primitive made."""
        self.value, self.label, self.requires_grad = value, label, requires_grad
        self.primitive = self.gradient = self.origin = None
        self.operands = self.seen = ()
        self.params, self.serial, self.group = NO_PARAMS, next_serial(), current_group()
        return self

    @property
    def node(self) -> Node:
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.value, "shape", ())

    @property
    def dtype(self) -> np.dtype:
        return dtype_of(self.value)

    @property
    def ndim(self) -> int:
        return getattr(self.value, "ndim", 0)

    @property
    def size(self) -> int:
        return getattr(self.value, "size", 1)

    @property
    def has_gradient_by_hand(self) -> bool:
        raise NotImplementedError

    @property
    def has_gradient(self) -> bool:
        """Whether a backward pass, or the user, has given this node a gradient since `zero_grad`."""
        return self.gradient is not None


def shape_of(x: object) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def dtype_of(x: object) -> np.dtype:
    return x.dtype if hasattr(x, "dtype") else np.dtype(type(x))
