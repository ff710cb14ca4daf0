"""Making sure that the function on trial is the one that the user has.

Finite differences are taken on nodes and in float64. They say nothing of a function that computes something else on
plain numbers, or whose gradient overflows in the type that it was given.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.checking.report import GradientError
from autodiff.checking.subjects import Recorded, Subject, vector
from autodiff.engine.kinds import settled
from autodiff.engine.node import Node, dtype_of
from autodiff.engine.types import Floats
from autodiff.engine.variables import VARIABLE
from autodiff.errors import own_refusals
from autodiff.transforms.boundary import outputs_of


def check_plain_twin(subject: Recorded) -> None:
    """Compare the values on nodes with those on plain numbers: at the point, and beside it."""
    point = subject.point
    if all(isinstance(variable.source, Node) for variable in point.variables):
        return
    beside = point.x + np.random.default_rng(0).uniform(0.01, 0.02, point.x.size) * np.where(point.x, point.x, 1)
    for x, ours, place in (point.x, subject.y, "here"), (beside, subject.values(beside), "close to this point"):
        if (theirs := _on_plain_numbers(subject, x)) is None:
            return
        if theirs.shape != ours.shape:
            raise _differs(f"{ours.size} numbers on nodes and {theirs.size}", place)
        both = np.isfinite(ours) & np.isfinite(theirs)
        gaps, sizes = np.where(both, ours - theirs, 0), np.where(both, np.abs(ours), 0)
        # Below 1e-150 NumPy's norm underflows, where ours does not.
        excess = np.abs(subject.seeds @ gaps) - subject.epsilon**0.5 * np.abs(subject.seeds) @ sizes - 1e-150
        # Plain numbers carry no logits, so there a probability's rounding counts.
        if np.any(excess > 0) and np.any(excess > 1000 * subject.rounding_by(settled)):
            worst = np.argmax(np.abs(gaps))
            raise _differs(f"{ours[worst]:.9g} on nodes and {theirs[worst]:.9g}", place)


def _on_plain_numbers(subject: Recorded, x: Floats) -> Any:
    """None if the function was written for nodes alone."""
    with subject.point.moved_to(x, as_nodes=True) as (args, _), own_refusals():
        plain = tree.map_leaves(
            lambda x: copy.copy(x.value) if isinstance(x, Node) and x.params is VARIABLE else x, args
        )
        try:
            return vector(outputs_of(subject.f(*plain))[0])
        except Exception:
            return None


def _differs(values: str, place: str) -> GradientError:
    return GradientError(
        f"The gradient is that of another function: {place} the value is different, {values} on plain numbers.\n"
        "Look for a test of type(x), or for hasattr."
    )


def check_narrow_twin(subject: Subject) -> None:
    """Take the gradient once more in the narrow floats that were given, and look for one that left their range."""
    point = subject.point
    types = {dtype_of(variable.source) for variable in point.variables if hasattr(variable.source, "dtype")}
    if len(types) != 1 or (dtype := types.pop()).kind != "f" or dtype.itemsize >= 8:
        return
    claims, limits, mishaps = subject.claims, np.finfo(dtype), []
    with np.errstate(over="call", under="call", call=lambda kind, flag: mishaps.append(kind)):
        narrow = subject.claims_at(point.x.astype(dtype))
    matters = np.abs(claims * point.x) > 0.01 * subject.sizes[:, None]
    lost = ~np.isfinite(narrow) | ((narrow == 0) & matters & bool(mishaps))
    for seed, entry in np.argwhere(lost & (limits.tiny < np.abs(claims)) & (np.abs(claims) < limits.max / 2))[:1]:
        raise GradientError(
            f"The gradient by {point.variable_at(entry).name} is right in float64, but in {dtype.name} it comes out as "
            f"{narrow[seed, entry] + 0.0:g}.\nA step on the way overflows or underflows: rescale it, or use float64."
        )
