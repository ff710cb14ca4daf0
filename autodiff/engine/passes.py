"""Backward passes that return what they find and change no node: for transforms, explanations and the checker."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from autodiff.engine.backward import Observer, sweep
from autodiff.engine.conforming import as_seed
from autodiff.engine.kinds import flowing, settled
from autodiff.engine.masks import masked
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.reading import check_start, is_differentiated
from autodiff.engine.types import Numeric
from autodiff.engine.variables import asked_for, node_of, variable


class Edge(NamedTuple):
    """What `node` handed to its operand at `position`."""

    node: Node
    position: int
    contribution: Any


def gradients_from(
    seeds: Mapping[Node, Any],
    masks: Mapping[Node, Any] | None = None,
    *,
    since: int = 0,
    keep: Container[Node] | None = None,
    as_graph: bool = False,
    edges: list[Edge] | None = None,
    read: Callable[[Any], Any] = settled,
) -> dict[Node, Any]:
    """`sweep`, from `seeds` of which `masks` may select some entries. The list `edges` collects every share."""
    start = {y: masked(variable(seed), masks.get(y)) if masks else variable(seed) for y, seed in seeds.items()}
    if (anomalies := current_mode().anomalies) is None and edges is None:
        found = sweep(start, since, keep, as_graph)
    else:
        with changed_mode(anomalies=None):  # only finished shares are checked: a mask may remove a rule's nan
            found = sweep(start, since, keep, as_graph, functools.partial(_observe, anomalies, edges))
    return {node: read(found[node]) for node in found if keep is None or node in keep}


def _observe(
    anomalies: Observer | None, edges: list[Edge] | None, node: Node, position: int, g: Any, share: Any
) -> None:
    if anomalies:
        anomalies(node, position, g, share)
    if edges is not None and (share := flowing(share)) is not None:
        edges.append(Edge(node, position, share))


def gradients_of(root: Node, seed: Any = None, edges: list[Edge] | None = None) -> dict[Node, Any]:
    """The gradient of `root` by each node on the way to it, as plain numbers."""
    return gradients_from({root: as_seed(value_of(seed), root.value)}, edges=edges) if root.requires_grad else {}


def gradients(y: Node, wrt: Sequence[Node], as_graph: bool = False) -> list[Numeric | None]:
    """dy/dx for each x in `wrt`, or None where y does not depend on x. Unlike `backward`, this works under `jit`.

    With `as_graph`, or inside a transform, the gradients are nodes, to be differentiated again. Otherwise they are
    read-only numbers.

    >>> x, unused = Value(3.0), Value(1.0)
    >>> ad.gradients(x * x, [x, unused])
    [6.0, None]
    """
    y, as_graph = y.node, as_graph or bool(current_mode().traces) or is_differentiated(y)
    nodes = asked_for(wrt, y)
    found = gradients_from({y: as_seed(None, y.value)}, keep=set(nodes), as_graph=as_graph)
    return [variable(node_of(found.get(x))) for x in nodes]  # each is a variable of its own


def seed_for(root: Node, seed: object) -> Any:
    """What `backward()` starts from."""
    if isinstance(seed, Node):
        check_start(root, seed)
    return as_seed(seed if seed is None else value_of(seed), root.value)
