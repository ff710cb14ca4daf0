"""The NumPy back end: each stage is printed as a Python function, and that function is run."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from autodiff.compiler.backends import Frame
from autodiff.compiler.ir import Op, Program
from autodiff.compiler.numpy.printer import Code, Printer
from autodiff.engine.primitive import Function


class Printed:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions = [self._function(i) for i in range(len(program.stages))]

    def _function(self, index: int) -> Any:
        """Its text is made of our own names and of numbers alone. Everything else reaches it through `scope`."""
        program, stage = self.program, self.program.stages[index]
        scope: dict[str, Any] = {"np": np}

        def spell(op: Op, operands: list[Code], printer: Printer) -> str:
            if op in parameters:
                return parameters[op]
            name = f"k{len(scope)}"
            scope[name] = functools.partial(op.primitive.compute, **op.params) if op.primitive else op.value
            return f"{name}({', '.join(text for text, _ in operands)})" if op.primitive else name

        given = [*program.inputs, *stage.items, *program.borrowed, *program.constants]
        parameters = {op: f"a{i}" for i, op in enumerate(given)}
        printer = Printer(dict(parameters), spell, set())
        results = printer.write(program.steps[index], [*stage.outputs, *stage.updates.values()])
        body = [*printer.lines, f"return [{', '.join(results)}]"]
        exec(f"def stage({', '.join(parameters.values())}):\n    " + "\n    ".join(body), scope)
        return np.errstate(all="ignore")(scope["stage"])

    def frame(self, constants: list[np.ndarray], borrowed: Sequence[np.ndarray]) -> Frame:
        frame, program = Frame(), self.program
        frame.inputs = _places(program.inputs)
        frame.items = [_places(stage.items) for stage in program.stages]
        frame.outputs = [_places(stage.outputs) for stage in program.stages]
        place_of = dict(zip(program.inputs, frame.inputs))
        frame.run = [
            functools.partial(
                _run,
                function,
                [*frame.inputs, *items, *borrowed, *constants],
                [*outputs, *map(place_of.get, stage.updates)],
            )
            for function, stage, items, outputs in zip(self.functions, program.stages, frame.items, frame.outputs)
        ]
        return frame


def _places(ops: list[Op]) -> list[Any]:
    return [np.empty(op.shape, op.dtype) for op in ops]


def _run(function: Function, arguments: list[Any], places: list[Any]) -> int:
    store(places, function(*arguments))
    return 0


def store(places: list[Any], results: list[Any]) -> None:
    """All of the results or none: Ctrl-C cannot act inside `map`."""
    for place, result in zip(places, results):
        if getattr(result, "shape", ()) != place.shape:
            raise ValueError(
                f"A compiled step made an array of shape {np.shape(result)} where its first run made {place.shape}.\n"
                "Under jit, the shape of a custom operation's result must not depend on the numbers."
            )
    list(map(operator.setitem, places, itertools.repeat(...), results))
