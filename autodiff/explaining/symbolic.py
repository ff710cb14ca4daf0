"""Running the engine's own rules on nodes, so that a derivative comes out as a graph that can be read."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autodiff.engine.markers import identity
from autodiff.engine.modes import changed_mode
from autodiff.engine.node import Node
from autodiff.engine.passes import gradients_from
from autodiff.engine.variables import leaf, node_of
from autodiff.ops.arithmetic import log, power, subtract
from autodiff.ops.casting import cast
from autodiff.ops.choosing import select
from autodiff.ops.comparisons import bitwise_and, equal
from autodiff.ops.kinks import bend
from autodiff.ops.logits import shortcut

# The masks that `where` makes keep nan out of numbers. In symbols they would only be clutter.
_select_without_masks = dataclasses.replace(select, selects=False)

recording = changed_mode(no_grad=False, anomalies=None)


@recording
@np.errstate(all="ignore")
def restaged(
    nodes: Iterable[Node], outside: Callable[[Node, int], Any], rules_since: float = math.inf
) -> dict[Node, Node]:
    """A twin of each of `nodes`, which are in order and no leaves, in the form that a textbook would differentiate.

    `outside(node, position)` gives what a twin takes in place of a constant, or of a node that is not among `nodes`.
    Nodes after serial number `rules_since` were made by rules, and lose their guards.
    """
    twins: dict[Node, Node] = {}

    def twin_of(node: Node, position: int) -> Any:
        x = node.operands[position]
        while isinstance(x, Node) and x not in twins and x.primitive is identity:
            x = x.operands[0]
        return twins[x] if isinstance(x, Node) and x in twins else outside(node, position)

    for node in nodes:
        operands = [twin_of(node, position) for position in range(len(node.operands))]
        if node.primitive is shortcut:
            twins[node] = log(subtract(1, operands[1]) if node.params["offset"] else operands[1]).node
            continue
        if (node.primitive is bend and rules_since < math.inf) or is_guard(node, rules_since):
            kept = operands[0 if node.primitive is bend else 2]
            twins[node] = kept if isinstance(kept, Node) else leaf(kept)
            continue
        if node.primitive is power and not isinstance(operands[0], Node):
            operands[0] = leaf(operands[0])  # so that the rule gives log(2), and not 0.6931
        twin = twins[node] = leaf(node.seen[0], requires_grad=node.requires_grad)
        twin.primitive = _select_without_masks if node.primitive is select else node.primitive
        twin.operands, twin.params, twin.seen = tuple(operands), node.params, node.seen
    return twins


@recording
def gradient_graphs(root: Node, seed: Node, since: int = 0) -> dict[Node, Any]:
    """The gradient of `root` by each node on the way, as a graph that starts from `seed`."""
    return {x: node_of(g) for x, g in gradients_from({root: seed}, since=since, as_graph=True).items()}


def is_guard(node: Node, rules_since: float) -> bool:
    """Whether `node` is a rule's own way to set a single point apart, as in `log(where(x == 0, 1, x))`."""
    if node.primitive is not select or isinstance(node.operands[1], Node):
        return False
    condition = node.operands[0]
    if isinstance(condition, Node) and condition.primitive is bitwise_and:
        condition = condition.operands[0]
    return isinstance(condition, Node) and condition.primitive is equal and condition.serial > rules_since


def is_copy(node: Node) -> bool:
    """Whether `node` holds its operand's numbers as they are."""
    is_marker = node.primitive is not None and node.primitive.passes_on and len(node.operands) == 1
    return is_marker or (node.primitive is cast and node.dtype.kind == "f")
