"""Every transform begins alike: it runs its function once on fresh variables, and keeps the graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.modes import ACTIVE_TRACES, current_mode, run
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function
from autodiff.engine.traces import GIVEN, Trace
from autodiff.engine.views import owner_of, places_of
from autodiff.errors import UnsupportedError


class Graph(NamedTuple):
    """One run of a function. Its own nodes are those from serial number `since` on."""

    since: int
    inputs: list[Node]  # as they were on entry
    written: dict[int, Node]  # by their position: the inputs that the function wrote into, as it left them
    result: Any
    checks: list[Node]  # that a replay has to compute, though the result does not need them


def trace(f: Function, variables: list[Any], since: int, replays: Trace | None = None, **changes: Any) -> Graph:
    """The graph of `f(variables)`. If it is to be replayed on other numbers, `replays` watches over that."""
    inputs = [x.node for x in variables]
    result = run(f, [variables], since, **changes) if replays is None else _watched(f, variables, replays, inputs)
    written = {i: x.node for i, x in enumerate(variables) if x.is_variable and x.is_written}
    return Graph(since, inputs, written, result, replays.checks if replays else [])


@np.errstate(all="ignore")
def _watched(f: Function, variables: list[Any], replays: Trace, inputs: list[Node]) -> Any:
    replays.sources.update(dict.fromkeys(inputs, GIVEN))
    mode = (
        {"traces": (replays,), "no_grad": False} if replays.captures else {"traces": (*current_mode().traces, replays)}
    )
    ACTIVE_TRACES.append(replays)
    try:
        result = run(f, [variables], replays.since, **mode)
    finally:
        ACTIVE_TRACES.remove(replays)
    if replays.refusal:
        raise replays.refusal
    return result


def overlap(a: object, b: object) -> bool:
    if isinstance(a, Node.tensor_class) and isinstance(b, Node.tensor_class) and owner_of(a) is owner_of(b):
        a, b = places_of(a), places_of(b)
    return type(a) is type(b) is np.ndarray and np.shares_memory(a, b)


def refuse_overlap(written: Iterable[object], arguments: Sequence[object]) -> None:
    """The function has a copy of each argument, so a write into one would not show in the other."""
    if any(sum(overlap(x, other) for other in arguments) > 1 for x in written):
        raise UnsupportedError(
            "This function writes into an argument that shares its entries with another argument.\n"
            "Pass a .copy() for one of them."
        )
