"""Arithmetic. An operation is NumPy's function, Python's operator, and a rule for each operand.

A rule gets the gradient `g` of the result `out`, and the operands. It gives `g` times the local derivative.
"""

from __future__ import annotations

import math
import operator

import numpy as np

from autodiff.engine.primitive import Function, Primitive, Rule, elementwise
from autodiff.engine.types import Numeric
from autodiff.ops.choosing import select


def operator_of(ufunc: np.ufunc, symbol: str, scalar: Function | None, *rules: Rule) -> Primitive:
    return elementwise(ufunc.__name__, ufunc, *rules, scalar=scalar, symbol=symbol)


def _power_by_base(g: Numeric, out: Numeric, x: Numeric, y: Numeric | float) -> Numeric:
    if type(y) in (int, float) and y != 0:
        return g * y * (x if y == 2 else power(x, y - 1))
    # At 0**0 the exponent is moved off -1, so that the slope is 0 * 0 and not 0 * inf.
    return g * y * power(x, select((x == 0) & (y == 0), 1, y - 1.0))


add = operator_of(np.add, "+", operator.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
subtract = operator_of(np.subtract, "-", operator.sub, lambda g, out, a, b: g, lambda g, out, a, b: -g)
multiply = operator_of(np.multiply, "*", operator.mul, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)
divide = operator_of(np.divide, "/", operator.truediv, lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b)
negative = operator_of(np.negative, "-", operator.neg, lambda g, out, x: -g)
power = operator_of(np.power, "**", math.pow, _power_by_base, lambda g, out, x, y: g * out * log(select(x == 0, 1, x)))
log: Primitive = elementwise("log", np.log, lambda g, out, x: g / x, scalar=math.log)
