"""Backward passes from one node: `backward` writes `.grad`, and the others only return what they find."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from autodiff.engine.conforming import as_seed, conform
from autodiff.engine.graph import is_differentiated, ordered, refuse_differentiated
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, value_of
from autodiff.engine.primitive import as_seen
from autodiff.engine.sweep import Edge, sweep
from autodiff.errors import TraceError, UnsupportedError
from autodiff.ops.arithmetic import divide
from autodiff.ops.choosing import select
from autodiff.ops.logits import shortcut

_WRITING = threading.Lock()  # NumPy lets other threads run in mid-sum, and their gradients would be lost


def backward(root: Node, seed: Any = None) -> None:
    """Write gradients onto the nodes: leaves add up over calls, inner nodes hold the latest pass."""
    if current_mode().traces:
        raise TraceError("backward() writes .grad, which jit and vmap cannot replay. Use ad.grad inside them.")
    if not root.requires_grad and not any(node.requires_grad for node in ordered([root])):
        raise UnsupportedError(
            "This result depends on nothing that has a gradient: it was made from constants, or under no_grad.\n"
            "Compute it outside no_grad, from a Value or a Tensor with requires_grad=True."
        )
    refuse_differentiated([root, seed], "backward()", "Use ad.grad or ad.gradients inside a transform.")
    gradients = gradients_of(root, seed)
    with _WRITING:
        for node, gradient in gradients.items():
            if node.primitive is None and node.gradient is not None:
                gradient = node.gradient + gradient
            node.gradient = gradient


def gradients_of(root: Node, seed: Any = None, edges: list[Edge] | None = None) -> dict[Node, Any]:
    """The gradient of `root` by each node on the way to it, as plain numbers. No node is changed."""
    if not root.requires_grad:
        return {}
    return with_probabilities(sweep({root: as_seed(value_of(seed), root.value)}, edges=edges))


def with_probabilities(gradients: dict[Node, Any]) -> dict[Node, Any]:
    """The gradients from a sweep, and those of the probabilities that it went round."""
    for node in [node for node in gradients if node.primitive is shortcut]:
        p, share = node.operands[1], share_of_probability(node, gradients[node])
        gradients[p] = gradients[p] + share if p in gradients else share
    return gradients


@np.errstate(all="ignore")
def share_of_probability(node: Node, g: Any) -> Any:
    """What a `shortcut` with the gradient `g` would hand to its probability, if it did not go round it."""
    p = as_seen(node.operands[1], node.seen[2]) if isinstance(g, Node) else node.seen[2]
    return conform(select(g == 0, 0, divide(g, p - node.params["offset"])), node.seen[2])


def gradients(y: Node, wrt: Sequence[Node], as_graph: bool = False) -> list[Any]:
    """dy/dx for each x in `wrt`, or None where y does not depend on x. Unlike `backward`, this works under `jit`.

    With `as_graph`, or inside a transform, the gradients are nodes, to be differentiated again. Otherwise they are
    read-only numbers.

    >>> x, unused = Value(3.0), Value(1.0)
    >>> ad.gradients(x * x, [x, unused])
    [6.0, None]
    """
    as_graph = as_graph or bool(current_mode().traces) or is_differentiated(y)
    keep = None if any(x.primitive for x in wrt) else set(wrt)  # an inner node may be a probability
    found = with_probabilities(sweep({y: as_seed(None, y.value)}, keep=keep, as_graph=as_graph))
    return [found.get(x) for x in wrt]
