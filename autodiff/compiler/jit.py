"""`jit`: trace a function once for each kind of arguments, and run the compiled graph from then on."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.compiler.backends import check_backend
from autodiff.compiler.calling import BUSY, OTHER_ARGUMENTS, Miss
from autodiff.compiler.specialisation import Version
from autodiff.compiler.updates import run_step
from autodiff.engine import operands
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, value_of
from autodiff.engine.primitive import Function

_MOST_VERSIONS = 64  # kept for one function


def jit(f: Function, backend: str = "native", *, updates: bool = False, as_data: bool = False) -> Function:
    """`f`, compiled to machine code, or to NumPy calls with `backend="numpy"`. It gives what `f` would.

    `f` is traced once for each kind of arguments, and again when something that it names has changed. Nodes that it
    captures are read afresh on each call. With `updates`, `f` returns its result and a dict from nodes to their next
    values, which the compiled function sets. With `as_data`, lists, nodes and data frames reach `f` as arrays.

    >>> slope = ad.jit(ad.grad(lambda x: np.sum(x**3)))
    >>> slope(np.array([1.0, 2.0]))
    array([ 3., 12.])
    """
    check_backend(backend)
    versions = _Versions(f, backend, updates, as_data)

    @functools.wraps(f, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        mode = current_mode()
        if mode.traces or mode.differentiating or mode.lines is not None:
            return versions.uncompiled(*args, **kwargs)  # whoever is watching needs to see each operation
        latest = versions.latest
        if not kwargs and type(result := latest(args)) is not Miss:
            return result
        return versions.call(args, kwargs)

    return call


class _Versions:
    """The entries of one function, by the kind of their arguments. One kind has several if threads needed them."""

    def __init__(self, f: Function, backend: str, updates: bool, as_data: bool) -> None:
        self.f, self.backend, self.updates, self.as_data = f, backend, updates, as_data
        self.uncompiled = functools.partial(run_step, f) if updates else f
        self.entries: dict[Any, list[Any]] = {}
        self.latest: Any = lambda args: OTHER_ARGUMENTS

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self.as_data:
            args = tuple(value_of(operands.as_data(x)) for x in args)
        # An entry takes one tuple. Keywords follow the other arguments in it.
        leaves, structure = tree.flatten((*args, *kwargs.values()))
        if any(isinstance(x, Node) for x in leaves):
            return self.uncompiled(*args, **kwargs)
        leaves = [operands.as_operand(x) if _is_array_like(x) else x for x in leaves]
        arguments, keywords = tree.unflatten(structure, leaves), tuple(kwargs)

        key = keywords, structure, tuple(map(_kind, leaves))
        busy = []
        for entry in self.entries.get(key, []):
            if type(result := entry(arguments)) is not Miss:
                self._note_latest(entry, keywords)
                return result
            if result is BUSY:
                busy.append(entry)

        f = _with_keywords(self.f, keywords) if keywords else self.f
        version = Version(f, leaves, structure, list(map(_varies, leaves)), self.updates)
        entry = version.compiled(self.backend)
        result = entry(arguments)
        if version.is_repeatable:
            self._keep(key, [*busy, entry])
            self._note_latest(entry, keywords)
        return self.uncompiled(*args, **kwargs) if type(result) is Miss else result

    def _keep(self, key: Any, entries: list[Any]) -> None:
        # A new dict, since another thread may be reading the old one.
        others = [pair for pair in list(self.entries.items()) if pair[0] != key]
        self.entries = dict([*others, (key, entries)][-_MOST_VERSIONS:])

    def _note_latest(self, entry: Any, keywords: tuple[str, ...]) -> None:
        if not keywords:
            self.latest = entry


def _with_keywords(f: Function, keywords: tuple[str, ...]) -> Function:
    """`f`, taking the values of `keywords` as its last arguments."""

    @functools.wraps(f, updated=())
    def call(*arguments: Any) -> Any:
        return f(*arguments[: -len(keywords)], **dict(zip(keywords, arguments[-len(keywords) :])))

    return call


def _varies(x: Any) -> bool:
    """Whether compiled code reads this argument on each call. Others are settings, and are built into it."""
    return type(x) is float or (isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fiub")


def _kind(x: Any) -> Any:
    if _varies(x):
        return type(x), getattr(x, "shape", ()), getattr(x, "dtype", None)
    return type(x), x if type(x) in (int, str, bool) else id(x)


def _is_array_like(x: Any) -> bool:
    """A memory map, say, which becomes an array, or a data frame, which is refused."""
    return hasattr(x, "__array__") and type(x) is not np.ndarray and not isinstance(x, np.generic | type)
