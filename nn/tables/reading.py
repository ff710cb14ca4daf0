"""From a file to a `Table`: DuckDB splits it into cells, and the header and the data are told from the rest."""

from __future__ import annotations

import glob
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import autodiff as ad
from autodiff.files import File
from nn.extras import optional
from nn.protocols import Integers
from nn.tables import cells
from nn.tables.table import TEXT, Columns, Table, Texts, quoted, rows_named

Source = File | Columns | Table

MAX_COLUMNS = 20_000
_TOP_ROWS = 50  # how far down the header may be
_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean"}
_EMPTY_LINE = "\x1f"  # DuckDB skips empty lines, and the rows would lose their numbers
# Short rows are padded, as titles need, and that rules out reading in parallel. "#N/A" starts no comment.
_OPTIONS = "header = false, all_varchar = true, null_padding = true, parallel = false, quote = '\"', comment = ''"
_NO_EXTENSIONS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def read_table(
    path: File,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    expected: Sequence[str] = (),
) -> Table:
    """The table in a text file, such as a spreadsheet saves. All but the `encoding` is found out unless it is given.

    `separator` is a character, "tab", or "blanks" for runs of spaces. A row with `expected` names is the header.

    >>> _ = Path("prices.csv").write_text("Prices\\n\\nfruit;price\\nfig;1,5\\nplum;0,25\\n")
    >>> nn.tables.read_table("prices.csv").column("price").numbers().values
    array([1.5 , 0.25])
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark is {decimal!r}. Pass '.' or ','.")
    grid = _cells(Path(path).expanduser(), separator, encoding)
    filled = sum((column != "").astype(np.int32) for column in grid)
    if not len(used := np.flatnonzero(filled)):
        raise ValueError(f"{path} is empty. Export the table again.")

    top = [[column[i] for column in grid] for i in used[:_TOP_ROWS]]
    if separator is None:
        if separator := _true_separator(top):
            return read_table(
                path, separator=separator, decimal=decimal, header=header, encoding=encoding, expected=expected
            )
        if len(grid) == 1:
            _check_one_column(grid[0])
    first, has_header = _start(top, grid, used, expected, header)
    notes = [f"{rows_named(used[:first] + 1)}: above the table"] if first else []
    used = used[first + has_header :]
    end = len(used)
    while end > max(2, len(used) - _TOP_ROWS) and _is_footer(grid, used[end - 1]):
        end -= 1
    notes += [f"{rows_named(used[end:] + 1)}: totals or remarks below the table"] if end < len(used) else []
    used = used[:end]
    if not len(used):
        raise ValueError(f"{path} has a header and no rows. Export the table again, or pass --no-header.")
    for place, column in enumerate(grid):
        grid[place] = column[used]

    names = top[first] if has_header else [""] * len(grid)
    if has_header:
        grid = _within_header(names, grid, used + 1)
    table = Table.named(names, grid, used + 1, decimal)
    table.has_header, table.notes = has_header, notes
    return table


def as_table(source: Source, expected: Sequence[str]) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(source, expected=expected)
    return source if isinstance(source, Table) else Table.of(source)


def _cells(path: Path, separator: str | None, encoding: str) -> list[Texts]:
    """Every cell of the file, as one array of text for each column."""
    duckdb = optional("duckdb", "tables")
    given = [] if separator is None else [{"tab": "\t", "blanks": "\t"}.get(separator, separator)]
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_NO_EXTENSIONS) as database:
        # DuckDB sees only a copy, so it can never take the user's path for a URL or a pattern.
        _copy_as_utf8(path, copy := Path(folder, "table.csv"), encoding, separator == "blanks")
        try:
            database.execute("SET enable_progress_bar = false")
            query = f"FROM read_csv(?, {_OPTIONS}{', sep = ?' * len(given)})"
            rows = database.execute(query, [glob.escape(str(copy)), *given])
            if len(rows.description) > MAX_COLUMNS:
                raise ad.LimitError(f"{path} has more than {MAX_COLUMNS:,} columns, the limit. Keep fewer.")
            pieces: list[list[Texts]] = [[np.empty(0, TEXT)] for _ in rows.description]
            while chunk := rows.fetchmany(10_000):
                for column, texts in zip(pieces, zip(*chunk)):
                    column.append(
                        np.array([text.replace(_EMPTY_LINE, "").strip() if text else "" for text in texts], TEXT)
                    )
        except duckdb.OutOfMemoryException:
            raise ad.LimitError(f"There is too little memory to read {path}. Keep fewer columns or rows.") from None
        except duckdb.Error as error:
            cause = " ".join(
                re.split(r"Possible|The search space", str(error))[0].replace(str(copy), str(path)).split()
            )
            raise ValueError(
                f"Cannot split {path} into cells. {cause[:300]}\n"
                "Look for a quote that is never closed or a row with too many cells, or pass --separator."
            ) from None
    return [np.concatenate(pieces.pop(0)) for _ in range(len(pieces))]


def _copy_as_utf8(path: Path, copy: Path, encoding: str, split_at_blanks: bool) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers", ".parquet"):
        raise ValueError(f"{path} is not a text file. Save the sheet as CSV UTF-8, and pass that file.")
    try:
        with open(path, encoding=encoding) as lines, open(copy, "w", encoding="utf-8", newline="\n") as out:
            if split_at_blanks:
                out.writelines("\t".join(re.findall(r'"[^"]*"|\S+', line) or _EMPTY_LINE) + "\n" for line in lines)
            else:
                out.writelines(_EMPTY_LINE + line if line == "\n" else line for line in lines)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as CSV UTF-8, or pass its encoding, "
            "such as --encoding cp1252 (Western Windows) or --encoding utf-16."
        ) from None
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Pass one such as utf-8, cp1252 or utf-16.") from None
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {error.strerror}. Give the path of a CSV file.") from None


def _start(
    top: list[list[str]], grid: list[Texts], used: Integers, expected: Sequence[str], header: bool | None
) -> tuple[int, bool]:
    """Which of the `top` rows starts the table, and whether it is a header."""
    sizes = [sum(map(bool, row)) for row in top]
    wanted = {cells.name_key(name) for name in expected if not cells.is_quantity(name)} - {""}
    matches = [len(wanted.intersection(map(cells.name_key, row))) * (size > 1) for row, size in zip(top, sizes)]
    if any(matches) and header is not False:
        return matches.index(max(matches)), True
    first = next(i for i, size in enumerate(sizes) if size > np.median(sizes) / 2)
    if header or (header is None and _names_columns(top[first], [column[used[first + 1 :]] for column in grid])):
        return first, True
    return next(i for i, row in enumerate(top) if i == first or any(map(cells.is_quantity, row))), False


def _names_columns(row: list[str], below: list[Texts]) -> bool:
    """Whether the row has a word that cannot be one of its column's values."""
    all_words = not any(map(cells.is_quantity, row))
    for word, column in zip(row, below):
        if not (cells.is_blank(word) or cells.is_quantity(word) or (column == word).any()):
            some = [text for text in column[:200].tolist() if not cells.is_blank(text)]
            if all_words or sum(map(cells.is_quantity, some)) > 0.9 * len(some) or len(set(some)) < len(some) / 10:
                return True
    return False


