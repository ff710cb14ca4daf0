"""Python's operators, conversions and NumPy-style methods, written once for `Value` and `Tensor`."""

from __future__ import annotations

import copy
import operator
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from autodiff import ops
from autodiff.engine import pickling, protocols
from autodiff.engine.backward import backward
from autodiff.engine.foreign import may_see_numbers, refuse_foreign_caller, takes_over
from autodiff.engine.graph import concrete, is_traced
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, leaf, value_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function, Primitive
from autodiff.errors import Refusal, ShapeError, TraceError, UnsupportedError, assignment_error
from autodiff.ops.indexing import getitem

_USUAL = frozenset({float, int, np.ndarray})


def binary(primitive: Primitive) -> Function:
    record = primitive.record

    def method(a: Any, b: Any) -> Any:
        if isinstance(b, Node) or type(b) in _USUAL or not takes_over(type(b), "__array_ufunc__"):
            return record((a, b))
        return _left_to(b, primitive.compute, a)

    return method


def _left_to(b: Any, ufunc: Function, a: Any) -> Any:
    """As with arrays, a class's own `__array_ufunc__` gets the call, and None there asks for its reflected method."""
    return NotImplemented if b.__array_ufunc__ is None else ufunc(a, b)


def _reflected(primitive: Primitive) -> Function:
    record = primitive.record
    return lambda b, a: record((a, b))


def _equality(primitive: Primitive) -> Function:
    def method(a: Any, b: Any) -> Any:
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
    def method(a: Any, b: Any) -> Any:
        if a.primitive is None and a.requires_grad and current_mode().no_grad:
            a.data = operation(a, b).data  # PyTorch's way to update a parameter
            return a
        return operation(a, b)

    return method


def _refused_method(name: str) -> Function:
    def method(*args: Any, **kwargs: Any) -> NoReturn:
        refuse_foreign_caller()
        raise UnsupportedError(
            f"Nodes lack the method .{name}() of arrays.\n"
            "Use NumPy's function for the job, as in np.sort(x), or call it on x.data if that is a constant."
        )

    return method


