"""Backpropagation: the chain rule, applied to each node in turn from the result back to the leaves."""

from __future__ import annotations

import threading
from collections.abc import Callable, Container
from heapq import heappop, heappush
from typing import Any

import numpy as np

from autodiff.engine.conforming import conform
from autodiff.engine.kinds import Gradient, settled
from autodiff.engine.markers import as_seen
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.reading import check_start
from autodiff.engine.selections import selectively

Observer = Callable[[Node, int, Any, Any], None]  # a node, an operand's position, the node's gradient, and its share

_WRITING = threading.Lock()  # NumPy lets other threads run in mid-sum, and their gradients would be lost


@np.errstate(all="ignore")
def sweep(
    gradients: dict[Node, Any],
    since: int = 0,
    keep: Container[Node] | None = None,
    on_nodes: bool = False,
    observe: Observer | None = None,
) -> dict[Node, Any]:
    """Spread `gradients` back over the graph, and return the same table.

    The newest node goes first, so every use of a node has added its share before the node hands the sum on. Nodes from
    before serial number `since` count as constants, and gradients outside `keep` are dropped once used. With
    `on_nodes` the rules get nodes in place of numbers, so each gradient has a graph of its own.
    """
    waiting = sorted([(-x.serial, x) for x in gradients if x.primitive and x.requires_grad and x.serial >= since])
    while waiting:
        node: Any = heappop(waiting)[1]
        g = gradients[node] if keep is None or node in keep else gradients.pop(node)
        rules, params, seen = node.primitive.rules, node.params, node.seen
        arguments = (g, *map(as_seen, (node, *node.operands), seen)) if on_nodes else (g,) + seen  # noqa: RUF005
        if node.primitive.selects or (type(g) is not float and issubclass(type(g), Gradient)):
            rules, arguments = selectively(node, arguments)  # `where` and indexing leave entries out

        position = -1
        for operand in node.operands:
            position += 1
            if not (isinstance(operand, Node) and operand.requires_grad and operand.serial >= since):
                continue
            if (rule := rules[position]) is None:
                continue
            try:
                share = rule(*arguments, **params) if params else rule(*arguments)
            except ZeroDivisionError:  # Python's floats raise where NumPy's give inf or nan
                share = rule(*(np.float64(x) if type(x) is float else x for x in arguments), **params)
            if type(share) is not float or type(seen[position + 1]) is not float:
                share = conform(share, seen[position + 1])  # what was broadcast is summed
            if observe:
                observe(node, position, g, share)
            if operand in gradients:
                share = gradients[operand] + share
            elif operand.primitive:
                heappush(waiting, (-operand.serial, operand))
            gradients[operand] = share
    return gradients


def backward(root: Node, seed: Any) -> None:
    """Write gradients onto the nodes: leaves add up over calls, inner nodes hold the latest pass."""
    mode = current_mode()
    if mode.traces or mode.differentiating or not root.requires_grad:
        check_start(root)
    gradients = sweep({root: seed} if root.requires_grad else {}, observe=mode.anomalies)
    with _WRITING:
        for node, gradient in gradients.items():
            if node.primitive is None:
                gradient = gradient if type(gradient) in (float, np.ndarray) else settled(gradient)
                gradient = gradient if node.gradient is None else node.gradient + gradient
            node.gradient = gradient
