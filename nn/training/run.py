"""One run of `fit`: epochs go by in blocks, and between blocks Python logs them and applies the stopping rules."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable

import numpy as np

from nn.history import DivergenceError, History
from nn.protocols import Floats
from nn.training.divergence import DivergenceWatch
from nn.training.epochs import Block, Epochs
from nn.training.progress import Progress
from nn.training.stopping import StoppingRules

_BLOCK_SECONDS = 0.3  # how often the progress bar moves, and the most work that Ctrl-C undoes
_BLOCK_ROWS = 500_000  # bounds the memory for the shuffled orders


class Run:
    def __init__(self, epochs: Epochs, rules: StoppingRules) -> None:
        self.epochs, self.rules = epochs, rules
        self.history = History()
        self._watch = DivergenceWatch(epochs, self.history)
        self._lowest = np.inf  # validation loss
        self._back_to_best: Callable[[], object] = lambda: None

    def train(self, total: int, progress: Progress) -> History:
        history, length = self.history, 1
        try:
            while history.epochs < total and history.stopped_by == "epochs":
                started = time.perf_counter()
                self._run_block(min(length, total - history.epochs))
                progress.update(history.epochs, history.loss[-1])
                length = self._next_length(length, time.perf_counter() - started)
        except KeyboardInterrupt:
            history.stopped_by = "interrupt"
        except DivergenceError:
            self._back_to_best()
            raise
        finally:
            progress.close()
        self._back_to_best()
        if history.epochs:
            self._watch.check_last_update()
        return history

    def _run_block(self, length: int) -> None:
        """Run `length` epochs, and keep those up to the first that blows up or fires a rule."""
        history, first = self.history, self.history.epochs
        block = self.epochs.plan(first, length)
        try:
            curves = self.epochs.run(block, length)
            blow_up = self._watch.first_blow_up(block, curves["loss"])
            kept = length if blow_up is None else blow_up
            if fired := self.rules.first_to_fire({name: curve[:kept] for name, curve in curves.items()}):
                kept, history.stopped_by = fired[0] + 1, fired[1]
                if kept < length:
                    self.epochs.run(block, kept)
        except KeyboardInterrupt:
            self.epochs.restore(block.start)
            raise
        for name, curve in curves.items():
            getattr(history, name).extend(curve[:kept].tolist())
        if self.rules.early and kept:
            self._note_best(block, first, curves["validation_loss"][:kept], length)
        if blow_up is not None and not fired:
            self._watch.fail(first + blow_up + 1, curves["loss"][blow_up])

    def _note_best(self, block: Block, first: int, losses: Floats, length: int) -> None:
        best = int(np.argmin(np.nan_to_num(losses, nan=np.inf)))
        if not losses[best] < self._lowest:
            return
        self._lowest, self.history.best_epoch = losses[best], first + best
        if best == length - 1:
            self._back_to_best = functools.partial(self.epochs.restore, self.epochs.checkpoint())
        else:
            self._back_to_best = functools.partial(self.epochs.run, block, best + 1)

    def _next_length(self, length: int, seconds: float) -> int:
        if not self.epochs.can_run_ahead:
            return 1
        # With a rule, blocks grow no faster than the run, so that little is computed in vain when it fires.
        grown = length * (2 if self.rules.any else 1000)
        fitting = int(length * _BLOCK_SECONDS / (seconds + 1e-6))
        return max(1, min(grown, fitting, _BLOCK_ROWS // self.epochs.batching.rows))
