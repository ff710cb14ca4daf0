"""The walk from a function to all that it can reach, which leaves a guard on each thing that could change."""

from __future__ import annotations

import builtins
import contextlib
import enum
import functools
import gc
import operator
import os
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.node import Node
from autodiff.frames import LIBRARIES, OURS, package_of
from autodiff.guards import names, outside
from autodiff.guards.attributes import Owner
from autodiff.guards.guard import (
    MOST_ENTRIES,
    Guard,
    same_attribute,
    same_item,
    same_items,
    same_numbers,
    same_reading,
    still_absent,
)
from autodiff.guards.kinds import ATOMS, CONTAINERS, UNREAD, kind_of
from autodiff.guards.pickled import pickled

UNCOMPARABLE = "cannot be compared from call to call"
_WRAPPED = ("__func__", "__self__", "fget", "fset", "func", "args", "keywords", "dispatcher")


class Reach:
    """The variables that some functions name, those that the functions in those name, and so on.

    An attribute counts if any of that code uses its name. All of an object's do, if the code looks attributes up by
    text or if a library holds the object. The code of `nn` is read for its names, and is trusted not to change.
    """

    def __init__(self, *roots: object) -> None:
        self.guards: list[Guard] = []
        self.nodes: list[Node] = []
        self.arrays: list[NDArray[np.generic]] = []
        self.generators: list[tuple[str, object]] = []  # of random numbers
        self.iterators: list[str] = []  # to use one is to change it
        self.too_large: list[str] = []  # to compare on each call
        self.faults: dict[str, str] = {}  # by variable: why no guard will do
        self.libraries: set[str] = set()  # the modules that it uses of those whose code is not read

        self._names = {"__wrapped__", "__call__", "__getattr__", "_value_"}
        self._users_names: set[str] = set()  # those that are not only nn's
        self._librarys_names: set[str] = set()
        self._seen: dict[int, object] = {}  # this also keeps each `id` from being used again
        self._whole: set[int] = set()
        self._queue: deque[tuple[object, str]] = deque()
        self._owners: list[Owner] = []
        self._modules: list[tuple[ModuleType, str, set[str]]] = []  # libraries', each with the names found in it
        self._operations: list[tuple[object, str]] = []

        for root in roots:
            self._follow([root], type(root).__name__)
        self._walk(until_a_fault=True)
        # A custom operation is called on each run, so it is the place for compiled code that we cannot see into.
        faults = dict(self.faults)
        while self._operations and not faults:
            operation, variable = self._operations.pop()
            self._follow(vars(operation).values(), variable)
            self._walk(until_a_fault=False)
        self.faults = faults
        self.may_draw = bool(self.generators) or outside.may_draw(self.libraries, self._names)
        self.traps_float_errors = names.trap_float_errors(self._users_names)
        self.needs_watching = self.may_draw or outside.may_look_outside(self.libraries, self._users_names)
        if self._users_names & names.READS_A_GENERATOR:
            self.guards += [same_reading(variable, outside.state_of, x) for variable, x in self.generators]
        self.guards += [guard for owner in self._owners for guard in owner.guards(self._names)]
        self.guards = list({guard.key(): guard for guard in self.guards}.values())

    def _walk(self, until_a_fault: bool) -> None:
        while self._queue and not (until_a_fault and self.faults):
            while self._queue:
                x, variable = self._queue.popleft()
                if id(x) not in self._seen:
                    self._seen[id(x)] = x
                    self._visit(x, variable)
            for module in self._modules:
                self._members(*module)
            by_text = not names.LOOKUPS_BY_TEXT.isdisjoint(self._users_names)
            for owner in self._owners:
                self._queue += owner.found(self._names, self._users_names, by_text or id(owner.x) in self._whole)
            self.faults |= names.faults_among(self._users_names, self._librarys_names)
            if self._librarys_names & names.READS_THE_ENVIRONMENT and id(os.environ) not in self._seen:
                self._follow([os.environ], "os.environ")

    def _follow(self, objects: Iterable[object], variable: str) -> None:
        self._queue += [(x, variable) for x in objects if type(x) not in ATOMS]

    def _item(self, scope: Mapping[str, object], name: str, variable: str) -> None:
        self.guards.append(same_item(variable, scope, name, scope[name]))
        self._follow([scope[name]], variable)

    def _visit(self, x: Any, variable: str) -> None:
        match kind_of(x):
            case "node":
                self.nodes.append(x)
            case "function":
                self._function(x)
            case "namespace":
                self._namespace(x, variable)
            case "routine":
                self._routine(x, variable)
            case "wrapper":
                self._call_unseen([getattr(x, name, None) for name in _WRAPPED], variable)
            case "cache":
                held = gc.get_referents(x)  # the function, and the results that it will hand out again
                test = "{{*map(id, {0}({1}))}} == {2}"
                self.guards.append(Guard(variable, test, (gc.get_referents, x, {*map(id, held)}, held)))
                self._follow(held, variable)
            case "generator":
                self.generators.append((variable, x))
            case "logger":
                self.guards.append(same_reading(variable, type(x).getEffectiveLevel, x))
            case "file" if x not in (sys.stdout, sys.stderr) and not x.closed and x.readable():
                self.faults[variable] = outside.SYSTEM
            case "iterator":
                self.iterators.append(variable)
            case "engine" if not getattr(x, "is_declared", True):
                self._operations.append((x, variable))
            case "engine" if not hasattr(x, "is_declared"):
                self._follow(filter(callable, getattr(x, "__dict__", {}).values()), variable)
            case "plain":
                self._plain(x, variable)
            case "opaque" if type(x) in (np.ndarray, np.memmap) and not x.dtype.hasobject:
                self.arrays.append(x)
                self.guards += same_numbers(variable, x)
                self.too_large += [variable] * (x.size > MOST_ENTRIES)
            case "opaque":
                self._opaque(x, variable)

    def _function(self, function: FunctionType) -> None:
        package, code, scope = package_of(function), function.__code__, function.__globals__
        if package == "autodiff" and hasattr(function, "__wrapped__"):
            return self._follow([function.__wrapped__], function.__name__)
        if package in LIBRARIES:
            self._note_library(scope.get("__name__"), function.__name__)
            if str(function.__module__).partition(".")[0] in LIBRARIES and "<locals>" not in function.__qualname__:
                return None  # any other was made from something that the user gave
        for variable, cell in zip(code.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # a variable that has no value yet
                if variable != "__class__" and package not in LIBRARIES:  # nothing sets those again
                    self.guards.append(same_attribute(variable, cell, "cell_contents"))
                self._follow([cell.cell_contents], variable)
        for variable, default in zip(code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1]):
            self._follow([default], variable)
        if package in UNREAD:
            return self._follow((function.__kwdefaults__ or {}).values(), function.__name__)
        used, mentioned = names.names_in(code)
        self._names |= mentioned
        if package == "nn":
            return self._follow([x for x in map(scope.get, used) if _is_nns(x)], function.__name__)

        self._users_names |= mentioned
        self._owners.append(Owner(function, function.__name__))
        self._follow([function.__kwdefaults__], function.__name__)
        for name in ("__code__", "__defaults__", "__kwdefaults__"):  # a notebook's autoreload swaps them
            if getattr(function, name):
                self.guards.append(same_attribute(function.__name__, function, name))
        for name in used & scope.keys():
            self._item(scope, name, name)
        built_in = (used & vars(builtins).keys()) - scope.keys()
        self.guards += still_absent(function.__name__, scope, built_in)
        for name in built_in:
            if getattr(vars(builtins)[name], "__module__", None) not in ("builtins", "io", "_io"):
                self._item(vars(builtins), name, name)
        for name in names.modules_imported(code, str(scope.get("__package__") or "")):
            self._import(name)
        return None

    def _import(self, name: str) -> None:
        package = name.partition(".")[0]
        if name not in sys.modules:
            self.libraries.update([name] if package in LIBRARIES else [])
        elif package in LIBRARIES or package in OURS:
            self._follow([sys.modules[name]], name)
        else:
            self._item(sys.modules, name, name)

    def _note_library(self, module: object, name: str) -> None:
        """By its own name, since the user's code may know it by another."""
        self.libraries.add(str(module))
        self._users_names.add(name)
        self._librarys_names.add(name)

    def _namespace(self, x: type | ModuleType, variable: str) -> None:
        x = np if x is sys.modules.get("autodiff.numpy") else x
        package = package_of(x)
        if package in LIBRARIES:
            self._note_library(x.__module__ if isinstance(x, type) else x.__name__, x.__name__)
        if isinstance(x, ModuleType) and (package in LIBRARIES or package == "nn"):
            self._modules.append((x, variable, set()))
        elif package not in UNREAD:
            self._owners.append(Owner(x, variable))
            self._follow(x if isinstance(x, enum.EnumType) else (), variable)

    def _routine(self, x: object, variable: str) -> None:
        """A compiled function."""
        owner = getattr(x, "__self__", None)
        module = getattr(x, "__module__", None) or getattr(owner, "__module__", None)
        if isinstance(x, np.ufunc):
            self._follow([part for part in gc.get_referents(x) if callable(part)], variable)  # of `np.frompyfunc`
        elif str(module).partition(".")[0] in LIBRARIES:
            self._note_library(module, getattr(x, "__name__", ""))
        elif getattr(x, "__name__", "") != "__new__":
            self.faults[variable] = UNCOMPARABLE

    def _call_unseen(self, parts: list[object], variable: str) -> None:
        """What compiled code calls is out of a profiler's sight."""
        self._follow(parts, variable)
        if any(kind_of(part) == "routine" and outside.asks_the_system(part) for part in parts):
            self.faults[variable] = outside.SYSTEM

    def _plain(self, x: object, variable: str) -> None:
        if isinstance(x, CONTAINERS):
            self.guards += () if isinstance(x, tuple | frozenset) else same_items(variable, x)
            self._follow([*x, *x.values()] if isinstance(x, dict) else x, variable)
            if isinstance(x, defaultdict):
                self._call_unseen([x.default_factory], variable)
        if type(x) not in CONTAINERS:
            self._owners.append(Owner(x, variable))

    def _opaque(self, x: object, variable: str) -> None:
        parts: list[object] = []
        try:
            contents = pickled(x, parts)
        except Exception:
            self.faults[variable] = UNCOMPARABLE
            return
        if not _is_librarys_constant(x):
            self.guards.append(Guard(variable, "{0}({1}) == {2}", (pickled, x, contents, parts)))
            self.too_large += [variable] * (len(contents) > 16 * MOST_ENTRIES)
            self._owners.append(Owner(x, variable))  # a pickle may leave attributes out
        if type(x) in (operator.attrgetter, operator.methodcaller):
            self._users_names.add(type(x).__name__)
        self._whole.update(map(id, [x, *parts]))
        self._follow(parts, variable)

    def _members(self, module: ModuleType, variable: str, done: set[str]) -> None:
        """Of a library's module. Its functions are trusted, but it may hold data, as `sys.argv` is."""
        scope = vars(module)
        for name in (scope.keys() & self._users_names) - done:
            done.add(name)
            self._librarys_names.add(name)
            if scope[name] is sys.modules:
                self.faults[f"{variable}.{name}"] = outside.BY_TEXT
            elif callable(scope[name]) or isinstance(scope[name], ModuleType):
                self._follow([scope[name]], f"{variable}.{name}")
            elif name not in ("stdout", "stderr") and name[:2] != "__":
                self._item(scope, name, f"{variable}.{name}")


def _is_nns(x: object) -> bool:
    """Whether a global of nn's is code of nn's. The rest are libraries, and tables that never change."""
    return isinstance(x, functools.partial) or (isinstance(x, FunctionType | type) and package_of(x) not in UNREAD)


def _is_librarys_constant(x: object) -> bool:
    """Such as `np.r_` or `scipy.stats.norm`."""
    home = sys.modules.get(type(x).__module__) if package_of(x) in ("numpy", "scipy") else None
    return home is not None and any(x is member for member in vars(home).values())
