"""A compiled function gives what the plain one would, or a clear error."""

import collections
import multiprocessing
import random
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, Value
from autodiff.compiler import backends

SCALE = 2.0


@pytest.fixture(params=["native", "numpy"])
def jit(request):
    return lambda f, **options: ad.jit(f, request.param, **options)


def scaled(x):
    return x * SCALE


def test_a_changed_global_of_a_called_function_is_used(jit, monkeypatch):
    f = jit(lambda x: scaled(x) + 1)
    assert f(1.0) == 3
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    assert f(1.0) == 6


class Settings:
    offset = 0.0

    def __init__(self):
        self.inner = types.SimpleNamespace(rate=1.0)

    @property
    def rate(self):
        return self.inner.rate


def test_changed_closures_attributes_containers_and_arrays_are_used(jit):
    factor, settings, table, array, many = 1.0, Settings(), {"a": [1.0]}, np.ones(2), [0.0] * 100
    f = jit(lambda x: x * factor * settings.rate * table["a"][-1] * array.sum() + settings.offset + many[77])
    assert f(1.0) == 2
    factor = 2.0
    assert f(1.0) == 4
    settings.inner.rate = 2.0
    assert f(1.0) == 8
    table["a"].append(2.0)
    assert f(1.0) == 16
    array[0] = 3
    assert f(1.0) == 32
    settings.offset = 1.0
    assert f(1.0) == 33
    many[77] = 1.0
    assert f(1.0) == 34


def test_an_object_passed_as_an_argument_is_watched_too(jit):
    settings = Settings()
    f = jit(lambda settings, x: settings.rate * x)
    assert f(settings, 2.0) == 2
    settings.inner.rate = 3.0
    assert f(settings, 2.0) == 6


def test_a_changed_number_compiles_nothing_anew():
    rate = 0.123
    f = ad.jit(lambda x: x * rate)
    f(1.0)
    misses = backends._compiled.cache_info().misses
    rate = 0.456
    assert (f(1.0), backends._compiled.cache_info().misses) == (0.456, misses)


def test_captured_nodes_are_read_afresh_without_tracing_again(jit, traces):
    w, b = Tensor([1.0, 2.0], requires_grad=False), Value(0.0, requires_grad=False)
    f = jit(lambda x: np.sum(w * x) + b)
    assert f(1.0) == 3
    w.data[0], b.data = 10, 100
    assert f(1.0) == 112
    numbers = w.data
    assert f(1.0) == 112
    numbers[1] = 0
    assert (f(1.0), len(traces)) == (110, 1)


def test_a_node_that_the_function_made_and_kept_is_read_afresh(jit):
    kept = {}
    f = jit(lambda x: x * kept.setdefault("w", Value(2.0, requires_grad=False)))
    assert f(1.0) == 2
    kept["w"].data = 3.0
    assert f(1.0) == 3


def test_gradients_reach_captured_parameters(jit):
    w = Tensor([1.0, 2.0])
    f = jit(lambda x: np.sum((w * x) ** 2))
    x = np.array([3.0, 1.0])
    f(np.zeros(2))
    loss = f(x) + np.sum(w)
    x[:] = 0
    loss.backward()
    assert (loss.item(), w.grad.tolist()) == (16, [19, 5])
    with ad.no_grad():
        assert type(f(x)) is np.float64


def test_jit_composes_with_the_transforms(jit):
    assert ad.grad(lambda w: jit(lambda x: w * x * x)(3.0))(2.0) == 9
    assert ad.vmap(jit(lambda x: x * x))(np.array([2.0, 3.0])).tolist() == [4, 9]
    assert jit(jit(ad.grad(jit(np.sin))))(0.0) == 1
    x = Value(3.0)
    jit(lambda x: x * x)(x).backward()
    assert x.grad == 6


def test_a_huge_captured_array_has_to_be_an_argument(jit):
    table = np.zeros(1_000_001)
    with pytest.raises(ad.LimitError, match="as an argument"):
        jit(lambda x: x + table[0])(1.0)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + np.random.rand(),
        lambda x: x + RNG.normal(),
        lambda x: x + random.random(),
        lambda x: x + np.random.default_rng().normal(),
    ],
)
def test_a_random_draw_is_refused(f):
    with pytest.raises(ad.TraceError, match="random"):
        ad.jit(f)(1.0)


def test_a_draw_from_a_fixed_seed_is_a_constant(jit):
    assert jit(lambda x: x + np.random.default_rng(0).random())(0.0) == np.random.default_rng(0).random()


@pytest.mark.parametrize("f", [lambda x: x.item(), lambda x: x * x.data, lambda x: x * ad.value_of(x)])
def test_looking_at_a_traced_number_names_where(f):
    with pytest.raises(ad.TraceError, match="where"):
        ad.jit(f)(8.0)


