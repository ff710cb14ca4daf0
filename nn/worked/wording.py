"""What a sheet says: the question, and the solution part by part."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from autodiff.typesetting.blocks import Block, Table, Words, Working, line
from autodiff.typesetting.terms import Term, named, number
from nn.activations import activation_name
from nn.worked import equations
from nn.worked.calculation import Pass, Problem, Solution
from nn.worked.equations import function_name, joined

_MOST_ROWS = 25
_DELTA = [named("δ"), named("-∂E/∂net")]


def given_text(value: float) -> str:
    """A number that the question states, with two more digits than the answers need."""
    return np.format_float_positional(value + 0.0, 6, fractional=False, trim="-")


def _listed(items: Sequence[Words]) -> list[Words]:
    """a, b and c."""
    separators = ["", *[", "] * (len(items) - 2), " and "]
    return [part for pair in zip(separators, items) for part in pair]


def _stated(noun: str, given: dict[str, float]) -> list[Words]:
    equalities = [[named(name), _given(value)] for name, value in given.items()]
    return [f"{noun}s are " if len(given) > 1 else f"{noun} is ", *_listed(equalities)]


def network_text(problem: Problem, start: Pass) -> str:
    """Such as: 2-2-1 network of sigmoid units, with no biases."""
    sizes = "-".join(str(len(layer)) for layer in [problem.inputs, *start.layers])
    kinds = [
        function_name(unit) + ("" if isinstance(unit.activation, str) else f" = {activation_name(unit.activation)}")
        for unit, *_ in start.layers
    ]
    units = f"of {kinds[0]} units"
    if len(set(kinds)) > 1:
        units = f"whose layers apply {', then '.join(kinds)}"
    has_biases = any(weight.sender is None for weight in start.weights.values())
    biases = "no biases" if not has_biases else "biases that stay fixed" if problem.fixed_biases else "biases"
    return f"{sizes} network {units}, with {biases}"


def _weight_table(*columns: tuple[str, Pass, Callable[[float], Term]]) -> Table:
    """Each column is a title, the pass whose weights it lists, and how to write one."""
    joins = [
        named(f"{w.sender or 'bias'} → {unit.name}") for unit in columns[0][1].units.values() for w in unit.weights
    ]
    values = [[write(w.value) for w in state.weights.values()] for _, state, write in columns]
    rows = zip(map(named, columns[0][1].weights), joins, *values)
    return Table(["weight", "joins", *(title for title, *_ in columns)], list(rows))


def _given(value: float) -> Term:
    return named(given_text(value))


def question(problem: Problem, start: Pass) -> Iterator[Block]:
    yield line("title", "Question")
    yield line(
        "prose",
        f"Take this {network_text(problem, start)}. The ",
        *_stated("input", problem.inputs),
        ", the ",
        *_stated("target", problem.targets),
        ", and the ",
        *_stated("learning rate", {"η": problem.lr}),
        ". The error function is ",
        equations.error(problem, start)[:2],
        ".",
    )
    yield _weight_table(("value", start, _given))
    steps = "one step" if problem.steps == 1 else f"{problem.steps:,} steps"
    yield line(
        "prose",
        f"Carry out {steps} of backpropagation. Find (a) the net input and output of each unit, (b) the error, (c) ",
        _DELTA,
        " for each unit, (d) the weight changes, (e) the new weights, and (f) the new output and error. "
        "Give your results to four significant digits.",
    )


def solution(problem: Problem, solved: Solution, worked: int) -> Iterator[Block]:
    yield line("title", "Solution")
    yield line(
        "prose", "Numbers are rounded only for print, so working from the rounded ones can change the last digits."
    )
    for step in range(worked):
        if problem.steps > 1:
            yield line("title", f"Step {step + 1}")
        yield from _step(problem, solved.passes[step], solved.passes[step + 1], first=step == 0)
    if worked < problem.steps:
        yield from _summary(problem, solved)


def _step(problem: Problem, before: Pass, after: Pass, first: bool) -> Iterator[Block]:
    if first:
        yield Working("(a) Forward pass", list(equations.forward(before)))
    else:
        yield line("prose", "(a) The forward pass is the one that ended the step before.")
    yield Working("(b) Error", [*equations.differences(problem, before), equations.error(problem, before)])
    definition: list[Words] = [_DELTA, ". Every delta uses the weights from before the step."]
    yield Working("(c) Deltas", list(equations.deltas(problem, before)), definition if first else [])
    rule = [named("Δw"), joined("*", [named("-η"), named("∂E/∂w")])]
    note: list[Words] = [
        rule,
        ": the rate, times the delta of the receiving unit, times the output of the sending unit.",
    ]
    yield Working("(d) Weight changes", list(equations.changes(problem, before)), note if first else [])
    yield Working("(e) New weights", list(equations.new_weights(before, after)))
    verdict = "fallen" if after.error < before.error else "risen" if after.error > before.error else "stayed"
    yield Working(
        "(f) Forward pass with the new weights", [*equations.forward(after, "′"), equations.error(problem, after)]
    )
    ends: list[Words] = ["at ", number(after.error)]
    if verdict != "stayed":
        ends = ["from ", number(before.error), " to ", number(after.error)]
    yield line("prose", named("E"), f" has {verdict} ", *ends, ".")


def _summary(problem: Problem, solved: Solution) -> Iterator[Block]:
    last = problem.steps
    strides = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    stride = next(stride for stride in strides if last <= stride * _MOST_ROWS)
    shown = sorted({1, *range(0, last, stride), last})
    yield line("title", f"Up to step {last:,}")
    yield Table(
        ["steps", *(named(unit.name) for unit in solved.passes[0].layers[-1]), named("E")],
        [[f"{step:,}", *map(number, solved.outputs[step]), number(solved.errors[step])] for step in shown],
    )
    yield _weight_table(("start", solved.passes[0], _given), ("end", solved.passes[last], number))
