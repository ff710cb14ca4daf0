"""Graphs as a straight-line program over single numbers, which the explorer's page runs after each drag."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from autodiff.engine.definitions import spelled_out
from autodiff.engine.graph import interpret, ordered
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.primitive import Primitive
from autodiff.engine.versions import as_array
from autodiff.ops.casting import cast
from autodiff.ops.choosing import select
from autodiff.ops.indexing import position
from autodiff.ops.transcendental import erfc

MOST_ENTRIES = 20_000  # in all of a graph's arrays, with a matrix product counted by its multiplications

_REDUCTIONS = {"sum": "add", "max": "maximum", "min": "minimum"}
_MOVES = {"put", "reshape", "transpose", "broadcast_to", "slice", "unslice", "concatenate"}
_BY_ROWS = {"take", "add_rows"}
# The page has only floats, so what depends on the kind of the result gets a name of its own.
_BY_RESULT = {
    ("add", "b"): "bitwise_or",
    ("invert", "b"): "logical_not",
    ("astype", "b"): "truth",
    ("astype", "i"): "trunc",
    ("astype", "u"): "trunc",
    ("astype", "f"): "identity",
}


def _has_entry(primitive: Primitive) -> bool:
    """Whether the page can do without its definition. It has NumPy's own functions."""
    return primitive.passes_on or primitive.compute in (select.compute, cast.compute, erfc.compute, position.compute)


def obstacle(root: Node) -> str | None:
    """Why a program cannot recompute the graph behind `root`, if it cannot."""
    entries = 0
    seen: dict[Node, Any] = {}
    for node in ordered([root]):
        primitive = node.primitive
        if node.shape:
            entries += node.size
            if not node.size:
                return "it has an empty array"
        if primitive is None:
            continue
        name = primitive.name
        if not primitive.is_declared and spelled_out(node) is None:
            return f"only Python can compute {name}"
        if name in ("matmul", "affine"):
            entries += node.size * node.seen[1].shape[-1]
        elif primitive.definition:
            entries += 4 * np.size(node.seen[1])
        elif primitive.kind != "elementwise" and name not in {*_REDUCTIONS, *_MOVES, *_BY_ROWS, "cumsum"}:
            return f"this page cannot compute {name}"
        elif name in _BY_ROWS and isinstance(node.operands[1], Node):
            return "this page cannot look up entries by a node"
        seen[node] = node.seen[0]
        for x, value in zip(node.operands, node.seen[1:]):
            if isinstance(x, Node) and seen.setdefault(x, value) is not value and not _equal(seen[x], value):
                return "a node's .data was changed during the forward pass"
    return f"its arrays have more than {MOST_ENTRIES:,} entries" if entries > MOST_ENTRIES else None


def _equal(a: float | np.ndarray, b: float | np.ndarray) -> bool:
    return np.array_equal(a, b, equal_nan=True)


class Program:
    """Each number has a slot in `numbers`, and each of `lines` is (a slot, a function's name, its operands' slots)."""

    def __init__(self) -> None:
        self.numbers: list[float] = [0.0]  # so that an array of zeros is also an array of the slots of zeros
        self.lines: list[tuple[Any, ...]] = []
        self._slots: dict[Node, Any] = {}

    def add_inputs(self, values: dict[Node, Any]) -> None:
        self._slots.update((node, self.slots(value)) for node, value in values.items())

    def add_graphs(self, roots: Iterable[Any]) -> None:
        interpret(ordered(roots, skip=self._slots), self._slots, self._slots_for)

    def _slots_for(self, node: Node) -> Any:
        if node.primitive is None:
            return self.slots(node.value)
        slots = self._computed(node)
        # Until the first drag, the page shows Python's own numbers.
        if type(slots) is int:
            self.numbers[slots] = float(node.seen[0])
        else:
            slots = np.asarray(slots, int)
            for slot, number in zip(np.ravel(slots), np.ravel(node.seen[0]).tolist()):
                self.numbers[slot] = float(number)
        return slots

    def slots(self, x: Any) -> Any:
        """The slot of a node that was added, or a new one for a plain number. For an array, an array of slots."""
        if isinstance(x, Node):
            return self._slots[x.node]
        start = len(self.numbers)
        if not shape_of(x):
            self.numbers.append(float(x))
            return start
        self.numbers.extend(map(float, x.flat))
        return np.arange(start, len(self.numbers)).reshape(x.shape)

    def _line(self, name: str, *operands: Any) -> int:
        self.lines.append((len(self.numbers), name, *map(int, operands)))
        self.numbers.append(0.0)
        return len(self.numbers) - 1

    def _each(self, name: str, arity: int = 2) -> Any:
        """A ufunc that writes a line for each entry, so that NumPy does the broadcasting and reducing."""
        return np.frompyfunc(functools.partial(self._line, name), arity, 1, identity=None)

    def _computed(self, node: Node) -> Any:
        assert node.primitive
        if not _has_entry(node.primitive) and (defined := spelled_out(node)) is not None:
            self.add_graphs([defined])
            return self.slots(defined)
        name = _BY_RESULT.get((node.primitive.name, dtype_of(node.seen[0]).kind), node.primitive.name)
        operands = [self.slots(x) for x in node.operands[: 1 if name in _BY_ROWS else None]]
        if node.primitive.passes_on or name == "identity":
            return operands[0]
        if name in _MOVES or name == "take":
            return as_array(node.primitive.compute(*operands, *node.operands[len(operands) :], **node.params))
        if name in _REDUCTIONS:
            return self._each(_REDUCTIONS[name]).reduce(operands[0], **node.params)
        if name == "cumsum":
            return self._each("add").accumulate(operands[0], -1)
        if name == "add_rows":
            whole = np.zeros(node.shape, object)
            self._each("add").at(whole, node.operands[1], operands[0])
            return whole
        if name == "matmul":
            left, right = operands
            return self._each("add").reduce(self._each("multiply")(left[..., None], right[..., None, :, :]), -2)
        return self._each(name, len(operands))(*operands) if node.shape else self._line(name, *operands)
