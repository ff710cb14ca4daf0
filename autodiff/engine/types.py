"""The types that signatures share. They are for readers and type checkers, and do nothing at run time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Protocol, Self, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from autodiff.engine.node import Node

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor
    from autodiff.engine.value import Value

P = ParamSpec("P")
X = TypeVar("X", contravariant=True)
R = TypeVar("R", covariant=True)

Shape = tuple[int, ...]
Ints = int | Sequence[int]  # a shape or some axes, as the caller may write them
Axis = Ints | None  # None for all of them
Floats = NDArray[np.float64]
DType = DTypeLike | None
Order = Literal["C", "F", "A", "K"]


class Numeric(Node):
    """For annotations: a node if a node went in, else a plain array or number. It is checked as a node would be.

    >>> def energy(x: ad.ArrayLike) -> ad.Numeric:
    ...     return ad.sum(ad.square(x))
    """

    if TYPE_CHECKING:
        # Each underscored method is the signature of those that are set to it.
        @overload
        def _binary(self: Value, other: Value | float, /) -> Value: ...  # type: ignore[misc]
        @overload
        def _binary(self: Tensor, other: ArrayLike, /) -> Tensor: ...  # type: ignore[misc]
        @overload
        def _binary(self, other: Tensor, /) -> Tensor: ...
        @overload
        def _binary(self, other: ArrayLike, /) -> Numeric: ...
        def _binary(self, other: ArrayLike, /) -> Numeric: ...
        def _unary(self) -> Self: ...
        def _reduction(self, axis: Axis = None, dtype: DType = None, **options: object) -> Self: ...
        def _method(self, *args: ArrayLike | DType, **options: object) -> Self: ...

        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _binary
        __pow__ = __rpow__ = __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __matmul__ = __rmatmul__ = _binary
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __lt__ = __le__ = __gt__ = __ge__ = _binary
        __eq__ = __ne__ = arctan2 = dot = hypot = _binary  # type: ignore[assignment]
        __neg__ = __pos__ = __abs__ = __invert__ = __floor__ = __ceil__ = __trunc__ = detach = _unary
        abs = arccos = arccosh = arcsin = arcsinh = arctan = arctanh = cbrt = conj = conjugate = cos = cosh = _unary
        exp = exp2 = expm1 = gelu = log = log10 = log1p = log2 = relu = rint = sigmoid = sign = sin = sinh = _unary
        softplus = sqrt = square = tan = tanh = _unary
        all = any = argmax = argmin = cumprod = cumsum = log_softmax = logsumexp = max = mean = min = _reduction
        prod = softmax = squeeze = std = sum = var = _reduction
        __round__ = argsort = astype = clip = diagonal = elu = leaky_relu = ravel = repeat = _method
        round = swapaxes = take = trace = _method
        T: Self
        mT: Self
        real: Self
        data: Any  # these two are floats on a `Value`, and arrays on a `Tensor`
        grad: Any

        def reshape(self, *shape: Ints, order: str = "C") -> Self: ...
        def transpose(self, *axes: Axis) -> Self: ...
        def flatten(self, order: str = "C") -> Self: ...
        def copy(self, order: Order = "C") -> Self: ...
        def backward(self, seed: ArrayLike | None = None) -> None: ...
        def zero_grad(self) -> None: ...
        def item(self) -> float: ...
        def tolist(self) -> Any: ...
        def __getitem__(self, key: object) -> Numeric: ...
        def __setitem__(self, key: object, value: ArrayLike) -> None: ...
        def __iter__(self) -> Iterator[Numeric]: ...
        def __len__(self) -> int: ...
        def __float__(self) -> float: ...
        def __int__(self) -> int: ...
        def __index__(self) -> int: ...
        def __array__(self) -> np.ndarray: ...


class _HasArray(Protocol):
    def __array__(self) -> np.ndarray: ...


class _Nested(Protocol):
    """A list, tuple or range. A `Sequence` would let text in, but text can only be searched for text."""

    def __getitem__(self, index: int, /) -> ArrayLike: ...
    def __iter__(self) -> Iterator[ArrayLike]: ...
    def __contains__(self, item: object, /) -> bool: ...


ArrayLike = Numeric | Node | float | _HasArray | _Nested  # what an operation accepts


class Operation(Protocol[X, P, R]):
    """A function whose result is known to be a `Tensor` or a `Value` if its first argument is one."""

    __name__: str

    @overload
    def __call__(self, x: Value, /) -> Value: ...
    @overload
    def __call__(self, x: Tensor | Sequence[Tensor], /, *args: P.args, **kwargs: P.kwargs) -> Tensor: ...
    @overload
    def __call__(self, x: X, /, *args: P.args, **kwargs: P.kwargs) -> R: ...


def operation(function: Callable[Concatenate[X, P], R]) -> Operation[X, P, R]:
    return function  # type: ignore[return-value]
