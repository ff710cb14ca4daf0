"""A node's turn in the sweep when `where`, an index or a write has left some entries out."""

from __future__ import annotations

import functools
from typing import Any

from autodiff.engine.kinds import Gradient
from autodiff.engine.lookups import Lookups, is_small_lookup
from autodiff.engine.masks import masked_arguments, masked_share, unmasked
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function, Rule
from autodiff.engine.versions import as_array
from autodiff.ops.writing import WRITES


def selectively(node: Any, arguments: tuple[Any, ...]) -> tuple[list[Rule | None], tuple[Any, ...]]:
    """The rules to use for `node`, and their arguments."""
    g, rules, positions = arguments[0], node.primitive.rules, range(len(node.operands))
    g, mask = unmasked(g.handed_on() if issubclass(type(g), Gradient) else g)
    if g is None:
        return [None for _ in positions], arguments
    if node.primitive not in WRITES:
        g, mask = as_array(g), as_array(mask)
    arguments = (g, *arguments[1:])
    if mask is not None:
        arguments = masked_arguments(node, arguments, mask)
    elif not node.primitive.selects:
        return rules, arguments
    share = Lookups.of_one if is_small_lookup(node) else masked_share
    return [rules[i] and functools.partial(_rule, share, node, i, mask) for i in positions], arguments


def _rule(share: Function, node: Node, position: int, mask: Any, /, *arguments: Any, **params: Any) -> Any:
    return share(node, position, arguments, mask)
