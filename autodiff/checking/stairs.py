"""Finding the stairs that coarse rounding makes of a function, as a float32 or a `round` inside it does.

The finest steps stay on one tread, and see a slope that lacks all that was rounded. Stairs are known by a jump close by
on each side. A kink looks the same on a ladder of halving steps, so a jump has to outlast a bisection.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autodiff.engine.types import Floats

_HALVINGS = 16


def stair_height(change: Callable[[float], Floats], steps: Floats, rounding: Floats) -> Any:
    """For each function, the height of stairs within reach of the halving `steps`; None if there are none."""
    ahead = _jump(change, steps, rounding)
    behind = None if ahead is None else _jump(change, -steps, rounding)
    return None if behind is None else np.fmax(ahead, behind)


def _jump(change: Callable[[float], Floats], steps: Floats, rounding: Floats) -> Any:
    changes = np.array([change(step) for step in steps]).reshape(len(steps), len(rounding))
    curves = changes[:-1] - 2 * changes[1:]
    bends = np.abs(curves[:-1] - 4 * curves[1:])  # on a smooth function a halving shrinks these by 8 or so
    finer = np.maximum.accumulate(bends[::-1])[::-1]
    sudden = np.argwhere(bends[:-2] > 128 * finer[1:-1] + 4000 * rounding)
    if not len(sudden):
        return None
    rung, column = sudden[-1]
    near, far = steps[rung + 1], steps[rung]
    curve = 2 * curves[rung + 1] / near**2  # the tread is the parabola through the finer steps
    slope = changes[rung + 1] / near - curve * near

    def rise(start: float, end: float) -> Any:
        return np.abs(change(end) - change(start) - (slope + curve * (start + end)) * (end - start))

    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        near, far = (near, middle) if rise(near, middle)[column] > rise(middle, far)[column] else (middle, far)
    height = rise(near, far)
    return height if height[column] > bends[rung, column] / 8 else None
