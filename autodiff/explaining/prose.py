"""The words of a derivation, written once and set as plain text, Markdown or LaTeX."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from autodiff.engine.node import shape_of
from autodiff.typesetting.escaping import markdown_text
from autodiff.typesetting.terms import Latex, Term, Text, in_markdown, named, number, partial, with_numbers

if TYPE_CHECKING:
    from autodiff.explaining.stepping import Contribution, Step

Equation = list[Term]  # the sides of a = b = c


class Line(NamedTuple):
    """Our own words, which need no escaping, with mathematics between them. Users' names are always mathematics."""

    style: Literal["heading", "paragraph", "item", "step", "detail"]
    parts: tuple[str | Equation, ...]


def line(style: Any, *parts: str | Equation) -> Line:
    return Line(style, parts)


class Document:
    """Lines that can be set in three ways."""

    def lines(self) -> Iterable[Line]:
        raise NotImplementedError

    def __repr__(self) -> str:
        styles = {"heading": "\n{}", "paragraph": "  {}", "item": "  {}", "step": "\n  {}", "detail": "    {}"}
        return self._set(Text(), str, styles)

    def pages(self) -> list[str]:
        """The plain text, cut before each heading and each step."""
        return str(self).split("\n\n")

    def markdown(self) -> str:
        """Markdown with mathematics between dollar signs, as Jupyter and GitHub read it."""
        notation = _MarkdownMath()
        styles = {
            "heading": "\n### {}\n",
            "paragraph": "\n{}\n",
            "item": "- {}",
            "step": "\n**{}**\n",
            "detail": "- {}",
        }
        text = self._set(notation, in_markdown, styles)
        legend = "".join(f"\n\n${alias}$ stands for {markdown_text(name)}" for name, alias in notation.aliases.items())
        return text.replace("\n\n\n", "\n\n") + legend

    def latex(self, standalone: bool = False) -> str:
        """LaTeX that needs only amsmath: a passage for your own document, or if `standalone` a whole one."""
        styles = {
            "heading": r"\par\bigskip\textbf{{\large {}}}\par\nopagebreak",
            "paragraph": r"\par {}",
            "item": r"\par\hangindent=4em\hspace*{{2em}}{}",
            "step": r"\par\medskip\textbf{{{}}}\par\nopagebreak",
            "detail": r"\par\hangindent=4em\hspace*{{2em}}{}",
        }
        body = self._set(Latex(), r"$\displaystyle {}$".format, styles)
        body = f"{{\\raggedright\\parskip=4pt\\lineskip=4pt\\lineskiplimit=2pt\n{body}\n\\par}}\n"
        preamble = "\\documentclass{article}\n\\usepackage{amsmath}\n\\usepackage[margin=2.5cm]{geometry}\n"
        return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n" if standalone else body

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _set(self, notation: Text, mathematics: Callable[[str], str], styles: dict[str, str]) -> str:
        def written(part: str | Equation) -> str:
            if isinstance(part, str):
                return part
            return mathematics(" = ".join(dict.fromkeys(map(notation.write, part))))

        lines = (styles[style].format("".join(map(written, parts))) for style, parts in self.lines())
        return "\n".join(lines).strip()


class _MarkdownMath(Latex):
    """No escape inside mathematics is safe in every Markdown reader, so unusual names get an alias and a legend."""

    def __init__(self) -> None:
        self.aliases: dict[str, str] = {}

    def quoted(self, name: str) -> str:
        return self.aliases.setdefault(name, rf"\boxed{{{len(self.aliases) + 1}}}")


def shape_note(value: Any) -> str:
    return f", shape {shape_of(value)}" if shape_of(value) else ""


def step_lines(step: Step, title: str = "") -> Iterator[Line]:
    """A step: the sum of what its node received, then what it hands on."""
    view, name = step.notation.view, [named(step.name)]
    output = view.names[view.root]
    gradient = [partial(output, step.name), number(step.gradient)]
    definition = step.notation.definition(step.node) if step.node.primitive else None
    yield line("step", title, [*name, definition] if definition else name, "" if definition else " is an input")
    if len(step.received) > 1:
        uses = "twice" if len(step.received) == 2 else f"{len(step.received)} times"
        reason = f" is used {uses}, and each use carries a change in it to "
        yield line("detail", name, reason, [named(output)], ", so the contributions add:")
        shares = tuple(number(c.value) for c in step.received)
        if shape_of(step.gradient):
            shares = tuple(Term("from", (named(c.step.name),)) for c in step.received)
        gradient.insert(1, Term("+", shares))
    if any(c.local_value is None for c in step.contributions):
        gradient.insert(0, named(step.notation.incoming))
    start = ", where the pass starts" if step.node is view.root else ""
    yield line("detail", gradient, shape_note(step.gradient), start)
    if step.contributions and step.received and step.received[0].step is not step.received[-1].step:
        last = step.received[-1].step
        early = [number(next(c.total for c in reversed(step.received) if c.step is not last))]
        before = ("Had ", name, " taken its turn before ", [named(last.name)], ", it would have passed on ")
        yield line("detail", *before, *(["only a part"] if shape_of(step.gradient) else ["only ", early]), ".")
    for contribution in step.contributions:
        yield from _contribution_lines(contribution, partial(output, step.name))
    if step.from_logits and step.contributions:
        yield line("detail", "This is computed from the logits, so it stays exact when ", name, " rounds to 0 or 1.")


def _contribution_lines(contribution: Contribution, incoming: Term) -> Iterator[Line]:
    rule, gradient, name = contribution.rule, number(contribution.step.gradient), [named(contribution.name)]
    sides = [rule.term]
    if rule.slope is not None:
        factors = [(incoming, rule.term), (gradient, with_numbers(rule.term)), (gradient, number(rule.slope))]
        sides = [Term("×", pair) for pair in factors]
    yield line("detail", "to ", name, ": ", [*sides, number(contribution.value)], shape_note(contribution.value))
    for shared, meaning in rule.shared:
        yield line("detail", "  with ", [shared, meaning])
    if rule.slope is not None and not math.isfinite(rule.slope) and contribution.value == 0:
        yield line("detail", "  This is on a branch that was not taken, which passes on 0 whatever its slope.")
    waiting = len(contribution.arrivals) - contribution.count
    following = contribution.arrivals[contribution.count].step if waiting else contribution.step
    if following is not contribution.step:
        more = f" and {waiting - 1} more" if waiting > 1 else ""
        yield line("detail", name, " must wait: it has yet to hear from ", [named(following.name)], more, ".")
