"""Translating a graph into SymPy, and keeping SymPy to work that it can finish."""

from __future__ import annotations

import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from autodiff.engine.definitions import spelled_out
from autodiff.engine.graph import interpret, ordered
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function, Primitive
from autodiff.errors import LimitError, UnsupportedError
from autodiff.explaining.formulas.abbreviations import INSTEAD, Abbreviations
from autodiff.explaining.formulas.cases import by_cases
from autodiff.explaining.formulas.simplifying import simplified
from autodiff.explaining.symbolic import is_copy
from autodiff.ops.choosing import select

MOST_ENTRIES = 100  # in an array on the way, as when a list of Values is stacked and summed
_MOST_CONDITIONS_AS_CASES = 4


def _tame(exponent: sympy.Basic) -> sympy.Basic:
    """SymPy works out whole powers exactly, however many digits that takes; with a float it rounds."""
    return exponent.xreplace({n: sympy.Float(n) for n in exponent.atoms(sympy.Rational) if abs(n) > 100})


def _truth(x: sympy.Basic) -> sympy.Basic:
    return sympy.Ne(x, 0) if isinstance(x, sympy.Expr) else x


def _amount(x: sympy.Basic) -> sympy.Basic:
    return x if isinstance(x, sympy.Expr) else sympy.Piecewise((1, x), (0, True))


def _comparison(sign: str) -> Function:
    """With a sum on each side, as in pi - x > x - y, SymPy may swap the sides for ever."""
    return lambda a, b: sympy.Rel(a - b, 0, sign) if a.is_Add and b.is_Add else sympy.Rel(a, b, sign)


_COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_OF_TRUTHS = {"bitwise_and": sympy.And, "bitwise_or": sympy.Or, "bitwise_xor": sympy.Xor, "invert": sympy.Not}
_OF_NUMBERS = {
    **{name: getattr(sympy, name) for name in ("log", "sqrt", "sign", "floor", "erfc")},
    **{name: getattr(sympy, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": getattr(sympy, f"a{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv},
    **{name: _comparison(sign) for name, sign in _COMPARISONS.items()},
    **{"negative": operator.neg, "ceil": sympy.ceiling},
    # Left to itself, SymPy takes a symbol for complex here, or compares the operands at great length.
    **dict.fromkeys(["abs", "fabs"], lambda x: sympy.Abs(x, evaluate=x.is_number)),
    "maximum": lambda a, b: sympy.Max(a, b, evaluate=a.is_number and b.is_number),
    "minimum": lambda a, b: sympy.Min(a, b, evaluate=a.is_number and b.is_number),
    "remainder": lambda a, b: a - b * sympy.floor(a / b),
    "floor_divide": lambda a, b: sympy.floor(a / b),
    "trunc": lambda x: sympy.sign(x) * sympy.floor(abs(x)),
    "power": lambda x, y: x ** _tame(y),
    "exp": lambda x: sympy.exp(_tame(x)),
    "exp2": lambda x: 2 ** _tame(x),
    "expm1": lambda x: sympy.exp(_tame(x)) - 1,
    "log2": lambda x: sympy.log(x) / sympy.log(2),
    "log10": lambda x: sympy.log(x) / sympy.log(10),
    "log1p": lambda x: sympy.log(1 + x),
    "cbrt": lambda x: sympy.sign(x) * sympy.cbrt(sympy.Abs(x, evaluate=x.is_number)),
    "hypot": lambda x, y: sympy.sqrt(x**2 + y**2),
    "logaddexp": lambda a, b: sympy.log(sympy.exp(_tame(a)) + sympy.exp(_tame(b))),
}
_KNOWN = {*_OF_NUMBERS, *_OF_TRUTHS, "where", "astype", "norm"}
_FAMOUS = [sympy.pi, sympy.E, sympy.log(2), sympy.log(10), sympy.sqrt(2), sympy.sqrt(sympy.pi)]
_CONSTANTS = [(sympy.S.One, 1.0), *((c**k, float(c**k)) for c in _FAMOUS for k in (1, -1))]


def exact(number: Any) -> sympy.Basic:
    """A float as the simple fraction, or simple multiple of a famous constant, that it is the rounding of."""
    if isinstance(number, bool | np.bool_):
        return sympy.true if number else sympy.false
    number = float(str(number))  # a float32 of 0.1 is meant as 0.1
    if number == 0 or 1e-6 < abs(number) < 1e12:
        for constant, value in _CONSTANTS:
            ratio = Fraction(number / value).limit_denominator(1000)
            simple = constant == 1 or abs(ratio.numerator) <= 1000
            if simple and math.isclose(ratio * value, number, rel_tol=5e-16):
                return sympy.Rational(ratio) * constant
    return sympy.Float(number)


def expression_of(root: Node, names: dict[Node, str]) -> Any:
    """`root` in terms of the leaves in `names`. Other leaves count as numbers."""
    nodes, abbreviations = ordered([root]), Abbreviations()

    def build(choose: Function) -> Any:
        return simplified(_translation(nodes, names, choose, abbreviations))

    def piecewise(condition: sympy.Basic, a: sympy.Basic, b: sympy.Basic) -> sympy.Basic:
        if abbreviations.written_out(condition).has(sympy.Piecewise):
            raise LimitError(f"This formula has too many cases that depend on other cases.\n{INSTEAD}")
        return sympy.Piecewise((a, condition), (b, True))

    choices = (node for node in nodes if node.primitive and node.primitive.compute is select.compute)
    conditions = {x for node in choices if isinstance(x := node.operands[0], Node)}
    few = sum(x.size for x in conditions) <= _MOST_CONDITIONS_AS_CASES
    return abbreviations.written_out(by_cases(build) if few else build(piecewise))


def _translation(nodes: list[Node], names: dict[Node, str], choose: Function, abbreviations: Abbreviations) -> Any:
    def checked(x: Any) -> Any:
        x = np.asarray(x, object).item()  # moving entries about can box one, or fill in a plain zero
        return abbreviations.shortened(_within_floats(sympy.Integer(x) if isinstance(x, int) else x))

    found: dict[Node, Any] = {}
    titles = _titles(nodes)

    def expression(node: Node) -> Any:
        _check_entries(node.value)
        if node.primitive is None:
            return sympy.Symbol(names[node]) if node in names else _constant(node.value)
        if not _has_entry(node.primitive) and (defined := spelled_out(node)) is not None:
            return interpret(ordered([defined], skip=found), found, expression)[defined]
        operands = [found[x] if isinstance(x, Node) else _constant(x) for x in node.operands]
        try:
            return _each(checked, _translated(node, operands, choose, titles.get(node.primitive, node.primitive.name)))
        except (LimitError, UnsupportedError):
            raise
        except (TypeError, ValueError, ArithmeticError):
            raise ValueError(
                f"There is no formula, because {node.primitive.name} meets a number that is undefined or too large.\n"
                "Look for a division by zero, or for a root or logarithm of a negative constant."
            ) from None

    return np.asarray(interpret(nodes, found, expression)[nodes[-1]], object).item()


def _has_entry(primitive: Primitive) -> bool:
    return primitive.passes_on or (primitive.is_declared and primitive.name in _KNOWN)


def _constant(numbers: Any) -> Any:
    _check_entries(numbers)
    return np.array([exact(x) for x in np.ravel(numbers)], object).reshape(np.shape(numbers))[()]


def _check_entries(numbers: Any) -> None:
    if np.size(numbers) > MOST_ENTRIES:
        raise LimitError(f"This formula passes through an array of over {MOST_ENTRIES} entries.\n{INSTEAD}")


def _each(function: Function, *arrays: Any) -> Any:
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, len(arrays), 1)(*(np.asarray(x, object) for x in arrays))


def _titles(nodes: list[Node]) -> dict[Primitive, str]:
    """A name for each primitive. Two of the user's with one name would cancel in f(x) - g(x)."""
    titles: dict[Primitive, str] = {}
    for primitive in filter(None, dict.fromkeys(node.primitive for node in nodes)):
        count = sum(other.name == primitive.name for other in titles)
        titles[primitive] = f"{primitive.name}_{count + 1}" if count else primitive.name
    return titles


def _translated(node: Node, operands: list[Any], choose: Function, title: str) -> Any:
    primitive = node.primitive
    assert primitive
    name = primitive.name if primitive.is_declared else None
    arrays = [np.asarray(x, object) for x in operands]
    if is_copy(node):
        return _each(_amount, operands[0]) if node.dtype.kind == "f" else operands[0]
    if name in ("take", "add_rows") and not isinstance(node.operands[1], Node):
        return primitive.compute(arrays[0], node.seen[2], **node.params)
    if name == "broadcast_to":
        return np.broadcast_to(arrays[0], node.shape)
    if primitive.kind == "structural" and name not in ("cumsum", "take", "add_rows"):
        return primitive.compute(*arrays, **node.params)
    if name in ("sum", "cumsum", "matmul"):
        return primitive.compute(*(np.asarray(_each(_amount, x), object) for x in arrays), **node.params)
    if name == "norm":
        squares = np.add.reduce(arrays[0] ** 2, node.params["axis"], keepdims=node.params["keepdims"])
        return _each(sympy.sqrt, squares / exact(node.params["count"]))
    if name in ("max", "min"):
        pairwise = np.frompyfunc(_OF_NUMBERS[f"{name}imum"], 2, 1, identity=None)
        return pairwise.reduce(arrays[0], **node.params)
    if primitive.kind != "elementwise" and (node.shape or any(x.shape for x in arrays)):
        raise UnsupportedError(f"{primitive.name} works on whole arrays, and has no formula in scalars.\n{INSTEAD}")
    # An operation that SymPy does not know stays under its own name.
    unknown = "_".join([title, *map(str, node.params.values())])

    def entry(*xs: sympy.Basic) -> sympy.Basic:
        if name == "where":
            return choose(_truth(xs[0]), *map(_amount, xs[1:]))
        if name in _OF_TRUTHS:
            return _OF_TRUTHS[name](*map(_truth, xs))
        return (_OF_NUMBERS.get(name or "") or sympy.Function(unknown))(*map(_amount, xs))

    return _each(entry, *arrays)


def _within_floats(x: sympy.Basic) -> sympy.Basic:
    """`x` with no number that a float could not hold, since towers such as 9^9^9^9 would never be finished."""
    if x.has(sympy.nan, sympy.zoo):
        if x.has(sympy.Piecewise):
            raise ArithmeticError  # only one of the cases is undefined
        return sympy.nan
    if isinstance(x, sympy.Expr) and x.is_number and not x.is_Atom:
        value = x.evalf()
        if not value.is_real:
            return sympy.nan if value.is_number and value.has(sympy.I) else x
        x = x if 1e-30 < abs(value) < 1e30 else value
    unwieldy = (n for n in x.atoms(sympy.Number) if n.is_Float or (n.is_Rational and max(abs(n.p), n.q) > 1e30))
    return x.xreplace({n: sympy.Float(float(n)) for n in unwieldy})
