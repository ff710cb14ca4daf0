"""What no guard can compare: random draws, files, clocks, and variables that are found by computed names."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import pickle
import random
import re
import sys
from collections.abc import Iterator
from types import FrameType

from autodiff.frames import is_users, package_of, profiling

# Code that names only these modules, and none of these functions, is spared the cost of being watched.
_PURE_MODULES = re.compile(
    r"scipy$|_?(numpy(?!\.random|\.matlib)|scipy\.special|c?math|builtins|operator|functools|itertools|collections|abc"
    r"|typing|dataclasses|enum|contextlib|copy|copyreg|array|numbers|types|logging|warnings|py_warnings)\b"
)
_WAYS_OUT = {"eval", "exec", "globals", "input", "open"}
_WAYS_OUT |= {"load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap"}
_NEVER_DRAW = sys.stdlib_module_names - {"random", "statistics"}
_SYSTEM_MODULES = {"time", "posix", "nt", "_socket", "_sqlite3"}
_SYSTEM_CALLS = {"open", "input", "fromfile", "now", "utcnow", "today"}
_HARMLESS_CALLS = re.compile("sleep|fspath|_path_|cpu_count|sched_getaffinity")
# These look at files and clocks for ends of their own, which never reach the function's numbers.
_BYSTANDERS = {"logging", "warnings", "_py_warnings", "linecache", "importlib", "_frozen_importlib"}
_BYSTANDERS |= {"threading", "concurrent", "joblib", "threadpoolctl", "tqdm", "weakref"}

RANDOM = "draws random numbers"
BY_TEXT = "finds variables by a computed name"
SYSTEM = "reads a file, a clock or a setting of the system"


def may_draw(modules: set[str], names: set[str]) -> bool:
    impure = {module.partition(".")[0] for module in modules if not _PURE_MODULES.match(module)}
    return bool(impure - _NEVER_DRAW or names & {"random", "default_rng"})


def may_look_outside(modules: set[str], names: set[str]) -> bool:
    return bool(names & _WAYS_OUT) or not all(map(_PURE_MODULES.match, modules))


def _is_bystander(frame: FrameType) -> bool:
    """The garbage collector may run anybody's code at any time."""
    hooks = [getattr(hook, "__code__", None) for hook in gc.callbacks]
    return package_of(frame) in _BYSTANDERS or frame.f_code.co_name == "__del__" or frame.f_code in hooks


def asks_the_system(called: object) -> bool:
    name = getattr(called, "__name__", "")
    if getattr(called, "__module__", None) in _SYSTEM_MODULES:
        return not _HARMLESS_CALLS.match(name)
    return name in _SYSTEM_CALLS


def state_of(generator: object) -> object:
    if isinstance(generator, random.Random):
        return None if isinstance(generator, random.SystemRandom) else generator.getstate()
    return pickle.dumps(generator.__reduce__())


def global_generators() -> list[object]:
    import numpy.random  # which NumPy itself puts off

    return [vars(random)["_inst"], vars(numpy.random.mtrand)["_rand"]]


def _fault(frame: FrameType, called: object) -> str | None:
    name = getattr(called, "__name__", "")
    if called is os.urandom or (name == "seed" and package_of(frame) == "random" and frame.f_locals["a"] is None):
        return RANDOM
    if called is eval or called is exec or called is globals:
        return BY_TEXT if is_users(frame) else None
    return SYSTEM if asks_the_system(called) else None


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


@contextlib.contextmanager
def watching(faults: dict[str, str]) -> Iterator[None]:
    """Note in `faults` each such call that this thread makes, under the name of the function called.

    An audit hook would see no clock, and could never be removed. A profiler sees every call to a built-in function.
    """
    outer = set(_callers(sys._getframe()))

    def notice(frame: FrameType, event: str, called: object) -> None:
        if event == "c_call" and (fault := _fault(frame, called)):
            inner = [caller for caller in _callers(frame) if caller not in outer]
            if not any(map(_is_bystander, inner)):
                # The user knows it by the function that their own code called.
                library = [caller.f_code.co_name for caller in itertools.takewhile(lambda f: not is_users(f), inner)]
                name = library[-1] if library else getattr(called, "__name__", "")
                faults.setdefault("os.urandom" if fault == RANDOM else name, fault)

    with profiling(notice):
        yield
