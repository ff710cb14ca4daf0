"""Posing a table as a problem: what goes in, what comes out, which rows test it, and the simple rule to beat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nn.protocols import Floats, Integers, Mask
from nn.tables import inference
from nn.tables.cells import Unit
from nn.tables.encodings import Encoding, Numbers, encoded
from nn.tables.model import windows
from nn.tables.report import Report, Scores, accuracy, errors
from nn.tables.table import Column, Table, quoted, rows_named

FEWEST_ROWS = 10
_VALIDATION_SHARE = 0.15
_ROWS_FOR_PCA = 50_000


class Split(NamedTuple):
    """Places in the table. Encodings are fitted on the `training` rows, of which `validation` marks some."""

    training: Integers
    validation: Mask
    test: Integers


class Problem(NamedTuple):
    """`y` has the network's target for every row, unless that is its input. `score` takes the test rows' outputs."""

    inputs: list[Encoding]
    values: list[np.ndarray]
    target: Encoding | None
    y: np.ndarray | None
    split: Split
    score: Callable[[Floats], Scores]


@dataclass
class Poser:
    """Poses problems on a table by the user's choices, and writes what it decides into `report`."""

    table: Table
    drop: list[Column]
    keep: list[Column]
    categorical: list[Column]
    match_case: bool
    test_share: float
    rng: np.random.Generator
    report: Report

    def classification(self, column: Column) -> Problem:
        target, y, text = inference.as_classes(column, self.match_case)
        rows = self._usable(y >= 0, f"no {quoted(column.name)}")
        split = self._split(rows, classes=y)
        commonest = np.bincount(y[split.training]).argmax()
        self.report.goal.append(text)
        self._baseline("always the commonest class", accuracy(commonest, y[split.test]))
        inputs, values = self._inputs(column, split)
        return Problem(inputs, values, target, y, split, lambda outputs: accuracy(outputs.argmax(1), y[split.test]))

    def regression(self, column: Column) -> Problem:
        y, unit = self._amounts(column)
        split = self._split(self._usable(~np.isnan(y), f"no {quoted(column.name)}"))
        target = Numbers.fitted(column.name, y[split.training], unit)
        self._baseline("always the mean", errors(target.center, y[split.test]))
        return _of_amounts(*self._inputs(column, split), target, y, split)

    def series(self, column: Column, window: int) -> Problem:
        y, unit = self._amounts(column)
        if window + FEWEST_ROWS > len(y):
            raise ValueError(f"{len(y):,} rows are too few for windows of {window:,}. Pass a smaller --series.")
        for other in self._candidates(column):
            inference.check_oldest_first(other)
            self.report.columns_left_out[other.name] = "a series is predicted from its own past"
        early = np.arange(len(y)) < np.argmax(~np.isnan(y)) + window
        self.report.rows_left_out.append(f"{rows_named(column.rows[early])}: they only fill the first window")
        rows = self._usable(~np.isnan(y) | early, f"no {quoted(column.name)}; windows repeat the value before")
        split = self._split(rows[~early[rows]], in_order=True)
        target = replace(Numbers.fitted(column.name, y[: split.test[0]], unit), marks_blanks=False)
        self.report.inputs[column.name] = f"its last {window} values"
        last = target.decode(windows(y, target, 1)[split.test, 0])
        self._baseline("repeating the last value", errors(last, y[split.test]))
        return _of_amounts([target], [y], target, y, split)

    def autoencoder(self, size: int) -> Problem:
        split = self._split(np.arange(len(self.table.rows)))
        inputs, values = self._inputs(None, split)
        if size >= len(inputs):
            raise ValueError(f"A code of {size} numbers does not compress {len(inputs)} columns. Choose a smaller one.")
        x, test = (encoded(inputs, values, rows, float) for rows in (split.training[:_ROWS_FOR_PCA], split.test))
        mean = x.mean(0)
        axes = np.linalg.svd(x - mean, full_matrices=False).Vh[:size]

        def score(rebuilt: Floats) -> Scores:
            return {"mse": float(np.mean((rebuilt - test) ** 2))}

        self._baseline(f"PCA with {size} components", score((test - mean) @ axes.T @ axes + mean))
        return Problem(inputs, values, None, None, split, score)

    def _amounts(self, column: Column) -> tuple[Floats, Unit]:
        y, _, unit = inference.as_amounts(column)
        if remark := inference.check_extremes(column, y):
            self.report.goal.append(remark.removeprefix("; "))
        return y, unit

    def _baseline(self, name: str, scores: Scores) -> None:
        self.report.baseline_name, self.report.baseline = name, scores

    def _usable(self, usable: Mask, why_not: str) -> Integers:
        if not usable.all():
            self.report.rows_left_out.append(f"{rows_named(self.table.rows[~usable])}: {why_not}")
        return np.flatnonzero(usable)

    def _split(self, rows: Integers, classes: Integers | None = None, in_order: bool = False) -> Split:
        if len(rows) < FEWEST_ROWS:
            raise ValueError(
                f"Only {len(rows)} of the rows can be used, which leaves none to spare for a test. "
                f"Pass a table with at least {FEWEST_ROWS}."
            )
        rows = rows if in_order else self.rng.permutation(rows)
        if classes is not None:
            rows = rows[_interleaved(classes[rows])]
        tested = int(np.clip(round(self.test_share * len(rows)), 1, len(rows) - 2))
        training, test = rows[:-tested], rows[-tested:]
        validated = max(1, round(_VALIDATION_SHARE * len(training)))
        self.report.rows = len(rows)
        self.report.split = (
            f"{len(training) - validated:,} to train on, {validated:,} to choose when to stop, "
            f"{'the last ' if in_order else ''}{tested:,} held out for the test"
        )
        return Split(training, np.arange(len(training)) >= len(training) - validated, test)

    def _candidates(self, target: Column | None) -> list[Column]:
        if target in self.drop:
            raise ValueError(f"{quoted(target.name)} is the target, so it cannot be dropped. Leave it out of --drop.")
        self.report.columns_left_out |= {column.name: "dropped as asked" for column in self.drop}
        return [column for column in self.table.columns if column is not target and column not in self.drop]

    def _inputs(self, target: Column | None, split: Split) -> tuple[list[Encoding], list[np.ndarray]]:
        inputs, values, candidates = [], [], self._candidates(target)
        for column in candidates:
            encoding, read, text = inference.as_input(
                column,
                split.training,
                keep=column in self.keep or len(candidates) == 1,
                categorical=column in self.categorical,
                match_case=self.match_case,
                to_unit_range=target is None,
            )
            if encoding and target is None and type(encoding) is not Numbers:
                encoding, text = None, "an autoencoder takes only numbers"
            (self.report.inputs if encoding else self.report.columns_left_out)[column.name] = text
            if encoding:
                inputs.append(encoding)
                values.append(read)
        if not inputs:
            reasons = "".join(f"\n  {quoted(name)}: {why}" for name, why in self.report.columns_left_out.items())
            raise ValueError(
                f"No column is left to learn from.{reasons}\n"
                "Add inputs, pass --separator blanks if spaces set the columns apart, or --series for a time series."
            )
        return inputs, values


def _of_amounts(inputs: list[Encoding], values: list[np.ndarray], target: Numbers, y: Floats, split: Split) -> Problem:
    def score(outputs: Floats) -> Scores:
        return errors(target.decode(outputs[:, 0]), y[split.test])

    return Problem(inputs, values, target, target.scaled(y).astype(np.float32), split, score)


def _interleaved(classes: Integers) -> Integers:
    """An order that starts with a row of each class, and then keeps the classes' shares along its whole length."""
    counts, by_class = np.bincount(classes), np.argsort(classes, kind="stable")
    ranks = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return by_class[np.argsort(np.where(ranks, ranks + 0.5, 0) / np.repeat(counts, counts), kind="stable")]
