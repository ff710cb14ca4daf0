"""Shortening a formula. SymPy's `simplify` can take minutes over one line, so each method has its limits."""

from __future__ import annotations

import math

import sympy

_MOST_TERMS_TO_FACTOR = 3_000
_HIGHEST_DEGREE_TO_FACTOR = 24
_MOST_OPERATIONS_TO_SIMPLIFY = 16


def simplified(x: sympy.Basic) -> sympy.Basic:
    """The shortest of a few forms of `x`.

    >>> import sympy
    >>> simplified(sympy.sympify("1/(x + 1) - x/(x + 1)**2"))
    (x + 1)**(-2)
    """
    if not isinstance(x, sympy.Expr) or x.has(sympy.Piecewise, sympy.nan, sympy.oo, -sympy.oo):
        return x
    best = min(x, _factored(x), key=sympy.count_ops)
    if _is_small(best):
        tidied = sympy.simplify(best)
        # A student who wrote exp does not want an answer in cosh.
        if _functions(tidied) <= _functions(best):
            return min(best, tidied, key=sympy.count_ops)
    return best


def _functions(x: sympy.Basic) -> set[sympy.Basic]:
    return {part.func for part in x.atoms(sympy.Function)}


def _is_small(x: sympy.Basic) -> bool:
    numbers = (n for part in x.atoms(sympy.Pow, sympy.Function) for n in part.atoms(sympy.Number))
    return (
        _functions(x) <= {sympy.sin, sympy.cos, sympy.tan, sympy.sinh, sympy.cosh, sympy.exp, sympy.log}
        and not any(_functions(part) for function in x.atoms(sympy.Function) for part in function.args)
        and sympy.count_ops(x) <= _MOST_OPERATIONS_TO_SIMPLIFY
        and all(n.is_Rational and max(abs(n.p), n.q) <= 3 for n in numbers)
    )


def _factored(x: sympy.Basic) -> sympy.Basic:
    """`x` as a ratio of factored polynomials, in which each function or root counts as one more variable."""
    variables: dict[sympy.Basic, sympy.Basic] = {}

    def rational(x: sympy.Basic) -> tuple[sympy.Basic, int, int]:
        """`x` in those variables, and bounds on the degrees of its numerator and denominator."""
        if x.is_Rational:
            return x, 0, 0
        if x.is_Pow and x.exp.is_Integer:
            base, above, below = rational(x.base)
            n = int(x.exp)
            return (base**n, above * n, below * n) if n > 0 else (base**n, -below * n, -above * n)
        if x.is_Add or x.is_Mul:
            parts, aboves, belows = zip(*map(rational, x.args))
            above = sum(aboves) if x.is_Mul else sum(belows) + max(a - b for a, b in zip(aboves, belows))
            return x.func(*parts), above, sum(belows)
        return variables.setdefault(x, sympy.Symbol(f"t{len(variables)}")), 1, 0

    ratio, *degrees = rational(x)
    degree = max(degrees)
    if degree > _HIGHEST_DEGREE_TO_FACTOR or math.comb(degree + len(variables), degree) > _MOST_TERMS_TO_FACTOR:
        return x
    return sympy.factor(ratio).xreplace({variable: meaning for meaning, variable in variables.items()})
