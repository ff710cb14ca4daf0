"""Second derivatives through a length at zero: `abs`, `hypot`, `norm` and `std`.

The slope of a length r at 0 counts as 0, so differentiating twice would lose all that goes through it, though r**2 is
smooth there. If g(r) is the gradient that reaches r, the gradient by x is g(r) * x / r, and near 0 its smooth part is
g'(0) * x. That term is 0 at the kink itself, and only its derivative is added.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from autodiff.mode import current_mode
from autodiff.node import VARIABLE, Node, value_of
from autodiff.ops.choosing import piecewise, select
from autodiff.primitive import Function, Primitive, as_seen, identity, marker
from autodiff.primitive import stop_gradient_primitive as stop_gradient

_NEAREST = 64  # nodes that are searched for g', which keeps a long loop's cost linear
LENGTHS: set[Primitive] = set()


def _by_x(g: Any, out: Any, share: Any, curvature: Any, x: Any, at_kink: Any, orders: int) -> Any:
    """The term gives the second and the third derivative. The fourth would need g''', and is nan."""
    slope = piecewise(at_kink, g * curvature, 0)
    return bend(slope, np.nan if orders == 1 else 0.0, x, at_kink, orders=orders - 1) if orders else slope


# bend(share, curvature, x, at_kink) is `share`, and has the derivatives of share + curvature * x where x is at a kink.
bend: Primitive = marker(
    "bend",
    lambda share, curvature, x, at_kink, orders: share,
    lambda g, out, share, curvature, x, at_kink, orders: g,
    lambda g, out, share, curvature, x, at_kink, orders: piecewise(at_kink, g * x, 0),
    _by_x,
    None,
)


def bent(share: Any, g: Any, length: Any, x: Any, spread: Function = lambda r: r, factor: float = 1.0) -> Any:
    """The `share` of the gradient `g` that a `length` hands to `x`, fit to be differentiated again.

    `spread` takes an array from the shape of the length to that of `x`.
    """
    if not (isinstance(x, Node) and getattr(g, "requires_grad", False)):
        return share
    if not current_mode().traces and np.all(value_of(length)):
        return share
    curvature, doubt = _slopes(g, length.operands[0] if length.primitive is identity else length)
    if curvature is None and doubt is None:
        return share
    at_kink = length == 0
    curvature = np.full(length.shape, factor, length.dtype)[()] * (0.0 if curvature is None else curvature)
    curvature = select(at_kink & (abs(stop_gradient(curvature)) < np.inf), curvature, stop_gradient(curvature))
    if doubt is not None:  # with g = 0 the function may well be smooth, and then 0 would be a wrong answer
        curvature = curvature + piecewise((g == 0) & (doubt != 0), np.nan, length.dtype.type(0))
    return bend(share, spread(curvature), x, spread(at_kink), orders=2)


def _slopes(g: Node, length: Node) -> tuple[Any, Any]:
    """dg/dr along the paths that go entry by entry, and something that is not 0 where other paths may add to it."""
    nodes = {g: None}
    for node in (nearest := [g]):
        if len(nearest) < _NEAREST and node is not length:
            new = {x: None for x in _tracked(node).values() if x not in nodes}
            nodes |= new
            nearest += new
    sure: dict[Node, Any] = {x: 1.0 for x in nodes if x.primitive in LENGTHS and _are_twins(x, length)}
    unsure: dict[Node, Any] = {}
    lengths = set(sure)
    for node in sorted(nodes.keys() - lengths, key=lambda node: node.serial):
        operands = _tracked(node)
        is_known = all(x in nodes or x.serial < length.serial for x in operands.values())
        is_reached = any(x in sure or x in unsure for x in operands.values())
        if not node.primitive:
            continue
        if not is_known or node.primitive in LENGTHS or (is_reached and node.primitive.kind != "elementwise"):
            unsure[node] = 1 + len(unsure) / 7  # unlike one another, so that they do not cancel
        elif is_reached:
            seen = map(as_seen, (node, *node.operands), node.seen)
            arguments = [stop_gradient(x) if isinstance(x, Node) and x in lengths else x for x in seen]
            # The rule of an entry-by-entry function multiplies by its slope, so it carries a change forward as well.
            for changes, (i, x) in itertools.product((sure, unsure), operands.items()):
                if x in changes and (rule := node.primitive.rules[i]):
                    change = rule(changes[x], *arguments, **node.params)
                    changes[node] = changes[node] + change if node in changes else change
    return sure.get(g), unsure.get(g)


def _tracked(node: Node) -> dict[int, Node]:
    return {i: x for i, x in enumerate(node.operands) if isinstance(x, Node) and x.requires_grad}


def _are_twins(a: Any, b: Any, depth: int = 10) -> bool:
    """Whether both were computed in the same way from the same numbers, as in `abs(x - 1) * abs(x - 1)`."""
    if not (isinstance(a, Node) and isinstance(b, Node)):
        return not isinstance(a, Node) and not isinstance(b, Node) and np.array_equal(a, b)
    if a is b or not depth or not a.primitive or a.params is VARIABLE or b.params is VARIABLE:
        return a is b
    is_alike = a.primitive is b.primitive and a.params == b.params and len(a.operands) == len(b.operands)
    return is_alike and all(_are_twins(x, y, depth - 1) for x, y in zip(a.operands, b.operands))
