"""Random programs of views and writes give NumPy's values, and the gradients of finite differences."""

import os

import numpy as np
import pytest
from hypothesis import given, settings

import autodiff as ad
from autodiff.engine import lookups, versions
from tests.autodiff.writing_programs import programs

many = settings(max_examples=int(os.environ.get("PROGRAMS", "60")))


@pytest.fixture(autouse=True, params=["copied", "logged"])
def any_size(request, monkeypatch):
    """Small arrays are copied on each write. The second run treats them as large ones are."""
    if request.param == "logged":
        for module in (versions, lookups):
            monkeypatch.setattr(module, "SMALL", 0)
            monkeypatch.setattr(module, "FEW", 1)


def copies(arguments):
    return [x.copy("K") for x in arguments]


def assert_close(found, expected, tolerance=1e-11):
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(ad.value_of(a), b, tolerance, tolerance, strict=True)


def total_of(program):
    return lambda *xs: sum(np.sum(np.sin(y + i)) for i, y in enumerate(program(*xs)))


def slope(f, arguments, directions, step=1e-5):
    """By central differences, on arrays that are laid out as the arguments are."""

    def moved(by):
        xs = copies(arguments)
        for x, direction in zip(xs, directions):
            x += by * direction
        return np.asarray(f(*xs))

    return (moved(step) - moved(-step)) / (2 * step)


def directions_for(arguments):
    return [np.random.default_rng(i).normal(size=x.shape) for i, x in enumerate(arguments)]


def along(gradients, directions):
    return sum(np.sum(g * direction) for g, direction in zip(gradients, directions))


@many
@given(programs)
def test_eager_values_and_two_orders(case):
    program, arguments = case
    f, directions = total_of(program), directions_for(arguments)
    leaves = list(map(ad.Tensor, arguments))
    assert_close(program(*(x.copy("K") for x in leaves)), program(*copies(arguments)))

    f(*(x.copy("K") for x in leaves)).backward()
    gradients = ad.grad(f, (0, 1))(*arguments)
    assert_close([x.grad for x in leaves], gradients)
    assert along(gradients, directions) == pytest.approx(slope(f, arguments, directions), 1e-5, 1e-6)

    def first(*xs):
        return along(ad.grad(f, (0, 1))(*xs), directions)

    second = along(ad.grad(first, (0, 1))(*arguments), directions)
    assert second == pytest.approx(slope(first, arguments, directions), 1e-5, 1e-5)


@pytest.mark.parametrize("backend", ["numpy", "native"])
@settings(max_examples=many.max_examples // 3)
@given(case=programs)
def test_compiled_values_writes_and_gradients(backend, case):
    program, arguments = case
    f, compiled = total_of(program), ad.jit(program, backend)
    gradient = ad.jit(ad.grad(f, (0, 1)), backend)
    for given_now in (arguments, [np.cos(x) for x in arguments], [x.copy("C") for x in arguments]):
        ours, theirs, directions = copies(given_now), copies(given_now), directions_for(arguments)
        assert_close([*compiled(*ours), *ours], [*program(*theirs), *theirs])
        found = along(gradient(*given_now), directions)
        assert found == pytest.approx(slope(f, given_now, directions), 1e-5, 1e-6)


@settings(max_examples=many.max_examples // 3)
@given(programs)
def test_batched_values_and_jacobians(case):
    program, arguments = case
    batches = [np.array([x, np.cos(x)]) for x in arguments]
    alone = [program(*copies(example)) for example in zip(*batches)]
    assert_close(ad.vmap(program)(*batches), map(np.array, zip(*alone)))

    def entries(*xs):
        return np.concatenate(program(*xs), axis=None)

    directions = directions_for(arguments)
    blocks = ad.jacobian(entries, (0, 1))(*arguments)
    found = sum(np.tensordot(block, direction, direction.ndim) for block, direction in zip(blocks, directions))
    assert_close([found], [slope(entries, arguments, directions)], 1e-5)
