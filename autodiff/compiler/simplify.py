"""Building ops, and simplifying each as it is built. No rewrite changes a result, even for nan and inf."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autodiff.compiler.ir import Op, in_native_order
from autodiff.engine.node import NO_PARAMS
from autodiff.engine.primitive import Primitive
from autodiff.engine.types import DType, Shape
from autodiff.ops.arithmetic import divide, multiply, negative, power
from autodiff.ops.casting import cast
from autodiff.ops.choosing import select
from autodiff.ops.shapes import broadcast, reshaped, transposed
from autodiff.ops.writing import put


class Builder:
    """Makes each distinct op once, so that a common subexpression is computed once.

    Unless it `reads_constants`, it makes no rewrite that depends on a constant's numbers.
    """

    def __init__(self, reads_constants: bool = True) -> None:
        self._reads_constants = reads_constants
        self._made: dict[Any, Op] = {}

    def constant(self, value: Any, dtype: DType = None) -> Op:
        array = np.array(value, dtype)
        array = array.astype(in_native_order(array.dtype), copy=False)
        if array.size > 1 and (data := array.tobytes()) == data[: array.itemsize] * array.size:
            return self.broadcast(self.constant(array.flat[0]), array.shape)
        key = array.shape, array.dtype, array.tobytes()
        return self._made.get(key) or self._made.setdefault(key, Op(array.shape, array.dtype, value=array[()]))

    def cast(self, x: Op, dtype: Any) -> Op:
        dtype = in_native_order(dtype)
        return x if x.dtype == dtype else self.apply(cast, (x,), x.shape, dtype, {"dtype": dtype})

    def broadcast(self, x: Op, shape: Shape) -> Op:
        return x if x.shape == shape else self.apply(broadcast, (x,), shape, x.dtype, {"shape": shape})

    def reshape(self, x: Op, shape: Shape) -> Op:
        return x if x.shape == shape else self.apply(reshaped, (x,), shape, x.dtype, {"shape": shape})

    def elementwise(self, primitive: Primitive, *operands: Op, dtype: DType = None) -> Op:
        return self.apply(primitive, operands, _broadcast_shape(operands), np.dtype(dtype or operands[-1].dtype))

    def apply(
        self, primitive: Primitive, operands: tuple[Op, ...], shape: Shape, dtype: DType, params: Any = NO_PARAMS
    ) -> Op:
        key = primitive, operands, repr(params) if params else ""
        if key not in self._made:
            op = Op(shape, dtype, primitive, operands, params)
            self._made[key] = self._folded(op, primitive) or self._rewritten(op, primitive) or op
        return self._made[key]

    def _folded(self, op: Op, primitive: Primitive) -> Op | None:
        if primitive in (broadcast, put) or not self._reads_constants:
            return None
        values = []
        for x in op.operands:
            source = x.operands[0] if x.primitive is broadcast and primitive.kind != "elementwise" else x
            if source.value is None:
                return None
            values.append(x.value if source is x else np.broadcast_to(source.value, x.shape))
        return self.constant(primitive.compute(*values, **op.params), op.dtype)

    def _rewritten(self, op: Op, primitive: Primitive) -> Op | None:
        x = op.operands[0]
        if primitive.passes_on and not primitive.may_raise:
            return x
        if not primitive.is_declared:
            return None
        if primitive.kind == "elementwise":
            return self._before_broadcasting(op, primitive) or self._algebra(op, primitive)
        if primitive in (reshaped, broadcast) and x.primitive is primitive:
            return (self.reshape if primitive is reshaped else self.broadcast)(x.operands[0], op.shape)
        if primitive is transposed and x.primitive is transposed:
            axes = tuple(x.params["axes"][i] for i in op.params["axes"])
            return self.apply(transposed, x.operands, op.shape, op.dtype, {"axes": axes})
        if primitive is transposed and op.params["axes"] == tuple(range(len(op.shape))):
            return x
        if primitive in (reshaped, broadcast) and x.shape == op.shape:
            return x
        if primitive.kind == "reduction" and op.size == x.size > 0:
            return self.reshape(x, op.shape)
        return None

    def _before_broadcasting(self, op: Op, primitive: Primitive) -> Op | None:
        """Compute on the few distinct entries, and repeat the result afterwards."""
        sources = tuple([x.operands[0] if x.primitive is broadcast else x for x in op.operands])
        if sources == op.operands:
            return None
        return self.broadcast(self.apply(primitive, sources, _broadcast_shape(sources), op.dtype, op.params), op.shape)

    def _algebra(self, op: Op, primitive: Primitive) -> Op | None:
        x, y = op.operands[0], op.operands[-1]
        first = x.value if self._reads_constants and not x.shape else None
        last = y.value if self._reads_constants and not y.shape else None
        if primitive is multiply and first == 1:
            return y
        if primitive in (multiply, divide, power) and last == 1:
            return x
        if primitive is power and last == 2:
            return self.elementwise(multiply, x, x)
        if primitive is divide and last is not None and 1 < abs(last) < 2**60 and abs(math.frexp(last)[0]) == 0.5:
            return self.elementwise(multiply, x, self.constant(1 / last, op.dtype))
        if primitive is negative and x.primitive is negative:
            return x.operands[0]
        if primitive is cast and (x.dtype == op.dtype or op.params["dtype"] != op.dtype):
            return self.cast(x, op.dtype)
        if primitive is select and first is not None:
            return self.broadcast(op.operands[1 if first else 2], op.shape)
        return self._without_inner_choices(op) if primitive is select else None

    def _without_inner_choices(self, op: Op) -> Op | None:
        """A choice inside a choice on the same condition has already been made."""
        condition, *branches = op.operands
        chosen = [
            branch.operands[i] if branch.primitive is select and branch.operands[0] is condition else branch
            for i, branch in enumerate(branches, 1)
        ]
        return None if chosen == branches else self.broadcast(self.elementwise(select, condition, *chosen), op.shape)


def _broadcast_shape(operands: tuple[Op, ...]) -> Shape:
    shapes = {x.shape for x in operands}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
