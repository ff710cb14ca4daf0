"""The sample tables against their sources, and how they are split."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

from nn import datasets


@pytest.mark.parametrize(("ours", "theirs"), [(datasets.iris, load_iris), (datasets.digits, load_digits)])
def test_the_tables_are_scikit_learns(ours, theirs):
    assert np.array_equal(ours().x, theirs().data) and np.array_equal(ours().y, theirs().target)


def test_rainfall_has_every_day_of_four_years():
    days = datasets.rainfall().x[:, 0].tolist()
    assert days == [day for length in (366, 365, 365, 365) for day in range(1, length + 1)]


def test_a_month_without_ozone_readings_is_nan_and_not_zero():
    ozone = datasets.ozone()
    assert np.isnan(ozone.y[0]) and np.nanmin(ozone.y) > 100
    assert ozone.y[ozone.x[:, 1] == 10][[0, -1]].tolist() == [311, 137]


def test_a_split_shares_out_the_rows_with_their_targets():
    rows = np.arange(10.0)
    train, test = datasets.Dataset(rows[:, None], -rows, ("x",), "y").split(0.3, seed=1)
    assert len(test.x) == 3 and sorted([*train.x.flat, *test.x.flat]) == rows.tolist()
    assert np.array_equal(train.x.ravel(), -train.y) and np.array_equal(test.x.ravel(), -test.y)


def test_standardizing_looks_at_the_training_rows_only_and_survives_constant_columns():
    train, test = datasets.digits().split(standardize=True)
    assert abs(train.x.mean(0)).max() < 1e-12 < abs(test.x.mean(0)).max() < np.inf
    assert set(train.x.std(0).round(12)) == {0, 1}


def test_bad_requests_name_the_fix():
    with pytest.raises(ValueError, match="Did you mean 'iris'"):
        datasets.path("irises")
    with pytest.raises(ValueError, match="empty"):
        datasets.iris().split(test=0)
