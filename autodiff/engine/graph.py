"""Ordering and walking graphs. Nothing here recurses, so a graph may be as deep as memory allows."""

from __future__ import annotations

from collections.abc import Container, Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from autodiff.engine.modes import current_mode
from autodiff.engine.node import VARIABLE, Node, value_of
from autodiff.errors import TraceError, UnsupportedError

_serial = attrgetter("serial")


def ordered(roots: Iterable[Any], since: int = 0, skip: Container[Node] = ()) -> list[Node]:
    """The roots and the nodes they were made from, operands first, down to serial number `since`."""
    nodes = list({root for root in roots if isinstance(root, Node) and root.serial >= since and root not in skip})
    found = set(nodes)
    for node in nodes:
        for operand in node.operands:
            if isinstance(operand, Node) and operand not in found and operand.serial >= since and operand not in skip:
                found.add(operand)
                nodes.append(operand)
    nodes.sort(key=_serial)
    return nodes


def older_operands(roots: Iterable[Any], since: int) -> list[Node]:
    """The nodes from before serial number `since` that the roots use directly or through newer nodes."""
    roots = list(roots)
    used = [*roots, *(operand for node in ordered(roots, since) for operand in node.operands)]
    return list({x: None for x in used if isinstance(x, Node) and x.serial < since})


def is_traced(x: Any) -> bool:
    """Whether a `jit` or `vmap` at work will replay `x` with other numbers."""
    traces = current_mode().traces
    return bool(traces) and any(trace.varies(node) for node in reversed(ordered([x])) for trace in traces)


def refuse_traced(x: Any, use: str) -> None:
    if is_traced(x):
        raise TraceError(
            f"{use} needs the numbers in a node, but jit and vmap run a function once and replay it on other numbers.\n"
            "Stay with array operations: choose with np.where(condition, a, b), and look up with ad.take(table, i)."
        )


def concrete(x: Any, use: str) -> Any:
    """The numbers in `x`, for a `use` that the graph cannot record."""
    refuse_traced(x, use)
    return value_of(x)


def is_differentiated(*nodes: Any) -> bool:
    """Whether a transform at work needs the gradient of one of these by its own variables."""
    mode = current_mode()
    if not mode.differentiating or mode.no_grad:
        return False
    tracked = [x for x in nodes if isinstance(x, Node) and x.requires_grad]
    return any(node.params is VARIABLE for node in ordered(tracked, mode.since or 0))


def refuse_differentiated(nodes: Iterable[Any], use: str, fix: str) -> None:
    if is_differentiated(*nodes):
        raise UnsupportedError(f"{use} gives plain numbers, which would drop the gradient of a transform.\n{fix}")


def may_hold(condition: Any) -> bool:
    """Whether some entry of `condition` is true, or could be when the graph is replayed."""
    return bool(current_mode().traces) or bool(np.count_nonzero(value_of(condition)))
