"""Changing an array's shape and the order of its axes."""

from __future__ import annotations

import math
import operator
from typing import Any, Protocol, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import NDArray

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function, Primitive, declare
from autodiff.engine.types import ArrayLike, DType, Ints, Numeric, Operation, Shape, operation
from autodiff.engine.variables import leaf, variable
from autodiff.errors import ShapeError, UnsupportedError, broadcast_error
from autodiff.ops.casting import astype, fresh


def _broadcast(x: Any, shape: Shape) -> Any:
    if math.prod(shape) > 4096:
        return np.broadcast_to(x, shape)
    filled = np.empty(shape, dtype_of(x))  # at this size, several times faster than making a view
    filled[...] = x
    return filled


class _Scalar(tuple[int, ...]):
    """The shape (), of a NumPy scalar and not of an array."""


reshaped: Primitive = declare(
    "reshape",
    lambda x, shape: np.asarray(x).reshape(())[()] if type(shape) is _Scalar else np.asarray(x).reshape(shape),
    [lambda g, out, x, shape: reshaped(g, shape=shape_of(x))],
    "structural",
    batched=lambda size, x, shape: reshaped(x, shape=(size, *shape)),
)
transposed: Primitive = declare(
    "transpose",
    lambda x, axes: x.transpose(axes),
    [lambda g, out, x, axes: transposed(g, axes=tuple(map(axes.index, range(len(axes)))))],
    "structural",
    batched=lambda size, x, axes: transposed(x, axes=(0, *(i + 1 for i in axes))),
)
# The sweep sums each gradient back to its operand's shape, which is all that this rule would do.
broadcast: Primitive = declare(
    "broadcast_to",
    _broadcast,
    [lambda g, out, x, shape: g],
    "structural",
    batched=lambda size, x, shape: broadcast(with_rank(x, len(shape)), shape=(size, *shape)),
)


def with_rank(batch: Numeric, rank: int) -> Numeric:
    """Add axes after the batch axis, so that the examples broadcast as they did alone."""
    size, *shape = batch.shape
    return batch if len(shape) == rank else reshape(batch, (size, *[1] * (rank - len(shape)), *shape))


def for_each(batch: Numeric, size: int) -> Numeric:
    """A batch of `size` examples, from one that all share if need be."""
    return batch if batch.shape[0] == size else broadcast(batch, shape=(size, *batch.shape[1:]))


def as_shape(shape: Ints) -> Shape:
    return tuple(map(operator.index, shape if np.iterable(shape) else [shape]))


def stand_in(x: ArrayLike) -> NDArray[np.bool]:
    """An array of the shape of `x` that takes no memory, for NumPy to check arguments and work out shapes on."""
    return np.broadcast_to(False, shape_of(x))


def numbered(a: object) -> NDArray[np.intp]:
    """The place of each entry of `a`, counted row by row."""
    return np.arange(math.prod(shape_of(a))).reshape(shape_of(a))


@operation
def reshape(a: ArrayLike, shape: Ints, order: str = "C") -> Numeric:
    a, shape = as_operand(a), as_shape(shape)
    if order == "F":
        return transpose(reshape(transpose(a), shape[::-1]))
    if order != "C":
        raise UnsupportedError(f"Reshaping has no order={order!r} here. Use 'C' or 'F'.")
    old = shape_of(a)
    size, known = math.prod(old), math.prod(n for n in shape if n != -1)
    new = tuple(size // known if n == -1 and known else n for n in shape)
    if math.prod(new) != size or shape.count(-1) > 1 or min(new, default=0) < 0:
        raise ShapeError(
            f"Cannot reshape the {size} entries of shape {old} into shape {shape}.\n"
            f"Choose sizes whose product is {size}; one of them may be -1."
        )
    return unchanged(a) if new == old else reshaped(a, shape=new)


def as_result(a: ArrayLike, shape: Shape) -> Numeric:
    """`reshape`, for a function that NumPy lets give a scalar. `isinstance` and `np.isscalar` can tell."""
    is_array = type(a.value if isinstance(a, Node) else a) is np.ndarray
    return reshaped(a, shape=_Scalar()) if is_array and not len(shape) else reshape(a, shape)


@operation
def transpose(a: ArrayLike, axes: Ints | None = None) -> Numeric:
    a = as_operand(a)
    same = tuple(range(len(shape_of(a))))
    axes = same[::-1] if axes is None else normalize_axis_tuple(axes, len(same))
    if len(axes) != len(same):
        raise ShapeError(f"transpose got the axes {axes} for shape {shape_of(a)}. Name each axis once.")
    return unchanged(a) if axes == same else transposed(a, axes=axes)


@operation
def broadcast_to(array: ArrayLike, shape: Ints) -> Numeric:
    array, shape = as_operand(array), as_shape(shape)
    old = shape_of(array)
    if len(old) > len(shape) or any(n not in (1, m) for n, m in zip(old[::-1], shape[::-1])):
        raise ShapeError(f"Cannot broadcast shape {old} to {shape}. Counting from the right, sizes must be equal or 1.")
    return unchanged(array) if old == shape else broadcast(array, shape=shape)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Numeric, ...]:
    arrays = tuple(map(as_operand, arrays))
    try:
        shape = np.broadcast_shapes(*map(shape_of, arrays))
    except ValueError:
        raise broadcast_error("An operation", list(map(shape_of, arrays))) from None
    return tuple(broadcast_to(array, shape) for array in arrays)


