"""Finding the first nan or inf."""

from __future__ import annotations

import linecache
import os
from typing import Any

import numpy as np

from autodiff.engine.kinds import flowing
from autodiff.engine.modes import changed_mode
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.errors import AnomalyError
from autodiff.frames import users_frame


def detect_anomaly() -> changed_mode:
    """Raise `AnomalyError` at the operation that first makes a nan or inf, in the forward or the backward pass.

    >>> with ad.detect_anomaly():
    ...     Value(-1.0).log()
    Traceback (most recent call last):
    autodiff.errors.AnomalyError: log made a nan from -1.0...
    """
    return changed_mode(anomalies=Anomalies())


class Anomalies:
    """Checks each result, and as the observer of a sweep each share."""

    def __init__(self) -> None:
        self.lines: dict[int, str] = {}  # the user's line that made each node, by serial number

    def check_result(self, node: Any) -> None:
        name, (result, *inputs) = node.primitive.name, node.seen
        line = self.lines[node.serial] = _users_line()
        if fault := _new_fault(result, inputs):
            raise AnomalyError(
                f"{name} made {fault} from {_culprits(node, result, inputs)}, at {line}\n"
                f"Keep the input of {name} inside its domain, or rescale it."
            )

    def __call__(self, node: Any, position: int, g: Any, share: Any) -> None:
        if (share := flowing(share)) is None:
            return
        name, share = node.primitive.name, value_of(share)
        if fault := _new_fault(share, [value_of(flowing(g)), *node.seen]):
            place = self.lines.get(node.serial, "a line outside the detect_anomaly block, or by another derivative")
            raise AnomalyError(
                f"The derivative of {name} made {fault} at {_culprits(node, share, node.seen[1:])}; {name} was called "
                f"at {place}\nMove its input away from that point, or leave the point out with np.where."
            )


def _new_fault(result: Any, inputs: Any) -> str | None:
    if np.isnan(result).any() and not any(np.isnan(x).any() for x in inputs):
        return "a nan"
    if np.isinf(result).any() and all(np.isfinite(x).all() for x in inputs):
        return "an inf"
    return None


def _culprits(node: Node, result: Any, inputs: Any) -> str:
    """The inputs at the first faulty entry, where they line up with the result; else their shapes."""
    shape = np.shape(result)
    index = tuple(np.argwhere(~np.isfinite(result))[0].tolist())
    lined_up = (shape, ()) if node.primitive and node.primitive.kind == "elementwise" else ()
    described = [
        str(np.broadcast_to(x, shape)[index]) if np.shape(x) in lined_up else f"an array of shape {np.shape(x)}"
        for x in inputs
    ]
    return " and ".join(described) + (f" (entry {list(index)})" if index else "")


def _users_line() -> str:
    frame = users_frame()
    path, number = frame.f_code.co_filename, frame.f_lineno
    return f"{os.path.basename(path)}, line {number}: {linecache.getline(path, number).strip()}"
