"""`mlp step`: a worked solution or an exam question on backpropagation, with its picture."""

from __future__ import annotations

import argparse
import itertools
import json
import re
import sys
from collections.abc import Sized
from pathlib import Path
from typing import Any

import numpy as np

import autodiff as ad
import nn
from autodiff.files import write_atomically
from nn.activations import ACTIVATIONS
from nn.choices import amount, count
from nn.cli.outputs import check_replaceable

_EXAMPLE_SIZES, _EXAMPLE_WEIGHTS = [2, 2, 1], [0.2, 0.2, 0.3, 0.3, 0.3, 0.9]
_DOCUMENTS = {".tex": "latex", ".md": "markdown"}
_SPELLED = {"δ": "delta", "η": "eta", "Δ": "D", "∂": "d", "·": "*", "→": "->", "½": "1/2", "′": "'"}


def add_command(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "step",
        help="work through backpropagation by hand",
        description="Print a worked solution of backpropagation, and draw it. The default is a classic example.",
    )
    numbers: dict[str, Any] = {"nargs": "+", "type": _number}
    add = parser.add_argument_group("the problem").add_argument
    add("--input", **numbers, default=[0.35, 0.7], metavar="X", help="default: 0.35 0.7")
    add("--target", **numbers, default=[0.5], metavar="T", help="default: 0.5")
    add("--rate", "--lr", type=float, default=1.0, help="the learning rate (default: 1)")
    add("--steps", type=int, default=1, metavar="N", help="default: 1")
    add("--loss", choices=["sse", "bce", "cross_entropy"], default="sse", help="default: half the sum of squares")
    add = parser.add_argument_group("the network").add_argument
    add("--layers", nargs="+", type=int, metavar="N", help="units per layer, inputs first (default: 2 hidden units)")
    add("--activation", choices=ACTIVATIONS, default="sigmoid", metavar="NAME", help="%(choices)s (default: sigmoid)")
    add("--output-activation", choices=ACTIVATIONS, default="sigmoid", metavar="NAME", help="default: sigmoid")
    add("--weights", **numbers, metavar="W", help="all those into h1, then all those into h2, and so on")
    add("--biases", nargs="*", type=_number, metavar="B", help="one per unit, or random if none follow (default: none)")
    add("--fixed-biases", action="store_true", help="change only the weights")
    add("--seed", type=int, help="draw the weights that are not given, in tenths")
    add = parser.add_argument_group("what to write").add_argument
    add("--worked", type=int, metavar="N", help="steps to write out in full (default: up to three, else the first)")
    add("--question", action="store_true", help="leave out the answers")
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="the picture (.svg .png .pdf .dot; default: flow.svg), or a document (.tex .md) and its picture",
    )
    add("--no-picture", action="store_true", help="write only the text")
    formats = parser.add_mutually_exclusive_group()
    for name, what in (("markdown", "Markdown"), ("latex", "a LaTeX document"), ("json", "the unrounded numbers")):
        formats.add_argument(f"--{name}", dest="format", action="store_const", const=name, help=f"print {what}")
    parser.set_defaults(run=run)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number. Put blanks between numbers: 0.35 0.7") from None


def run(arguments: argparse.Namespace) -> None:
    if arguments.question and arguments.format == "json":
        raise ValueError("--json prints the answers, and --question leaves them out. Choose one.")
    if arguments.fixed_biases and arguments.biases is None:
        raise ValueError("--fixed-biases needs a network with biases. Give them with --biases.")
    format, document, picture = _destinations(arguments)
    if document:
        check_replaceable(document, _is_sheet, "a sheet from mlp step")
    rate = amount("--rate", arguments.rate)
    settings = {name: getattr(arguments, name) for name in ("steps", "loss", "fixed_biases", "worked")}
    sheet = nn.backprop_step(_network(arguments), arguments.input, arguments.target, rate, **settings)
    if arguments.question:
        sheet = sheet.question()
    link = picture.name if document and picture else picture
    if format == "json":
        text = json.dumps(sheet.numbers(), indent=2)
    elif format == "latex":
        text = sheet.latex(standalone=True, picture=link)
    else:
        text = sheet.markdown(link) if format == "markdown" else str(sheet)
    # Printed text is of use even if the picture fails. A document would refer to a file that is not there.
    if not document:
        print(_printable(text), flush=True)
    if picture:
        sheet.draw(picture)
    if document:
        write_atomically(document, text + "\n")
    if written := " and ".join(str(path) for path in (document, picture) if path):
        print(f"Wrote {written}.", file=sys.stderr)


