"""Slopes along a line, from a ladder of halving steps, with an estimate of their own error.

Large steps suffer from curvature and small ones from rounding. Richardson extrapolation removes most of the first,
the disagreement of neighbouring rungs measures what is left of both, and the rung with the least error speaks.
Every array here has one column per function; the rows, where there are any, are the rungs.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.types import Floats

EPSILON = float(np.finfo(float).eps)

_EVEN = np.array([[2], [4], [6]])  # the powers of the step in the error of a central difference
_SAFETY = 8  # an error estimate is a sample, not a bound
_NOISE_SAMPLES = 10  # the finest rungs serve only to measure the noise
DECISIVE = 0.1  # a slope that is known less well than this confirms no claim
NEGLIGIBLE = 1e-6  # of the function's own scale: this close to zero, a slope needs no relative accuracy


class Slopes(NamedTuple):
    """The one-sided slopes are `middle ± gap`, each give or take `error`. Where they agree, `gap` is 0."""

    middle: Floats
    gap: Floats
    error: Floats

    def admit(self, claims: Floats) -> NDArray[np.bool]:
        return np.abs(claims - self.middle) <= self.gap + self.error


class Verdicts(NamedTuple):
    right: NDArray[np.bool]
    wrong: NDArray[np.bool]
    slopes: Slopes


class Ladder:
    """`ahead` and `behind` are f(x + h) - f(x) and f(x - h) - f(x); `rounding` is the least noise that f has."""

    def __init__(self, steps: Floats, ahead: Floats, behind: Floats, rounding: Floats, complete: bool) -> None:
        self.at_edge = np.isfinite(ahead[-1]) != np.isfinite(behind[-1])
        # At the edge of the domain, the side that exists stands in for the other.
        ahead = np.where(self.at_edge & ~np.isfinite(ahead[-1]), -behind, ahead)
        behind = np.where(self.at_edge, -ahead, behind)
        changes = np.maximum(np.abs(ahead), np.abs(behind))
        self.last_secant = (ahead[-1] - behind[-1]) / (2 * steps[-1])
        self.still = changes[-1] == 0  # under the finest step
        self.flat = (changes == 0).all(0)  # under every step

        # A function that stands still may be the rounded difference of two numbers near 1, as log(1 + exp(-40)) is.
        least = np.where(changes > 0, changes, np.inf).min(0)
        rounding = np.maximum(rounding, np.where(self.still, np.minimum(least, EPSILON), 0))
        self.scale = np.where(np.isfinite(changes), changes, 0).max(0) + np.minimum(rounding / EPSILON, 1)

        rungs = _rungs(steps[:, None], ahead, behind, rounding + EPSILON * changes, self.at_edge)
        self.rungs = Slopes(*(part[:-_NOISE_SAMPLES] for part in rungs)) if complete else rungs
        self.choice = np.argmin(self.rungs.gap + self.rungs.error, axis=0)
        self.best = self._at(self.choice)

        self.stairs = self.still & (least > 1000 * rounding)  # real ones, as floor has, too high to be rounding
        # A change that does not shrink with the step is a jump, and a large one hides the slope beside it.
        large = np.maximum(1000 * rounding, changes[self.choice + len(_EVEN), np.arange(len(least))] / 1000)
        self.jumps = changes[-1] > np.maximum(changes[-_NOISE_SAMPLES] / 2, large)

    def _at(self, rung: NDArray[np.intp]) -> Slopes:
        return Slopes(*(part[rung, np.arange(len(rung))] for part in self.rungs))

    def confirms(self, claims: Floats, tolerance: Any) -> Any:
        """Whether each claim is right to within `tolerance`, so that finer steps are not needed."""
        middle, gap, error = self.best
        return (self.flat & (claims == 0)) | (np.abs(claims - middle) + gap + error <= tolerance)

    def judge(self, claims: Floats, slack: Floats, size: Floats) -> Verdicts:
        """`slack` is the claims' own rounding, and `size` what an error in them is relative to."""
        # An estimate that is still moving at the last rung, as that of x**1.01 at 0 is, may move all the way to 0.
        drifts = (self.choice >= len(self.rungs.error) - 2) & (self.best.error > 1e-3 * np.abs(self.best.middle))
        best = self.best._replace(error=self.best.error + slack + np.where(drifts, np.abs(self.best.middle), 0))
        witnesses = self._witnesses(claims, slack)
        witness = self._at(np.argmin(np.where(witnesses, self.rungs.error, np.inf), axis=0))
        overruled = witnesses.any(0) & ~best.admit(claims)
        slopes = Slopes(*np.where(overruled, witness._replace(error=witness.error + slack), best))

        measured = np.isfinite(slopes.error)
        relative_to = np.fmax(np.abs(slopes.middle) + slopes.gap, size)
        sharp = measured & (slopes.error <= np.fmax(DECISIVE * relative_to, NEGLIGIBLE * self.scale))
        # The last step alone may see a slope far steeper than the rest do: that of sqrt at 0, or of a saw's tooth.
        steep = np.abs(self.last_secant) > 100 * (np.abs(self.best.middle) + self.best.error)
        vertical = steep & (claims == self.last_secant * np.inf)
        tooth = steep & np.isclose(claims, self.last_secant, rtol=0.01, atol=0)
        right = (sharp & slopes.admit(claims)) | vertical | (self.flat & (claims == 0))
        doubtful = self.jumps | tooth | (self.stairs & (claims == 0))
        wrong = measured & ~slopes.admit(claims) & ~right & ~doubtful
        # Where there is no derivative, nan is as good an answer as any; and 0 * nan spreads it to the other columns.
        if not np.all(sharp & (slopes.gap == 0) & ~self.at_edge):
            wrong &= np.isfinite(claims)
        return Verdicts(right, wrong, slopes)

    def _witnesses(self, claims: Floats, slack: Floats) -> Any:
        """The rungs that contradict the best one and side with the claim: a function can differ from scale to scale."""
        middle, gap, error = self.rungs
        contradicts = np.abs(middle - self.best.middle) + gap > error + self.best.gap + self.best.error
        finer = np.arange(len(error))[:, None] > self.choice
        # Coarser rungs are heard only if what the finer ones see could be the stairs that rounding makes.
        smooth = (gap == 0) & (error <= np.where(self.still, 0.1, NEGLIGIBLE) * np.abs(middle))
        return contradicts & (finer | smooth) & Slopes(middle, gap, error + slack).admit(claims)


