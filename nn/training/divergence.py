"""Noticing that training has blown up, even while its numbers are still finite."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

import autodiff as ad
from nn.history import DivergenceError, History
from nn.losses import sse
from nn.protocols import Floats
from nn.training.epochs import Block, Epochs

# How many times worse than untrained the loss may be: in passing, and when the run ends.
_IN_PASSING, _AT_THE_END = 1e4, 100.0


class DivergenceWatch:
    def __init__(self, epochs: Epochs, history: History) -> None:
        self.epochs, self.history = epochs, history
        self.untrained = self.usable = epochs.checkpoint()
        self.lowest = np.inf
        self.scale: float | None = None

    def first_blow_up(self, block: Block, losses: Floats) -> int | None:
        """The first of a block's epochs whose loss is out of all proportion."""
        if losses[0] < self.lowest:
            self.lowest, self.usable = losses[0], block.start
        if not self._too_high(losses.max(), _IN_PASSING) and np.isfinite(losses.min()):
            return None
        return next(i for i, loss in enumerate(losses) if self._too_high(loss, _IN_PASSING))

    def check_last_update(self) -> None:
        """No epoch has measured the weights that the run ends with."""
        if not self._too_high(self._sampled_loss(batches=1), _AT_THE_END):
            return  # the usual case, at the cost of one batch
        if self._too_high(loss := self._sampled_loss(), _AT_THE_END):
            self.fail(self.history.epochs, loss)

    def fail(self, epoch: int, loss: float) -> NoReturn:
        self.epochs.restore(self.usable)
        if self._too_high(self._sampled_loss(), 1):
            self.epochs.restore(self.untrained)
            if np.isnan(self._sampled_loss()):
                raise DivergenceError(
                    "The loss is nan before any training, so the learning rate is not the cause.\n"
                    "Compute it once under ad.detect_anomaly(), which names the operation that makes the nan.",
                    self.history,
                )
        lr = self.epochs.learner.optimizer.lr
        largest = max(np.abs(numbers).max() for numbers in self.epochs.batching.training)
        rescale = f"Scale the data, which reaches {largest:.3g}, to about ±1, or lower" if largest > 10 else "Lower"
        raise DivergenceError(
            f"Training diverged in epoch {epoch}: the loss reached {loss:.3g}. The model keeps weights from before.\n"
            f"{rescale} the learning rate from {lr:g}; Adam is also less touchy than SGD.",
            self.history,
        )

    def _too_high(self, loss: float, factor: float) -> bool:
        if not np.isfinite(loss):
            return True
        if loss <= factor:
            return False
        if self.scale is None:
            # A model that starts out well trained has a tiny loss, so the targets' own size counts as untrained too.
            now, y = self.epochs.checkpoint(), self.epochs.batching.training.y
            self.epochs.restore(self.untrained)
            of_zeros = np.square(np.nan_to_num(y), dtype=float).mean() * (y.size if self._summed else 1)
            self.scale = max(1.0, of_zeros, abs(self._sampled_loss()))
            self.epochs.restore(now)
        return loss > factor * self.scale

    @property
    def _summed(self) -> bool:
        return self.epochs.learner.scores["loss"] is sse

    def _sampled_loss(self, batches: int = 32) -> float:
        """An estimate of an epoch's loss, from batches of the size that training uses, spread over the samples."""
        (x, y), (model, _, scores) = self.epochs.batching.training, self.epochs.learner
        count, size = self.epochs.batching.stages[0].repeats, self.epochs.batching.stages[0].size
        spaced = np.linspace(0, len(x) - 1, min(batches, count) * size, dtype=int).reshape(-1, size)
        with ad.no_grad(), np.errstate(all="ignore"):
            losses = [scores["loss"](model(x[rows]), y[rows]).item() for rows in spaced]
        return float(sum(losses) / len(losses) * (len(x) / size if self._summed else 1))
