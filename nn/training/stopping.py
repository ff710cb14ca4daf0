"""The rules that can end a run of `fit` early."""

from __future__ import annotations

import numpy as np

from nn.choices import amount, count
from nn.protocols import Floats


class Patience:
    """Fires once a curve has gone `epochs` epochs without falling below its lowest point by the share `tolerance`."""

    def __init__(self, epochs: int, tolerance: float) -> None:
        self.epochs, self.tolerance = epochs, tolerance
        self.lowest, self.waited = np.inf, 0

    def fires_at(self, values: Floats) -> int | None:
        for i, value in enumerate(values.tolist()):
            if value + self.tolerance * abs(value) < self.lowest:
                self.lowest, self.waited = value, 0
            else:
                self.waited += 1
                if self.waited >= self.epochs:
                    return i
        return None


class StoppingRules:
    def __init__(
        self, target_loss: float | None, plateau: int | None, early_stopping: int | None, tolerance: float
    ) -> None:
        tolerance = amount("tolerance", tolerance)
        self.target_loss = None if target_loss is None else float(target_loss)
        self.plateau = None if plateau is None else Patience(count("plateau", plateau), tolerance)
        self.early = None if early_stopping is None else Patience(count("early_stopping", early_stopping), tolerance)

    @property
    def any(self) -> bool:
        return self.target_loss is not None or bool(self.plateau or self.early)

    def first_to_fire(self, curves: dict[str, Floats]) -> tuple[int, str] | None:
        """Given the next epochs' curves: the first of those epochs at which a rule fires, and the rule's name."""
        fired = {}
        if self.target_loss is not None:
            reached = curves["loss"] <= self.target_loss
            fired["target_loss"] = int(reached.argmax()) if reached.any() else None
        if self.plateau:
            fired["plateau"] = self.plateau.fires_at(curves["loss"])
        if self.early:
            fired["early_stopping"] = self.early.fires_at(curves["validation_loss"])
        return min(((i, name) for name, i in fired.items() if i is not None), default=None, key=lambda pair: pair[0])
