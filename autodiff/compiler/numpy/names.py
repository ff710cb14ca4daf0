"""The names in printed source: the user's own, for the function, its parameters, its variables and their gradients."""

from __future__ import annotations

import inspect
import keyword
import re
import unicodedata
from typing import Any

from autodiff import tree
from autodiff.compiler.trace import Tracer
from autodiff.engine.conforming import as_seed
from autodiff.engine.node import Node
from autodiff.engine.operands import nodes_in
from autodiff.engine.passes import gradients_from
from autodiff.engine.primitive import Function
from autodiff.frames import is_users, profiling
from autodiff.naming import variables_in
from autodiff.transforms.tracing import Graph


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


def run_and_name(tracer: Tracer, f: Function, leaves: list[Any], structure: Any) -> tuple[Graph, dict[Node, str]]:
    """The result, and the names of the user's variables, and of the gradients that go with them."""
    names: dict[Node, str] = {}
    returned: list[Any] = [None]
    code = getattr(inspect.unwrap(f), "__code__", None)

    def notice(frame: Any, event: Any, result: Any) -> None:
        if event == "return" and (frame.f_code is code or is_users(frame)):
            scope = {name: x for name, x in frame.f_locals.items() if name.isidentifier()}
            names.update({x.node: name for name, x in reversed(list(variables_in(scope)))})
            returned[0] = result if frame.f_code is code else returned[0]

    def watched(variables: list[Any]) -> Any:
        filled = iter(variables)
        args = tree.unflatten(structure, [next(filled) if isinstance(x, Node) else x for x in leaves])
        with profiling(notice):
            result = f(*args)
        y = returned[0]
        if isinstance(y, Node) and y.requires_grad and y.size == 1:
            # A second sweep builds the same ops as the one inside `f` did, and tells which gradient each is.
            found = gradients_from({y.node: as_seed(None, y.value)}, since=tracer.since, as_graph=True)
            names.update({g.node: f"d_{names[x]}" for x, g in found.items() if x in names and isinstance(g, Node)})
        return result

    return tracer.run(watched, nodes_in(leaves)), names


def function_name(f: Any) -> str:
    name = getattr(inspect.unwrap(f), "__name__", "f").replace("<lambda>", "f")
    suffixes = []
    while hasattr(f, "__wrapped__"):  # each transform's inner function is named for what it gives
        suffixes.append(getattr(getattr(f, "__code__", None), "co_name", "call").removesuffix("_of_f"))
        f = f.__wrapped__
    return "_".join([name, *(suffix for suffix in reversed(suffixes) if suffix != "call")])
