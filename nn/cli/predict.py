"""`mlp predict`: apply a saved model to the rows of a table."""

from __future__ import annotations

import argparse
import io
import sys

from nn.cli.reading_options import add_reading_options, table_from
from nn.extras import optional


def add_command(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "predict",
        help="apply a trained model to a table",
        description="Print the table as CSV, with the model's prediction as its last column.",
        epilog="example: mlp predict iris.safetensors new.csv > predicted.csv",
    )
    parser.add_argument("model", help="a file from mlp train -o")
    parser.add_argument("table", help="a CSV or other text file, with the training table's columns in any order")
    parser.add_argument("--probabilities", action="store_true", help="add each class's probability")
    parser.add_argument("--ahead", type=int, metavar="N", help="forecast N rows past a series' end (default: 1)")
    add_reading_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nn.saving.model_files import load
    from nn.tables import TableModel
    from nn.tables.writing import write_predictions

    optional("duckdb", "tables")  # before loading, which would ask for only a part of this extra
    model = load(arguments.model)
    if not isinstance(model, TableModel):
        raise ValueError(
            f"{arguments.model} holds a bare network, which knows no columns.\n"
            "Call nn.load(path).predict(x) from Python, or give a file from mlp train -o."
        )
    model.missing += arguments.missing
    table = table_from(arguments, model.names)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a file keeps every label whole, whatever the terminal can show
    doubts = write_predictions(model, table, sys.stdout, arguments.probabilities, arguments.ahead)
    for note in [f"left out {note}" for note in table.notes] + doubts:
        print(f"Note: {note}.", file=sys.stderr)
