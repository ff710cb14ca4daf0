"""Comparisons, truth values, and the choice between two numbers."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.node import dtype_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import elementwise
from autodiff.engine.reading import concrete
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.ops.arithmetic import operator_of
from autodiff.ops.casting import as_from_a_ufunc, positive
from autodiff.ops.choosing import select
from autodiff.ops.rounding import absolute

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor

less = operator_of(np.less, "<", operator.lt)
less_equal = operator_of(np.less_equal, "<=", operator.le)
greater = operator_of(np.greater, ">", operator.gt)
greater_equal = operator_of(np.greater_equal, ">=", operator.ge)
equal = operator_of(np.equal, "==", operator.eq)
not_equal = operator_of(np.not_equal, "!=", operator.ne)
bitwise_and = operator_of(np.bitwise_and, "&", None)
bitwise_or = operator_of(np.bitwise_or, "|", None)
bitwise_xor = operator_of(np.bitwise_xor, "^", None)
invert = elementwise("invert", np.invert)


def _share(g: Numeric, loses: Numeric, ties: Numeric) -> Numeric:
    return select(loses, 0, select(ties, g / 2, g))


maximum = elementwise(
    "maximum",
    np.maximum,
    lambda g, out, a, b: _share(g, a < b, a == b),
    lambda g, out, a, b: _share(g, b < a, a == b),
    scalar=lambda a, b: float(a if a >= b or a != a else b),
)
minimum = elementwise(
    "minimum",
    np.minimum,
    lambda g, out, a, b: _share(g, a > b, a == b),
    lambda g, out, a, b: _share(g, b > a, a == b),
    scalar=lambda a, b: float(a if a <= b or a != a else b),
)


def truth(x: ArrayLike) -> Numeric:
    x = as_operand(x)
    return x if dtype_of(x).kind == "b" else not_equal(x, 0)


@overload
def where(condition: ArrayLike) -> tuple[NDArray[np.intp], ...]: ...
@overload
def where(condition: ArrayLike, x: Tensor, y: ArrayLike) -> Tensor: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> Numeric: ...
def where(condition: ArrayLike, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return np.nonzero(concrete(condition, "np.where with one argument"))
    return select(truth(condition), x, y)


@composition
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> Numeric:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if dtype_of(a := as_operand(a)).kind in "iu":  # a bound that the type cannot hold binds nothing
        limits = np.iinfo(dtype_of(a))
        low = limits.min if type(low) is int and low < limits.min else low
        high = limits.max if type(high) is int and high > limits.max else high
    a = a if low is None else maximum(a, low)
    return unchanged(a) if high is None else minimum(a, high)


@composition
def fmax(x: ArrayLike, y: ArrayLike) -> Numeric:
    return maximum(select(isnan(x), y, x), select(isnan(y), x, y))


@composition
def fmin(x: ArrayLike, y: ArrayLike) -> Numeric:
    return minimum(select(isnan(x), y, x), select(isnan(y), x, y))


@composition
def nan_to_num(
    x: ArrayLike, *, nan: ArrayLike = 0.0, posinf: ArrayLike | None = None, neginf: ArrayLike | None = None
) -> Numeric:
    x = as_operand(x)
    if dtype_of(x).kind != "f":
        return positive(x)
    largest = float(np.finfo(dtype_of(x)).max)
    result = select(x == math.inf, largest if posinf is None else posinf, x)
    result = select(x == -math.inf, -largest if neginf is None else neginf, result)
    return as_from_a_ufunc(select(isnan(x), nan, result))


@composition
def isnan(x: ArrayLike) -> Numeric:
    return not_equal(x, x)


@composition
def isinf(x: ArrayLike) -> Numeric:
    return equal(absolute(x), math.inf)


@composition
def isfinite(x: ArrayLike) -> Numeric:
    return less(absolute(x), math.inf)


@composition
def logical_and(x: ArrayLike, y: ArrayLike) -> Numeric:
    return bitwise_and(truth(x), truth(y))


@composition
def logical_or(x: ArrayLike, y: ArrayLike) -> Numeric:
    return bitwise_or(truth(x), truth(y))


@composition
def logical_xor(x: ArrayLike, y: ArrayLike) -> Numeric:
    return bitwise_xor(truth(x), truth(y))


@composition
def logical_not(x: ArrayLike) -> Numeric:
    return equal(x, 0)
