"""A function as it ran on one kind of arguments and along one path: traced, compiled, and given its entry."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.compiler.backends import frame_for
from autodiff.compiler.calling import Entry
from autodiff.compiler.replay import keeping_gradients
from autodiff.compiler.trace import Tracer
from autodiff.engine.modes import changed_mode
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.variables import node_of
from autodiff.errors import Refusal, TraceError
from autodiff.guards import guarding
from autodiff.naming import parameter_names
from autodiff.ops.checks import check
from autodiff.ops.comparisons import equal, isinf
from autodiff.transforms.tracing import refuse_overlap


class Specialisation:
    """`f`, traced on the arguments' `leaves`. Those for which `varies` is false are settings, and are built in."""

    def __init__(
        self, f: Function, leaves: list[Any], structure: tree.Structure, varies: list[bool], has_updates: bool
    ) -> None:
        self.examples, self.structure, self.has_updates = leaves, structure, has_updates
        self.tracer = tracer = Tracer(branches=True)
        self.inputs = {i: tracer.placeholder(x) for i, x in enumerate(leaves) if varies[i]}
        self.variables: dict[int, Any] = {}

        with guarding(f, "jit", *(x for i, x in enumerate(leaves) if not varies[i])) as self.guards:
            graph = tracer.run(functools.partial(self._call, f), list(self.inputs.values()))
        self.guards.require_known()
        self.written = {list(self.inputs)[i]: node for i, node in graph.written.items()}
        refuse_overlap((leaves[i] for i in self.written), [*leaves, *self.guards.arrays])
        # If not, the next call may compute something else.
        self.is_repeatable = not self.guards.changed and not tracer.trace.has_raised
        # If not, only `f` itself can do what it does.
        self.is_faithful = (
            not self.guards.reach.traps_float_errors
            and _check_python_floats(tracer)
            and all(_can_write_back(leaves[i], x) for i, x in self.written.items())
        )

        self.updates: dict[Node, Any]
        result, self.updates = graph.result if has_updates else (graph.result, {})
        results, self.nesting = tree.flatten(result)
        if not all(isinstance(y, Node | np.ndarray | np.generic | float | int | str | None) for y in results):
            raise TraceError("A compiled function can return numbers, arrays and text, in lists, tuples and dicts.")
        # An argument that was written into and is returned is the caller's own array.
        self.returned = {j: i for j, y in enumerate(results) for i in self.written if y is self.variables[i]}
        self.results = [node_of(as_operand(y)) if _is_output(y) else y for y in results]
        tracer.keep(self.guards.nodes)
        outputs = [*self.written.values(), *filter(_is_output, self.results)]
        tracer.add_stage(list(self.inputs.values()), outputs, self.updates)

    def _call(self, f: Function, variables: list[Any]) -> Any:
        self.variables = dict(zip(self.inputs, variables))
        leaves = [self.variables.get(i, x) for i, x in enumerate(self.examples)]
        arguments = tree.unflatten(self.structure, leaves)
        try:
            result = f(*arguments)
        except Exception as error:
            for i, x in () if isinstance(error, Refusal) else self.variables.items():  # `f` would have got this far
                if x.is_variable and x.is_written and _can_write_back(self.examples[i], x.node):
                    self.examples[i][...] = value_of(x)
            raise
        given = tree.unflatten(self.structure, leaves)
        for name, now, before in zip(parameter_names(f, len(arguments)), arguments, given):
            (items, nesting), (earlier, as_given) = tree.flatten(now), tree.flatten(before)
            if nesting != as_given or not all(map(operator.is_, items, earlier)):
                raise TraceError(
                    f"This function changes the items of its argument `{name}`, which compiled code cannot do.\n"
                    f"Write into the array, as in `{name}[key][...] = new`, or return the new items."
                )
        return result

    def compiled(self, backend: str) -> Function:
        """A function of the tuple of arguments, which gives the result, or a `Miss` if this one does not apply."""
        frame = frame_for(self.tracer.program(), backend)
        entry, items, outputs = Entry(frame), iter(frame.items[0]), iter(frame.outputs[0])
        entry.unpack("args", self.structure)
        has_writes = any(hasattr(node, "written_as") for node in self.tracer.trace.nodes)
        for i, (path, example) in enumerate(zip(entry.leaves, self.examples)):
            if i in self.inputs:
                entry.take(path, example, next(items), has_writes)
            else:
                entry.expect(path, example)
        for i in self.written:
            entry.write_back(entry.leaves[i], next(outputs), self.guards.arrays)
        for x, place in zip(self.tracer.captured.values(), frame.inputs):
            entry.capture(x, place, x in self.updates)
        for x in self.guards.nodes:  # two variables at one node were traced as one
            if (first := self.tracer.captured.get(x.node, x)) is not x:
                entry.fresh.append(f"{entry.refer(x)}.node is {entry.refer(first)}.node")
        entry.fresh += self.guards.conditions(entry.refer)
        reads = [entry.read(next(outputs), value_of(y)) if _is_output(y) else entry.refer(y) for y in self.results]
        reads = [entry.leaves[self.returned[j]] if j in self.returned else read for j, read in enumerate(reads)]
        function = entry.function(entry.pack(self.nesting, iter(reads)))
        return function if self.has_updates else keeping_gradients(function, self.tracer, self.inputs, self.results)


def _is_output(result: object) -> bool:
    """Other results cannot be written into, so each call can give the same object."""
    return isinstance(result, Node | np.ndarray)


def _can_write_back(array: Any, node: Node) -> bool:
    """Not into a NumPy scalar, a read-only array or one with gaps, and not what has a gradient."""
    is_dense = type(array) is np.ndarray and np.empty_like(array).strides == array.strides
    return is_dense and array.flags.writeable and not node.requires_grad


@changed_mode(no_grad=False)
def _check_python_floats(tracer: Tracer) -> bool:
    """Python's floats raise where compiled ones give inf or nan, and `f` may catch that. False if they would now."""
    floats = {node for node in tracer.placeholders if not node.is_array}
    for node in tracer.trace.nodes:
        if node.is_array or node.requires_grad or any(isinstance(x, Node) and x not in floats for x in node.operands):
            continue
        floats.add(node)
        if node.primitive and (symbol := node.primitive.symbol) in ("/", "//", "%", "**"):
            is_bad = isinf(node) if symbol == "**" else equal(node.operands[1], 0)
            if value_of(is_bad):
                return False
            if isinstance(is_bad, Node):
                tracer.trace.checks.append(check(is_bad, is_bad, message="").node)
    return True
