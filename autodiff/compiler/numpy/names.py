"""The names in printed source: the user's own, for the function, its parameters, its variables and their gradients."""

from __future__ import annotations

import inspect
import keyword
import re
import sys
import unicodedata
from typing import Any

from autodiff.compiler.trace import Tracer
from autodiff.engine.conforming import as_seed
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function
from autodiff.engine.sweep import sweep
from autodiff.frames import is_users
from autodiff.naming import variables_in


class Identifiers:
    """Turns any text into a Python name that is not in use yet."""

    def __init__(self) -> None:
        self.taken = {"np", "math", "float"}

    def __call__(self, text: str) -> str:
        kept = "".join(c if f"a{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", text))
        stem = re.sub("_+", "_", kept).strip("_") or "v"
        stem = name = stem if stem.isidentifier() and not keyword.iskeyword(stem) else f"v_{stem}"
        count = 1
        while name in self.taken:
            name = f"{stem}_{(count := count + 1)}"
        self.taken.add(name)
        return name


def run_and_name(tracer: Tracer, f: Function, args: Any) -> tuple[Any, dict[Node, str]]:
    """The result, and the names of the user's variables, and of the gradients that go with them."""
    names: dict[Node, str] = {}
    returned: list[Any] = [None]
    code = getattr(inspect.unwrap(f), "__code__", None)
    profiler = sys.getprofile()

    def notice(frame: Any, event: Any, result: Any) -> None:
        if callable(profiler):
            profiler(frame, event, result)
        if event == "return" and (frame.f_code is code or is_users(frame)):
            scope = {name: x for name, x in frame.f_locals.items() if name.isidentifier()}
            names.update({node: name for name, node in reversed(list(variables_in(scope)))})
            returned[0] = result if frame.f_code is code else returned[0]

    def watched() -> Any:
        sys.setprofile(notice)
        try:
            result = f(*args)
        finally:
            sys.setprofile(profiler if callable(profiler) else None)
        y = returned[0]
        if isinstance(y, Node) and y.requires_grad and y.size == 1:
            # A second sweep builds the same ops as the one inside `f` did, and tells which gradient each is.
            found = sweep({y: as_seed(None, y.value)}, since=tracer.since, as_graph=True)
            names.update({g: f"d_{names[x]}" for x, g in found.items() if x in names and isinstance(g, Node)})
        return result

    return tracer.run(watched), names


def parameter_names(f: Function, count: int) -> list[str]:
    try:
        parameters = inspect.signature(f).parameters.values()
    except (TypeError, ValueError):
        return ["x"] * count
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [*named, *["x"] * count][:count]


def function_name(f: Any) -> str:
    name = getattr(inspect.unwrap(f), "__name__", "f").replace("<lambda>", "f")
    suffixes = []
    while hasattr(f, "__wrapped__"):  # each transform's inner function is named for what it gives
        suffixes.append(getattr(getattr(f, "__code__", None), "co_name", "call").removesuffix("_of_f"))
        f = f.__wrapped__
    return "_".join([name, *(suffix for suffix in reversed(suffixes) if suffix != "call")])
