"""`to_source`: a traced function as a NumPy module that a person could have written, in that person's names."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from autodiff import tree
from autodiff.compiler.ir import Op, ordered
from autodiff.compiler.numpy.names import Identifiers, function_name, run_and_name
from autodiff.compiler.numpy.printer import Printer
from autodiff.compiler.numpy.spelling import Speller, array_code, has_spelling
from autodiff.compiler.trace import Tracer
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand, nodes_in
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.errors import LimitError
from autodiff.guards import guarding
from autodiff.naming import parameter_names

MAX_PRINTED_ENTRIES = 100_000
_SETTINGS = (str, int, bool, type(None))


def _leaf_paths(path: str, structure: tree.Structure) -> Iterator[str]:
    if structure is None:
        yield path
        return
    _, keys, children = structure
    for i, child in enumerate(children):
        yield from _leaf_paths(f"{path}[{i if keys is None else _literal(keys[i])}]", child)


def _literal(x: object) -> str:
    if type(x) not in _SETTINGS:
        raise TypeError(f"to_source cannot write {x!r:.60} as code. Use text or whole numbers as keys and settings.")
    return repr(x)


def _nested(structure: tree.Structure, results: Iterator[str]) -> str:
    if structure is None:
        return next(results)
    kind, keys, children = structure
    parts = [_nested(child, results) for child in children]
    if keys is not None:
        return "{" + ", ".join(f"{_literal(key)}: {part}" for key, part in zip(keys, parts)) + "}"
    if kind is list:
        return f"[{', '.join(parts)}]"
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


def to_source(f: Function, *example_args: object) -> str:
    """A module that defines `f` in plain NumPy, for arguments shaped like the examples. It runs without this package.

    The source of `grad(f)` is backpropagation. Captured nodes are written out with their present numbers.

    >>> def loss(w, x):
    ...     h = np.tanh(x @ w)
    ...     return np.sum(h**2)
    >>> print(ad.to_source(ad.grad(loss), np.ones((3, 2)), np.ones((4, 3))))
    import numpy as np
    <BLANKLINE>
    <BLANKLINE>
    def loss_gradient(w, x):
        \"\"\"For w of shape (3, 2), x of shape (4, 3).\"\"\"
        h = np.tanh(x @ w)
        d_h = 2.0 * h
        d_w = x.T @ (d_h * (1.0 - h * h))
        return d_w
    <BLANKLINE>
    """
    return _Source(f, example_args).text()


class _SpellingTracer(Tracer):
    has_entry = staticmethod(has_spelling)


class _Source:
    def __init__(self, f: Function, example_args: tuple[object, ...]) -> None:
        self.tracer, self.identifier = _SpellingTracer(), Identifiers()
        examples, structure = tree.flatten(example_args)
        leaves = [x if type(x) in _SETTINGS else self.tracer.placeholder(value_of(as_operand(x))) for x in examples]
        with guarding(f, "the source") as guards:
            graph, self.variables = run_and_name(self.tracer, f, leaves, structure)
        guards.require_known()
        outputs, self.nesting = tree.flatten(graph.result)
        self.written = [nodes_in(leaves)[i] for i in graph.written]
        self.results = self.tracer.translate([*graph.written.values(), *(as_operand(y) for y in outputs)])
        self.steps = ordered(self.results)

        self.title = self.identifier(function_name(f))
        self.parameters = [self.identifier(name) for name in parameter_names(f, len(example_args))]
        assert structure
        paths = [path for name, child in zip(self.parameters, structure[2]) for path in _leaf_paths(name, child)]
        self.arguments = dict(zip(paths, leaves))
        self.names: dict[Op, str] = {self.tracer.ops[x]: path for path, x in zip(paths, leaves) if isinstance(x, Node)}

    def text(self) -> str:
        head = [*self._docstring(), *self._argument_lines(), *self._captured_lines()]
        self._name_variables()
        speller = Speller(self.identifier)
        printer = Printer(self.names, speller, self.identifier.taken)
        results = iter(printer.write(self.steps, self.results))
        targets = [f"{self.names[self.tracer.ops[x]]}[...]" for x in self.written]
        news = [f"np.array({next(results)})" for _ in targets]
        returned = _nested(self.nesting, results)
        if targets:  # all is computed from the arguments as they came
            printer.lines.append(
                f"{(name := self.identifier('result'))}, {', '.join(targets)} = {returned}, {', '.join(news)}"
            )
            returned = name

        imports = "import math\n\nimport numpy as np" if speller.needs_math else "import numpy as np"
        parameters = [*self.parameters, "*", *speller.foreign.values()] if speller.foreign else self.parameters
        body = "".join(f"    {line}\n" for line in [*head, *printer.lines, f"return {returned}"])
        return f"{imports}\n\n\ndef {self.title}({', '.join(parameters)}):\n{body}"

    def _docstring(self) -> Iterator[str]:
        shapes = {name: np.shape(x) for name, x in self.arguments.items() if name in self.parameters}
        if listed := ", ".join(f"{name} of shape {shape}" for name, shape in shapes.items() if shape):
            yield f'"""For {listed}."""'

    def _argument_lines(self) -> Iterator[str]:
        for path, x in self.arguments.items():
            if not isinstance(x, Node):
                yield f"assert {path} == {_literal(x)}"
            elif type(x.value) is float and path in self.parameters:
                yield f"{path} = np.float64({path})"  # Python's floats raise where NumPy's give inf or nan

    def _captured_lines(self) -> Iterator[str]:
        ops, needed = self.tracer.ops, set(self.steps)
        captured = [node for node in self.tracer.captured if ops[node] in needed]
        entries = sum(op.size for op in self.steps if op.value is not None) + sum(node.size for node in captured)
        if entries > MAX_PRINTED_ENTRIES:
            raise LimitError(
                f"This function holds {entries:,} numbers, and to_source prints at most {MAX_PRINTED_ENTRIES:,}.\n"
                "Pass large arrays as arguments."
            )
        for node in captured:
            name = self.names[ops[node]] = self.identifier(str(node.label or self.variables.get(node, "constant")))
            yield f"{name} = {array_code(np.asarray(node.value))}"

    def _name_variables(self) -> None:
        """A node goes by the user's variable that held it, or else by its label."""
        wanted, needed = dict(self.variables), set(self.steps)
        for node in self.tracer.ops:
            if node.label is not None:
                wanted.setdefault(node, str(node.label))
        for op, name in zip(self.tracer.translate(list(wanted)), wanted.values()):
            if op in needed and op.primitive and op not in self.names:
                self.names[op] = self.identifier(name)
