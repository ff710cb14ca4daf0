"""The prompt that `autodiff` opens when it is given no command."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator

from autodiff.cli.answers import EXPECTED, Question
from autodiff.cli.expressions import FUNCTIONS, NAME, SYNTAX, ExpressionError, check_length, guess
from autodiff.cli.workspace import Workspace

HELP = f"""\
x = 2                 set an input
h = x*y               define a name, which follows its inputs when they change
h + sin(h)            see a value
derive f [by x]       the chain rule step by step, then the formulas; df/dx means the same
step f                the backward pass, one step for each Enter
formula f [by x y]    the formula for the derivative by x, then by y
draw f [to f.svg]     a tree, or a picture: .svg .png .pdf .dot, or .html to explore
check f [is 2*x]      compare the derivative, or your own answer, with finite differences
list                  all inputs and definitions
quit                  leave; so does Ctrl-D

In place of f put any expression, or nothing for the last one. End with `at x=1` to set inputs.

{SYNTAX}"""

# Each command, and what parts its expression from the rest of the line.
_COMMANDS = {
    **dict.fromkeys(["derive", "explain", "step", "formula"], r"\s(?:by|wrt|--wrt)\s"),
    "draw": r"\s(?:to|-o)\s|\s(?=\S+\.[a-z]{3,4}$)",
    "check": r"\sis\s",
}


class Prompt:
    def __init__(self) -> None:
        self.workspace = Workspace()
        self.last = ""
        self.interactive = sys.stdin.isatty()

    def run(self) -> int:
        """Answer lines until the input ends. Lines that are piped in fail the run if one of them is wrong."""
        failed = False
        if self.interactive:
            print("Try  x = 2,  then  f = x^2 * sin(x),  then  derive f.  Type help for more, and quit to leave.")
        with _history() if self.interactive else contextlib.nullcontext():
            while True:
                try:
                    line = input("autodiff> " if self.interactive else "").partition("#")[0].strip()
                    if line in ("quit", "exit", "quit()", "exit()"):
                        break
                    failed |= not self._respond(line)
                except (EOFError, KeyboardInterrupt) as stop:
                    print(end="\n" * self.interactive)
                    if isinstance(stop, EOFError):
                        break
                    if not self.interactive:
                        raise
        return int(failed and not self.interactive)

    def _respond(self, line: str) -> bool:
        try:
            for text in self.answer(line):
                print(text, flush=True)
        except BrokenPipeError:
            raise
        except EXPECTED as error:
            sys.stdout.flush()  # if it is the output that fails, the run ends here
            print(error, file=sys.stderr)
            return False
        return True

    def answer(self, line: str) -> Iterator[str]:
        check_length(line)
        line = self._as_command(line)
        command, _, rest = line.partition(" ")
        if line in ("help", "?"):
            yield HELP
        elif line == "list":
            yield from (f"{name} = {number:.12g}" for name, number in self.workspace.inputs.items())
            yield from (f"{name} = {meaning.text}" for name, meaning in self.workspace.definitions.items())
        elif command in _COMMANDS and not rest.lstrip().startswith("="):
            rest, *point = re.split(r"(?:^|\s)(?:--)?at\s+(?=\w+\s*=)", rest, maxsplit=1)
            self.workspace.set_inputs("".join(point))
            text, *detail = re.split(_COMMANDS[command], f" {rest}", maxsplit=1)
            yield from self._command(command, text.strip(' "') or self.last, "".join(detail).strip(), not point)
        elif re.fullmatch(r"[a-z]{3,}", command) and re.match(r"\s*\w", rest) and command not in FUNCTIONS:
            raise ExpressionError(
                f"There is no command {command:.40}. {guess(command, _COMMANDS)}Type help for a list."
            )
        elif line:
            yield from self._statement(line)

    def _as_command(self, line: str) -> str:
        """The notations of calculus, df/dx, d/dx f and f', all ask for `derive`."""
        found = re.fullmatch(rf"[d∂](?P<of>{NAME})\s*/\s*[d∂](?P<by>{NAME})", line)
        if found and self.workspace.knows(found["of"]) and not self.workspace.knows(f"d{found['of']}"):
            return "derive {of} by {by}".format_map(found)
        if (found := re.fullmatch(rf"[d∂]/[d∂](?P<by>{NAME})\b\s*(?P<of>[\w(].*)", line)) is not None:
            return "derive {of} by {by}".format_map(found)
        return re.sub(rf"^({NAME})'(\({NAME}\))?$", r"derive \1", line)

    def _statement(self, line: str) -> Iterator[str]:
        expression = self.workspace.read(line)
        if expression.text in self.workspace.inputs and "=" in line:
            return
        self.last = expression.text
        missing = [name for name in self.workspace.inputs_of(expression) if name not in self.workspace.inputs]
        if expression.text not in self.workspace.definitions:
            yield f"{self.workspace.evaluate(expression, self.workspace.inputs):.12g}"
        elif missing and "=" in line:
            yield f"{expression.text} has no value until you set {', '.join(missing):.200}."
        else:
            yield f"{expression.text} = {self.workspace.evaluate(expression, self.workspace.inputs):.12g}"

    def _command(self, command: str, text: str, detail: str, search: bool) -> Iterator[str]:
        if not text:
            raise ExpressionError(f"{command} needs an expression, as in: {command} x^2")
        expression = self.workspace.read(text)
        self.last = expression.text
        wrt = [] if command in ("draw", "check") else detail.replace(",", " ").split()
        question = Question(self.workspace, expression, wrt)
        if command == "draw":
            yield question.picture(detail or None)
        elif command == "check":
            yield question.check(detail.split(";") if detail else [], search)
        elif command == "formula":
            yield from [question.repeated_derivative()] if detail else question.formulas()
        elif command == "step":
            yield from self._paced(question.explanation().pages())
        else:
            yield from question.derivation()

    def _paced(self, pages: list[str]) -> Iterator[str]:
        for count, page in enumerate(pages):
            if count and self.interactive and input("  (Enter: next, q: stop) ").strip():
                return
            yield page if self.interactive or not count else "\n" + page


@contextlib.contextmanager
def _history() -> Iterator[None]:
    """Arrow keys recall earlier lines, and those of earlier runs too where the home folder can be written to."""
    try:
        import readline
    except ImportError:  # as on Windows, where the console itself recalls lines
        yield
        return
    path = os.path.expanduser("~/.autodiff_history")
    readline.set_history_length(1000)
    with contextlib.suppress(OSError):
        readline.read_history_file(path)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            readline.write_history_file(path)
