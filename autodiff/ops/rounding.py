"""Signs, sizes, steps and remainders."""

from __future__ import annotations

import math
import operator

import numpy as np

from autodiff.engine.compositions import composition
from autodiff.engine.node import dtype_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import elementwise
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.ops.arithmetic import divide, multiply, negative, operator_of
from autodiff.ops.casting import as_floats, as_from_a_ufunc, astype, counted, in_one_type, positive
from autodiff.ops.choosing import select
from autodiff.ops.kinks import LENGTHS, bent

remainder = operator_of(np.remainder, "%", operator.mod, lambda g, out, a, b: g, lambda g, out, a, b: -g * (a // b))
floor_divide = operator_of(np.floor_divide, "//", operator.floordiv)
sign, floor, ceil, trunc, rint = (elementwise(f.__name__, f) for f in (np.sign, np.floor, np.ceil, np.trunc, np.rint))
absolute, fabs = (
    elementwise(name, ufunc, lambda g, out, x: bent(g * sign(x), g, out, x), scalar=math.fabs)
    for name, ufunc in (("abs", np.absolute), ("fabs", np.fabs))  # the second gives floats for integers
)
LENGTHS.update((absolute, fabs))


@composition
def round(a: ArrayLike, decimals: int = 0) -> Numeric:
    a, scale = as_operand(a), 10.0 ** min(abs(decimals), 308)
    if dtype_of(a).kind in "iu":
        return positive(a) if decimals >= 0 else astype(round(as_floats(a), decimals), dtype_of(a))
    if decimals == 0:
        return rint(a)
    return rint(multiply(a, scale)) / scale if decimals > 0 else rint(divide(a, scale)) * scale


@composition
def fmod(x: ArrayLike, y: ArrayLike) -> Numeric:
    x, y = map(counted, in_one_type(x, y))
    if dtype_of(x).kind != "f":  # the lowest integer has no negative
        rest = remainder(x, y)
        return as_from_a_ufunc(select((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest))
    period = absolute(y)
    return as_from_a_ufunc(select((x < 0), -remainder(negative(x), period), remainder(x, period)))
