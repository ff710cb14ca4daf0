"""What a back end provides: a program bound to memory, ready to run."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
from collections.abc import Callable, Sequence

import numpy as np

from autodiff.compiler.ir import Program

BACKENDS = ("native", "numpy")
Streams = Sequence[Sequence[np.ndarray]]  # by stage, then by item or output: an array with one row for each call


class Frame:
    """Fill `inputs` and a stage's `items`, call its entry in `run`, and read its `outputs` before the next call.

    A run raises, or gives a status other than 0 for `fail` to explain, before it updates anything. Otherwise it leaves
    all the updated inputs in `inputs`, even if Ctrl-C comes in between.
    """

    inputs: list[np.ndarray]
    items: list[list[np.ndarray]]
    outputs: list[list[np.ndarray]]
    run: list[Callable[[], int]]

    def fail(self, stage: int) -> None:
        raise NotImplementedError

    def loop(self, rounds: int, repeats: Sequence[int], items: Streams, outputs: Streams) -> None:
        """`rounds` times over, run each stage its number of `repeats`."""
        for first in range(rounds):
            for stage, count in enumerate(repeats):
                for row in range(first * count, (first + 1) * count):
                    for place, stream in zip(self.items[stage], items[stage]):
                        place[...] = stream[row]
                    if self.run[stage]():
                        self.fail(stage)
                    for place, stream in zip(self.outputs[stage], outputs[stage]):
                        stream[row] = place


def check_backend(backend: str, choices: Sequence[str] = BACKENDS) -> None:
    if backend not in choices:
        raise ValueError(f"There is no back end {backend!r}. Choose one of: {', '.join(choices)}.")


def frame_for(program: Program, backend: str, borrowed: Sequence[np.ndarray] = ()) -> Frame:
    constants = [np.asarray(op.value) for op in program.constants]
    return _compiled(program, backend)(constants, borrowed)


@functools.lru_cache(maxsize=64)
def _compiled(program: Program, backend: str) -> Callable[[list[np.ndarray], Sequence[np.ndarray]], Frame]:
    if backend == "native" and importlib.util.find_spec("llvmlite"):
        from autodiff.compiler.native.executable import Executable
        from autodiff.compiler.native.llvm import TooMuchCode

        with contextlib.suppress(TooMuchCode):
            return Executable(program).frame
    from autodiff.compiler.numpy.backend import Printed

    return Printed(program).frame
