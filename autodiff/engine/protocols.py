"""NumPy's protocols: `np.sin(node)` finds our `sin`, and anything that would drop a gradient is refused."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from autodiff import ops, tree
from autodiff.engine.foreign import takes_over
from autodiff.engine.graph import concrete
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.operands import as_operand, nodes_in
from autodiff.engine.primitive import Function, Primitive, identity
from autodiff.engine.signatures import following
from autodiff.errors import UnsupportedError, assignment_error, parameter_error
from autodiff.ops.numpy_names import counterpart

_PAIRS = {counterpart(name): function for name, function in ops.FUNCTIONS.items() if counterpart(name)}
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
# These give indices, counts, truth values or text, so there is no gradient to lose.
_ABOUT_THE_NUMBERS = {
    *(np.allclose, np.isclose, np.array_equal, np.array_equiv, np.isin, np.signbit, np.isposinf, np.isneginf),
    *(np.nonzero, np.flatnonzero, np.argwhere, np.argpartition, np.nanargmax, np.nanargmin, np.searchsorted),
    *(np.digitize, np.array2string, np.array_str, np.array_repr, np.linalg.matrix_rank),
}


class _HandedBack(Primitive):
    def __reduce__(self) -> str:
        return "handed_back"  # pickled by name, as the declared primitives are


# Marks what a transform returns for plain arguments when its function also used outside nodes. It has to be a node, so
# that gradients reach those; but its caller may just want numbers, and may have them.
handed_back = _HandedBack("identity", identity.compute, identity.rules, "elementwise")


def by_name(name: str) -> Function:
    """One of `ops.FUNCTIONS`, with NumPy's signature if NumPy has it."""
    return _OURS.get(counterpart(name)) or following(ops.FUNCTIONS[name], None)


def public_functions() -> dict[str, Function]:
    """NumPy's functions as `ad.<name>`. A primitive has no parameters to follow."""
    named = [name for name, f in ops.FUNCTIONS.items() if counterpart(name) and not isinstance(f, Primitive)]
    public = {name: by_name(name) for name in named}
    for name, function in public.items():
        function.__module__, function.__qualname__ = "autodiff", name  # where pickle will look for it
    return public


def loses_gradient(x: Any) -> bool:
    """Whether reading `x` as plain numbers would cut a gradient short.

    >>> ad.loses_gradient(Value(2.0) * 3), ad.loses_gradient(Value(2.0).detach())
    (True, False)
    """
    if not isinstance(x, Node) or not x.requires_grad:
        return False
    mode = current_mode()
    return not mode.no_grad and (mode.since is not None or x.primitive is not handed_back)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    for x in (*inputs, *options.get("out", ())) if options else inputs:
        if takes_over(type(x), "__array_ufunc__"):
            return NotImplemented
    if method == "__call__" and ufunc in _OURS:
        return _OURS[ufunc](*inputs, **options) if options else _PAIRS[ufunc](*inputs)
    if method == "at" and isinstance(inputs[0], Node):  # it would write even into a read-only array
        raise assignment_error(f"{ufunc.__name__}.at")
    if (ufunc, method) in _METHODS:
        options.pop("array", None)  # given by name, it is among the inputs as well
        return _METHODS[ufunc, method](*inputs, **{"axis": 0, **options})
    if method == "outer" and ufunc in _OURS:
        a, b = map(as_operand, inputs)
        return _OURS[ufunc](ops.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b, **options)
    if method == "__call__":
        return _call_numpy(ufunc, ufunc.__name__, inputs, options)
    return _call_numpy(getattr(ufunc, method), f"{ufunc.__name__}.{method}", inputs, options)


def call_function(function: Any, types: Iterable[type], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for kind in types:
        if takes_over(kind, "__array_function__"):
            return NotImplemented
    if function in _OURS:
        return _OURS[function](*args, **kwargs)
    if function in _ABOUT_THE_ARRAY:
        args, kwargs = tree.map_leaves(lambda x: x.value if isinstance(x, Node) else x, (args, kwargs))
        return function(*args, **kwargs)
    return _call_numpy(function, function.__name__, args, kwargs)


def _call_numpy(function: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A function that we do not have, which is fine as long as no gradient has to pass through it."""
    if kwargs.get("out") is not None:
        raise parameter_error(name, "out")
    if function not in _ABOUT_THE_NUMBERS and any(map(loses_gradient, nodes_in((*args, *kwargs.values())))):
        raise UnsupportedError(
            f"{name} has no derivative rule here, and calling it would drop the gradient.\n"
            "Write it with supported functions, give it a rule with ad.custom_op, or pass x.data if it is a constant."
        )

    def plain(x: Any) -> Any:
        if isinstance(x, Node):
            return np.broadcast_to(concrete(x, name), x.shape)  # read-only
        return type(x)(map(plain, x)) if type(x) in (list, tuple) else x

    return function(*plain(args), **{keyword: plain(value) for keyword, value in kwargs.items()})
