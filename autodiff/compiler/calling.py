"""The way into a compiled function: check that it still applies, load the numbers, run it, and collect the results.

A small compiled step takes less time than one Python function call, so all this is printed as a single function
without loops. Its text is made of our own names alone; users' objects reach it through its scope.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.compiler.backends import Frame
from autodiff.compiler.updates import locks_for
from autodiff.engine.node import Node
from autodiff.transforms.tracing import overlap


class Miss:
    """Why an entry did not run."""


OTHER_ARGUMENTS, STALE, BUSY, FAILED = Miss(), Miss(), Miss(), Miss()


class Entry:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.scope: dict[str, Any] = {"frame": frame}  # which owns the machine code and its memory
        self._names: dict[int, str] = {}
        self.fits: list[str] = []  # conditions on the arguments
        self.fresh: list[str] = []  # conditions on what the function captured
        self.before: list[str] = []
        self.after: list[str] = []
        self.writes: list[str] = []  # into the arguments
        self.leaves: list[str] = []
        self.updated: list[Node] = []

    def refer(self, x: object) -> str:
        name = self._names.setdefault(id(x), f"k{len(self.scope)}")
        self.scope[name] = x
        return name

    def unpack(self, path: str, structure: tree.Structure) -> None:
        """Check how the arguments are nested, and give each leaf a name."""
        if structure is None:
            self.leaves.append(path)
            return
        kind, keys, children = structure
        same = f"len({path}) == {len(children)}" if keys is None else f"tuple({path}) == {self.refer(keys)}"
        self.fits.append(same if path == "args" else f"type({path}) is {self.refer(kind)} and {same}")
        for i, child in enumerate(children):
            self.unpack(f"{path}[{i if keys is None else self.refer(keys[i])}]", child)

    def take(self, path: str, example: Any, place: np.ndarray, by_layout: bool) -> None:
        """An argument that the program reads. Which of its views see a write depends on its layout."""
        name = f"a{len(self.fits)}"
        self.fits.append(f"type({name} := {path}) is {self.refer(type(example))}")
        if isinstance(example, np.ndarray):
            dtype = self.refer((example.dtype,))  # `in` tries identity first, which is quicker than `==`
            self.fits.append(f"{name}.shape == {example.shape} and {name}.dtype in {dtype}")
            self.fits += [f"{name}.strides == {example.strides}"] * by_layout
        self.before.append(f"{self._cell(place, example)} = {name}")

    def write_back(self, path: str, place: np.ndarray, reached: list[Any]) -> None:
        """An argument that the function writes into, and that no other array of its may overlap."""
        others = ", ".join([*(other for other in self.leaves if other != path), *map(self.refer, reached)])
        self.fits.append(f"{path}.flags.writeable and not any({self.refer(overlap)}({path}, x) for x in [{others}])")
        self.writes.append(f"{path}[...] = {self.refer(place)}")

    def expect(self, path: str, setting: object) -> None:
        """An argument that is built into the program."""
        name = self.refer(setting)
        is_plain = type(setting) in (int, str, bool)
        self.fits.append(f"type({path}) is type({name}) and {path} == {name}" if is_plain else f"{path} is {name}")

    def _cell(self, place: Any, example: Any) -> str:
        """Where a number goes. A memory view is the quicker way to one Python number."""
        if type(example) in (float, int, bool):
            return f"{self.refer(memoryview(place.reshape(1)).cast('B').cast(place.dtype.char))}[0]"
        return f"{self.refer(place)}[...]"

    def capture(self, x: Any, place: np.ndarray, updated: bool) -> None:
        """A `Value` or `Tensor` that the program reads."""
        name = self.refer(x) + ".node" * x.is_array
        cell = self._cell(place, x.value)
        self.fresh.append(f"{'' if x.requires_grad else 'not '}{name}.requires_grad")
        self.updated += [x] * updated
        if not x.is_array:
            self.before.append(f"{cell} = {name}.value")
            self.after += [f"{name}.value = {cell}"] * updated
        elif updated:
            # The node's numbers live in the frame from now on, so a step copies nothing in or out.
            home = self.refer(place)
            self.before.append(f"if (n := {name}).value is not {home}: {cell} = n.value; n.assign({home}, 'compiler')")
        else:
            loaded = self.refer([None])  # an array that nobody can write into needs loading only once
            load = f"{cell} = n.value; {loaded}[0] = None if n.writer else n.value"
            self.before.append(f"if (n := {name}).value is not {loaded}[0] or n.writer: {load}")

    def read(self, place: np.ndarray, example: Any) -> str:
        """An expression for one result, as a new object of the kind that the plain function gives."""
        if type(example) in (float, int, bool):
            return self._cell(place, example)
        if not isinstance(example, np.ndarray):
            return f"{self.refer(place)}[()]"
        return self.refer(place) + (".copy()" if example.dtype.isnative else f".astype({self.refer(example.dtype)})")

    def pack(self, structure: tree.Structure, results: Iterator[str]) -> str:
        """An expression that nests the results."""
        if structure is None:
            return next(results)
        kind, keys, children = structure
        parts = [self.pack(child, results) for child in children]
        if keys is not None:
            return "{" + "".join(f"{self.refer(key)}: {part}, " for key, part in zip(keys, parts)) + "}"
        listed = "".join(f"{part}, " for part in parts)
        if hasattr(kind, "_fields"):
            return f"{self.refer(kind)}({listed})"
        return f"({listed})" if kind is tuple else f"{self.refer(kind)}([{listed}])"

    def function(self, result: str) -> Any:
        lines = [
            *(f"if not ({condition}): return {self.refer(OTHER_ARGUMENTS)}" for condition in self.fits),
            "try:",
            *(f"    if not ({condition}): return {self.refer(STALE)}" for condition in self.fresh or ["True"]),
            f"except Exception: return {self.refer(STALE)}",
        ]
        failed = f"return {self.refer(FAILED)}"
        steps = ["try:", f"    if {self.refer(self.frame.run[0])}(): {failed}", f"except Exception: {failed}"]
        # Ctrl-C acts just after the run, which has updated the arrays by then. The single numbers have to follow.
        steps += ["finally:", *_indented(self.after)] if self.after else []
        body = _indented([*self.before, *steps, *self.writes, f"return {result}"])
        if self.updated:  # threads take turns, or one's step would undo the other's
            lines += [f"with {', '.join(map(self.refer, locks_for(self.updated)))}:", *body]
        else:  # a thread that finds the frame in use gets one of its own
            lock = threading.Lock()
            lines += [f"if not {self.refer(lock.acquire)}(False): return {self.refer(BUSY)}", "try:", *body]
            lines += [f"finally: {self.refer(lock.release)}()"]
        exec("\n".join(["def entry(args):", *_indented(lines)]), self.scope)
        return self.scope["entry"]


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
