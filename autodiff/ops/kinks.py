"""Second derivatives through a length at zero: `abs`, `hypot`, `norm` and `std`.

The slope of a length r at 0 counts as 0, so differentiating twice would lose all that goes through it, though r**2 is
smooth there. If g(r) is the gradient that reaches r, the gradient by x is g(r) * x / r, and near 0 its smooth part is
g'(0) * x. That term is 0 at the kink itself, and only its derivative is added.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.markers import as_seen, identity
from autodiff.engine.markers import stop_gradient_primitive as stop_gradient
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node, shape_of
from autodiff.engine.primitive import Function, Primitive, elementwise
from autodiff.engine.reading import may_hold
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.engine.variables import VARIABLE, variable
from autodiff.ops.choosing import piecewise, select

_WHOLE, _NEAREST = 256, 24  # g' is sought in all of a small graph, or in a few nodes: a long loop's cost stays linear
LENGTHS: set[Primitive] = set()


def _by_x(
    g: Numeric, out: Numeric, share: Numeric, curvature: Numeric, x: Numeric, at_kink: Numeric, orders: int
) -> Numeric:
    """The term gives the second and the third derivative. The fourth would need g''', and is nan."""
    slope = piecewise(at_kink, g * curvature, 0)
    return bend(slope, np.nan if orders == 1 else 0.0, x, at_kink, orders=orders - 1) if orders else slope


# bend(share, curvature, x, at_kink) is `share`, and has the derivatives of share + curvature * x where x is at a kink.
bend: Primitive = elementwise(
    "bend",
    lambda share, curvature, x, at_kink, orders: share,
    lambda g, out, share, curvature, x, at_kink, orders: g,
    lambda g, out, share, curvature, x, at_kink, orders: piecewise(at_kink, g * x, 0),
    _by_x,
    None,
    passes_on=True,
)


def bent(
    share: Numeric, g: Numeric, length: Numeric, x: Numeric, spread: Function = lambda r: r, factor: ArrayLike = 1.0
) -> Numeric:
    """The `share` of the gradient `g` that a `length` hands to `x`, fit to be differentiated again.

    `spread` takes an array from the shape of the length to that of `x`.
    """
    if not (isinstance(x, Node) and getattr(g, "requires_grad", False)) or current_mode().is_last_order:
        return share
    if not may_hold(at_kink := length == 0):
        return share
    # g' is the change in g as all lengths at zero grow alike. It must come out the same if they grow unevenly, and
    # whatever happens beyond the search. If not, there is no second derivative, or none that can be told from here.
    near = _Neighbourhood(g.node, length.node.operands[0] if length.primitive is identity else length.node)
    uneven = np.sqrt(np.linspace(1, 2, length.size, dtype=length.dtype)).reshape(length.shape)
    with changed_mode(is_last_order=True):
        curvature, other = near.change(at_kink * length.dtype.type(1), 0), near.change(at_kink * uneven, 1)
    if other is None:
        return share
    curvature = 0 * uneven if curvature is None else curvature
    fixed = stop_gradient(curvature)
    is_unsure = at_kink & (abs(stop_gradient(other) / uneven - fixed) > np.finfo(length.dtype).eps ** 0.5 * abs(fixed))
    curvature = select(at_kink & (abs(fixed) < np.inf), curvature, fixed) * factor
    share = bend(share, spread(curvature), x, spread(at_kink & (is_unsure == 0)), orders=2)
    # At a true kink the slope is a convention. With g = 0 the function may be smooth, and a number would be a guess.
    is_lost = spread(is_unsure & (g == 0))
    unknown = bend(np.zeros(x.shape, x.dtype) * is_lost, np.nan, x, is_lost, orders=0)
    return bend(share, spread(g), unknown, is_lost, orders=0)


class _Neighbourhood:
    """The nodes closest to the gradient `g`, through which a change in `length` may reach it."""

    def __init__(self, g: Any, length: Node) -> None:
        found = {g: None}
        for node in (nearest := [g]):
            if len(nearest) <= _WHOLE and node is not length:
                new = {x: None for x in _tracked(node).values() if x not in found}
                found |= new
                nearest += new
        self.g, self.length, self.nodes = g, length, set(nearest if len(nearest) <= _WHOLE else nearest[:_NEAREST])
        self.twins = {x for x in self.nodes if x.primitive in LENGTHS and _are_twins(x, length)}

    def change(self, growth: Numeric, doubt: float) -> Any:
        """The change in `g`, or None. A node whose own change cannot be told changes by about `doubt`."""
        changes = dict.fromkeys(self.twins, growth)
        for count, node in enumerate(sorted(self.nodes - self.twins, key=lambda node: node.serial)):
            operands = _tracked(node)
            parts = [self._through(node, i, changes[x]) for i, x in operands.items() if x in changes]
            known = [part for part in parts if part is not None]
            is_cut_off = any(x not in self.nodes and x.serial >= self.length.serial for x in operands.values())
            if doubt and (is_cut_off or len(known) < len(parts)):
                known.append(np.full(node.shape, doubt + count / 7, node.dtype))  # unlike, so that none cancel
            elif doubt and node.primitive in LENGTHS:
                known.append((variable(node) == 0) * node.dtype.type(doubt + count / 7))
            if known:
                changes[node] = sum(known[1:], known[0])
        return changes.get(self.g)

    def _through(self, node: Any, position: int, change: Any) -> Any:
        """What a change in one operand does to `node`; None if its primitive does not tell."""
        primitive, params = node.primitive, node.params
        seen = map(as_seen, (node, *node.operands), node.seen)
        out, *operands = (stop_gradient(x) if isinstance(x, Node) and x.node in self.twins else x for x in seen)
        if (rule := primitive.rules[position]) is None or (primitive.passes_on and position and primitive is not bend):
            return np.zeros(node.shape, node.dtype)
        if primitive.kind == "elementwise":  # its rule multiplies by its slope, whichever way the change goes
            return np.broadcast_to(rule(change, out, *operands, **params), node.shape)
        if primitive.kind == "reduction":
            slopes = rule(np.ones(node.shape, node.dtype), out, *operands, **params)
            return np.sum(slopes * change, params["axis"], keepdims=params["keepdims"])
        if primitive.kind == "mixing" and not node.shape:
            return np.sum(rule(1.0, out, *operands, **params) * change)
        if primitive.kind != "structural" and primitive.symbol != "@":
            return None
        if primitive.kind == "structural":  # it is linear in all but its indices together
            operands = [np.zeros(shape_of(x), node.dtype) if primitive.rules[i] else x for i, x in enumerate(operands)]
        return primitive(*operands[:position], change, *operands[position + 1 :], **params)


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
