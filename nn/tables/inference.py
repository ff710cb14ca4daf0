"""Deciding what each column is: numbers, dates, categories, or nothing to learn from."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from nn.protocols import Floats, Integers, Mask
from nn.tables import cells
from nn.tables.encodings import Categories, Dates, Encoding, Numbers, grouped
from nn.tables.table import Column, Quantities, counted, listed, quoted, rows_named

_MOST_NUMBERED_CLASSES = 30
_DWARFING = 20  # times the range of the middle nine tenths
_FEW = 10  # different values: so few are a set of categories, even in a short table
_MOSTLY_DIFFERENT = "an identifier or free text, since most of its values differ"
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|index|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z](Id|ID)")


class Finding(NamedTuple):
    """A column's encoding and the values that it read, or None if it is left out; and the reason, for the report."""

    encoding: Encoding | None
    values: np.ndarray
    text: str


def _left_out(why: str) -> Finding:
    return Finding(None, np.empty(0), why)


def _mostly(column: Column, quantities: Quantities) -> bool:
    """Whether the column is meant to hold such values, so that its other cells are slips."""
    values, strays = quantities.values[~np.isnan(quantities.values)], column.texts[quantities.strays].tolist()
    if not strays or len(values) <= len(strays):
        return len(values) > len(strays)
    words = len(set(strays))
    if len(np.unique(values)) <= _FEW:  # a scale such as 0, 1, 2, "3+" is a set of categories, if its words recur
        return len(strays) < 3 * words and (words <= 2 or len(strays) < len(values) / 10)
    return words <= 3 or len(strays) < len(values) / 10


def check_extremes(column: Column, values: Floats) -> str:
    """A remark on the numbers that dwarf the rest, and an error if the last is their sum, whatever its label says."""
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < 3:
        return ""
    last, rest = values[known[-1]], values[known[:-1]]
    if abs(last) > 3 * abs(rest).max() and np.isclose(last, rest.sum(), rtol=1e-3, atol=0):
        raise ValueError(f"{column.cell(known[-1])}, which is the sum of the rows above. Remove the row of totals.")
    low, high = np.quantile(values[known], [0.05, 0.95])
    far = (abs(values - np.clip(values, low, high)) > _DWARFING * (high - low)) & (high > low)
    return f"; check {rows_named(column.rows[far])}: {listed(column.texts[far], 2)}, far from the rest" * bool(
        far.any()
    )


def numbers_in(column: Column) -> Quantities | None:
    """The column as numbers, if that is what it holds."""
    sample = [text for text in column.sample() if not cells.is_blank(text)]
    if sum(bool(cells.number(text, column.decimal or ".")) for text in sample) < len(sample) / 4:
        return None
    return numbers if _mostly(column, numbers := column.numbers()) else None


def dates_in(column: Column) -> dict[str, Quantities]:
    """The column as dates, for each order of day and month that fits best. Two mean that it is ambiguous."""
    sample = [text for text in column.sample() if not cells.is_blank(text)]
    fits = {order: sum(cells.days(text, order) is not None for text in sample) for order in cells.DATE_ORDERS}
    if max(fits.values()) <= len(sample) / 2:
        return {}
    orders = ["ymd"] if fits["ymd"] == max(fits.values()) else ["dmy", "mdy"]
    readings = {order: column.dates(order) for order in orders}
    fewest = min(dates.strays.sum() for dates in readings.values())
    return {order: dates for order, dates in readings.items() if dates.strays.sum() == fewest}


def as_input(
    column: Column, rows: Integers, *, keep: bool, categorical: bool, match_case: bool, to_unit_range: bool = False
) -> Finding:
    """How to use a column as an input, fitted on the training `rows`. `keep` says that it is no identifier."""
    name = quoted(column.name)
    named_as_identifier = not keep and _IDENTIFIER.fullmatch(column.name)
    if not categorical and not named_as_identifier:
        if numbers := numbers_in(column):
            values = column.checked(numbers, "numbers", f", or --categorical {name} if the column holds categories")
            if not keep and len(values) > 9 and values[0] in (0, 1) and (np.diff(values) == 1).all():
                return _left_out(f"it numbers the rows (--keep {name} uses it)")
            if why := _uninformative(values[rows]):
                return _left_out(why)
            encoding = Numbers.fitted(column.name, values[rows], numbers.unit, to_unit_range=to_unit_range)
            unit = "".join(numbers.unit).strip()
            remarks = _blanks(np.isnan(values)) + check_extremes(column, values)
            return Finding(encoding, values, f"numbers{f' in {unit}' if unit else ''}{remarks}")
        if readings := dates_in(column):
            return _as_dates(column, readings, rows)
    return _as_categories(column, rows, keep or categorical, match_case)


def _uninformative(values: Floats) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return "empty in the training rows"
    return "the same in every training row" if len(known) == len(values) and not np.ptp(known) else ""


def _blanks(blank: Mask) -> str:
    return f"; {counted(blank.sum(), 'blank')} filled with the median" if blank.any() else ""


def _as_dates(column: Column, readings: dict[str, Quantities], rows: Integers) -> Finding:
    if len(readings) > 1:
        return _left_out(f"dates such as {quoted(column.sample()[0])} could start with day or month; write 2024-12-31")
    [(order, dates)] = readings.items()
    values = column.checked(dates, "dates")
    if why := _uninformative(values[rows]):
        return _left_out(why)
    encoding = Dates.spanning(column.name, values[rows], order)
    cycles = f", with the time of {' and '.join(encoding.cycles)}" if encoding.cycles else ""
    return Finding(encoding, values, f"dates ({'-'.join(order)}){cycles}{_blanks(np.isnan(values))}")


