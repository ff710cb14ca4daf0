"""What an operation accepts: a node, a Python number or a real array. Anything else is converted, or refused."""

from __future__ import annotations

import numbers
from typing import Any, TypeVar, overload

import numpy as np

from autodiff.engine.foreign import foreign_error, is_foreign, refuse_masks
from autodiff.engine.node import PYTHON_NUMBERS, Node
from autodiff.engine.types import Numeric
from autodiff.engine.versions import Version
from autodiff.errors import ShapeError, new_leaf_error

N = TypeVar("N", bound=Numeric)


@overload
def as_operand(x: N) -> N: ...
@overload
def as_operand(x: object) -> Numeric: ...
def as_operand(x: Any) -> Any:
    """A node, a Python number or a real array. Nodes inside lists are stacked, so they keep their gradients."""
    if x.dtype.kind in "fiub" if type(x) is np.ndarray else isinstance(x, Node) or type(x) in PYTHON_NUMBERS:
        return x
    if type(x) is Version:
        return x[...]
    if is_foreign(type(x)):
        raise foreign_error(type(x))
    if type(x) is np.ndarray and x.dtype == object:
        x = x.tolist()
        return as_operand(x) if isinstance(x, Node) or nodes_in(x) else real_array(x)
    if isinstance(x, list | tuple) and nodes_in(x):
        return Node.stack(x)
    return x if isinstance(x, np.generic) and x.dtype.kind in "fiub" else real_array(x)


@overload
def as_data(x: N) -> N: ...
@overload
def as_data(x: object) -> Numeric: ...
def as_data(x: Any) -> Any:
    """`as_operand` for samples and indices, which go by position. So a data frame will do, and stands for its numbers.

    >>> ad.as_data(range(3))
    array([0, 1, 2])
    """
    if isinstance(x, Node) or (type(x) is np.ndarray and x.dtype.kind in "fiub"):
        return x
    return real_array(x) if is_foreign(type(x)) and hasattr(x, "__array__") else as_operand(x)


def real_array(x: object) -> np.ndarray:
    refuse_masks(x)
    try:
        array = np.asarray(x)
    except ValueError:
        raise ShapeError("These rows have different lengths. Give every row the same number of entries.") from None
    if array.dtype == object and all(isinstance(item, numbers.Real) for item in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "fiub":
        fix = "Treat the real and imaginary parts as two numbers." if array.dtype.kind == "c" else "Convert it first."
        raise TypeError(f"Expected real numbers, but got the {type(x).__name__} {x!r:.60}. {fix}")
    return array


def nodes_in(x: object) -> list[Node]:
    """The nodes in `x`, which may be nested lists, tuples and object arrays."""
    found = []
    for item in x if isinstance(x, (list, tuple)) else [x]:
        if isinstance(item, Node):
            found.append(item)
        elif type(item) is np.ndarray:
            found += nodes_in(item.tolist()) if item.dtype.kind == "O" else ()
        elif isinstance(item, (list, tuple)):
            found += nodes_in(item)
    return found


def as_float(number: object) -> float:
    if isinstance(number, Node):
        raise new_leaf_error("Value", "Use the node itself, or .item() for its number.")
    if isinstance(number, numbers.Real | np.bool_) or (type(number) is np.ndarray and number.shape == ()):
        return float(number) if type(number) is not np.ndarray else as_float(number.item())
    fix = "Pass a float or an int."
    if isinstance(number, list | tuple | np.ndarray):
        fix = "Use a Tensor for an array."
    raise TypeError(f"A Value holds one real number, not the {type(number).__name__} {number!r:.60}. {fix}")
