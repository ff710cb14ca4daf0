"""One lowering for each elementwise primitive: from vectors of operands to a vector of results."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from autodiff.compiler.ir import Op, copy
from autodiff.compiler.native import functions
from autodiff.compiler.native.llvm import INDEX, Index, Vector
from autodiff.compiler.native.tiles import fold
from autodiff.engine.primitive import PRIMITIVES, Primitive
from autodiff.ops.checks import check
from autodiff.ops.rounding import floor_divide

Lowering = Callable[..., Vector]


def maximum(a: Vector, b: Vector) -> Vector:
    return a.differs(a).choose(a, (a > b).choose(a, b))


def minimum(a: Vector, b: Vector) -> Vector:
    return a.differs(a).choose(a, (a < b).choose(a, b))


def _sign(x: Vector) -> Vector:
    return (x > 0).choose(1, (x < 0).choose(-1, x.equals(0).choose(0, x)))


def _from_c_library(name: str) -> Lowering:
    """The C library's function of doubles, one lane at a time."""

    def lowering(*operands: Vector) -> Vector:
        code, lanes, double = operands[0].code, operands[0].lanes, np.dtype(float)
        places = [code.offset("%scratch", i, 1024) for i in range(len(operands))]
        for x, place in zip(operands, places):
            code.store(x.to(double), place)

        def lane(i: Index) -> None:
            arguments = [str(code.load(code.offset(place, i, 8), double)) for place in places]
            code.store(Vector(code, code.call("double", name, *arguments), double, 1), code.offset(places[0], i, 8))

        code.loop(lanes, lane)
        return code.load(places[0], double, lanes).to(operands[0].dtype)

    return lowering


def _power(x: Vector, y: Vector) -> Vector:
    if y.number in (3, 4):
        square = x * x
        return square * (x if y.number == 3 else square)
    if y.number == -1:
        return 1 / x
    if y.number == 0.5:
        return x.call("sqrt")
    return _from_c_library("pow")(x, y)


def _remainder(a: Vector, b: Vector) -> Vector:
    r = _from_c_library("fmod")(a, b)
    return r.equals(0).choose(r.call("copysign", b), ((r < 0) ^ (b < 0)).choose(r + b, r))


def _logaddexp(a: Vector, b: Vector) -> Vector:
    return maximum(a, b) + functions.log1p(functions.exp(a.equals(b).choose(0, -abs(a - b))))


def _position(index: Vector, size: int) -> Vector:
    index = index.to(INDEX)
    _check((index < -size) | (index >= size))
    return (index < 0).choose(index + size, index)


def _check(is_bad: Vector, *shown: Vector, message: str = "") -> Vector:
    """Leave with a status of 1 if any lane is bad."""
    is_bad.code.return_if(fold(is_bad, [is_bad.lanes], [0], operator.or_), 1)
    return is_bad


_OF_ANY_TYPE: dict[str, Lowering] = {
    "astype": lambda x, dtype: x.to(dtype),
    "where": Vector.choose,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": Vector.equals,
    "not_equal": Vector.differs,
    "maximum": maximum,
    "minimum": minimum,
}
_OF_NUMBERS: dict[str, Lowering] = {
    **_OF_ANY_TYPE,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "abs": abs,
    "sign": _sign,
    "relu": lambda x: (x < 0).choose(0, x),
}
_BITWISE: dict[str, Lowering] = {
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": lambda x: x ^ -1,
}
_FROM_C = "sin cos tan arcsin arccos arctan sinh cosh arcsinh arccosh arctanh arctan2 hypot exp2 log2 log10 cbrt erfc"
_BY_KIND: dict[str, dict[str, Lowering]] = {
    "b": {**_OF_ANY_TYPE, **_BITWISE, "add": operator.or_, "multiply": operator.and_},
    "i": {**_OF_NUMBERS, **_BITWISE, "position": _position},
    "u": {**_OF_NUMBERS, **_BITWISE, "position": _position},
    "f": {
        **_OF_NUMBERS,
        **{name: _from_c_library(name.replace("arc", "a")) for name in _FROM_C.split()},
        **{name: operator.methodcaller("call", name) for name in ("fabs", "sqrt", "floor", "ceil", "trunc", "rint")},
        **{name: getattr(functions, name) for name in ("exp", "expm1", "log", "log1p", "tanh", "sigmoid", "softplus")},
        "divide": operator.truediv,
        "power": _power,
        "remainder": _remainder,
        "logaddexp": _logaddexp,
    },
}


# By the primitive itself, since a user's may share a name with one of ours.
_LOWERINGS = {(kind, PRIMITIVES[name]): f for kind, table in _BY_KIND.items() for name, f in table.items()}
_LOWERINGS |= {(kind, primitive): f for kind in _BY_KIND for primitive, f in [(copy, lambda x: x), (check, _check)]}


def has_lowering(primitive: Primitive) -> bool:
    return ("f", primitive) in _LOWERINGS or ("i", primitive) in _LOWERINGS


def is_native_type(dtype: np.dtype) -> bool:
    return dtype.kind in "bi" or dtype.str[1:] in ("f4", "f8", "u1", "u2", "u4")


def lowering_of(op: Op) -> Lowering | None:
    """None if NumPy has to do it."""
    assert op.primitive
    last = op.operands[-1]
    if op.primitive is floor_divide and last.dtype.kind == "i" and last.is_literal and last.value > 0:
        is_shift = int(last.value).bit_count() == 1
        return (lambda x, divisor: x >> int(divisor.number).bit_length() - 1) if is_shift else None
    return _LOWERINGS.get((last.dtype.kind, op.primitive))
