"""Cutting a stage into kernels. Each elementwise op joins the latest kernel of its shape, if its operands are ready."""

from __future__ import annotations

import math
from collections import Counter, defaultdict

from autodiff.compiler.ir import Op, Stage, copy
from autodiff.compiler.native.kernels import AddRows, ByNumPy, Clear, Fused, Kernel, Product, TakeRows
from autodiff.compiler.native.loops import COMBINE
from autodiff.compiler.native.lowerings import is_native_type, lowering_of
from autodiff.compiler.native.views import Buffer, View
from autodiff.engine.types import Shape
from autodiff.ops.indexing import add_rows, along, sliced, take_rows, unsliced
from autodiff.ops.joining import joined
from autodiff.ops.products import matrix_product
from autodiff.ops.shapes import broadcast, reshaped, transposed
from autodiff.ops.writing import put

# In bytes of one operand times entries of the other's free axis. Above it, BLAS's blocking and threads win.
_LARGEST_NATIVE_PRODUCT = 16_000_000
_COST_OF_TRANSPOSING = 1.0  # an entry, in vector multiplications


class Schedule:
    def __init__(self, stage: Stage, homes: dict[Op, View], vector_bytes: int) -> None:
        """`homes` has the views of the inputs and the constants; it gains those of constants that it lacks."""
        self.kernels: list[Kernel] = []
        self.vector_bytes = vector_bytes
        self._lasting = homes
        self._views: dict[Op, View] = {}
        self._in_registers: dict[Op, int] = {}  # the kernel that computes an op
        self._written: dict[Buffer, int] = {}  # the last kernel that writes a buffer, and that reads it
        self._read: dict[Buffer, int] = {}
        self._latest: dict[Shape, int] = {}
        self._last_to_fail = -1
        replaces = {new: old for old, new in stage.updates.items()}
        steps = stage.steps()
        self._uses_left = Counter([*stage.outputs, *replaces, *(x for op in steps for x in op.operands)])
        self._lying_in: dict[Buffer, list[Op]] = defaultdict(list)
        for op in steps:
            if op.primitive:
                self._uses_left.subtract(op.operands)
                self._add(op, replaces.get(op))
                if op in self._views:
                    self._lying_in[self._views[op].buffer].append(op)
        self.outputs = [self._dense(op, own=True) for op in stage.outputs]
        for old, new in stage.updates.items():
            self._update(self._view(old), new)

    def _add(self, op: Op, replaced: Op | None) -> None:
        assert op.primitive
        primitive, x = op.primitive, op.operands[0]
        if primitive is broadcast:
            self._views[op] = self._view(x).broadcast(op.shape)
        elif primitive is transposed:
            self._views[op] = self._view(x).transposed(op.params["axes"])
        elif primitive is sliced:
            self._views[op] = self._view(x).sliced(op.params["key"])
        elif primitive is reshaped and is_native_type(op.dtype):
            self._views[op] = self._view(x).reshaped(op.shape) or self._dense(x).reshaped(op.shape)  # type: ignore[assignment]
        elif not all(y.size and is_native_type(y.dtype) for y in (op, *op.operands)):
            self._by_numpy(op)
        elif primitive.kind == "elementwise" and lowering_of(op):
            # An update waits for the readers of the old value, so that it can overwrite that.
            self._fuse(op, op.shape, (), self._read.get(self._view(replaced).buffer, 0) if replaced else 0)
        elif primitive in COMBINE and op.dtype.kind != "b":
            self._fuse(op, x.shape, op.params["axis"], 0)
        elif primitive is matrix_product and op.dtype.kind == "f":
            self._multiply(op)
        elif primitive is take_rows:
            self._append(TakeRows(op, [self._dense(x), self._dense(op.operands[1])], [self._fresh(op)]))
        elif primitive is add_rows and op.dtype.kind != "b":
            self._append(Clear(op, [], [self._fresh(op)]))
            self._append(AddRows(op, [self._dense(x), self._dense(op.operands[1])], [self._views[op]]))
        elif primitive is unsliced:
            self._append(Clear(op, [], [self._fresh(op)]))
            self._copy(self._view(x), self._views[op].sliced(op.params["key"]))
        elif primitive is put:
            self._write(op, *op.operands)
        elif primitive is joined:
            whole, edges = self._fresh(op), op.params["edges"]
            for piece, start, stop in zip(op.operands, edges, edges[1:]):
                self._copy(self._view(piece), whole.sliced(along(op.params["axis"], slice(start, stop))))
        else:
            self._by_numpy(op)

    def _write(self, op: Op, x: Op, entries: Op) -> None:
        """In place, if nothing needs the old array but a few of its entries. Those move out first."""
        old = self._view(x)
        needed = {y: None for y in self._lying_in[old.buffer] if self._uses_left[y] or y is entries}
        is_own = x.primitive in (put, unsliced, joined, add_rows) and old.buffer in self._written
        if is_own and 2 * sum(y.size for y in needed) <= x.size:
            for y in needed:
                self._views[y] = self._copy(self._views[y], View.fresh(y.shape, y.dtype))
            self._views[op], self._lying_in[old.buffer] = old, []
        else:
            self._copy(old, self._fresh(op))
        self._copy(self._view(entries), self._views[op].sliced(op.params["key"]))

    def _fresh(self, op: Op) -> View:
        self._views[op] = View.fresh(op.shape, op.dtype)
        return self._views[op]

    def _view(self, op: Op) -> View:
        """Where `op` lies in memory. A fused op is only stored once somebody asks."""
        if op.primitive is None:
            return self._lasting.get(op) or self._lasting.setdefault(op, View.fresh(op.shape, op.dtype))
        if op not in self._views:
            self._store(op, self._fresh(op))
        return self._views[op]

    def _store(self, op: Op, view: View) -> None:
        index = self._in_registers[op]
        kernel = self.kernels[index]
        assert isinstance(kernel, Fused)
        kernel.stores.append((op, view))
        self._written[view.buffer] = index

    def _dense(self, op: Op, own: bool = False) -> View:
        """With `own`, not in an input either, since an update may overwrite that."""
        view = self._view(op)
        if view.is_dense and not (own and view.buffer not in self._written):
            return view
        return self._copy(view, View.fresh(op.shape, op.dtype))

    def _append(self, kernel: Kernel) -> None:
        self._read.update((view.buffer, len(self.kernels)) for view in kernel.reads)
        self._written.update((view.buffer, len(self.kernels)) for view in kernel.writes)
        self.kernels.append(kernel)

    def _copy(self, source: View, target: View) -> View:
        x = Op(source.shape, source.dtype)
        if 0 not in target.shape and is_native_type(x.dtype):
            kernel = Fused(target.shape)
            kernel.loads[x] = source.broadcast(target.shape)
            kernel.stores.append((x, target))
            self._append(kernel)
        else:
            self._append(ByNumPy(Op(x.shape, x.dtype, copy, (x,)), [source], [target]))
        return target

    def _by_numpy(self, op: Op) -> None:
        self._append(ByNumPy(op, [self._view(x) for x in op.operands], [self._fresh(op)]))
        if op.primitive is not matrix_product:
            self._last_to_fail = len(self.kernels) - 1

    def _fuse(self, op: Op, shape: Shape, axes: Shape, earliest: int) -> None:
        for x in op.operands:
            if x in self._in_registers and x.shape == shape:
                earliest = max(earliest, self._in_registers[x])
            elif not x.is_literal:
                earliest = max(earliest, self._written.get(self._view(x).buffer, -1) + 1)
        index = self._latest.get(shape, -1)
        kernel = self.kernels[index] if index >= earliest else None
        if not isinstance(kernel, Fused) or not kernel.has_room(axes):
            index = self._latest[shape] = len(self.kernels)
            self.kernels.append(kernel := Fused(shape))
        for x in op.operands:
            if self._in_registers.get(x) != index and not x.is_literal:
                view = kernel.loads[x] = self._view(x).broadcast(shape)
                self._read[view.buffer] = max(index, self._read.get(view.buffer, 0))
        kernel.ops.append(op)
        if axes:
            kernel.axes = axes
            kernel.stores.append((op, self._fresh(op)))
            self._written[self._views[op].buffer] = index
        else:
            self._in_registers[op] = index
        if op.primitive and op.primitive.may_raise:
            self._last_to_fail = max(self._last_to_fail, index)

    def _multiply(self, op: Op) -> None:
        a, b = map(self._view, op.operands)
        *batch, rows, columns = op.shape
        inner, lanes = a.shape[-1], self.vector_bytes // op.dtype.itemsize
        if rows * inner * columns * op.dtype.itemsize > _LARGEST_NATIVE_PRODUCT:
            a, b = (x if x.is_dense or x.swapped().is_dense else self._dense(y) for x, y in zip((a, b), op.operands))
            return self._append(ByNumPy(op, [a, b], [self._fresh(op)]))

        def cost(rows: int, right: View) -> float:
            """Vectors run along the right operand's rows, so those have to be dense."""
            packing = 0 if right.strides[-1] == 1 else inner * right.shape[-1] * _COST_OF_TRANSPOSING
            return float(rows * inner * math.ceil(right.shape[-1] / lanes) + packing)

        # (b.T @ a.T).T is the same product, and may fill the vectors better.
        flipped = cost(columns, a.swapped()) + rows * columns * _COST_OF_TRANSPOSING < cost(rows, b)
        a, b = (b.swapped(), a.swapped()) if flipped else (a, b)
        if b.strides[-1] != 1:
            b = self._copy(b, View.fresh(b.shape, b.dtype))
        result = View.fresh((*batch, a.shape[-2], b.shape[-1]), op.dtype)
        self._append(Product(op, [x.broadcast((*batch, *x.shape[-2:])) for x in (a, b)], [result]))
        self._views[op] = self._copy(result.swapped(), self._fresh(op)) if flipped else result

    def _update(self, home: View, new: Op) -> None:
        """Write over the old value where it is computed, if nothing still needs it and nothing can fail any more."""
        index = self._in_registers.get(new, -1)
        if index > self._last_to_fail and self._read.get(home.buffer, -1) <= index:
            reads = [view for view in self.kernels[index].reads if view.buffer is home.buffer]
            if all(view == home for view in reads):
                return self._store(new, home)
        self._copy(self._view(new), home)
