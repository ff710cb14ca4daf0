"""The parts of a document: words with mathematics between them, in lines, tables and workings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from autodiff.typesetting.terms import Term

Equation = list[Term]  # the sides of a = b = c; one that reads like an earlier one is left out
Words = str | Term | Equation  # text, which is never taken for markup, or mathematics

# In plain text a title is underlined and prose is wrapped. The other styles keep a long derivation compact.
Style = Literal["title", "prose", "heading", "paragraph", "item", "step", "detail"]


class Line(NamedTuple):
    style: Style
    words: Sequence[Words]


def line(style: Style, *words: Words) -> Line:
    return Line(style, words)


class Table(NamedTuple):
    header: Sequence[Words]
    rows: Sequence[Sequence[Words]]


class Working(NamedTuple):
    """Equations that line up under a title."""

    title: str
    equations: Sequence[Equation]
    note: Sequence[Words] = ()


class Figure(NamedTuple):
    caption: str
    path: str


Block = Line | Table | Working | Figure
