"""Printing ops as straight-line NumPy code."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from autodiff.compiler.ir import Op
from autodiff.ops.indexing import key_text, sliced
from autodiff.ops.writing import put

_ATOM, _UNARY = 100, 70
BINDING = {"**": 80, "*": 60, "/": 60, "//": 60, "%": 60, "@": 60, "+": 50, "-": 50, "&": 40, "^": 35, "|": 30}
_COMPARISON = 20
_LONGEST_INLINED = 60

Code = tuple[str, int]  # an expression, and how tightly it binds


def bracketed(code: Code, binding: int = _ATOM) -> str:
    return code[0] if code[1] >= binding else f"({code[0]})"


def number_code(value: Any) -> Code:
    number = value.item()
    if isinstance(number, float) and not math.isfinite(number):
        text = "np.nan" if math.isnan(number) else "np.inf" if number > 0 else "-np.inf"
    else:
        text = str(value) if value.dtype == np.float32 else repr(number)
    return text, _UNARY if text[0] == "-" else _ATOM


class Printer:
    """Gives a line to each op that has a name or is used twice, and writes the others where they are used.

    `spell(op, operands, printer)` writes an op that has no Python operator, and a constant that is no plain number.
    """

    def __init__(self, names: dict[Op, str], spell: Callable[[Op, list[Code], Printer], Any], taken: set[str]) -> None:
        self.names, self.spell, self.taken = names, spell, {*taken, *names.values()}
        self.lines: list[str] = []
        self._codes: dict[Op, Code] = {}
        self._temporaries = 0

    def name(self, op: Op) -> str:
        while op not in self.names:
            self._temporaries += 1
            if (name := f"t{self._temporaries}") not in self.taken:
                self.names[op] = name
        return self.names[op]

    def write(self, steps: list[Op], results: list[Op]) -> list[str]:
        """Fill `lines`, and return an expression for each result."""
        uses = Counter([*results, *(operand for op in steps for operand in op.operands)])
        # An array that a write made is written again where it lies, once all its other users have copied entries out.
        readers = Counter[Op]()
        for op in steps:
            is_read = op.primitive is sliced and op.operands[0].primitive is put
            readers.update(op.operands[: int(is_read)])
            if op.primitive is put:
                x = op.operands[0]
                code = self._written(op, in_place=x.primitive is put and uses[x] == readers[x] + 1)
            else:
                code = self._code(op)
            code = (f"{code[0]}.copy()", _ATOM) if is_read and (op.shape or ... in op.params["key"]) else code
            is_short = not is_read and uses[op] == 1 and len(code[0]) <= _LONGEST_INLINED and op not in self.names
            if code[0] != self.names.get(op) and not is_short and (op.primitive or op.shape or op in self.names):
                self.lines.append(f"{self.name(op)} = {code[0]}")
                code = self.name(op), _ATOM
            self._codes[op] = code
        return [self._codes[op][0] for op in results]

    def _written(self, op: Op, in_place: bool) -> Code:
        x, entries = (self._codes[operand][0] for operand in op.operands)
        name = self.names.setdefault(op, x) if in_place else self.name(op)
        self.lines += [f"{name} = {x if in_place else f'np.array({x})'}"] * (name != x)
        self.lines.append(f"{name}[{key_text(op.params['key'])}] = {entries}")
        return name, _ATOM

    def _code(self, op: Op) -> Code:
        if op.primitive is None and op.value is None:
            return self.names[op], _ATOM
        operands = [self._codes[operand] for operand in op.operands]
        if not op.primitive or not op.primitive.is_declared or not (symbol := op.primitive.symbol):
            code = self.spell(op, operands, self)
            return (code, _ATOM) if isinstance(code, str) else code
        if len(operands) == 1:
            return symbol + bracketed(operands[0], _UNARY + 1), _UNARY
        # Beside an array, a plain number takes on the array's type, which is the type that it has here.
        left, right = (
            number_code(x.value) if x.value is not None and not x.shape and x not in self.names else code
            for x, code in zip(op.operands, operands)
        )
        binding = BINDING.get(symbol, _COMPARISON)
        chains = binding not in (BINDING["**"], _COMPARISON)
        return (
            f"{bracketed(left, binding if chains else binding + 1)} {symbol} {bracketed(right, binding + 1)}",
            binding,
        )
