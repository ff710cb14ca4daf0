"""Code for a fused kernel: loops over tiles, with the reduced axes innermost."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from autodiff.compiler.ir import Op
from autodiff.compiler.native.axes import loop_axes
from autodiff.compiler.native.kernels import Fused
from autodiff.compiler.native.llvm import Code, Index, Vector
from autodiff.compiler.native.lowerings import lowering_of, maximum, minimum
from autodiff.compiler.native.tiles import address, filled_out, fold, load_tile, store_tile, tile_extents
from autodiff.compiler.native.views import View
from autodiff.engine.primitive import Function, Primitive
from autodiff.ops.reductions import greatest, least, reduced_shape, total

COMBINE: dict[Primitive | None, Callable[[Vector, Vector], Vector]] = {
    total: operator.add,
    greatest: maximum,
    least: minimum,
}
_LONGEST_FLOAT32_SUM = 256  # additions in a row; longer sums are kept in float64


def _is_reduction(op: Op) -> bool:
    return op.primitive in COMBINE


def _neutral(op: Op) -> Any:
    if op.primitive is total:
        return 0
    lowest, highest = (
        (-math.inf, math.inf) if op.dtype.kind == "f" else (np.iinfo(op.dtype).min, np.iinfo(op.dtype).max)
    )
    return lowest if op.primitive is greatest else highest


class FusedWriter:
    """`views`, `axes.strides` and the pointers that the loops hand down all list the loads first, then the stores."""

    def __init__(self, code: Code, kernel: Fused, vector_bytes: int) -> None:
        self.code, self.kernel = code, kernel
        self.reductions = [op for op in kernel.ops if _is_reduction(op)]
        self.views = [*kernel.loads.values(), *(self._over_whole_shape(op, view) for op, view in kernel.stores)]
        self.loads = {op: v for v, op in enumerate(kernel.loads)}
        self.stores = [(op, v) for v, (op, _) in enumerate(kernel.stores, len(kernel.loads))]
        self.axes = loop_axes(kernel.shape, kernel.axes, self.views)
        self.tile = tile_extents(tuple(self.axes.sizes), self._lanes(vector_bytes), self.axes.transposing())

    def _over_whole_shape(self, op: Op, view: View) -> View:
        """A reduction's result stands still along the reduced axes."""
        kept = view.reshaped(reduced_shape(self.kernel.shape, self.kernel.axes, True)) if _is_reduction(op) else view
        assert kept
        return kept.broadcast(self.kernel.shape)

    def _lanes(self, vector_bytes: int) -> int:
        """Several vectors at once hide latency, but they multiply the code, so long kernels take fewer."""
        kernel, sizes = self.kernel, self.axes.sizes
        widest = max([view.dtype.itemsize for view in self.views] + [op.dtype.itemsize for op in kernel.ops])
        in_a_vector = vector_bytes // widest
        is_flat = len(sizes) == 1 and not kernel.axes and sizes[0] > 4 * in_a_vector
        return min(64, (2 if is_flat or len(kernel.ops) > 12 else 4) * in_a_vector)

    def write(self) -> None:
        kept = [i for i, reduced in enumerate(self.axes.reduced) if not reduced]
        self._loops(kept, [address(self.code, view) for view in self.views], list(self.tile), [], self._reduce)

    def _loops(self, axes: list[int], pointers: list[str], extents: list[int], carried: Any, body: Function) -> Any:
        if not axes:
            return body(pointers, extents, carried)
        axis, step = axes[0], self.tile[axes[0]]

        def at(i: Index, extent: int, carried: Any) -> Any:
            moved = [
                self.code.offset(pointer, i, step * strides[axis] * view.dtype.itemsize)
                for pointer, strides, view in zip(pointers, self.axes.strides, self.views)
            ]
            return self._loops(axes[1:], moved, [*extents[:axis], extent, *extents[axis + 1 :]], carried, body)

        count, rest = divmod(self.axes.sizes[axis], step)
        carried = self.code.loop(count, lambda i, *carried: at(i, step, carried), carried)
        return at(count, rest, carried) if rest else carried

    def _reduce(self, pointers: list[str], extents: list[int], carried: Any) -> list[Vector]:
        """One tile of the results."""
        axes = [i for i, reduced in enumerate(self.axes.reduced) if reduced]
        is_long = math.prod(self.axes.sizes[i] / self.tile[i] for i in axes) > _LONGEST_FLOAT32_SUM
        types = [np.dtype(float) if is_long and op.dtype.kind == "f" else op.dtype for op in self.reductions]
        starts = [self.code.constant(_neutral(op), t, math.prod(extents)) for op, t in zip(self.reductions, types)]

        def accumulate(pointers: list[str], short: list[int], totals: list[Vector]) -> list[Vector]:
            values, results = self._compute(pointers, short), []
            for op, so_far, start in zip(self.reductions, totals, starts):
                x = filled_out(values[op].to(so_far.dtype), short, extents, _neutral(op))
                results.append(x if so_far is start else COMBINE[op.primitive](so_far, x))
            return results

        totals = dict(zip(self.reductions, self._loops(axes, pointers, extents, starts, accumulate)))
        left = [1 if reduced else extent for extent, reduced in zip(extents, self.axes.reduced)]
        for op, v in self.stores:
            if op in totals:
                result = fold(totals[op], extents, axes, COMBINE[op.primitive])
                store_tile(result.to(op.dtype), pointers[v], left, self.axes.strides[v])
        return []

    def _compute(self, pointers: list[str], extents: list[int]) -> dict[Op, Vector]:
        """One tile of every elementwise op; for a reduction, of its operand. All loads come before any store."""
        lanes = math.prod(extents)
        values: dict[Op, Vector] = {}

        def value(op: Op) -> Vector:
            if op in self.loads and op not in values:
                v = self.loads[op]
                values[op] = load_tile(self.code, pointers[v], op.dtype, extents, self.axes.strides[v])
            return values.get(op) or self.code.constant(op.value, op.dtype, lanes)

        for op in self.kernel.ops:
            operands = [value(x) for x in op.operands]
            lowering = None if _is_reduction(op) else lowering_of(op)
            values[op] = lowering(*operands, **op.params) if lowering else operands[0]
        for x, v in [(value(op), v) for op, v in self.stores if not _is_reduction(op)]:
            store_tile(x, pointers[v], extents, self.axes.strides[v])
        return values
