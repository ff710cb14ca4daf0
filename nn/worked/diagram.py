"""The network diagram of a step: a circle per unit, values going forward, and deltas and gradients coming back.

Every position is pinned, in points. A position is a complex number, so that offsets along and across a wire are simple.
"""

from __future__ import annotations

import itertools
import re

import autodiff as ad
from autodiff.typesetting.terms import number_text
from nn.worked.calculation import Problem, Solution, Unit, Weight
from nn.worked.wording import given_text, network_text

MAX_WEIGHTS = 150

_INK, _GREY, _DELTA = "#1f2933", "#66717e", "#6b3fa0"
_FILLS = {"input": "#f1f3f5", "hidden": "#fff6dd", "output": "#e3f4ea"}
_FONT = "Helvetica,Arial,sans-serif"
_RADIUS = 36
_ROW = 80  # between the labels of neighbouring wires
_LINE = 20  # between lines of text
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def _symbol(name: str) -> str:
    return name.translate(_SUBSCRIPTS)


def _signed(text: str) -> str:
    return re.sub("^-", "−", text)


def _number(value: float) -> str:
    return _signed(number_text(value))


def _given(value: float) -> str:
    return _signed(given_text(value))


def _card_size(lines: list[tuple[str, str]]) -> complex:
    return complex(7.4 * max(len(text) for text, _ in lines) + 18, _LINE * len(lines) + 6)


class _Canvas:
    """Text, circles and arrows at fixed places. The white ground keeps them readable on a dark page."""

    def __init__(self) -> None:
        self.picture = ad.Picture(
            "backpropagation",
            engine="neato",
            graph_attr={
                "inputscale": "72",
                "outputorder": "edgesfirst",
                "bgcolor": "white",
                "pad": "0.3",
                "margin": "0",
                "size": "60,60",  # in inches; a larger diagram is scaled down, or its PNG would take gigabytes
            },
            node_attr={"fontname": _FONT, "shape": "plain", "label": ""},
        )
        self.serials = itertools.count()

    def node(self, at: complex, name: str = "", **style: str) -> str:
        name = name or f"mark{next(self.serials)}"
        self.picture.node(name, pos=f"{at.real:.1f},{at.imag:.1f}!", **style)
        return name

    def text(self, at: complex, text: str, colour: str = _INK, size: int = 16, bold: bool = False) -> None:
        label = f"<B>{ad.dot_text(text)}</B>" if bold else ad.dot_text(text)
        self.node(at, label=f"<{label}>", fontcolor=colour, fontsize=str(size))

    def shape(self, at: complex, shape: str, size: complex, fill: str, outline: str, name: str = "") -> None:
        inches = {"width": f"{size.real / 72:.3f}", "height": f"{size.imag / 72:.3f}", "fixedsize": "true"}
        self.node(at, name, shape=shape, style="filled,rounded", fillcolor=fill, color=outline, **inches)

    def card(self, at: complex, lines: list[tuple[str, str]], outline: str = "#d5dae0") -> None:
        """Lines of text, each with its colour, in a box that hides the wires behind it."""
        self.shape(at, "box", _card_size(lines), "white", outline)
        for i, (text, colour) in enumerate(lines):
            self.text(at + 1j * _LINE * ((len(lines) - 1) / 2 - i), text, colour, 15)

    def unit(self, at: complex, name: str, value: str | None, kind: str) -> None:
        self.shape(at, "circle", 2 * _RADIUS * (1 + 1j), _FILLS[kind], _INK, name)
        self.text(at + 13j if value else at, _symbol(name), size=20, bold=True)
        if value:
            self.text(at - 10j, value, size=16 if len(value) < 8 else 13)

    def arrow(self, start: complex, end: complex, **style: str) -> None:
        style = {"color": _GREY, "penwidth": "1.2", **style}
        size = 0.9 / max(1, float(style["penwidth"])) ** 0.25  # Graphviz's heads grow with the line
        ends = (self.node(at, shape="point", style="invis", width="0") for at in (start, end))
        self.picture.edge(*ends, arrowsize=f"{size:.2f}", **style)

    def wire(self, start: complex, end: complex, back: dict[str, str] | None) -> None:
        """An arrow forward between two circles, and if it is given a style, one coming back beneath it."""
        along = (end - start) / abs(end - start)
        across = 5j * along if back else 0
        start, end = start + along * (_RADIUS + 2), end - along * (_RADIUS + 2)
        self.arrow(start + across, end + across)
        if back:
            self.arrow(end - across, start - across + 2 * along, **back)


