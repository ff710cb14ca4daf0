"""The checks behind `detect_anomaly`."""

from __future__ import annotations

import linecache
import os
from typing import Any

import numpy as np

from autodiff.engine.node import Node, value_of
from autodiff.errors import AnomalyError
from autodiff.frames import users_frame


def check_forward(node: Any, lines: dict[int, str]) -> None:
    name, (result, *inputs) = node.primitive.name, node.seen
    lines[node.serial] = _users_line()
    if fault := _new_fault(result, inputs):
        raise AnomalyError(
            f"{name} made {fault} from {_culprits(node, result, inputs)}, at {lines[node.serial]}\n"
            f"Keep the input of {name} inside its domain, or rescale it."
        )


def check_backward(node: Any, gradient: Any, contribution: Any, lines: dict[int, str]) -> None:
    name, contribution = node.primitive.name, value_of(contribution)
    if fault := _new_fault(contribution, [value_of(gradient), *node.seen]):
        place = lines.get(node.serial, "a line outside the detect_anomaly block, or by another derivative")
        raise AnomalyError(
            f"The derivative of {name} made {fault} at {_culprits(node, contribution, node.seen[1:])}; "
            f"{name} was called at {place}\nMove its input away from that point, or leave the point out with np.where."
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
