"""Noticing that a function's captured state has changed, as when the function counts its own calls."""

from __future__ import annotations

import dis
import functools
import operator
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from autodiff.guards.captures import ABSENT, MAX_CAPTURED_ENTRIES, Captures


def fingerprint(array: Any) -> Any:
    """Equal for as long as an array, or something that converts to one, holds the same."""
    numbers = np.asarray(array)
    # A table of mixed columns boxes its numbers anew each time, so their addresses say nothing.
    is_boxed = numbers.dtype == object and numbers is not array
    return numbers.shape, repr(numbers.tolist()) if is_boxed else numbers.tobytes()


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


class Snapshot:
    def __init__(self, captures: Captures) -> None:
        self.captures = captures
        self.items = [(scope, key, scope.get(key, ABSENT)) for scope, key, _ in captures.items]
        self.attributes = [(owner, name, getattr(owner, name, ABSENT)) for owner, name, _ in captures.attributes]
        self.containers = [(container, _contents(container)) for container in captures.containers]
        self.arrays = [
            (array, fingerprint(array)) for array in captures.arrays if np.size(array) <= MAX_CAPTURED_ENTRIES
        ]

    def is_out_of_date(self) -> bool:
        """Whether something that the code reads has changed since. A tally or a log is only written, and may."""
        changed = set(self._changed_variables())
        if not changed:
            return False
        codes = self.captures.codes
        named = self.captures.users_names.union(*(code.co_freevars for code in codes))
        # Only where the user's code reaches a variable by its name can that code show that it is never read.
        return not changed <= named or any(changed & _names_read(code) for code in codes)

    def _changed_variables(self) -> Iterator[str]:
        variables = self.captures.variables
        yield from (key for scope, key, value in self.items if scope.get(key, ABSENT) is not value)
        for owner, name, value in self.attributes:
            if getattr(owner, name, ABSENT) is not value:
                yield from variables[id(owner)] if name == "cell_contents" else [name]
        for container, before in self.containers:
            now = _contents(container)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                yield from variables[id(container)]
        for array, before in self.arrays:
            if fingerprint(array) != before:
                yield from variables[id(array)]
        for iterator in self.captures.iterators:  # to use one is to change it
            yield from variables[id(iterator)]


def _writes(instruction: dis.Instruction) -> bool:
    if instruction.opname == "BINARY_OP":
        return instruction.argrepr.endswith("=")
    if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return instruction.argval in ("append", "extend", "add")
    return instruction.opname in ("STORE_SUBSCR", "STORE_ATTR")


@functools.lru_cache(maxsize=256)
def _names_read(code: CodeType) -> frozenset[str]:
    """The names that `code` loads, other than as the `x` of `x += 1`, `x[i] = y` or `x.append(y)`."""

    def start(instruction: Any) -> Any:
        return instruction.positions.lineno, instruction.positions.col_offset

    instructions = list(dis.get_instructions(code))
    targets = {start(each) for each in instructions if _writes(each)}
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
    names = {each.argval for each in instructions if each.opname in loads and start(each) not in targets}
    return frozenset(names).union(*(_names_read(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
