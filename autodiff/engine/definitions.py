"""A step in other primitives, for a reader of the graph that has no entry for its own."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from autodiff.engine.markers import as_seen
from autodiff.engine.modes import changed_mode, run
from autodiff.engine.node import Node, next_serial
from autodiff.engine.primitive import Primitive
from autodiff.engine.traces import Trace
from autodiff.errors import own_refusals
from autodiff.ops.casting import astype, fresh
from autodiff.ops.shapes import broadcast_to


def can_be_spelled_out(primitive: Primitive) -> bool:
    has_own_code = primitive.kind == "elementwise" and not (primitive.passes_on or type(primitive.compute) is np.ufunc)
    return has_own_code or primitive.definition is not None


def spelled_out(node: Node) -> Node | None:
    """By its primitive's `definition`. Failing that, an elementwise one is its own code, if that runs on nodes."""
    if (primitive := node.primitive) is None or not can_be_spelled_out(primitive):
        return None
    operands = list(map(as_seen, node.operands, node.seen[1:]))
    with changed_mode(no_grad=False, anomalies=None), np.errstate(all="ignore"):
        if primitive.definition:
            result = primitive.definition(*operands, **node.params)
        else:
            result = _own_code(primitive, operands, node.params)
        if not isinstance(result, Node):
            return None
        result = result if result.dtype == node.dtype else astype(result, node.dtype)
        return broadcast_to(result, node.shape).node


def _own_code(primitive: Primitive, operands: list[Any], params: Mapping[str, Any]) -> object:
    watch = Trace(since := next_serial(), captures=True)  # which refuses code that looks at the numbers
    with contextlib.suppress(Exception), own_refusals():
        result = run(functools.partial(primitive.compute, **params), map(fresh, operands), since, traces=(watch,))
        if not watch.checks and not any(node.primitive is primitive for node in watch.nodes):
            return result
    return None
