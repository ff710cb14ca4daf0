"""A failing call of `gradcheck` as a line of Python, exact to the last bit, to be pasted and run."""

from __future__ import annotations

import ast
import linecache
import math
from types import FunctionType, ModuleType

import numpy as np


def call_text(f: object, args: tuple[object, ...], options: dict[str, object], scope: dict[str, object]) -> str:
    """`scope` holds the caller's variables, by whose names functions and models go."""
    parts = [_text(f, scope, "f"), *(_text(x, scope, "model") for x in args)]
    given = {name: x for name, x in options.items() if x is not None and (name, x) != ("order", 1)}
    parts += [f"{name}={_text(x, scope, name)}" for name, x in given.items()]
    return f"ad.gradcheck({', '.join(parts)})"


def _text(x: object, scope: dict[str, object], otherwise: str) -> str:
    if isinstance(x, np.ndarray | np.generic):
        dtype = "" if x.dtype == np.float64 else f", dtype={x.dtype.name!r}"
        return f"np.array({_text(x.tolist(), scope, '')}{dtype})" if x.size else f"np.zeros({x.shape}{dtype})"
    if isinstance(x, float) and not math.isfinite(x):
        return f"float('{x}')"
    if isinstance(x, int | float | str | None):
        return repr(x)
    if isinstance(x, dict):
        return "{" + ", ".join(f"{key!r}: {_text(item, scope, otherwise)}" for key, item in x.items()) + "}"
    if isinstance(x, list | tuple):
        items = ", ".join(_text(item, scope, otherwise) for item in x)
        return f"[{items}]" if isinstance(x, list) else f"({items}{',' * (len(x) == 1)})"
    name = getattr(x, "__name__", "")
    names = [variable for variable, item in scope.items() if item is x and variable.isidentifier()]
    names += [f"{variable}.{name}" for variable, item in scope.items() if _holds(item, name, x)]
    return names[0] if names else _lambda_text(x) or (name if name.isidentifier() else otherwise)


def _holds(module: object, name: str, x: object) -> bool:
    return isinstance(module, ModuleType) and vars(module).get(name) is x


def _lambda_text(f: object) -> str | None:
    """The source of `f`, if it is a lambda and Python has kept that."""
    if not isinstance(f, FunctionType) or f.__code__.co_name != "<lambda>":
        return None
    # A line may hold several lambdas. Ours is the innermost one around the place where its instructions start.
    starts = [(line, column) for line, _, column, end in f.__code__.co_positions() if end]
    if not starts:
        return None
    nodes = ast.walk(ast.parse("".join(linecache.getlines(f.__code__.co_filename))))
    around = [
        node
        for node in nodes
        if isinstance(node, ast.Lambda)
        and (node.lineno, node.col_offset) <= min(starts)
        and max(starts) < (node.end_lineno, node.end_col_offset)
    ]
    return ast.unparse(around[-1]) if around else None
