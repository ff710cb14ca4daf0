"""Ordering and walking graphs. Nothing here recurses, so a graph may be as deep as memory allows."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from operator import attrgetter
from typing import Any

from autodiff.engine.node import Node

_serial = attrgetter("serial")


def ordered(roots: Iterable[Any], since: int = 0, skip: Container[Node] = ()) -> list[Node]:
    """The roots and the nodes they were made from, operands first, down to serial number `since`."""
    starts = {root.node for root in roots if isinstance(root, Node)}
    nodes = [node for node in starts if node.serial >= since and node not in skip]
    found = set(nodes)
    for node in nodes:
        for operand in node.operands:
            if isinstance(operand, Node) and operand not in found and operand.serial >= since and operand not in skip:
                found.add(operand)
                nodes.append(operand)
    nodes.sort(key=_serial)
    return nodes


def interpret(nodes: Iterable[Node], meanings: dict[Node, Any], meaning_of: Callable[[Any], Any]) -> dict[Node, Any]:
    """Give each of `nodes`, which are in order, a meaning. `meaning_of(node)` finds its operands' in `meanings`."""
    for node in nodes:
        if node not in meanings:
            meanings[node] = meaning_of(node)
    return meanings


def older_operands(roots: Iterable[Any], since: int) -> list[Node]:
    """The nodes from before serial number `since` that the roots use directly or through newer nodes."""
    found = {root.node for root in roots if isinstance(root, Node)}
    for node in (nodes := list(found)):
        for x in node.operands if node.serial >= since else ():
            if isinstance(x, Node) and x not in found:
                found.add(x)
                nodes.append(x)
    return [node for node in nodes if node.serial < since]
