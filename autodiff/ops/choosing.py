"""Choosing between two arrays, entry by entry."""

from __future__ import annotations

from typing import Any

from autodiff.engine.node import Node
from autodiff.engine.primitive import Primitive, elementwise
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.ops.routines import choose

select: Primitive = elementwise(
    "where",
    choose,
    None,
    lambda g, out, condition, a, b: select(condition, g, 0),
    lambda g, out, condition, a, b: select(condition, 0, g),
    scalar=lambda condition, a, b: float(a if condition else b),
    selects=True,
)


NEEDS_NO_MASK: dict[str, Any] = {}  # the `params` by which the sweep knows a node of `piecewise`


def piecewise(condition: ArrayLike, a: ArrayLike, b: ArrayLike) -> Numeric:
    """`select` between branches whose slopes are finite, which spares the backward pass a mask."""
    result = select(condition, a, b)
    if isinstance(result, Node):
        result.params = NEEDS_NO_MASK
    return result
