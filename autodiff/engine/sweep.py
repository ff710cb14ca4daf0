"""The backward sweep: visit the nodes newest first, and hand each one's gradient on to its operands.

Newest first means that every use of a node has added its share before the node passes the sum on. On a first reading,
skip what is done for a `selective` node: that happens only behind `where` or an index.
"""

from __future__ import annotations

from collections.abc import Container
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.anomaly import check_backward
from autodiff.engine.conforming import conform
from autodiff.engine.lookups import Lookup, add_lookups, is_small_lookup
from autodiff.engine.masks import masked_arguments, masked_share, merge_mask
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node
from autodiff.engine.primitive import as_seen


class Edge(NamedTuple):
    """What `node` handed to its operand at `position`."""

    node: Node
    position: int
    contribution: Any


@np.errstate(all="ignore")
def sweep(
    gradients: dict[Node, Any],
    masks: dict[Node, Any] | None = None,
    *,
    since: int = 0,
    keep: Container[Node] | None = None,
    as_graph: bool = False,
    edges: list[Edge] | None = None,
) -> dict[Node, Any]:
    """Spread the seeds in `gradients` back over the graph, and return the same table.

    Nodes from before serial number `since` count as constants. If `keep` is given, other nodes' gradients are dropped
    once used. With `as_graph` the rules run on nodes, so each gradient has a graph of its own. The list `edges`
    collects every share.
    """
    if (lines := current_mode().lines) is not None:
        return _checked_sweep(gradients, masks, lines, [] if edges is None else edges, since=since, as_graph=as_graph)
    masks = masks or {}
    lookups: dict[Node, list[Lookup]] = {}
    # A heap of the nodes that have a gradient to hand on, with the newest on top.
    waiting = sorted([(-x.serial, x) for x in gradients if x.primitive and x.requires_grad and x.serial >= since])
    while waiting:
        node: Any = heappop(waiting)[1]
        primitive, params, seen = node.primitive, node.params, node.seen
        if lookups and node in lookups:
            add_lookups(node, lookups.pop(node), gradients, masks)
        g = gradients[node] if keep is None or node in keep else gradients.pop(node)
        arguments = (g, *map(as_seen, (node, *node.operands), seen)) if as_graph else (g,) + seen  # noqa: RUF005
        selective = True if masks else primitive.selects
        if selective and (mask := masks.pop(node, None)) is not None:
            arguments = masked_arguments(node, arguments, mask)

        position = -1
        for operand in node.operands:
            position += 1  # enumerate would slow a scalar sweep
            if not isinstance(operand, Node) or not operand.requires_grad or operand.serial < since:
                continue
            if (rule := primitive.rules[position]) is None:
                continue
            earlier = gradients.get(operand)
            if selective and earlier is not None and edges is None and is_small_lookup(node):
                lookups.setdefault(operand, []).append(Lookup(primitive, arguments[3:], params, g, mask))
                continue

            try:
                share = rule(*arguments, **params) if params else rule(*arguments)
            except ZeroDivisionError:  # Python's floats raise where NumPy's give inf or nan
                share = rule(*(np.float64(x) if type(x) is float else x for x in arguments), **params)
            if selective:
                share, reached = masked_share(node, position, arguments, share, mask)
                merge_mask(masks, operand, reached, first=earlier is None)
            like = seen[position + 1]
            if type(share) is not float or type(like) is not float:
                share = conform(share, like)
            if edges is not None:
                edges.append(Edge(node, position, share))

            if earlier is not None:
                share = earlier + share
            elif operand.primitive:
                heappush(waiting, (-operand.serial, operand))
            gradients[operand] = share
    for node, found in lookups.items():
        add_lookups(node, found, gradients, masks)
    return gradients


def _checked_sweep(
    gradients: dict[Node, Any], masks: Any, lines: dict[int, str], edges: list[Edge], **options: Any
) -> dict[Node, Any]:
    """The sweep under `detect_anomaly`. Only finished shares are checked: a rule may make a nan that a mask removes."""
    with changed_mode(lines=None):
        sweep(gradients, masks, edges=edges, **options)
    for node, _, share in edges:
        check_backward(node, gradients[node], share, lines)
    return gradients
