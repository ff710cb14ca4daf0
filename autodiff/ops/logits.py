"""Logarithms of probabilities that stay exact when the probabilities round to 0 or 1.

They are computed from the logits behind `sigmoid`, `softmax` or `exp`. The logarithm of a view is the view of the
logarithm, so the way back to the logits may lead through any operation that only moves entries.
"""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.compositions import composition
from autodiff.engine.conforming import conform
from autodiff.engine.kinds import Deferred, Gradient, settled
from autodiff.engine.markers import as_seen, identity, stop_gradient_primitive
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function, Primitive, elementwise
from autodiff.engine.types import ArrayLike, Axis, Numeric, operation
from autodiff.engine.variables import VARIABLE, leaf, variable
from autodiff.ops.activations import log_softmax, softplus
from autodiff.ops.arithmetic import divide, log, subtract
from autodiff.ops.casting import as_floats, astype, cast
from autodiff.ops.choosing import piecewise, select
from autodiff.ops.fused import is_impossible, normalised_exp, scaled, weighted_total
from autodiff.ops.indexing import sliced, take_rows
from autodiff.ops.joining import joined
from autodiff.ops.reductions import logsumexp
from autodiff.ops.shapes import broadcast, broadcast_arrays, reshaped, transposed
from autodiff.ops.transcendental import exp, expm1, log1p, logistic
from autodiff.ops.writing import WRITES, picked

_MOST_VIEWS = 64  # in a row; this also bounds what a result under `no_grad` keeps alive


class Bypassed(Deferred):
    """The gradient of a probability that the sweep goes round. What is `waiting` is shown, but never handed on."""

    __slots__ = ()
    waiting: list[tuple[Any, Any, int]]  # the arguments of `share_of_probability`

    def handed_on(self) -> Any:
        return self.rest.handed_on() if isinstance(self.rest, Gradient) else self.rest

    def numbers(self) -> Any:
        parts = [share_of_probability(*share) for share in self.waiting]
        return functools.reduce(operator.add, parts if self.rest is None else [settled(self.rest), *parts])


@np.errstate(all="ignore")
def share_of_probability(g: Any, p: Any, offset: int) -> Any:
    """What a `shortcut` with the gradient `g` would hand to its probability, if it did not go round it."""
    return conform(select(g == 0, 0, divide(g, p - offset)), p.value if isinstance(p, Node) else p)


# shortcut(result, p) is `result`, the logarithm of p for an offset of 0, and of 1 - p for 1.
shortcut = elementwise(
    "shortcut",
    lambda result, p, offset: result,
    lambda g, out, result, p, offset: g,
    lambda g, out, result, p, offset: Bypassed([(g, p, offset)]),
    passes_on=True,
)


def _possible(logarithm: Numeric) -> Numeric:
    """The slope is infinite where the logarithm is, so those entries are left out."""
    return select(logarithm == -np.inf, -np.inf, logarithm)


def _log_of_the_rest(logits: Numeric, axis: Axis) -> Numeric:
    """log(1 - softmax). Only an entry above a half loses digits in 1 - p, and the others add up to what it lacks."""
    logs = log_softmax(logits, axis)
    leads = logs > -np.log(2)
    others = piecewise(leads, -np.inf, logs)
    return piecewise(leads, _possible(logsumexp(others, axis, keepdims=True)), log1p(-exp(others)))


# log(p) and log(1 - p), from the operand that gave p.
_SOURCES: dict[Primitive | None, tuple[Function, Function]] = {
    logistic: (lambda z: -softplus(-as_floats(z)), lambda z: -softplus(z)),
    normalised_exp: (log_softmax, _log_of_the_rest),
    exp: (as_floats, lambda z: _possible(log(-expm1(z)))),
}
# The operands whose entries each view passes on. 1 - p counts as one.
_VIEWS: dict[Primitive | None, slice] = {
    **dict.fromkeys([identity, stop_gradient_primitive, cast], slice(1)),
    **dict.fromkeys([reshaped, transposed, broadcast, sliced, take_rows], slice(1)),
    **dict.fromkeys([select, subtract], slice(1, None)),
    joined: slice(None),
    **dict.fromkeys(WRITES, slice(2)),
    picked: slice(1),
}


class Route(NamedTuple):
    """How the probability `p` came from logits. A view has routes among its operands. Under `no_grad`, p is None."""

    p: Node | None
    primitive: Primitive
    operands: list[Any]
    params: Mapping[str, Any]
    views: int


def _route(p: Any, numbers: Any, room: int, keeps_graph: bool, known: dict[Node, Route | None]) -> Route | None:
    """The route to `p`, as long as it held `numbers`."""
    if not isinstance(p, Node):
        return None
    if p.primitive is None:
        kept: Route | None = p.params.get("route")
        is_valid = kept and kept.views <= room and not p.requires_grad and _same(numbers, p.params["numbers"])
        return kept if is_valid else None
    if not _is_on_the_way(p, room) or not _same(numbers, p.seen[0]):
        return None
    if p.primitive in _SOURCES:
        logits = as_seen(p.operands[0], p.seen[1]) if keeps_graph else p.seen[1]
        return Route(p if keeps_graph else None, p.primitive, [logits], p.params, 0)
    if p in known:
        return known[p]
    known[p], seen = None, p.seen[1:]
    operands = list(map(as_seen, p.operands, seen) if keeps_graph else seen)
    views = []
    for i in range(len(seen))[_VIEWS[p.primitive]]:
        if route := _route(p.operands[i], seen[i], room - 1, keeps_graph, known):
            operands[i] = route
            views.append(route.views + 1)
        elif getattr(p.operands[i], "requires_grad", False):
            return None
    if views:
        known[p] = Route(p if keeps_graph else None, p.primitive, operands, p.params, max(views))
    return known[p]


