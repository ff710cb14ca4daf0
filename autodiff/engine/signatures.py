"""Our functions, called as NumPy's are: each of its parameters, by position or by name, works or is refused by name."""

from __future__ import annotations

import functools
import inspect
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.in_place import with_out
from autodiff.engine.layouts import in_order
from autodiff.engine.primitive import Function, Primitive
from autodiff.engine.sharing import as_numpy_shares
from autodiff.errors import parameter_error

_OTHER_NAMES = {"correction": "ddof", "newshape": "shape"}
# With these values a parameter changes no number, whatever NumPy's default for it is.
_IDLE: dict[str, tuple[Any, ...]] = {
    "dtype": (None,),
    "where": (True,),
    "casting": ("same_kind", "unsafe"),
    "order": ("K", "C", "F", "A"),
    "subok": (True, False),
    "device": ("cpu",),
    "overwrite_input": (True, False),
}
_NOT_GIVEN = inspect.signature(np.sum).parameters["keepdims"].default


class _Layout(NamedTuple):
    positions: list[str]  # NumPy's parameters that can go by position
    required: list[str]  # the first of those, which ours take in the same order, whatever it calls them
    alike: float  # how many positions mean the same in both
    defaults: dict[str, Any]
    taken: set[str] | None  # the names that ours takes; None for any


def following(ours: Function, original: Any) -> Function:
    """`ours` with the signature of `original`, which is None for a function that NumPy lacks."""
    sharing = as_numpy_shares(ours, original)
    layout = functools.cache(lambda: _layout(ours, original))  # reading all signatures would slow the import

    @functools.wraps(ours, updated=())
    def call(*args: object, **kwargs: object) -> Any:
        if kwargs or len(args) > layout().alike:
            args, kwargs = _by_name(ours.__name__, layout(), args, kwargs)
            if (out := kwargs.pop("out", None)) is not None:
                return with_out(call, out, args, kwargs, isinstance(original, np.ufunc))
            order = None if "order" in (layout().taken or ()) else kwargs.get("order")
            args, kwargs = _translated(ours.__name__, layout(), args, kwargs)
            if order is not None:
                return in_order(sharing(*args, **kwargs), order)
        return sharing(*args, **kwargs)

    return call


def _layout(ours: Function, original: Any) -> _Layout:
    own = [] if isinstance(ours, Primitive) else parameters_of(ours) or []
    taken = None if any(p.kind is p.VAR_KEYWORD for p in own) else {p.name for p in own}
    if isinstance(original, np.ufunc) or isinstance(ours, Primitive):
        operands = positional(parameters_of(original)) or [f"x{i}" for i in range(getattr(original, "nin", 1))]
        operands = [name for name in operands if name != "out"]
        return _Layout([*operands, "out"], operands, len(operands), {}, taken)
    theirs = parameters_of(original) or own
    defaults = {p.name: p.default for p in theirs if p.default is not p.empty}
    if any(p.kind is p.VAR_POSITIONAL for p in theirs):
        return _Layout([], [], float("inf"), defaults, taken)
    positions = positional(theirs)
    required = [name for name in positions if name not in defaults]
    alike = len(required)
    for a, b in zip(positions[alike:], positional(own)[alike:]):
        if a != b or defaults[a] is _NOT_GIVEN:
            break
        alike += 1
    return _Layout(positions, required, alike, defaults, taken)


def parameters_of(function: Function) -> list[inspect.Parameter] | None:
    """None if they cannot be told."""
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # before NumPy 2.4, its functions in C have no signature
        return None


def positional(parameters: list[inspect.Parameter] | None) -> list[str]:
    return [p.name for p in parameters or () if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _by_name(function: str, layout: _Layout, args: tuple[object, ...], kwargs: dict[str, Any]) -> Arguments:
    if len(args) > layout.alike:
        if len(args) > len(layout.positions):
            raise TypeError(f"{function} got {len(args)} arguments by position. Pass the later ones by name.")
        first = len(layout.required)
        args, kwargs = args[:first], dict(**dict(zip(layout.positions[first:], args[first:])), **kwargs)
    return args, kwargs


def _translated(function: str, layout: _Layout, args: tuple[object, ...], kwargs: dict[str, Any]) -> Arguments:
    kept = {}
    for name, value in kwargs.items():
        own_name = _OTHER_NAMES.get(name, name)
        if name in layout.required or value is _NOT_GIVEN or _is_among(value, layout.defaults.get(name, _NOT_GIVEN)):
            continue
        if layout.taken is None or own_name in layout.taken:
            kept[own_name] = value
        elif not _is_among(value, *_IDLE.get(name, ())):
            raise parameter_error(function, name)
    return (*args, *(kwargs[name] for name in layout.required[len(args) :] if name in kwargs)), kept


def _is_among(value: object, *settings: object) -> bool:
    return any(value is x or (type(value) is type(x) and type(x) in (int, str) and value == x) for x in settings)
