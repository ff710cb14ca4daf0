"""Cutting samples into batches, and drawing each epoch's order and dropout seeds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nn.protocols import Integers
from nn.training.samples import Samples

_VALIDATION_BATCH = 1024


class Batches(NamedTuple):
    """`repeats` batches of `size` rows each, from row `start` of an epoch's order of `total` rows."""

    start: int
    repeats: int
    size: int
    total: int
    training: bool

    def of(self, order: Integers) -> Integers:
        return order[:, self.start : self.start + self.repeats * self.size].reshape(-1, self.repeats, self.size)


def _cut(total: int, size: int, training: bool) -> list[Batches]:
    """The whole batches and the short last one, where there are any."""
    count, rest = divmod(total, size)
    both = Batches(0, count, size, total, training), Batches(total - rest, 1, rest, total, training)
    return [batches for batches in both if batches.repeats and batches.size]


def _in_order(epochs: int, rows: int) -> Integers:
    return np.broadcast_to(np.arange(rows), (epochs, rows))


class Batching:
    """An epoch's `stages`: the training batches, then the validation batches.

    What is drawn for an epoch does not depend on how many epochs are drawn at a time.
    """

    def __init__(
        self, training: Samples, validation: Samples | None, size: int, shuffle: bool, seed: Sequence[int] | int | None
    ) -> None:
        self.training, self.validation = training, validation
        self.stages = _cut(len(training.x), size, training=True)
        self.steps = sum(batches.repeats for batches in self.stages)  # in an epoch
        self.rows = len(training.x)
        if validation:
            self.stages += _cut(len(validation.x), _VALIDATION_BATCH, training=False)
            self.rows += len(validation.x)
        self._shuffles = shuffle and self.steps > 1
        self._shuffler, self._seeder = np.random.default_rng(seed).spawn(2)

    def draw(self, epochs: int, with_seeds: bool) -> list[dict[str, Integers]]:
        """For each stage, arrays of shape (epochs, repeats, ...): `rows`, unless a batch has them all, and `seed`."""
        order = _in_order(epochs, len(self.training.x))
        if self._shuffles:
            order = self._shuffler.permuted(order, axis=1)
        streams = [
            {"rows": b.of(order if b.training else _in_order(epochs, b.total))} if b.size < b.total else {}
            for b in self.stages
        ]
        if with_seeds:
            seeds = self._seeder.integers(2**62, size=(epochs, self.stages[0].repeats + 1))
            for batches, stream in zip(self.stages, streams):
                if batches.training:
                    stream["seed"] = seeds[:, -1:] if batches.start else seeds[:, :-1]
        return streams
