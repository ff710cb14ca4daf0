"""Comparisons, truth values, and the choice between two numbers."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.node import dtype_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import elementwise
from autodiff.engine.reading import concrete
from autodiff.ops.arithmetic import operator_of
from autodiff.ops.casting import as_from_a_ufunc, positive
from autodiff.ops.choosing import select
from autodiff.ops.rounding import absolute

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
    return as_from_a_ufunc(select(isnan(x), nan, result))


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
