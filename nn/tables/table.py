"""A table as named columns of text, and each column read as numbers, dates or categories."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, SupportsIndex

import numpy as np

from nn.protocols import Floats, Integers, Mask
from nn.tables import cells

TEXT = np.dtypes.StringDType()
Texts = np.ndarray  # of that dtype, which NumPy's own annotations lose track of


class Columns(Protocol):
    """A dict of columns, or a data frame."""

    def items(self) -> Iterable[tuple[object, Any]]: ...


def quoted(text: str) -> str:
    """A user's text for a message: short, on one line, and with no control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    items = list(items)
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_named(rows: Integers) -> str:
    return f"row{'' if len(rows) == 1 else 's'} {listed(rows.tolist(), 5)}"


class Quantities(NamedTuple):
    """A column read as numbers or dates. `values` is nan at the blanks, and at the `strays` that hold other text."""

    values: Floats
    strays: Mask
    unit: cells.Unit = cells.NO_UNIT


@dataclass(eq=False)
class Column:
    """`rows` has each cell's row number in the file. `decimal` is the decimal mark, or None if nothing shows it."""

    name: str
    texts: Texts
    rows: Integers
    decimal: str | None = None

    @cached_property
    def distinct(self) -> tuple[list[str], Integers]:
        """The different texts, and each cell's place among them."""
        places: dict[str, int] = {}
        codes = np.fromiter((places.setdefault(text, len(places)) for text in self.texts), np.int32, len(self.texts))
        return list(places), codes

    def sample(self, size: int = 200) -> list[str]:
        """Cells from all over the column, none of them empty."""
        filled = np.flatnonzero(self.texts != "")
        return self.texts[filled[:: max(1, len(filled) // size)]].tolist()  # type: ignore[no-any-return]

    def cell(self, index: SupportsIndex) -> str:
        return f"Column {quoted(self.name)} has {quoted(self.texts[index])} in row {self.rows[index]}"

    def numbers(self, unit: cells.Unit | None = None) -> Quantities:
        """The numbers that are bare or in `unit`, which by default is the column's commonest."""
        if (values := self._plain_numbers()) is not None:
            return Quantities(values, np.zeros(len(values), bool))
        texts, codes = self.distinct
        found = [cells.number(text, self.decimal or ".") for text in texts]
        if unit is None:
            units: Counter[cells.Unit] = Counter()
            for number, count in zip(found, np.bincount(codes).tolist()):
                units[number[1] if number else cells.NO_UNIT] += count if number else 0
            unit = max(units, key=units.__getitem__)
        accepted = ("", "".join(unit).strip())
        return self._spread([n[0] if n and "".join(n[1]).strip() in accepted else None for n in found], unit)

    def dates(self, order: str) -> Quantities:
        return self._spread([cells.days(text, order) for text in self.distinct[0]])

    def _plain_numbers(self) -> Floats | None:
        """The usual column, of bare numbers and empty cells, without a step of Python for each cell."""
        texts = self.texts
        if self.decimal == ",":
            texts = np.strings.replace(np.strings.replace(texts, ".", "?"), ",", ".")
        values, filled = np.full(len(texts), np.nan), (texts != "") & (texts != "NA")
        try:
            with np.errstate(over="ignore"):
                values[filled] = texts[filled].astype(float)
        except ValueError:
            return None
        # Python reads 2020_01 as a number, and nobody who types it means one.
        return None if (abs(values) > cells.LARGEST).any() or (np.strings.find(texts, "_") >= 0).any() else values

    def _spread(self, values: list[float | None], unit: cells.Unit = cells.NO_UNIT) -> Quantities:
        texts, codes = self.distinct
        strays = [value is None and not cells.is_blank(text) for text, value in zip(texts, values)]
        return Quantities(np.array(values, float)[codes], np.array(strays, bool)[codes], unit)

    def checked(self, quantities: Quantities, kind: str, other_fix: str = "") -> Floats:
        """The values, once it is sure that no cell is misread or passed over."""
        if len(strays := np.flatnonzero(quantities.strays)):
            unit = "".join(quantities.unit).strip()
            more = f" (and other text in {rows_named(self.rows[strays[1:]])})" if len(strays) > 1 else ""
            raise ValueError(
                f"{self.cell(strays[0])}{more}, among {kind}{f' in {unit}' if unit else ''}.\nCorrect the cell, "
                f"or pass --missing {quoted(self.texts[strays[0]])} if it stands for no value{other_fix}."
            )
        if self.decimal is None and len(unclear := np.flatnonzero(np.strings.find(self.texts, ",") >= 0)):
            raise ValueError(
                f"{self.cell(unclear[0])}, and nothing in the table shows what the comma means.\n"
                "Pass --decimal . if it sets thousands apart, or --decimal , if it starts the decimals."
            )
        return quantities.values


@dataclass(eq=False)
class Table:
    """Columns of text, as `read_table` gives them. `notes` tells what was passed over in reading.

    >>> nn.tables.Table.of({"Body Mass": [3.5, None]}).column("body_mass").texts.tolist()
    ['3.5', '']
    """

    columns: list[Column]
    has_header: bool = True
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, source: Columns) -> Table:
        """The table in a dict of columns or a data frame. Its rows count from 1."""
        if not hasattr(source, "items"):
            raise TypeError(
                f"Got {type(source).__name__} for a table. Pass a file's path, a dict of columns or a data frame.\n"
                "A trained model's `network` takes arrays that are already scaled and encoded."
            )
        names, texts = [str(name) for name, _ in source.items()], []
        for _, values in source.items():
            values = values if np.ndim(values) else [values]
            texts.append(np.array(["" if value is None else str(value).strip() for value in values], TEXT))
        if len(lengths := {len(column) for column in texts}) != 1 or not len(texts[0]):
            raise ValueError(f"The columns have the lengths {sorted(lengths)}. Give them one length, of 1 or more.")
        return cls.named(names, texts, np.arange(len(texts[0])) + 1)

    @classmethod
    def named(cls, names: Sequence[str], texts: Sequence[Texts], rows: Integers, decimal: str | None = None) -> Table:
        """A table in which each column has a name of its own, and its decimal mark if any cells show it."""
        columns: dict[str, Column] = {}
        for place, (name, entries) in enumerate(zip(names, texts), 1):
            name = " ".join(name.split()) or f"column{place}"
            while name in columns:
                name += f" ({place})"
            columns[name] = Column(name, entries, rows, decimal)
        if decimal is None:
            leanings = [cells.leaning_to_commas(column.sample()) for column in columns.values()]
            marks = {1: ",", -1: ".", 0: None}
            decimal = marks[np.sign(sum(leanings))]
            for column, leaning in zip(columns.values(), leanings):
                column.decimal = marks[np.sign(leaning)] or decimal
        return cls(list(columns.values()), decimal=decimal)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> Integers:
        return self.columns[0].rows

    @cached_property
    def _by_key(self) -> dict[str, list[Column]]:
        columns: dict[str, list[Column]] = {}
        for column in self.columns:
            columns.setdefault(cells.name_key(column.name), []).append(column)
        return columns

    def find(self, name: str) -> Column | None:
        """The column of that name, in any letter case and spacing."""
        alike = self._by_key.get(cells.name_key(name), [])
        alike = [column for column in alike if column.name == name] or alike
        if len(alike) > 1:
            raise ValueError(
                f"{quoted(name)} could be any of {listed(c.name for c in alike)}. Spell it as one of them."
            )
        return alike[0] if alike else None

    def column(self, wanted: str | int) -> Column:
        """A column by its name, by its number counted from 1, or as "last"."""
        wanted = str(wanted)
        if found := self.find(wanted):
            return found
        if wanted.lower() in ("last", "-1"):
            return next((column for column in reversed(self.columns) if column.sample(1)), self.columns[-1])
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        guess = "".join(f" Did you mean {quoted(name)}?" for name in difflib.get_close_matches(wanted, self.names, 1))
        has = "The columns are" if self.has_header else "The table has no header, so its columns are"
        raise ValueError(
            f"There is no column {quoted(wanted)}.{guess}\n{has} {listed(self.names, 20)}. "
            f"Give one of these names, or a number from 1 to {len(self.columns)}."
        )

    def several(self, wanted: Sequence[str | int]) -> list[Column]:
        """The columns for these names or numbers. An entry that is no column's name may list some, with commas."""
        return [
            self.column(one) for each in map(str, wanted) for one in ([each] if self.find(each) else each.split(","))
        ]

    def blanking(self, words: Sequence[str]) -> Table:
        """The table with the cells that hold one of these words, in any letter case, made empty."""

        def blanked(column: Column) -> Column:
            lower = np.strings.lower(column.texts)
            texts = column.texts.copy()
            for word in words:
                texts[lower == word.strip().lower()] = ""
            return replace(column, texts=texts)

        return replace(self, columns=[blanked(column) for column in self.columns]) if words else self
