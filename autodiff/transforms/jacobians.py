"""Whole Jacobians and Hessians: one backward sweep, batched over the rows of an identity matrix."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autodiff import ops, tree
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import dtype_of, shape_of
from autodiff.engine.primitive import Function
from autodiff.errors import LimitError, UnsupportedError, own_refusals
from autodiff.transforms.batching import Example
from autodiff.transforms.gradients import Argnums, Recording, record_call, zeros_like

MAX_ENTRIES = 250_000_000  # 2 GB in float64
_ENTRIES_AT_ONCE = 2_000_000  # in any one array of a batched sweep


def _rows(recording: Recording, which: int, as_graph: bool) -> list[Any]:
    """The Jacobian of one output by each input."""
    output = zeros_like(recording.outputs[which])
    size, shape = np.size(output), shape_of(output)
    if not shape:
        return recording.pull_back([1.0 if i == which else None for i in range(len(recording.outputs))], as_graph)

    def row(inputs: list[Any]) -> list[Any]:
        seeds = [inputs[0] if i == which else None for i in range(len(recording.outputs))]
        # The mask keeps an infinite slope in one row out of all the others.
        return recording.pull_back(seeds, as_graph=True, masks=[inputs[0] != 0] * len(seeds))

    example = Example(row, [np.asarray(output)])
    step = max(1, _ENTRIES_AT_ONCE // max(1, size, *(node.size for node in example.nodes)))
    chunks = []
    for start in range(0, max(size, 1), step):
        count = min(step, size - start)
        basis = np.eye(count, size, start, dtype_of(output)).reshape(count, *shape)
        chunks.append(example.replay([basis], as_graph))
    whole = chunks[0] if len(chunks) == 1 else [ops.concatenate(pieces) for pieces in zip(*chunks)]
    return [ops.reshape(block, shape + shape_of(x)) for block, x in zip(whole, recording.inputs)]


def _blocks(recording: Recording, as_graph: bool) -> list[list[Any]]:
    rows, columns = sum(map(np.size, recording.outputs)), sum(x.size for x in recording.inputs)
    if rows * columns > MAX_ENTRIES:
        raise LimitError(
            f"This Jacobian would have {rows:,} × {columns:,} entries, and the limit is {MAX_ENTRIES:,}.\n"
            "Multiply by it without forming it, with ad.jvp, ad.vjp or ad.hvp."
        )
    if rows > 2 * columns:
        try:
            with own_refusals():
                forward = recording.transposed()
                by_input = [_rows(forward, i, as_graph) for i in range(len(recording.inputs))]
        except UnsupportedError:
            pass  # a custom rule that cannot be differentiated only runs backward
        else:
            return [
                [ops.moveaxis(b[i], range(x.ndim), range(-x.ndim, 0)) for b, x in zip(by_input, recording.inputs)]
                for i in range(len(recording.outputs))
            ]
    return [_rows(recording, i, as_graph) for i in range(len(recording.outputs))]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Each output's derivative by each input. Its shape is the output's, then the input's.

    >>> ad.jacobian(lambda x: x * x[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @functools.wraps(f, updated=())
    def jacobian_of_f(*args: object, **kwargs: object) -> Any:
        recording = record_call(f, argnums, args, kwargs)
        boundary = recording.boundary
        if current_mode().anomalies is not None:  # the batched sweep is a replay, which `detect_anomaly` cannot follow
            recording.pull_back([zeros_like(y) + 1 for y in recording.outputs], as_graph=False)
        with changed_mode(anomalies=None):
            blocks = _blocks(recording, boundary.needs_graph())
        rows = [tree.unflatten(recording.input_structure, boundary.hand_back(row)) for row in blocks]
        return tree.unflatten(recording.output_structure, rows)

    return jacobian_of_f


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives. Their shape is the output's, then the input's twice.

    >>> ad.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    return jacobian(jacobian(f, argnums), argnums)
