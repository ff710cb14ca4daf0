"""Names for nodes: a node's label, else the name of the user's variable that holds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from autodiff.engine.node import Node
from autodiff.engine.primitive import Function
from autodiff.engine.signatures import parameters_of, positional
from autodiff.frames import users_frame

_LONGEST_CONTAINER = 1000


def names_of(nodes: Iterable[Node]) -> dict[Node, str]:
    """A name for each node that has one. Variables are looked for in the user's code that is calling us."""
    nodes = list(nodes)
    names = {node: str(node.label) for node in nodes if node.label is not None}
    unnamed = set(nodes) - set(names)
    for scope in users_scopes():
        for name, x in variables_in(scope):
            history = getattr(x, "history", None)
            versions = [getattr(x, "latest", x), *(history.earlier if history else ())]
            names.update(dict.fromkeys(found := unnamed.intersection(versions), name))
            unnamed -= found
    return names | {node: written for node in unnamed if (written := getattr(node, "written_as", None))}


def variables_in(scope: dict[str, Any]) -> Iterator[tuple[str, Node]]:
    """Each node in a scope with its name: plain variables first, then items of lists and dicts."""
    variables = [(name, x) for name, x in list(scope.items()) if _is_users(name)]
    yield from ((name, x) for name, x in variables if isinstance(x, Node))
    for name, x in variables:
        if type(x) in (list, tuple) and len(x) <= _LONGEST_CONTAINER:
            yield from ((f"{name}[{i}]", item) for i, item in enumerate(x) if isinstance(item, Node))
        elif type(x) is dict and len(x) <= _LONGEST_CONTAINER:
            named = ((key if isinstance(key, str) else f"{name}[{key}]", item) for key, item in x.items())
            yield from ((key, item) for key, item in named if isinstance(item, Node))


def _is_users(name: Any) -> bool:
    """Notebooks and pytest keep results in variables of their own."""
    return isinstance(name, str) and name.isidentifier() and name[0] != "_" and name != "Out"


def users_scopes() -> list[dict[str, Any]]:
    """The locals, then the globals, of the user's code that is calling us."""
    frame = users_frame()
    return [dict(frame.f_locals), frame.f_globals]


def parameter_names(f: Function, count: int) -> list[str]:
    return [*positional(parameters_of(f)), *["x"] * count][:count]
