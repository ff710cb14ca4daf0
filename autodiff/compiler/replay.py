"""Gradients through a compiled function that captured parameters: its traced graph is replayed when they are needed."""

from __future__ import annotations

import functools
from typing import Any

from autodiff import tree
from autodiff.compiler.calling import Miss
from autodiff.compiler.trace import Tracer
from autodiff.engine.graph import interpret, ordered
from autodiff.engine.markers import handed_back
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function, Primitive, RuleByPosition
from autodiff.transforms.boundary import plain
from autodiff.transforms.gradients import vjp


def keeping_gradients(entry: Function, tracer: Tracer, inputs: dict[int, Node], results: list[Any]) -> Function:
    """`entry`, changed so that results which depend on captured parameters are nodes that lead back to them."""
    tracked = [isinstance(y, Node) and y.requires_grad for y in results]
    if not any(tracked) or not any(node.requires_grad for node in tracer.captured):
        return entry
    nodes = ordered(results, tracer.since)

    def with_gradients(args: Any) -> Any:
        leaves = tree.flatten(args)[0]
        arguments = {x: plain(leaves[i]) for i, x in inputs.items() if i < len(leaves)}  # before they are written into
        returned = entry(args)
        if type(returned) is Miss or current_mode().no_grad:
            return returned
        found, nesting = tree.flatten(returned)
        for i, result in enumerate(results):
            if tracked[i]:
                replay = functools.partial(_replay, nodes, result, arguments, list(tracer.captured))
                found[i] = _Call(replay, found[i]).as_node(list(tracer.captured.values()))
        return tree.unflatten(nesting, found)

    return with_gradients


def _replay(nodes: list[Node], result: Node, arguments: dict[Node, Any], captured: list[Node], *inputs: Any) -> Any:
    """The traced `result`, computed again from these `arguments`, and with `inputs` in place of the captured nodes."""
    now = {**arguments, **dict(zip(captured, inputs))}

    def again(node: Node) -> Any:
        operands = (now.get(x, x.value) if isinstance(x, Node) else x for x in node.operands)
        return node.primitive(*operands, **node.params) if node.primitive else node.value

    return interpret(nodes, now, again).get(result, result.value)


class _Call:
    """One result of one compiled call, as an operation on the captured nodes."""

    def __init__(self, replay: Function, numbers: Any) -> None:
        self.replay = replay
        self._numbers = numbers  # as the compiled code gave them, so that recording the operation replays nothing
        self._seed: Any = None
        self._gradients: Any = None
        self._position = -1

    def as_node(self, captured: list[Node]) -> Any:
        return handed_back(Primitive("jit", self._compute, RuleByPosition(self._rule))(*captured))

    def _compute(self, *inputs: Any) -> Any:
        numbers, self._numbers = self._numbers, None
        return self.replay(*inputs) if numbers is None else numbers

    def _rule(self, position: int, g: Any, out: Any, *inputs: Any) -> Any:
        # A sweep asks for the operands in order, and one replay gives the gradients by all of them.
        if g is not self._seed or position <= self._position:
            self._seed, self._gradients = g, vjp(self.replay, *inputs)[1](g)
        self._position = position
        return self._gradients[position]
