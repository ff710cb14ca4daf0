"""One version of a compiled function: traced for one kind of arguments, compiled, and given its entry."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.compiler.backends import frame_for
from autodiff.compiler.calling import LARGEST_INTEGER, Entry
from autodiff.compiler.replay import keeping_gradients
from autodiff.compiler.trace import Tracer
from autodiff.engine.graph import ordered
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function
from autodiff.errors import TraceError
from autodiff.guards.captures import Captures, refusing_random_draws
from autodiff.guards.snapshot import Snapshot
from autodiff.ops.arithmetic import multiply, power


class Version:
    """`f`, traced on the arguments' `leaves`. Those for which `varies` is false are settings, and are built in."""

    def __init__(
        self, f: Function, leaves: list[Any], structure: tree.Structure, varies: list[bool], has_updates: bool
    ) -> None:
        self.examples, self.structure, self.has_updates = leaves, structure, has_updates
        self.tracer = tracer = Tracer()
        self.arguments = [tracer.placeholder(x) if varying else x for x, varying in zip(leaves, varies)]
        items = [x for x in self.arguments if isinstance(x, Node)]
        settings = [x for x in self.arguments if not isinstance(x, Node)]
        has_integers = any(type(item.value) is int for item in items)

        with refusing_random_draws(f, "jit", *settings) as captures:
            if has_integers:
                _refuse_integer_keys(captures)
            before = Snapshot(captures)
            returned = tracer.run(f, *tree.unflatten(structure, self.arguments))
        self.is_repeatable = not before.is_out_of_date()  # if not, the next call would compute something else

        self.updates: dict[Node, Any]
        result, self.updates = returned if has_updates else (returned, {})
        results, self.nesting = tree.flatten(result)
        if not all(isinstance(y, Node | np.ndarray | np.generic | float | int | str | None) for y in results):
            raise TraceError("A compiled function can return numbers, arrays and text, in lists, tuples and dicts.")
        self.results = [as_operand(y) if isinstance(y, np.ndarray) else y for y in results]
        if has_integers:
            _refuse_overflow(ordered([*self.results, *self.updates.values()], tracer.since))
        self.captures = Captures(f, *settings)  # anew, since the first call may have set things up
        tracer.keep(self.captures.nodes)
        tracer.add_stage(items, [y for y in self.results if _is_output(y)], self.updates)

    def compiled(self, backend: str) -> Any:
        """A function of the tuple of arguments, which gives the result, or a `Miss` if this version does not apply."""
        frame = frame_for(self.tracer.program(), backend)
        entry, items, outputs = Entry(frame), iter(frame.items[0]), iter(frame.outputs[0])
        entry.unpack("args", self.structure)
        for path, example, x in zip(entry.leaves, self.examples, self.arguments):
            if isinstance(x, Node):
                entry.take(path, example, next(items))
            else:
                entry.expect(path, x)
        for node, place in zip(self.tracer.captured, frame.inputs):
            entry.capture(node, place, node in self.updates)
        entry.watch(self.captures)
        reads = [
            entry.read(next(outputs), getattr(y, "value", y)) if _is_output(y) else entry.refer(y) for y in self.results
        ]
        function = entry.function(entry.pack(self.nesting, iter(reads)))
        return function if self.has_updates else keeping_gradients(function, self.tracer, self.arguments, self.results)


def _is_output(result: Any) -> bool:
    """Other results cannot be written into, so each call can give the same object."""
    return isinstance(result, Node | np.ndarray)


def _refuse_integer_keys(captures: Captures) -> None:
    """A node that stands for an integer is no `int` and equals no key, and nothing would say so."""
    literals = [x for code in captures.codes for x in code.co_consts if isinstance(x, frozenset)]
    tables = [x for x in (*captures.containers, *literals) if isinstance(x, dict | set | frozenset)]
    if captures.users_names & {"isinstance", "type", "get"} or any(int in map(type, table) for table in tables):
        raise TraceError("An integer argument may be looked up, or have its type tested.")


def _refuse_overflow(nodes: list[Node]) -> None:
    """Python's integers grow as far as they need to, and compiled ones have 64 bits."""
    bounds: dict[Node, float] = {}
    for node in nodes:
        if type(node.value) is int:
            sizes = [bounds.get(x, 1) if isinstance(x, Node) else abs(x) for x in node.operands] or [LARGEST_INTEGER]
            bounds[node] = math.prod(sizes) if node.primitive is multiply else sum(sizes)
            if node.primitive is power or bounds[node] >= 2**63:
                raise TraceError("Arithmetic on an integer argument may overflow.")
