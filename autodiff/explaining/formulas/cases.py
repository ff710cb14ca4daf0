"""A formula with choices in it, as one flat list of cases. SymPy's `piecewise_fold` can take minutes over this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy

Signs = frozenset[int]

_ANY = frozenset({-1, 0, 1})
_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


class _Undecided(Exception):
    """Carries a condition that may go either way."""


def by_cases(build: Callable[[Any], Any], assumed: dict[sympy.Basic, Signs] | None = None) -> sympy.Basic:
    """Run `build(choose)` once for each way that its calls of `choose(condition, a, b)` can go.

    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> by_cases(lambda choose: choose(x > 0, x, 0) + choose(x <= 0, 5, x))
    Piecewise((2*x, x > 0), (5, True))
    """
    known = assumed or {}

    def choose(condition: sympy.Basic, a: sympy.Basic, b: sympy.Basic) -> sympy.Basic:
        if a == b or condition in (sympy.true, sympy.false):
            return a if condition == sympy.true else b
        quantity, signs = _as_signs(condition)
        possible = known.get(quantity, _ANY)
        if possible & signs and possible - signs:
            raise _Undecided(condition)
        return a if possible & signs else b

    try:
        return build(choose)
    except _Undecided as undecided:
        (condition,) = undecided.args
    quantity, signs = _as_signs(condition)
    possible = known.get(quantity, _ANY)
    a, b = (by_cases(build, known | {quantity: left}) for left in (possible & signs, possible - signs))
    first = [(x, condition & also) for x, also in a.args] if isinstance(a, sympy.Piecewise) else [(a, condition)]
    return sympy.Piecewise(*first, *(b.args if isinstance(b, sympy.Piecewise) else [(b, True)]))


def _as_signs(condition: sympy.Basic) -> tuple[sympy.Basic, Signs]:
    """A quantity, and those of its signs for which `condition` holds. So x < y is known to rule out x == y."""
    if not condition.is_Relational:
        return condition, frozenset({1})
    difference = condition.lhs - condition.rhs
    flip = -1 if difference.could_extract_minus_sign() else 1
    return flip * difference, frozenset(flip * sign for sign in _SIGNS[condition.rel_op])
