"""Keeping formulas within what SymPy can handle: no deep nests while it works, and a limit on the whole."""

from __future__ import annotations

from typing import NamedTuple

import sympy

from autodiff.errors import LimitError

MOST_SYMBOLS = 2_000
DEEPEST = 50
INSTEAD = "Use ad.explain, which names each step, or ad.grad for the numbers."

# The time that SymPy spends asking whether tanh(tanh(...)) is zero multiplies with each level.
_MOST_NESTED_FUNCTIONS = 3


class _Extent(NamedTuple):
    symbols: int
    depth: int
    nested_functions: int  # not counting those behind an abbreviation


class Abbreviations:
    """Symbols that stand in for deeply nested parts of one formula."""

    def __init__(self) -> None:
        self._symbols: dict[sympy.Basic, sympy.Basic] = {}
        self._meanings: dict[sympy.Basic, sympy.Basic] = {}
        self._extents: dict[sympy.Basic, _Extent] = {}

    def shortened(self, x: sympy.Basic) -> sympy.Basic:
        """`x`, or a symbol for it. Raises `LimitError` if it would be too large when written out."""
        extent = self._extent(x)
        if extent.symbols > MOST_SYMBOLS or extent.depth > DEEPEST:
            raise LimitError(
                f"Written out, this formula has over {MOST_SYMBOLS:,} symbols or {DEEPEST} levels.\n{INSTEAD}"
            )
        if extent.nested_functions < _MOST_NESTED_FUNCTIONS or not isinstance(x, sympy.Expr) or x.is_number:
            return x
        if x not in self._symbols:
            symbol = self._symbols[x] = sympy.Dummy(f"part{len(self._symbols)}")
            self._meanings[symbol] = self.written_out(x)
            self._extents[symbol] = extent._replace(nested_functions=0)
        return self._symbols[x]

    def written_out(self, x: sympy.Basic) -> sympy.Basic:
        if x in self._meanings or not x.has(sympy.Dummy):
            return self._meanings.get(x, x)
        parts = [self.written_out(part) for part in x.args]
        if x.is_Add or x.is_Mul:
            parts = [term for part in parts for term in x.func.make_args(part)]
        with sympy.evaluate(False):
            return x.func(*parts)

    def _extent(self, x: sympy.Basic) -> _Extent:
        if x not in self._extents:
            symbols, depths, nested = zip((1, 0, 0), *map(self._extent, x.args))
            is_function = x.is_Function or (x.is_Pow and not x.exp.is_Integer)
            self._extents[x] = _Extent(sum(symbols), max(depths) + 1, max(nested) + is_function)
        return self._extents[x]
