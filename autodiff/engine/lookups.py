"""Gradients of many small lookups `x[key]`, added in one go.

Each on its own would fill an array as large as `x`, so a loop over n rows would cost n².
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.conforming import conform
from autodiff.engine.kinds import Deferred, is_a_kind
from autodiff.engine.masks import Masked, masked, masked_share, unmasked
from autodiff.engine.node import Node
from autodiff.engine.operands import nodes_in
from autodiff.engine.primitive import Function
from autodiff.engine.variables import leaf
from autodiff.engine.versions import FEW, SMALL
from autodiff.ops.indexing import add_rows, sliced, take_rows
from autodiff.ops.joining import concatenate
from autodiff.ops.shapes import numbered, ravel, reshape
from autodiff.ops.writing import WRITES, pick, picked, put, put_at

_LOOKUPS = frozenset({sliced, take_rows, picked})


def is_small_lookup(node: Node) -> bool:
    if node.primitive not in _LOOKUPS or (size := getattr(node.seen[1], "size", 1)) <= SMALL:
        return False
    return size > FEW * node.size and (size > 2048 or node.operands[0].primitive in WRITES)


class Lookup(NamedTuple):
    node: Any
    arguments: tuple[Any, ...]  # of its rule: the gradient, the result, the array, and any indices
    mask: Any


class Lookups(Deferred):
    __slots__ = ()
    waiting: list[Lookup]

    @classmethod
    def of_one(cls, node: Node, position: int, arguments: tuple[Any, ...], mask: Any) -> Lookups:
        return cls([Lookup(node, arguments, mask)])

    def __add__(self, other: Any) -> Any:
        is_its_to_add = is_a_kind(other) and type(other) not in (Lookups, Masked)
        return NotImplemented if is_its_to_add else super().__add__(other)

    def handed_on(self) -> Any:
        waiting, self.waiting = self.waiting, []
        if not waiting:
            return self.rest
        node, arguments, mask = waiting[0]
        x = node.operands[0]
        # Between two writes into an array there are few reads, and each must cost only what it read.
        if x.primitive in WRITES and self.rest is not None and len(waiting) <= 64:
            self.rest = functools.reduce(_added_in, waiting, self.rest)
        elif len(waiting) == 1:
            self += conform(masked_share(node, 0, arguments, mask), node.seen[1])
        else:
            self += _scattered(x, waiting)
        return self.rest


def _added_in(total: Any, lookup: Lookup) -> Any:
    node, (g, _, _, *places), reached = lookup
    if node.primitive is take_rows or nodes_in(places):
        return total + masked_share(node, 0, lookup.arguments, reached)
    read: Function
    write: Function
    if places:
        distinct, repeats = np.unique(places[0].ravel(), return_inverse=True)
        g, reached = (x if x is None else add_rows(ravel(x), repeats, count=len(distinct)) for x in (g, reached))
        read, write = (lambda x: pick(x, distinct)), (lambda x, entries: put_at(x, entries, distinct))
    else:
        read, write = functools.partial(sliced, **node.params), functools.partial(put, **node.params)
    gradient, mask = unmasked(total)
    mask = mask if mask is None else write(mask, True if reached is None else read(mask) | reached)
    return masked(write(gradient, read(gradient) + g), mask)


def _scattered(x: Node, lookups: list[Lookup]) -> Any:
    """Looking up the entries' numbers says where each gradient belongs."""
    numbers = numbered(x)
    table = leaf(numbers)  # for indices that are nodes: a plain array would be copied for each of them
    found = [
        node.primitive(table if nodes_in(indices) else numbers, *indices, **node.params)
        for node, (_, _, _, *indices), _ in lookups
    ]
    places = concatenate(found, axis=None)

    def scattered(pieces: Iterable[Any]) -> Any:
        return reshape(add_rows(concatenate(pieces, axis=None), places, count=x.size), x.shape)

    gradient = scattered(each.arguments[0] for each in lookups)
    if x.primitive is None:
        return gradient
    return masked(
        gradient, scattered(np.ones(part.shape, bool) if m is None else m for (*_, m), part in zip(lookups, found))
    )