def test_results_are_the_callers_own(jit):
    f = jit(lambda x: (x * 2, x, np.ones(2)))
    results = [f(np.full(2, n)) for n in (1.0, 2.0, 3.0)]
    results[0][2][:] = 9
    assert [np.concatenate(result).tolist() for result in results[1:]] == [[4, 4, 2, 2, 1, 1], [6, 6, 3, 3, 1, 1]]
    assert results[0][0].tolist() == [2, 2]


def test_any_layout_shape_and_type_of_input(jit):
    f = jit(lambda x: np.sum(x * np.arange(x.shape[1]), axis=1))
    base = np.arange(24.0).reshape(4, 6)
    inputs = [base, base[:3], base[::-1], base[:, ::2], np.asfortranarray(base), np.broadcast_to(base[0], (4, 6))]
    for x in [*inputs, base.astype(np.float32), base.astype(">f8"), base.astype(int), base[:0]]:
        assert f(x).tolist() == np.sum(x * np.arange(x.shape[1]), axis=1).tolist()


def test_nested_arguments_keywords_and_settings(jit):
    Pair = collections.namedtuple("Pair", "a b")
    f = jit(lambda p, how="sum": {"r": [getattr(np, how)(p["x"][0] * p["x"][1])], "s": Pair(p["n"], None)})
    p = {"x": [np.array([1.0, 2.0]), 3.0], "n": 2}
    assert f(p) == {"r": [9], "s": Pair(2, None)}
    assert f({**p, "n": 5}, how="max") == {"r": [6], "s": Pair(5, None)}
    assert f({"n": 1, "x": (np.array([1.0, 2.0]), 1.0)}) == {"r": [3], "s": Pair(1, None)}


def test_integers_serve_as_indices_and_as_counts(jit):
    x = np.arange(20.0, dtype=np.float32)
    pick, repeat = jit(lambda x, i: x[i] * i), jit(lambda x, n: sum(x[1] for _ in range(n)))
    assert [pick(x, i) for i in range(20)] == [i * i for i in range(20)]
    assert pick(x, 19).dtype == np.float32
    assert [repeat(x, n) for n in range(1, 8)] == list(range(1, 8))


def test_updates_all_see_the_old_values(jit):
    a, b = Tensor([1.0, 2.0]), Tensor([3.0, 4.0])
    swap = jit(lambda: (a * 1, {a: b, b: a[::-1] + 0}), updates=True)
    before = a.data
    assert swap().tolist() == [1, 2]
    graph = np.sum(a * a)
    swap()
    graph.backward()
    assert (before.tolist(), a.data.tolist(), b.data.tolist(), a.grad.tolist()) == ([1, 2], [2, 1], [4, 3], [6, 8])


def test_a_failed_step_updates_nothing(jit):
    w = Tensor([1.0, 2.0])
    step = jit(lambda i: ((w * 2)[i], {w: w + 1}), updates=True)
    step(np.array([0]))
    with pytest.raises(IndexError):
        step(np.array([2]))
    assert w.data.tolist() == [2, 3]


def test_a_custom_operation_compiles(jit):
    from scipy.special import digamma, gammaln

    op = ad.custom_op(gammaln, lambda g, out, x: (g * digamma(x),))
    f = jit(ad.grad(lambda x: np.sum(op(2 * x))))
    for x in np.array([[1.0, 2.0], [3.0, 4.0]]):
        np.testing.assert_allclose(f(x), 2 * digamma(2 * x), rtol=1e-14)


def test_threads_get_their_own_results(jit):
    f = jit(lambda x: np.sum(np.tanh(x) * 0 + x))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: f(np.full(5000, float(n))), range(300))) == [5000 * n for n in range(300)]


_cube = ad.jit(lambda x: x**3)


def _in_a_worker(results):
    results.put((_cube(2.0), ad.jit(lambda x: x * x - x)(4.0)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system does not fork")
def test_a_forked_worker_runs_and_compiles():
    assert _cube(3.0) == 27
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    worker = context.Process(target=_in_a_worker, args=(results,))
    worker.start()
    assert results.get(timeout=60) == (8, 12)
    worker.join()


def test_an_unknown_back_end_lists_the_choices():
    with pytest.raises(ValueError, match="native, numpy"):
        ad.jit(np.sin, backend="cuda")


def test_division_keeps_its_last_bit(jit):
    x = np.arange(100.0)
    assert [y.tolist() for y in jit(lambda x: (x / 3, x / 8))(x)] == [(x / 3).tolist(), (x / 8).tolist()]


def test_two_transposes_are_joined_in_the_right_order(jit):
    def f(x):
        return np.transpose(np.transpose(x, (1, 0, 2)), (0, 2, 1))

    x = np.arange(8.0).reshape(2, 2, 2)
    assert jit(f)(x).tolist() == f(x).tolist()
