"""`mlp data`: write one of the sample tables, to try the other commands on."""

from __future__ import annotations

import argparse
from pathlib import Path

from autodiff.files import write_atomically
from nn import datasets
from nn.cli.outputs import check_replaceable


def add_command(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser("data", help="write a sample table", description="Write a sample table as CSV.")
    parser.add_argument("name", choices=datasets.CREDITS)
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write it (default: NAME.csv)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    table = datasets.path(arguments.name).read_bytes()
    path = Path(arguments.output or f"{arguments.name}.csv")
    check_replaceable(path, lambda file: file.read_bytes() == table, "this table")
    write_atomically(path, table)
    print(f"Wrote {path}. {datasets.CREDITS[arguments.name]}")
