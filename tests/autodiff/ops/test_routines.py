"""The faster routes give NumPy's bits."""

import itertools

import numpy as np
import pytest

from autodiff.ops.routines import choose, scatter_rows, stable_order

rng = np.random.default_rng(0)


def test_choose_is_where():
    numbers = rng.choice([np.nan, np.inf, -0.0, 0.0, 1.5, -2.0], (50, 50))
    branches = [0, -0.0, 2.5, np.float64(0), numbers, numbers.T.astype(np.float32), numbers[0], numbers > 0]
    for condition in (rng.random((50, 50)) < 0.5, rng.integers(3, size=(50, 50))):
        for a, b in itertools.product(branches, repeat=2):
            found, expected = choose(condition, a, b), np.where(condition, a, b)
            assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize("dtype", [np.float32, bool])
@pytest.mark.parametrize(("picked", "row"), [((3000,), ()), ((3000,), (1,)), ((20, 30), (2, 3)), ((3, 4), (2, 200))])
def test_scatter_rows_is_add_at(picked, row, dtype):
    rows, x = rng.integers(900, size=picked) % 7**3, rng.integers(2, size=picked + row).astype(dtype)
    expected = np.zeros((400, *row), dtype)
    np.add.at(expected, rows, x)
    np.testing.assert_array_equal(scatter_rows(x, rows, 400), expected, strict=True)


@pytest.mark.parametrize("repeated", [(), (0.5,), (np.nan,), (0.0, -0.0)])
def test_stable_order_keeps_ties_in_order(repeated):
    x = rng.normal(size=(2, 3000))
    x[1, : 500 * len(repeated)] = repeated * 500
    x = rng.permuted(x, axis=1)
    np.testing.assert_array_equal(stable_order(x), np.argsort(x, kind="stable"))
