"""Whether the result of a NumPy function shares its entries with an argument, and how it is laid out."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.engine.layouts import is_by_rows, lay_out
from autodiff.engine.node import Node
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function, Primitive
from autodiff.engine.views import View, places_of
from autodiff.ops.casting import fresh
from autodiff.ops.shapes import stand_in

# NumPy's functions that give views, if the layout allows.
_ALWAYS_VIEWS = """array_split atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to diagonal dsplit
    expand_dims flip fliplr flipud hsplit matrix_transpose moveaxis real rollaxis rot90 split squeeze swapaxes transpose
    unstack vsplit"""
_SOMETIMES_VIEWS = "diag einsum ravel reshape"
_VIEWS = frozenset(f"{_ALWAYS_VIEWS} {_SOMETIMES_VIEWS}".split())
_ALWAYS_BY_ROWS = (np.matmul, np.dot, np.tensordot, np.inner, np.outer, np.linalg.solve)  # and dear to compute twice
_MAY_GIVE_THEIR_ARGUMENT = (np.diff, np.linalg.matrix_power)


def as_numpy_shares(ours: Function, original: Any) -> Function:
    """`ours`, whose result shares its entries with an argument, or not, as that of `original` does."""
    if original is None or isinstance(ours, Primitive):
        return ours
    return (_viewing if original.__name__ in _VIEWS else _copying)(ours, original)


def _copying(ours: Function, original: Function) -> Function:
    """`ours`, with a result that is a variable of its own, in the layout that NumPy's `original` gives."""

    @functools.wraps(ours, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        result = ours(*args, **kwargs)
        if not getattr(result, "is_variable", False):
            return result
        if args and result is args[0] and kwargs.get("copy", original not in _MAY_GIVE_THEIR_ARGUMENT):
            result = fresh(result)
        if result.ndim < 2:
            return result
        if original is np.delete or not is_by_rows(result, *() if original in _ALWAYS_BY_ROWS else args):
            args, kwargs = tree.map_leaves(value_of, (args, kwargs))
            with np.errstate(all="ignore"):
                lay_out(result.node, original(*args, **kwargs))
        return result

    return call


def _viewing(ours: Function, original: Function) -> Function:
    """`ours`, with results that are views where those of NumPy's `original` are."""
    name = original.__name__
    of_each = name.startswith("atleast") or name == "broadcast_arrays"  # a result for each argument
    is_sure, is_reshape = name not in _SOMETIMES_VIEWS.split(), name in ("ravel", "reshape")

    def tied(part: Any, i: int | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        position = (i or 0) if of_each else int(name == "einsum")
        parent = args[position] if position < len(args) else None
        if not (isinstance(parent, Node.tensor_class) and isinstance(part, Node.tensor_class)):
            return part
        part, source = fresh(part) if part is parent else part, parent.latest.value
        if isinstance(source, np.generic) or isinstance(part.latest.value, np.generic):  # those cannot be written into
            return part
        others = [stand_in(x) if of_each else x.copy() if type(x) is list else x for x in args]
        others[position] = None

        def move(array: Any) -> Any:
            moved = original(*others[:position], array, *others[position + 1 :], **kwargs)
            return moved if i is None else moved[i]

        row_by_row = is_reshape and not kwargs and len(args) == 1 + (name == "reshape")
        is_plain = is_sure or (row_by_row and parent.window is None and source.flags.c_contiguous)
        if is_plain or np.may_share_memory(move(places := places_of(parent)), places):
            View(parent, move).open(part)
        return part

    @functools.wraps(ours, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        result = ours(*args, **kwargs)
        if type(result) in (list, tuple):
            return type(result)(tied(part, i, args, kwargs) for i, part in enumerate(result))
        return result if name == "einsum" and len(args) != 2 else tied(result, None, args, kwargs)

    return call
