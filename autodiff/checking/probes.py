"""Where to look: at every entry of a small input, and along random directions through a large one.

A direction that shows a fault is halved until one entry is left, because only a single entry ever convicts.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autodiff.checking.differences import DECISIVE, EPSILON, NEGLIGIBLE, Slopes, root_sum_square
from autodiff.checking.lines import FINEST_MEANT, Line
from autodiff.checking.subjects import Subject
from autodiff.engine.types import Floats

UNDECIDABLE, RIGHT, WRONG = range(3)

MAX_ENTRIES_ONE_BY_ONE = 200
_MAX_GROUPS = 16  # past this many arrays, directions run through all of them at once
_SAMPLES = 4  # entries of a large array that are probed alone, beside its extremes
_SPARE_SPLITS = 4  # of directions that are undecidable, or that showed a fault which no entry has
_SHORT_LADDERS = (range(3, 13), range(3, 25))
_RUNGS = 46  # from a number's own size down to some tens of its last digit
_ENOUGH = 3e-8  # a claim that is confirmed to this relative error needs no finer steps
_FLAT_ENOUGH = 1e-3  # a function that stands still has the slope 0 only if rounding could hide no more than this
_NUDGES = 32


class Probe(NamedTuple):
    """The measured slopes of each seed's sum, as `entries` move at the speeds in `direction`."""

    entries: NDArray[np.intp]
    direction: Floats
    claims: Floats
    slopes: Slopes
    wrong: NDArray[np.bool]  # for each seed
    verdict: int
    is_flat: bool  # no step moved any output

    def is_blurred(self) -> bool:
        """Whether an error of 1e-6 in the largest claim could have gone unseen."""
        seed = np.argmax(np.abs(self.claims))
        return bool(0 < 1e-6 * abs(self.claims[seed]) < self.slopes.error[seed])


