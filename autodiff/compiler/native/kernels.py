"""The units of work that a stage is cut into."""

from __future__ import annotations

from typing import Any

from autodiff.compiler.ir import Op
from autodiff.compiler.native.views import View
from autodiff.engine.types import Shape

# A kernel is one block of code, and the time to compile a block grows with the square of its length.
_MOST_OPS_ON_VECTORS, _MOST_OPS_ON_SCALARS = 128, 4096


class Kernel:
    """Reads the views in `reads` and writes those in `writes`."""

    def __init__(self, op: Any, reads: list[View], writes: list[View]) -> None:
        self.op, self.reads, self.writes = op, reads, writes


class Fused(Kernel):
    """Elementwise ops of one shape, and reductions of them over one set of axes, in a single pass over memory."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.axes: Shape = ()
        self.ops: list[Op] = []
        self.loads: dict[Op, View] = {}
        self.stores: list[tuple[Op, View]] = []

    def has_room(self, axes: Shape) -> bool:
        """Whether it can take one more op, which reduces over `axes` if there are any."""
        is_full = len(self.ops) >= (_MOST_OPS_ON_VECTORS if self.shape else _MOST_OPS_ON_SCALARS)
        return not is_full and (not axes or self.axes in ((), axes))

    @property
    def reads(self) -> list[View]:  # type: ignore[override]
        return list(self.loads.values())

    @property
    def writes(self) -> list[View]:  # type: ignore[override]
        return [view for _, view in self.stores]


class Clear(Kernel):
    """Sets a dense view to zero."""


class Product(Kernel):
    """A matrix product whose right operand and result have their columns side by side."""


class TakeRows(Kernel):
    """Reads a table and row numbers, and writes those rows."""


class AddRows(Kernel):
    """Reads rows and their numbers, and adds them into a table."""


class ByNumPy(Kernel):
    """An op that runs between native segments: it has no lowering, or BLAS does it better."""
