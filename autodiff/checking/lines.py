"""A function along one line through the point of a check."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from autodiff.checking.differences import Ladder, root_sum_square
from autodiff.checking.stairs import stair_height
from autodiff.checking.subjects import Subject
from autodiff.engine.types import Floats

FINEST_MEANT = 1e-5  # narrower stairs, relative to the point, come from rounding
_FIRST_STEP = 11 / 4  # few bits, so that x + h is exact; no power of two, so that it misses round numbers


def _steps(rungs: range) -> Any:
    return _FIRST_STEP * 0.5 ** np.array(rungs)


class Line:
    """A step moves the `entries` of the point by that many times `direction`."""

    def __init__(self, subject: Subject, entries: NDArray[np.intp], direction: Floats) -> None:
        self.subject, self.entries, self.direction = subject, entries, direction
        self.moved = np.zeros(subject.y.size, bool)  # the outputs that some step has changed
        self._changes: dict[float, Floats] = {}
        self._largest_move = 0.0  # of any one output

    def change(self, step: float) -> Floats:
        """Of each seed's sum; nan outside the domain."""
        if step not in self._changes:
            subject, x = self.subject, self.subject.point.x.copy()
            x[self.entries] += step * self.direction
            difference = np.where(subject.finite, subject.values(x) - subject.y, 0)
            self.moved[np.abs(difference) > 0] = True
            lost = ~np.isfinite(difference)
            difference[lost] = 0
            self._largest_move = max(self._largest_move, np.abs(difference).max())
            self._changes[step] = change = subject.seeds @ difference
            if np.count_nonzero(lost):
                change[subject.seeds[:, lost].any(1)] = np.nan
        return self._changes[step]

    def _rounding(self) -> Any:
        # An output that no step has moved adds no noise to a sum in which others move.
        subject = self.subject
        counted = np.where(subject.seeds[:, self.moved].any(1)[:, None], self.moved, True)
        return subject.output_epsilon * root_sum_square(subject.seeds * subject.y * counted)

    def ladder(self, rungs: range, inner_rounding: Any = 0, complete: bool = True) -> Ladder:
        steps = _steps(rungs)
        ahead, behind = np.array([(self.change(step), self.change(-step)) for step in steps]).swapaxes(0, 1)
        return Ladder(steps, ahead, behind, self._rounding() + inner_rounding, complete)

    def stair_height(self, rungs: range) -> Any:
        """Of stairs that are too narrow to be meant. Each entry that moves brings jumps of its own."""
        steps = _steps(rungs)
        widest = FINEST_MEANT if self.subject.has_steps else max(1 / 16 / np.abs(self.direction).max(), 1e-3)
        widest /= len(self.entries)
        return stair_height(self.change, steps[steps < widest], self._rounding())

    def cancels(self) -> bool:
        """Whether the outputs move and their sum does not, as with softmax. It is then blind to how they move."""
        noise = 1000 * (self._rounding() + self.subject.output_epsilon * self._largest_move)
        changes = np.abs(list(self._changes.values()))
        return bool(self._largest_move > 10 * noise.max() and not np.any(changes > noise))
