"""The backward pass, one node at a time."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autodiff.engine.markers import as_seen
from autodiff.engine.node import Node
from autodiff.engine.passes import Edge, gradients_of
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.engine.variables import as_users
from autodiff.engine.versions import Version
from autodiff.errors import LimitError
from autodiff.explaining.prose import step_lines
from autodiff.explaining.rules import Notation, Rule
from autodiff.explaining.view import View
from autodiff.ops.logits import share_of_probability, shortcut
from autodiff.typesetting.blocks import Line
from autodiff.typesetting.documents import Document
from autodiff.typesetting.terms import Text, partial

MOST_WRITTEN = 30_000_000


@dataclass(eq=False, repr=False)
class Contribution:
    """What one step hands to one of its operands."""

    step: Step
    source: Node  # the operand's node
    position: int  # among the step's operands
    value: float | np.ndarray  # the incoming gradient × the local derivative
    total: float | np.ndarray  # all that the operand has received so far, this included
    count: int  # this is the operand's first, second, ... contribution
    arrivals: list[Contribution]  # all of the operand's contributions, in order

    @functools.cached_property
    def operand(self) -> Numeric:
        return as_users(self.source)  # type: ignore[no-any-return]

    @property
    def name(self) -> str:
        return self.step.notation.view.names[self.source]

    @property
    def rule(self) -> Rule:
        return self.step.rules[self.position]

    @property
    def local(self) -> str:
        """The local derivative in symbols. With arrays, the whole rule in terms of the incoming gradient `g`."""
        write = Text().write
        return write(self.rule.term) + "".join(f", with {write(a)} = {write(b)}" for a, b in self.rule.shared)

    @property
    def local_value(self) -> float | None:
        """The local derivative as a number; None with arrays."""
        return self.rule.slope

    def __repr__(self) -> str:
        return f"Contribution(to={self.name!r}, local={self.local!r}, value={self.value!r}, total={self.total!r})"


@dataclass(eq=False, repr=False)
class Step(Document):
    """One node's turn: its gradient is complete, and it hands a contribution to each operand."""

    record: Node
    gradient: float | np.ndarray
    received: list[Contribution]  # these add up to `gradient`
    notation: Notation
    contributions: list[Contribution] = field(default_factory=list)
    from_logits: bool = False  # whether the engine went round this probability, by way of its logits

    @functools.cached_property
    def node(self) -> Numeric:
        """The `Value` or `Tensor` whose turn it is."""
        return as_users(self.record)  # type: ignore[no-any-return]

    @property
    def name(self) -> str:
        return self.notation.view.names[self.record]

    @property
    def formula(self) -> str:
        """What the node is in terms of its operands, such as `x · w`; its name if it is an input."""
        return Text().write(self.notation.definition(self.record)) if self.record.primitive else self.name

    @functools.cached_property
    def rules(self) -> dict[int, Rule]:
        rules = self.notation.rules(self.record, self.gradient)
        for c in self.contributions:
            # A function such as std sets a point apart where its formula is 0 / 0. The sweep has the slope there.
            rule = rules[c.position]
            if rule.slope is not None and math.isnan(rule.slope) and self.gradient and math.isfinite(c.value):
                slope = float(c.value / self.gradient)
                rules[c.position] = Rule(partial(self.name, c.name), [], slope, rule.graph)
        return rules

    def lines(self) -> Iterator[Line]:
        return step_lines(self)


def steps(y: Node, seed: ArrayLike | None = None) -> list[Step]:
    """The backward pass from `y`, a step for each node that it reaches. No `.grad` is changed.

    >>> x = Value(3.0)
    >>> first, last = ad.steps(x * x)
    >>> [(c.local, c.value, c.total) for c in first.contributions], last.gradient
    ([('x', 3.0, 3.0), ('x', 3.0, 6.0)], 6.0)
    """
    return steps_of(View(y), seed)


def steps_of(view: View, seed: ArrayLike | None = None) -> list[Step]:
    if sum(node.size for node in view.owner if type(node.value) is Version) > MOST_WRITTEN:
        raise LimitError(
            f"Each write is a step with a gradient of the whole array, and these have over {MOST_WRITTEN:,} entries.\n"
            "Show the same code on a smaller array, or with fewer writes."
        )
    edges: list[Edge] = []
    gradients = gradients_of(view.root, seed, edges)
    return _steps(Notation(view), edges, gradients)


@np.errstate(all="ignore")
def _steps(notation: Notation, edges: list[Edge], gradients: dict[Node, Any]) -> list[Step]:
    view = notation.view
    handed, bypassed = between_shown_nodes(view, edges, gradients)
    received: dict[Node, list[Contribution]] = defaultdict(list)
    result = []
    for node in reversed(view.nodes):
        if node in gradients:
            step = Step(node, _read_only(gradients[node]), received[node], notation, from_logits=node in bypassed)
            for position, value in sorted(handed[node].items()):
                operand = view.operands[node][position]
                arrivals = received[operand]
                value, total = _read_only(value), _read_only(arrivals[-1].total + value if arrivals else value)
                arrivals.append(Contribution(step, operand, position, value, total, len(arrivals) + 1, arrivals))
                step.contributions.append(arrivals[-1])
            result.append(step)
    return result


def between_shown_nodes(
    view: View, edges: list[Edge], gradients: dict[Node, Any]
) -> tuple[dict[Node, dict[int, Any]], set[Node]]:
    """What each shown node handed to each position, and the probabilities that the engine went round."""
    handed: dict[Node, dict[int, Any]] = defaultdict(dict)
    bypassed = set()
    positions = functools.cache(view.positions)

    def hand(node: Node, operand: Node, position: int, share: float | np.ndarray) -> None:
        if operand in view.parts and operand is not node and operand.requires_grad:
            position = positions(node)[operand] if view.is_composition(node) or node in bypassed else position
            handed[node][position] = handed[node][position] + share if position in handed[node] else share

    for part, position, share in edges:
        if part not in view.owner:
            continue
        node, operand = view.owner[part], view.resolved(part.operands[position])
        if part.primitive is shortcut and part not in view.detours:
            p = view.resolved(part.operands[1])
            hand(node, p, 1, _of_probability(part, gradients[part]))
            node = view.owner[p]
        if part.primitive is shortcut or part in view.detours:
            bypassed.add(node)
        if operand.primitive is shortcut and operand in view.detours:  # from a view to the probability that it views
            operand, share = view.resolved(operand.operands[1]), _of_probability(operand, share)
        hand(node, operand, position, share)
    return handed, bypassed


def _of_probability(node: Node, g: Any) -> Any:
    p = as_seen(node.operands[1], node.seen[2]) if isinstance(g, Node) else node.seen[2]
    return share_of_probability(g, p, node.params["offset"])


def _read_only(x: Any) -> Any:
    """The sweep hands one array to several nodes, and may hand on an array that the graph holds."""
    return np.broadcast_to(x, x.shape) if isinstance(x, np.ndarray) else x
