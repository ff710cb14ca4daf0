"""Products of vectors, matrices and tensors, all by way of one matrix product."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autodiff.engine.compositions import composition
from autodiff.engine.node import dtype_of, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import declare
from autodiff.engine.types import ArrayLike, Ints, Numeric, operation
from autodiff.errors import ShapeError, UnsupportedError
from autodiff.ops import reductions, routines
from autodiff.ops.arithmetic import multiply
from autodiff.ops.casting import in_one_type
from autodiff.ops.rearranging import diagonal, roll
from autodiff.ops.shapes import as_result, broadcast_to, moveaxis, ravel, reshape, transpose


def by_left(g: Numeric, out: Numeric, a: Numeric, b: Numeric) -> Any:
    return routines.product(g, b.mT)


def by_right(g: Numeric, out: Numeric, a: Numeric, b: Numeric) -> Any:
    return routines.product(a.mT, g)


# Both operands have at least two axes.
matrix_product = declare("matmul", routines.product, [by_left, by_right], "matrix", symbol="@")


@operation
def matmul(a: ArrayLike, b: ArrayLike) -> Numeric:
    if getattr(a, "ndim", 0) > 1 and getattr(b, "ndim", 0) > 1:
        return matrix_product(a, b)
    return _matmul_of_any_rank(as_operand(a), as_operand(b))


def _of_any_rank(a: Numeric, b: Numeric) -> Numeric:
    left, right = shape_of(a), shape_of(b)
    if not left or not right or left[-1] != right[-2:][0]:
        fix = "Multiply by a scalar with *." if not (left and right) else "Transpose or reshape one of them."
        raise ShapeError(f"matmul got shapes {left} and {right}, whose inner sizes do not match.\n{fix}")
    rows, columns = left[-2:-1], right[1:][-1:]
    product = matrix_product(a if rows else reshape(a, (1, *left)), b if columns else reshape(b, (*right, 1)))
    return as_result(product, product.shape[:-2] + rows + columns)


_of_any_rank.__name__ = "matmul"
_matmul_of_any_rank = composition(_of_any_rank)


@composition
def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Ints] = 2) -> Numeric:
    a, b = as_operand(a), as_operand(b)
    left, right = shape_of(a), shape_of(b)
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(first, len(left)), normalize_axis_tuple(second, len(right))
    if [left[i] for i in of_a] != [right[i] for i in of_b]:
        raise ShapeError(f"Cannot sum axes {of_a} of shape {left} against axes {of_b} of {right}. Match their sizes.")
    a, b = moveaxis(a, of_a, range(-len(of_a), 0)), moveaxis(b, of_b, range(len(of_b)))
    rows, columns = shape_of(a)[: len(left) - len(of_a)], shape_of(b)[len(of_b) :]
    shared = math.prod(left[i] for i in of_a)
    product = matrix_product(reshape(a, (math.prod(rows), shared)), reshape(b, (shared, math.prod(columns))))
    return reshape(product, rows + columns)


@composition
def dot(a: ArrayLike, b: ArrayLike) -> Numeric:
    a, b = as_operand(a), as_operand(b)
    if not shape_of(a) or not shape_of(b):
        return multiply(a, b)
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@composition
def vdot(a: ArrayLike, b: ArrayLike) -> Numeric:
    return matmul(ravel(a), ravel(b))


@composition
def inner(a: ArrayLike, b: ArrayLike) -> Numeric:
    a, b = as_operand(a), as_operand(b)
    return dot(a, b) if len(shape_of(b)) < 2 or not shape_of(a) else tensordot(a, b, (-1, -1))


@composition
def outer(a: ArrayLike, b: ArrayLike) -> Numeric:
    return multiply(reshape(a, (-1, 1)), ravel(b))


@composition
def vecdot(x1: ArrayLike, x2: ArrayLike, *, axis: int = -1) -> Numeric:
    x1, x2 = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    product = matmul(x1[..., None, :], x2[..., None])
    return as_result(product, product.shape[:-2])


@composition
def kron(a: ArrayLike, b: ArrayLike) -> Numeric:
    a, b = as_operand(a), as_operand(b)
    rank = max(len(shape_of(a)), len(shape_of(b)))
    left, right = ((1,) * (rank - len(shape)) + shape for shape in (shape_of(a), shape_of(b)))
    blocks = multiply(reshape(a, [n for m in left for n in (m, 1)]), reshape(b, [n for m in right for n in (1, m)]))
    return reshape(blocks, [m * n for m, n in zip(left, right)])


@composition
def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> Numeric:
    a, b = moveaxis(a, axis, -1), moveaxis(b, axis, -1)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ShapeError(f"cross got vectors of {a.shape[-1]} and {b.shape[-1]} entries. Give each three.")
    return moveaxis(roll(a * roll(b, -1, -1) - roll(a, -1, -1) * b, -1, -1), -1, axis)


@composition
def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Numeric:
    return reductions.sum(diagonal(a, offset, axis1, axis2), -1)


@composition
def einsum(subscripts: str, *operands: ArrayLike, optimize: bool | str | Sequence[object] = False) -> Numeric:
    if not isinstance(subscripts, str):
        raise UnsupportedError("einsum takes its subscripts as text here. Write them like 'ij,jk->ik'.")
    arrays = in_one_type(*operands)
    terms, result = _parse(subscripts, [len(shape_of(array)) for array in arrays])
    factors = [_without_repeats(array, term) for array, term in zip(arrays, terms)]
    product, labels = factors[0]
    for i, (factor, term) in enumerate(factors[1:], 2):
        product, labels = _contract(product, labels, factor, term, set(result).union(*terms[i:]))
    product, labels = _sum_out(product, labels, set(result))
    return transpose(product, [labels.index(label) for label in result]) if result else as_result(product, ())


def _parse(subscripts: str, ranks: list[int]) -> tuple[list[list[str]], list[str]]:
    """One label per axis, for each operand and for the result. Axes under an ellipsis are numbered from the right."""
    np.einsum(subscripts, *(np.zeros((1,) * rank) for rank in ranks))  # NumPy's own check of the notation
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")

    def labels(term: str, hidden: int) -> list[str]:
        before, dots, after = term.partition("...")
        return [*before, *(str(i) for i in range(-hidden, 0) if dots), *after]

    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(inputs.split(","), ranks)]
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    return list(map(labels, inputs.split(","), hidden)), labels(output, max(hidden))


def _without_repeats(x: Numeric, labels: list[str]) -> tuple[Numeric, list[str]]:
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first, second = [i for i, other in enumerate(labels) if other == label][:2]
            if x.shape[first] != x.shape[second]:
                raise ShapeError(f"einsum repeats {label!r} on axes of shape {x.shape}. Give them equal sizes.")
            x = diagonal(x, 0, first, second)
            labels = [other for i, other in enumerate(labels) if i not in (first, second)] + [label]
    return x, labels


def _sum_out(x: Numeric, labels: list[str], needed: set[str]) -> tuple[Numeric, list[str]]:
    axes = tuple(i for i, label in enumerate(labels) if label not in needed)
    return reductions.sum(x, axes, dtype_of(x)) if axes else x, [label for label in labels if label in needed]


def _contract(a: Numeric, of_a: list[str], b: Numeric, of_b: list[str], needed: set[str]) -> tuple[Numeric, list[str]]:
    a, of_a = _sum_out(a, of_a, needed | set(of_b))
    b, of_b = _sum_out(b, of_b, needed | set(of_a))
    sizes: dict[str, int] = {}
    for label, size in zip(of_a + of_b, shape_of(a) + shape_of(b)):
        if sizes.setdefault(label, size) == 1:
            sizes[label] = size
        elif size not in (1, sizes[label]):
            raise ShapeError(f"einsum got sizes {sizes[label]} and {size} for {label!r}. Make them equal.")
    batch = [label for label in of_a if label in of_b and label in needed]
    summed = [label for label in of_a if label not in needed]
    rows, columns = [label for label in of_a if label not in of_b], [label for label in of_b if label not in of_a]

    def as_matrices(x: Numeric, labels: list[str], *groups: list[str]) -> Numeric:
        order = functools.reduce(list.__add__, groups)
        x = broadcast_to(transpose(x, list(map(labels.index, order))), [sizes[label] for label in order])
        return reshape(x, [math.prod(sizes[label] for label in group) for group in groups])

    combine = matrix_product if summed else multiply
    product = combine(as_matrices(a, of_a, batch, rows, summed), as_matrices(b, of_b, batch, summed, columns))
    return reshape(product, [sizes[label] for label in batch + rows + columns]), batch + rows + columns
