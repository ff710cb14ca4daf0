"""Finding the operation whose rule is wrong, by checking the nodes of a graph one at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from autodiff.checking.point import Point
from autodiff.checking.probes import Survey
from autodiff.checking.report import GradientError, UncheckableError
from autodiff.checking.subjects import Recorded, shape_advice
from autodiff.engine.graph import ordered
from autodiff.engine.node import Node, shape_of
from autodiff.engine.versions import as_array
from autodiff.ops.kinks import bend

MAX_NODES = 500


def is_custom(node: Node) -> bool:
    return node.primitive is not None and not node.primitive.is_declared


def name_of(node: Any) -> str:
    if node.label is None and getattr(node, "written_as", None):
        return f"{node.primitive.name} (written into {node.written_as})"
    return str(node.primitive.name) + (f" (the node {node.label})" if node.label is not None else "")


def root_above(node: Node, outputs: Sequence[Any]) -> Any:
    return next(output for output in outputs if node in set(ordered([output])))


def _tracked(node: Any) -> list[int]:
    """The positions of the operands that `node` hands a gradient to."""
    operands = enumerate(node.operands[: 1 if node.primitive.passes_on else None])
    return [i for i, x in operands if isinstance(x, Node) and x.requires_grad and node.primitive.rules[i] is not None]


def check_shapes(subject: Recorded) -> None:
    """Hold users' rules to one gradient per input, in that input's shape."""
    node: Any
    for node in filter(is_custom, subject.nodes):
        for i in _tracked(node):
            wanted = shape_of(node.seen[i + 1])
            try:
                found = shape_of(node.primitive.rules[i](np.ones_like(node.seen[0]), *node.seen, **node.params))
            except (TypeError, ValueError, IndexError) as error:
                message = f"The rule of {name_of(node)} fails on inputs of shapes {list(map(shape_of, node.seen[1:]))}."
                raise GradientError(f"{message}\n{error}", None, node, root_above(node, subject.outputs)) from error
            if found != wanted:
                message = f"The rule of {name_of(node)} gives input{i} a gradient of the wrong shape: {found}, where "
                message += f"the input has {wanted}.\n{shape_advice(found, wanted)}"
                raise GradientError(message, None, node, root_above(node, subject.outputs))


def blame(nodes: Sequence[Node], order: int = 1) -> tuple[Node, Survey] | None:
    """A node whose rule is wrong on the very operands that it had, and the evidence."""
    # Users' operations go first, and then the primitives take turns, so that a large graph has each kind looked at.
    turns: Counter[Any] = Counter()
    ranks = {}
    for node in nodes:
        if node.primitive is not None and node.primitive is not bend:  # its rules are right only with its neighbours'
            turns[node.primitive] += 1
            ranks[node] = turns[node.primitive] / (10 if is_custom(node) else 1)
    for node in sorted(ranks, key=ranks.__getitem__)[:MAX_NODES]:
        try:
            survey = Survey(_alone(node, order))
        except UncheckableError:
            continue
        survey.excuse_kinks(rules_are_right=False)
        if survey.faults():
            return node, survey
    return None


def _alone(node: Any, order: int) -> Recorded:
    operands = list(map(as_array, node.seen[1:]))
    point = Point(operands, [f"input{i}" for i in range(len(operands))], _tracked(node))
    return Recorded(lambda *args: node.primitive(*args, **node.params), point, order)
