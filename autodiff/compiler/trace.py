"""Tracing: run a function once on nodes, and read its graph as a program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autodiff.compiler.ir import Op, Program, Stage, copy
from autodiff.compiler.simplify import Builder
from autodiff.engine.graph import ordered
from autodiff.engine.modes import Trace, changed_mode, run
from autodiff.engine.node import Node, dtype_of, leaf, next_serial
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function, Primitive
from autodiff.errors import ShapeError
from autodiff.ops.arithmetic import cast
from autodiff.ops.checks import check
from autodiff.ops.choosing import select
from autodiff.ops.indexing import position
from autodiff.ops.joining import joined
from autodiff.ops.kinks import bend
from autodiff.ops.logits import shortcut
from autodiff.ops.products import matrix_product


class Tracer:
    """Traces one or more stages of a program. Nodes that are older than the tracer are `captured` as inputs."""

    def __init__(self, borrowed: Sequence[Any] = ()) -> None:
        self.since = next_serial()
        self.builder = Builder()
        self.ops: dict[Node, Op] = {}
        self.captured: list[Node] = []
        self.stages: list[Stage] = []
        self.placeholders: set[Node] = set()
        self.borrowed = [self.placeholder(x) for x in borrowed]

    def placeholder(self, example: Any) -> Node:
        node: Node = Node.standing_in(leaf(example))
        self.placeholders.add(node)
        self.ops[node] = Op(node.shape, node.dtype)
        return node

    def run(self, f: Function, *args: Any) -> Any:
        def varies(node: Node) -> bool:
            return node.serial < self.since or node in self.placeholders

        self._trace = Trace(varies)
        with np.errstate(all="ignore"):
            return run(f, args, self.since, traces=(self._trace,), no_grad=False)

    def keep(self, nodes: Iterable[Node]) -> None:
        """Capture those of `nodes` that the function made itself: they outlive it, so they are no constants."""
        for node in nodes:
            if node.primitive is None and node.serial >= self.since and node not in self.ops:
                self._operand(node, None)

    def add_stage(self, items: list[Node], outputs: list[Any], updates: dict[Node, Any]) -> None:
        self.keep(updates)
        news = [as_operand(new) for new in updates.values()]
        results = self.translate([*outputs, *news, *self._trace.checks])
        next_values = {}
        for node, op, new in zip(updates, self.translate(list(updates)), results[len(outputs) :]):
            if node.primitive or node in self.placeholders or new.shape != op.shape:
                raise ShapeError("An update must be for a leaf that is no argument, and have that leaf's shape.")
            new = self.builder.cast(new, op.dtype)
            # An input, or a view of one, might be overwritten before it is read.
            is_computed = new.primitive and new.primitive.kind != "structural"
            next_values[op] = new if is_computed else self.builder.elementwise(copy, new)
        checks = results[len(outputs) + len(news) :]
        self.stages.append(Stage([self.ops[item] for item in items], results[: len(outputs)], next_values, checks))

    def program(self, loops: bool = False) -> Program:
        inputs, borrowed = ([self.ops[node] for node in nodes] for nodes in (self.captured, self.borrowed))
        return Program(self.stages, inputs, borrowed, loops)

    @np.errstate(all="ignore")
    def translate(self, roots: list[Any]) -> list[Op]:
        for node in ordered(roots, self.since, skip=self.ops):
            primitive = node.primitive
            if primitive is None:
                self.ops[node] = self.builder.constant(node.value)
                continue
            if (spelled_out := self.spelled_out(node, primitive.definition)) is not None:
                (self.ops[node],) = self.translate([spelled_out])
                continue
            types = _operand_types(node, primitive)
            operands = tuple(map(self._operand, node.operands, types))
            self.ops[node] = self.builder.apply(primitive, operands, node.shape, node.dtype, node.params)
        return [self._operand(root, None) for root in roots]

    def spelled_out(self, node: Node, definition: Function | None) -> Any:
        """`node` once more, in the primitives of its definition."""
        if definition is None:
            return None
        with changed_mode(traces=(self._trace,), no_grad=False, lines=None):
            return definition(*node.operands, **node.params)

    def _operand(self, x: Any, dtype: Any) -> Op:
        if not isinstance(x, Node):
            return self.builder.constant(x, dtype)
        if x not in self.ops:
            self.ops[x] = Op(x.shape, x.dtype)
            self.captured.append(x)
        return self.ops[x] if dtype is None else self.builder.cast(self.ops[x], dtype)


def _operand_types(node: Node, primitive: Primitive) -> list[Any]:
    """The type that NumPy converted each operand to, so that no back end needs NumPy's rules of promotion."""
    values = node.seen[1:]
    if not primitive.is_declared or primitive in (cast, position, check, shortcut, bend):
        return [None] * len(values)
    if primitive is select:
        return [np.dtype(bool), node.dtype, node.dtype]
    if primitive.symbol in ("<", "<=", ">", ">=", "==", "!="):
        common = np.result_type(*values)
        if common.kind == "b" or any(dtype_of(x).kind == "f" for x in values):
            return [common] * 2
        return list(map(_holding, values))  # NumPy compares any two integers exactly
    converts = primitive.kind in ("elementwise", "reduction") or primitive in (joined, matrix_product)
    return [node.dtype if converts else None] * len(values)


def _holding(integers: Any) -> Any:
    """int64 where it will do."""
    dtype = np.min_scalar_type(integers) if type(integers) is int else dtype_of(integers)
    fits = np.can_cast(dtype, np.int64) or (type(integers) is int and 0 <= integers < 2**63)
    return np.dtype(np.int64 if fits else float if dtype.kind == "O" else dtype)
