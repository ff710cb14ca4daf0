"""Arithmetic, comparisons and choices, entry by entry."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.graph import concrete
from autodiff.engine.node import Node, dtype_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Primitive, elementwise, identity, stop_gradient_primitive
from autodiff.errors import UnsupportedError
from autodiff.ops.choosing import select
from autodiff.ops.kinks import LENGTHS, bent


def _operator(ufunc: np.ufunc, symbol: str, scalar: Any, *rules: Any) -> Primitive:
    return elementwise(ufunc.__name__, ufunc, *rules, scalar=scalar, symbol=symbol)


def _flat(ufunc: np.ufunc) -> Primitive:
    """A function with no slope: a step, or a truth value."""
    return elementwise(ufunc.__name__, ufunc)


def _power_by_base(g: Any, out: Any, x: Any, y: Any) -> Any:
    if type(y) in (int, float) and y != 0:
        return g * y * (x if y == 2 else power(x, y - 1))
    # At 0**0 the exponent is moved off -1, so that the slope is 0 * 0 and not 0 * inf.
    return g * y * power(x, select((x == 0) & (y == 0), 1, y - 1.0))


add = _operator(np.add, "+", operator.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
subtract = _operator(np.subtract, "-", operator.sub, lambda g, out, a, b: g, lambda g, out, a, b: -g)
multiply = _operator(np.multiply, "*", operator.mul, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)
divide = _operator(np.divide, "/", operator.truediv, lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b)
negative = _operator(np.negative, "-", operator.neg, lambda g, out, x: -g)
power = _operator(np.power, "**", math.pow, _power_by_base, lambda g, out, x, y: g * out * log(select(x == 0, 1, x)))
remainder = _operator(np.remainder, "%", operator.mod, lambda g, out, a, b: g, lambda g, out, a, b: -g * (a // b))
floor_divide = _operator(np.floor_divide, "//", operator.floordiv)
log: Primitive = elementwise("log", np.log, lambda g, out, x: g / x, scalar=math.log)

less = _operator(np.less, "<", operator.lt)
less_equal = _operator(np.less_equal, "<=", operator.le)
greater = _operator(np.greater, ">", operator.gt)
greater_equal = _operator(np.greater_equal, ">=", operator.ge)
equal = _operator(np.equal, "==", operator.eq)
not_equal = _operator(np.not_equal, "!=", operator.ne)
bitwise_and = _operator(np.bitwise_and, "&", None)
bitwise_or = _operator(np.bitwise_or, "|", None)
bitwise_xor = _operator(np.bitwise_xor, "^", None)
invert = _flat(np.invert)

sign, floor, ceil, trunc, rint = map(_flat, (np.sign, np.floor, np.ceil, np.trunc, np.rint))


def _share(g: Any, loses: Any, ties: Any) -> Any:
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
absolute, fabs = (
    elementwise(name, ufunc, lambda g, out, x: bent(g * sign(x), g, out, x), scalar=math.fabs)
    for name, ufunc in (("abs", np.absolute), ("fabs", np.fabs))  # the second gives floats for integers
)
LENGTHS.update((absolute, fabs))

# The sweep gives each gradient its operand's type, so the rule has nothing to convert.
cast = elementwise(
    "astype", lambda x, dtype: (x if hasattr(x, "astype") else np.asarray(x)).astype(dtype), lambda g, out, x, dtype: g
)


def astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    x, dtype = as_operand(x), np.dtype(dtype)
    if dtype.kind not in "fiub":
        raise UnsupportedError(f"Nodes hold real numbers, so they cannot become {dtype}. Convert x.data instead.")
    if hasattr(x, "dtype") and x.dtype == dtype:
        return fresh(x) if copy else unchanged(x)
    return cast(x if dtype.kind == "f" else stop_gradient_primitive(x), dtype=dtype)


def as_floats(x: Any) -> Any:
    """`x` as an operand of a floating type, for arithmetic in which integers would wrap around."""
    x = as_operand(x)
    if type(x) is float or dtype_of(x).kind == "f":
        return x
    return float(x) if type(x) in (int, bool) else astype(x, float)


def inexact(x: Any) -> Any:
    """`x` in the narrowest floats that hold it, as NumPy's functions of floats take it."""
    x = as_operand(x)
    return x if dtype_of(x).kind == "f" else astype(x, np.promote_types(dtype_of(x), np.float16))


def in_one_type(*operands: Any) -> list[Any]:
    """The operands in the type that NumPy would give them, for arithmetic in several steps."""
    operands = tuple(map(as_operand, operands))
    dtype = np.result_type(*(x.value if isinstance(x, Node) else x for x in operands))
    return [x if dtype_of(x) == dtype else astype(x, dtype) for x in operands]


