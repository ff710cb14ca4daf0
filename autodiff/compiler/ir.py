"""The compiler's view of a function: a straight list of primitives, with shapes and types but no numbers."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.node import NO_PARAMS, next_serial
from autodiff.engine.primitive import Primitive
from autodiff.engine.types import DType, Shape

# Gives numbers a place of their own.
copy = Primitive("copy", np.array, kind="elementwise")


def in_native_order(dtype: Any) -> Any:
    """Compiled code knows only the machine's order of bytes. Numbers are turned round on the way in and out."""
    return dtype if dtype.isnative else dtype.newbyteorder("=")


class Op:
    """A primitive applied to other ops. With no primitive it is a constant if it has a `value`, else an input."""

    __slots__ = ("dtype", "operands", "params", "primitive", "serial", "shape", "value")

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        primitive: Primitive | None = None,
        operands: tuple[Op, ...] = (),
        params: dict[str, Any] = NO_PARAMS,
        value: Any = None,
    ) -> None:
        self.shape, self.dtype, self.serial = shape, in_native_order(dtype), next_serial()
        self.primitive, self.operands, self.params, self.value = primitive, operands, params, value

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_literal(self) -> bool:
        """Whether this constant is part of the code. Others are data, so changing one compiles nothing anew."""
        value = self.value
        return value is not None and not self.shape and (self.dtype.kind != "f" or not abs(float(value)) % 0.5 > 0)


class Stage(NamedTuple):
    """One function. `items` are its own inputs; `updates` gives inputs of the program their next values."""

    items: list[Op]
    outputs: list[Op]
    updates: dict[Op, Op]
    checks: list[Op]  # ops that may raise

    def steps(self) -> list[Op]:
        """The ops that the results need, operands first. What no result needs is thereby dropped."""
        return ordered([*self.outputs, *self.updates.values(), *self.checks])


def ordered(results: list[Op]) -> list[Op]:
    ops = list(dict.fromkeys(results))
    found = set(ops)
    for op in ops:
        new = [operand for operand in dict.fromkeys(op.operands) if operand not in found]
        found.update(new)
        ops += new
    return sorted(ops, key=lambda op: op.serial)


class Program:
    """Stages that share `inputs`, and also `borrowed` inputs, which are read where they lie.

    Two programs are equal if they differ only in their `constants`, so they can share compiled code.
    """

    def __init__(self, stages: list[Stage], inputs: list[Op], borrowed: list[Op], loops: bool) -> None:
        self.stages, self.inputs, self.borrowed = stages, inputs, borrowed
        self.loops = loops  # whether it will be run by `Frame.loop`
        self.steps = [stage.steps() for stage in stages]
        every = dict.fromkeys([*inputs, *borrowed, *(op for stage in stages for op in stage.items)])
        every.update((op, None) for steps in self.steps for op in steps)
        self.constants = [op for op in every if op.value is not None and not op.is_literal]
        number = {op: i for i, op in enumerate(every)}.__getitem__
        self._key = (
            (len(inputs), len(borrowed), loops),
            tuple(
                (op.shape, op.dtype, op.primitive, *map(number, op.operands), repr(op.params) if op.params else "")
                if op.primitive
                else (op.shape, op.dtype, op.value.tobytes() if op.is_literal else op.value is None)
                for op in every
            ),
            tuple(
                tuple(tuple(map(number, ops)) for ops in (s.items, s.outputs, s.updates, s.updates.values(), s.checks))
                for s in stages
            ),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)
