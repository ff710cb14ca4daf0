"""`Value`: one number that remembers where it came from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsFloat

from autodiff.engine.backward import backward
from autodiff.engine.modes import ACTIVE_TRACES, current_group, current_mode
from autodiff.engine.node import NO_PARAMS, Node, next_serial
from autodiff.engine.operands import as_float
from autodiff.engine.operators import Operand, binary
from autodiff.engine.passes import seed_for
from autodiff.engine.primitive import Function, Primitive
from autodiff.engine.reading import concrete, refuse_in_traces
from autodiff.engine.types import ArrayLike
from autodiff.ops.arithmetic import add, multiply, subtract


def _operator(primitive: Primitive) -> Function:
    """The method behind `a + b`, `a - b` or `a * b`. It computes the result, and records how."""
    compute: Any = primitive.scalar
    in_general = binary(primitive)  # the same for arrays, and in any mode
    new = object.__new__

    def method(a: Value, b: ArrayLike) -> object:
        if type(b) is Value:
            y, tracked = b.value, a.requires_grad or b.requires_grad
        elif type(b) is float or type(b) is int:
            y, tracked = b, a.requires_grad
        else:
            return in_general(a, b)
        x = a.value
        if current_mode().unusual or type(x) is not float:
            return in_general(a, b)
        node = new(Value)
        node.value = result = compute(x, y)
        node.primitive = primitive
        node.operands = a, b
        node.params = NO_PARAMS
        node.seen = result, x, y
        node.serial = next_serial()
        node.requires_grad = tracked
        node.gradient = node.label = node.origin = None
        node.group = current_group()
        return node

    return method


class _ByHand(float):
    """A gradient that the user set."""

    __slots__ = ()


class Value(Operand):
    """One number in a graph.

    >>> x = Value(2.0, label="x")
    >>> y = x * x + 3
    >>> y.backward()
    >>> y.data, x.grad
    (7.0, 4.0)
    """

    __slots__ = ()

    def __init__(self, data: SupportsFloat, label: str | None = None, requires_grad: bool = True) -> None:
        self.start(data if type(data) is float else as_float(data), label, requires_grad)

    if not TYPE_CHECKING:  # their types are those of any operand
        __add__, __sub__, __mul__ = _operator(add), _operator(subtract), _operator(multiply)

    def backward(self, seed: ArrayLike | None = None) -> None:
        """Give every node on the way to this one its `.grad`."""
        if seed is None:
            return backward(self, 1.0)
        backward(self, seed_for(self, seed))

    @property
    def data(self) -> float:
        return concrete(self, ".data") if ACTIVE_TRACES else self.value  # type: ignore[no-any-return]

    @data.setter
    def data(self, number: SupportsFloat) -> None:
        refuse_in_traces("Setting .data")
        self.assign(number if type(number) is float else as_float(number))

    @property
    def grad(self) -> float:
        if ACTIVE_TRACES:
            refuse_in_traces("Reading .grad")
        return 0.0 if self.gradient is None else float(self.gradient)

    @grad.setter
    def grad(self, number: SupportsFloat | None) -> None:
        self.gradient = None if number is None else _ByHand(number if type(number) is float else as_float(number))

    @property
    def has_gradient_by_hand(self) -> bool:
        return type(self.gradient) is _ByHand

    def assign(self, number: SupportsFloat) -> None:
        """Set a new number, unchecked. For optimizers."""
        self.value, self.origin = float(number), None


Node.value_class = Value
