"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias

# None for a leaf; else the container's type, its keys if it is a dict, and its children's structures.
Structure: TypeAlias = "tuple[type, tuple[Hashable, ...] | None, tuple[Structure, ...]] | None"


def flatten(tree: object) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    if not issubclass(type(tree), (dict, list, tuple)):  # a failing isinstance is slow on nodes
        leaves.append(tree)
        return None
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple([_take_apart(child, leaves) for child in tree.values()])
    return type(tree), None, tuple([_take_apart(child, leaves) for child in tree])


def flatten_like(tree: object, structure: Structure, what: str) -> list[Any]:
    """The parts of `tree` that stand where `structure` has its leaves."""
    if structure is None:
        return [tree]
    _, keys, children = structure
    if keys is not None and isinstance(tree, dict) and set(tree) == set(keys):
        parts = [tree[key] for key in keys]
    elif keys is None and isinstance(tree, list | tuple) and len(tree) == len(children):
        parts = list(tree)
    else:
        expected = f"a list or tuple of {len(children)}" if keys is None else f"a dict with the keys {list(keys)}"
        raise TypeError(f"{what} do not match what they belong to. Pass {expected} in place of {tree!r:.60}.")
    return [leaf for part, child in zip(parts, children) for leaf in flatten_like(part, child, what)]


def unflatten(structure: Structure, leaves: Iterable[object]) -> Any:
    return _put_together(structure, iter(leaves))


def _put_together(structure: Structure, leaves: Iterator[object]) -> object:
    if structure is None:
        return next(leaves)
    kind, keys, children = structure
    parts = [next(leaves) if child is None else _put_together(child, leaves) for child in children]
    if keys is not None:
        return dict(zip(keys, parts))
    return kind(*parts) if hasattr(kind, "_fields") else kind(parts)


def map_leaves(function: Callable[[Any], object], tree: object) -> Any:
    leaves, structure = flatten(tree)
    return unflatten(structure, map(function, leaves))