def _as_categories(column: Column, rows: Integers, keep: bool, match_case: bool) -> Finding:
    once = np.count_nonzero(np.bincount(column.distinct[1][rows]) == 1)
    if not keep and once > max(len(rows) / 2, _FEW):  # plain enough to spare comparing a million spellings
        return _left_out(_MOSTLY_DIFFERENT)
    counts = [spellings.total() for spellings in grouped(column, rows, match_case).values()]
    if not counts:
        return _left_out("empty in the training rows")
    if not keep and sum(counts) < min(_FEW, len(rows) / 10):
        return _left_out("almost empty")
    if counts == [len(rows)]:
        return _left_out("the same in every training row")
    if not keep and len(counts) > max(sum(counts) / 2, min(sum(counts) - 1, _FEW)):
        return _left_out(_MOSTLY_DIFFERENT)
    # A category that was seen once says nothing about new rows: the network could only learn that row by heart.
    encoding = Categories.fitted(column, rows, match_case, least=1 if keep else 2)
    if not encoding.width:
        return _left_out("no value occurs twice")
    values = encoding.read(column)
    others = f"; {counted((values < 0).sum(), 'blank or rare cell')}" if (values < 0).any() else ""
    return Finding(encoding, values, f"categories {listed(encoding.labels, 5)}{others}{_merged(encoding)}")


def _merged(encoding: Categories) -> str:
    merged = [" = ".join(map(quoted, spellings[:3])) for spellings in encoding.spellings if len(spellings) > 1]
    hint = "" if encoding.match_case else " (--match-case keeps capitals apart)"
    return f"; taking {', '.join(merged[:3])}{', ...' if merged[3:] else ''}{hint}" if merged else ""


def task_for(column: Column) -> tuple[str, str]:
    """Classification or regression, and why."""
    if not (numbers := numbers_in(column)):
        if dates_in(column):
            raise ValueError(f"The target {quoted(column.name)} holds dates. Choose a column of numbers or classes.")
        return "classification", "it holds text"
    values = column.checked(numbers, "numbers", ", or --task classification if the column holds classes")
    known = values[~np.isnan(values)]
    kinds = np.unique(known)
    if (kinds % 1).any() or numbers.unit != cells.NO_UNIT:
        return "regression", "it holds measurements"
    span = f"whole numbers from {kinds[0]:.0f} to {kinds[-1]:.0f}"
    numbered = kinds[0] in (0, 1) and (np.diff(kinds) == 1).all()
    if len(kinds) <= 2 or (numbered and len(kinds) <= min(_MOST_NUMBERED_CLASSES, len(known) / 3)):
        return "classification", f"it holds {len(kinds)} {span}; pass --task regression if they are amounts"
    return "regression", f"it holds {span}; pass --task classification if they name classes"


def as_classes(column: Column, match_case: bool) -> Finding:
    """A target's classes. They come from all rows, since the split keeps a row of each for training."""
    name, everywhere = quoted(column.name), slice(None)
    counts = [spellings.total() for spellings in grouped(column, everywhere, match_case).values()]
    if len(counts) > max(sum(counts) / 2, 2):
        raise ValueError(
            f"The target {name} has {len(counts):,} different values in {sum(counts):,} rows, such as "
            f"{listed(column.sample()[:3])}: too few rows of each to learn classes.\n"
            "Choose another --target, or pass --task regression if these are amounts."
        )
    encoding = Categories.fitted(column, everywhere, match_case)
    if encoding.width < 2:
        has = f"the single class {listed(encoding.labels)}" if encoding.width else "no values"
        raise ValueError(
            f"The target {name} has {has} in rows {column.rows[0]} to {column.rows[-1]}, so there is nothing to tell "
            "apart.\nAdd rows of other classes, or choose another --target."
        )
    values = encoding.read(column)
    alone = (values >= 0) & (np.bincount(values[values >= 0])[values] == 1)
    typos = f"; only one row has {listed(column.texts[alone], 3)} ({rows_named(column.rows[alone])})" * bool(
        alone.any()
    )
    return Finding(
        encoding, values, f"{encoding.width} classes: {listed(encoding.labels, 10)}{typos}{_merged(encoding)}"
    )


def as_amounts(column: Column) -> Quantities:
    """A target's numbers."""
    numbers = column.numbers()
    values = column.checked(numbers, "numbers", ", or --task classification if the column holds classes")
    if len(kinds := np.unique(values[~np.isnan(values)])) < 2:
        raise ValueError(
            f"The target {quoted(column.name)} has {f'the single value {kinds[0]:g}' if len(kinds) else 'no values'} "
            f"in rows {column.rows[0]} to {column.rows[-1]}, so there is nothing to learn. Choose another --target."
        )
    return numbers


def check_oldest_first(column: Column) -> None:
    """Refuse a series if this column holds dates that run backwards, however they are read."""
    steps_back = [np.flatnonzero(np.diff(dates.values) < 0) for dates in dates_in(column).values()]
    if steps_back and all(map(len, steps_back)):
        raise ValueError(
            f"{column.cell(steps_back[0][0] + 1)}, which is earlier than the row above.\n"
            "Sort the series oldest first, or leave the column out if it is not the series' time."
        )
