"""NumPy's protocols: `np.sin(node)` finds our `sin`, and anything that would drop a gradient is refused."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from autodiff import ops, tree
from autodiff.engine.foreign import takes_over
from autodiff.engine.in_place import WRITERS, at, with_out
from autodiff.engine.making import MAKERS, made
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand, nodes_in
from autodiff.engine.primitive import Function, Primitive
from autodiff.engine.reading import concrete, loses_gradient
from autodiff.engine.signatures import following
from autodiff.engine.views import snapshot
from autodiff.errors import UnsupportedError
from autodiff.ops.numpy_names import counterpart

_PAIRS = {original: function for name, function in ops.FUNCTIONS.items() if (original := counterpart(name))}
_PAIRS |= {np.linalg.matmul: ops.matmul, np.linalg.vecdot: ops.vecdot, np.linalg.cross: ops.cross}
_OURS = {original: following(function, original) for original, function in _PAIRS.items()}
_METHODS: dict[tuple[Any, str], Any] = {
    (np.add, "reduce"): _OURS[np.sum],
    (np.multiply, "reduce"): _OURS[np.prod],
    (np.maximum, "reduce"): _OURS[np.max],
    (np.minimum, "reduce"): _OURS[np.min],
    (np.add, "accumulate"): _OURS[np.cumsum],
    (np.multiply, "accumulate"): _OURS[np.cumprod],
}
_ABOUT_THE_ARRAY = {np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj}
_ABOUT_THE_ARRAY |= {np.diag_indices_from, np.tril_indices_from, np.triu_indices_from}
# These give indices, counts, truth values or text, so there is no gradient to lose.
_ABOUT_THE_NUMBERS = {
    *(np.allclose, np.isclose, np.array_equal, np.array_equiv, np.isin, np.signbit, np.isposinf, np.isneginf),
    *(np.nonzero, np.flatnonzero, np.argwhere, np.argpartition, np.nanargmax, np.nanargmin, np.searchsorted),
    *(np.digitize, np.array2string, np.array_str, np.array_repr, np.linalg.matrix_rank),
}


def by_name(name: str) -> Function:
    """One of `ops.FUNCTIONS`, with NumPy's signature if NumPy has it."""
    return _OURS.get(counterpart(name)) or following(ops.FUNCTIONS[name], None)


def public_functions() -> dict[str, Function]:
    """NumPy's functions as `ad.<name>`. A primitive has no parameters to follow."""
    named = [name for name, f in ops.FUNCTIONS.items() if not isinstance(f, Primitive) and counterpart(name)]
    public = {name: by_name(name) for name in named}
    for name, function in public.items():
        function.__module__, function.__qualname__ = "autodiff", name  # where pickle will look for it
    return public


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    for x in (*inputs, *options.get("out", ())) if options else inputs:
        if takes_over(type(x), "__array_ufunc__"):
            return NotImplemented
    if method == "__call__" and ufunc in _OURS:
        return _OURS[ufunc](*inputs, **options) if options else _PAIRS[ufunc](*inputs)
    if method == "at":
        operation = _PAIRS.get(ufunc) or (lambda *operands: _call_numpy(ufunc, ufunc.__name__, operands, {}))
        return at(ufunc, operation, *inputs)
    if (ufunc, method) in _METHODS:
        options.pop("array", None)  # given by name, it is among the inputs as well
        return _METHODS[ufunc, method](*inputs, **{"axis": 0, **options})
    if method == "outer" and ufunc in _OURS:
        a, b = map(as_operand, inputs)
        return _OURS[ufunc](ops.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b, **options)
    if method == "__call__":
        return _call_numpy(ufunc, ufunc.__name__, inputs, options)
    return _call_numpy(getattr(ufunc, method), f"{ufunc.__name__}.{method}", inputs, options)


def call_function(function: Function, types: Iterable[type], args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    for kind in types:
        if takes_over(kind, "__array_function__"):
            return NotImplemented
    if function in _OURS:
        return _OURS[function](*args, **kwargs)
    if function in WRITERS:
        return WRITERS[function](*args, **kwargs)
    if function in MAKERS:  # by way of like=
        return made(function, *args, **kwargs)
    if function in _ABOUT_THE_ARRAY:
        args, kwargs = tree.map_leaves(lambda x: x.value if isinstance(x, Node) else x, (args, kwargs))
        return function(*args, **kwargs)
    return _call_numpy(function, function.__name__, args, kwargs)


def _call_numpy(function: Function, name: str, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """A function that we do not have, which is fine as long as no gradient has to pass through it."""
    if (out := kwargs.pop("out", None)) is not None:
        call = functools.wraps(function)(lambda *args, **kwargs: _call_numpy(function, name, args, kwargs))
        return with_out(call, out, args, kwargs, isinstance(function, np.ufunc))
    if function not in _ABOUT_THE_NUMBERS and any(map(loses_gradient, nodes_in((*args, *kwargs.values())))):
        raise UnsupportedError(
            f"{name} has no derivative rule here, and calling it would drop the gradient.\n"
            "Write it with supported functions, give it a rule with ad.custom_op, or pass x.data if it is a constant."
        )

    def plain(x: Any) -> Any:
        if isinstance(x, Node):
            return snapshot(x, concrete(x, name))
        return type(x)(map(plain, x)) if type(x) in (list, tuple) else x

    return function(*plain(args), **{keyword: plain(value) for keyword, value in kwargs.items()})
