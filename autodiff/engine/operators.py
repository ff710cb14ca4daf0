"""Python's operators, conversions and NumPy-style methods, written once for `Value` and `Tensor`."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from autodiff import ops
from autodiff.engine import pickling, protocols
from autodiff.engine.foreign import may_see_numbers, refuse_foreign_caller, takes_over
from autodiff.engine.kinds import settled
from autodiff.engine.layouts import in_order
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function, Primitive
from autodiff.engine.reading import concrete, is_traced, loses_gradient
from autodiff.engine.recording import record
from autodiff.engine.types import ArrayLike, Axis, DType, Ints, Numeric, Order
from autodiff.engine.variables import VARIABLE, leaf, variable
from autodiff.engine.versions import Version
from autodiff.engine.views import snapshot
from autodiff.engine.writes import update
from autodiff.errors import TO_FILL, Refusal, ShapeError, UnsupportedError, written_parameter_error
from autodiff.ops.casting import fresh
from autodiff.ops.comparisons import truth

if TYPE_CHECKING:
    _Base = Numeric
else:
    _Base = Node

_reshape, _transpose = protocols.by_name("reshape"), protocols.by_name("transpose")
_USUAL = frozenset({float, int, np.ndarray})


def binary(primitive: Primitive) -> Function:
    def method(a: Operand, b: object) -> object:
        if isinstance(b, Node) or type(b) in _USUAL or not takes_over(type(b), "__array_ufunc__"):
            return record(primitive, (a, b))
        return _left_to(b, primitive.compute, a)

    return method


def _left_to(b: Any, ufunc: Function, a: Operand) -> object:
    """As with arrays, a class's own `__array_ufunc__` gets the call, and None there asks for its reflected method."""
    return NotImplemented if b.__array_ufunc__ is None else ufunc(a, b)


def _matmul(a: Operand, b: ArrayLike) -> object:
    if isinstance(b, Node) or not takes_over(type(b), "__array_ufunc__"):
        return ops.matmul(a, b)
    return _left_to(b, np.matmul, a)


def _reflected(primitive: Primitive) -> Function:
    return lambda b, a: record(primitive, (a, b))


def _equality(primitive: Primitive) -> Function:
    def method(a: Operand, b: object) -> object:
        if takes_over(type(b), "__array_ufunc__"):
            return _left_to(b, primitive.compute, a)
        try:
            b = as_operand(b)
        except Refusal:
            raise
        except TypeError:
            return NotImplemented  # so that a node is simply unequal to what is no number
        return primitive(a, b)

    return method


def _in_place(operation: Function) -> Function:
    def method(a: Any, b: ArrayLike) -> object:
        if a.is_array and (a.ndim or _stands_for_an_array(a)):
            update(a, operation, b)
            return a
        # On one number `+=` makes a new one, as on a float, unless it is meant as a parameter's update.
        if a.primitive is None and a.params is not VARIABLE:
            mode = current_mode()
            if mode.no_grad and (a.requires_grad or a.is_array) and not _is_made_in_a_trace(a):
                a.data = operation(a, b).data
                return a
            if a.has_gradient and not getattr(b, "requires_grad", False):
                raise written_parameter_error()
        return operation(a, b)

    return method


def _stands_for_an_array(x: Any) -> bool:
    """An array with no axes can be written into, unlike NumPy's scalars."""
    since = current_mode().since
    return x.window is not None or (since is not None and x.serial >= since and type(x.value) is np.ndarray)


def _is_made_in_a_trace(x: Node) -> bool:
    return any(x.serial >= trace.since for trace in current_mode().traces)