@operation
def ravel(a: ArrayLike, order: str = "C") -> Numeric:
    return reshape(a, -1, order)


def _reshaping(function: Function) -> Operation[ArrayLike, ..., Numeric]:
    """A NumPy function that changes nothing but the shape."""

    def reshaping(a: ArrayLike, *args: Any, **kwargs: Any) -> Numeric:
        a = as_operand(a)
        return reshape(a, function(stand_in(a), *args, **kwargs).shape)

    reshaping.__name__ = function.__name__
    return composition(reshaping)


squeeze, expand_dims = _reshaping(np.squeeze), _reshaping(np.expand_dims)


class _AtLeast(Protocol):
    @overload
    def __call__(self, array: ArrayLike, /) -> Numeric: ...
    @overload
    def __call__(self, *arrays: ArrayLike) -> tuple[Numeric, ...]: ...


def _at_least(function: Function) -> _AtLeast:
    of_one = _reshaping(function)

    def of_each(*arrays: ArrayLike) -> Any:
        return of_one(*arrays) if len(arrays) == 1 else tuple(map(of_one, arrays))

    of_each.__name__ = function.__name__
    return of_each


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (np.atleast_1d, np.atleast_2d, np.atleast_3d))


@operation
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Numeric:
    a = as_operand(a)
    axes = list(range(len(shape_of(a))))
    first, second = normalize_axis_index(axis1, len(axes)), normalize_axis_index(axis2, len(axes))
    axes[first], axes[second] = second, first
    return transpose(a, axes)


@operation
def matrix_transpose(x: ArrayLike) -> Numeric:
    return swapaxes(x, -1, -2)


@operation
def moveaxis(a: ArrayLike, source: Ints, destination: Ints) -> Numeric:
    a = as_operand(a)
    # Each axis of the probe is as long as its number, so NumPy's result spells out the new order.
    return transpose(a, np.moveaxis(np.empty(range(len(shape_of(a)))), source, destination).shape)


@operation
def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Numeric:
    a = as_operand(a)
    return transpose(a, np.rollaxis(np.empty(range(len(shape_of(a)))), axis, start).shape)


@operation
def full_like(a: ArrayLike, fill_value: ArrayLike, dtype: DType = None, *, shape: Ints | None = None) -> Numeric:
    a, fill_value = as_operand(a), as_operand(fill_value)
    dtype, shape = dtype_of(a) if dtype is None else dtype, shape_of(a) if shape is None else shape
    if isinstance(fill_value, Node):
        return fresh(broadcast_to(astype(fill_value, dtype, copy=False), shape))
    array = np.full(shape, fill_value, dtype)
    return to_fill(array) if isinstance(a, Node.tensor_class) else array


def to_fill(array: np.ndarray) -> Any:
    """A new array as a `Tensor`, if nodes that are written into it could lose something."""
    return variable(leaf(array)) if array.dtype.kind == "f" or current_mode().traces else array


@operation
def zeros_like(a: ArrayLike, dtype: DType = None, *, shape: Ints | None = None) -> Numeric:
    return full_like(a, 0, dtype, shape=shape)


@operation
def ones_like(a: ArrayLike, dtype: DType = None, *, shape: Ints | None = None) -> Numeric:
    return full_like(a, 1, dtype, shape=shape)


@operation
def copy(a: ArrayLike) -> Numeric:
    a = as_operand(a)
    return fresh(a) if shape_of(a) or isinstance(a, Node.value_class) else broadcast(a, shape=())  # never a scalar
