"""`Loop`: steps that update nodes, run many times over without coming back to Python in between."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from autodiff.compiler.backends import BACKENDS, Frame, Streams, check_backend, frame_for
from autodiff.compiler.ir import in_native_order
from autodiff.compiler.trace import Tracer
from autodiff.compiler.updates import run_step
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import assign_all
from autodiff.engine.primitive import Function
from autodiff.engine.types import ArrayLike
from autodiff.errors import Refusal, TraceError, own_refusals
from autodiff.guards import Guards, guarding

_LONGEST_CALL_SECONDS = 0.1  # machine code cannot be interrupted
_STEPS_AT_FIRST = 256


class Loop:
    """Rounds of `stages`. A stage is a function, and how many times in a row each round calls it.

    The function takes the `shared` arrays, which are never copied, and then one item from each of its streams. It
    returns a list of outputs, and a dict from nodes to their next values. A function that cannot be traced, because it
    branches on its numbers, draws random ones or keeps count of its calls, is run as it is, and `backend` then says
    "eager". `deterministic` promises that the functions draw nothing and that no variable of theirs changes, which
    saves the millisecond that it takes to find out.

    >>> total = Value(0.0)
    >>> loop = ad.Loop([(lambda x: ([total + x], {total: total + x}), 2)])
    >>> loop.run(2, [[np.array([[1.0, 2.0], [3.0, 4.0]])]])
    [[array([[ 1.,  3.],
           [ 6., 10.]])]]
    """

    def __init__(
        self,
        stages: Sequence[tuple[Function, int]],
        shared: Sequence[ArrayLike] = (),
        backend: str = "native",
        deterministic: bool = False,
    ) -> None:
        check_backend(backend, (*BACKENDS, "eager"))
        self.functions, self.repeats = [f for f, _ in stages], [count for _, count in stages]
        self.shared = [_readable(array) for array in shared]
        self.backend = backend if current_mode().anomalies is None else "eager"
        self.deterministic = deterministic
        self._frame: Frame | None = None
        self._guards: Guards | None = None  # on what the functions named when they were traced
        self._captured: list[tuple[Any, bool]] = []  # the frame's inputs, and whether each is updated
        self._tracked: list[bool] = []  # whether each of those required a gradient
        self._loaded: dict[Node, Any] = {}  # the values that the frame holds already
        self._steps_at_once = _STEPS_AT_FIRST

    def run(self, rounds: int, streams: Streams) -> Streams:
        """Streams and outputs are listed by stage, and each has the shape (rounds, repeats, ...)."""
        items = [[_rows(s, rounds, count) for s in stage] for stage, count in zip(streams, self.repeats, strict=True)]
        if self.backend != "eager" and self._is_stale():
            try:
                with own_refusals():
                    self._frame = self._compile(items)
            except Refusal:
                self._frame, self.backend = None, "eager"
        outputs = self._run_compiled(self._frame, rounds, items) if self._frame else self._run_eagerly(rounds, items)
        return [[y.reshape(rounds, count, *y.shape[1:]) for y in ys] for ys, count in zip(outputs, self.repeats)]

    def _is_stale(self) -> bool:
        if self._frame is None or self._tracked != [node.requires_grad for node, _ in self._captured]:
            return True
        return self._guards is not None and not self._guards.hold()

    def _compile(self, items: Streams, tries: int = 2) -> Frame:
        tracer = Tracer(self.shared)
        if self.deterministic:
            updated = self._trace(tracer, items)
        else:
            with guarding(self.functions[0], "a loop", *self.functions[1:]) as guards:
                updated = self._trace(tracer, items)
            guards.require_known()
            if guards.changed:
                if tries > 1:  # the first call may only have set things up
                    return self._compile(items, tries - 1)
                raise TraceError(f"These functions change {', '.join(guards.changed)}.")
            self._guards = guards
        self._tracked = [x.requires_grad for x in tracer.captured.values()]
        self._captured, self._loaded = [(x, x in updated) for x in tracer.captured.values()], {}
        return frame_for(tracer.program(loops=True), self.backend, self.shared)

    def _trace(self, tracer: Tracer, items: Streams) -> set[Node]:
        """Add a stage for each function, and return the nodes that they update."""
        updated: set[Node] = set()
        for function, streams in zip(self.functions, items):
            placeholders = [tracer.placeholder(_item(stream[0])) for stream in streams]
            graph = tracer.run(lambda variables, f=function: f(*variables), [*tracer.borrowed, *placeholders])
            if graph.written or tracer.trace.has_raised:
                raise TraceError("This function writes into its arguments, or catches an error.")
            outputs, updates = graph.result
            tracer.add_stage(placeholders, [as_operand(y) for y in outputs], updates)
            updated.update(updates)
        return updated

    def _run_compiled(self, frame: Frame, rounds: int, items: Streams) -> Streams:
        given = [[(stream.shape[1:], stream.dtype) for stream in streams] for streams in items]
        if given != [[(place.shape, place.dtype) for place in places] for places in frame.items]:
            raise ValueError("These streams differ in shape or type from the loop's first ones. Make a new Loop.")
        outputs = [
            [np.empty((rounds * count, *place.shape), place.dtype) for place in places]
            for places, count in zip(frame.outputs, self.repeats)
        ]
        loaded, self._loaded = self._loaded, {}
        for (node, _), place in zip(self._captured, frame.inputs):
            if node.writer or node.value is not loaded.get(node):
                place[...] = node.value
        self._run_in_pieces(frame, rounds, items, outputs)
        assign_all({node: place.copy() for (node, updated), place in zip(self._captured, frame.inputs) if updated})
        self._loaded = {node: node.value for node, _ in self._captured if not node.writer}
        return outputs

    def _run_in_pieces(self, frame: Frame, rounds: int, items: Streams, outputs: Streams) -> None:
        """Come back to Python often enough for Ctrl-C."""
        done = [0] * len(self.repeats)  # calls of each stage
        while (left := rounds - done[-1] // self.repeats[-1]) > 0:
            count, repeats = self._next_call(done, left)
            started = time.perf_counter()
            frame.loop(count, repeats, _without(items, done), _without(outputs, done))
            speed = count * sum(repeats) / (time.perf_counter() - started + 1e-7)
            self._steps_at_once = max(1, int(speed * _LONGEST_CALL_SECONDS))
            done = [calls + count * more for calls, more in zip(done, repeats)]

    def _next_call(self, done: list[int], rounds_left: int) -> tuple[int, list[int]]:
        """Whole rounds if they fit into one call, else a part of one stage."""
        finished = done[-1] // self.repeats[-1]
        due = [(finished + 1) * count - calls for count, calls in zip(self.repeats, done)]
        if due == self.repeats and sum(due) <= self._steps_at_once:
            return min(rounds_left, self._steps_at_once // sum(due)), due
        stage = next(i for i, count in enumerate(due) if count)
        return 1, [min(count, self._steps_at_once) if i == stage else 0 for i, count in enumerate(due)]

    @np.errstate(all="ignore")
    def _run_eagerly(self, rounds: int, items: Streams) -> Streams:
        found: list[list[Any]] = [[] for _ in self.functions]
        for _ in range(rounds):
            for function, count, streams, rows in zip(self.functions, self.repeats, items, found):
                for row in range(len(rows), len(rows) + count):
                    rows.append(run_step(function, *self.shared, *(_item(stream[row]) for stream in streams)))
        return [[np.array(column) for column in zip(*rows)] for rows in found]


def _without(streams: Streams, done: list[int]) -> Streams:
    return [[stream[first:] for stream in stage] for stage, first in zip(streams, done)]


def _readable(array: ArrayLike) -> np.ndarray:
    """As machine code reads it, which usually takes no copy."""
    array = np.asarray(as_operand(array))
    return np.require(array, in_native_order(array.dtype), ["C", "A"])


def _rows(stream: np.ndarray, rounds: int, repeats: int) -> np.ndarray:
    if stream.shape[:2] != (rounds, repeats) or min(rounds, repeats) < 1:
        raise ValueError(f"A stream has shape {stream.shape}. Start it with {rounds} rounds and {repeats} repeats.")
    return _readable(stream).reshape(rounds * repeats, *stream.shape[2:])


def _item(row: Any) -> Any:
    """A lone float is a Python float, which takes on the type of the arrays that it meets."""
    return float(row) if type(row) is np.float64 else row
