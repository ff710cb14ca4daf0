import os
import warnings

import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from sklearn import neural_network
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nn
from nn.sklearn import MLPClassifier, MLPRegressor

IRIS = nn.datasets.iris()
QUICK = {"hidden_layer_sizes": (10,), "learning_rate_init": 0.05, "max_iter": 25}


@parametrize_with_checks([MLPClassifier(**QUICK), MLPRegressor(**QUICK)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("MLPClassifier", IRIS.y),
        ("MLPClassifier", IRIS.y == 1),
        ("MLPClassifier", (IRIS.x[:, :2] > [6, 3]).astype(int)),
        ("MLPRegressor", IRIS.x[:, :2]),
    ],
)
def test_from_one_start_training_ends_at_the_same_weights_as_in_scikit_learn(name, y, solver):
    settings = {"hidden_layer_sizes": 5, "activation": "logistic", "solver": solver, "alpha": 0.5, "batch_size": 64}
    settings |= {"shuffle": False, "warm_start": True, "max_iter": 4, "random_state": 0, "epsilon": 1e-14}
    ours = getattr(nn.sklearn, name)(**settings).fit(IRIS.x, y)
    theirs = getattr(neural_network, name)(**settings, nesterovs_momentum=False)
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(IRIS.x, y)
        theirs.coefs_, theirs.intercepts_ = ([w.copy() for w in ws] for ws in (ours.coefs_, ours.intercepts_))
        theirs.fit(IRIS.x, y)
    ours.fit(IRIS.x, y)
    for mine, expected in zip(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_):
        np.testing.assert_allclose(mine, expected, rtol=1e-8)


def test_partial_fit_carries_on_where_it_stopped():
    whole, parts = (MLPClassifier(shuffle=False, max_iter=3, random_state=0) for _ in range(2))
    for _ in range(3):
        parts.partial_fit(IRIS.x, IRIS.y, classes=[0, 1, 2])
    np.testing.assert_allclose(parts.loss_curve_, whole.fit(IRIS.x, IRIS.y).loss_curve_)


def test_early_stopping_ends_a_run_that_overfits():
    noise = np.random.default_rng(0).normal(size=(40, 5))
    regressor = MLPRegressor(early_stopping=True, learning_rate_init=0.01, random_state=0).fit(
        noise[:, 1:], noise[:, 0]
    )
    assert regressor.history_.stopped_by == "early_stopping"


def test_a_search_on_two_dask_workers_finds_what_one_process_finds():
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(**QUICK, random_state=0))

    def score(estimator, x, y):
        return {"accuracy": estimator.score(x, y), "process": os.getpid()}

    def search():
        grid = {"mlpclassifier__alpha": [1e-4, 1000.0]}
        return GridSearchCV(pipeline, grid, cv=2, scoring=score, refit="accuracy").fit(IRIS.x, IRIS.y)

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask", n_jobs=-1),
    ):
        spread = search()
    assert os.getpid() not in spread.cv_results_["split0_test_process"]
    assert spread.best_params_ == {"mlpclassifier__alpha": 1e-4}
    assert spread.best_score_ == search().best_score_ > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_several_outputs_give_scikit_learns_loss_from_weights_that_were_set():
    x, y = IRIS.x[:, :2], IRIS.x[:, 1:]
    settings = {"solver": "sgd", "momentum": 0.0, "alpha": 0.1, "shuffle": False, "hidden_layer_sizes": (4,)}
    ours, theirs = (kind(**settings).partial_fit(x, y) for kind in (MLPRegressor, neural_network.MLPRegressor))
    ours.coefs_[0], ours.coefs_[1:] = theirs.coefs_[0], theirs.coefs_[1:]
    ours.intercepts_ = theirs.intercepts_
    kept = ours.coefs_
    for _ in range(3):
        kept[1] = ours.coefs_[1]  # which must leave the other layer as it is now
        assert ours.partial_fit(x, y).loss_ == pytest.approx(theirs.partial_fit(x, y).loss_, rel=1e-12)
    for change in (lambda: ours.coefs_.append(x), lambda: ours.coefs_.__setitem__(0, x)):
        with pytest.raises(ValueError, match="shapes"):
            change()
