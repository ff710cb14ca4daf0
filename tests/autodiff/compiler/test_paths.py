"""A compiled function branches, catches errors and writes into its arguments as the plain one does."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autodiff as ad

every_backend = pytest.mark.parametrize("backend", ["native", "numpy"])
X = np.array([1.0, -2.0, 3.0])


def newton(a):
    x = a
    while abs(x * x - a) > 1e-9 * a:
        x = (x + a / x) / 2
    return x


def guarded_by_an_if(x):
    if x > 0 and not x > 5:
        return np.log(x)
    return max(x, -1.0) * 2 if x else 7.0


def through_a_mask(x):
    y = x * X
    y[y > 0] *= 3
    return np.sum(y[y < 4])


def catching_a_division(x):
    try:
        return 1 / (x - 2)
    except ZeroDivisionError:
        return -1.0


def catching_a_factor_that_is_not_used(x):
    try:
        np.linalg.cholesky(x * np.eye(2))
    except np.linalg.LinAlgError:
        return x * 5
    return x * x


def catching_a_nan(x):
    with np.errstate(invalid="raise"), contextlib.suppress(FloatingPointError):
        return np.sum(np.sqrt(x * X[:1] + 1e-3))
    return -x


def catching_an_index(x):
    with contextlib.suppress(IndexError):
        return (x * X)[np.sum(x * X > 1) + 1]
    return x


@every_backend
@pytest.mark.parametrize("first", [2.0, -3.0])
@pytest.mark.parametrize(
    "f",
    [
        guarded_by_an_if,
        through_a_mask,
        catching_a_nan,
        catching_a_division,
        catching_a_factor_that_is_not_used,
        catching_an_index,
    ],
)
def test_each_call_takes_its_own_path(f, first, backend):
    points = [first, 4.0, -3.0, 0.0, 8.0, 2.0, -0.5, 4.5, first]
    compiled, slope = ad.jit(f, backend), ad.jit(ad.grad(f), backend)
    assert list(map(compiled, points)) == pytest.approx(list(map(f, points)))
    assert list(map(slope, points)) == pytest.approx(list(map(ad.grad(f), points)), nan_ok=True)


@every_backend
def test_a_path_is_traced_once_and_past_a_few_the_function_runs_as_it_is(backend, traces):
    root, points = ad.jit(ad.value_and_grad(newton), backend), 4.0 ** np.arange(1, 20)
    for _ in range(2):
        np.testing.assert_allclose([root(a) for a in points], np.transpose([points**0.5, 0.5 / points**0.5]), 1e-7)
    assert len(traces) == 8


def test_a_branch_that_was_compiled_one_way_can_go_the_other():
    f = ad.jit(lambda x: x * 2 if x > 0 else x * 5)
    assert (f(8.0), f(-1.0)) == (16, -5)


def test_a_branch_on_a_captured_node_follows_it():
    gate = ad.Value(1.0, requires_grad=False)
    f = ad.jit(lambda x: x if gate > 0 else -x)
    assert f(3.0) == 3
    gate.data = -1
    assert f(3.0) == -3


@every_backend
def test_a_step_that_takes_another_path_is_taken_once(backend):
    x = ad.Value(0.0)
    step = ad.jit(lambda: (x * 1, {x: x + 1 if x < 2 else x * 10}), backend, updates=True)
    assert [step() for _ in range(5)] == [0, 1, 2, 20, 200]


def test_a_branch_that_all_examples_share_compiles_and_one_by_example_is_refused():
    shared = ad.jit(lambda xs, a: ad.vmap(lambda x: x * a if a > 0 else -x)(xs))
    assert (shared(X, 2.0).tolist(), shared(X, -1.0).tolist()) == ([2, -4, 6], [-1, 2, -3])
    with pytest.raises(ad.TraceError, match=r"np\.where"):
        ad.jit(ad.vmap(lambda x: x if x > 0 else -x))(X)
    with pytest.raises(ad.TraceError, match="caught an error of cholesky"):
        ad.vmap(catching_a_factor_that_is_not_used)(-X)


@pytest.mark.parametrize("transform", [ad.jit, ad.vmap])
def test_a_branch_in_a_worker_thread_is_refused(transform):
    def f(x):
        with ThreadPoolExecutor(1) as pool, contextlib.suppress(TypeError):
            return pool.submit(lambda: x if np.sum(x) > 0 else -x).result()
        return x

    with pytest.raises(ad.TraceError, match="Branching"):
        transform(f)(X)


def test_an_integer_is_always_pythons(traces):
    f = ad.jit(lambda x, i: x * len(f"{i}") * (i in {3, 12}) + 6 // i, "numpy")
    assert [f(1.0, i) for i in range(1, 30)] == [len(f"{i}") * (i in {3, 12}) + 6 // i for i in range(1, 30)]
    with pytest.raises(ZeroDivisionError):
        f(1.0, 0)
    assert len(traces) == 16


def descend(ps, gs):
    for p, g in zip(ps, gs):
        p -= 0.5 * g
    return ps[0]


@every_backend
def test_writes_reach_the_callers_arrays(backend, traces):
    step, ps = ad.jit(descend, backend), [np.ones(2), np.ones((2, 2)).T]
    for _ in range(3):
        assert step(ps, [np.ones(2), np.eye(2)]) is ps[0]
    assert (ps[0].tolist(), ps[1].tolist(), len(traces)) == ([-0.5, -0.5], [[-0.5, 1], [1, -0.5]], 1)
    ps[0].flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        step(ps, [np.ones(2), np.eye(2)])


@pytest.mark.parametrize("part", [lambda a: a, lambda a: a.T, lambda a: a[:, :2], lambda a: a[0, ::2]])
def test_a_write_through_a_reshape_reaches_the_argument_only_if_its_layout_lets_it(part):
    def f(a):
        a.ravel()[0] = 9

    compiled = ad.jit(f)
    compiled(np.zeros(part(np.zeros((3, 3))).shape))
    ours, theirs = np.zeros((3, 3)), np.zeros((3, 3))
    compiled(part(ours)), f(part(theirs))
    assert ours.tolist() == theirs.tolist()


@every_backend
def test_a_run_that_raises_leaves_the_arguments_as_they_were(backend):
    def f(a):
        ad.forbid(lambda a: a > 2, a, "{} is too large.")
        a += 1

    compiled, a = ad.jit(f, backend), np.array([1.0, 2.0])
    compiled(a)
    with pytest.raises(ValueError, match=r"3\.0 is too large"):
        compiled(a)
    assert a.tolist() == [2, 3]


@pytest.mark.parametrize(
    "f", [lambda params: params.update(w=params["w"] * 2), lambda params: params["layers"].append(1.0)]
)
def test_changing_an_arguments_items_is_refused_by_its_name(f):
    with pytest.raises(ad.TraceError, match="`params`"):
        ad.jit(f)({"w": X, "layers": []})


def test_a_loop_runs_a_function_that_writes_into_a_shared_array_as_it_is():
    def count(tally):
        tally += 1
        return [tally[0]], {}

    tally = np.zeros(1)
    assert ad.Loop([(count, 3)], [tally]).run(1, [[]])[0][0].tolist() == [[1, 2, 3]]


def test_what_was_written_before_an_error_stays_written():
    def f(a):
        a += 1
        raise KeyError

    with pytest.raises(KeyError):
        ad.jit(f)(a := np.zeros(2))
    assert a.tolist() == [1, 1]


def test_a_tensor_that_is_taken_as_data_is_not_written_into():
    x = ad.Tensor([1.0])
    ad.jit(lambda a: a.__imul__(2), as_data=True)(x)
    assert x.tolist() == [1]
