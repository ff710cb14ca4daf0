"""A guard is one test that something is as it was. It is kept as text, so that `jit` can print it into its entry."""

from __future__ import annotations

import functools
import operator
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Set, Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_ENTRIES = 1_000_000  # in an array that is compared on each call
_MOST_UNROLLED = 32  # items of a list or a dict


class Guard(NamedTuple):
    variable: str  # as the user would write it
    test: str  # an expression, with {0}, {1} and so on for the objects
    objects: tuple[object, ...]  # and any more that must stay alive, so that no other object gets their `id`

    def key(self) -> tuple[object, ...]:
        """The same for two guards that test the same."""
        return self.test, *((x,) if type(x) in (str, int, frozenset) else id(x) for x in self.objects)

    def holds(self) -> bool:
        try:
            return _as_function(self.test, len(self.objects))(*self.objects)
        except Exception:  # what it reads is gone
            return False


@functools.cache
def _as_function(test: str, count: int) -> Callable[..., bool]:
    names = [f"x{i}" for i in range(count)]
    function: Callable[..., bool] = eval(f"lambda {', '.join(names)}: {test.format(*names)}")
    return function


def same_item(variable: str, scope: object, key: object, value: object) -> Guard:
    return Guard(variable, "{0}[{1}] is {2}", (scope, key, value))


def same_attribute(variable: str, owner: object, name: str) -> Guard:
    """`name` is one of Python's own. Users' names and objects reach the text only as objects."""
    return Guard(variable, f"{{0}}.{name} is {{1}}", (owner, getattr(owner, name)))


def same_length(variable: str, container: Sized) -> Guard:
    return Guard(variable, "len({0}) == {1}", (container, len(container)))


def still_absent(variable: str, scope: Mapping[str, object], names: Set[str]) -> Iterator[Guard]:
    absent = frozenset(names - scope.keys())
    if len(absent) < 4:
        yield from (Guard(variable, "{0} not in {1}", (name, scope)) for name in absent)
    else:
        yield Guard(variable, "{0}.keys().isdisjoint({1})", (scope, absent))


def same_reading(variable: str, read: Callable[..., object], x: object) -> Guard:
    return Guard(variable, "{0}({1}) == {2}", (read, x, read(x)))


def same_items(variable: str, container: Collection[object]) -> Iterator[Guard]:
    is_short = len(container) < _MOST_UNROLLED
    if type(container) is dict and container and is_short:  # a loop over it sees the order of its keys too
        yield Guard(variable, "[*{0}] == {1}", (container, list(container)))
        yield from (same_item(variable, container, key, item) for key, item in container.items())
        return
    yield same_length(variable, container)
    if is_short and (type(container) is list or not container):
        yield from (same_item(variable, container, i, item) for i, item in enumerate(container))
    else:
        for view in [container, container.values()] if isinstance(container, dict) else [container]:
            yield Guard(variable, "all(map({0}, {1}, {2}))", (operator.is_, view, list(view)))


def same_numbers(variable: str, array: NDArray[np.generic]) -> Iterator[Guard]:
    yield Guard(variable, "{0}.shape == {1} and {0}.dtype is {2}", (array, array.shape, array.dtype))
    if array.size <= MOST_ENTRIES:
        yield Guard(variable, "{0}.tobytes() == {1}", (array, array.tobytes()))
    elif array.flags.writeable:  # a file that is mapped for reading may be larger than memory
        yield same_reading(variable, lambda array: zlib.crc32(array.ravel("K")), array)
