"""How a column becomes a network's inputs or outputs. Each encoding is fitted once and saved with the model."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field

import numpy as np
from numpy.typing import DTypeLike

import autodiff as ad
from nn.protocols import Floats, Integers
from nn.tables import cells
from nn.tables.table import Column, listed, quoted, rows_named

MAX_CATEGORIES = 1000
CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}
_FAR = 5  # times the training rows' range: so far outside it that a slip of unit or decimal mark is likely


@dataclass
class Numbers:
    """(value - center) / scale. A blank gets the value `fill`, and sets one more input if `marks_blanks`.

    The training rows ran from `low` to `high`.
    """

    name: str
    center: float
    scale: float
    fill: float
    low: float
    high: float
    marks_blanks: bool = False
    unit: cells.Unit = cells.NO_UNIT

    def __post_init__(self) -> None:
        before, after = self.unit
        self.unit = before, after
        _require(all(type(text) is str for text in (self.name, *self.unit)), "a name or unit that is not text")
        _require(type(self.marks_blanks) is bool, "a setting that is neither true nor false")
        figures = self.center, self.scale, self.fill, self.low, self.high
        _require(all(type(x) is float and abs(x) <= 2 * cells.LARGEST for x in figures), "a figure out of range")
        _require(self.scale > 0, "a scale that is not positive")

    @classmethod
    def fitted(cls, name: str, values: Floats, unit: cells.Unit, *, to_unit_range: bool = False) -> Numbers:
        known = values[~np.isnan(values)]
        center, scale = (known.min(), np.ptp(known)) if to_unit_range else (known.mean(), known.std())
        scale = scale if np.ptp(known) and scale else 1
        marks_blanks = len(known) < len(values) and not to_unit_range
        fill, low, high = np.quantile(known, [0.5, 0, 1]).tolist()
        return cls(name, float(center), float(scale), fill, low, high, marks_blanks, unit)

    @property
    def width(self) -> int:
        return 1 + self.marks_blanks

    def read(self, column: Column) -> Floats:
        return column.checked(column.numbers(self.unit), "numbers")

    def encode(self, values: Floats, out: Floats) -> None:
        """Write `width` inputs for each value into `out`, which starts as zeros."""
        with np.errstate(over="ignore"):
            out[:, 0] = self.scaled(self.filled(values))
        if self.marks_blanks:
            out[:, 1] = np.isnan(values)

    def filled(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.fill, values)

    def scaled(self, values: Floats) -> Floats:
        return (values - self.center) / self.scale

    def decode(self, outputs: Floats) -> Floats:
        return outputs.astype(np.float64) * self.scale + self.center

    def written(self, value: float) -> str:
        """The value in the user's unit, with the digits that the column's spread makes meaningful."""
        if np.isnan(value):
            return ""
        digits = np.format_float_positional(abs(value), max(0, 4 - int(np.floor(np.log10(self.scale)))), trim="-")
        return f"{'-' if value < 0 and digits != '0' else ''}{self.unit[0]}{digits}{self.unit[1]}"

    def doubts(self, column: Column, values: Floats) -> list[str]:
        """What a user should know about the predictions for these values."""
        outside = abs(values - np.clip(values, self.low, self.high))
        findings = {
            "blank, so taken as the training rows' median": np.isnan(values),
            "far outside the training rows' values": outside > _FAR * (self.high - self.low),
        }
        return [
            f"{rows_named(column.rows[at])}: {quoted(self.name)} is {why}" for why, at in findings.items() if at.any()
        ]


@dataclass
class Dates(Numbers):
    """Days since 1970 as a number, then a sine and a cosine for each of the `cycles`."""

    order: str = "ymd"
    cycles: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self.order in cells.DATE_ORDERS and set(self.cycles) <= set(CYCLES), "an unknown form of date")

    @classmethod
    def spanning(cls, name: str, values: Floats, order: str) -> Dates:
        """With the cycles that the dates go round at least twice, in steps short enough to show them."""
        known = np.unique(values[~np.isnan(values)])
        step = np.diff(known).min(initial=np.inf)
        cycles = [cycle for cycle, length in CYCLES.items() if step < length / 2 and np.ptp(known) > 1.9 * length]
        return cls(**asdict(Numbers.fitted(name, values, cells.NO_UNIT)), order=order, cycles=cycles)

    @property
    def width(self) -> int:
        return super().width + 2 * len(self.cycles)

    def read(self, column: Column) -> Floats:
        return column.checked(column.dates(self.order), f"dates in the order {'-'.join(self.order)}")

    def encode(self, values: Floats, out: Floats) -> None:
        super().encode(values, out)
        turns = self.filled(values)[:, None] / np.array([CYCLES[cycle] for cycle in self.cycles])
        angles = 2 * np.pi * (turns % 1)
        out[:, super().width :] = np.hstack([np.sin(angles), np.cos(angles)])


@dataclass
class Categories:
    """One input for each category. A blank or an unknown text sets none of them.

    `spellings` has a list for each category, with its commonest spelling first.
    """

    name: str
    spellings: list[list[str]]
    match_case: bool = False

    def __post_init__(self) -> None:
        _require(type(self.spellings) is list and all(type(s) is list and s for s in self.spellings), "no categories")
        texts = [self.name, *(text for spellings in self.spellings for text in spellings)]
        _require(all(type(text) is str for text in texts), "a name or category that is not text")
        _require(type(self.match_case) is bool, "a setting that is neither true nor false")
        if self.width > MAX_CATEGORIES:
            raise ad.LimitError(
                f"Column {quoted(self.name)} has {self.width:,} categories, and the limit is {MAX_CATEGORIES:,}.\n"
                f"Group them into fewer, or leave an input out with --drop {quoted(self.name)}."
            )

    @classmethod
    def fitted(cls, column: Column, rows: Integers | slice, match_case: bool, least: int = 1) -> Categories:
        """The categories that `least` or more of these rows have."""
        spellings = grouped(column, rows, match_case)
        keys = sorted((key for key in spellings if spellings[key].total() >= least), key=_numbers_first)
        return cls(column.name, [[text for text, _ in spellings[key].most_common()] for key in keys], match_case)

    @property
    def labels(self) -> list[str]:
        return [spellings[0] for spellings in self.spellings]

    @property
    def width(self) -> int:
        return len(self.spellings)

    def read(self, column: Column) -> Integers:
        """Each cell's place among the labels, or -1."""
        places = {cells.category_key(label, self.match_case): place for place, label in enumerate(self.labels)}
        texts, codes = column.distinct
        return np.array([places.get(cells.category_key(text, self.match_case), -1) for text in texts], np.int32)[codes]

    def encode(self, values: Integers, out: Floats) -> None:
        known = np.flatnonzero(values >= 0)
        out[known, values[known]] = 1

    def doubts(self, column: Column, values: Integers) -> list[str]:
        texts, codes = column.distinct
        unknown = (values < 0) & np.array([bool(cells.category_key(text)) for text in texts])[codes]
        if not unknown.any():
            return []
        which = listed(dict.fromkeys(column.texts[unknown].tolist()), 3)
        return [f"{rows_named(column.rows[unknown])}: {quoted(self.name)} is new or rare ({which}), so taken as blank"]


Encoding = Numbers | Categories
KINDS: dict[str, type[Encoding]] = {"numbers": Numbers, "dates": Dates, "categories": Categories}


def grouped(column: Column, rows: Integers | slice, match_case: bool) -> dict[str, Counter[str]]:
    """For each category in these rows, how often it is spelled in each way."""
    texts, codes = column.distinct
    groups: dict[str, Counter[str]] = {}
    for text, count in zip(texts, np.bincount(codes[rows]).tolist()):
        if count and (key := cells.category_key(text, match_case)):
            groups.setdefault(key, Counter())[text] = count
    return groups


def encoded(encodings: list[Encoding], values: list[np.ndarray], rows: Integers, dtype: DTypeLike) -> Floats:
    """The network's inputs for some rows, from what each encoding has read."""
    x, start = np.zeros((len(rows), sum(encoding.width for encoding in encodings)), dtype), 0
    for encoding, column in zip(encodings, values):
        encoding.encode(column[rows], x[:, start : start + encoding.width])
        start += encoding.width
    return x


def _numbers_first(key: str) -> tuple[float, str]:
    number = cells.number(key, ".")
    return number[0] if number else np.inf, key


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(f"a column has {fault}")
