"""Gradients of many small lookups `x[key]`, added in one go.

Each on its own would fill an array as large as `x`, so a loop over n rows would cost n².
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.masks import merge_mask
from autodiff.engine.node import Node, leaf
from autodiff.engine.operands import nodes_in
from autodiff.engine.primitive import Primitive
from autodiff.ops.indexing import add_rows, sliced, take_rows
from autodiff.ops.joining import concatenate
from autodiff.ops.shapes import reshape


class Lookup(NamedTuple):
    """An `x[key]` whose gradient waits."""

    primitive: Primitive
    indices: tuple[Any, ...]
    params: dict[str, Any]
    gradient: Any
    mask: Any


def is_small_lookup(node: Node) -> bool:
    return node.primitive in (sliced, take_rows) and np.size(node.seen[1]) > max(2048, 16 * node.size)


def add_lookups(x: Node, lookups: list[Lookup], gradients: dict[Node, Any], masks: dict[Node, Any]) -> None:
    """Looking up the entries' numbers says where each gradient belongs."""
    numbered = np.arange(x.size).reshape(x.shape)
    table = leaf(numbered)  # for indices that are nodes: a plain array would be copied for each of them
    picked = [
        each.primitive(table if nodes_in(each.indices) else numbered, *each.indices, **each.params) for each in lookups
    ]
    places = concatenate(picked, axis=None)

    def scattered(pieces: Iterable[Any]) -> Any:
        return reshape(add_rows(concatenate(pieces, axis=None), places, count=x.size), x.shape)

    gradients[x] = gradients[x] + scattered(each.gradient for each in lookups)
    if x in masks:
        reached = [np.ones(part.shape, bool) if each.mask is None else each.mask for each, part in zip(lookups, picked)]
        merge_mask(masks, x, scattered(reached), first=False)