def _rungs(steps: Floats, ahead: Floats, behind: Floats, rounding: Floats, one_sided: Floats) -> Slopes:
    """What each rung says. Half the difference of the two sides' slopes is 0, except at a kink."""
    middle = _extrapolated((ahead - behind) / (2 * steps), np.where(one_sided, _EVEN / 2, _EVEN))
    gap = _extrapolated((ahead + behind) / (2 * steps), _EVEN - 1)
    steps, rounding = steps[len(_EVEN) : -1], rounding[len(_EVEN) : -1]
    unrest = (np.abs(np.diff(middle, axis=0)) + np.abs(np.diff(gap, axis=0))) * steps
    # Neighbours can agree by luck, so a rung is taken to be as noisy as the worst of the finer ones.
    noise = np.maximum.accumulate(unrest[::-1])[::-1]
    error, gap = _SAFETY * (noise + rounding + 5e-324) / steps, np.abs(gap[:-1])
    kinked = gap > error
    error = np.where(kinked, error, error + gap)
    return Slopes(middle[:-1], np.where(kinked, gap, 0), np.where(np.isnan(error), np.inf, error))


def _extrapolated(estimates: Floats, powers: Any) -> Floats:
    """Richardson's extrapolation: each pass over neighbouring rungs cancels one power of the step."""
    for power in powers:
        estimates = estimates[1:] + (estimates[1:] - estimates[:-1]) / (2.0**power - 1)
    return estimates


def root_sum_square(x: Floats) -> Any:
    """Along the last axis, without overflow, and leaving out what is not finite."""
    x = np.where(np.isfinite(x), np.abs(x), 0)
    peak = x.max(-1, keepdims=True, initial=5e-324)
    return peak[..., 0] * np.sqrt(np.square(x / peak).sum(-1))
