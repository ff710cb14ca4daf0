"""The operations, under NumPy's names. Each works on plain numbers and on nodes; `np.<name>` finds it here."""

# ruff: noqa: F401, I001
# mypy: implicit-reexport
# fmt: off
import typing

from autodiff.ops import numpy_names as _numpy_names
from autodiff.ops.activations import (
    elu, gelu, leaky_relu, log_softmax, relu, sigmoid, softmax, softplus,
)
from autodiff.ops.arithmetic import (
    add, divide, log, multiply, negative, power, subtract,
)
from autodiff.ops.casting import (
    astype, conjugate, positive, real, stop_gradient,
)
from autodiff.ops.comparisons import (
    bitwise_and, bitwise_or, bitwise_xor, clip, equal, fmax, fmin, greater, greater_equal, invert, isfinite, isinf,
    isnan, less, less_equal, logical_and, logical_not, logical_or, logical_xor, maximum, minimum, nan_to_num, not_equal,
    where,
)
from autodiff.ops.factors import (
    cumprod, prod,
)
from autodiff.ops.fused import (
    affine, squared_error,
)
from autodiff.ops.indexing import (
    take, take_along_axis,
)
from autodiff.ops.joining import (
    append, array_split, column_stack, concatenate, dsplit, dstack, hsplit, hstack, split, stack, unstack, vsplit,
    vstack,
)
from autodiff.ops.lengths import (
    norm, std,
)
from autodiff.ops.linalg import (
    cholesky, det, inv, matrix_power, slogdet, solve,
)
from autodiff.ops.logits import (
    log_complement, log_probability, weighted_sum,
)
from autodiff.ops.products import (
    cross, dot, einsum, inner, kron, matmul, outer, tensordot, trace, vdot, vecdot,
)
from autodiff.ops.rearranging import (
    delete, diag, diagonal, flip, fliplr, flipud, pad, repeat, roll, rot90, tile, tril, triu,
)
from autodiff.ops.reductions import (
    all, any, argmax, argmin, argsort, count_nonzero, cumsum, diff, logsumexp, max, mean, min, ptp, sort, sum, var,
)
from autodiff.ops.rounding import (
    absolute, ceil, fabs, floor, floor_divide, fmod, remainder, rint, round, sign, trunc,
)
from autodiff.ops.sampled import (
    convolve, linspace, meshgrid, polyval, trapezoid,
)
from autodiff.ops.shapes import (
    atleast_1d, atleast_2d, atleast_3d, broadcast_arrays, broadcast_to, copy, expand_dims, full_like, matrix_transpose,
    moveaxis, ones_like, ravel, reshape, rollaxis, squeeze, swapaxes, transpose, zeros_like,
)
from autodiff.ops.statistics import (
    average, cov, median, nanmean, nansum,
)
from autodiff.ops.transcendental import (
    arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, cbrt, cos, cosh, deg2rad, erfc, exp, exp2, expm1, hypot,
    log10, log1p, log2, logaddexp, rad2deg, reciprocal, sin, sinh, sqrt, square, tan, tanh,
)
# fmt: on

abs, conj = absolute, conjugate
amax, amin, around, mod, true_divide = max, min, round, remainder, divide
radians, degrees, empty_like = deg2rad, rad2deg, zeros_like

FUNCTIONS = {name: function for name, function in dict(globals()).items() if callable(function)}
_numpy_names.lend_docstrings(FUNCTIONS)
if not typing.TYPE_CHECKING:  # a type checker goes by the imports above
    __all__ = list(FUNCTIONS)
