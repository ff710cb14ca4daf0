"""A node's array is laid out in memory as NumPy's would be, since that decides whether `reshape` gives a view.

Primitives get that from NumPy. A function that is written with several asks NumPy, unless all is laid out row by row.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.versions import Version
from autodiff.ops.casting import fresh

_ALWAYS_BY_ROWS = (np.matmul, np.dot, np.tensordot, np.inner, np.outer, np.linalg.solve)  # and dear to compute twice


def lay_out(node: Node, like: np.ndarray) -> None:
    """Give a new node's array the order of axes that `like` has."""
    if node.ndim > 1 and _order(node.value) != _order(like):
        array = np.empty_like(like, node.dtype)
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


def laid_out_as(ours: Function, original: Function) -> Function:
    """`ours`, with a result that is a variable of its own, in the layout that NumPy's `original` gives."""

    @functools.wraps(ours, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        result = ours(*args, **kwargs)
        if not getattr(result, "is_variable", False):
            return result
        if args and result is args[0] and kwargs.get("copy", True):
            result = fresh(result)
        if result.ndim < 2:
            return result
        if original is np.delete or not is_by_rows(result, *() if original in _ALWAYS_BY_ROWS else args):
            args, kwargs = tree.map_leaves(value_of, (args, kwargs))
            with np.errstate(all="ignore"):
                lay_out(result.node, original(*args, **kwargs))
        return result

    return call
