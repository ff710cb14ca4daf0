"""`detect_anomaly` names the operation and the user's line."""

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, Value

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's own, for the forward pass


def model(x):
    shifted = x - 1
    return np.sqrt(shifted) * 2


@pytest.mark.parametrize(
    "run", [lambda x: model(Value(x[1])), lambda x: model(Tensor(x)), ad.vmap(model), ad.jacobian(model)]
)
def test_the_forward_pass(run):
    message = r"sqrt made a nan from -1.0.*test_anomaly.py, line \d+: return np.sqrt"
    with pytest.raises(ad.AnomalyError, match=message), ad.detect_anomaly():
        run(np.array([2.0, 0.0]))


@pytest.mark.parametrize(
    "run",
    [
        lambda x: model(Value(x[1])).backward(),
        lambda x: model(Tensor(x)).sum().backward(),
        ad.vmap(ad.grad(model)),
        ad.jacobian(model),
    ],
)
def test_the_backward_pass(run):
    message = r"derivative of sqrt made an inf at 0.0.*: return np.sqrt\(shifted"
    with pytest.raises(ad.AnomalyError, match=message), ad.detect_anomaly():
        run(np.array([2.0, 1.0]))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.sqrt(x)[1],
        lambda x: np.linalg.norm(0 * x) + np.std(0 * x),
        lambda x: ad.log_softmax(np.where(x > 0, x, -np.inf))[1],
        lambda x: ad.log_probability(ad.sigmoid(-1000 * x)).sum(),
    ],
)
def test_what_does_no_harm_raises_no_alarm(f):
    with ad.detect_anomaly():
        assert np.isfinite(ad.grad(f)(np.array([0.0, 4.0]))).all()
