"""A node's array is laid out in memory as NumPy's would be, since that decides whether `reshape` gives a view.

Primitives get that from NumPy. A function that is written with several asks NumPy, unless all is laid out row by row.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.versions import Version, as_array


def lay_out(node: Node, like: np.ndarray) -> None:
    """Give a new node's array the order of axes that `like` has."""
    if node.ndim > 1 and _order(node.value) != _order(like):
        array = np.empty_like(as_array(like), node.dtype)
        array[...] = node.value
        node.value, node.seen = array, node.seen and (array, *node.seen[1:])


def _order(array: np.ndarray) -> list[int]:
    """The axes that matter, from the one with the longest stride."""
    return sorted((i for i, n in enumerate(array.shape) if n > 1), key=lambda i: -abs(array.strides[i]))


def is_by_rows(*things: Any) -> bool:
    for x in things:
        x = x.node.value if isinstance(x, Node) else x
        if type(x) in (np.ndarray, Version) and x.ndim > 1 and not x.flags.c_contiguous:
            return False
        if type(x) in (list, tuple) and not is_by_rows(*x):
            return False
    return True


def in_order(result: Any, order: Any) -> Any:
    """What `order=` does to a function's result."""
    if isinstance(result, Node):
        lay_out(result.node, np.empty_like(value_of(result), bool, order))
        return result
    return np.asarray(result, order=order) if type(result) is np.ndarray else result
