"""What a check hands back: a report, or an error that carries one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.node import Node
from autodiff.engine.variables import as_users

VERDICTS = np.array(["undecidable", "right", "wrong"], dtype=object)
MAX_LISTED = 6


@dataclass(frozen=True)
class Mismatch:
    """A wrong entry: the derivative of `output` by `argument[index]`, whose value is `at`.

    The one-sided slopes are `measured ± gap`, give or take `error`.

    >>> print(ad.checking.Mismatch("w", (0, 1), 3.0, "f", claimed=3.0, measured=6.0, error=1e-12))
    df/dw[0, 1] at 3.0: the gradient says 3, finite differences say 6 (within 1e-12).
    """

    argument: str
    index: tuple[int, ...]
    at: float
    output: str
    claimed: float
    measured: float
    error: float
    gap: float = 0.0

    def __str__(self) -> str:
        entry = self.argument + (str(list(self.index)) if self.index else "")
        return f"d{self.output}/d{entry} at {self.at!r}: the gradient says {self.comparison}."

    @property
    def comparison(self) -> str:
        """The claimed slope, and then the measured one."""
        # Enough digits to tell the two numbers apart.
        apart = abs(self.claimed - self.measured) / (abs(self.measured) or 1)
        digits = max(6, 2 - math.floor(math.log10(apart))) if 0 < apart < 1 else 6
        low, high = (0.0 if abs(x) <= self.error else x for x in (self.measured - self.gap, self.measured + self.gap))
        measured = f"{low:.{digits}g}" + (f" on one side of a kink and {high:.{digits}g} on the other" * bool(self.gap))
        return f"{self.claimed:.{digits}g}, finite differences say {measured} (within {self.error:.0e})"


@dataclass(repr=False, eq=False)
class Report:
    """`verdicts` maps each argument's name to an array of "right", "wrong" or "undecidable" in the argument's shape.

    >>> report = ad.gradcheck(np.log, np.array([2.0, -1.0]))
    >>> report.verdicts["x"].tolist(), report.right, report.undecidable
    (['right', 'undecidable'], 1, 1)
    """

    verdicts: dict[str, NDArray[np.str_]] = field(default_factory=dict)
    mismatches: list[Mismatch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    order: int = 1

    def _count(self, verdict: str) -> int:
        return sum(int(np.sum(entries == verdict)) for entries in self.verdicts.values())

    @property
    def right(self) -> int:
        return self._count("right")

    @property
    def wrong(self) -> int:
        return self._count("wrong")

    @property
    def undecidable(self) -> int:
        return self._count("undecidable")

    def __repr__(self) -> str:
        orders = f" up to order {self.order}" if self.order > 1 else ""
        counts = f"{self.right:,} right, {self.wrong:,} wrong, {self.undecidable:,} undecidable"
        return "\n".join([f"Entries of the gradient{orders}: {counts}.", *self.notes])


class GradientError(AssertionError):
    """A wrong gradient. `node` is the node whose rule is wrong, if one is, and `output` the root of its graph.

    >>> double = ad.custom_op(lambda x: 2 * x, lambda g, out, x: (g,), name="double")
    >>> try:
    ...     ad.gradcheck(double, 1.0)
    ... except ad.GradientError as error:
    ...     print(error.node.primitive.name, error.report.wrong)
    double 1
    """

    def __init__(
        self, message: str, report: Report | None = None, node: Node | None = None, output: Node | None = None
    ) -> None:
        super().__init__(message)
        self.report, self.node, self.output = report or Report(), as_users(node), as_users(output)


class UncheckableError(ValueError):
    """A point at which no entry of the gradient can be decided.

    >>> ad.gradcheck(np.log, -1.0)
    Traceback (most recent call last):
    autodiff.checking.report.UncheckableError: Nothing was checked: the function gives nan here...
    """


def listed(names: Sequence[str], count: int = 0) -> str:
    """The first few of `names`, which may themselves be the first few of `count`."""
    more = max(count, len(names)) - MAX_LISTED
    return ", ".join(names[:MAX_LISTED]) + (f" and {more:,} more" if more > 0 else "")