class Operand(Node):
    """A node that behaves like the numbers in it."""

    __slots__ = ()

    __add__, __radd__ = binary(ops.add), _reflected(ops.add)
    __sub__, __rsub__ = binary(ops.subtract), _reflected(ops.subtract)
    __mul__, __rmul__ = binary(ops.multiply), _reflected(ops.multiply)
    __truediv__, __rtruediv__ = binary(ops.divide), _reflected(ops.divide)
    __pow__, __rpow__ = binary(ops.power), _reflected(ops.power)
    __mod__, __rmod__ = binary(ops.remainder), _reflected(ops.remainder)
    __floordiv__, __rfloordiv__ = binary(ops.floor_divide), _reflected(ops.floor_divide)
    __and__, __rand__ = binary(ops.bitwise_and), _reflected(ops.bitwise_and)
    __or__, __ror__ = binary(ops.bitwise_or), _reflected(ops.bitwise_or)
    __xor__, __rxor__ = binary(ops.bitwise_xor), _reflected(ops.bitwise_xor)
    __lt__, __le__ = binary(ops.less), binary(ops.less_equal)
    __gt__, __ge__ = binary(ops.greater), binary(ops.greater_equal)
    __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __hash__ = object.__hash__
    __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
    __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
    __neg__, __pos__, __abs__, __invert__ = map(protocols.by_name, ("negative", "positive", "absolute", "invert"))
    __round__, __floor__, __ceil__, __trunc__ = map(protocols.by_name, ("round", "floor", "ceil", "trunc"))
    __pandas_priority__ = 10_000  # pandas then leaves an operator to the node, which refuses it by name

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` goes by this too. A transform's function was written for numbers, and may test their type."""
        since = current_mode().since
        stands_in = since is not None and self.serial >= since and may_see_numbers(sys._getframe(1))
        return type(self.value if stands_in else self)

    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, Node) or not takes_over(type(other), "__array_ufunc__"):
            return ops.matmul(self, other)
        return _left_to(other, np.matmul, self)

    def __rmatmul__(self, other: Any) -> Any:
        return ops.matmul(other, self)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    if TYPE_CHECKING:  # for the methods that the end of this file adds

        def __getattr__(self, name: str) -> Any: ...

    @property
    def T(self) -> Any:
        return ops.transpose(self)

    @property
    def real(self) -> Any:
        return ops.real(self)

    @property
    def mT(self) -> Any:
        return ops.matrix_transpose(self)

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Any:
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def backward(self, seed: Any = None) -> None:
        """Give every node on the way to this one its `.grad`. An output that is no scalar needs a `seed`."""
        backward(self, seed)

    def zero_grad(self) -> None:
        self.gradient = None

    def detach(self) -> Any:
        """A constant with the same numbers, which keeps no graph alive."""
        return ops.stop_gradient(self) if current_mode().traces else leaf(value_of(self), self.label)

    def item(self) -> Any:
        """The one number in this node, as a Python number with no gradient."""
        if self.size != 1:
            raise ShapeError(f"A node of shape {self.shape} is not one number. Reduce it first, or read it with .data.")
        return self._read(".item()").item()

    def tolist(self) -> Any:
        return self._read(".tolist()").tolist()

    def _read(self, use: str) -> Any:
        """The numbers, asked for on purpose. Only a pullback, written for arrays, cannot mean to drop the gradient."""
        if current_mode().in_custom_rule:
            return np.asarray(self._plain(use, "Stay with array operations."))
        return np.asarray(concrete(self, use))

    def _outside_traces(self, action: str) -> None:
        if current_mode().traces:
            raise TraceError(f"{action} cannot be replayed by jit or vmap. Do it outside the function.")

    def _plain(self, use: str, fix: str) -> Any:
        loses = protocols.loses_gradient(self)
        if loses or is_traced(self):
            refuse_foreign_caller()
        if loses:
            raise UnsupportedError(f"{use} would drop this node's gradient.\n{fix}")
        return concrete(self, use)

    def __bool__(self) -> bool:
        return bool(concrete(self, "Branching with if, while, and, or, max or min"))

    def __float__(self) -> float:
        fix = (
            "In place of math.exp, math.sin and the like use ad.exp, ad.sin; to gather nodes in an array, as for "
            "`array[i] = node` or np.mean of a list, use np.stack; to read the number use .item()."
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

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("A node never shares its array with NumPy. Leave out copy=False, or use .data.")
        takes_objects = dtype is None or np.dtype(dtype).kind == "O"
        if takes_objects and not self.shape and (protocols.loses_gradient(self) or current_mode().traces):
            boxed = np.empty((), object)  # so np.array([a, b]) holds the nodes themselves, gradients and all
            boxed[()] = self
            return boxed
        fix = "Use the node as it is, join nodes with np.stack, or read its numbers with .data."
        return np.array(self._plain("Converting to a NumPy array", fix), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return protocols.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return protocols.call_function(function, types, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), pickling.get_state(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        pickling.set_state(self, state)

    def __copy__(self) -> Any:
        return pickling.copy_of(self, lambda state: state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return pickling.copy_of(self, lambda state: copy.deepcopy(state, memo))

    def __repr__(self) -> str:
        parts = [self._show(self.value)]
        if self.label is not None:
            parts.append(f"label={self.label!r}")
        if self.primitive:
            parts.append(f"op={(self.origin or self.primitive).name}")
        if self.has_gradient:
            parts.append(f"grad={self._show(self.gradient)}")
        if not self.requires_grad and not self.primitive:
            parts.append("requires_grad=False")
        return f"{self.base_class.__name__}({', '.join(parts)})"

    def _show(self, numbers: Any) -> str:
        if isinstance(numbers, float) and not isinstance(numbers, np.generic):
            return repr(float(f"{numbers:.6g}"))
        return np.array2string(np.asarray(numbers), precision=4, separator=", ", prefix="Tensor(", threshold=60)


class Indexable(Operand):
    """The sequence protocol. `Value` goes without, or NumPy would take it for a sequence."""

    __slots__ = ()

    def __pow__(self, exponent: Any) -> Any:
        """An array's `**` has two shortcuts, which for the narrowest types give other results than `np.power`."""
        if self.value.dtype.char in "?e" and type(self.value) is np.ndarray:
            if type(exponent) is int and exponent == 2:
                return ops.square(self)
            if type(exponent) is float and exponent == 0.5 and self.dtype != bool:
                return ops.sqrt(self)
        return Operand.__pow__(self, exponent)

    @property
    def flat(self) -> Any:
        return ops.ravel(self)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __getitem__(self, key: Any) -> Any:
        return getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise assignment_error("Item assignment")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar has no length and no items. Read it with .item().")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, number: Any) -> bool:
        return value_of(number) in np.asarray(concrete(self, "The in operator"))


# NumPy's array methods, and each function of one operand: x.sum(), x.tanh(). NumPy calls the latter on object arrays.
_METHODS = """all any argmax argmin argsort astype clip copy cumprod cumsum diagonal dot max mean min prod ravel repeat
    round squeeze std sum swapaxes take trace var abs arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh
    elu exp exp2 expm1 gelu hypot leaky_relu log log10 log1p log2 log_softmax logsumexp relu rint sigmoid sign sin sinh
    softmax softplus sqrt square tan tanh conj conjugate"""
for _name in _METHODS.split():
    setattr(Operand, _name, protocols.by_name(_name))
setattr(Operand, "flatten", protocols.by_name("ravel"))  # noqa: B010
# The others are refusals, since a function could catch an AttributeError unnoticed.
for _name, _member in vars(np.ndarray).items():
    if _name[0] != "_" and callable(_member) and not hasattr(Operand, _name):
        setattr(Indexable, _name, _refused_method(_name))
