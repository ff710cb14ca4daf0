"""What training on a table found out and how well it did, for people and for programs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nn.history import History
from nn.protocols import Floats, Integers
from nn.tables.table import counted, listed

Scores = dict[str, float | None]


def accuracy(predicted: Integers | np.integer, actual: Integers) -> Scores:
    return {"accuracy": float(np.mean(predicted == actual))}


def errors(predicted: Floats | float, actual: Floats) -> Scores:
    """R² is None where the actual values are all the same."""
    mse = float(np.mean((predicted - actual) ** 2))
    r2 = 1 - mse / float(actual.var()) if actual.var() else None
    return {"rmse": mse**0.5, "r2": r2}


@dataclass(repr=False)
class Report:
    """`print` it to read it. `test` has the scores on the held-out rows, and `baseline` those of a simple rule.

    >>> _, report = nn.tables.train({"x": np.linspace(0, 1, 50), "y": np.linspace(5, 7, 50)}, "y")
    >>> report.task, report.rows, report.test["r2"] > 0.99
    ('regression', 50, True)
    """

    task: str = ""
    goal: list[str] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)
    columns_left_out: dict[str, str] = field(default_factory=dict)
    rows_left_out: list[str] = field(default_factory=list)
    rows: int = 0
    split: str = ""
    network: str = ""
    history: History = field(default_factory=History)
    test: Scores = field(default_factory=dict)
    baseline: Scores = field(default_factory=dict)
    baseline_name: str = ""

    def summary(self) -> dict[str, Any]:
        """The figures, as `mlp train --json` prints them."""
        return {"task": self.task, "rows": self.rows, "test": self.test, "baseline": self.baseline}

    def decisions(self) -> str:
        """What was inferred, and what was left out."""
        return _sections(
            {
                "Task": self.goal,
                "Inputs": _by_reason(self.inputs),
                "Left out": _by_reason(self.columns_left_out) + self.rows_left_out,
                "Rows": [f"{self.rows:,}: {self.split}"],
            }
        )

    def __repr__(self) -> str:
        stopped = {"early_stopping": "until the validation loss stopped falling", "interrupt": "until Ctrl-C"}
        how = stopped.get(self.history.stopped_by, "the most that --epochs allows")
        key = next(iter(self.test))
        gain = ((self.test[key] or 0) - (self.baseline[key] or 0)) * (1 if key == "accuracy" else -1)
        results = {
            "Network": [f"{self.network}, trained for {counted(self.history.epochs, 'epoch')}, {how}"],
            "Test": [_scores(self.test) + ("" if gain > 0 else "  (no better than the baseline)")],
            "Baseline": [f"{_scores(self.baseline)}  ({self.baseline_name})"],
        }
        return f"{self.decisions()}\n{_sections(results)}"


def _by_reason(reasons: dict[str, str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return [f"{listed(group, 12)}: {reason}" for reason, group in names.items()]


def _scores(scores: Scores) -> str:
    names = {"rmse": "RMSE", "r2": "R2", "mse": "MSE"}
    shown = {
        name: "undefined" if x is None else f"{x:,.0f}" if x >= 1000 else f"{x:#.3g}" for name, x in scores.items()
    }
    return ", ".join(f"{names.get(name, name)} {text.rstrip('.')}" for name, text in shown.items())


def _sections(sections: dict[str, list[str]]) -> str:
    return "\n".join(
        f"{'' if i else title:<10}{line}" for title, lines in sections.items() for i, line in enumerate(lines)
    )
