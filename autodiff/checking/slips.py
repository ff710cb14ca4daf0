"""Putting a failure into words: the two numbers that differ, and the classic slip that would explain them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from autodiff.checking.differences import Slopes
from autodiff.checking.point import Variable
from autodiff.checking.probes import RIGHT, WRONG, Survey
from autodiff.checking.report import MAX_LISTED, Mismatch, listed


def mismatches(survey: Survey) -> list[Mismatch]:
    """One for each wrong entry, under the first seed that shows it, in the units of a plain derivative."""
    subject, found = survey.subject, []
    for entry in survey.faults():
        probe, variable = survey.singles[entry], subject.point.variable_at(entry)
        seed = int(np.argmax(probe.wrong))
        output = subject.output_name(seed)
        unit = probe.direction[0] * (subject.seeds[seed].sum() if output else 1)
        claimed, middle, gap, error = (float(part[seed] / unit) + 0.0 for part in (probe.claims, *probe.slopes))
        output = output or ("sum(f)" if len(subject.seeds) == 1 else "sum(random weights * f)")
        at = float(survey.x[entry])
        found.append(
            Mismatch(variable.name, variable.index_of(entry), at, output, claimed, middle, abs(error), abs(gap))
        )
    return found


def findings(survey: Survey) -> Iterator[str]:
    """For each argument that is wrong, one of its entries and then the likely slip."""
    variables = survey.subject.point.variables
    wrong = [v for v in variables if np.any(survey.verdicts[v.entries] == WRONG)]
    right = [v.name for v in variables if _is_right(survey.verdicts[v.entries])]
    found = mismatches(survey)
    slips = [_slip(survey, variable) for variable in wrong[:MAX_LISTED]]
    shared = len(slips) > 1 and len(set(slips)) == 1
    for variable, slip in zip(wrong, slips):
        yield str(next(mismatch for mismatch in found if mismatch.argument == variable.name))
        if slip and not shared:
            yield f"  {slip}"
    if shared and slips[0]:
        yield f"  The same for each. {slips[0]}"
    if len(wrong) > MAX_LISTED:
        yield f"Also wrong: {listed([v.name for v in wrong[MAX_LISTED:]])}."
    if right:
        yield f"Right: {listed(right)}. Wrong: {listed([v.name for v in wrong])}."
        if _is_wrong_up_to_a_layer(survey, wrong):
            yield (
                "  If these are layers, one is right and the one before it wrong. Look at the step that carries\n"
                "  the gradient back between them, through the weights and the activation's derivative."
            )
        elif len(wrong) == 1:
            yield f"  Only d{wrong[0].name} is wrong: look at the line that computes it."


def _is_wrong_up_to_a_layer(survey: Survey, wrong: list[Variable]) -> bool:
    """A slip between two layers spoils all that comes before it, biases too, and nothing after it."""
    variables = survey.subject.point.variables
    later = variables[len(wrong) :]
    if not later or variables[len(wrong) - 1] is not wrong[-1] or all(len(v.shape) < 2 for v in wrong):
        return False
    # A vector may be a bias or the last layer's weights.
    is_bias = re.search(r"\bb(ias)?(\b|[\d_])", later[0].name) or (len(later[0].shape) < 2 and len(later) > 2)
    return not is_bias and _is_right(survey.verdicts[wrong[-1].entries.stop :])


def _is_right(verdicts: Any) -> bool:
    return bool(np.any(verdicts == RIGHT) and not np.any(verdicts == WRONG))


def _slip(survey: Survey, variable: Variable) -> str | None:
    subject = survey.subject
    probes = {i: p for i, p in survey.singles.items() if variable.entries.start <= i < variable.entries.stop}
    probes = {i: probe for i, probe in probes.items() if np.isfinite(probe.slopes.error).all()} or probes
    slopes = Slopes(*np.stack([np.divide(probe.slopes, probe.direction) for probe in probes.values()], -1))
    slopes = slopes._replace(error=slopes.error + 1e-9 * np.abs(slopes.middle))
    whole, entries = variable.part_of(subject.claims), np.array(list(probes)) - variable.entries.start
    claims = whole.reshape(len(whole), -1)[:, entries]
    if not np.isfinite(claims).all():
        return "The slope is finite, so look for 0 / 0 or 0 * inf on the way back; ad.detect_anomaly() finds the line."
    if not whole.any():
        return "The gradient is 0 throughout: nothing reaches this argument."
    if len(whole) > 1 and np.all(whole == whole[0]):
        return "The gradient is the same whatever gradient comes in: multiply by the incoming gradient."
    square = len(variable.shape) > 1 and variable.shape[-1] == variable.shape[-2]
    if square and slopes.admit(whole.swapaxes(-1, -2).reshape(len(whole), -1)[:, entries]).all():
        return "It is transposed: swap the factors of the product that makes it, or add .T."
    sharpest = np.argmax(np.nan_to_num(np.abs(slopes.middle) / (slopes.error + slopes.gap)))
    factor = claims.flat[sharpest] / slopes.middle.flat[sharpest]
    if math.isfinite(factor) and factor != 0 and slopes.admit(claims / factor).all():
        return _named_factor(float(factor), several=np.sum(~slopes.admit(claims).all(0)) > 1)
    return None


def _named_factor(factor: float, several: Any) -> str | None:
    size = max(abs(factor), 1 / abs(factor))
    if size > 1e9 or not math.isclose(size, round(size), rel_tol=1e-8):
        # One entry is always right up to some factor, so an odd factor means something only if it repeats.
        return f"It is right up to a factor of {factor:.9g}." if several else None
    n, too_large = round(size), abs(factor) > 1
    advice = ["the sign is flipped"] * (factor < 0)
    if n == 2:
        advice.append(
            "a loss's 1/2 may be forgotten" if too_large else "a square's 2, or one of two paths, may be forgotten"
        )
    elif n > 2:
        advice.append(
            f"a mean over {n} items needs a division by {n}"
            if too_large
            else f"a mean may stand for a sum, or a power's {n} be forgotten"
        )
    text = "-" * (factor < 0) + (f"{n}" if too_large or n == 1 else f"1/{n}")
    return f"It is right up to a factor of {text}: {', and '.join(advice)}." if advice else None
