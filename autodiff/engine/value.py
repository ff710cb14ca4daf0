"""`Value`: a node that holds one Python float."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from autodiff import ops
from autodiff.engine.graph import concrete
from autodiff.engine.modes import current_group, current_mode
from autodiff.engine.node import NO_PARAMS, Node, next_serial
from autodiff.engine.operators import Operand, binary
from autodiff.engine.primitive import Function, Primitive
from autodiff.errors import new_leaf_error

_new = object.__new__


def _arithmetic(primitive: Primitive) -> Function:
    """`Primitive.record` for two scalars, without the loops: scalar graphs spend their time here."""
    compute: Any = primitive.scalar
    in_general = binary(primitive)

    def method(a: Any, b: Any) -> Any:
        if type(b) is Value:
            y, tracked = b.value, a.requires_grad or b.requires_grad
        elif type(b) is float or type(b) is int:
            y, tracked = b, a.requires_grad
        else:
            return in_general(a, b)
        x = a.value
        if current_mode().unusual or type(x) is not float:
            return in_general(a, b)
        node = _new(Value)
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


def _as_float(number: Any) -> float:
    if isinstance(number, Node):
        raise new_leaf_error("Value", "Use the node itself, or .item() for its number.")
    if isinstance(number, numbers.Real | np.bool_) or (type(number) is np.ndarray and number.shape == ()):
        return float(number) if type(number) is not np.ndarray else _as_float(number.item())
    fix = "Pass a float or an int."
    if isinstance(number, list | tuple | np.ndarray):
        fix = "Use a Tensor for an array."
    raise TypeError(f"A Value holds one real number, not the {type(number).__name__} {number!r:.60}. {fix}")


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

    def __init__(self, data: Any, label: str | None = None, requires_grad: bool = True) -> None:
        self.start(data if type(data) is float else _as_float(data), label, requires_grad)

    __add__, __sub__, __mul__ = map(_arithmetic, (ops.add, ops.subtract, ops.multiply))

    @property
    def data(self) -> Any:
        return concrete(self, ".data") if current_mode().traces else self.value

    @data.setter
    def data(self, number: Any) -> None:
        self._outside_traces("Setting .data")
        self.assign(number if type(number) is float else _as_float(number))

    @property
    def grad(self) -> float:
        self._outside_traces("Reading .grad")
        return 0.0 if self.gradient is None else float(self.gradient)

    @grad.setter
    def grad(self, number: Any) -> None:
        self.gradient = None if number is None else _ByHand(number if type(number) is float else _as_float(number))

    @property
    def has_gradient_by_hand(self) -> bool:
        return type(self.gradient) is _ByHand

    def assign(self, number: Any) -> None:
        """Set a new number, unchecked. For optimizers."""
        self.value, self.origin = float(number), None


Node.scalar_class = Value.base_class = Value