class Survey:
    """The verdict on each entry of a subject's point, and the probes that they rest on."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.x = subject, subject.point.x
        self.verdicts = np.full(self.x.size, UNDECIDABLE)
        self.singles: dict[int, Probe] = {}
        self.has_constant_sum = False  # along some line, though the outputs move
        self._stair_height = np.zeros(len(subject.seeds))  # the highest that any probe has met
        self._random = np.random.default_rng(0)
        self.by_directions = self.x.size > MAX_ENTRIES_ONE_BY_ONE
        everything = np.arange(self.x.size)
        groups = [everything[variable.entries] for variable in subject.point.variables]
        for group in groups if len(groups) <= _MAX_GROUPS else [everything]:
            group = group[np.isfinite(self.x[group])]
            for entry in self._samples(group) if self.by_directions else group:
                self._probe_entry(int(entry))
            if not np.any(self.verdicts[group] == WRONG) and not all(entry in self.singles for entry in group):
                # Zeros go apart: they often sit on kinks, which would hide the verdict on all the rest.
                self._search(group[self.x[group] != 0])
                self._search(group[self.x[group] == 0])
        if not subject.finite.all():
            self.verdicts[(self.verdicts == RIGHT) & ~subject.claims.any(0)] = UNDECIDABLE
        for entry, probe in self.singles.items():
            self.verdicts[entry] = UNDECIDABLE if self._is_rounded(probe) else probe.verdict

    def _is_rounded(self, probe: Probe) -> bool:
        """Whether a miss is small enough to come from stairs elsewhere: a rounded `a` changes the slope of `a * b`."""
        if probe.verdict != WRONG:
            return False
        largest = np.abs(self.subject.claims).max(1) * probe.direction
        allowed = np.minimum(1e-3 * np.abs(probe.claims) + 1e-5 * largest, 1000 * self._stair_height)
        return bool(np.all((np.abs(probe.claims - probe.slopes.middle) < allowed)[probe.wrong]))

    def faults(self) -> list[int]:
        return list(map(int, np.flatnonzero(self.verdicts == WRONG)))

    def _samples(self, group: NDArray[np.intp]) -> Any:
        if len(group) <= 3 * _SAMPLES:
            return group
        x, claims = self.x[group], np.abs(self.subject.claims[-1, group])
        extremes = [x.argmin(), x.argmax(), claims.argmin(), claims.argmax()]
        return np.unique(group[[*extremes, *self._random.choice(len(group), _SAMPLES)]])

    def _search(self, entries: NDArray[np.intp]) -> None:
        """Settle `entries` with few probes, or find one of them that is wrong."""
        spare = _SPARE_SPLITS
        suspects: list[Any] = []
        unclear: list[Any] = []
        blocks = [entries] if len(entries) else []
        while True:
            for block in blocks:
                if len(block) == 1:
                    if self._probe_entry(int(block[0])) == WRONG:
                        return
                    continue
                verdict, unseen = self._probe_block(block)
                if verdict != RIGHT:
                    (suspects if verdict == WRONG else unclear).append(block)
                elif 0 < len(unseen) < len(block):
                    blocks.append(unseen)  # without the large entries, the small ones show
            fresh = bool(suspects) and any(suspects[-1] is block for block in blocks)
            spare -= not fresh
            if spare < 0 or not (suspects or unclear):
                return
            blocks = np.array_split(suspects.pop() if suspects else unclear.pop(0), 2)

    def _probe_entry(self, entry: int) -> int:
        if entry not in self.singles:
            reach = 2.0 ** math.floor(math.log2(max(abs(self.x[entry]), 1)))
            self.singles[entry] = self._probe(np.array([entry]), np.array([reach]))
        self.verdicts[entry] = verdict = self.singles[entry].verdict
        return verdict

    def _probe_block(self, entries: NDArray[np.intp]) -> tuple[int, Any]:
        """The verdict on the whole, and the entries whose share of it is too small to have shown an error."""
        subject, sizes, verdict = self.subject, np.abs(self.x[entries]), UNDECIDABLE
        seen = settled = np.zeros(len(entries), bool)
        # Steps in proportion to each entry suit functions like log; steps of about 1 suit functions like 1 + x.
        for reach in [sizes] * bool(0 < sizes.min() < 0.5) + [np.maximum(sizes, 1)]:
            direction = reach * self._random.uniform(0.5, 1, len(entries)) * self._random.choice([-1, 1], len(entries))
            probe = self._probe(entries, direction)
            if probe.verdict == WRONG:
                return WRONG, entries
            if probe.verdict == RIGHT and not probe.slopes.gap.any():
                verdict, error = RIGHT, probe.slopes.error[:, None]
                seen = seen | (error <= DECISIVE * np.abs(subject.claims[:, entries] * direction)).any(0)
                scale = np.minimum(subject.sizes, 1)[:, None]
                negligible = (error * np.maximum(sizes, 1) <= NEGLIGIBLE * scale * reach).any(0)
                settled = settled | seen | negligible | probe.is_flat
        self.verdicts[entries[settled]] = RIGHT
        return verdict, entries[~seen]

    def _probe(self, entries: NDArray[np.intp], direction: Floats) -> Probe:
        subject, start = self.subject, self.x[entries]
        terms = subject.claims[:, entries] * direction
        claims, size = terms.sum(1), root_sum_square(terms)
        slack = max(1e-11, 16 * subject.epsilon) * size
        line = Line(subject, entries, direction)

        # The ladder goes on down to the smallest entry's own scale. Zero has none, and gets 20 rungs more.
        below = np.log2(np.abs(direction)) - np.log2(np.where(start == 0, 2.0**-20, np.abs(start)))
        whole = range(_RUNGS + int(np.clip(below.max(), 0, 1000 if len(entries) == 1 else 30)))
        for rungs in (*_SHORT_LADDERS, whole):
            found = line.ladder(rungs, complete=rungs is whole)
            if found.confirms(claims, _ENOUGH * size / math.sqrt(len(entries))).all():
                break
        right, wrong, slopes = found.judge(claims, slack, size)
        if wrong.any():
            right, wrong, slopes = line.ladder(rungs := whole, subject.inner_rounding).judge(claims, slack, size)
        if (height := line.stair_height(rungs)) is not None:
            # Only steps over many stairs can confirm a claim. A tread's slope is no fault if the stairs may be meant.
            right, wrong_too, slopes = line.ladder(whole, subject.inner_rounding + height).judge(claims, slack, size)
            is_rounding = (height < FINEST_MEANT * np.abs(slopes.middle)) & (not subject.has_steps)
            wrong = wrong_too & (wrong | is_rounding)
            self._stair_height = np.fmax(self._stair_height, height)
        is_flat = not line.moved.any()
        if not subject.finite.all():  # the entry may belong to the outputs that are outside the domain
            right, wrong = right & (not is_flat), wrong & (not is_flat) & np.isfinite(claims)
        if is_flat:  # or it may change by less than its rounding
            right &= slopes.error.min() <= _FLAT_ENOUGH
        if line.cancels():
            right, self.has_constant_sum = np.zeros_like(right), True
        confirmed = right[: subject.own_seeds].all() if subject.own_seeds else right.any()
        verdict = WRONG if wrong.any() else RIGHT if confirmed else UNDECIDABLE
        return Probe(entries, direction, claims, slopes, wrong, verdict, is_flat)

    def excuse_kinks(self, rules_are_right: bool) -> None:
        """Withdraw the verdict where several kinks meet: right rules can then add up to more than either slope.

        The claims at points close by tell how many kinks there are. One kink gives two levels, and several give more.
        """
        faults = self.faults()
        nudges = 1e-13 * np.where(self.x == 0, 1, self.x)
        for entry in faults if rules_are_right and self.subject.epsilon > EPSILON else ():
            probe = self.singles[entry]  # float32 on the way hides kinks that are much further off
            blur = 100 * self.subject.inner_rounding / np.abs(probe.claims - probe.slopes.middle)
            nudges[entry] = min(blur[probe.wrong].max(), 1) * probe.direction[0]
        nearby = []
        for _ in range(_NUDGES if faults else 0):
            try:
                nearby.append(
                    self.subject.claims_at(self.x + nudges * self._random.normal(size=self.x.size))[:, faults]
                )
            except Exception:  # past the edge of the domain
                nearby.append(np.full((len(self.subject.seeds), len(faults)), np.nan))
        for entry, levels in zip(faults, np.sort(nearby, axis=0).T):
            probe, claims = self.singles[entry], self.subject.claims[:, entry]
            miss = np.abs(claims - probe.slopes.middle / probe.direction)
            low, high = np.fmin.reduce(levels, 1), np.fmax.reduce(levels, 1)
            jumps = np.sum(np.diff(levels) > np.maximum(miss / 100, np.fmax(high, -low) / 1000)[:, None], 1)
            needed = np.where(rules_are_right | ((low <= claims) & (claims <= high)), 1, 2)
            if np.all((jumps >= needed)[probe.wrong]):
                self.verdicts[entry] = UNDECIDABLE
