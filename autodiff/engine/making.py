"""New arrays that can take nodes: from NumPy's functions with `like=node`, and from those of `autodiff.numpy`."""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.layouts import lay_out
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand, nodes_in
from autodiff.engine.primitive import Function
from autodiff.engine.views import View, as_numpy_has_it
from autodiff.ops.casting import astype, fresh
from autodiff.ops.shapes import broadcast_to, reshaped, to_fill

_CONVERTERS: tuple[Function, ...] = (np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray)
MAKERS: frozenset[Function] = frozenset(
    {*_CONVERTERS, np.zeros, np.ones, np.empty, np.full, np.eye, np.identity, np.tri, np.arange, np.fromfunction}
)


def made(function: Function, *args: object, **kwargs: object) -> Any:
    """`function(*args, **kwargs)`, as a `Tensor` if its entries are floats or come from nodes."""
    if function in (*_CONVERTERS, np.full) and (nodes_in(args) or nodes_in(list(kwargs.values()))):
        return _from_nodes(function, args, kwargs)
    array = function(*args, **kwargs)
    if function is np.empty and array.dtype.kind in "fiub":
        array.fill(0)  # whatever was in memory may be a nan, or differ between two traces
    # An array that somebody else holds has to stay one, or they would not see its writes.
    is_new = type(array) is np.ndarray and array.dtype.kind in ("f" if function is np.arange else "fiub")
    if is_new and function in _CONVERTERS:
        source = [*args, *kwargs.values()][0]
        is_new = isinstance(source, list | tuple | float | int) or (array is not source and array.base is None)
    return to_fill(array) if is_new else array


def _from_nodes(function: Function, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """NumPy does it on the numbers, and shows the shape, the type, the layout, and whether it is a copy."""
    position, names = (1, ["fill_value"]) if function is np.full else (0, ["object", "a"])
    source = args[position] if len(args) > position else next(kwargs[name] for name in names if name in kwargs)
    node = as_operand(source)
    numbers = as_numpy_has_it(node)
    args, kwargs = (
        [numbers if x is source else x for x in args],  # type: ignore[assignment]
        {name: numbers if x is source else x for name, x in kwargs.items()},
    )
    like = function(*args, **kwargs)
    if not isinstance(node, Node):
        return to_fill(like)
    if like is numbers:
        return node
    result: Any = astype(node, like.dtype, copy=False)
    result = fresh(broadcast_to(result, like.shape)) if like.shape else reshaped(result, shape=())
    if function is not np.full and np.may_share_memory(like, numbers) and isinstance(node, Node.tensor_class):
        View(node, lambda array: array.reshape(like.shape)).open(result)
    lay_out(result.node, like)
    return result
