"""Whose code is running: ours, a known library's, or the user's? And how to watch it run.

A package is known by its name, never by where it is installed. Whatever is not listed here counts as the user's.
"""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

OURS = frozenset({"autodiff", "nn"})
LIBRARIES = sys.stdlib_module_names | {
    *("numpy", "scipy", "sympy", "mpmath", "sklearn", "joblib"),
    *("pandas", "polars", "pyarrow", "xarray", "dateutil", "pytz"),
    *("matplotlib", "tqdm", "IPython", "pytest", "_pytest"),
}


def package_of(x: object) -> str:
    """The top-level package that defines a frame's code, a function, a module, a class, or an object's class."""
    if type(x) is FrameType or type(x) is FunctionType:
        # Not `__module__`, which a decorator copies from the function that it wraps.
        scope = x.f_globals if isinstance(x, FrameType) else x.__globals__
        name = getattr(scope.get("__spec__"), "name", scope.get("__name__"))
    elif isinstance(x, ModuleType):
        name = vars(x).get("__name__")
    else:
        name = (x if isinstance(x, type) else type(x)).__module__
    return "collections" if str(name).startswith("namedtuple_") else str(name).partition(".")[0]


def is_users(frame: FrameType) -> bool:
    """An example in a docstring is the user's, though it runs among its module's variables."""
    package = package_of(frame)
    return (package not in OURS and package not in LIBRARIES) or frame.f_code.co_filename.startswith("<doctest")


def users_frame() -> FrameType:
    """The nearest caller that is the user's, or else the outermost."""
    frame = sys._getframe()
    while frame.f_back and not is_users(frame):
        frame = frame.f_back
    return frame


def users_name_for(x: object) -> str | None:
    """What the user's code that is running calls `x`."""
    frame = users_frame()
    scope, code = frame.f_locals, frame.f_code
    found = next((name for name, held in scope.items() if held is x and name.isidentifier()), None)
    if type(scope) is dict and code.co_flags & inspect.CO_OPTIMIZED:
        # Before Python 3.13 this is a snapshot, which would keep the function's variables alive past a `del`.
        for name in (*code.co_varnames, *code.co_cellvars):
            scope.pop(name, None)
    return found


@contextlib.contextmanager
def profiling(notice: Callable[[FrameType, str, object], None]) -> Iterator[None]:
    """Have `notice` see this thread's calls and returns, beside any profiler that is already at work."""
    previous: Any = sys.getprofile()

    def both(frame: FrameType, event: str, argument: object) -> None:
        previous(frame, event, argument)
        notice(frame, event, argument)

    sys.setprofile(both if callable(previous) else notice)
    try:
        yield
    finally:
        sys.setprofile(previous if callable(previous) else None)
        if hasattr(previous, "enable"):  # cProfile, which before Python 3.12 cannot be put back as it is
            previous.enable()
