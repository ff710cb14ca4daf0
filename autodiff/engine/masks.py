"""A mask marks the entries of a node that `where` or an index selected.

The others contribute exactly nothing, even where their slope is inf or nan. Most nodes have no mask: all of it counts.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff import ops
from autodiff.engine.conforming import conform, summed_to
from autodiff.engine.kinds import Gradient, is_a_kind
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.ownership import value_of
from autodiff.engine.reading import is_traced
from autodiff.engine.versions import Version
from autodiff.ops.choosing import NEEDS_NO_MASK, select
from autodiff.ops.fused import affine_map
from autodiff.ops.linalg import solution
from autodiff.ops.products import matrix_product
from autodiff.ops.reductions import spread
from autodiff.ops.shapes import broadcast

_PRODUCTS = (matrix_product, affine_map)


class Masked(Gradient):
    """A gradient that is zero outside its `mask`, and stays so."""

    __slots__ = ("gradient", "mask")

    def __init__(self, gradient: Any, mask: Any) -> None:
        self.gradient, self.mask = gradient, mask

    def __add__(self, other: Any) -> Any:
        """An entry counts if any path selects it."""
        if type(other) is Masked:
            return masked(self.gradient + other.gradient, self.mask | other.mask)
        return NotImplemented if is_a_kind(other) else self.gradient + other

    def numbers(self) -> Any:
        return self.gradient


def masked(gradient: Any, mask: Any) -> Any:
    return gradient if mask is None or _is_full(mask) else Masked(gradient, mask)


def unmasked(g: Any) -> tuple[Any, Any]:
    """A gradient and its mask, which is None if all of it counts."""
    return (g.gradient, g.mask) if type(g) is Masked else (g, None)


def masked_arguments(node: Node, arguments: tuple[Any, ...], mask: Any) -> tuple[Any, ...]:
    """The arguments for a node's rules. A product's rules add over rows and columns, so unselected ones must go."""
    g, out, *operands = arguments
    if node.primitive in _PRODUCTS:
        operands[:2] = _blanked(operands[0], mask, -1), _blanked(operands[1], mask, -2)
    elif node.primitive is solution:
        out = _blanked(out, mask, -2)
    return g, out, *operands


def _blanked(factor: Any, mask: Any, axis: int) -> Any:
    # Finite numbers do no harm, and blanking them under `vmap` would make a copy for each example.
    is_fixed = not isinstance(factor, Node) or (factor.primitive is None and not is_traced(factor))
    if is_fixed and np.isfinite(value_of(factor)).all():
        return factor
    return select(ops.any(mask, axis, keepdims=True), factor, 0)


def masked_share(node: Any, position: int, arguments: tuple[Any, ...], mask: Any) -> Any:
    """The share for the operand at `position`, with unselected entries set to zero and masked in their turn."""
    primitive, like = node.primitive, node.seen[position + 1]
    share = primitive.rules[position](*arguments, **node.params)
    selects = primitive.selects and node.params is not NEEDS_NO_MASK
    if (mask is None and not selects) or is_a_kind(share):
        return share
    only_moves = primitive.selects or primitive.kind == "structural"  # so zeros stay zeros
    if not only_moves:
        mask = _reached(node, position, mask, shape_of(share))
        if _is_full(mask):
            return share
        share = select(mask, share, 0)
    if node.operands[position].primitive is None:
        return share
    if primitive is select and selects:
        chosen = arguments[2] if position == 1 else ops.logical_not(arguments[2])
        mask = ops.broadcast_to(chosen if mask is None else chosen & mask, node.shape)
    elif only_moves and primitive is not select:
        # The rule moves the mask about just as it does the gradient.
        mask = broadcast(True, shape=node.shape) if mask is None else mask
        mask = primitive.rules[position](mask, *arguments[1:], **node.params)
    mask = summed_to(mask, shape_of(like))
    return masked(conform(share, like), mask if dtype_of(mask).kind == "b" else mask != 0)


def _reached(node: Any, position: int, mask: Any, shape: tuple[int, ...]) -> Any:
    """The entries of a share of this `shape` that some selected entry of `node` depends on."""
    kind, is_product = node.primitive.kind, node.primitive in _PRODUCTS
    if kind == "elementwise" or (is_product and position == 2):
        return mask
    if kind == "reduction":
        return spread(mask, node.seen[1], node.params["axis"], node.params["keepdims"])
    if is_product or (node.primitive is solution and position == 1):  # a row on the left, or a column on the right
        mask = ops.any(mask, -1 - position, keepdims=True)
    elif kind == "matrix":  # a whole matrix of the stack
        mask = ops.reshape(ops.any(mask, tuple(range(len(shape) - 2, node.ndim))), (*shape[:-2], 1, 1))
    else:
        axis = node.params.get("axis") if kind == "mixing" else None
        mask = ops.any(mask, axis, keepdims=axis is not None)
    return ops.broadcast_to(mask, shape)


def _is_full(mask: Any) -> bool:
    """As far as that is quick to tell."""
    return type(mask) is not Version and not isinstance(mask, Node) and bool(np.count_nonzero(mask) == np.size(mask))
