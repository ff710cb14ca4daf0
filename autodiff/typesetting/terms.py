"""Short mathematical expressions, and how to write them as plain text and as LaTeX."""

from __future__ import annotations

import functools
import re
from typing import Any, ClassVar, NamedTuple, SupportsFloat

import numpy as np

from autodiff.engine.node import shape_of
from autodiff.typesetting.escaping import GREEK, latex_text

Quantity = float | np.ndarray

_MOST_ENTRIES_SHOWN = 12
_PLAIN_NAME = re.compile(r"[^\W\d][\w.']*(\[[\w, ]+\])*")


def number_text(number: SupportsFloat) -> str:
    """One number, to four significant digits.

    >>> number_text(2 / 3), number_text(3e-9), number_text(-0.0)
    ('0.6667', '3e-09', '0')
    """
    return f"{float(number) + 0.0:.4g}"


class Term(NamedTuple):
    """An operator with its operands, or one of the kinds that the functions below make."""

    kind: str
    operands: tuple[Term, ...] = ()
    text: str = ""
    value: Any = None  # a number or an array, which the kind says it has, may have or lacks


def named(name: str, value: Quantity | None = None) -> Term:
    return Term("name", text=name, value=value)


def number(value: Quantity) -> Term:
    """A number or an array."""
    return Term("number", value=value)


def word(text: str) -> Term:
    """A setting, such as `axis=0`."""
    return Term("word", text=text)


def call(function: str, *operands: Term) -> Term:
    return Term("call", operands, function)


def partial(of: str, by: str) -> Term:
    return Term("partial", (named(of), named(by)))


def with_numbers(term: Term) -> Term:
    """`term` with each scalar's number in place of its name."""
    if term.kind == "name" and term.value is not None and not shape_of(term.value):
        return number(term.value)
    return term._replace(operands=tuple(map(with_numbers, term.operands))) if term.operands else term


# How tightly each operator binds. "×" joins an incoming gradient to a local derivative, and sets both apart.
_LEVELS = [["|", "xor"], ["&"], ["<", "<=", ">", ">=", "==", "!="], ["+", "-"], ["×"], ["*", "/", "//", "%", "@"]]
_BINDING = {kind: level for level, kinds in enumerate([*_LEVELS, ["negative"], ["**"]]) for kind in kinds}
_TIGHTEST = len(_LEVELS) + 2


class Text:
    """Terms as a line of Unicode.

    >>> Text().write(Term("*", (number(-2.0), Term("-", (number(1), named("h"))))))
    '-2 · (1 - h)'
    """

    signs: ClassVar = {"*": "·", "<=": "≤", ">=": "≥", "!=": "≠", "%": "mod", "&": "and", "|": "or"}

    def write(self, term: Term) -> str:
        kind, operands = term.kind, term.operands
        match kind:
            case "name":
                return self.name(term.text)
            case "number":
                return self.array(term.value) if shape_of(term.value) else self.number(term.value)
            case "word":
                return self.word(term.text)
            case "call":
                return self.function(term.text) + self.bracket(", ".join(map(self.write, operands)))
            case "from":
                return self.bracket(self.word("from ") + self.write(operands[0]))
            case "partial":
                return self.partial(*map(self.write, operands))
            case "negative":
                return "-" + self.operand(operands[0], _BINDING["*"], first=False)
            case "transpose":
                return self.transpose(self.operand(operands[0], _TIGHTEST))
            case "index":
                return self.operand(operands[0], _TIGHTEST) + self.word(f"[{term.text}]")
            case "**":
                return self.power(self.operand(operands[0], _TIGHTEST), operands[1])
            case "/":
                return self.fraction(term)
        return self.infix(term)

    def infix(self, term: Term) -> str:
        level, (first, *others) = _BINDING[term.kind], term.operands
        # a · (b @ c) and (a · b) @ c differ, so a product of either kind is bracketed inside one of the other.
        mixed = first.kind != term.kind and "@" in (first.kind, term.kind)
        written = [self.operand(first, level + mixed), *(self.operand(x, level + 1, first=False) for x in others)]
        return f" {self.signs.get(term.kind, term.kind)} ".join(written)

    def operand(self, term: Term, level: int, first: bool = True) -> str:
        written = self.write(term)
        signed = written.startswith("-") and (not first or level == _TIGHTEST)
        compound = level == _TIGHTEST and (term.kind == "partial" or (term.kind == "number" and "^" in written))
        loose = _BINDING.get(term.kind, _TIGHTEST) < level
        return self.bracket(written) if signed or compound or loose else written

    def array(self, array: np.ndarray) -> str:
        if not 0 < array.size <= _MOST_ENTRIES_SHOWN:
            return self.word(f"an array of norm {number_text(np.hypot.reduce(array, None, float, initial=0))}")
        return self.entries(array)

    def entries(self, array: np.ndarray) -> str:
        return "[" + ", ".join(self.entries(x) if x.ndim else self.number(x) for x in array) + "]"

    def name(self, name: str) -> str:
        """A label such as `a+b` is quoted, so that it is not read as a sum."""
        return name if _PLAIN_NAME.fullmatch(name) else self.quoted(name)

    def quoted(self, name: str) -> str:
        return f'"{name}"'

    def number(self, value: Quantity) -> str:
        is_truth = type(value) is not float and np.asarray(value).dtype == bool
        return str(bool(value)).lower() if is_truth else number_text(value)

    def word(self, text: str) -> str:
        return text

    def function(self, name: str) -> str:
        return name

    def bracket(self, written: str) -> str:
        return f"({written})"

    def partial(self, of: str, by: str) -> str:
        return f"∂{of}/∂{by}"

    def transpose(self, written: str) -> str:
        return written + "ᵀ"

    def power(self, base: str, exponent: Term) -> str:
        return f"{base}^{self.operand(exponent, _TIGHTEST)}"

    def fraction(self, term: Term) -> str:
        return self.infix(term)


