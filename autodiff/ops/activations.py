"""Activations."""

from __future__ import annotations

import math

import numpy as np

from autodiff.engine.compositions import composition
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import elementwise
from autodiff.engine.types import ArrayLike, Axis, Numeric, operation
from autodiff.ops.casting import as_floats
from autodiff.ops.choosing import piecewise, select
from autodiff.ops.fused import along_axis, log_normalised_exp, normalised_exp
from autodiff.ops.transcendental import erfc, expm1, logaddexp, logistic

relu = elementwise(
    "relu", lambda x: np.maximum(x, 0), lambda g, out, x: select(x <= 0, 0, g), scalar=lambda x: 0.0 if x <= 0 else x
)
softplus = elementwise(
    "softplus",
    lambda x: np.maximum(x, 0) + np.log1p(np.exp(-1.0 * np.abs(x))),
    lambda g, out, x: g * logistic(x),
    definition=lambda x: logaddexp(0, as_floats(x)),
)
relu.__doc__ = """x where it is positive, else 0. Its slope at 0 is 0.

>>> ad.relu(-2.0)
0.0
"""
softplus.__doc__ = """log(1 + exp(x)), without overflow.

>>> float(ad.softplus(800.0))
800.0
"""
__test__ = {"relu": relu.__doc__, "softplus": softplus.__doc__}  # doctest looks only at functions and classes


@operation
def sigmoid(x: ArrayLike) -> Numeric:
    """1 / (1 + exp(-x)).

    >>> ad.sigmoid(0.0)
    0.5
    """
    return logistic(x)


@composition
def softmax(x: ArrayLike, axis: Axis = -1) -> Numeric:
    """Probabilities in proportion to exp(x).

    >>> ad.softmax([1000.0, 1000.0])
    array([0.5, 0.5])
    """
    return along_axis(normalised_exp, as_floats(x), axis)


@operation
def log_softmax(x: ArrayLike, axis: Axis = -1) -> Numeric:
    """The logarithm of `softmax`, finite however far apart the entries are.

    >>> ad.log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    return along_axis(log_normalised_exp, as_floats(x), axis)


@composition
def leaky_relu(x: ArrayLike, slope: float = 0.01) -> Numeric:
    """x where it is positive, else slope * x.

    >>> ad.leaky_relu(-2.0)
    -0.02
    """
    x = as_operand(x)
    return (select if isinstance(slope, Node) else piecewise)(x > 0, x, slope * x)


@composition
def elu(x: ArrayLike, alpha: float = 1.0) -> Numeric:
    """x where it is positive, else alpha * (exp(x) - 1).

    >>> ad.elu(-100.0)
    -1.0
    """
    x = as_operand(x)
    return piecewise(x > 0, x, alpha * expm1(piecewise(x > 0, 0, x)))


@composition
def gelu(x: ArrayLike) -> Numeric:
    """x times the standard normal distribution function of x: the exact form, not the one with tanh.

    >>> round(ad.gelu(1.0), 6)
    0.841345
    """
    x = as_operand(x)
    return 0.5 * x * erfc(x * -math.sqrt(0.5))
