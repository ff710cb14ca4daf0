"""One version of a compiled function: traced for one kind of arguments, compiled, and given its entry."""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff import tree
from autodiff.compiler.backends import frame_for
from autodiff.compiler.calling import Entry
from autodiff.compiler.replay import keeping_gradients
from autodiff.compiler.trace import Tracer
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function
from autodiff.errors import TraceError
from autodiff.guards import guarding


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

        with guarding(f, "jit", *settings) as self.guards:
            returned = tracer.run(f, *tree.unflatten(structure, self.arguments))
        self.guards.require_known()
        self.is_repeatable = not self.guards.changed  # if not, the next call may compute something else

        self.updates: dict[Node, Any]
        result, self.updates = returned if has_updates else (returned, {})
        results, self.nesting = tree.flatten(result)
        if not all(isinstance(y, Node | np.ndarray | np.generic | float | int | str | None) for y in results):
            raise TraceError("A compiled function can return numbers, arrays and text, in lists, tuples and dicts.")
        self.results = [as_operand(y) if isinstance(y, np.ndarray) else y for y in results]
        tracer.keep(self.guards.nodes)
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
        entry.fresh += self.guards.conditions(entry.refer)
        reads = [
            entry.read(next(outputs), getattr(y, "value", y)) if _is_output(y) else entry.refer(y) for y in self.results
        ]
        function = entry.function(entry.pack(self.nesting, iter(reads)))
        return function if self.has_updates else keeping_gradients(function, self.tracer, self.arguments, self.results)


def _is_output(result: Any) -> bool:
    """Other results cannot be written into, so each call can give the same object."""
    return isinstance(result, Node | np.ndarray)
