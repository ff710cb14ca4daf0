"""Setting blocks as plain text, Markdown or LaTeX."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from typing import ClassVar
from urllib.parse import quote

from autodiff.typesetting import terms
from autodiff.typesetting.blocks import Block, Equation, Figure, Line, Table, Words, Working
from autodiff.typesetting.escaping import latex_text, markdown_text

_WIDTH = 110
_ROWS_PER_TABULAR = 30  # LaTeX never breaks a page inside one
_PREAMBLE = "\\documentclass{article}\n\\usepackage{amsmath,graphicx}\n\\usepackage[margin=2.5cm]{geometry}\n"


class Document:
    """Blocks that can be set in three ways."""

    def lines(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return PlainText(terms.Text()).document(self.lines())

    def pages(self) -> list[str]:
        """The plain text, cut before each heading and each step."""
        return str(self).split("\n\n")

    def markdown(self) -> str:
        """Markdown with mathematics between dollar signs, as Jupyter and GitHub read it."""
        notation = terms.AliasedLatex()
        text = Markdown(notation).document(self.lines())
        legend = (f"${alias}$ stands for {markdown_text(name)}" for name, alias in notation.aliases.items())
        return "\n\n".join([text, *legend])

    def latex(self, standalone: bool = False) -> str:
        """LaTeX that needs only amsmath: a passage for your own document, or if `standalone` a whole one."""
        return Latex(terms.Latex()).document(self.lines(), standalone) + "\n"

    def _repr_markdown_(self) -> str:
        return self.markdown()


class PlainText:
    """Each block has the method of its name. One that stands apart begins with an empty line."""

    styles: ClassVar = {"heading": "\n%s", "paragraph": "  %s", "item": "  %s", "step": "\n  %s", "detail": "    %s"}

    def __init__(self, notation: terms.Text) -> None:
        self.notation = notation

    def document(self, blocks: Iterable[Block]) -> str:
        text = "\n".join(getattr(self, type(block).__name__.lower())(block) for block in blocks)
        return text.replace("\n\n\n", "\n\n").strip()

    def words(self, *words: Words) -> str:
        return "".join(self.text(x) if isinstance(x, str) else self.mathematics(self.sides(x)) for x in words)

    def sides(self, x: terms.Term | Equation) -> list[str]:
        return list(dict.fromkeys(map(self.notation.write, x if isinstance(x, list) else [x])))

    def text(self, text: str) -> str:
        return text

    def mathematics(self, sides: list[str]) -> str:
        return " = ".join(sides)

    def line(self, line: Line) -> str:
        if line.style == "prose":
            unbroken = "".join(x if isinstance(x, str) else self.words(x).replace(" ", "\xa0") for x in line.words)
            wrapped = textwrap.fill(unbroken, _WIDTH, break_long_words=False, break_on_hyphens=False)
            return "\n" + wrapped.replace("\xa0", " ")
        text = self.words(*line.words)
        return f"\n{text}\n{'=' * len(text)}" if line.style == "title" else self.styles[line.style] % text

    def table(self, table: Table) -> str:
        return "\n".join(["", *_aligned(self.cells(table), "   ")])

    def cells(self, table: Table) -> list[list[str]]:
        return [list(map(self.words, row)) for row in [table.header, *table.rows]]

    def working(self, working: Working) -> str:
        rows = list(map(self.sides, working.equations))
        are_alike = len(set(map(len, rows))) == 1
        lines = _aligned(rows if are_alike else [[symbol, " = ".join(rest)] for symbol, *rest in rows], " = ")
        if max(map(len, lines)) > _WIDTH:
            lines = [_folded(row, max(len(symbol) for symbol, *_ in rows)) for row in rows]
        note = [f"  {self.words(*working.note)}"] if working.note else []
        return "\n".join(["", working.title, *note, *lines])


def _aligned(rows: list[list[str]], between: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + between.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _folded(sides: list[str], indent: int) -> str:
    """An equation on one line if it fits, else with its numbers on a second."""
    symbol, formula, *rest = sides
    start, end = f"  {symbol:{indent}} = {formula}", "".join(f" = {side}" for side in rest)
    return start + end if len(start + end) <= _WIDTH else f"{start}\n  {'':{indent}}{end}"


class Markdown(PlainText):
    styles: ClassVar = {"heading": "\n### %s\n", "paragraph": "\n%s\n", "item": "- %s", "step": "\n**%s**\n"}

    def text(self, text: str) -> str:
        # The punctuation of a sentence is markup only at the start of a line, and lines start with our own words.
        return re.sub(r"[^A-Za-z\d ,.()=-]+", lambda found: markdown_text(found[0]), text)

    def mathematics(self, sides: list[str]) -> str:
        return terms.in_markdown(" = ".join(sides))

    def line(self, line: Line) -> str:
        style = {"title": "heading", "prose": "paragraph", "detail": "item"}.get(line.style, line.style)
        return self.styles[style] % self.words(*line.words)

    def table(self, table: Table) -> str:
        head, *lines = (f"| {' | '.join(row)} |" for row in self.cells(table))
        return "\n".join(["", head, "|" + "---|" * len(table.header), *lines])

    def working(self, working: Working) -> str:
        head = f"**{self.text(working.title)}.** {self.words(*working.note)}".rstrip()
        return "\n".join(["", head, "", *(f"- {self.words(x)}" for x in working.equations)])

    def figure(self, figure: Figure) -> str:
        return f"\n![{self.text(figure.caption)}]({quote(figure.path)})"


class Latex(Markdown):
    styles: ClassVar = {
        "heading": "\n\\subsection*{%s}\n",
        "paragraph": "\n%s\n",
        "item": r"\par\hangindent=4em\hspace*{2em}%s",
        "step": r"\par\medskip\textbf{%s}\par\nopagebreak",
    }

    def document(self, blocks: Iterable[Block], standalone: bool = False) -> str:
        settings = r"\raggedright\parskip=5pt\lineskip=4pt\lineskiplimit=2pt\relpenalty=10000"
        body = f"{{{settings}\n\n{super().document(blocks)}\n\n}}"
        return f"{_PREAMBLE}\\begin{{document}}\n{body}\n\\end{{document}}" if standalone else body

    def text(self, text: str) -> str:
        return latex_text(text)

    def mathematics(self, sides: list[str]) -> str:
        """Running mathematics, unlike `align`, breaks by itself: a chain of equalities before any of its signs."""
        written = (r" \allowbreak = " if len(sides) > 2 else " = ").join(sides)
        return rf"$\displaystyle {written}$" if r"\frac" in written else f"${written}$"

    def table(self, table: Table) -> str:
        head, *lines = (" & ".join(row) + " \\\\\n" for row in self.cells(table))
        start = f"\n\\begin{{center}}\\begin{{tabular}}{{{'l' * len(table.header)}}}\n\\hline\n{head}\\hline\n"
        parts = ("".join(lines[i : i + _ROWS_PER_TABULAR]) for i in range(0, len(lines), _ROWS_PER_TABULAR))
        return "".join(start + part + "\\hline\n\\end{tabular}\\end{center}" for part in parts)

    def working(self, working: Working) -> str:
        head = rf"\medskip\textbf{{{self.text(working.title)}.}} {self.words(*working.note)}\par\nopagebreak"
        lines = (
            rf"\par\hangindent=5em\makebox[5em][r]{{${symbol}$}}{self.mathematics(['{}', *rest])}"
            for symbol, *rest in map(self.sides, working.equations)
        )
        return "\n".join(["", head, *lines])

    def figure(self, figure: Figure) -> str:
        if not re.fullmatch(r"[\w ./:+-]+\.(pdf|png)", figure.path, re.IGNORECASE):
            raise ValueError(
                f"LaTeX cannot include the picture {figure.path!r}. Give it a plain name, such as flow.pdf."
            )
        size = r"width=\linewidth,height=0.4\textheight,keepaspectratio"
        return f"\n\\begin{{center}}\\includegraphics[{size}]{{{figure.path}}}\\end{{center}}"
