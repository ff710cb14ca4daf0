"""Exponentials, logarithms, roots, and the circular and hyperbolic functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autodiff.engine.compositions import composition
from autodiff.engine.node import dtype_of
from autodiff.engine.primitive import Primitive, Rule, elementwise
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.ops.arithmetic import divide, multiply, power
from autodiff.ops.casting import astype, counted, inexact
from autodiff.ops.choosing import select
from autodiff.ops.comparisons import isinf
from autodiff.ops.kinks import LENGTHS, bent


def _function(ufunc: np.ufunc, *rules: Rule) -> Primitive:
    name = ufunc.__name__
    return elementwise(name, ufunc, *rules, scalar=getattr(math, name.replace("arc", "a"), None))


exp = _function(np.exp, lambda g, out, x: g * out)
exp2 = _function(np.exp2, lambda g, out, x: g * out * math.log(2))
expm1 = _function(np.expm1, lambda g, out, x: g * exp(x))
log2 = _function(np.log2, lambda g, out, x: g / (x * math.log(2)))
log10 = _function(np.log10, lambda g, out, x: g / (x * math.log(10)))
log1p = _function(np.log1p, lambda g, out, x: g / (1 + x))
sqrt = _function(np.sqrt, lambda g, out, x: g / (2 * out))
cbrt = _function(np.cbrt, lambda g, out, x: g / (3 * out * out))

sin = _function(np.sin, lambda g, out, x: g * cos(x))
cos: Primitive = _function(np.cos, lambda g, out, x: -g * sin(x))
tan = _function(np.tan, lambda g, out, x: g * (1 + out * out))
arcsin = _function(np.arcsin, lambda g, out, x: g / sqrt((1 - x) * (1 + x)))
arccos = _function(np.arccos, lambda g, out, x: -g / sqrt((1 - x) * (1 + x)))
arctan = _function(np.arctan, lambda g, out, x: g / (1 + x * x))

sinh = _function(np.sinh, lambda g, out, x: g * cosh(x))
cosh: Primitive = _function(np.cosh, lambda g, out, x: g * sinh(x))
tanh = _function(np.tanh, lambda g, out, x: g * (1 - out * out))
arcsinh = _function(np.arcsinh, lambda g, out, x: g / hypot(x, 1))
arccosh = _function(np.arccosh, lambda g, out, x: g / (sqrt(x - 1) * sqrt(x + 1)))
arctanh = _function(np.arctanh, lambda g, out, x: g / ((1 - x) * (1 + x)))

# Dividing twice by the radius, rather than once by its square, keeps tiny and huge points in range.
arctan2 = _function(
    np.arctan2,
    lambda g, out, y, x: g * (x / hypot(x, y)) / hypot(x, y),
    lambda g, out, y, x: -g * (y / hypot(x, y)) / hypot(x, y),
)
hypot: Primitive = _function(
    np.hypot,
    lambda g, out, x, y: bent(select(out == 0, 0, g * (x / out)), g, out, x),
    lambda g, out, x, y: bent(select(out == 0, 0, g * (y / out)), g, out, y),
)
LENGTHS.add(hypot)


@np.errstate(over="ignore")
def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-1.0 * x))


def _lead(a: Numeric, b: Numeric) -> Numeric:
    """a - b, where two equal infinities count as a tie."""
    return select(isinf(a) & (a == b), 0, a - b)


logistic = elementwise(
    "sigmoid", _sigmoid, lambda g, out, x: g * out * (1 - out), scalar=lambda x: 1 / (1 + math.exp(-x))
)
logaddexp = _function(
    np.logaddexp, lambda g, out, a, b: g * logistic(_lead(a, b)), lambda g, out, a, b: g * logistic(_lead(b, a))
)
erfc = elementwise(
    "erfc",
    lambda x: np.vectorize(math.erfc, otypes=[np.result_type(x, 1.0)])(x),
    lambda g, out, x: g * (-2 / math.sqrt(math.pi)) * exp(-x * x),
    scalar=math.erfc,
)
erfc.__doc__ = "The complementary error function, 1 - erf(x), for nodes and plain numbers."


@composition
def deg2rad(x: ArrayLike) -> Numeric:
    return multiply(inexact(x), math.pi / 180)


@composition
def rad2deg(x: ArrayLike) -> Numeric:
    return multiply(inexact(x), 180 / math.pi)


@composition
def square(x: ArrayLike) -> Numeric:
    return power(counted(x), 2)


@composition
def reciprocal(x: ArrayLike) -> Numeric:
    x = counted(x)
    return divide(1.0, x) if dtype_of(x).kind == "f" else astype(divide(1.0, x), dtype_of(x))
