"""A worked solution: the forward pass, then the chain rule one step at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from autodiff.engine.node import Node, shape_of
from autodiff.errors import LimitError, ShapeError
from autodiff.explaining.prose import shape_note, step_lines
from autodiff.explaining.rules import Notation
from autodiff.explaining.stepping import steps_of
from autodiff.explaining.view import View, nodes_asked_for
from autodiff.typesetting.blocks import Line, line
from autodiff.typesetting.documents import Document
from autodiff.typesetting.terms import Term, named, number, partial, with_numbers, word

MOST_NODES = 100_000


class Explanation(Document):
    """What `explain` returns. `steps` are those on the way to `inputs`, and `gradients` has one for each input."""

    def __init__(self, view: View, inputs: list[Node]) -> None:
        self.view, self.inputs = view, inputs
        on_the_way = set(inputs)
        for node in view.nodes:
            if any(isinstance(x, Node) and x in on_the_way for x in view.operands[node]):
                on_the_way.add(node)
        self.steps = [step for step in steps_of(view) if step.record in on_the_way]
        for step in self.steps:
            step.contributions = [c for c in step.contributions if c.source in on_the_way]
        found = {step.record: step.gradient for step in self.steps}
        self.gradients = [found.get(x, np.zeros(x.shape, x.dtype) if x.shape else 0.0) for x in inputs]

    def lines(self) -> Iterator[Line]:
        yield from self._forward()
        yield from self._backward()
        yield from self._result()

    def _forward(self) -> Iterator[Line]:
        view = self.view
        notation = self.steps[0].notation if self.steps else Notation(view)
        definitions = {node: notation.definition(node) for node in view.nodes if node.primitive}
        yield line("heading", "Forward pass")
        given = [named(view.names[node], view.values[node]) for node in view.nodes if not node.primitive]
        for term in {term.text: term for term in [*given, *notation.constants.values()]}.values():
            yield line("item", [term, number(term.value)], shape_note(term.value))
        for node, definition in definitions.items():
            value = view.values[node]
            sides = [named(view.names[node]), definition, with_numbers(definition), number(value)]
            yield line("item", sides, shape_note(value))

    def _backward(self) -> Iterator[Line]:
        shown = [step for step in self.steps if step.contributions or len(step.received) > 1]
        if not shown:
            return
        yield line("heading", "Backward pass")
        yield line("paragraph", "The steps run last to first, so each gradient is complete before it is passed on.")
        chain_rule = [Term("×", (word("incoming gradient"), word("local derivative"))), word("contribution")]
        yield line("paragraph", "Each operand gets: ", chain_rule, ".")
        if any(shape_of(value) for value in self.view.values.values()):
            g = [named(shown[0].notation.incoming)]
            yield line("paragraph", "With arrays, each rule is written in terms of the incoming gradient ", g, ";")
            a, b = named("a"), named("b")
            products = [Term("*", (a, b))], " multiplies entry by entry, and ", [Term("@", (a, b))]
            yield line("paragraph", *products, " is the matrix product.")
        for count, step in enumerate(shown, 1):
            yield from step_lines(step, f"Step {count}: ")

    def _result(self) -> Iterator[Line]:
        view, reached = self.view, {step.record for step in self.steps}
        output = view.names[view.root]
        yield line("heading", "Result")
        if not self.inputs:
            yield line("paragraph", [named(output)], " depends on nothing that has a gradient.")
        for x, gradient in zip(self.inputs, self.gradients):
            note = shape_note(gradient) + ("" if x in reached else ", since no gradient reaches it")
            yield line("item", [partial(output, view.names[x]), number(gradient)], note)
        if _not_finite(view.values[view.root]):
            first = view.root
            while before := [x for x in view.operands[first] if isinstance(x, Node) and _not_finite(view.values[x])]:
                first = before[0]
            cause = [named(view.names[first])]
            yield line("paragraph", "These are no true slopes: ", cause, " is undefined or too large at this point.")


def _not_finite(value: float | np.ndarray) -> bool:
    return not np.all(np.isfinite(value))


def explain(y: Node, wrt: Node | Iterable[Node] | None = None) -> Explanation:
    """The chain rule from the scalar `y` back to `wrt`: a node, a list of nodes, or by default every input.

    Print the result, or take its `.markdown()` or `.latex()`. A notebook typesets it. No `.grad` is changed.

    >>> x = Value(3.0)
    >>> print(ad.explain(x * x, wrt=x))
    Forward pass
    ...
        x is used twice, and each use carries a change in it to y, so the contributions add:
        ∂y/∂x = 3 + 3 = 6
    ...
    """
    inputs = nodes_asked_for(wrt)
    view = View(y, keep=inputs)
    if y.size != 1:
        raise ShapeError(
            f"explain starts from one number, not shape {y.shape}. Reduce it with .sum() or pick an entry."
        )
    if len(view.nodes) > MOST_NODES:
        raise LimitError(
            f"This graph has {len(view.nodes):,} nodes, and explain writes out at most {MOST_NODES:,}.\n"
            "Explain an earlier node, or print a few items of ad.steps(y)."
        )
    if wrt is None:
        inputs = [node for node in view.nodes if node.requires_grad and not node.primitive]
    return Explanation(view, [x.node for x in inputs])
