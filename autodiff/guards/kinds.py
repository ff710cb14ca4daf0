"""What kind of thing an object is, which decides how it is guarded.

A "plain" one is guarded by its items and attributes, and an "opaque" one by its pickled bytes. A "routine" is a
compiled function, and a "wrapper", such as a method or a property, only leads to other things.
"""

from __future__ import annotations

import enum
import functools
import io
import random
import re
import sys
import threading
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from typing import Literal

import numpy as np

from autodiff.engine.node import Node
from autodiff.frames import LIBRARIES, package_of

Kind = Literal[
    "node", "constant", "function", "namespace", "routine", "wrapper", "cache", "generator", "logger", "file",
    "iterator", "engine", "plain", "opaque",
]  # fmt: skip

UNREAD = LIBRARIES | {"autodiff"}  # packages whose code is trusted to depend only on what it is given
ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
CONTAINERS = (list, dict, set, deque, tuple, frozenset)
VALUES = (np.number, np.bool_, np.character, np.datetime64, np.dtype, np.errstate, range, re.Pattern)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_WRAPPERS = (types.MethodType, types.MethodWrapperType, functools.partial)
_TRANSPARENT = {object, *ATOMS, *CONTAINERS, OrderedDict, defaultdict, types.SimpleNamespace}
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def kind_of(x: object) -> Kind:
    cls: type = type(x)
    kind = _kind_of_instances(cls)
    if kind == "routine" and not isinstance(getattr(x, "__self__", None), types.ModuleType | type | None):
        return "wrapper"  # a method, such as `table.get`
    if kind in ("opaque", "cache") and _is_librarys_function(own_attributes(x) or {}):
        return "routine"
    return kind


def own_attributes(x: object) -> dict[str, object] | None:
    """Without running any of its own code."""
    try:
        return None if isinstance(x, type) else object.__getattribute__(x, "__dict__")
    except AttributeError:
        return None


def _is_librarys_function(attributes: dict[str, object]) -> bool:
    """Whether a decorator copied these from one."""
    return "__qualname__" in attributes and str(attributes.get("__module__")).partition(".")[0] in LIBRARIES


@functools.lru_cache(maxsize=1024)
def _kind_of_instances(cls: type) -> Kind:
    package, bases = package_of(cls), {f"{package_of(base)}.{base.__name__}" for base in cls.__mro__}
    if issubclass(cls, Node):
        return "node"
    if issubclass(cls, type | types.ModuleType):
        return "namespace"
    if cls is types.FunctionType:
        return "function"
    if cls in (object, *ATOMS, *_LOCKS, types.CodeType) or issubclass(cls, VALUES) or package in ("typing", "_abc"):
        return "constant"
    if bases & {"functools._lru_cache_wrapper", "functools._lru_list_elem"}:
        return "cache"
    if cls in (types.BuiltinFunctionType, np.ufunc) or re.search("cython_function|FunctionDispatcher", cls.__name__):
        return "routine"
    if issubclass(cls, random.Random) or bases & {"numpy.Generator", "numpy.RandomState", "numpy.BitGenerator"}:
        return "generator"
    if "logging.Logger" in bases:
        return "logger"
    if issubclass(cls, (io.StringIO, io.BytesIO, *weakref.ProxyTypes)):
        return "opaque"
    if issubclass(cls, io.IOBase):
        return "file"
    if package == "autodiff" and not issubclass(cls, CONTAINERS):
        return "engine"
    if all(map(_hides_nothing, cls.__mro__)):
        return "plain"
    if issubclass(cls, _WRAPPERS) or (hasattr(cls, "__get__") and package in sys.stdlib_module_names):
        return "wrapper"
    return "iterator" if hasattr(cls, "__next__") else "opaque"


def _hides_nothing(cls: type) -> bool:
    """Whether all that this class keeps is in items and attributes, which only code that we read will ask for."""
    if package_of(cls) not in LIBRARIES:
        is_compiled = isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)
        return cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE and not is_compiled
    is_mixin = cls.__module__ in ("abc", "collections.abc", "typing") or issubclass(cls, enum.Enum)
    return is_mixin or cls in _TRANSPARENT or cls.__name__ in ("Namespace", "_AttributeHolder")