def diagram(problem: Problem, solution: Solution, answers: bool) -> ad.Picture:
    """The first step. Without `answers` it shows only what the question gives."""
    state = solution.passes[0]
    if len(state.weights) > MAX_WEIGHTS:
        raise ad.LimitError(
            f"A network diagram shows up to {MAX_WEIGHTS} weights, and this network has {len(state.weights)}.\n"
            "Choose a smaller one, or do without the picture (mlp step --no-picture)."
        )
    columns = [list(problem.inputs), *([unit.name for unit in layer] for layer in state.layers)]
    places = _places(columns)
    largest = max(abs(weight.gradient) for weight in state.weights.values() if weight.sender)
    canvas = _Canvas()

    for name, value in problem.inputs.items():
        canvas.unit(places[name], name, _given(value), "input")
    for senders, layer in zip(columns, state.layers):
        # At this share of the way, the wires of a fully connected layer are evenly spaced.
        share = 1 / (len(layer) + 1) if len(layer) <= len(senders) else 1 - 1 / (len(senders) + 1)
        for unit in layer:
            end = places[unit.name]
            _draw_unit(canvas, end, unit, "output" if layer is state.layers[-1] else "hidden", answers)
            for weight, start in zip(unit.weights, map(places.__getitem__, senders)):
                back = ad.flow_style(weight.gradient, largest) if answers else None
                canvas.wire(start, end, back)
                canvas.card(start + share * (end - start), _weight_lines(weight, answers))
    for unit, (name, target) in zip(state.layers[-1], problem.targets.items()):
        lines = [(f"target {_symbol(name)} = {_given(target)}", _INK)]
        if answers:
            lines.append((f"{_symbol(name)} − {_symbol(unit.name)} = {_number(target - unit.output)}", _INK))
        if answers and len(problem.targets) == 1:
            lines.append((f"E = {_number(state.error)}", _INK))
        at = places[unit.name]
        canvas.arrow(at + _RADIUS + 2, at + _RADIUS + 34)
        canvas.card(at + _RADIUS + 36 + _card_size(lines).real / 2, lines, _GREY)

    margin = _RADIUS + 56 + 2 * _LINE * any(weight.sender is None for weight in state.weights.values())
    top, middle = max(at.imag for at in places.values()), places[columns[-1][0]].real / 2 + 70
    canvas.text(
        complex(middle, top + margin), f"Backpropagation in the {network_text(problem, state)}", size=19, bold=True
    )
    if answers:
        _draw_footer(canvas, complex(middle, -top - _RADIUS - 66), problem, solution)
    return canvas.picture


def _places(columns: list[list[str]]) -> dict[str, complex]:
    """Wide enough for a label on every wire, and for the steepest wire to pass clear of the text by a circle."""
    pairs = list(itertools.pairwise(map(len, columns)))
    fans = [min(pair) + 1 for pair in pairs]
    spacing = _ROW * max(3, *fans)
    widths = [max(40 + 145 * fan, 0.6 * spacing * (sum(pair) - 2)) for fan, pair in zip(fans, pairs)]
    return {
        name: complex(x, spacing * ((len(column) - 1) / 2 - i))
        for column, x in zip(columns, itertools.accumulate(widths, initial=0))
        for i, name in enumerate(column)
    }


def _weight_lines(weight: Weight, answers: bool) -> list[tuple[str, str]]:
    name = _symbol(weight.name)
    lines = [(f"{name} = {_given(weight.value)}", _INK)]
    if answers and weight.change is not None:
        colour = ad.flow_style(weight.gradient, 1.0)["color"] if weight.gradient else _GREY
        lines.append((f"∂E/∂{name} = {_number(weight.gradient)}", colour))
    return lines


def _draw_unit(canvas: _Canvas, at: complex, unit: Unit, kind: str, answers: bool) -> None:
    canvas.unit(at, unit.name, _number(unit.output) if answers else None, kind)
    above = [line for weight in unit.weights if weight.sender is None for line in _weight_lines(weight, answers)]
    if answers:
        above.append((f"net = {_number(unit.net)}", _INK))
        canvas.text(at - 1j * (_RADIUS + 16), f"δ = {_number(unit.delta)}", _DELTA, bold=True)
    for i, (text, colour) in enumerate(reversed(above)):
        canvas.text(at + 1j * (_RADIUS + 14 + _LINE * i), text, colour, 15)


def _draw_footer(canvas: _Canvas, at: complex, problem: Problem, solution: Solution) -> None:
    """The legend, and what the step achieves."""
    canvas.arrow(at - 440, at - 400)
    canvas.text(at - 340, "values, forward", _GREY, 15)
    for x, gradient, text in ((-240, 1.0, "∂E/∂w > 0: w falls"), (-20, -1.0, "∂E/∂w < 0: w rises")):
        style = ad.flow_style(gradient, 4.0)
        canvas.arrow(at + x + 40, at + x, **style)
        canvas.text(at + x + 112, text, style["color"], 15)
    canvas.text(at + 240, "wider is larger", _GREY, 15)
    canvas.text(at + 390, "δ = −∂E/∂net", _DELTA, 15, bold=True)
    outputs = [unit.name for unit in solution.passes[0].layers[-1]]
    moves = [*zip(map(_symbol, outputs), *solution.outputs[:2]), ("E", *solution.errors[:2])]
    summary = ",   ".join(f"{name}: {_number(old)} → {_number(new)}" for name, old, new in moves[-4:])
    canvas.text(at - 34j, f"One step with η = {_given(problem.lr)} changes each w by −η · ∂E/∂w.   {summary}")
