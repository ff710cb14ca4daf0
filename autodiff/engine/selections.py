"""A node's turn in the sweep when `where`, an index or a write has left some entries out."""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.kinds import is_a_kind
from autodiff.engine.lookups import Lookups, is_small_lookup
from autodiff.engine.masks import masked_arguments, masked_share, unmasked
from autodiff.engine.primitive import Rule
from autodiff.engine.versions import as_array
from autodiff.ops.choosing import NEEDS_NO_MASK
from autodiff.ops.writing import WRITES


def selectively(node: Any, arguments: tuple[Any, ...]) -> tuple[list[Rule | None], tuple[Any, ...]]:
    """The rules to use for `node`, and their arguments."""
    g, rules, mask = arguments[0], node.primitive.rules, None
    if type(g) is not np.ndarray:
        g, mask = unmasked(g.handed_on() if is_a_kind(g) else g)
        if g is None:
            return [None] * len(node.operands), arguments
        g, mask = (g, mask) if node.primitive in WRITES else (as_array(g), as_array(mask))
        arguments = (g, *arguments[1:]) if mask is None else masked_arguments(node, (g, *arguments[1:]), mask)
    if mask is None and (not node.primitive.selects or node.params is NEEDS_NO_MASK):
        return rules, arguments
    share = Lookups.of_one if is_small_lookup(node) else masked_share

    def rule_for(position: int) -> Rule | None:
        return rules[position] and (lambda *arguments, **params: share(node, position, arguments, mask))

    return list(map(rule_for, range(len(node.operands)))), arguments
