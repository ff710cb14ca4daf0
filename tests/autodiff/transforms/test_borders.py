"""Under a transform a function takes the path that it takes on plain numbers, or is refused."""

import contextlib
import copy
import functools
import numbers
import pickle
import threading
from collections.abc import Iterable

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, TraceError, UnsupportedError, Value

X = np.array([1.0, 2.0, 3.0])


def each_of(f):
    return lambda x: ad.vmap(f)(np.stack([x, x]))[0]


TRANSFORMS = {
    "value_and_grad": lambda f: lambda x: ad.value_and_grad(f)(x)[0],
    "vjp": lambda f: lambda x: ad.vjp(f, x)[0],
    "jit": ad.jit,
    "jit to NumPy": functools.partial(ad.jit, backend="numpy"),
    "vmap": each_of,
    "all three": lambda f: ad.jit(each_of(lambda x: ad.value_and_grad(f)(x)[0])),
}
every_transform = pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)


@every_transform
@pytest.mark.parametrize("x", [3.0, np.float64(3), X])
@pytest.mark.parametrize(
    "test",
    [
        np.isscalar,
        lambda x: isinstance(x, np.ndarray),
        lambda x: isinstance(x, float),
        lambda x: isinstance(x, numbers.Real),
        lambda x: isinstance(2 * x, np.ndarray),
        lambda x: isinstance(x, Iterable),
        lambda x: isinstance(np.sum(x), Iterable),
        lambda x: np.isscalar(np.sum(x)),
        lambda x: np.isscalar(np.dot(x, x)),
    ],
)
def test_a_type_test_answers_as_for_plain_numbers(transform, x, test):
    def f(x):
        return np.sum(x**2 if test(x) else x)

    assert transform(f)(x) == f(x)


def test_the_branch_for_scalars_has_its_own_slope():
    assert ad.value_and_grad(lambda x: x**2 if np.isscalar(x) else x)(3.0) == (9, 6)


def test_only_what_stands_for_numbers_passes_for_them():
    w, kept = Tensor(X), []

    def f(x):
        kept.append(2 * x)
        assert isinstance(x, Tensor) and not isinstance(w, np.ndarray)
        constant = pickle.loads(pickle.dumps(Tensor(X, requires_grad=False)))
        return np.sum(copy.deepcopy(x) * constant)

    assert ad.grad(f)(X).tolist() == [1, 2, 3]
    assert not isinstance(kept[0], np.ndarray)
    assert pickle.loads(pickle.dumps(kept[0])).tolist() == [2, 4, 6]


@every_transform
@pytest.mark.parametrize(
    "attempt",
    [lambda x: float(x[0]), np.asarray, np.fft.fft, lambda x: x.partition(1), Tensor, lambda x: ad.grad(float)(x[0])],
)
def test_a_refusal_outlives_the_functions_own_except(transform, attempt):
    def f(x):
        with contextlib.suppress(BaseException):
            attempt(x)
        return 0.0

    with pytest.raises((UnsupportedError, TraceError)):
        transform(f)(X)


def test_a_refusal_is_not_lost_behind_a_later_error_or_kept_for_a_later_call():
    def f(x):
        try:
            return float(x)
        except TypeError:
            raise KeyError from None

    for check in (ad.grad(f), functools.partial(ad.gradcheck, f)):
        with pytest.raises(UnsupportedError, match="Converting to float"):
            check(1.0)
    assert ad.grad(lambda x: x * x)(3.0) == 6


def test_other_errors_can_still_be_caught():
    def f(x):
        try:
            return np.sum(np.linalg.cholesky(-np.diag(x)))
        except np.linalg.LinAlgError:
            return x @ x

    assert ad.grad(f)(X).tolist() == [2, 4, 6]


@pytest.mark.parametrize("transform", [ad.jit, each_of])
@pytest.mark.parametrize("label", [np.int64(1), np.uint8(1), np.float64(1), 1.0])
@pytest.mark.parametrize("look", [lambda c: {0: 1.0, 1: 10.0}.get(c, 1.0), lambda c: 1.0 * (c * 1 in {1, 7})])
def test_a_traced_number_is_no_key(transform, label, look):
    with pytest.raises(TraceError, match="dict or a set"):
        transform(look)(label)


def test_a_compiled_truth_value_finds_its_key():
    look = ad.jit(lambda c: {0: 1.0, 1: 10.0}.get(c, 5.0))
    assert [look(np.True_), look(np.False_), look(np.True_)] == [10, 1, 10]


def test_under_grad_a_number_with_no_slope_finds_its_key():
    assert ad.grad(lambda x: {2: 10.0}.get(np.argmax(x), 1.0) * x[0])(X).tolist() == [10, 0, 0]
    assert ad.grad(lambda x: {True: 10.0}.get(x > 0, 1.0) * x)(1.0) == 10


def test_a_key_that_comes_from_outside_weights_too():
    w = Tensor(np.eye(3))

    def f(x):
        return {2: 10.0}.get(np.argmax(w @ x), 1.0) * x[0]

    assert ad.grad(f)(X).tolist() == [10, 0, 0]
    with pytest.raises(TraceError, match="dict or a set"):
        ad.jit(f)(X)


def test_equal_numbers_do_not_share_a_memo_under_grad():
    cube = functools.cache(lambda x: x**3)
    assert ad.grad(lambda x, y: cube(x) + 2 * cube(y), (0, 1))(1.0, 1.0) == (3, 6)


def test_a_gradient_that_is_taken_inside_a_transform_keeps_its_own():
    assert ad.grad(lambda x: ad.gradients(x**3, [x])[0])(2.0) == 12


def by_backward(x):
    (x**3).backward()
    return x.grad


@pytest.mark.parametrize("f", [by_backward, ad.peek, ad.jit(lambda x: (x * x, {}), updates=True)])
def test_plain_numbers_from_a_transforms_variable_are_refused(f):
    with pytest.raises(UnsupportedError, match="would drop the gradient"):
        ad.grad(f)(2.0)


def test_a_graph_of_its_own_can_still_be_swept_inside_a_transform():
    assert ad.grad(lambda x: x * by_backward(Value(2.0)))(1.0) == 12


def test_another_threads_random_draws_are_not_the_functions():
    asked, drawn = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: asked.wait(60) and (np.random.rand(), drawn.set()))
    other.start()

    def f(x):
        asked.set()
        drawn.wait(60)
        return np.sin(x)

    np.testing.assert_array_equal(ad.vmap(f)(X), np.sin(X))
    other.join()


def test_the_functions_own_draws_are_noticed_among_other_threads():
    from scipy import stats

    done = threading.Event()
    threading.Thread(target=done.wait, args=(60,)).start()
    for f in (lambda x: x + np.random.normal(), lambda x: x + stats.norm.rvs()):
        with pytest.raises(TraceError, match="random"):
            ad.vmap(f)(X)
    done.set()
