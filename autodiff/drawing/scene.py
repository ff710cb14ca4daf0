"""What every view of a graph starts from: the user's nodes, their gradients, the boxes, and what is highlighted."""

from __future__ import annotations

import copy
import functools
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from autodiff.drawing.arrows import size_of
from autodiff.drawing.folding import MOST_CARDS, Box, check_count, check_size, fold, reveal
from autodiff.engine.kinds import settled
from autodiff.engine.node import Node, shape_of
from autodiff.engine.variables import node_of
from autodiff.explaining.rules import Notation
from autodiff.explaining.stepping import Contribution, steps_of
from autodiff.explaining.view import View
from autodiff.typesetting.escaping import one_line
from autodiff.typesetting.terms import Text, number_text

Opening = bool | str | Node | Iterable[str | Node] | None
_MOST_PINNED = 8
_LONGEST_NAME, _LONGEST_FORMULA = 80, 44


class Scene:
    """The graph behind `root` as it is now. Later changes to its numbers or gradients do not show."""

    def __init__(self, root: Node, open: Opening = None, highlight: Node | Iterable[Node] | None = None) -> None:
        self.highlighted = {x.node for x in _listed(highlight, (Node,), "highlight", "a node or a list of nodes")}
        wishes = None if isinstance(open, bool) else _listed(open, (str, Node), "open", "True, False or boxes' names")
        self._open, self._wishes = open, [*map(node_of, wishes or ()), *self.highlighted]
        wanted = [wish for wish in self._wishes if isinstance(wish, Node)]
        self.view = view = View(root, keep=wanted)
        if open is True:
            check_count(len(view.nodes), MOST_CARDS, "cards")
        self.inputs = {
            node: {position: x for position, x in enumerate(operands) if isinstance(x, Node)}
            for node, operands in view.operands.items()
        }
        if not all(node in self.inputs for node in wanted):
            raise ValueError(
                "A node to highlight or open is not in this graph: the result was not computed from it.\n"
                "Pass a node from the same forward pass."
            )
        self._feeding = {x for node in self.highlighted for x in self.inputs[node].values()}
        self.ran_backward = root.has_gradient and not root.has_gradient_by_hand
        # An inner node holds the seed of the latest pass, where a leaf holds a sum over all passes.
        self.seed = settled(root.gradient) if self.ran_backward and root.primitive else None
        if self.ran_backward and self.seed is None and root.size != 1:
            self.seed = np.ones_like(root.value)
        self._notation = Notation(view)
        self.gradients: dict[Node, Any] = {}
        self.contributions: dict[tuple[Node, int], Contribution] = {}
        if self.ran_backward:
            self.run_backward()
        elif root.has_gradient:  # a student is working back from the result, and sees only how far they have got
            self.gradients = {node: copy.copy(node.gradient) for node in view.nodes if node.has_gradient_by_hand}

    def run_backward(self) -> None:
        """A pass of the scene's own, as the leaves' `.grad` may hold the sum of several."""
        steps = steps_of(self.view, self.seed)
        self.gradients = {step.record: step.gradient for step in steps}
        self.contributions = {(step.record, c.position): c for step in steps for c in step.contributions}

    @property
    def seed_is_one(self) -> bool:
        return self.seed is None or bool(np.size(self.seed) == 1 and self.seed == 1)

    @functools.cached_property
    def whole(self) -> Box:
        """The box that holds everything, opened as far as was asked."""
        pinned = {self.view.root, *(wish for wish in self._wishes if isinstance(wish, Node))}
        leaves = [node for node in self.view.nodes if not node.primitive and not node.group]
        named = [leaf for leaf in leaves if leaf in self.view.given]
        uses = Counter(x for sources in self.inputs.values() for x in sources.values())
        # In a part, a leaf that is used all over would seem to belong to its first use.
        shared = [leaf for leaf in leaves if uses[leaf] ** 2 > len(self.inputs)]
        pinned.update(*(nodes for nodes in (named, shared, self._feeding) if len(nodes) <= _MOST_PINNED))
        open_groups = self._open if isinstance(self._open, bool) else None if self._open is None else False
        whole = fold(self.inputs, pinned, open_groups)
        reveal(whole, self._wishes)
        check_size(whole, self.inputs)
        return whole

    @functools.cached_property
    def _downstream(self) -> set[Node]:
        reached = set(self.highlighted)
        for node, sources in self.inputs.items():
            if not reached.isdisjoint(sources.values()):
                reached.add(node)
        return reached

    def is_lit(self, node: Node, position: int | None = None) -> bool:
        """Whether a node, or the edge into it at `position`, is on a path through what is highlighted."""
        if not self.highlighted or node in self.highlighted:
            return True
        if position is None:
            return node in self._downstream or node in self._feeding
        return self.inputs[node][position] in self._downstream

    def title(self, node: Node) -> str:
        """The user's name for a node, as typed, or else the name that formulas give it."""
        given = self.view.given.get(node, "")
        return _cut(given if given.strip() else self.view.names[node], _LONGEST_NAME)

    def formula(self, node: Node) -> str:
        """Such as `x · w`; nothing for a leaf."""
        if not node.primitive:
            return ""
        formula = Text().write(self._notation.definition(node))
        return formula if len(formula) <= _LONGEST_FORMULA else _cut(f"{self.view.operation(node)}(…)", _LONGEST_NAME)

    def note(self, node: Node) -> str:
        """What goes under the title. Where two nodes share a label, it tells which one formulas mean."""
        name, formula = self.view.names[node], self.formula(node)
        if name == one_line(self.view.given.get(node, name)) or name == self.title(node):
            return formula
        return f"{_cut(name, _LONGEST_NAME)} = {formula}" if formula else f"({_cut(name, _LONGEST_NAME)})"


def value_text(value: Any) -> str:
    """A number, or an array's shape."""
    return f"shape {shape_of(value)}" if shape_of(value) else number_text(value)


def gradient_text(gradient: float | np.ndarray) -> str:
    """A number, or an array's size."""
    return f"‖grad‖ {number_text(size_of(gradient))}" if shape_of(gradient) else f"grad {number_text(gradient)}"


def factor_text(slope: float) -> str:
    """A local derivative, as the factor that a gradient meets on its way back."""
    return f"×({number_text(slope)})" if slope < 0 else f"×{number_text(slope)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("x") else "s")


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _listed(given: object, kinds: tuple[type, ...], option: str, expected: str) -> list[Any]:
    items = [] if given is None else [given] if isinstance(given, (*kinds, str)) or not np.iterable(given) else [*given]
    if not all(isinstance(item, kinds) for item in items):
        raise TypeError(f"{option}= got {given!r:.60}. Pass {expected}.")
    return items
