"""`mlp train`: train a network on a table, test it, and save it."""

from __future__ import annotations

import argparse
import functools
import json
import sys
from pathlib import Path

from nn.cli.outputs import check_replaceable
from nn.cli.reading_options import add_reading_options, table_from
from nn.extras import optional

_SETTINGS = (
    *("task", "series", "autoencoder", "drop", "keep", "categorical", "missing", "match_case"),
    *("test_share", "hidden", "activation", "epochs", "batch_size", "lr", "seed"),
)


def add_command(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train a network on a table",
        description="Train a network on a table, and score it on held-out rows beside a baseline.",
        epilog="example: mlp train iris.csv --target species -o iris.safetensors",
    )
    parser.add_argument("table", help="a CSV or other text file")
    parser.add_argument(
        "--target", metavar="COLUMN", help="the name or number of the column to predict (default: last)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="save the model here, for mlp predict")
    parser.add_argument("--onnx", metavar="FILE", help="export the model here, with its scaling and encoding")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for the split and the weights (default: 0)")

    task = parser.add_argument_group("the task").add_argument
    task("--task", choices=["classification", "regression"], help="default: inferred from the target")
    task("--series", type=int, nargs="?", const=12, metavar="N", help="forecast the target from its last N values (12)")
    task("--autoencoder", type=int, metavar="N", help="compress each row to N numbers")

    columns = parser.add_argument_group("the columns (for several, repeat an option or use commas)").add_argument
    several = functools.partial(columns, action="append", default=[], metavar="COLUMN")
    several("--drop", help="leave this column out")
    several("--keep", help="use this column though it looks like an identifier")
    several("--categorical", help="take this column's numbers as categories")
    columns("--match-case", action="store_true", help="keep categories such as Aa and AA apart")

    training = parser.add_argument_group("the network and its training").add_argument
    training("--hidden", type=_sizes, metavar="N,N", help="the hidden layers' sizes (default: 64,64)")
    training("--activation", default="relu", metavar="NAME", help="of the hidden layers (default: relu)")
    training("--epochs", type=int, metavar="N", help="the most epochs; training stops early by itself")
    training("--batch-size", type=int, metavar="N", help="default: 32, or 256 for long tables")
    training("--lr", type=float, metavar="RATE", help="Adam's learning rate (default: 0.001)")
    training("--test-share", type=float, default=0.2, metavar="SHARE", help="of the rows to hold out (default: 0.2)")
    add_reading_options(parser)
    parser.set_defaults(run=run)


def _sizes(text: str) -> list[int]:
    sizes = text.replace(",", " ").split()
    if not all(size.isdecimal() for size in sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is no list of sizes. Write them as in 64,64.")
    return [int(size) for size in sizes]


def _check_destinations(arguments: argparse.Namespace) -> None:
    """Find out before training, not after it, that the model cannot be written."""
    from nn.saving.export import is_exported_file
    from nn.saving.model_files import is_model_file

    if arguments.output and arguments.output.lower().endswith(".onnx"):
        raise ValueError(f"-o saves a safetensors file for mlp predict. To export, pass --onnx {arguments.output}.")
    taken = {Path(arguments.table).expanduser().resolve()}
    for path, module, extra, is_ours in (
        (arguments.output, "safetensors", "tables", is_model_file),
        (arguments.onnx, "onnx", "onnx", is_exported_file),
    ):
        if path:
            optional(module, extra)
            if (file := Path(path).expanduser().resolve()) in taken:
                raise ValueError(f"Writing {path} would overwrite another file of this command. Choose another name.")
            if file.is_dir() or not file.parent.is_dir():
                raise ValueError(f"Cannot write {path}. Give the name of a file in a folder that exists.")
            check_replaceable(path, is_ours, "a model of this kind")
            taken.add(file)


def run(arguments: argparse.Namespace) -> None:
    from nn.saving.export import to_onnx
    from nn.saving.model_files import save
    from nn.tables import train

    _check_destinations(arguments)
    settings = {name: getattr(arguments, name) for name in _SETTINGS}
    model, report = train(
        table_from(arguments, [arguments.target or "", *arguments.drop]), arguments.target, **settings
    )
    told, saved = sys.stderr if arguments.json else sys.stdout, []
    try:  # the files come first, since printing can fail
        for path, write in (arguments.output, save), (arguments.onnx, to_onnx):
            if path:
                write(model, path)
                saved.append(f"{'Saved':<10}{path}")
    finally:
        print(report.decisions() if arguments.json else report, *saved, sep="\n", file=told)
    if arguments.json:
        print(json.dumps(report.summary()))
    elif not (arguments.output or arguments.onnx):
        print("The model was not saved. To keep it, add -o model.safetensors.")