def _is_on_the_way(p: Node, room: int) -> bool:
    primitive = p.primitive
    if primitive not in _SOURCES and not (room and primitive in _VIEWS and p.dtype.kind == "f"):
        return False
    if primitive is subtract and (type(p.operands[0]) not in (int, float) or p.operands[0] != 1):
        return False
    # Going round a transform's variable, or a node that was frozen or thawed by hand, would change its gradient.
    inherits = False
    for x in p.operands if primitive is not stop_gradient_primitive else ():
        inherits = inherits or getattr(x, "requires_grad", False)
    return p.params is not VARIABLE and p.requires_grad == inherits


def _same(a: float | np.ndarray, b: float | np.ndarray) -> bool:
    return a is b or np.array_equal(a, b, equal_nan=True)


def _constant_with_its_route(node: Node) -> Node:
    constant: Node = leaf(node.value)
    if route := _route(node, node.value, _MOST_VIEWS, False, {}):
        constant.params = {"route": route, "numbers": node.value}
    return constant


for _primitive in filter(None, (*_SOURCES, *_VIEWS)):
    _primitive.off_the_record = _constant_with_its_route

# A loop over p[i] would otherwise take the logarithm of all of p for each i.
_in_use: weakref.WeakValueDictionary[tuple[int, int], Node] = weakref.WeakValueDictionary()


def _exact(route: Route, offset: int, done: dict[tuple[int, int], Any]) -> Any:
    """log(p) for an `offset` of 0, and log(1 - p) for 1."""
    if route.primitive in _SOURCES:
        return _SOURCES[route.primitive][offset](route.operands[0], **route.params)
    if route.primitive is subtract:
        return _of_operand(route.operands[1], 1 - offset, done)
    operands, moved = list(route.operands), _VIEWS[route.primitive]
    operands[moved] = [_of_operand(x, offset, done) for x in operands[moved]]
    return route.primitive(*operands, **route.params)


def _of_operand(x: Any, offset: int, done: dict[tuple[int, int], Any]) -> Any:
    if not isinstance(x, Route):
        with np.errstate(all="ignore"):
            return _plainly(x, offset)
    if (key := (id(x), offset)) not in done:
        if x.p is None or current_mode().no_grad:
            done[key] = _exact(x, offset, done)
        elif (found := _in_use.get((x.p.serial, offset))) is not None:
            done[key] = variable(found)
        else:
            done[key] = shortcut(_exact(x, offset, done), x.p, offset=offset)
            if x.p.shape:
                _in_use[x.p.serial, offset] = done[key].node
    return done[key]


def _plainly(p: ArrayLike, offset: int) -> Numeric:
    return log1p(-as_floats(p)) if offset else log(p)


def _logarithm(p: ArrayLike, offset: int) -> Numeric:
    p = as_operand(p)
    route = _route(p.node, p.node.value, _MOST_VIEWS, True, {}) if isinstance(p, Node) else None
    return shortcut(_exact(route, offset, {}), p, offset=offset) if route else _plainly(p, offset)


@composition
def log_probability(p: ArrayLike) -> Numeric:
    """log(p), from the logits if `p` came from `sigmoid`, `softmax` or `exp`, as it is or rearranged.

    >>> ad.log_probability(Value(-1000.0).sigmoid()).data
    -1000.0
    """
    return _logarithm(p, 0)


@composition
def log_complement(p: ArrayLike) -> Numeric:
    """log(1 - p), from the logits in the same way.

    >>> ad.log_complement(Value(1000.0).sigmoid()).data
    -1000.0
    """
    return _logarithm(p, 1)


@operation
def weighted_sum(weights: ArrayLike, logarithms: ArrayLike, scale: Numeric | float = 1.0) -> Numeric:
    """sum(weights * logarithms) * scale, where a weight of zero cancels a logarithm of minus infinity.

    >>> float(ad.weighted_sum([0.0, 1.0], [-np.inf, -2.0]))
    -2.0
    """
    weights, logarithms = as_operand(weights), as_operand(logarithms)
    if shape_of(weights) != shape_of(logarithms):
        dtype = np.result_type(value_of(weights), value_of(logarithms), 1.0)  # a broadcast Python float is float64
        weights, logarithms = (astype(x, dtype, copy=False) for x in broadcast_arrays(weights, logarithms))
    if getattr(logarithms, "primitive", None) is not shortcut:
        # The slope of log is infinite there, so such entries have to be left out, not just weighted by zero.
        logarithms = select(is_impossible(weights, logarithms), 0.0, logarithms)
    return scaled(weighted_total, weights, logarithms, scale)