def counted(x: Any) -> Any:
    """`x`, with truth values as the shortest integers, as NumPy's functions of numbers take them."""
    x = as_operand(x)
    return astype(x, np.int8) if dtype_of(x).kind == "b" else x


def fresh(x: Any) -> Any:
    """A new node or array, so that setting the numbers of the one leaves the other as it is."""
    x = as_operand(x)
    return identity(x) if isinstance(x, Node) else np.copy(x) if type(x) is np.ndarray else x


def _as_from_a_ufunc(x: Any) -> Any:
    """A ufunc gives a scalar in place of an array with no axes, which `np.isscalar` can tell."""
    numbers = x.value if isinstance(x, Node) else x
    return multiply(x, numbers.dtype.type(1)) if type(numbers) is np.ndarray and not numbers.ndim else x


def stop_gradient(x: Any) -> Any:
    """The same numbers, as a constant to differentiation.

    >>> ad.grad(lambda x: x * ad.stop_gradient(x))(3.0)
    3.0
    """
    return stop_gradient_primitive(x)


def truth(x: Any) -> Any:
    x = as_operand(x)
    return x if dtype_of(x).kind == "b" else not_equal(x, 0)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return np.nonzero(concrete(condition, "np.where with one argument"))
    return select(truth(condition), x, y)


@composition
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if dtype_of(a := as_operand(a)).kind in "iu":  # a bound that the type cannot hold binds nothing
        limits = np.iinfo(dtype_of(a))
        low = limits.min if type(low) is int and low < limits.min else low
        high = limits.max if type(high) is int and high > limits.max else high
    a = a if low is None else maximum(a, low)
    return unchanged(a) if high is None else minimum(a, high)


@composition
def round(a: Any, decimals: int = 0) -> Any:
    a, scale = as_operand(a), 10.0 ** min(abs(decimals), 308)
    if dtype_of(a).kind in "iu":
        return positive(a) if decimals >= 0 else astype(round(as_floats(a), decimals), dtype_of(a))
    if decimals == 0:
        return rint(a)
    return rint(multiply(a, scale)) / scale if decimals > 0 else rint(divide(a, scale)) * scale


@composition
def square(x: Any) -> Any:
    return power(counted(x), 2)


@composition
def reciprocal(x: Any) -> Any:
    x = counted(x)
    return divide(1.0, x) if dtype_of(x).kind == "f" else astype(divide(1.0, x), dtype_of(x))


def positive(x: Any) -> Any:
    return _as_from_a_ufunc(fresh(x))


def real(val: Any) -> Any:
    return fresh(val)


def conjugate(x: Any) -> Any:
    return positive(counted(x))


@composition
def fmod(x: Any, y: Any) -> Any:
    x, y = map(counted, in_one_type(x, y))
    if dtype_of(x).kind != "f":  # the lowest integer has no negative
        rest = remainder(x, y)
        return _as_from_a_ufunc(select((rest != 0) & (less(x, 0) != less(y, 0)), rest - y, rest))
    period = absolute(y)
    return _as_from_a_ufunc(select(less(x, 0), -remainder(negative(x), period), remainder(x, period)))


@composition
def fmax(x: Any, y: Any) -> Any:
    return maximum(select(isnan(x), y, x), select(isnan(y), x, y))


@composition
def fmin(x: Any, y: Any) -> Any:
    return minimum(select(isnan(x), y, x), select(isnan(y), x, y))


@composition
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = as_operand(x)
    if dtype_of(x).kind != "f":
        return positive(x)
    largest = float(np.finfo(dtype_of(x)).max)
    result = select(x == math.inf, largest if posinf is None else posinf, x)
    result = select(x == -math.inf, -largest if neginf is None else neginf, result)
    return _as_from_a_ufunc(select(isnan(x), nan, result))


@composition
def isnan(x: Any) -> Any:
    return not_equal(x, x)


@composition
def isinf(x: Any) -> Any:
    return equal(absolute(x), math.inf)


@composition
def isfinite(x: Any) -> Any:
    return less(absolute(x), math.inf)


@composition
def logical_and(x: Any, y: Any) -> Any:
    return bitwise_and(truth(x), truth(y))


@composition
def logical_or(x: Any, y: Any) -> Any:
    return bitwise_or(truth(x), truth(y))


@composition
def logical_xor(x: Any, y: Any) -> Any:
    return bitwise_xor(truth(x), truth(y))


@composition
def logical_not(x: Any) -> Any:
    return equal(x, 0)
