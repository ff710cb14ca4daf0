"""When a node's plain numbers may be read: not if that would drop a gradient, or be replayed as a constant."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from autodiff.engine.graph import ordered
from autodiff.engine.markers import handed_back
from autodiff.engine.modes import ACTIVE_TRACES, current_mode
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.traces import GIVEN, Trace
from autodiff.engine.types import ArrayLike
from autodiff.engine.variables import VARIABLE
from autodiff.errors import TraceError, UnsupportedError


def _replaying(x: object) -> list[Trace]:
    """The traces that will replay `x` with other numbers."""
    if not (ACTIVE_TRACES or current_mode().traces) or not isinstance(x, Node):
        return []
    if traces := current_mode().traces:
        return [trace for trace in traces if trace.source_of(x)]
    return [trace for trace in ACTIVE_TRACES.copy() if trace.source_of(x) == GIVEN]  # a worker of the traced function


def is_traced(x: object) -> bool:
    return bool(_replaying(x))


def concrete(x: Any, use: str, advice: str = "") -> Any:
    """The numbers in `x`, for a `use` that the graph cannot record."""
    for trace in _replaying(x):
        is_own = trace in current_mode().traces
        if is_own and trace.assume and x.dtype == bool:
            trace.assume(x)
            continue
        error = TraceError(
            f"{use} needs the numbers in a node, but jit and vmap run a function once and replay it on other numbers.\n"
            "Stay with array operations: choose with np.where(condition, a, b), and look up with ad.take(table, i)."
            + advice
        )
        trace.refusal = trace.refusal if is_own else error
        raise error
    return value_of(x)


def numbers_of(x: object) -> Any:
    """The numbers in a node, safe to keep but not to write into; anything else is returned as it is.

    >>> ad.value_of(Value(2.0) * 3)
    6.0
    """
    return concrete(x, "ad.value_of")


def refuse_in_traces(action: str) -> None:
    if current_mode().traces:
        raise TraceError(f"{action} cannot be replayed by jit or vmap. Do it outside the function.")


def is_differentiated(*nodes: object) -> bool:
    """Whether a transform at work needs the gradient of one of these by its own variables."""
    mode = current_mode()
    if not mode.differentiating or mode.no_grad:
        return False
    tracked = [x for x in nodes if isinstance(x, Node) and x.requires_grad]
    return any(node.params is VARIABLE for node in ordered(tracked, mode.since or 0))


def refuse_differentiated(nodes: Iterable[Any], use: str, fix: str) -> None:
    if is_differentiated(*nodes):
        raise UnsupportedError(f"{use} gives plain numbers, which would drop the gradient of a transform.\n{fix}")


def may_hold(condition: ArrayLike) -> bool:
    """Whether some entry of `condition` is true, or could be when the graph is replayed."""
    return bool(current_mode().traces) or is_traced(condition) or bool(np.count_nonzero(value_of(condition)))


def loses_gradient(x: object) -> bool:
    """Whether reading `x` as plain numbers would cut a gradient short.

    >>> ad.loses_gradient(Value(2.0) * 3), ad.loses_gradient(Value(2.0).detach())
    (True, False)
    """
    if not isinstance(x, Node) or not x.requires_grad:
        return False
    mode = current_mode()
    return not mode.no_grad and (mode.since is not None or x.primitive is not handed_back)


def check_start(root: Node, seed: object = None) -> None:
    """Refuse a call of `backward()` that cannot do what it is meant to."""
    if current_mode().traces:
        raise TraceError("backward() writes .grad, which jit and vmap cannot replay. Use ad.grad inside them.")
    if not root.requires_grad and not any(node.requires_grad for node in ordered([root])):
        raise UnsupportedError(
            "This result depends on nothing that has a gradient: it was made from constants, or under no_grad.\n"
            "Compute it outside no_grad, from a Value or a Tensor with requires_grad=True."
        )
    refuse_differentiated([root, seed], "backward()", "Use ad.grad or ad.gradients inside a transform.")
