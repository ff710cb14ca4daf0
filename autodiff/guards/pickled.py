"""The contents of an object that keeps more than its attributes show, as bytes to compare. They are never loaded."""

from __future__ import annotations

import io
import pickle
import threading
import weakref
from collections.abc import Callable, MappingView
from contextvars import Context, ContextVar
from types import MappingProxyType, MethodType
from typing import Any

from autodiff.guards.kinds import CONTAINERS, VALUES, kind_of


def _value_of(variable: ContextVar[object]) -> list[object]:
    try:
        return [variable.get()]
    except LookupError:
        return []


# What these hold can be read, though they refuse to be pickled, or leave it out.
_READERS: dict[type, Callable[[Any], object]] = {
    ContextVar: _value_of,
    Context: dict,
    MappingProxyType: dict,
    MappingView: list,
    MethodType: lambda method: (method.__func__, method.__self__),
    memoryview: bytes,
    threading.local: vars,
    weakref.ref: lambda reference: reference(),
}


class _Pickler(pickle.Pickler):
    parts: list[object]

    def reducer_override(self, x: object) -> Any:
        kind = kind_of(x)
        if x is int or x is getattr:  # which pickles themselves are made with
            return NotImplemented
        if kind not in ("opaque", "wrapper") and not _is_just_data(x):
            self.parts.append(x)  # its name would say nothing of a change, so it gets guards of its own
            return int, (id(x),)
        self.parts.append(type(x))
        for cls, read in _READERS.items():
            if isinstance(x, cls):
                return int, (), read(x)
        return NotImplemented


def _is_just_data(x: object) -> bool:
    """These are often made for the pickle, and so have no lasting identity."""
    return isinstance(x, CONTAINERS + VALUES) and not getattr(x, "__dict__", None)


def pickled(x: object, parts: list[object] | None = None) -> bytes:
    """Equal for as long as `x` holds the same. What stands in it only by its identity is added to `parts`."""
    file = io.BytesIO()
    pickler = _Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.parts = [] if parts is None else parts
    pickler.dump(x)
    return file.getvalue()