def _is_sheet(file: Path) -> bool:
    text = file.read_bytes()
    return bool(re.match(rb"(### Question|.*\\relpenalty=10000.*?\\subsection\*\{Question\})\s+Take this ", text, re.S))


def _destinations(arguments: argparse.Namespace) -> tuple[str | None, Path | None, Path | None]:
    """The text's format, its file if it is not printed, and the picture's file."""
    output = Path(arguments.output) if arguments.output else None
    document = output if output and output.suffix.lower() in _DOCUMENTS else None
    format = _DOCUMENTS[document.suffix.lower()] if document else arguments.format
    if arguments.format not in (None, format):
        raise ValueError(f"{document} would be {format}, but --{arguments.format} is set. Leave one out.")
    if output and not document and output.suffix.lower() not in ad.Picture.suffixes:
        suffixes = ", ".join([*ad.Picture.suffixes, *_DOCUMENTS])
        raise ValueError(f"Cannot tell what {output} should be. End its name in one of {suffixes}.")
    # No picture may replace the PDF that LaTeX makes, and a solution's must not replace its question's.
    stem = f"{document.with_suffix('')}-picture" if document else "network" if arguments.question else "flow"
    picture = output if output and not document else Path(stem + (".pdf" if format == "latex" else ".svg"))
    return format, document, None if arguments.no_picture else picture


def _printable(text: str) -> str:
    try:
        text.encode(sys.stdout.encoding or "utf-8")
    except UnicodeEncodeError:
        return "".join(_SPELLED.get(character, character) for character in text)
    return text


def _network(arguments: argparse.Namespace) -> nn.MLP:
    from nn.worked.sheet import check_size

    sizes = arguments.layers or [len(arguments.input), 2, len(arguments.target)]
    check_size(sum(a * b for a, b in itertools.pairwise(sizes)))
    model = nn.MLP(sizes, arguments.activation, arguments.output_activation, bias=arguments.biases is not None)
    for option, given, size in (("input", arguments.input, sizes[0]), ("target", arguments.target, sizes[-1])):
        _check_count(f"--{option}", given, size, sizes)
    rng = np.random.default_rng(count("--seed", arguments.seed or 0, least=0))
    example = _EXAMPLE_WEIGHTS if sizes == _EXAMPLE_SIZES and arguments.seed is None else None
    weights = [layer.weight for layer in model.layers]
    biases = [layer.bias for layer in model.layers if layer.bias is not None]
    for option, given, parameters in (
        ("--weights", arguments.weights or example, weights),
        ("--biases", arguments.biases, biases),
    ):
        ends = np.cumsum([0, *(parameter.size for parameter in parameters)])
        values = np.array(given) if given else rng.integers(1, 10, ends[-1]) * rng.choice([-1, 1], ends[-1]) / 10
        _check_count(option, values, ends[-1], sizes)
        for parameter, part in zip(parameters, np.split(values, ends[1:])):
            parameter.data = part.reshape(parameter.shape, order="F")
    return model


def _check_count(option: str, given: Sized, needed: int, sizes: list[int]) -> None:
    if len(given) != needed:
        network = "-".join(map(str, sizes))
        raise ValueError(f"{option} has {len(given)} numbers, which does not fit a {network} network. Give {needed}.")
