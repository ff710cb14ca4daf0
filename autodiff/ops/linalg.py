"""Linear systems, determinants and the Cholesky factor."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.compositions import composition, unchanged
from autodiff.engine.node import shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Primitive, declare
from autodiff.engine.types import ArrayLike, Numeric, operation
from autodiff.errors import ShapeError
from autodiff.ops import reductions
from autodiff.ops.checks import forbid
from autodiff.ops.indexing import getitem
from autodiff.ops.rearranging import tril
from autodiff.ops.shapes import matrix_transpose, reshape

# Up to this size a determinant's gradient comes from its minors, which are right at singular matrices to any order.
# They cost n**5, so larger matrices use `cofactors`, whose own derivative needs the inverse.
_LARGEST_BY_MINORS = 12
_NEARLY_SINGULAR = (
    "Above 12 × 12, the second derivative of det needs the inverse, and would lose over half its digits at a condition "
    "number of {:.0e}.\nUse slogdet, or move the matrix away from singular ones."
)


def _per_matrix(x: ArrayLike) -> Numeric:
    return reshape(x, (*shape_of(x), 1, 1))


def _cofactors(a: np.ndarray) -> Any:
    determinant = np.linalg.det(a)
    if determinant.all():
        return _per_matrix(determinant) * np.linalg.inv(a).mT
    if a.ndim > 2:
        return np.stack(list(map(_cofactors, a)))
    # The cofactor of a singular value is the product of the others.
    u, values, vt = np.linalg.svd(a)
    others = np.prod(np.where(np.eye(len(a), dtype=bool), 1, values), axis=1)
    return np.linalg.det(u @ vt) * (u * others) @ vt


def _cofactors_rule(g: Numeric, out: Numeric, a: Numeric) -> Numeric:
    inverse = inv(a).mT
    condition = reductions.max(abs(a), (-2, -1)) * reductions.max(abs(inverse), (-2, -1))
    forbid(lambda x: x > np.finfo(x.dtype).eps ** -0.5, condition, _NEARLY_SINGULAR)
    return reductions.sum(g * out, (-2, -1), keepdims=True) * inverse - out @ g.mT @ inverse


def _slope_of_det(a: Numeric) -> Any:
    n = a.shape[-1]
    if n > _LARGEST_BY_MINORS or n == 0:
        return cofactors(a)
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    minors = getitem(a, (..., others[:, None, :, None], others[None, :, None, :]))
    return det(minors) * ((-1) ** np.indices((n, n)).sum(0)).astype(a.dtype)


def _lower_half(x: Numeric) -> Numeric:
    """The lower triangle, with the diagonal halved."""
    return (tril(x) + tril(x, -1)) / 2


def _cholesky_rule(g: Numeric, out: Numeric, a: Numeric) -> Numeric:
    inverse = inv(out)
    symmetric = inverse.mT @ _lower_half(out.mT @ g) @ inverse
    return _lower_half(symmetric + symmetric.mT)  # NumPy reads only the lower triangle


inv = declare("inv", np.linalg.inv, [lambda g, out, a: -(out.mT @ g @ out.mT)], "matrix", may_raise=True)
det = declare("det", np.linalg.det, [lambda g, out, a: _per_matrix(g) * _slope_of_det(a)], "matrix")
cofactors = declare("cofactors", _cofactors, [_cofactors_rule], "matrix", may_raise=True)
det_sign = declare("det_sign", lambda a: np.linalg.slogdet(a).sign, kind="matrix")
log_abs_det = declare(
    "log_abs_det", lambda a: np.linalg.slogdet(a).logabsdet, [lambda g, out, a: _per_matrix(g) * inv(a).mT], "matrix"
)
solution: Primitive = declare(
    "solve",
    np.linalg.solve,
    [lambda g, out, a, b: -(solution(a.mT, g) @ out.mT), lambda g, out, a, b: solution(a.mT, g)],
    "matrix",
    may_raise=True,
)
lower_factor = declare("cholesky", np.linalg.cholesky, [_cholesky_rule], "matrix", may_raise=True)


class SlogdetResult(NamedTuple):
    sign: Numeric
    logabsdet: Numeric


def slogdet(a: ArrayLike) -> SlogdetResult:
    return SlogdetResult(det_sign(a), log_abs_det(a))


@composition
def solve(a: ArrayLike, b: ArrayLike) -> Numeric:
    b = as_operand(b)
    if len(shape_of(b)) != 1:
        return solution(a, b)
    column = solution(a, reshape(b, (*b.shape, 1)))
    return reshape(column, column.shape[:-1])


@operation
def cholesky(a: ArrayLike, *, upper: bool = False) -> Numeric:
    return lower_factor(matrix_transpose(a)).mT if upper else lower_factor(a)


@composition
def matrix_power(a: ArrayLike, n: int) -> Numeric:
    a, n = as_operand(a), operator.index(n)
    shape = shape_of(a)
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ShapeError(f"matrix_power got shape {shape}. Pass a square matrix, or use ** for each entry's power.")
    if n == 0:
        return np.broadcast_to(np.eye(shape[-1], dtype=a.dtype), shape).copy()  # type: ignore[return-value]
    result = base = inv(a) if n < 0 else unchanged(a)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result
