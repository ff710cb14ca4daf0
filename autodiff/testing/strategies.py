"""Hypothesis strategies for numbers, arrays, and shapes that fit together."""

from __future__ import annotations

import math
import operator

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import DTypeLike

from autodiff.engine.types import Shape

_MODERATE = 10.0
_MAX_DRAWN_ONE_BY_ONE = 100


def floats(min_value: float | None = None, max_value: float | None = None) -> st.SearchStrategy[float]:
    """Finite numbers between the bounds, which are -10 and 10 by default. Zero is among them, but 1e-300 is not.

    >>> from autodiff.testing import check_gradients, floats
    >>> check_gradients(np.log, floats(0.1, 5))
    """
    low = min_value if min_value is not None else min(-_MODERATE, 2 * (max_value or 0))
    high = max_value if max_value is not None else max(_MODERATE, 2 * low)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"There are no numbers to draw from {low} to {high}. Pass finite bounds, the lower first.")
    # Hypothesis favours tiny numbers, at which right gradients such as that of x / x overflow.
    tiny = 1e-6 * min(high - low, 1) if low <= 0 <= high else 0
    return st.floats(low, high).map(lambda x: 0.0 if abs(x) <= tiny else x)


def shapes(min_dims: int = 0, max_dims: int = 3, max_side: int = 3) -> st.SearchStrategy[Shape]:
    """Shapes of small arrays that are not empty.

    >>> from autodiff.testing import arrays, check_gradients, shapes
    >>> check_gradients(lambda x: x.T, arrays(shapes(min_dims=2, max_dims=2)), max_examples=10)
    """
    return hnp.array_shapes(min_dims=min_dims, max_dims=max_dims, max_side=max_side)


def arrays(
    shape: int | Shape | st.SearchStrategy[Shape] | None = None,
    elements: st.SearchStrategy[float] | None = None,
    dtype: DTypeLike = np.float64,
) -> st.SearchStrategy[np.ndarray]:
    """Arrays of `elements`, which are `floats()` by default. Without a shape they have any of `shapes()`.

    >>> from autodiff.testing import arrays, check_gradients, floats
    >>> check_gradients(np.sqrt, arrays((3, 2), floats(0.1, 5)), max_examples=10)
    """
    if shape is None or isinstance(shape, st.SearchStrategy):
        return (shapes() if shape is None else shape).flatmap(lambda drawn: arrays(drawn, elements, dtype))
    if not isinstance(elements, st.SearchStrategy | None):
        raise TypeError(f"elements={elements!r} is no strategy. Give bounds as in arrays(shape, floats(0.1, 5)).")
    elements = floats() if elements is None else elements
    # A fill makes most entries equal, which would hide a transposed gradient; but a large array needs that economy.
    fill = st.nothing() if np.prod(shape) <= _MAX_DRAWN_ONE_BY_ONE else elements
    drawn = hnp.arrays(np.float64, shape, elements=elements, fill=fill)
    return drawn.map(lambda x: x.astype(dtype))


def broadcastable_shapes(count: int = 2, max_dims: int = 3, max_side: int = 3) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Tuples of `count` shapes that broadcast together.

    >>> from hypothesis import find
    >>> from autodiff.testing import broadcastable_shapes
    >>> sorted(find(broadcastable_shapes(), lambda pair: pair[0] != pair[1]))
    [(), (1,)]
    """
    drawn = hnp.mutually_broadcastable_shapes(num_shapes=count, max_dims=max_dims, max_side=max_side)
    return drawn.map(lambda found: found.input_shapes)


def matmul_shapes(max_batch_dims: int = 1, max_side: int = 3) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Pairs of shapes for `a @ b`: vectors, matrices and stacks of matrices.

    >>> from hypothesis import find
    >>> from autodiff.testing import matmul_shapes
    >>> find(matmul_shapes(), lambda pair: len(pair[0]) == len(pair[1]) == 2 and pair[0][1] == 3)
    ((1, 3), (3, 1))
    """
    drawn = hnp.mutually_broadcastable_shapes(
        signature="(m?,n),(n,p?)->(m?,p?)", max_dims=max_batch_dims, max_side=max_side
    )
    return drawn.map(lambda found: found.input_shapes)


def broadcastable_arrays(
    count: int = 2, elements: st.SearchStrategy[float] | None = None, **limits: int
) -> list[st.SearchStrategy[np.ndarray]]:
    """One strategy for each of `count` arrays that broadcast together. `limits` go to `broadcastable_shapes`.

    >>> from autodiff.testing import broadcastable_arrays, check_gradients
    >>> check_gradients(np.multiply, *broadcastable_arrays(2), max_examples=10)
    """
    return _fitting(broadcastable_shapes(count, **limits), count, elements)


def matmul_arrays(
    elements: st.SearchStrategy[float] | None = None, **limits: int
) -> list[st.SearchStrategy[np.ndarray]]:
    """One strategy for each side of `a @ b`. `limits` go to `matmul_shapes`.

    >>> from autodiff.testing import check_gradients, matmul_arrays
    >>> check_gradients(np.matmul, *matmul_arrays(), max_examples=10)
    """
    return _fitting(matmul_shapes(**limits), 2, elements)


def _fitting(
    together: st.SearchStrategy[tuple[Shape, ...]], count: int, elements: st.SearchStrategy[float] | None
) -> list[st.SearchStrategy[np.ndarray]]:
    shared = st.shared(together)
    return [arrays(shared.map(operator.itemgetter(i)), elements) for i in range(count)]
