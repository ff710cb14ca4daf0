"""The variables and definitions that a user has typed, and the graphs that they describe."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Mapping

from autodiff.cli.expressions import (
    CONSTANTS,
    FUNCTIONS,
    NAME,
    Expression,
    ExpressionError,
    Quantity,
    Reader,
    check_length,
)
from autodiff.engine.node import Node
from autodiff.engine.value import Value
from autodiff.engine.variables import leaf


def assignment(text: str) -> tuple[str | None, Expression]:
    """The two sides of `name = expression`; the name is None if there is only an expression."""
    # Homework starts with "f(x) =", which means the same as "f =".
    found = re.match(rf"\s*({NAME})\s*(?:\([\w\s,]*\)\s*)?=(?!=)", text)
    if found and found[1] in FUNCTIONS:
        raise ExpressionError(f"{found[1]} is a function. Choose another name.")
    return (found[1], Expression(text[found.end() :])) if found else (None, Expression(text))


class Workspace:
    """A name set to a number is an input. Any other name is a definition, and follows the inputs as they change.

    >>> workspace = Workspace()
    >>> expression = workspace.read("x = 3; h = x*x; h + h")
    >>> workspace.evaluate(expression, workspace.inputs)
    18.0
    """

    def __init__(self) -> None:
        self.inputs: dict[str, float] = {}
        self.definitions: dict[str, Expression] = {}

    def read(self, text: str) -> Expression:
        """Take in statements with semicolons between them, and return the last one's expression."""
        check_length(text)
        for statement in [part for part in text.split(";") if part.strip()] or [""]:
            name, expression = assignment(statement)
            if name:
                self.define(name, expression)
        return Expression(name) if name else expression

    def define(self, name: str, expression: Expression) -> None:
        if all(used in CONSTANTS and not self.knows(used) for used in expression.variables):
            self.inputs[name] = float(expression.evaluate({}))
            self.definitions.pop(name, None)
        elif name in self._needed(expression):
            raise ExpressionError(f"That would define {name} by itself. Give it a number, or choose another name.")
        else:
            self.definitions[name] = expression
            self.inputs.pop(name, None)

    def set_inputs(self, text: str) -> None:
        """Take in a point, such as `x=2 y=pi/2` or `x=2, y=3`."""
        check_length(text)
        point: dict[str, float] = {}
        # A comma parts two values only before a name and =, since max(1, 2) has one too.
        for setting in filter(str.strip, re.split(r"[,\s](?=\w+\s*=)", text)):
            name, expression = assignment(setting.strip(" ,"))
            if name is None or name in point:
                raise ExpressionError(f"Cannot use {setting!r:.60} in a point. Give each name one value: x=2 y=3.")
            point[name] = float(expression.evaluate({}))
        self.inputs |= point
        self.definitions = {name: meaning for name, meaning in self.definitions.items() if name not in point}

    def knows(self, name: str) -> bool:
        return name in self.inputs or name in self.definitions

    def inputs_of(self, expression: Expression) -> list[str]:
        """The inputs that `expression` rests on, with or without a value yet."""
        free = [name for name in self._needed(expression) if name not in self.definitions]
        return [name for name in free if name in self.inputs or name not in CONSTANTS]

    def _needed(self, expression: Expression) -> dict[str, list[str]]:
        """Each name that `expression` rests on, and the names that it uses in turn."""
        names, needed = list(expression.variables), {}
        for name in names:
            if name not in needed:
                needed[name] = list(self.definitions[name].variables) if name in self.definitions else []
                names += needed[name]
        return needed

    def evaluate(self, expression: Expression, values: Mapping[str, Quantity], number: Reader = float) -> Quantity:
        """The result for these values of the inputs."""
        return expression.evaluate(self._with_definitions(expression, values, number), number)

    def _with_definitions(
        self, expression: Expression, values: Mapping[str, Quantity], number: Reader
    ) -> dict[str, Quantity]:
        values = dict(values)
        for name in graphlib.TopologicalSorter(self._needed(expression)).static_order():
            if name in self.definitions:
                values[name] = self.definitions[name].evaluate(values, number)
        return values

    def graph(self, expression: Expression, symbolic: bool = False) -> tuple[Value, dict[str, Quantity]]:
        """The labelled result, and the node of each name.

        A `symbolic` graph needs no values, and keeps constants such as sqrt(2) as they were typed.
        """
        numbers = dict.fromkeys(self.inputs_of(expression), 1.0) | self.inputs if symbolic else self.inputs
        number: Reader = (lambda typed: leaf(float(typed))) if symbolic else float
        nodes = self._with_definitions(expression, {x: leaf(n, x, True) for x, n in numbers.items()}, number)
        result = expression.evaluate(nodes, number)
        result = result if isinstance(result, Node) else leaf(float(result))
        output = next((name for name in ("f", "y", "out") if name not in nodes), None)
        for name, node in [*nodes.items(), (output, result)]:
            if isinstance(node, Node) and node.label is None and (node.primitive or not symbolic):
                node.label = name
        return result, nodes
