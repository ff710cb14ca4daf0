"""Code for taking rows by number, and for adding them back."""

from __future__ import annotations

import math
from collections.abc import Callable

from autodiff.compiler.native.kernels import Kernel
from autodiff.compiler.native.llvm import INDEX, Code, Index
from autodiff.compiler.native.tiles import address
from autodiff.compiler.native.views import View


def _for_each_row(code: Code, numbers: View, table: View, listed: View, body: Callable[[str, str, int], None]) -> None:
    """`body(the numbered row of the table, the next row of the list, entries in a row)`."""
    entries = math.prod(table.shape[1:])
    stride = entries * table.dtype.itemsize
    numbers_at, table_at, listed_at = (address(code, view) for view in (numbers, table, listed))

    def one(i: Index) -> None:
        row = code.load(code.offset(numbers_at, i, numbers.dtype.itemsize), numbers.dtype).to(INDEX)
        # The number has been checked already. Staying inside the table should not have to rest on that.
        row = row.call("umin", table.shape[0] - 1)
        body(code.offset(table_at, row.name, stride), code.offset(listed_at, i, stride), entries)

    code.loop(math.prod(numbers.shape), one)


def write_take_rows(code: Code, kernel: Kernel, vector_bytes: int) -> None:
    (table, numbers), (taken,) = kernel.reads, kernel.writes
    size = table.dtype.itemsize
    _for_each_row(code, numbers, table, taken, lambda row, target, entries: code.copy(target, row, entries * size))


def write_add_rows(code: Code, kernel: Kernel, vector_bytes: int) -> None:
    (added, numbers), (table,) = kernel.reads, kernel.writes
    lanes = vector_bytes // table.dtype.itemsize

    def add(row: str, source: str, entries: int) -> None:
        def piece(i: Index, width: int) -> None:
            at, new = code.offset(row, i, vector_bytes), code.offset(source, i, vector_bytes)
            code.store(code.load(at, table.dtype, width) + code.load(new, table.dtype, width), at)

        code.in_blocks(entries, lanes, piece)

    _for_each_row(code, numbers, table, added, add)
