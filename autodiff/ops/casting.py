"""Changing the type of numbers, and copying them."""

from __future__ import annotations

import numpy as np

from autodiff.engine.compositions import unchanged
from autodiff.engine.markers import identity, stop_gradient_primitive
from autodiff.engine.node import Node, dtype_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import elementwise
from autodiff.engine.types import ArrayLike, DType, Numeric, operation
from autodiff.errors import UnsupportedError
from autodiff.ops.arithmetic import multiply

# The sweep gives each gradient its operand's type, so the rule has nothing to convert.
cast = elementwise(
    "astype", lambda x, dtype: (x if hasattr(x, "astype") else np.asarray(x)).astype(dtype), lambda g, out, x, dtype: g
)


@operation
def astype(x: ArrayLike, dtype: DType, *, copy: bool = True) -> Numeric:
    x, dtype = as_operand(x), np.dtype(dtype)
    if dtype.kind not in "fiub":
        raise UnsupportedError(f"Nodes hold real numbers, so they cannot become {dtype}. Convert x.data instead.")
    if hasattr(x, "dtype") and x.dtype == dtype:
        return fresh(x) if copy else unchanged(x)
    return cast(x if dtype.kind == "f" else stop_gradient_primitive(x), dtype=dtype)


def as_floats(x: ArrayLike) -> Numeric:
    """`x` as an operand of a floating type, for arithmetic in which integers would wrap around."""
    x = as_operand(x)
    if type(x) is float or dtype_of(x).kind == "f":  # type: ignore[comparison-overlap]
        return x
    return float(x) if type(x) in (int, bool) else astype(x, float)  # type: ignore[comparison-overlap, return-value]


def inexact(x: ArrayLike) -> Numeric:
    """`x` in the narrowest floats that hold it, as NumPy's functions of floats take it."""
    x = as_operand(x)
    return x if dtype_of(x).kind == "f" else astype(x, np.promote_types(dtype_of(x), np.float16))


def in_one_type(*operands: ArrayLike) -> list[Numeric]:
    """The operands in the type that NumPy would give them, for arithmetic in several steps."""
    arrays = tuple(map(as_operand, operands))
    dtype = np.result_type(*(x.value if isinstance(x, Node) else x for x in arrays))
    return [x if dtype_of(x) == dtype else astype(x, dtype) for x in arrays]


def counted(x: ArrayLike) -> Numeric:
    """`x`, with truth values as the shortest integers, as NumPy's functions of numbers take them."""
    x = as_operand(x)
    return astype(x, np.int8) if dtype_of(x).kind == "b" else x


def fresh(x: ArrayLike) -> Numeric:
    """A new node or array, so that setting the numbers of the one leaves the other as it is."""
    x = as_operand(x)
    return identity(x) if isinstance(x, Node) else np.copy(x) if type(x) is np.ndarray else x


def as_from_a_ufunc(x: Numeric) -> Numeric:
    """A ufunc gives a scalar in place of an array with no axes, which `np.isscalar` can tell."""
    numbers = x.value if isinstance(x, Node) else x
    return multiply(x, numbers.dtype.type(1)) if type(numbers) is np.ndarray and not numbers.ndim else x


@operation
def stop_gradient(x: ArrayLike) -> Numeric:
    """The same numbers, as a constant to differentiation.

    >>> ad.grad(lambda x: x * ad.stop_gradient(x))(3.0)
    3.0
    """
    return stop_gradient_primitive(x)


@operation
def positive(x: ArrayLike) -> Numeric:
    return as_from_a_ufunc(fresh(x))


@operation
def real(val: ArrayLike) -> Numeric:
    return fresh(val)


@operation
def conjugate(x: ArrayLike) -> Numeric:
    return positive(counted(x))
