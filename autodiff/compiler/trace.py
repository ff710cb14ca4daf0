"""Tracing: run a function once on nodes, and read its graph as a program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from autodiff.compiler.ir import Op, Program, Stage, copy
from autodiff.compiler.native.lowerings import has_lowering
from autodiff.compiler.simplify import Builder
from autodiff.engine.definitions import can_be_spelled_out, spelled_out
from autodiff.engine.graph import interpret, ordered
from autodiff.engine.modes import changed_mode
from autodiff.engine.node import Node, dtype_of, next_serial
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function, Primitive
from autodiff.engine.traces import Trace
from autodiff.engine.variables import as_users, leaf, node_of, variable
from autodiff.errors import ShapeError
from autodiff.ops.casting import cast
from autodiff.ops.checks import check
from autodiff.ops.choosing import select
from autodiff.ops.indexing import position
from autodiff.ops.joining import joined
from autodiff.ops.products import matrix_product
from autodiff.ops.writing import put
from autodiff.transforms.tracing import Graph, trace


class Tracer:
    """Traces one or more stages of a program. Nodes that are older than the tracer are `captured` as inputs.

    With `branches`, a function may test truth values, and the program fails where they come out otherwise.
    """

    has_entry = staticmethod(has_lowering)  # any other primitive is spelled out, if it can be

    def __init__(self, borrowed: Sequence[np.ndarray] = (), branches: bool = False) -> None:
        self.since = next_serial()
        self.builder = Builder()
        self.ops: dict[Node, Op] = {}
        self.captured: dict[Node, Any] = {}  # each with the `Value` or `Tensor` that the program reads it from
        self.stages: list[Stage] = []
        self.placeholders: set[Node] = set()
        self.borrowed = [self.placeholder(x) for x in borrowed]
        self._assume = _assume if branches else None

    def placeholder(self, example: Any) -> Node:
        node: Node = leaf(example)
        self.placeholders.add(node)
        self.ops[node] = Op(node.shape, node.dtype)
        return node

    def run(self, f: Function, placeholders: list[Node]) -> Graph:
        """The graph of `f`, which takes a list with a variable for each placeholder."""
        self.trace = Trace(self.since, captures=True, assume=self._assume)
        return trace(f, [Node.standing_in(variable(node)) for node in placeholders], self.since, self.trace)

    def keep(self, variables: Iterable[Node]) -> None:
        """Capture those of `variables` that the function made itself: they outlive it, so they are no constants."""
        for x in variables:
            if x.primitive is None and x.serial >= self.since and x.node not in self.ops:
                self._operand(x.node, None)

    def add_stage(self, items: list[Node], outputs: list[Any], updates: Mapping[Node, Any]) -> None:
        self.keep(updates)
        news = [as_operand(new) for new in updates.values()]
        results = self.translate([*outputs, *news, *self.trace.checks])
        next_values = {}
        for x, op, new in zip(updates, self.translate(list(updates)), results[len(outputs) :]):
            if x.primitive or x.node in self.placeholders or new.shape != op.shape:
                raise ShapeError("An update must be for a leaf that is no argument, and have that leaf's shape.")
            self.captured[x.node], new = x, self.builder.cast(new, op.dtype)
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
        interpret(ordered(roots, self.since, skip=self.ops), self.ops, self._op_for)
        return [self._operand(node_of(root), None) for root in roots]

    def _op_for(self, node: Node) -> Op:
        if (primitive := node.primitive) is None:
            return self.builder.constant(node.value)
        if can_be_spelled_out(primitive) and not self.has_entry(primitive):
            with changed_mode(traces=(self.trace,)):
                if (defined := spelled_out(node)) is not None:
                    return self.translate([defined])[0]
        operands = tuple(map(self._operand, node.operands, _operand_types(node, primitive)))
        return self.builder.apply(primitive, operands, node.shape, node.dtype, node.params)

    def _operand(self, x: Any, dtype: Any) -> Op:
        if not isinstance(x, Node):
            return self.builder.constant(x, dtype)
        if x not in self.ops:
            self.ops[x], self.captured[x] = Op(x.shape, x.dtype), as_users(x)
        return self.ops[x] if dtype is None else self.builder.cast(self.ops[x], dtype)


def _assume(truths: Any) -> None:
    check(truths != value_of(truths), truths, message="A branch went the other way.")


def _operand_types(node: Node, primitive: Primitive) -> list[Any]:
    """The type that NumPy converted each operand to, so that no back end needs NumPy's rules of promotion."""
    values = node.seen[1:]
    if not primitive.is_declared or primitive.passes_on or primitive in (cast, position):
        return [None] * len(values)
    if primitive is select:
        return [np.dtype(bool), node.dtype, node.dtype]
    if primitive.symbol in ("<", "<=", ">", ">=", "==", "!="):
        common = np.result_type(*values)
        if common.kind == "b" or any(dtype_of(x).kind == "f" for x in values):
            return [common] * 2
        return list(map(_holding, values))  # NumPy compares any two integers exactly
    converts = primitive.kind in ("elementwise", "reduction") or primitive in (joined, matrix_product, put)
    return [node.dtype if converts else None] * len(values)


def _holding(integers: Any) -> Any:
    """int64 where it will do."""
    dtype = np.min_scalar_type(integers) if type(integers) is int else dtype_of(integers)
    fits = np.can_cast(dtype, np.int64) or (type(integers) is int and 0 <= integers < 2**63)
    return np.dtype(np.int64 if fits else float if dtype.kind == "O" else dtype)
