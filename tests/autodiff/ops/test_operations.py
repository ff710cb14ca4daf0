"""Every row of the table of operations, against NumPy and finite differences."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays as arrays_of

import autodiff as ad
from autodiff import Tensor, Value, ops
from autodiff.engine.graph import ordered
from autodiff.engine.primitive import PRIMITIVES
from tests.autodiff.differences import assert_all_close, assert_close, gradients, slope
from tests.autodiff.operations import OPERATIONS

every_operation = pytest.mark.parametrize("operation", OPERATIONS, ids=repr)
AT_ONCE = 20  # rows compiled together, as starting the compiler costs more than a row does


def numbers_for(x):
    """Multiples of 1/16, so that ties, zeros and whole numbers are common."""
    sixteenths = st.integers(int(np.ceil(16 * x.low)), int(16 * x.high))
    return arrays_of(int, x.shape, elements=sixteenths).map(lambda numbers: x.finish(numbers / 16))


def weighted(operation, seed):
    """The operation as a scalar function that no entry of its result can hide in, and its independent twin."""
    shape = np.shape(operation.reference(*operation.arguments()))
    weights = np.random.default_rng([seed, 1]).uniform(0.5, 1.5, shape)
    return [lambda *arrays, f=f: np.sum(np.sin(f(*arrays) * weights)) for f in (operation, operation.reference)]


def check_value(operation, arrays):
    expected = operation.reference(*arrays)
    on_tensors = ad.value_of(operation(*map(Tensor, arrays)))
    assert np.asarray(on_tensors).dtype == np.asarray(expected).dtype
    assert_close(on_tensors, expected, 1e-12)
    assert_close(operation.by_our_name()(*arrays), expected, 1e-12)
    if operation.takes_scalars:
        assert_close(ad.value_of(operation(*map(Value, arrays))), expected, 1e-12)


def check_first_order(operation, seed):
    arrays = operation.arguments(seed)
    f, reference = weighted(operation, seed)
    expected = gradients(reference, arrays)
    for kind in (Tensor, Value) if operation.takes_scalars else (Tensor,):
        nodes = [kind(x) for x in arrays]
        (f(*nodes) + 0 * np.sum(nodes[0])).backward()
        assert_all_close([x.grad for x in nodes], expected)


def check_second_order(operation, seed):
    arrays, directions = operation.arguments(seed), operation.arguments(seed + 1)
    f, _ = weighted(operation, seed)
    gradient = ad.grad(lambda arrays: f(*arrays))
    expected = slope(lambda *arrays: np.concatenate(gradient(arrays), axis=None), arrays, directions)
    for kind in (np.asarray, float) if operation.takes_scalars else (np.asarray,):
        found = ad.hvp(lambda arrays: f(*arrays), list(map(kind, arrays)), directions)
        assert_close(np.concatenate(found, axis=None), expected, 1e-5)


def check_forward_mode(operation, seed):
    arrays, directions = operation.arguments(seed), operation.arguments(seed + 1)
    assert_close(ad.jvp(operation, arrays, directions)[1], slope(operation.reference, arrays, directions))


@every_operation
def test_value_and_derivatives(operation):
    # NumPy's default sort does not say how it orders ties.
    has_ties = operation.name != "argsort"

    @settings(max_examples=3)
    @given(st.tuples(*map(numbers_for, operation.inputs)), st.integers(0, 2**32))
    def check(arrays, seed):
        check_value(operation, arrays if has_ties else operation.arguments(seed))
        check_first_order(operation, seed)
        check_second_order(operation, seed)
        check_forward_mode(operation, seed)

    check()


@every_operation
def test_batches_and_float32(operation):
    operation = operation.by_our_name()  # NumPy does not look for nodes in every argument
    examples = [operation.arguments(seed) for seed in range(3)]
    count = len(operation.inputs)
    f, _ = weighted(operation, 0)
    gradient = ad.grad(f, range(count))
    for in_axes in {(0,) * count, (-1, *[None] * (count - 1)), (*[None] * (count - 1), 0)}:
        batches = [xs[0] if axis is None else np.stack(xs, axis) for xs, axis in zip(zip(*examples), in_axes)]
        used = [[a if axis is None else b for a, b, axis in zip(examples[0], xs, in_axes)] for xs in examples]
        assert_close(ad.vmap(operation, in_axes)(*batches), [operation.reference(*xs) for xs in used], 1e-12)
        assert_all_close(ad.vmap(gradient, in_axes)(*batches), zip(*(gradient(*xs) for xs in used)), 1e-10)

    singles = operation.arguments(dtype=np.float32)
    result, pullback = ad.vjp(operation, *singles)
    assert np.asarray(result).dtype == np.asarray(operation.reference(*singles)).dtype
    found = pullback(np.ones(np.shape(result)))
    assert {x.dtype for x in found} == {np.dtype(np.float32)}
    assert_all_close(found, ad.vjp(operation, *examples[0])[1](np.ones(np.shape(result))), 1e-4)


@pytest.mark.parametrize("backend", ["numpy", "native"])
@pytest.mark.parametrize("start", range(0, len(OPERATIONS), AT_ONCE))
def test_compiled_equals_eager(backend, start):
    operations = OPERATIONS[start : start + AT_ONCE]

    def values_and_gradients(arguments, seeds):
        pairs = [ad.vjp(operation, *arrays) for operation, arrays in zip(operations, arguments)]
        return [(result, *pullback(seed)) for (result, pullback), seed in zip(pairs, seeds)]

    compiled = ad.jit(values_and_gradients, backend=backend)
    rng = np.random.default_rng(start)
    for seed in range(2):  # the second call replays what the first one traced
        arguments = [operation.arguments(seed) for operation in operations]
        seeds = [rng.random(np.shape(operation(*arrays))) for operation, arrays in zip(operations, arguments)]
        both = zip(operations, compiled(arguments, seeds), values_and_gradients(arguments, seeds), strict=True)
        for operation, found, expected in both:
            for a, b in zip(found, expected, strict=True):
                np.testing.assert_allclose(a * 1, b * 1, 1e-12, 1e-13, err_msg=repr(operation), strict=True)


def test_no_operation_lets_a_gradient_through_no_grad():
    for operation in OPERATIONS:
        nodes = [Tensor(x) for x in operation.arguments()]
        with ad.no_grad():
            result = operation(*nodes)
        assert not any(node.requires_grad for node in ordered([result])), operation


def test_every_function_has_a_row():
    missing_in_numpy = set() if hasattr(np, "unstack") else {"unstack"}
    assert set(ops.FUNCTIONS) - missing_in_numpy <= {operation.name.partition(".")[0] for operation in OPERATIONS}


def test_every_primitive_is_reached_by_a_row_or_its_gradient():
    reached = set()
    for operation in OPERATIONS:
        f, _ = weighted(operation, 0)
        value, gradient = ad.value_and_grad(f)(*map(Tensor, operation.arguments()))
        reached.update(node.primitive for node in ordered([value, gradient]))
    assert {primitive.name for primitive in set(PRIMITIVES.values()) - reached} <= {
        "bend",
        "check",
    }  # at kinks and under jit


def test_every_function_is_in_the_manual():
    manual = (Path(ad.__file__).parents[1] / "docs" / "operations.md").read_text(encoding="utf-8")
    assert set(ops.FUNCTIONS) <= set(re.findall(r"`(\w+)[`(]", manual))
