"""A trace is a `jit` or a `vmap` at work: the graph that it sees will be replayed on other numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autodiff.engine.graph import interpret, ordered
from autodiff.engine.node import Node
from autodiff.engine.primitive import Primitive
from autodiff.errors import LimitError, TraceError

MOST_TRACED = 1_000_000  # operations; each takes a few kilobytes to compile
FIXED, CAPTURED, GIVEN = range(3)  # what a node's numbers come from, at the most


class Trace:
    """Nodes from before serial number `since` are read afresh by each replay, if it `captures`.

    If replays can tell that a branch goes the other way, `assume(node)` makes them check a node's truth values.
    """

    def __init__(self, since: int, captures: bool = False, assume: Callable[[Any], None] | None = None) -> None:
        self.since, self.captures, self.assume = since, captures, assume
        self.sources: dict[Node, int] = {}
        self.nodes: list[Node] = []
        self.checks: list[Node] = []  # those that a replay has to compute though no result needs them
        self.length = 0  # with that of the traces inside it
        self.has_raised: str | None = None  # the name of an operation that did, for the numbers that it had
        self.refusal: TraceError | None = None  # from another thread

    def source_of(self, x: Node) -> int:
        def known(node: Node) -> int:
            return self.sources.get(node, CAPTURED if self.captures else FIXED) if isinstance(node, Node) else FIXED

        unknown = ordered([x], self.since, skip=self.sources)
        interpret(unknown, self.sources, lambda node: max(map(known, node.operands), default=FIXED))
        return known(x.node)

    def join(self, node: Node, outermost: Trace) -> None:
        self.nodes.append(node)
        if node.primitive and node.primitive.may_raise:
            self.checks.append(node)
        outermost.length += 1
        if outermost.length > MOST_TRACED:
            raise LimitError(
                f"This function takes over {MOST_TRACED:,} operations, the most that jit and vmap record. Python's "
                "loops are unrolled.\nCompile one step and call it from the loop, or run the function as it is."
            )

    def note_error(self, primitive: Primitive, operands: list[Any]) -> None:
        if primitive.may_raise and any(isinstance(x, Node) and self.source_of(x) for x in operands):
            self.has_raised = primitive.name