class Operand(_Base):
    """A node that behaves like the numbers in it."""

    __slots__ = ()

    if not TYPE_CHECKING:  # `Numeric` has their types, and those of the methods that the end of this file adds
        __add__, __radd__ = binary(ops.add), _reflected(ops.add)
        __sub__, __rsub__ = binary(ops.subtract), _reflected(ops.subtract)
        __mul__, __rmul__ = binary(ops.multiply), _reflected(ops.multiply)
        __truediv__, __rtruediv__ = binary(ops.divide), _reflected(ops.divide)
        __pow__, __rpow__ = binary(ops.power), _reflected(ops.power)
        __mod__, __rmod__ = binary(ops.remainder), _reflected(ops.remainder)
        __floordiv__, __rfloordiv__ = binary(ops.floor_divide), _reflected(ops.floor_divide)
        __matmul__, __rmatmul__ = _matmul, lambda b, a: ops.matmul(a, b)
        __and__, __rand__ = binary(ops.bitwise_and), _reflected(ops.bitwise_and)
        __or__, __ror__ = binary(ops.bitwise_or), _reflected(ops.bitwise_or)
        __xor__, __rxor__ = binary(ops.bitwise_xor), _reflected(ops.bitwise_xor)
        __lt__, __le__ = binary(ops.less), binary(ops.less_equal)
        __gt__, __ge__ = binary(ops.greater), binary(ops.greater_equal)
        __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
        __hash__ = object.__hash__
        __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
        __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
        __ipow__, __imod__, __ifloordiv__ = map(_in_place, (operator.pow, operator.mod, operator.floordiv))
        __iand__, __ior__, __ixor__, __imatmul__ = map(
            _in_place, (operator.and_, operator.or_, operator.xor, operator.matmul)
        )
        __neg__, __pos__, __abs__, __invert__ = map(protocols.by_name, ("negative", "positive", "absolute", "invert"))
        __round__, __floor__, __ceil__, __trunc__ = map(protocols.by_name, ("round", "floor", "ceil", "trunc"))
        T, mT, real = (property(protocols.by_name(name)) for name in ("transpose", "matrix_transpose", "real"))
    __pandas_priority__ = 10_000  # pandas then leaves an operator to the node, which refuses it by name

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` goes by this too. A transform's function was written for numbers, and may test their type."""
        since, node = current_mode().since, self.latest if self.is_variable else self  # type: ignore[attr-defined]
        if since is None or node.serial < since or not may_see_numbers(sys._getframe(1)):
            return type(self)
        return np.ndarray if type(node.value) is Version else type(node.value)

    def __divmod__(self, other: ArrayLike) -> tuple[Numeric, Numeric]:
        return self // other, self % other

    def __rdivmod__(self, other: Numeric | float) -> tuple[Numeric, Numeric]:
        return other // self, other % self

    def reshape(self, *shape: Ints, **options: object) -> Self:
        return _reshape(self, shape[0] if len(shape) == 1 else shape, **options)  # type: ignore[no-any-return]

    def transpose(self, *axes: Axis) -> Self:
        return _transpose(self, axes[0] if len(axes) == 1 else axes or None)  # type: ignore[no-any-return]

    def flatten(self, order: str = "C") -> Self:
        return fresh(ops.ravel(self, order))  # type: ignore[return-value]

    def copy(self, order: Order = "C") -> Self:
        return in_order(ops.copy(self), order)  # type: ignore[no-any-return]

    def conj(self) -> Self:
        return self

    conjugate = conj

    def zero_grad(self) -> None:
        self.gradient = None

    def detach(self) -> Self:
        """A constant with the same numbers, which keeps no graph alive."""
        return ops.stop_gradient(self) if current_mode().traces else variable(leaf(value_of(self), self.label))  # type: ignore[return-value]

    def item(self) -> float:
        """The one number in this node, as a Python number with no gradient."""
        if self.size != 1:
            raise ShapeError(f"A node of shape {self.shape} is not one number. Reduce it first, or read it with .data.")
        return self._read(".item()").item()  # type: ignore[no-any-return]

    def tolist(self) -> Any:
        return self._read(".tolist()").tolist()

    def _read(self, use: str) -> np.ndarray:
        """The numbers, asked for on purpose. Only a pullback, written for arrays, cannot mean to drop the gradient."""
        if current_mode().in_custom_rule:
            return np.asarray(self._plain(use, "Stay with array operations."))
        return np.asarray(concrete(self, use))

    def _plain(self, use: str, fix: str) -> Any:
        loses = loses_gradient(self)
        if loses or is_traced(self):
            refuse_foreign_caller()
        if loses:
            raise UnsupportedError(f"{use} would drop this node's gradient.\n{fix}")
        return concrete(self, use, f"\n{TO_FILL}")

    def __bool__(self) -> bool:
        return bool(concrete(truth(self) if is_traced(self) else self, "Branching with if, while, and, or, max or min"))

    def __float__(self) -> float:
        fix = (
            "In place of math.exp, math.sin and the like use ad.exp, ad.sin; for np.mean of a list use np.stack; to "
            f"read the number use .item().\n{TO_FILL}"
        )
        return float(np.asarray(self._plain("Converting to float", fix)).item())

    def __int__(self) -> int:
        return int(np.asarray(concrete(self, "Converting to int")).item())

    def __index__(self) -> int:
        if self.dtype.kind == "f":  # no refusal: a plain float is none either, and NumPy asks just to find out
            raise TypeError("A float cannot be used as an integer. Convert it with int() or .astype(int).")
        return operator.index(concrete(self, "Using a node as a Python integer"))

    def __format__(self, spec: str) -> str:
        return format(concrete(self, "Formatting"), spec) if spec else repr(self)

    def __array__(self, dtype: DType = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("A node never shares its array with NumPy. Leave out copy=False, or use .data.")
        takes_objects = dtype is None or np.dtype(dtype).kind == "O"
        if takes_objects and not self.shape and (loses_gradient(self) or current_mode().traces):
            boxed = np.empty((), object)  # so np.array([a, b]) holds the nodes themselves, gradients and all
            boxed[()] = self
            return boxed
        fix = f"Use the node as it is, join nodes with np.stack, or read its numbers with .data.\n{TO_FILL}"
        numbers = self._plain("Converting to a NumPy array", fix)
        # A function that was written for arrays takes `np.asarray(x)` for x itself.
        is_same = not copy and current_mode().since is not None and (dtype is None or dtype == self.dtype)
        return snapshot(self, numbers) if is_same else np.array(numbers, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        return protocols.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Function, types: Iterable[type], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Any:
        return protocols.call_function(function, types, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduced(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        pickling.set_state(self, state)

    def __copy__(self) -> Self:
        return pickling.copy_of(self, None)  # type: ignore[no-any-return]

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return pickling.copy_of(self, memo)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        parts = [self._show(self.value)]
        if self.label is not None:
            parts.append(f"label={self.label!r}")
        if self.primitive:
            parts.append(f"op={(self.origin or self.primitive).name}")
        if self.has_gradient:
            parts.append(f"grad={self._show(settled(self.gradient))}")
        if not self.requires_grad and not self.primitive:
            parts.append("requires_grad=False")
        return f"{'Tensor' if self.is_array else 'Value'}({', '.join(parts)})"

    def _show(self, numbers: object) -> str:
        if isinstance(numbers, float) and not isinstance(numbers, np.generic):
            return repr(float(f"{numbers:.6g}"))
        return np.array2string(np.asarray(numbers), precision=4, separator=", ", prefix="Tensor(", threshold=60)


# NumPy's array methods, and each function of one operand: x.sum(), x.tanh(). NumPy calls the latter on object arrays.
_METHODS = """all any argmax argmin argsort astype clip cumprod cumsum diagonal dot max mean min prod ravel repeat
    round squeeze std sum swapaxes take trace var abs arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh
    elu exp exp2 expm1 gelu hypot leaky_relu log log10 log1p log2 log_softmax logsumexp relu rint sigmoid sign sin sinh
    softmax softplus sqrt square tan tanh"""
for _name in _METHODS.split():
    setattr(Operand, _name, protocols.by_name(_name))
