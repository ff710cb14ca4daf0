"""Epochs as one compiled loop, run in blocks that can be rewound to any epoch inside them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import autodiff as ad
from nn.choices import amount
from nn.losses import METRICS, sse
from nn.mlp import MLP, Layer
from nn.optimizers import SGD, Adam, Optimizer, Quantities
from nn.protocols import Floats, Loss, Model, Rows
from nn.training.batches import Batching
from nn.training.schedules import Schedule, is_formula
from nn.training.step import descend, own_copy, scored

Outcome = tuple[list[ad.Numeric], Quantities]  # a batch's scores, and what it changes


class Learner(NamedTuple):
    """A model, its optimizer, and its `scores`: the "loss", and perhaps a "metric"."""

    model: Model
    optimizer: Optimizer
    scores: dict[str, Loss]

    def train(self, x: Rows, y: Rows, seed: Rows | None = None, lr: Rows | None = None) -> Outcome:
        loss, *metrics = self.scores.values()
        output, error, updates = descend(self.model, loss, self.optimizer, x, y, seed, lr)
        return [error, *(ad.reshape(scored(metric, output, y), ()) for metric in metrics)], updates

    def validate(self, x: Rows, y: Rows) -> Outcome:
        output = self.model(own_copy(x))
        return [ad.reshape(scored(score, output, y), ()) for score in self.scores.values()], {}

    def is_all_ours(self) -> bool:
        """Whether a step runs none of the user's code, which might draw random numbers or keep count."""
        return (
            type(self.model) is MLP
            and all(type(layer) is Layer and type(layer.activation) is str for layer in self.model.layers)
            and type(self.optimizer) in (SGD, Adam)
            and all(score in METRICS.values() for score in self.scores.values())
        )


class Block(NamedTuple):
    """Some epochs' random choices and the state they start from, which is enough to run them again."""

    start: Quantities
    streams: list[dict[str, np.ndarray]]


class Epochs:
    def __init__(self, learner: Learner, batching: Batching, schedule: Schedule | None, backend: str) -> None:
        self.learner, self.batching, self.schedule, self.backend = learner, batching, schedule, backend
        self._state = learner.optimizer.state()
        # Any other schedule may set, or read, what the steps use. It is called just before its epoch.
        self._plans_ahead = schedule is None or is_formula(schedule)
        self._is_all_ours = learner.is_all_ours() and self._plans_ahead
        self._loop: ad.Loop | None = None
        self._loop_is_for: list[list[str]] = []

    @property
    def can_run_ahead(self) -> bool:
        """Whether a block may have several epochs, and so be run again. Code that could not be traced may not."""
        return self._is_all_ours or (self._plans_ahead and self._loop is not None and self._loop.backend != "eager")

    def checkpoint(self) -> Quantities:
        return {node: ad.value_of(node) for node in (*self._state, *self.learner.optimizer.memory.values())}

    def restore(self, checkpoint: Quantities) -> None:
        """What the optimizer has only since begun to remember goes back to zero."""
        later = [node for node in self.learner.optimizer.memory.values() if node not in checkpoint]
        ad.assign_all(checkpoint | {node: np.zeros(node.shape, node.dtype) for node in later})

    def plan(self, first: int, count: int) -> Block:
        """The next `count` epochs, from the one numbered `first`."""
        factors = [float(self.schedule(first + i)) for i in range(count)] if self.schedule else []
        streams = self.batching.draw(count, with_seeds=bool(getattr(self.learner.model, "dropout", 0)))
        if factors:
            rates = self.learner.optimizer.lr * np.array([[amount("The schedule's factor", x)] for x in factors])
            for batches, stream in zip(self.batching.stages, streams):
                if batches.training:
                    stream["lr"] = rates.repeat(batches.repeats, axis=1)
        return Block(self.checkpoint(), streams)

    def run(self, block: Block, count: int) -> dict[str, Floats]:
        """Run the block's first `count` epochs from its start, and return each score's curve."""
        names = list(map(list, block.streams))
        if self._loop is None or names != self._loop_is_for:  # a schedule may switch dropout on
            self._loop, self._loop_is_for = self._new_loop(block), names
        self.restore(block.start)
        found = self._loop.run(count, [[x[:count] for x in stream.values()] for stream in block.streams])
        curves: dict[str, Floats] = {}
        for batches, outputs in zip(self.batching.stages, found):
            for (name, score), by_batch in zip(self.learner.scores.items(), outputs):
                name = name if batches.training else f"validation_{name}"
                share = 1 if score is sse else batches.size / batches.total
                with np.errstate(all="ignore"):
                    curves[name] = curves.get(name, 0) + by_batch.sum(1, float) * share
        return curves

    def _new_loop(self, block: Block) -> ad.Loop:
        batching = self.batching
        stages = [
            (_stage(self.learner, batches.training, list(stream)), batches.repeats)
            for batches, stream in zip(batching.stages, block.streams)
        ]
        shared = [*batching.training, *(batching.validation or batching.training)]
        return ad.Loop(stages, shared, self.backend, deterministic=self._is_all_ours)


def _stage(learner: Learner, training: bool, names: list[str]) -> Callable[..., Outcome]:
    """One batch's work, as a function of all the samples and of one item from each of the streams in `names`."""
    step: Callable[..., Outcome] = learner.train if training else learner.validate

    def stage(x: Rows, y: Rows, held_x: Rows, held_y: Rows, *items: Rows) -> Outcome:
        given = dict(zip(names, items))
        x, y = (x, y) if training else (held_x, held_y)
        if (rows := given.pop("rows", None)) is not None:
            x, y = x[rows], y[rows]
        return step(x, y, **given)

    return stage
