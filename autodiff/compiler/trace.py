"""Tracing: run a function once on nodes, and read its graph as a program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autodiff.compiler.program import Op, Program, Stage, copy
from autodiff.compiler.simplify import Builder
from autodiff.errors import ShapeError
from autodiff.graph import ordered
from autodiff.mode import Trace, run
from autodiff.node import Node, leaf, next_serial
from autodiff.operands import as_operand
from autodiff.ops.activations import shortcut
from autodiff.ops.arithmetic import cast, select
from autodiff.ops.indexing import position
from autodiff.ops.joining import joined
from autodiff.ops.products import matrix_product
from autodiff.primitive import Function, Primitive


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
        node: Node = Node.as_key(leaf(example))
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
        results = self.translate([*outputs, *news])
        next_values = {}
        for node, op, new in zip(updates, self.translate(list(updates)), results[len(outputs) :]):
            if node.primitive or node in self.placeholders or new.shape != op.shape:
                raise ShapeError("An update must be for a leaf that is no argument, and have that leaf's shape.")
            new = self.builder.cast(new, op.dtype)
            # An input, or a view of one, might be overwritten before it is read.
            is_computed = new.primitive and new.primitive.kind != "structural"
            next_values[op] = new if is_computed else self.builder.elementwise(copy, new)
        self.stages.append(Stage([self.ops[item] for item in items], results[: len(outputs)], next_values))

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
            types = _operand_types(node, primitive)
            operands = tuple(map(self._operand, node.operands, types))
            self.ops[node] = self.builder.apply(primitive, operands, node.shape, node.dtype, node.params)
        return [self._operand(root, None) for root in roots]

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
    if primitive is select:
        return [np.dtype(bool), node.dtype, node.dtype]
    if primitive.symbol in ("<", "<=", ">", ">=", "==", "!="):
        common = np.result_type(*values)
        return [np.dtype(np.int64) if common.kind in "iu" and common.itemsize < 8 else common] * 2
    converts = primitive.kind in ("elementwise", "reduction") or primitive in (joined, matrix_product)
    return [node.dtype if converts and primitive not in (cast, position, shortcut) else None] * len(values)
