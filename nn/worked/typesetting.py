"""The parts of a sheet, and how to set them as plain text, Markdown and LaTeX."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import autodiff as ad
from autodiff.typesetting import terms
from autodiff.typesetting.terms import Term
from nn.worked.equations import Equation

Words = str | Term  # prose, or mathematics
_WIDTH = 110
_ROWS_PER_TABULAR = 30  # LaTeX never breaks a page inside one


class Heading(NamedTuple):
    title: str


class Paragraph(NamedTuple):
    words: Sequence[Words]


class Table(NamedTuple):
    header: Sequence[Words]
    rows: Sequence[Sequence[Words]]


class Working(NamedTuple):
    title: str
    note: Sequence[Words]
    equations: Sequence[Equation]


class Figure(NamedTuple):
    path: str


Block = Heading | Paragraph | Table | Working | Figure


class _Symbols(terms.Text):
    """A sheet's names are all our own, so none needs quoting."""

    def name(self, name: str) -> str:
        return name


class _LatexSymbols(terms.Latex):
    def name(self, name: str) -> str:
        name = re.sub(r"(?<=[a-z])\d[\d,]*", r"_{\g<0>}", name)
        name = re.sub(r"_([hy](?:_\{\d+\})?)", r"_{\1}", name)
        name = re.sub("net|bias", r"\\mathrm{\g<0>}", name)
        name = re.sub("(∂.*)/(.*)", r"\\frac{\1}{\2}", name)
        signs = {"δ": r"\delta", "η": r"\eta", "Δ": r"\Delta ", "∂": r"\partial ", "½": r"\tfrac{1}{2}", "′": "'"}
        return name.translate(str.maketrans(signs))


class PlainText:
    symbols: Any = _Symbols()
    arrow = "→"

    def document(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join(getattr(self, type(block).__name__.lower())(*block) for block in blocks)

    def prose(self, text: str) -> str:
        return text

    def mathematics(self, written: str) -> str:
        return written

    def formula(self, term: Term) -> str:
        if term.kind in ("=", "→"):
            return f" {self.arrow if term.kind == '→' else '='} ".join(map(self.symbols.write, term.operands))
        return str(self.symbols.write(term))

    def words(self, *words: Words) -> str:
        return "".join(self.prose(x) if isinstance(x, str) else self.mathematics(self.formula(x)) for x in words)

    def sides(self, equation: Equation) -> list[str]:
        symbol, formula, result = equation
        sides = [symbol, formula, terms.with_numbers(formula), terms.number(result)]
        return list(dict.fromkeys(map(self.formula, sides)))

    def heading(self, title: str) -> str:
        return f"{title}\n{'=' * len(title)}"

    def paragraph(self, words: Sequence[Words]) -> str:
        unbroken = (x if isinstance(x, str) else self.words(x).replace(" ", "\xa0") for x in words)
        return textwrap.fill("".join(unbroken), _WIDTH, break_long_words=False, break_on_hyphens=False).replace(
            "\xa0", " "
        )

    def table(self, header: Sequence[Words], rows: Sequence[Sequence[Words]]) -> str:
        return "\n".join(_aligned([list(map(self.words, row)) for row in [header, *rows]], "   "))

    def working(self, title: str, note: Sequence[Words], equations: Sequence[Equation]) -> str:
        rows = list(map(self.sides, equations))
        lines = (
            _aligned(rows, " = ")
            if len(set(map(len, rows))) == 1
            else _aligned([[a, " = ".join(b)] for a, *b in rows], " = ")
        )
        if max(map(len, lines)) > _WIDTH:
            lines = [_folded(row, max(len(symbol) for symbol, *_ in rows)) for row in rows]
        return "\n".join([title, *([f"  {self.words(*note)}"] if note else []), *lines])


def _aligned(rows: list[list[str]], between: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + between.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _folded(sides: list[str], indent: int) -> str:
    """An equation on one line if it fits, else with its numbers on a second."""
    symbol, formula, *rest = sides
    start, end = f"  {symbol:{indent}} = {formula}", "".join(f" = {side}" for side in rest)
    return start + end if len(start + end) <= _WIDTH else f"{start}\n  {'':{indent}}{end}"


class Markdown(PlainText):
    symbols = _LatexSymbols()
    arrow = r"\to"

    def escaped(self, text: str) -> str:
        return str(ad.markdown_text(text))

    def mathematics(self, written: str) -> str:
        return str(terms.in_markdown(written))

    def prose(self, text: str) -> str:
        return re.sub(r"\S(.*\S)?", lambda found: self.escaped(found[0]), text)  # the blanks at the ends must stay

    def equation(self, equation: Equation) -> str:
        return self.mathematics(" = ".join(self.sides(equation)))

    def heading(self, title: str) -> str:
        return f"### {title}"

    def paragraph(self, words: Sequence[Words]) -> str:
        return self.words(*words)

    def table(self, header: Sequence[Words], rows: Sequence[Sequence[Words]]) -> str:
        lines = [f"| {' | '.join(map(self.words, row))} |" for row in [header, *rows]]
        return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])

    def working(self, title: str, note: Sequence[Words], equations: Sequence[Equation]) -> str:
        return (
            f"**{title}.** {self.words(*note)}".rstrip() + "\n" + "".join(f"\n- {self.equation(x)}" for x in equations)
        )

    def figure(self, path: str) -> str:
        return f"![The network]({quote(path)})"


class Latex(Markdown):
    def escaped(self, text: str) -> str:
        return str(ad.latex_text(text))

    def mathematics(self, written: str) -> str:
        return f"${written}$"

    def document(self, blocks: Iterable[Block]) -> str:
        settings = r"\raggedright\parskip=5pt\lineskip=4pt\lineskiplimit=2pt\relpenalty=10000"
        return f"{{{settings}\n\n{super().document(blocks)}\n\n}}"

    def heading(self, title: str) -> str:
        return rf"\subsection*{{{title}}}"

    def table(self, header: Sequence[Words], rows: Sequence[Sequence[Words]]) -> str:
        head, *lines = (" & ".join(map(self.words, row)) + " \\\\\n" for row in [header, *rows])
        start = f"\\begin{{center}}\\begin{{tabular}}{{{'l' * len(header)}}}\n\\hline\n{head}\\hline\n"
        parts = ("".join(lines[i : i + _ROWS_PER_TABULAR]) for i in range(0, len(lines), _ROWS_PER_TABULAR))
        return "\n".join(start + part + "\\hline\n\\end{tabular}\\end{center}" for part in parts)

    def working(self, title: str, note: Sequence[Words], equations: Sequence[Equation]) -> str:
        # Lines of running mathematics, unlike `align`, break by themselves when a layer is wide.
        lines = [
            rf"\par\hangindent=5em\makebox[5em][r]{{${symbol}$}}"
            + r"\allowbreak".join(rf"$\displaystyle{{}} = {side}$" for side in rest)
            for symbol, *rest in map(self.sides, equations)
        ]
        return "\n".join([rf"\medskip\textbf{{{title}.}} {self.words(*note)}\par\nopagebreak", *lines])

    def figure(self, path: str) -> str:
        if not re.fullmatch(r"[\w ./:+-]+\.(pdf|png)", path, re.IGNORECASE):
            raise ValueError(f"LaTeX cannot include the picture {path!r}. Give it a plain name, such as flow.pdf.")
        size = r"width=\linewidth,height=0.4\textheight,keepaspectratio"
        return rf"\begin{{center}}\includegraphics[{size}]{{{path}}}\end{{center}}"
