"""The words of one step of a derivation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from autodiff.engine.node import shape_of
from autodiff.typesetting.blocks import Line, line
from autodiff.typesetting.terms import Term, named, number, partial, with_numbers

if TYPE_CHECKING:
    from autodiff.explaining.stepping import Contribution, Step


def shape_note(value: float | np.ndarray) -> str:
    return f", shape {shape_of(value)}" if shape_of(value) else ""


def step_lines(step: Step, title: str = "") -> Iterator[Line]:
    """A step: the sum of what its node received, then what it hands on."""
    view, name = step.notation.view, [named(step.name)]
    output = view.names[view.root]
    gradient = [partial(output, step.name), number(step.gradient)]
    definition = step.notation.definition(step.record) if step.record.primitive else None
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
    start = ", where the pass starts" if step.record is view.root else ""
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
