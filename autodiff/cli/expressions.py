"""Reading expressions such as `x*y + sin(x)^2`. The text is parsed, and never run as Python."""

from __future__ import annotations

import difflib
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from autodiff import ops
from autodiff.engine.primitive import Function
from autodiff.engine.value import Value
from autodiff.errors import LimitError
from autodiff.typesetting.escaping import one_line

Quantity = float | Value
Reader = Callable[[float], Quantity]  # of the numbers in a text

LONGEST = 10_000
DEEPEST = 100

_OF_ONE = """abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh elu erfc exp exp2 expm1 floor gelu
    leaky_relu log log10 log1p log2 relu sigmoid sign sin sinh softplus sqrt square stop_gradient tan tanh"""
FUNCTIONS: dict[str, tuple[Function, int]] = {
    **{name: (ops.FUNCTIONS[name], 1) for name in _OF_ONE.split()},
    **{name: (ops.FUNCTIONS[name], 2) for name in ("arctan2", "hypot", "logaddexp", "maximum", "minimum")},
    "sec": (lambda x: ops.divide(1.0, ops.cos(x)), 1),
    "csc": (lambda x: ops.divide(1.0, ops.sin(x)), 1),
    "cot": (lambda x: ops.divide(ops.cos(x), ops.sin(x)), 1),
    "where": (ops.where, 3),
}
_ALIASES = {"ln": "log", "max": "maximum", "min": "minimum"}
_ALIASES |= {name.replace("arc", "a"): name for name in FUNCTIONS if name.startswith("arc")}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in _ALIASES.items()}
# The nearest of our names would be another function.
_WAYS_ROUND = {
    "arcsec": "arccos(1/x)",
    "arccsc": "arcsin(1/x)",
    "arccot": "arctan(1/x)",
    "arcsech": "arccosh(1/x)",
    "arccsch": "arcsinh(1/x)",
    "arccoth": "arctanh(1/x)",
    "cosec": "csc(x)",
    "sech": "1/cosh(x)",
    "csch": "1/sinh(x)",
    "coth": "1/tanh(x)",
    "erf": "1 - erfc(x)",
    "lg": "log(x, 10) or log(x, 2)",
    "logit": "log(x/(1 - x))",
    "sinc": "sin(x)/x",
    "exp10": "10^x",
}
_WAYS_ROUND |= {name.replace("arc", "a"): way for name, way in _WAYS_ROUND.items()}
FEWEST_DIGITS = 3  # of a rounded number
CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
SYNTAX = textwrap.fill(
    "Expressions have numbers, names, pi, e, brackets, + - * / and ^ for a power, and these functions: "
    f"{' '.join(sorted(FUNCTIONS))}. Choose between two values with where(x > 0, a, b).",
    width=80,
)

_SUMS = {"+": ops.add, "-": ops.subtract}
_PRODUCTS = {"*": ops.multiply, "/": ops.divide}
_COMPARISONS = {"<": ops.less, "<=": ops.less_equal, ">": ops.greater, ">=": ops.greater_equal}
_INVERSE = [("⁻¹",), *((sign, *power) for sign in ("^", "**") for power in ("-1", "(-1)", "{-1}"))]
_AS_TYPED = str.maketrans("−–×·⋅÷", "--***/")  # what a formula pasted from a page brings along

NAME = r"[^\W\d²³¹⁰-⁹][^\W²³¹⁰-⁹]*"
_TOKEN = re.compile(
    rf"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)|(?P<name>{NAME})|(?P<sign>\*\*|[<>]=|⁻¹|\S)|(?P<end>\Z)"
)
_FIXES = {
    **dict.fromkeys("²³¹⁰⁴⁵⁶⁷⁸⁹", "Write a power as x^2."),
    "⁻¹": "Write a power as x^-1.",
    **dict.fromkeys("[]{}", "Use round brackets."),
    **dict.fromkeys(_COMPARISONS, "A comparison goes first in where: where(x > 0, a, b)."),
    "|": "Write abs(x).",
    "√": "Write sqrt(x).",
    ")": "Remove it, or open a bracket before it.",
    ",": "Write decimals with a point, as in 0.5.",
    ".": "Write a function's name alone, as in sin(x).",
    "=": "Put one name to the left of =, as in h = x*y.",
}