def _is_footer(grid: list[Texts], index: int) -> bool:
    """Whether the row starts with a text that is found nowhere else, and that stands alone or names a total."""
    column, *others = (column for column in grid if column[index])
    label = column[index]
    alone = len(grid) > 2 and column is grid[0] and not others and not cells.is_quantity(label)
    return (alone or cells.name_key(label).rstrip(":") in _TOTALS) and (column == label).sum() == 1


def _true_separator(top: list[list[str]]) -> str | None:
    """Where all columns have decimal commas, DuckDB splits at those: "1,5;2,5" becomes "1", "5;2" and "5"."""
    full = [",".join(row) for row in top if len(row) > 1 and row[-1]]
    if not full or re.search(r"(?<!\d),|,(?!\d)", full[-1]):
        return None
    return next((separator for separator in ";\t|" if all(separator in line for line in full)), None)


def _check_one_column(column: Texts) -> None:
    """DuckDB gives whole lines when it cannot split them."""
    lines = [line for line in column[:_TOP_ROWS].tolist() if line]
    quotes = np.flatnonzero(np.strings.find(column, '"') >= 0)
    if len(quotes) and sum(bool(re.search(r"[,;\t]", line)) for line in lines) > len(lines) / 2:
        unpaired = [*quotes[np.strings.count(column[quotes], '"') % 2 == 1], quotes[0]][0]
        raise ValueError(
            f"The rows cannot be split into cells, because of a quote such as in row {unpaired + 1}: "
            f"{quoted(column[unpaired])}.\nA cell that starts with a quote must end with one, and double those inside."
        )
    joined = [line for line in lines if re.search(r"\d\s+-?\d", line) and not cells.is_quantity(line)]
    if len(joined) >= len(lines) / 2 > 0:
        raise ValueError(
            f"Each row is one cell, such as {quoted(joined[0])}.\n"
            "If spaces set the columns apart, pass --separator blanks; if there is one column, pass --separator tab."
        )


def _within_header(names: list[str], grid: list[Texts], rows: Integers) -> list[Texts]:
    """The columns up to the header's end. Cells past it mean that a row's values may have slipped sideways."""
    width = max(place for place, name in enumerate(names, 1) if name)
    for column in grid[width:]:
        if len(extra := np.flatnonzero(column != "")):
            raise ValueError(
                f"Row {rows[extra[0]]} has more cells than the header's {width}: {quoted(column[extra[0]])} is under "
                "no name.\nName that column, put quotes around cells that hold the separator, or pass --separator."
            )
    return grid[:width]
