"""Native code against eager NumPy, at each vector width."""

import mpmath
import numpy as np
import pytest

import autodiff as ad
from autodiff import tree
from autodiff.compiler import backends
from autodiff.compiler.native.memory import Layout
from autodiff.engine.primitive import PRIMITIVES
from tests.autodiff.random_programs import random_program

machine = pytest.importorskip("autodiff.compiler.native.machine")

SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.0,
    1e-310,
    -1e-310,
    1e-42,
    1e-20,
    19.5,
    -45.0,
    88.5,
    -103.0,
    709.5,
    -745.0,
]
SPECIAL += [800.0, -800.0, 1e30, -1e30, 1e308, np.inf, -np.inf, np.nan]


@pytest.fixture(params=[64, 32, 16], ids=lambda size: f"{8 * size}-bit")
def width(request, monkeypatch):
    """Narrower processors are real: LLVM is told of no wider instructions, nor of fused multiply-add at 128 bits."""
    if request.param > machine.vector_bytes():
        pytest.skip("this processor's vectors are narrower")
    if request.param < machine.vector_bytes():
        monkeypatch.setattr(machine, "host", lambda: ("x86-64", "+avx2,+fma" if request.param == 32 else "+sse2"))
    backends._compiled.cache_clear()
    yield request.param
    backends._compiled.cache_clear()


def assert_same(f, *args, tolerance=1e-11):
    with np.errstate(all="ignore"):
        expected = tree.flatten(f(*args))[0]
    for found, wanted in zip(tree.flatten(ad.jit(f)(*args))[0], expected, strict=True):
        assert np.shape(found) == np.shape(wanted)
        assert np.asarray(found).dtype == np.asarray(wanted).dtype
        scale = np.abs(wanted, dtype=float, where=np.isfinite(wanted), out=np.zeros(np.shape(wanted))).max(initial=0)
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance * scale)


def test_random_graphs(width):
    for seed in range(width, width + 12):
        program = random_program(seed, length=10)
        f = ad.value_and_grad(lambda arrays, program=program: program(*arrays))
        assert_same(f, program.arguments())


