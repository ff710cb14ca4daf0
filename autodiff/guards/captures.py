"""What a function can see besides its arguments. A graph that is replayed is only right while none of that changes."""

from __future__ import annotations

import array
import contextlib
import functools
import inspect
import io
import os
import sys
import threading
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from autodiff.engine.node import Node
from autodiff.engine.primitive import Primitive
from autodiff.errors import TraceError

ABSENT = object()
MAX_CAPTURED_ENTRIES = 1_000_000
_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, slice, np.generic, np.dtype, np.ufunc)
_LOOKUPS_BY_TEXT = {"getattr", "hasattr", "vars", "__dict__", "attrgetter", "asdict", "astuple"}
_NEVER_DRAW = {"autodiff", "numpy", *sys.stdlib_module_names} - {"random", "statistics"}  # unless a name says so
_MAKERS_OF_GENERATORS = {"default_rng", "RandomState", "SeedSequence", "Generator", "SystemRandom", "urandom"}


class Captures:
    """The closure variables and globals that some functions name, those that the functions they name do, and so on.

    An attribute counts if any of those functions uses its name, and all do if one looks attributes up by text.
    """

    def __init__(self, *roots: Any) -> None:
        self.items: list[tuple[dict[Any, Any], Any, Any]] = []  # (dict, key, what it holds)
        self.attributes: list[tuple[Any, str, Any]] = []  # (object, name, what it holds)
        self.containers: list[Any] = []
        self.nodes: list[Node] = []
        self.arrays: list[Any] = []
        self.iterators: list[Any] = []
        self.generators: list[Any] = []  # of random numbers
        self.reaches_libraries = False  # whose code is not read, and may draw random numbers
        self.codes: list[CodeType] = []  # of the user's functions
        self.names = {"__wrapped__"}  # in the user's code and in nn's
        self.users_names: set[str] = set()
        self.variables: dict[int, set[str]] = {}  # by an object's id: the names that it was reached by
        self._home = _package(inspect.unwrap(roots[0]))  # the user's own code may be an installed package
        self._seen: dict[int, Any] = {}
        self._queue: list[tuple[Any, str]] = []
        self._owners: list[tuple[Any, set[str]]] = []  # each with the names that have been looked for in it
        self._follow(roots)
        while self._queue:
            while self._queue:
                self._visit(*self._queue.pop())
            for owner, done in self._owners:
                names = self._names_for(owner) - done
                self._visit_attributes(owner, names)
                done |= names

    def _follow(self, objects: Iterable[Any], variable: str = "") -> None:
        self._queue += [(x, variable) for x in objects if not isinstance(x, _ATOMS)]

    def _visit(self, x: Any, variable: str) -> None:
        self.variables.setdefault(id(x), set()).add(variable)
        if id(x) in self._seen:
            return
        self._seen[id(x)] = x
        self.reaches_libraries |= not self._is_read(x) and _package(x) not in _NEVER_DRAW
        if isinstance(x, Node):
            self.nodes.append(x)
        elif isinstance(x, FunctionType):
            self._visit_function(x)
        elif isinstance(x, list | dict | set | deque | tuple | frozenset):
            self._visit_container(x, variable)
        elif isinstance(x, functools.partial):
            self._follow([x.func, x.args, x.keywords])
        elif isinstance(x, property):
            self._follow([x.fget])
        elif isinstance(x, MethodType | staticmethod | classmethod):
            self._follow([x.__func__, getattr(x, "__self__", None)], variable)
        elif isinstance(x, Primitive):
            if not x.is_declared:  # a custom operation
                self._follow(getattr(getattr(x.compute, "__self__", None), "__dict__", {}).values())
        elif hasattr(type(x), "__array__") or isinstance(x, array.array | bytearray):
            self._visit_array(x)
        elif self._is_read(x) or not isinstance(x, ModuleType | type):
            self._visit_object(x, variable)

    def _visit_container(self, container: Any, variable: str) -> None:
        if not isinstance(container, tuple | frozenset):
            self.containers.append(container)
        self._follow(container.values() if isinstance(container, dict) else container, variable)
        if type(container).__module__ != "builtins":  # a subclass may have methods and attributes too
            self._owners.append((container, set()))

    def _visit_array(self, x: Any) -> None:
        self.arrays.append(x)
        if isinstance(x, np.ndarray):
            self._follow(x.flat if x.dtype == object else ())
            return
        for labels in ("index", "columns"):  # of a data frame
            if hasattr(getattr(x, labels, None), "__array__"):
                self.attributes.append((x, labels, getattr(x, labels)))

    def _visit_object(self, x: Any, variable: str) -> None:
        self._owners.append((x, set()))
        if {"Generator", "RandomState", "Random", "BitGenerator"} & {kind.__name__ for kind in type(x).__mro__}:
            self.generators.append(x)
        elif isinstance(x, UserDict | UserList | ChainMap):
            self._follow(vars(x).values(), variable)
        elif isinstance(x, Iterator) and not isinstance(x, io.IOBase):
            self.iterators.append(x)
        elif type(x).__name__.endswith("_or_method"):  # written in C or Cython, as `rng.normal` is
            self._follow([getattr(x, "__self__", None)], variable)

    def _visit_function(self, function: FunctionType) -> None:
        package, code = _package(function), function.__code__
        if package == "autodiff" and hasattr(function, "__wrapped__"):
            return self._follow([function.__wrapped__])
        self._follow([function.__defaults__, function.__kwdefaults__ or None])
        for variable, cell in zip(code.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # a variable that has no value yet
                self._watch_attribute(cell, "cell_contents", cell.cell_contents, variable)
                self.variables.setdefault(id(cell), set()).add(variable)
        if not self._is_read(function):
            return
        names = _names(code)
        self.names |= names
        for name in names & function.__globals__.keys():
            self._watch_item(function.__globals__, name, package)
        if package != "nn":
            self.codes.append(code)
            self.users_names |= names
            self._owners.append((function, set()))
            self._follow(map(sys.modules.get, names))  # those that it imports itself
            self.attributes.append((function, "__code__", code))  # a notebook's autoreload swaps it
            if function.__defaults__:
                self.attributes.append((function, "__defaults__", function.__defaults__))

    def _names_for(self, owner: Any) -> set[str]:
        """The attributes of `owner` that the code may use."""
        if _package(owner) == "autodiff":
            return {"__wrapped__"}
        names = set(self.names)
        for kind in self._classes_of(owner):  # Python calls special methods without their being named
            names.update(name for name, member in vars(kind).items() if _is_special_method(kind, name, member))
        if not isinstance(owner, type):
            names -= {"__init__", "__new__", "__post_init__"}
        if self.users_names & _LOOKUPS_BY_TEXT and self._is_plain(owner):
            for scope in (owner, *self._classes_of(owner)):
                members = getattr(scope, "__dict__", {}).items()
                names.update(name for name, member in members if name[:2] != "__" and not _is_huge(member))
        return names - {"__dict__", "__weakref__"}

    def _visit_attributes(self, owner: Any, names: set[str]) -> None:
        own = {} if isinstance(owner, type) else getattr(owner, "__dict__", {})
        for name in own.keys() & names:
            self._watch_item(own, name, _package(owner) if isinstance(owner, ModuleType) else "")
        if names and self.users_names & {"getattr", "hasattr"} and self._is_plain(owner):
            self.items += [(own, name, ABSENT) for name in (names & self.users_names) - own.keys()]
        nearer = [own] if hasattr(owner, "__dict__") and not isinstance(owner, type) else []
        for kind in self._classes_of(owner):
            members: Any = vars(kind)
            for name in members.keys() & names:
                if isinstance(members[name], MemberDescriptorType) and not isinstance(owner, type):
                    self._watch_attribute(owner, name, getattr(owner, name, ABSENT), name)
                    continue
                self._watch_item(members, name, _package(kind))
                if _package(kind) != "nn":  # one that is set nearer to the owner would hide it
                    self.items += [(scope, name, ABSENT) for scope in nearer if name not in scope]
            nearer.append(members)

    def _watch_item(self, scope: dict[Any, Any], name: str, package: str) -> None:
        if package != "nn":
            self.items.append((scope, name, scope[name]))
        elif isinstance(scope[name], list | dict):
            return  # nn's own functions lead to more names, but neither they nor its tables ever change
        self._follow([scope[name]], name)

    def _watch_attribute(self, owner: Any, name: str, value: Any, variable: str) -> None:
        if value is not ABSENT:
            self._follow([value], variable)
            self.attributes.append((owner, name, value))

    def _classes_of(self, owner: Any) -> list[type]:
        return [kind for kind in (owner if isinstance(owner, type) else type(owner)).__mro__ if self._is_read(kind)]

    def _is_plain(self, x: Any) -> bool:
        """Whether the attributes of `x` are of the user's choosing."""
        is_users = self._is_read(x) and _package(x) != "nn" and not isinstance(x, FunctionType)
        return is_users or type(x).__name__.endswith("Namespace")

    def _is_read(self, x: Any) -> bool:
        """Whether `x` belongs to the user's code or to `nn`. Other libraries' code is taken not to change."""
        package = _package(x)
        if package in ("autodiff", "numpy") or package in sys.stdlib_module_names:
            return False
        path = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in ("nn", "__main__", self._home) or "-packages" not in path


def _is_special_method(kind: type, name: str, member: Any) -> bool:
    if name[:2] != "__" or not isinstance(member, FunctionType):
        return False
    return name == "__call__" or (name != "__repr__" and _package(kind) != "nn")


def _is_huge(x: Any) -> bool:
    return hasattr(type(x), "__array__") and np.size(x) > MAX_CAPTURED_ENTRIES


def _package(x: Any) -> str:
    if isinstance(x, FunctionType):
        name = x.__globals__.get("__name__")
    else:
        name = x.__name__ if isinstance(x, ModuleType) else (x if isinstance(x, type) else type(x)).__module__
    return str(name).partition(".")[0]


@functools.lru_cache(maxsize=4096)
def _names(code: CodeType) -> frozenset[str]:
    nested = [_names(c) if isinstance(c, CodeType) else [c] for c in code.co_consts if isinstance(c, CodeType | str)]
    return frozenset(code.co_names).union(*nested)


def _states(generators: Iterable[Any]) -> list[Any]:
    states = []
    for generator in generators:
        if type(generator).__name__ == "SystemRandom":
            states.append(object())  # it has no state, and is never the same twice
        elif hasattr(generator, "getstate"):
            states.append(generator.getstate())
        elif hasattr(generator, "get_state"):
            states.append([part.tobytes() if hasattr(part, "tobytes") else part for part in generator.get_state()])
        else:
            states.append(repr(getattr(getattr(generator, "bit_generator", generator), "state", None)))
    return states


@contextlib.contextmanager
def refusing_random_draws(f: Any, who: str, *others: Any) -> Iterator[Captures]:
    """Raise if the block draws a random number: a replay would use that one draw for ever."""
    captures = Captures(f, *others)
    generators = list(captures.generators)
    if "random" in captures.names:
        generators.append(np.random)  # which NumPy imports on first use
    # Other threads draw from the global generators too, so among them those count only if the function may reach one.
    if threading.active_count() == 1 or captures.reaches_libraries or any("rand" in name for name in captures.names):
        generators += [sys.modules[name] for name in ("random", "numpy.random") if name in sys.modules]
    before, seeded_by_the_system = _states(generators), []

    def notice(frame: Any, event: str, called: Any) -> None:
        if event == "c_call" and called is os.urandom:
            seeded_by_the_system.append(called)

    profiler = sys.getprofile()
    watching = captures.names & _MAKERS_OF_GENERATORS and (profiler is None or callable(profiler))
    if watching:
        sys.setprofile(notice)
    try:
        yield captures
    finally:
        if watching:
            sys.setprofile(profiler)
    if seeded_by_the_system or _states(generators) != before:
        raise TraceError(
            f"This function draws random numbers, and {who} would replay that one draw every time.\n"
            "Draw them outside the function, and pass them as an argument."
        )
