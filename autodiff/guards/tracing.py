"""The guards of one trace: what it depends on, what it changed, and when it has to be refused."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.node import Node
from autodiff.errors import LimitError, TraceError
from autodiff.guards import outside
from autodiff.guards.guard import MOST_ENTRIES
from autodiff.guards.reach import UNCOMPARABLE, Reach

T = TypeVar("T")

_CHANGES = "changes from call to call"
_FIXES = {
    outside.RANDOM: "Draw them outside the function, and pass them as an argument.",
    outside.SYSTEM: "Read it outside the function, and pass the value as an argument.",
    outside.BY_TEXT: "Name the variable in the code, keep it in a dict, or pass it as an argument.",
    UNCOMPARABLE: "Use it outside the function and pass the value as an argument, or call it in an ad.custom_op.",
    _CHANGES: "Make the values outside the function, and pass them as an argument.",
}


class Guards:
    """What a traced function depends on. It is filled in when the `guarding` block ends."""

    changed: list[str]  # the variables that the trace changed, or may have; if any, it serves that call only
    nodes: list[Node]  # that the function can reach
    arrays: list[NDArray[np.generic]]  # likewise
    reach: Reach

    def __init__(self, who: str) -> None:
        self.who = who
        self.faults: dict[str, str] = {}

    def refusal(self, *variables: str) -> TraceError:
        fault = self.faults.get(variables[0], _CHANGES)
        named = " or ".join(f"`{name}`" for name in variables if self.faults.get(name, _CHANGES) == fault)
        return TraceError(
            f"This function uses {named}, which {fault}, and {self.who} would replay what it gave the first time.\n"
            + _FIXES[fault]
        )

    def require_known(self) -> None:
        """Refuse a function that depends on something that cannot be compared."""
        if self.faults:
            raise self.refusal(*self.faults)

    def hold(self) -> bool:
        """Whether all is as the trace left it."""
        return all(guard.holds() for guard in self.reach.guards)

    def conditions(self, refer: Callable[[object], str]) -> list[str]:
        """`hold` as expressions, given a name for each object. One that raises an `Exception` does not hold."""
        for variable in self.reach.too_large:
            raise LimitError(
                f"This function names `{variable}` from outside. jit compares such arrays on each call, up to "
                f"{MOST_ENTRIES:,} entries.\nPass it as an argument."
            )
        guards = [] if self.changed else self.reach.guards  # a trace that serves one call has nothing to check
        return [guard.test.format(*map(refer, guard.objects)) for guard in guards]


@contextlib.contextmanager
def guarding(f: object, who: str, *others: object) -> Iterator[Guards]:
    """A block that traces `f`, which may also use `others`. `who` would replay the trace, and is named in errors."""
    guards, before = Guards(who), Reach(f, *others)
    generators = list(before.generators)
    if before.may_draw:  # only then, since other threads draw from these too
        generators += zip(("random", "np.random"), outside.global_generators())
    states, module_count = [outside.state_of(x) for _, x in generators], len(sys.modules)

    with outside.watching(guards.faults) if before.needs_watching else contextlib.nullcontext():
        yield guards

    drawn = {name: outside.RANDOM for (name, x), state in zip(generators, states) if outside.state_of(x) != state}
    guards.faults = drawn | guards.faults
    for variable, fault in guards.faults.items():
        if fault == outside.RANDOM:
            raise guards.refusal(variable)

    changed = [guard.variable for guard in before.guards if not guard.holds()]
    after = Reach(f, *others) if changed or len(sys.modules) != module_count else before
    if not changed and (len(after.guards), after.libraries) != (len(before.guards), before.libraries):
        changed = ["a module that it imports"]  # which was not there to be looked at beforehand
    guards.faults |= after.faults
    guards.changed = list(dict.fromkeys([*changed, *before.iterators, *after.iterators, *guards.faults]))
    guards.reach, guards.nodes, guards.arrays = after, after.nodes, after.arrays


def traced_for_all(
    trace: Callable[[], T], alike: Callable[[T, T], bool], count: int, f: object, who: str, *others: object
) -> T:
    """One `trace()` of `f` that stands for `count` calls in a row.

    A function that changes something may only be filling a cache or keeping a log. Nothing short of making the calls
    can tell, so it is traced again until it stops changing things, or else once for each call.
    """
    with guarding(f, who, *others) as guards:
        first = trace()
    if not guards.changed or count < 2:
        return first
    with guarding(f, who, *others) as again:
        second = trace()
    if alike(first, second) and (not again.changed or all(alike(first, trace()) for _ in range(count - 2))):
        return first
    culprits = again if again.changed else guards
    raise culprits.refusal(*culprits.changed)
