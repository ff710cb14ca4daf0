"""What crosses into and out of a transform: plain in, plain out, unless a gradient would be lost."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.engine.graph import older_operands
from autodiff.engine.markers import handed_back, identity, stop_gradient_primitive
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import value_of
from autodiff.engine.reading import refuse_differentiated
from autodiff.engine.variables import leaf, node_of, variable
from autodiff.engine.versions import Version


def outputs_of(result: object) -> tuple[list[Any], tree.Structure]:
    parts, structure = tree.flatten(result)
    if any(part is None for part in parts):
        raise TypeError("The function returned None. Make it return the number or array to work on.")
    return [node_of(as_operand(part)) for part in parts], structure


def plain(x: Any) -> Any:
    """The numbers in `x`, for the caller to keep and to change."""
    x = value_of(x)
    if isinstance(x, np.ndarray):
        return np.array(x) if x.ndim else x[()]
    return x


def unshared(gradients: list[Any]) -> list[Any]:
    """`plain` for the results of a sweep. They share memory with nothing but each other, so most need no copy."""
    last = {id(g): i for i, g in enumerate(gradients)}
    return [g if shape_of(g) and g.base is None and last[id(g)] == i else plain(g) for i, g in enumerate(gradients)]


class Boundary:
    """Decides, for one call of a transform, whether its results need a graph."""

    def __init__(self, arguments: Iterable[object], outputs: list[Any], since: int) -> None:
        self.given_nodes = any(isinstance(argument, Node) for argument in arguments)
        self.has_outer_gradient = any(node.requires_grad for node in older_operands(outputs, since))
        self.uses_outer_nodes = self.given_nodes or self.has_outer_gradient

    def needs_graph(self, *more: object) -> bool:
        mode = current_mode()
        wanted = self.uses_outer_nodes or any(isinstance(x, Node) for x in more)
        return bool(mode.traces) or (wanted and not mode.no_grad)

    def hand_back(self, results: Iterable[Any], *more: object) -> list[Any]:
        """The results as the caller should get them; `more` are further arguments, such as seeds."""
        mode = current_mode()
        if not self.needs_graph(*more):
            return [plain(result) for result in results]
        nodes = [as_node(result) for result in results]
        if mode.no_grad:
            return [stop_gradient_primitive(node) for node in nodes]
        if mode.traces or mode.differentiating or self.given_nodes or any(isinstance(x, Node) for x in more):
            return nodes
        return [handed_back(node) for node in nodes]


def as_node(x: Any) -> Any:
    """A variable of its own, even where two results are the same node."""
    if isinstance(x, Node) and x.is_array and not x.primitive:  # a leaf's numbers can be set
        return identity(x)
    result = variable(x.node if isinstance(x, Node) else leaf(plain(x)))
    return result if current_mode().since is None or not result.is_array else Node.standing_in(result)


def peek(x: object) -> Any:
    """The numbers in `x` right now, uncopied and read-only. Under `jit` or `vmap`, a constant that stands for them.

    It refuses numbers that a transform at work is differentiating.

    >>> ad.peek(Value(2.0) * 3)
    6.0
    """
    if not isinstance(x, Node):
        return x
    mode = current_mode()
    if mode.differentiating:
        refuse_differentiated([x], "Taking a node as data", "If it is meant as a constant, pass ad.stop_gradient(x).")
    if mode.traces:
        return stop_gradient_primitive(x)
    return value[...] if type(value := x.node.value) is Version else value
