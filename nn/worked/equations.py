"""Each line of the textbook's method as a formula whose symbols carry their numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import autodiff as ad
from autodiff.typesetting.blocks import Equation
from autodiff.typesetting.terms import Term, Text, call, named, number, with_numbers
from nn.activations import activation_function
from nn.worked.calculation import Pass, Problem, Unit, Weight

_LONGEST_SLOPE = 32  # characters


def _equation(symbol: Term, formula: Term, result: float) -> Equation:
    """symbol = formula = the formula with its numbers put in = result."""
    return [symbol, formula, with_numbers(formula), number(result)]


def joined(operator: str, terms: Iterable[Term]) -> Term:
    """The terms with `operator` between them, and no brackets that a sum of sums or a product of products can spare."""
    flat = [x for term in terms for x in (term.operands if term.kind == operator != "-" else [term])]
    return Term(operator, tuple(flat)) if len(flat) > 1 else flat[0]


def _product(*factors: Term) -> Term:
    return joined("*", factors)


def _minus(a: Term, b: Term) -> Term:
    return joined("-", [a, b])


def _net(unit: Unit) -> Term:
    return named(f"net_{unit.name}", unit.net)


def _output(unit: Unit) -> Term:
    return named(unit.name, unit.output)


def _delta(unit: Unit) -> Term:
    return named(f"δ_{unit.name}", unit.delta)


def _signal(weight: Weight) -> list[Term]:
    """What a weight multiplies. A bias's 1 goes unwritten."""
    return [named(weight.sender, weight.signal)] if weight.sender else []


def function_name(unit: Unit) -> str:
    return unit.activation if isinstance(unit.activation, str) else "f"


def _targets_and_outputs(problem: Problem, state: Pass) -> list[tuple[Term, Term]]:
    return [(named(*target), _output(unit)) for target, unit in zip(problem.targets.items(), state.layers[-1])]


def _is_coupled(layer: list[Unit]) -> bool:
    """Whether a unit's output depends on the others' net inputs, as under softmax."""
    others = (slope for k, unit in enumerate(layer) for m, slope in enumerate(unit.slopes) if m != k)
    return layer[0].activation == "softmax" or any(others)


def forward(state: Pass, mark: str = "") -> Iterator[Equation]:
    """`mark` is a prime when the weights are the new ones."""
    for layer in state.layers:
        nets, outputs = [], []
        for unit in layer:
            addends = (
                _product(named(w.name + mark * (w.change is not None), w.value), *_signal(w)) for w in unit.weights
            )
            nets.append(_equation(_net(unit), joined("+", addends), unit.net))
            outputs.append(_equation(_output(unit), _activation(unit, layer), unit.output))
        if layer[0].activation == "softmax":
            total = _normaliser(layer)
            nets.append(_equation(total, joined("+", (call("exp", _net(unit)) for unit in layer)), total.value))
        yield from nets + outputs if _is_coupled(layer) else (line for pair in zip(nets, outputs) for line in pair)


def _normaliser(layer: list[Unit]) -> Term:
    return named("Z", sum(ad.exp(unit.net) for unit in layer))  # type: ignore[arg-type]


def _activation(unit: Unit, layer: list[Unit]) -> Term:
    if unit.activation == "softmax":
        return joined("/", [call("exp", _net(unit)), _normaliser(layer)])
    if _is_coupled(layer):
        return call(f"f{layer.index(unit) + 1}", *map(_net, layer))
    return _net(unit) if unit.activation == "linear" else call(function_name(unit), _net(unit))


def error(problem: Problem, state: Pass) -> Equation:
    pairs, one = _targets_and_outputs(problem, state), number(1)
    if problem.loss == "sse":
        squares = (joined("**", [_minus(t, y), number(2)]) for t, y in pairs)
        return _equation(named("E"), _product(named("½"), joined("+", squares)), state.error)
    addends = [_product(t, call("ln", y)) for t, y in pairs]
    if problem.loss == "bce":
        addends += [_product(_minus(one, t), call("ln", _minus(one, y))) for t, y in pairs]
    mean = _per_output(problem, joined("+", addends))
    return _equation(named("E"), Term("negative", (mean,)), state.error)


def _per_output(problem: Problem, term: Term) -> Term:
    outputs = len(problem.targets)
    share = joined("/", [number(1), number(outputs)])
    return _product(share, term) if problem.loss == "bce" and outputs > 1 else term


def differences(problem: Problem, state: Pass) -> Iterator[Equation]:
    for t, y in _targets_and_outputs(problem, state):
        yield _equation(_minus(t, y), _minus(t, y), t.value - y.value)


def deltas(problem: Problem, state: Pass) -> Iterator[Equation]:
    """From the output layer back. A unit's blame is -∂E/∂(its output)."""
    blames = [_minus(t, y) for t, y in _targets_and_outputs(problem, state)]
    for layer in reversed(state.layers):
        is_output = layer is state.layers[-1]
        for k, unit in enumerate(layer):
            if is_output and problem.loss != "sse":
                formula = _per_output(problem, blames[k])  # a cross-entropy's logarithm cancels the slope
            elif _is_coupled(layer):
                slopes = (named(f"∂{other.name}/∂net_{unit.name}", s) for other, s in zip(layer, unit.slopes))
                formula = joined("+", map(_product, blames, slopes))
            elif unit.activation == "linear":
                formula = blames[k]
            else:
                slope = _slope(unit, unit.slopes[k])
                formula = _product(blames[k], slope) if is_output else _product(slope, blames[k])
            yield _equation(_delta(unit), formula, unit.delta)
        blames = [
            joined("+", (_product(_delta(unit), named(w.name, w.value)) for unit, w in zip(layer, outgoing)))
            for outgoing in zip(*(unit.weights for unit in layer))
        ]


def _slope(unit: Unit, value: float) -> Term:
    """The activation's derivative as the engine's rule has it, such as y · (1 - y), if a textbook would print it."""
    if isinstance(unit.activation, str):
        output = activation_function(unit.activation)(ad.Value(unit.net, label=_net(unit).text))
        output.label = unit.name
        rule = ad.steps(output)[0].contributions[0].rule
        text = Text().write(rule.term)
        if not rule.shared and len(text) <= _LONGEST_SLOPE and "where" not in text:
            return rule.term
    return named(f"∂{unit.name}/∂net_{unit.name}", value)


def changes(problem: Problem, state: Pass) -> Iterator[Equation]:
    for unit in state.units.values():
        for w in unit.weights:
            if w.change is not None:
                yield _equation(
                    named(f"Δ{w.name}"), _product(named("η", problem.lr), _delta(unit), *_signal(w)), w.change
                )


def new_weights(before: Pass, after: Pass) -> Iterator[Equation]:
    for old, new in zip(before.weights.values(), after.weights.values()):
        if old.change is not None:
            formula = joined("+", [named(old.name, old.value), named(f"Δ{old.name}", old.change)])
            yield _equation(named(f"{old.name}′"), formula, new.value)
