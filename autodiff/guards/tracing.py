"""The guards of one trace."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from autodiff.engine.node import Node
from autodiff.errors import LimitError, TraceError
from autodiff.guards.captures import ABSENT, MAX_CAPTURED_ENTRIES, Captures, refusing_random_draws
from autodiff.guards.snapshot import Snapshot, fingerprint

T = TypeVar("T")
_PYTHONS_OWN_ATTRIBUTES = ("cell_contents", "__code__", "__defaults__")


class Guards:
    """What a traced function depends on. It is filled in when the `guarding` block ends."""

    changed: list[str]  # the variables that the trace changed, or may have; if any, it serves that call only
    nodes: list[Node]  # that the function can reach
    arrays: list[Any]  # likewise
    captures: Captures
    snapshot: Snapshot

    def require_known(self) -> None:
        """Refuse a function that depends on something that cannot be compared."""

    def hold(self) -> bool:
        """Whether all is as the trace left it."""
        return not self.snapshot.is_out_of_date()

    def conditions(self, refer: Callable[[object], str]) -> list[str]:
        """`hold` as expressions, given a name for each object. One that raises an `Exception` does not hold."""
        self.refer = refer
        self.fresh: list[str] = []
        self.watch(self.captures)
        return self.fresh

    def watch(self, captures: Captures) -> None:
        items = {(id(scope), key): (scope, key, value) for scope, key, value in captures.items}
        for scope, key, value in items.values():
            where, key = self.refer(scope), self.refer(key)
            self.fresh.append(f"{key} not in {where}" if value is ABSENT else f"{where}[{key}] is {self.refer(value)}")
        for owner, name, value in captures.attributes:
            where = self.refer(owner)
            read = f"{where}.{name}" if name in _PYTHONS_OWN_ATTRIBUTES else f"getattr({where}, {self.refer(name)})"
            self.fresh.append(f"{read} is {self.refer(value)}")
        for container in captures.containers:
            self._watch_container(container)
        for array in captures.arrays:
            self._watch_array(array)

    def _watch_container(self, container: Any) -> None:
        name = self.refer(container)
        self.fresh.append(f"len({name}) == {len(container)}")
        if type(container) in (list, dict) and len(container) < 32:
            pairs = container.items() if type(container) is dict else enumerate(container)
            if type(container) is dict and len(container) > 1:  # a loop over it sees the order too
                self.fresh.append(f"[*{name}] == {self.refer(list(container))}")
            self.fresh += [f"{name}[{self.refer(key)}] is {self.refer(item)}" for key, item in pairs]
            return
        for view in [container, container.values()] if isinstance(container, dict) else [container]:
            self.fresh.append(f"all(map({self.refer(operator.is_)}, {self.refer(view)}, {self.refer(list(view))}))")

    def _watch_array(self, array: Any) -> None:
        numbers = np.asarray(array)
        if numbers.size > MAX_CAPTURED_ENTRIES:
            raise LimitError(
                f"This function names an array of shape {numbers.shape} from outside. jit compares such arrays on each "
                f"call, up to {MAX_CAPTURED_ENTRIES:,} entries.\nPass it as an argument."
            )
        name, (shape, contents) = self.refer(array), fingerprint(array)
        if numbers is array:  # the same test, without the cost of a call
            self.fresh.append(f"{name}.shape == {shape} and {name}.tobytes() == {self.refer(contents)}")
        else:
            self.fresh.append(f"{self.refer(fingerprint)}({name}) == {self.refer((shape, contents))}")


@contextlib.contextmanager
def guarding(f: object, who: str, *others: object) -> Iterator[Guards]:
    """A block that traces `f`, which may also use `others`. `who` would replay the trace, and is named in errors."""
    guards = Guards()
    with refusing_random_draws(f, who, *others) as captures:
        before = Snapshot(captures)
        yield guards
    guards.changed = sorted(set(before._changed_variables())) if before.is_out_of_date() else []
    guards.captures = captures = Captures(f, *others)  # anew, since the first call may have set things up
    guards.nodes, guards.arrays, guards.snapshot = captures.nodes, captures.arrays, Snapshot(captures)


def traced_for_all(
    trace: Callable[[], T], alike: Callable[[T, T], bool], count: int, f: object, who: str, *others: object
) -> T:
    """One `trace()` of `f` that stands for `count` calls in a row."""
    with guarding(f, who, *others) as guards:
        first = trace()
    if guards.changed and not all(alike(first, trace()) for _ in range(count - 1)):
        raise TraceError(
            f"This function changes `{guards.changed[0]}` and reads it, and {who} would replay its first call.\n"
            "Make the values outside the function, and pass them as an argument."
        )
    return first
