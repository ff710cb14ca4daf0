"""A program as machine code, and the frames that run it."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from autodiff.compiler.backends import Frame, Streams
from autodiff.compiler.ir import Program, copy
from autodiff.compiler.native import machine
from autodiff.compiler.native.expand import expanded
from autodiff.compiler.native.kernels import AddRows, ByNumPy, Clear, Fused, Kernel, Product, TakeRows
from autodiff.compiler.native.llvm import INDEX, Code, Vector
from autodiff.compiler.native.loops import FusedWriter
from autodiff.compiler.native.matmul import write_product
from autodiff.compiler.native.memory import ALIGNMENT, Layout
from autodiff.compiler.native.rows import write_add_rows, write_take_rows
from autodiff.compiler.native.schedule import Schedule
from autodiff.compiler.native.tiles import address
from autodiff.compiler.native.views import View
from autodiff.compiler.numpy.backend import Printed, store
from autodiff.ops.products import matrix_product

_LONGEST_FUNCTION = 10_000  # lines
_WRITERS: dict[type, Callable[[Code, Any, int], None]] = {
    Fused: lambda code, kernel, vector_bytes: FusedWriter(code, kernel, vector_bytes).write(),
    Clear: lambda code, kernel, _: code.clear(address(code, kernel.writes[0]), kernel.writes[0].buffer.nbytes),
    Product: write_product,
    TakeRows: write_take_rows,
    AddRows: write_add_rows,
}


def _write_segment(code: Code, kernels: Iterable[Kernel], width: int) -> str:
    """A function that runs the kernels. A long one comes in parts, or its values would overflow the stack."""
    parts, start = [code.fresh("segment")], len(code.lines)
    code.begin_function(parts[0])
    for kernel in kernels:
        if len(code.lines) - start > _LONGEST_FUNCTION:
            code.end_function()
            parts.append(code.fresh("segment"))
            start = len(code.lines)
            code.begin_function(parts[-1])
        _WRITERS[type(kernel)](code, kernel, width)
        code.end_long_block()
    code.end_function()
    if len(parts) == 1:
        return parts[0]
    code.begin_function(whole := code.fresh("segment"))
    for part in parts:
        _call(code, part, 1)
    code.end_function()
    return whole


def _call(code: Code, function: str, status: int) -> None:
    """Leave with `status` if the function fails."""
    returned = code.call("i64", function, "ptr %memory", external=False)
    code.return_if(Vector(code, returned, INDEX, 1).differs(0), status)


class Executable:
    def __init__(self, program: Program) -> None:
        self.program, width = program, machine.vector_bytes()
        given = [*program.inputs, *program.constants, *(op for stage in program.stages for op in stage.items)]
        self.homes = {op: View.fresh(op.shape, op.dtype) for op in given}
        self.homes.update((op, View.fresh(op.shape, op.dtype, borrowed=True)) for op in program.borrowed)
        self.schedules = [Schedule(expanded(*both), self.homes, width) for both in zip(program.stages, program.steps)]

        layout = Layout()
        # The loop's own variables: the rounds, each stage's repeats, and where each stream has got to.
        streams = sum(len(stage.items) + len(stage.outputs) for stage in program.stages)
        self.counters = View.fresh((1 + len(program.stages) + streams,), INDEX)
        outputs = (view for schedule in self.schedules for view in schedule.outputs)
        layout.keep(view.buffer for view in (self.counters, *self.homes.values(), *outputs))
        layout.share(self.schedules)
        self.size = layout.size

        code = Code()
        self.segments = [self._write_stage(code, schedule, width) for schedule in self.schedules]
        self.is_all_native = all(len(segments) == 1 and isinstance(segments[0], str) for segments in self.segments)
        if program.loops and self.is_all_native:
            self._write_loop(code)
        self.code = machine.MachineCode(code.text())

    def _write_stage(self, code: Code, schedule: Schedule, width: int) -> list[str | Kernel]:
        """The names of its native functions, and between them the kernels that NumPy runs."""
        segments: list[str | Kernel] = []
        for by_numpy, group in itertools.groupby(schedule.kernels, lambda kernel: type(kernel) is ByNumPy):
            kernels = list(group)
            segments += kernels if by_numpy else [_write_segment(code, kernels, width)]
        return segments

    def _write_loop(self, code: Code) -> None:
        """`Frame.loop`, in machine code."""
        code.begin_function("loop")
        counters = address(code, self.counters)
        slots = (code.offset(counters, i, 8) for i in itertools.count())
        rounds, *repeats = (code.load(next(slots), INDEX).name for _ in range(1 + len(self.schedules)))
        streams = [
            [
                [(view, next(slots)) for view in views]
                for views in ([self.homes[x] for x in stage.items], schedule.outputs)
            ]
            for stage, schedule in zip(self.program.stages, self.schedules)
        ]

        def next_row(view: View, slot: str) -> tuple[str, int]:
            row, size = code.value(f"load ptr, ptr {slot}"), math.prod(view.shape) * view.dtype.itemsize
            code.lines.append(f"store ptr {code.offset(row, size)}, ptr {slot}")
            return row, size

        def call(stage: int, _: Any) -> None:
            items, outputs = streams[stage]
            for view, slot in items:
                code.copy(address(code, view), *next_row(view, slot))
            _call(code, str(self.segments[stage][0]), stage + 1)
            for view, slot in outputs:
                row, size = next_row(view, slot)
                code.copy(row, address(code, view), size)

        def one_round(_: Any) -> None:
            for stage, count in enumerate(repeats):
                code.loop(count, functools.partial(call, stage))

        code.loop(rounds, one_round)
        code.end_function()

    def frame(self, constants: list[np.ndarray], borrowed: Sequence[np.ndarray]) -> Frame:
        return NativeFrame(self, constants, borrowed)


class NativeFrame(Frame):
    def __init__(self, executable: Executable, constants: list[np.ndarray], borrowed: Sequence[np.ndarray]) -> None:
        program, homes = executable.program, executable.homes
        block = np.zeros(executable.size + ALIGNMENT, np.uint8)
        self._memory = block[-block.ctypes.data % ALIGNMENT :]
        self._address = ctypes.c_void_p(self._memory.ctypes.data)
        self._executable, self._given = executable, (constants, borrowed)
        self._borrowed = {homes[op].buffer: array for op, array in zip(program.borrowed, borrowed)}
        for buffer, array in self._borrowed.items():
            np.ndarray((), np.uint64, self._memory, buffer.offset)[...] = array.ctypes.data
        # The executable may have been made for another program's constants.
        own = dict(zip(program.constants, constants))
        for op, view in homes.items():
            if op.value is not None:
                self._array(view)[...] = own.get(op, op.value)
        self.inputs = [self._array(homes[op]) for op in program.inputs]
        self.items = [[self._array(homes[op]) for op in stage.items] for stage in program.stages]
        self.outputs = [[self._array(view) for view in schedule.outputs] for schedule in executable.schedules]
        calls = [[self._call(segment) for segment in segments] for segments in executable.segments]
        self.run = [each[0] if executable.is_all_native else functools.partial(_in_turn, each) for each in calls]

    def _array(self, view: View) -> np.ndarray:
        size, is_borrowed = view.dtype.itemsize, view.buffer.borrowed
        memory, offset = (self._borrowed[view.buffer], 0) if is_borrowed else (self._memory, view.buffer.offset)
        if 0 in view.shape:
            return np.empty(view.shape, view.dtype)
        return np.ndarray(view.shape, view.dtype, memory, offset + view.start * size, [n * size for n in view.strides])

    def _call(self, segment: str | Kernel) -> Callable[[], Any]:
        if isinstance(segment, str):
            return functools.partial(self._executable.code.functions[segment], self._address)
        op, operands, result = segment.op, list(map(self._array, segment.reads)), self._array(segment.writes[0])
        if op.primitive is matrix_product:
            return functools.partial(np.matmul, *operands, out=result)
        if op.primitive is copy:
            return functools.partial(operator.setitem, result, ..., *operands)
        return lambda: store([result], [np.asarray(op.primitive.compute(*operands, **op.params))])

    def loop(self, rounds: int, repeats: Sequence[int], items: Streams, outputs: Streams) -> None:
        if not self._executable.is_all_native:
            return super().loop(rounds, repeats, items, outputs)
        addresses = (stream.ctypes.data for both in zip(items, outputs) for streams in both for stream in streams)
        self._array(self._executable.counters)[...] = [rounds, *repeats, *addresses]
        if status := self._executable.code.functions["loop"](self._address):
            self.fail(status - 1)

    def fail(self, stage: int) -> None:
        """Machine code says only that a check failed. NumPy takes the same step, and raises what eager code would."""
        twin = Printed(self._executable.program).frame(*self._given)
        for place, numbers in zip([*twin.inputs, *twin.items[stage]], [*self.inputs, *self.items[stage]]):
            place[...] = numbers
        twin.run[stage]()
        raise ValueError("A check in compiled code failed by no more than a rounding error. Keep clear of its bound.")


@np.errstate(all="ignore")
def _in_turn(calls: list[Callable[[], Any]]) -> int:
    """The first status that is not 0. Ctrl-C acts only in Python code, and from the first update on there is none."""
    return next(filter(None, filter(int.__instancecheck__, map(operator.call, calls))), 0)
