"""The `mlp` command. Each subcommand is a module with an `add_command(subparsers)`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from autodiff.commands import run_command
from nn.cli import data, predict, step, train

COMMANDS = (step, train, predict, data)


def main(argv: Sequence[str] | None = None) -> int:
    """Run `mlp` with these arguments, and return its exit code.

    >>> main(["data", "iris"])
    Wrote iris.csv...
    0
    """
    expected = (ValueError, OSError, ImportError, FloatingPointError)
    return run_command(lambda: _run(argv), expected, "mlp: ")


def _run(argv: Sequence[str] | None) -> None:
    parser = argparse.ArgumentParser(prog="mlp", description="Multilayer perceptrons, by hand and on your own tables.")
    parser.set_defaults(run=lambda arguments: parser.print_help())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        command.add_command(subparsers)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except MemoryError:
        raise OSError("There is too little memory. Choose smaller layers, or keep fewer rows or columns.") from None