def random_view(rng, shape):
    """An array, and a function that sees it as `shape` through some reordering, stepping and broadcasting."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 1, 2, -1, 3], len(shape))
    kept = [1 if rng.random() < 0.2 else n for n in shape]
    stored = [kept[i] * abs(step) for i, step in zip(order, steps)]
    key = tuple(slice(None, None, int(step)) for step in steps)
    return rng.normal(size=stored), lambda x: np.transpose(x[key], np.argsort(order))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_shape_strides_and_axes(width, dtype, count=8):
    rng = np.random.default_rng([width, np.dtype(dtype).itemsize])
    for _ in range(count):
        shape = rng.choice([1, 2, 3, 5, 8, 16, 17, 40, 67], rng.integers(1, 4))
        (a, see_a), (b, see_b) = random_view(rng, shape), random_view(rng, shape)
        axes = tuple(np.flatnonzero(rng.random(len(shape)) < 0.5).tolist())

        def f(a, b, see_a=see_a, see_b=see_b, axes=axes):
            c = see_a(a) * see_b(b) - see_b(b)
            return c, c > 0, np.sum(c * c, axes), np.max(c, axes, keepdims=True), np.argmin(c, 0), np.stack([c, c], -1)

        assert_same(f, a.astype(dtype), b.astype(dtype), tolerance=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matrix_products_of_any_size(width, dtype, count=8):
    rng = np.random.default_rng([width, np.dtype(dtype).itemsize])
    for _ in range(count):
        m, k, n = rng.choice([1, 2, 3, 7, 10, 16, 23, 33, 70, 130], 3)
        batch = [(), (), (3,), (2, 1)][rng.integers(4)]
        a, b = rng.normal(size=(*batch, m, k)).astype(dtype), rng.normal(size=(*batch[-1:], k, n)).astype(dtype)
        f = ad.value_and_grad(lambda a, b: np.sum((a @ b) ** 2), (0, 1))
        assert_same(f, a, b, tolerance=200 * np.finfo(dtype).eps)


def test_large_products_and_unlowered_primitives_run_between_native_segments():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(300, 200)), rng.normal(size=(200, 100))
    assert_same(ad.grad(lambda a, b: np.sum(np.sort(np.tanh(a @ b / 9), axis=0) * np.arange(100)), (0, 1)), a, b)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_values_through_every_elementwise_primitive(width, dtype):
    with np.errstate(over="ignore"):
        a, b = (grid.astype(dtype).ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    cases = {"max": lambda a, b: np.max(np.stack([a, b]), 0), "log_exp": lambda a, b: np.log(np.exp(a))}
    cases |= {f"power {n}": lambda a, b, n=n: a**n for n in (-1, 2, 3, 4)}
    cases["argmax"] = lambda a, b: np.argmax(np.stack([a, b]), 0)
    for name, primitive in PRIMITIVES.items():
        operands = getattr(primitive.compute, "nin", 1)
        if primitive.kind == "elementwise" and not name.startswith(
            ("bit", "inv", "wh", "ast", "pos", "short", "bend", "check")
        ):
            cases[name] = lambda a, b, primitive=primitive, operands=operands: primitive(*(a, b)[:operands])
    found = ad.jit(lambda a, b: {name: f(a, b) for name, f in cases.items()})(a, b)
    info = np.finfo(dtype)
    for name, f in cases.items():
        with np.errstate(all="ignore"):
            expected = f(a, b)
        slack = info.eps if name in ("log_exp", "logaddexp") else 2 * info.smallest_subnormal
        np.testing.assert_allclose(found[name], expected, rtol=5 * info.eps, atol=slack, err_msg=name)


def worst_error_in_ulps(name, dtype, count):
    rng = np.random.default_rng(0)
    reach = np.log(float(np.finfo(dtype).max))
    sizes = np.exp(rng.uniform(-reach - 10, reach, count))
    if name == "log":
        x = np.concatenate([sizes, rng.uniform(0.5, 2, count)])
    else:
        x = np.concatenate([rng.uniform(-reach - 10, reach, count), rng.normal(0, 1, count), sizes[sizes < 1]])
    x = x.astype(dtype)
    with mpmath.workdps(40):
        exact = [getattr(mpmath, name)(float(number)) for number in x]
        found = ad.jit(getattr(np, name))(x)
        return max(float(abs(float(y) - e) / float(np.spacing(abs(dtype(e))))) for y, e in zip(found, exact))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "ulps"), [("exp", 1), ("log", 1), ("tanh", 2.5)])
def test_vector_functions_keep_their_stated_error(width, dtype, name, ulps):
    assert worst_error_in_ulps(name, dtype, 500) <= ulps


def test_a_long_float32_sum_stays_accurate():
    x = np.full(3_000_000, 0.1, np.float32)
    assert ad.jit(np.sum)(x) == pytest.approx(3_000_000 * float(x[0]), rel=2e-7)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64, bool, np.float16])
def test_other_types(dtype):
    x = np.array([3, 0, 1, 100, 2, 7], dtype)
    assert_same(lambda x: (x * x, x > 2, np.sum(x), np.max(x), x * 0.5, np.where(x, x, 1), x[::2], x // 2), x)


@pytest.mark.parametrize("index", [3, -4, 2**62, -(2**63)])
def test_an_index_out_of_range_is_an_error(index):
    f = ad.jit(ad.value_and_grad(lambda x, i: np.sum(x[i] ** 2)))
    x = np.array([1.0, 2.0, 3.0])
    assert f(x, np.array([0, -1]))[1].tolist() == [2, 0, 6]
    with pytest.raises(IndexError, match="size 3"):
        f(x, np.array([0, index]))


def test_a_scalar_graph_too_large_to_optimise(monkeypatch):
    monkeypatch.setattr(machine, "_MOST_LINES_TO_OPTIMISE", 0)

    def f(x):
        for _ in range(50):
            x = np.tanh(x) * 1.1 + np.sin(x) / 7
        return x

    assert_same(ad.grad(f), 0.3)


def test_a_graph_longer_than_one_kernel():
    def f(xs):
        total = 0
        for x in xs:
            total = total * 0.9 + x * x
        return np.sum(total)

    assert_same(ad.value_and_grad(f), list(np.random.default_rng(0).normal(size=(70, 3))))


def test_a_system_that_forbids_generated_code_is_told_the_way_round(monkeypatch):
    def forbid():
        raise PermissionError

    monkeypatch.setattr(machine.llvm, "check_jit_execution", forbid)
    with pytest.raises(OSError, match='backend="numpy"'):
        machine.host.__wrapped__()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nothing_is_written_between_buffers(dtype, monkeypatch):
    gaps, reserve = [], Layout.reserve

    def with_a_gap(layout, nbytes):
        offset = reserve(layout, nbytes)
        gaps.append(slice(layout.size, layout.size + 256))
        layout.size += 256
        return offset

    def f(a, b):
        return [a * b[0], np.sum(a, 0), np.max(a, 1), a.T @ a, a @ b.T, a[[0, -1]], a > 0], {}

    monkeypatch.setattr(Layout, "reserve", with_a_gap)
    loop = ad.Loop([(f, 1)], [np.ones((7, 19), dtype), np.ones((5, 19), dtype)], deterministic=True)
    loop.run(1, [[]])
    assert gaps
    assert not any(loop._frame._memory[gap].any() for gap in gaps)
