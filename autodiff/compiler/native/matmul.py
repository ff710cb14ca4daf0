"""Code for a matrix product: a block of the result stays in registers while the inner axis goes by."""

from __future__ import annotations

from autodiff.compiler.native.kernels import Kernel
from autodiff.compiler.native.llvm import Code, Index, Vector
from autodiff.compiler.native.tiles import address


def write_product(code: Code, kernel: Kernel, vector_bytes: int) -> None:
    views = [*kernel.reads, *kernel.writes]
    a, b, c = views
    (*batch, rows, columns), inner, dtype = c.shape, a.shape[-1], c.dtype
    size = dtype.itemsize
    lanes = vector_bytes // size
    accumulators = 24 if vector_bytes == 64 else 12  # of 32 or 16 registers
    vectors = min(-(-columns // lanes), 4 if vector_bytes == 64 else 2)
    tallest = min(rows, accumulators // vectors, 12)
    # A height that divides the rows saves writing the block a second time, but it takes eight sums to hide latency.
    height = next((h for h in range(tallest, 0, -1) if rows % h == 0 and h * vectors >= 8), tallest)

    def block(left: str, right: str, result: str, tall: int, wide: int) -> None:
        spans = [(start, min(lanes, wide - start)) for start in range(0, wide, lanes)]

        def add_outer_product(k: Index, *sums: Vector) -> list[Vector]:
            column, row = code.offset(left, k, a.strides[-1] * size), code.offset(right, k, b.strides[-2] * size)
            pieces = [code.load(code.offset(row, start, size), dtype, width) for start, width in spans]
            factors = (code.load(code.offset(column, i, a.strides[-2] * size), dtype) for i in range(tall))
            pairs = ((factor, piece) for factor in factors for piece in pieces)
            return [factor.pick([0] * piece.lanes).times_plus(piece, s) for (factor, piece), s in zip(pairs, sums)]

        zeros = [code.constant(0, dtype, width) for _ in range(tall) for _, width in spans]
        sums = iter(code.loop(inner, add_outer_product, zeros, unroll_up_to=32 // len(zeros)))
        for i in range(tall):
            for start, _ in spans:
                code.store(next(sums), code.offset(result, i * c.strides[-2] + start, size))

    def matrix(left: str, right: str, result: str) -> None:
        def panel(j: Index, wide: int) -> None:
            source, target = (code.offset(pointer, j, vectors * lanes * size) for pointer in (right, result))

            def rows_of_panel(i: Index, tall: int) -> None:
                first = code.offset(left, i, height * a.strides[-2] * size)
                block(first, source, code.offset(target, i, height * c.strides[-2] * size), tall, wide)

            code.in_blocks(rows, height, rows_of_panel)

        code.in_blocks(columns, vectors * lanes, panel)

    def over_batch(axis: int, pointers: list[str]) -> None:
        if axis == len(batch):
            return matrix(*pointers)

        def one(i: Index) -> None:
            over_batch(axis + 1, [code.offset(p, i, view.strides[axis] * size) for p, view in zip(pointers, views)])

        code.loop(batch[axis], one)

    over_batch(0, [address(code, view) for view in views])
