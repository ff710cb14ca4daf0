"""Arrays whose arithmetic is not an ndarray's are refused with their conversion, on either side of a node."""

import operator

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import autodiff as ad
import nn
from autodiff import Tensor, UnsupportedError, Value

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # of np.matrix

A = np.array([[1.0, 2.0], [3.0, 5.0]])
KINDS = {
    "Series": (lambda: pd.Series(A[0]), "to_numpy"),
    "DataFrame": (lambda: pd.DataFrame(A), "to_numpy"),
    "matrix": (lambda: np.matrix(A), "np.asarray"),
    "masked": (lambda: np.ma.array(A, mask=A > 4), "filled"),
}
every_kind = pytest.mark.parametrize(("make", "conversion"), KINDS.values(), ids=KINDS)


@every_kind
@pytest.mark.parametrize("operation", [operator.mul, operator.sub, operator.matmul, operator.lt, operator.eq, np.add])
@pytest.mark.parametrize("side", [1, -1])
def test_an_operator_is_refused_on_either_side(make, conversion, operation, side):
    def f(node):
        return np.sum(operation(*[node, make()][::side]))

    attempts = [lambda: f(Tensor(A)), lambda: ad.grad(f)(A), lambda: ad.jit(f)(A)]
    if operation is not operator.matmul and (conversion, side) != ("filled", -1):
        attempts += [lambda: f(Value(2.0)), lambda: ad.grad(f)(2.0)]
    for attempt in attempts:
        with pytest.raises(UnsupportedError, match=conversion):
            attempt()


@every_kind
@pytest.mark.parametrize("transform", [ad.grad, ad.jit, ad.vmap, ad.jacobian, lambda f: lambda x: ad.gradcheck(f, x)])
def test_a_transform_does_not_take_one_for_an_array(make, conversion, transform):
    with pytest.raises(UnsupportedError, match=conversion):
        transform(lambda x: x.std())(make())


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: pd.DataFrame(A).dot(Tensor(A)),
        lambda: pd.Series(A[0]).mul(Tensor(A[0])),
        lambda: np.concatenate([Tensor(A), pd.DataFrame(A)]),
        lambda: ad.std(pd.Series(A[0])),
        lambda: ad.jit(lambda d: (d.std(), {}), updates=True)(pd.Series(A[0])),
    ],
)
def test_other_ways_in_are_refused_too(attempt):
    with pytest.raises(UnsupportedError, match="to_numpy"):
        attempt()


@pytest.mark.parametrize("masked", [[np.ma.array([1.0, 2.0], mask=[0, 1])], [[1.0, np.ma.masked]]])
def test_a_mask_inside_a_list_is_not_dropped(masked):
    for attempt in (lambda: Tensor(A) * masked, lambda: Tensor(masked), lambda: nn.MLP([2, 1])(masked)):
        with pytest.raises(UnsupportedError, match="lose its mask"):
            attempt()


def test_a_masked_array_keeps_its_mask_where_it_takes_a_scalar_node_in():
    assert ad.value_and_grad(lambda a: (np.ma.array([3.0, 5.0], mask=[0, 1]) * a).sum())(2.0) == (6, 3)


def test_a_sparse_matrix_is_refused_with_its_conversion():
    with pytest.raises(UnsupportedError, match="toarray"):
        Tensor(A) @ scipy.sparse.csr_array(A)


def test_the_advice_works_and_other_arguments_are_left_as_they_are():
    s = pd.Series([1.0, 2.0, 4.0])
    assert ad.grad(lambda a: (a * s.to_numpy()).std(ddof=1))(1.0) == pytest.approx(s.std())
    assert ad.grad(lambda a, s: a * s.std())(1.0, s) == s.std()


def test_what_has_an_ndarrays_arithmetic_is_taken(tmp_path):
    mapped = np.memmap(tmp_path / "numbers", float, "w+", shape=A.shape)
    mapped[:] = A
    assert (Tensor(A) * mapped).tolist() == ad.jit(lambda x: x * x)(mapped).tolist() == (A * A).tolist()


def test_data_goes_by_position():
    frame, series = pd.DataFrame(A, columns=["mask", "filled"], index=[7, 3]), pd.Series([1.0, 0.0])
    assert Tensor(frame)[series > 0].tolist() == [[1, 2]]
    models = [nn.MLP([2, 1], seed=0) for _ in range(2)]
    for model, (x, y) in zip(models, [(frame, series), (A, series.to_numpy())]):
        nn.fit(model, x, y, epochs=3)
        nn.train_step(model, lambda output, target: np.std(output - target))(x, y)
    assert nn.mse(models[0](frame), series).item() == nn.mse(models[1].predict(A), [1, 0])
    assert models[0].input_gradient(frame).tolist() == models[1].input_gradient(A).tolist()


class Wrapper:
    """Takes NumPy's calls for itself, as a library of units would."""

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return ufunc.__name__

    def __array_function__(self, function, types, args, kwargs):
        return function.__name__


def test_a_class_with_its_own_protocols_gets_its_turn():
    def f(x):
        other = Wrapper()
        found = [np.add(x, other), x * other, x @ other, x == other, np.stack([x, other])]
        assert found == ["add", "multiply", "matmul", "equal", "stack"]
        return np.sum(x)

    f(Value(1.0))
    assert ad.grad(f)(A).tolist() == [[1, 1], [1, 1]]
