"""`jit`: trace a function once for each kind of arguments, and run the compiled graph from then on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, Literal, overload

import numpy as np

from autodiff import tree
from autodiff.compiler.backends import check_backend
from autodiff.compiler.calling import FAILED, OTHER_ARGUMENTS, STALE, Miss
from autodiff.compiler.specialisation import Specialisation
from autodiff.compiler.updates import run_step
from autodiff.engine import operands
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function
from autodiff.engine.types import P, R
from autodiff.transforms.boundary import plain

_MOST_KINDS = 64  # of arguments, kept for one function
_MOST_INTEGERS = 16  # kinds that differ only in their integers; calls with yet others run uncompiled
_MOST_PATHS = 8  # through the function, for one kind; calls that take another run uncompiled


@overload
def jit(
    f: Callable[P, R], backend: str = "native", *, updates: Literal[False] = False, as_data: Literal[False] = False
) -> Callable[P, R]: ...
@overload
def jit(f: Function, backend: str = "native", *, updates: bool = False, as_data: bool = False) -> Function: ...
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
    def call(*args: object, **kwargs: object) -> Any:
        mode = current_mode()
        if mode.traces or mode.differentiating or mode.anomalies is not None:
            return versions.uncompiled(*args, **kwargs)  # whoever is watching needs to see each operation
        latest = versions.latest
        if not kwargs and type(result := latest(args)) is not Miss:
            return result
        return versions.call(args, kwargs, latest if not kwargs and result is FAILED else None)

    return call


class _Versions:
    """The entries of one function, by the kind of their arguments. A kind has one for each path and each thread."""

    def __init__(self, f: Function, backend: str, updates: bool, as_data: bool) -> None:
        self.f, self.backend, self.updates, self.as_data = f, backend, updates, as_data
        self.uncompiled = functools.partial(run_step, f) if updates else f
        self.entries: dict[Any, list[Any]] = {}
        self.latest: Any = lambda args: OTHER_ARGUMENTS

    def call(self, args: tuple[object, ...], kwargs: dict[str, object], failed: object) -> Any:
        if self.as_data:
            args = tuple(plain(x) if isinstance(x := operands.as_data(given), Node) else x for given in args)
        # An entry takes one tuple. Keywords follow the other arguments in it.
        leaves, structure = tree.flatten((*args, *kwargs.values()))
        if any(isinstance(x, Node) for x in leaves):
            return self.uncompiled(*args, **kwargs)
        leaves = [operands.as_operand(x) if _is_array_like(x) else x for x in leaves]
        arguments, keywords = tree.unflatten(structure, leaves), tuple(kwargs)

        key = keywords, structure, tuple(map(_kind, leaves))
        kept = []
        for entry in self.entries.get(key, []):
            if type(result := FAILED if entry is None or entry is failed else entry(arguments)) is not Miss:
                self._note_latest(entry, keywords)
                return result
            kept += [entry] * (result is not STALE)
        alike = () if key in self.entries else [k for k in list(self.entries) if _any_integers(k) == _any_integers(key)]
        if len(kept) >= _MOST_PATHS or len(alike) >= _MOST_INTEGERS:
            return self.uncompiled(*args, **kwargs)

        f = _with_keywords(self.f, keywords) if keywords else self.f
        traced = Specialisation(f, leaves, structure, list(map(_varies, leaves)), self.updates)
        lasts = traced.is_repeatable and traced.is_faithful
        entry = traced.compiled(self.backend if lasts else "numpy") if traced.is_faithful else None
        self._keep(key, [*kept, entry if lasts else None])  # a trace that serves one call still counts
        if lasts:
            self._note_latest(entry, keywords)
        if entry is None or type(result := entry(arguments)) is Miss:
            return self.uncompiled(*args, **kwargs)
        return result

    def _keep(self, key: Hashable, entries: list[Any]) -> None:
        # A new dict, since another thread may be reading the old one.
        others = [pair for pair in list(self.entries.items()) if pair[0] != key]
        self.entries = dict([*others, (key, entries)][-_MOST_KINDS:])

    def _note_latest(self, entry: Any, keywords: tuple[str, ...]) -> None:
        if not keywords:
            self.latest = entry


def _with_keywords(f: Function, keywords: tuple[str, ...]) -> Function:
    """`f`, taking the values of `keywords` as its last arguments."""

    @functools.wraps(f, updated=())
    def call(*arguments: object) -> Any:
        return f(*arguments[: -len(keywords)], **dict(zip(keywords, arguments[-len(keywords) :])))

    return call


def _varies(x: object) -> bool:
    """Whether compiled code reads this argument on each call. Others are settings, and are built into it."""
    return type(x) is float or (isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fiub")


def _kind(x: object) -> Any:
    if _varies(x):
        return type(x), getattr(x, "shape", ()), getattr(x, "dtype", None)
    return type(x), x if type(x) in (int, str, bool) else id(x)


def _any_integers(key: Any) -> Any:
    *call, kinds = key
    return call, [int if kind[0] is int else kind for kind in kinds]


def _is_array_like(x: object) -> bool:
    """A memory map, say, which becomes an array, or a data frame, which is refused."""
    return hasattr(x, "__array__") and type(x) is not np.ndarray and not isinstance(x, np.generic | type)
