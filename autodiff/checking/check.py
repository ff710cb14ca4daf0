"""`gradcheck`: survey each order in turn, and turn what was found into a report or an error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from autodiff.checking.blame import blame, check_shapes, name_of, root_above
from autodiff.checking.point import Point, argument_names
from autodiff.checking.probes import RIGHT, UNDECIDABLE, WRONG, Survey
from autodiff.checking.report import MAX_LISTED, VERDICTS, GradientError, Report, UncheckableError, listed
from autodiff.checking.slips import findings, mismatches
from autodiff.checking.subjects import Handwritten, Recorded
from autodiff.checking.twins import check_narrow_twin, check_plain_twin
from autodiff.engine.markers import identity
from autodiff.engine.modes import changed_mode
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function
from autodiff.engine.signatures import parameters_of

CONSTANT_SUM = (
    "grad is the gradient of the sum of the outputs, and that sum is constant.\n"
    "Check np.sum(weights * f(x)) for some random weights, and give grad those as its incoming gradient."
)


def gradcheck(
    f: Function, *args: object, order: int = 1, grad: Function | None = None, argnums: int | Sequence[int] | None = None
) -> Report:
    """Compare the derivatives of `f` at `args`, up to `order`, with finite differences. There is nothing to tune.

    Arguments are numbers, arrays, nodes, models with `.parameters()`, or lists, tuples and dicts of them. `argnums`
    chooses among them. `grad(*args)` is a hand-written gradient to check in place of the engine's.

    Raises `GradientError` on a wrong gradient, and `ValueError` where nothing could be checked.

    >>> ad.gradcheck(lambda x: np.sum(np.sin(x)), np.array([1.0, 2.0]))
    Entries of the gradient: 2 right, 0 wrong, 0 undecidable.
    >>> ad.gradcheck(lambda x: x * x, 3.0, grad=lambda x: x)
    Traceback (most recent call last):
    autodiff.checking.report.GradientError: The gradient is wrong.
    df/dx at 3.0: the gradient says 3, finite differences say 6 ...
    """
    __tracebackhide__ = True  # pytest shows the caller's line and the message, not this function
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"order={order!r} is no order of a derivative. Pass 1, 2 or more.")
    if grad is not None and order > 1:
        raise ValueError(
            "A hand-written gradient has only a first order.\n"
            "Check a Hessian H along a vector v: gradcheck(lambda x: grad(x) @ v, x, grad=lambda x: H(x) @ v)."
        )
    point = Point(args, argument_names(f, args), argnums)
    if not point.x.size:
        raise UncheckableError(
            "Nothing was checked: the arguments hold no numbers that have a gradient.\n"
            "Pass the point after the function, as in gradcheck(f, x), with at least one entry."
        )
    with changed_mode(no_grad=False, differentiating=grad is None, anomalies=None), np.errstate(all="ignore"):
        try:
            if grad is None:
                return _check_engine(_taking_arguments(f), point, order)
            return _check_handwritten(_taking_arguments(f), point, _taking_arguments(grad))
        except GradientError as error:
            raise error.with_traceback(None) from error.__cause__


def _taking_arguments(f: Function) -> Function:
    """A function of no arguments reaches the parameters that are being varied through its model."""
    return (lambda *args: f()) if parameters_of(f) == [] else f


def _check_handwritten(f: Function, point: Point, grad: Function) -> Report:
    survey = Survey(Handwritten(f, point, grad))
    survey.excuse_kinks(rules_are_right=False)
    if survey.faults():
        raise GradientError("\n".join(["The gradient is wrong.", *findings(survey)]), _report([survey]))
    return _passed([survey])


def _check_engine(f: Function, point: Point, highest: int) -> Report:
    surveys: list[Survey] = []
    first = Recorded(f, point)
    check_shapes(first)
    check_plain_twin(first)
    for order in range(1, highest + 1):
        try:
            subject = first if order == 1 else Recorded(f, point, order)
        except UncheckableError:
            break  # the order below is inf or nan throughout
        surveys.append(survey := Survey(subject))
        if not survey.faults():
            continue
        blamed, graph = blame(subject.nodes), subject
        if not blamed and order > 1:
            blamed, graph = blame(first.nodes, order), first
        if not blamed:
            survey.excuse_kinks(rules_are_right=True)
        if survey.faults():
            raise _failure(surveys, blamed, graph)
    return _passed(surveys, highest)


def _failure(surveys: list[Survey], blamed: tuple[Node, Survey] | None, graph: Recorded) -> GradientError:
    survey, order = surveys[-1], len(surveys)
    what = "The gradient" if order == 1 else f"The derivative of order {order}"
    legend = [f"Below, f stands for the derivative of order {order - 1}."] * (order > 1)
    if blamed is None:
        advice = (
            "No operation's rule was found wrong. Look for a path that the graph does not record (.data, .item(),\n"
            "detach, stop_gradient), or for a kink or an np.where that switches at exactly this point."
        )
        root = next((output for output in graph.outputs if isinstance(output, Node)), None)
        lines = [f"{what} is wrong.", *legend, *findings(survey), advice]
        return GradientError("\n".join(lines), _report(surveys), None, root)
    node, evidence = blamed
    lines = [f"{what} is wrong, because the rule of {name_of(node)} is.", *legend]
    if all(other is node or other.primitive in (None, identity) for other in graph.nodes):
        lines += findings(survey)
    else:
        lines += [str(mismatches(survey)[0]), f"With f as {name_of(node)} alone:", *findings(evidence)]
    return GradientError("\n".join(lines), _report(surveys), node, root_above(node, graph.outputs))


def _passed(surveys: list[Survey], highest: int = 1) -> Report:
    report = _report(surveys, highest)
    if not np.any(surveys[0].verdicts == RIGHT):
        if surveys[0].has_constant_sum:
            raise UncheckableError(f"Nothing was checked: {CONSTANT_SUM}")
        raise UncheckableError(
            "Nothing was checked: finite differences can decide no entry here. The function jumps, has no finite "
            "slope, or changes by less than its own rounding.\n"
            "Check at another point, and keep float32 and round out of the function."
        )
    check_narrow_twin(surveys[0].subject)
    return report


def _report(surveys: list[Survey], highest: int = 1) -> Report:
    """An entry is right if it is right at every order."""
    point, order = surveys[0].subject.point, max(highest, len(surveys))
    by_order = np.array([survey.verdicts for survey in surveys])
    verdicts = np.where(np.any(by_order == WRONG, 0), WRONG, by_order.min(0) if len(surveys) == order else UNDECIDABLE)
    words = VERDICTS[verdicts]
    named = {variable.name: variable.part_of(words) for variable in point.variables}
    return Report(named, mismatches(surveys[-1]), list(_notes(surveys, verdicts)), order)


def _notes(surveys: list[Survey], verdicts: NDArray[np.str_]) -> Iterator[str]:
    point = surveys[0].subject.point

    def names(entries: Sequence[int] | NDArray[np.intp]) -> str:
        variables = [point.variable_at(entry) for entry in entries[:MAX_LISTED]]
        shown = [v.name + (str(list(v.index_of(entry))) if v.shape else "") for v, entry in zip(variables, entries)]
        return listed(shown, len(entries))

    kinks = sorted({entry for survey in surveys for entry, probe in survey.singles.items() if probe.slopes.gap.any()})
    if kinks:
        yield f"There is a kink at {names(kinks)}: any slope between the two one-sided slopes is right."
    first = surveys[0]
    if blurred := [entry for entry, probe in first.singles.items() if probe.verdict == RIGHT and probe.is_blurred()]:
        yield f"Rounding left fewer than 6 digits to compare at {names(blurred)}."
    if idle := [v.name for v in point.variables if not v.part_of(first.subject.claims).any()]:
        yield f"The gradient by {listed(idle)} is 0 here."
    if first.by_directions:
        yield f"{len(first.singles)} entries were checked one by one, and the rest along random directions."
    if np.any(verdicts == UNDECIDABLE) and not np.any(verdicts == WRONG):
        usual = "The function is undefined there, jumps, has several kinks, or changes by less than its rounding."
        reason = f"There {CONSTANT_SUM}" if first.has_constant_sum else usual
        yield f"Undecidable: {names(np.flatnonzero(verdicts == UNDECIDABLE))}. {reason}"
    if point.integers:
        yield f"Held constant, being integers: {listed(point.integers)}. To check them, pass floats."
