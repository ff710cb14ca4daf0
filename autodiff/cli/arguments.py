"""The command line: read the arguments, ask the question, print the answer."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence

from autodiff.cli.answers import EXPECTED, Question
from autodiff.cli.expressions import SYNTAX, ExpressionError
from autodiff.cli.prompt import Prompt
from autodiff.cli.workspace import Workspace
from autodiff.commands import run_command

_IN_ASCII = {"∂": "d", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "π": "pi"}
_IN_ASCII |= {"│": "|", "├": "|", "└": "`", "─": "-"}


def _question(arguments: argparse.Namespace) -> Question:
    workspace = Workspace()
    workspace.set_inputs(" ".join(arguments.at))
    given = dict(workspace.inputs)
    expression = workspace.read(arguments.expression)
    for name in given:
        if workspace.inputs.get(name) is not given[name]:
            raise ExpressionError(f"{name} is set both in the expression and by --at. Set it once.")
    return Question(
        workspace, expression, arguments.wrt or list(dict.fromkeys([*given, *workspace.inputs_of(expression)]))
    )


def _derive(arguments: argparse.Namespace) -> None:
    question = _question(arguments)
    if arguments.json:
        print(question.as_json())
    elif arguments.latex:
        print(question.explanation().latex(standalone=True), end="")
    elif arguments.markdown:
        print(question.explanation().markdown())
    else:
        for text in question.derivation():
            print(text, flush=True)


def _draw(arguments: argparse.Namespace) -> None:
    print(_question(arguments).picture(arguments.output))


def _check(arguments: argparse.Namespace) -> None:
    question = _question(arguments)
    print(question.check(arguments.answer, search=not question.workspace.inputs))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="autodiff",
        description="The chain rule at work on your own expressions. With no command, opens a prompt.",
        epilog=f'example:\n  autodiff derive "x*y + sin(x)" --at x=2 y=3\n\n{SYNTAX}',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=None, wrt=[])
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, run: object, summary: str, without_point: str) -> argparse.ArgumentParser:
        usage = f"autodiff {name} EXPRESSION [options]"
        added = commands.add_parser(name, help=summary, description=summary, usage=usage)
        added.set_defaults(run=run)
        added.add_argument(
            "expression", metavar="EXPRESSION", help='in quotes, such as "x*y + sin(x)" or "h = x*y; h^2"'
        )
        point = f"the point, such as x=2 y=pi/2{without_point}"
        added.add_argument("--at", nargs="+", action="extend", default=[], metavar="NAME=VALUE", help=point)
        return added

    derive = command("derive", _derive, "work out the derivatives step by step", "; without it, only the formulas")
    derive.add_argument("--wrt", nargs="+", default=[], metavar="NAME", help="differentiate by these only")
    forms = derive.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print only the value and the gradients, as JSON")
    forms.add_argument("--markdown", action="store_true", help="print the steps as Markdown")
    forms.add_argument("--latex", action="store_true", help="print the steps as a LaTeX document")
    draw = command("draw", _draw, "draw the graph with its values and gradients", "")
    draw.add_argument(
        "-o", "--output", metavar="FILE", help=".svg .png .pdf .dot, or .html to explore; default: a tree"
    )
    check = command("check", _check, "compare derivatives with finite differences", "; without it, many are tried")
    answer = 'your own derivative, such as "2*x"; with several variables, "df/dx = y + cos(x)"'
    check.add_argument("--answer", nargs="+", action="extend", default=[], metavar="DERIVATIVE", help=answer)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run `autodiff` with these arguments, and return its exit code.

    >>> main(["derive", "x^2", "--at", "x=3", "--json"])
    {"value": 9.0, "gradients": {"x": 6.0}}
    0
    """
    return run_command(lambda: _run(sys.argv[1:] if argv is None else argv), EXPECTED, spellings=_IN_ASCII)


def _run(argv: Sequence[str]) -> int | None:
    # argparse would take the expression -x^2 for an option, but takes nothing that starts with a space for one.
    arguments = _parser().parse_args([re.sub(r"^(?=-[^-])(?!-[oh]$)", " ", word) for word in argv])
    return arguments.run(arguments) if arguments.run else Prompt().run()