class ExpressionError(ValueError):
    """A mistake in an expression. The message points at it."""


class Number(float):
    """A number as typed. If it has enough digits to pass for a rounded one, it may be off by its `leeway`."""

    def __init__(self, text: str) -> None:
        mantissa, _, exponent = text.lower().partition("e")
        digits = mantissa.replace(".", "").lstrip("0")
        self.is_whole = text.isdecimal()
        padding = len(digits) - max(len(digits.rstrip("0")), FEWEST_DIGITS) if self.is_whole else 0  # as in 1230
        last_place = float(f"1e{exponent or 0}") * float(f"1e{padding - len(mantissa.partition('.')[2])}")
        self.leeway = last_place / 2 * (1 + 1e-9) if len(digits) >= FEWEST_DIGITS else 0.0


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Expression:
    """A parsed expression.

    >>> expression = Expression("2^x^2 - y")
    >>> list(expression.variables), expression.evaluate({"x": 3.0, "y": 12.0})
    (['x', 'y'], 500.0)
    """

    def __init__(self, text: str) -> None:
        check_length(text)
        self.text = one_line(text).strip()
        self.variables: dict[str, Token] = {}  # each name, and where it is first used
        # In postfix order, so that a long sum is evaluated without recursion.
        self._program: list[float | str | tuple[Function, int]] = []
        found = _TOKEN.finditer(self.text.translate(_AS_TYPED))
        self._tokens = [Token(str(token.lastgroup), token[0], token.start()) for token in found][::-1]
        self._sum(0)
        self._expect("")

    def evaluate(self, values: Mapping[str, Quantity], number: Reader = float) -> Quantity:
        """The result for `values`, which are numbers or nodes. Each number in the text goes through `number`."""
        stack: list[Quantity] = []
        with np.errstate(all="ignore"):
            for item in self._program:
                if isinstance(item, tuple):
                    function, count = item
                    stack[-count:] = [function(*stack[-count:])]
                elif isinstance(item, float):
                    stack.append(number(item))
                elif item in values or item in CONSTANTS:
                    stack.append(values[item] if item in values else number(CONSTANTS[item]))
                else:
                    raise self._no_value(item, values)
        return stack[0]

    def _no_value(self, name: str, known: Iterable[str]) -> ExpressionError:
        known = list(known)
        hint = guess(name, [*known, *CONSTANTS])
        if all(letter in known for letter in name):
            hint = f"Did you mean {'*'.join(name)}? "
        fix = f"{hint}Give it a value, as in {name:.40}=2."
        return self._error(self.variables[name], f"{name:.40} has no value.", fix)

    def _error(self, token: Token, cause: str, fix: str) -> ExpressionError:
        start = max(token.start - 50, 0)
        lead = "..." * (start > 0)
        excerpt = lead + self.text[start : start + 76] + "..." * (len(self.text) > start + 76)
        pointer = " " * (len(lead) + token.start - start) + "^" * min(max(len(token.text), 1), 26)
        return ExpressionError(f"{cause}\n  {excerpt}\n  {pointer}\n{fix}")

    def _take(self, *texts: str) -> Token | None:
        return self._tokens.pop() if self._tokens[-1].text in texts else None

    def _take_all(self, *texts: str) -> bool:
        found = [token.text for token in self._tokens[: -len(texts) - 1 : -1]] == list(texts)
        del self._tokens[len(self._tokens) - found * len(texts) :]
        return found

    def _expect(self, text: str, opening: Token | None = None) -> None:
        token = self._tokens.pop()
        if token.text == text:
            return
        if opening and token.kind == "end":
            raise self._error(opening, "This bracket is never closed.", "Add a ) where it should end.")
        if token.kind != "sign" or token.text == "(":
            raise self._error(token, "An operator is missing here.", "Write a product with *, as in 2*x.")
        raise self._error(token, f"Did not expect {token.text} here.", _FIXES.get(token.text, "Use + - * / or ^."))

    def _sum(self, depth: int) -> None:
        self._product(depth)
        while sign := self._take(*_SUMS):
            self._product(depth)
            self._program.append((_SUMS[sign.text], 2))

    def _product(self, depth: int) -> None:
        self._power(depth)
        while sign := self._take(*_PRODUCTS):
            self._power(depth)
            self._program.append((_PRODUCTS[sign.text], 2))

    def _power(self, depth: int) -> None:
        """As in mathematics, -x^2 is -(x^2), and 2^3^2 is 2^(3^2)."""
        if depth > DEEPEST:
            raise LimitError(f"This expression nests more than {DEEPEST} deep. Name its parts: h = x*y; sin(h).")
        if sign := self._take(*_SUMS):
            self._power(depth + 1)
            self._program += [(ops.negative, 1)] * (sign.text == "-")
            return
        self._atom(depth)
        if self._take("^", "**"):
            self._power(depth + 1)
            self._program.append((ops.power, 2))

    def _atom(self, depth: int) -> None:
        token = self._tokens.pop()
        if token.kind == "number":
            self._program.append(Number(token.text))
        elif token.text == "(":
            self._sum(depth + 1)
            self._expect(")", token)
        elif token.text in FUNCTIONS:
            self._call(token, depth + 1)
        elif token.kind == "name" and self._tokens[-1].text == "(":
            base = re.fullmatch(r"log_?(\d+)", token.text)
            way = f"log(x, {base[1]:.20})" if base else _WAYS_ROUND.get(token.text)
            fix = f"Write {way}." if way else guess(token.text, FUNCTIONS) if len(token.text) > 1 else ""
            fix = fix.strip() or (
                "Write a product with *, and a name that you defined without brackets: x = 2; f.\n"
                "The help lists the functions."
            )
            raise self._error(token, f"There is no function {token.text:.40}.", fix)
        elif token.kind == "name":
            self.variables.setdefault(token.text, token)
            self._program.append(token.text)
        else:
            fix = "Put a number, a name or a bracket there."
            if token.text in "[{|√":
                fix = _FIXES.get(token.text, fix)
            raise self._error(token, "Something is missing here.", fix)

    def _call(self, name: Token, depth: int) -> None:
        if any(self._take_all(*spelling) for spelling in _INVERSE):
            name = self._inverse(name)
        function, count = FUNCTIONS[name.text]
        usage = f"{name.text}({['x', 'x, y', 'x > 0, a, b'][count - 1]})"
        opening = self._take("(")
        if not opening:
            raise self._error(
                name, f"{name.text} needs brackets right after it.", f"Write {usage}, and any power after it."
            )
        self._sum(depth)
        if function is ops.where:
            comparison = self._take(*_COMPARISONS)
            if not comparison:
                raise self._error(self._tokens[-1], "where starts with one of < <= > >=.", f"Write {usage}.")
            self._sum(depth)
            self._program.append((_COMPARISONS[comparison.text], 2))
        given = 1
        while self._take(","):
            self._sum(depth)
            given += 1
        self._expect(")", opening)
        if (name.text, given) == ("log", 2):
            function, count = _log_to_base, 2
        if given != count:
            cause = f"{name.text} takes {['one argument', 'two arguments', 'three arguments'][count - 1]}, not {given}."
            raise self._error(name, cause, f"Write {usage}{', or log(x, base)' * (function is ops.log)}.")
        self._program.append((function, count))

    def _inverse(self, name: Token) -> Token:
        """As in textbooks, sin^-1 is arcsin and not 1/sin."""
        inverse = f"arc{name.text}"
        if inverse not in FUNCTIONS:
            either = _WAYS_ROUND.get(inverse, "the inverse function under its own name")
            raise self._error(name, f"{name.text}^-1 can mean two things.", f"Write {either}, or 1/{name.text}(x).")
        return name._replace(text=inverse)


def _log_to_base(x: Quantity, base: Quantity) -> Quantity:
    return ops.divide(ops.log(x), ops.log(base))  # type: ignore[return-value]


def check_length(text: str) -> None:
    if len(text) > LONGEST:
        raise LimitError(f"This input has {len(text):,} characters, and the limit is {LONGEST:,}. Use Python for it.")


def guess(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or nothing."""
    return "".join(f"Did you mean {close}? " for close in difflib.get_close_matches(name.lower()[:40], known, n=1))