class Latex(Text):
    r"""Terms for the math mode of LaTeX with amsmath.

    >>> print(Latex().write(Term("/", (named("w12"), named("eta")))))
    \frac{w_{12}}{\eta}
    """

    signs: ClassVar = {
        **{"*": r"\cdot", "×": r"\times", "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "==": "=", "%": r"\bmod"},
        **{"&": r"\land", "|": r"\lor", "xor": r"\oplus", "@": r"\mathbin{@}", "//": r"\mathbin{//}"},
    }

    def name(self, name: str) -> str:
        found = re.fullmatch(rf"([A-Za-z]+|[{''.join(GREEK)}])(?:(\d+)|_([A-Za-z\d]+)|(\[\d+\]))?", name, re.ASCII)
        if not found:
            return self.quoted(name)
        stem, digits, suffix, index = found.groups("")
        if stem in GREEK or stem in GREEK.values():
            stem = "\\" + GREEK.get(stem, stem)
        elif len(stem) > 1:
            stem = rf"\mathit{{{stem}}}"
        subscript = digits or (rf"\mathrm{{{suffix}}}" if len(suffix) > 1 and not suffix.isdigit() else suffix)
        written = stem + (f"_{{{subscript}}}" if subscript else index)
        # w1 and w_1 may be two nodes, which must not look alike.
        return written if self._names.setdefault(written, name) == name else self.quoted(name)

    @functools.cached_property
    def _names(self) -> dict[str, str]:
        return {}

    def quoted(self, name: str) -> str:
        return rf"\text{{{latex_text(name)}}}"

    def number(self, value: Quantity) -> str:
        text = super().number(value).replace("inf", r"\infty")
        if text.isalpha():
            return self.word(text)
        digits, _, exponent = text.partition("e")
        return rf"{digits}{{\cdot}}10^{{{int(exponent)}}}" if exponent else digits

    def entries(self, array: np.ndarray) -> str:
        if array.ndim > 2 or array.shape[-1] > 6:
            return super().entries(array)
        rows = r" \\ ".join(" & ".join(map(self.number, row)) for row in np.atleast_2d(array))
        return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"

    def word(self, text: str) -> str:
        return rf"\text{{{text}}}"

    def function(self, name: str) -> str:
        plain = re.fullmatch(r"\w+", name, re.ASCII)
        return r"\operatorname{" + name.replace("_", r"\_") + "}" if plain else self.quoted(name)

    def bracket(self, written: str) -> str:
        # TeX breaks no line between \left and \right, so they are kept for what is tall.
        return rf"\left({written}\right)" if r"\frac" in written or r"\begin" in written else f"({written})"

    def partial(self, of: str, by: str) -> str:
        return rf"\frac{{\partial {of}}}{{\partial {by}}}"

    def transpose(self, written: str) -> str:
        return rf"{{{written}}}^{{\top}}"

    def power(self, base: str, exponent: Term) -> str:
        return f"{{{base}}}^{{{self.write(exponent)}}}"

    def fraction(self, term: Term) -> str:
        return r"\frac" + "".join(f"{{{self.write(x)}}}" for x in term.operands)


class AliasedLatex(Latex):
    """No escape inside mathematics is safe in every Markdown reader, so unusual names get an alias and a legend."""

    def __init__(self) -> None:
        self.aliases: dict[str, str] = {}

    def quoted(self, name: str) -> str:
        return self.aliases.setdefault(name, rf"\boxed{{{len(self.aliases) + 1}}}")


_IN_MARKDOWN = {
    r"\\operatorname(\{[^{}]*\})": r"\\mathop{\\mathrm\1}",
    r"\\\\": r"\\cr",
    r"\\_": r"\\ ",
    r"(?<![A-Za-z\d])_": " _ ",
    r"<": r"\\lt ",
    r">": r"\\gt ",
}


def in_markdown(latex: str) -> str:
    r"""Mathematics from `Latex`, between dollar signs.

    GitHub reads the Markdown first: it takes a backslash before punctuation for an escape, and `}_` for emphasis. It
    also bans `\operatorname`.

    >>> print(in_markdown(r"\operatorname{sin}(\mathit{net}_{1})"))
    $\mathop{\mathrm{sin}}(\mathit{net} _ {1})$
    """
    for pattern, replacement in _IN_MARKDOWN.items():
        latex = re.sub(pattern, replacement, latex)
    return f"${latex}$"
