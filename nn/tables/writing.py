"""Predictions as CSV, beside the rows that they are for."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterable
from typing import TextIO

import numpy as np

from nn.tables.model import TableModel
from nn.tables.table import Table

_SIGNED_NUMBER = re.compile(r"[-+][$€£¥]?[\d.,]*([eE][-+]?\d+)?%?")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula.

    >>> as_text("=1+1"), as_text("-1.5")
    ("'=1+1", '-1.5')
    """
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def write_predictions(
    model: TableModel, table: Table, out: TextIO, probabilities: bool, ahead: int | None
) -> list[str]:
    """Write the table with the predictions as its last columns. Returns the doubts about its rows."""
    if probabilities and not model.classes:
        raise ValueError(f"This model's task is {model.task}, which has no probabilities. Leave out --probabilities.")
    if ahead is not None and model.task != "series":
        raise ValueError("Only a model trained with --series can look ahead. Leave out --ahead.")
    values, doubts = model.read(table)
    outputs = model.outputs(values)
    predicted = model.decode(outputs)

    added: list[tuple[str, Iterable[str]]] = []
    if probabilities:
        added += [(f"probability of {label}", map("{:.4g}".format, p)) for label, p in zip(model.classes, outputs.T)]
    if model.target is None:
        codes = model.outputs(values, layer=model.code_layer)
        added += [(f"code {i}", map("{:.6g}".format, code)) for i, code in enumerate(codes.T, 1)]
        added += [(f"rebuilt {e.name}", map(e.written, column)) for e, column in zip(model.numbers, predicted.T)]
    else:
        if model.task == "series":
            predicted = np.concatenate([predicted, model.forecast(table, 1 if ahead is None else ahead)])
        texts = predicted if model.classes else map(model.numbers[0].written, predicted)
        added.append((f"predicted {model.target.name}", texts))

    names, columns = zip(*((column.name, column.texts) for column in table.columns), *added)
    rows = itertools.chain([names], itertools.zip_longest(*columns, fillvalue=""))
    csv.writer(out, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return doubts
