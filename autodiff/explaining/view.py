"""The graph as the user wrote it, which is what explanations and pictures show."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from autodiff.engine.graph import ordered
from autodiff.engine.markers import identity
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.variables import asked_for
from autodiff.naming import names_of
from autodiff.ops.logits import shortcut
from autodiff.typesetting.escaping import one_line


class View:
    """The nodes behind `root`, with each composition as one node and with no identities. Those in `keep` all stay.

    >>> x = Tensor([1.0, 2.0])
    >>> view = View(np.mean(x * x))
    >>> [(view.names[node], view.operation(node)) for node in view.nodes]
    [('x', None), ('v1', 'multiply'), ('y', 'mean')]
    """

    def __init__(self, root: Node, keep: Iterable[Node] = ()) -> None:
        if not isinstance(root, Node):
            raise TypeError(
                f"Expected a Value or a Tensor, but got the {type(root).__name__} {root!r:.40}, which has no graph.\n"
                "Compute it from nodes: x = Value(2.0); y = x * x."
            )
        self._keep = dict.fromkeys(asked_for(keep, root))
        self.root = self.resolved(root.node)
        self.owner: dict[Node, Node] = {}  # for every node but the identities: the shown node that it is part of
        self.parts: dict[Node, list[Node]] = {}  # for each shown node: the nodes it owns, operands first
        self.detours: dict[Node, Node] = {}  # for each node on the engine's way round a probability: that probability
        self.values: dict[Node, Any] = {}  # as the forward pass saw them
        self._collapse()
        self.nodes = list(self.parts)[::-1]  # operands first
        self.operands = {node: self._operands(node) for node in self.nodes}  # shown nodes and plain constants
        self._named = [*(x for x in self._keep if x not in self.parts), *self.nodes]
        self.given = names_of(self._named)  # the user's own names, as typed
        self.names = self._distinct_names()

    def resolved(self, x: Any) -> Any:
        """`x`, or the node that it is a mere copy of."""
        while isinstance(x, Node) and x.primitive is identity and x not in self._keep:
            x = x.operands[0]
        return x

    def operation(self, node: Node) -> str | None:
        """The name of the function that the user called; None for a leaf."""
        return (node.origin or node.primitive).name if node.primitive else None

    def is_composition(self, node: Node) -> bool:
        return bool(node.primitive and node.origin and node.origin.inputs)

    def positions(self, node: Node) -> dict[Node, int]:
        """Where each node first stands among the operands of `node`."""
        return {x: i for i, x in reversed(list(enumerate(self.operands[node]))) if isinstance(x, Node)}

    def _collapse(self) -> None:
        """Newest first, a node joins the composition that alone uses it, and is otherwise shown."""
        shown = {self.root, *self._keep}
        for node in self._as_written():
            if self.resolved(node) is not node:
                continue
            if node in shown or node.primitive is None or node not in self.owner:
                self.owner[node] = node
                self.parts[node] = []
                inputs = node.origin.inputs if node.origin and self.is_composition(node) else node.operands
                shown.update(self.resolved(x) for x in inputs if isinstance(x, Node))
            if node.primitive:
                self.values[node] = node.seen[0]
            elif node not in self.values:
                self.values[node] = value_of(node)
            user, start = self.owner[node], node.primitive is shortcut
            for operand, value in zip(map(self.resolved, node.operands[start:]), node.seen[1 + start :]):
                if isinstance(operand, Node):
                    self.values.setdefault(operand, value)
                    if self.owner.setdefault(operand, user) is not user:
                        shown.add(operand)
        for node in sorted(self.owner, key=lambda node: node.serial):
            self.parts[self.owner[node]].append(node)
        self.owner.update((node, self.owner[self.resolved(p)]) for node, p in self.detours.items())

    def _as_written(self) -> Iterator[Node]:
        """The nodes, newest first. The user wrote log(p), so the way round by the logits counts as part of p."""
        written = {self.root}
        behind: dict[Node, Node] = {}
        for node in reversed(ordered([self.root])):
            operands = [x for x in node.operands[node.primitive is shortcut :] if isinstance(x, Node)]
            if node.primitive is shortcut:
                behind.update((x, node.operands[1]) for x in (node, node.operands[0]) if isinstance(x, Node))
            if node in written:
                written.update(operands)
                yield node
            else:
                behind.update((x, behind[node]) for x in operands)
                if node.primitive is not identity:
                    self.detours[node] = behind[node]

    def _operands(self, node: Node) -> tuple[Any, ...]:
        if node.origin is None or not self.is_composition(node):
            return tuple(map(self.resolved, node.operands))
        inputs = [x for x in map(self.resolved, node.origin.inputs) if x in self.parts]
        used = (x for part in self.parts[node] for x in part.operands[part.primitive is shortcut :])
        shown = {x: None for x in map(self.resolved, used) if isinstance(x, Node) and x in self.parts}
        listed = {node, *inputs}
        return (*inputs, *(x for x in shown if x not in listed))

    def _distinct_names(self) -> dict[Node, str]:
        given = {node: one_line(name) for node, name in self.given.items() if name.strip()}
        reserved = set(given.values())
        counters: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
        names: dict[Node, str] = {}
        taken: set[str] = set()
        for node in self._named:
            name = given.get(node)
            if name is None and node is self.root:
                name = next((free for free in ("y", "f", "out") if free not in reserved), None)
            if name is None or name in taken:
                stem = f"{name}_" if name else "v" if node.primitive else "x" if node.requires_grad else "c"
                numbered = (f"{stem}{n + bool(name)}" for n in counters[stem])
                name = next(free for free in numbered if free not in reserved and free not in taken)
            names[node] = name
            taken.add(name)
        return names


def nodes_asked_for(wrt: Any) -> list[Node]:
    """The argument `wrt` as a list."""
    nodes = [] if wrt is None else list(wrt) if isinstance(wrt, list | tuple) else [wrt]
    for x in nodes:
        if not isinstance(x, Node):
            raise TypeError(f"wrt got the {type(x).__name__} {x!r:.40}. Pass the node itself, or a list of nodes.")
        if not x.requires_grad:
            raise ValueError("wrt is a constant, which has no gradient. Make it with requires_grad=True.")
    return nodes
