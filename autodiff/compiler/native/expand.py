"""Rewriting some ops as elementwise ops and reductions, which fuse with their neighbours."""

from __future__ import annotations

import numpy as np

from autodiff.compiler.ir import Op, Stage
from autodiff.compiler.simplify import Builder
from autodiff.engine.primitive import Primitive
from autodiff.ops.arithmetic import multiply
from autodiff.ops.choosing import select
from autodiff.ops.comparisons import bitwise_or, equal, not_equal
from autodiff.ops.products import matrix_product
from autodiff.ops.reductions import greatest, least, place_of_greatest, place_of_least, reduced_shape, total
from autodiff.ops.shapes import transposed

_TINY_PRODUCT = 64  # multiplications
_LARGE_MATRIX = 250_000  # entries; from here on BLAS's threads win


def expanded(stage: Stage, steps: list[Op]) -> Stage:
    builder = Builder(reads_constants=False)  # compiled code serves any program that differs only in those
    new: dict[Op, Op] = {}
    for op in steps:
        operands = tuple(new[x] for x in op.operands)
        if op.primitive is None:
            new[op] = op
        elif op.primitive is matrix_product and _is_thin(*operands):
            new[op] = _multiply_and_sum(builder, op, *operands)
        elif op.primitive in (place_of_greatest, place_of_least) and op.size:
            new[op] = _first_place(builder, greatest if op.primitive is place_of_greatest else least, *operands)
        else:
            new[op] = Op(op.shape, op.dtype, op.primitive, operands, op.params)
    updates = {x: new[y] for x, y in stage.updates.items()}
    return Stage(stage.items, [new[y] for y in stage.outputs], updates, [new[y] for y in stage.checks])


def _is_thin(a: Op, b: Op) -> bool:
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    if a.dtype.kind != "f" or not a.size or not b.size:
        return False
    if inner == 1 or rows * inner * columns <= _TINY_PRODUCT:
        return True
    is_vector_product = columns == 1 or (rows == 1 and b.primitive is transposed)
    return is_vector_product and a.size + b.size < _LARGE_MATRIX


def _reduce(builder: Builder, primitive: Primitive, x: Op, axis: int, keepdims: bool = False) -> Op:
    axes = (axis % len(x.shape),)
    params = {"axis": axes, "keepdims": keepdims}
    return builder.apply(primitive, (x,), reduced_shape(x.shape, axes, keepdims), x.dtype, params)


def _multiply_and_sum(builder: Builder, op: Op, a: Op, b: Op) -> Op:
    if a.shape[-1] == 1:
        return builder.elementwise(multiply, a, b)
    left, right = builder.reshape(a, (*a.shape, 1)), builder.reshape(b, (*b.shape[:-2], 1, *b.shape[-2:]))
    return _reduce(builder, total, builder.elementwise(multiply, left, right), -2)


def _first_place(builder: Builder, extreme: Primitive, x: Op) -> Op:
    best = _reduce(builder, extreme, x, -1, keepdims=True)
    is_best, is_nan = builder.elementwise(equal, x, best, dtype=bool), builder.elementwise(not_equal, x, x, dtype=bool)
    numbers, past_the_end = builder.constant(np.arange(x.shape[-1])), builder.constant(x.shape[-1])
    places = builder.elementwise(select, builder.elementwise(bitwise_or, is_best, is_nan), numbers, past_the_end)
    return _reduce(builder, least, places, -1)
