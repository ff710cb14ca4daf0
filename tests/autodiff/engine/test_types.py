"""Which class and which dtype come out, and what may go in."""

from fractions import Fraction

import numpy as np
import pytest

import autodiff as ad
import nn
from autodiff import Tensor, Value, ops
from autodiff.engine.variables import leaf, variable
from tests.autodiff.differences import assert_close


def test_integers_become_floats_where_they_are_differentiated():
    assert ad.grad(lambda x: np.sum(x[:1] * 0.5))(np.array([3, 4])).tolist() == [0.5, 0]
    assert ad.grad(lambda x, i: x[i] / 2)(np.array([3, 4]), 1).tolist() == [0, 0.5]
    assert Tensor([0, 1]).dtype == np.float64


@pytest.mark.parametrize(
    "f", [np.max, np.mean, lambda x: x * 0.5, lambda x: x * np.float64(0.5), lambda x: x * Value(2)]
)
def test_float32_gets_a_float32_gradient(f):
    x = Tensor(np.ones(2, np.float32))
    np.sum(f(x)).backward()
    assert x.grad.dtype == np.float32


@pytest.mark.parametrize(
    ("compute", "kind", "expected"),
    [
        (lambda: np.array([1.0, 2.0]) * Value(2.0), Tensor, [2, 4]),
        (lambda: np.array([1.0, 2.0]) * Tensor(2.0), Tensor, [2, 4]),
        (lambda: np.float64(2) * Value(3.0), Value, 6),
        (lambda: Value(2.0) ** np.int64(2), Value, 4),
        (lambda: Value(2.0) * Fraction(1, 2), Value, 1),
        (lambda: Value(2.0) + Tensor(1.0), Tensor, 3),
        (lambda: Tensor([1.0, 2.0]) * [Value(3.0), 4], Tensor, [3, 8]),
        (lambda: divmod(Value(7.0), 2)[1], Value, 1),
    ],
)
def test_mixed_operands_give_nodes(compute, kind, expected):
    result = compute()
    assert type(result) is kind
    assert result.requires_grad
    assert result.tolist() == expected


def test_a_value_gets_a_python_float_as_its_gradient_from_a_tensor():
    x = Value(2.0)
    np.sum(x * np.ones(3, np.float32)).backward()
    assert (type(x.grad), x.grad) == (float, 3)


def test_empty_results_give_zeros_of_the_inputs_shape():
    assert ad.grad(lambda x: np.sum(x + np.ones((2, 0))))(np.ones((2, 1))).tolist() == [[0], [0]]
    assert ad.grad(lambda x: np.sum(x @ np.ones((2, 0))))(np.ones((1, 2))).tolist() == [[0, 0]]


@pytest.mark.parametrize("f", [ad.softmax, ad.log_softmax, ad.logsumexp, ad.norm, ad.prod, ad.cumprod, ad.var])
def test_short_integers_do_not_wrap_around(f):
    pixels = np.array([200, 100, 199], np.uint8)
    assert_close(f(pixels), f(pixels.astype(float)), 1e-12)


def test_truth_values_are_counted():
    x = Value(1.0)
    assert (np.sum(x > 0) + np.sum(x > -1)).item() == 2


def test_a_node_is_unequal_to_what_is_no_number():
    assert Value(1.0) not in [None, "1", object()]


def test_every_function_has_help():
    assert all(function.__doc__ != type(function).__doc__ for function in ops.FUNCTIONS.values())
    assert "sine" in ad.sin.__doc__
    assert "np.linalg.solve" in ad.solve.__doc__


def test_a_mean_of_float16_does_not_overflow():
    value, gradient = ad.value_and_grad(np.mean)(np.ones(2**17, np.float16))
    assert (value, value.dtype, gradient[0]) == (1, np.float16, 2**-17)


def test_the_package_lists_its_own_names_and_a_star_import_spares_pythons():
    assert {"sin", "sum", "Value", "jit"} <= set(dir(ad))
    assert not {"importlib", "Any", "reverse", "arithmetic"} & set(dir(ad))
    assert {"sin", "Value", "jit"} <= set(ad.__all__) <= set(dir(ad)) - {"sum", "max", "abs"}
    assert all(hasattr(ad, name) for name in dir(ad))


@pytest.mark.parametrize("f", [lambda x: (x > 0) + (x > 0), lambda x: (x < 0) - (x > 0), lambda x: -(x > 0)])
def test_arithmetic_on_the_truth_values_of_floats_is_pythons(f):
    assert f(Value(1.0)).item() == ad.jit(f)(1.0) == ad.jit(f, backend="numpy")(1.0) == f(1.0)


@pytest.mark.parametrize("transform", [lambda f: lambda x: ad.value_of(f(variable(leaf(x)))), ad.jit])
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda a: a[0] * 2, np.array([1.0, 2.0], ">f8"), 2),
        (np.mean, np.full(10, 17 * 10**17), 1.7e18),
        (lambda a: np.average(a, weights=a), np.array([200, 200], np.uint8), 200),
        (lambda a: nn.mae(a, a[::-1]), np.array([0, 200], np.uint8), 200),
        (lambda v: np.convolve(v, [1, np.inf])[0], np.array([1.0, 2.0]), 1),
        (lambda v: np.einsum("i->", v > 0), np.ones(3), np.True_),
        (np.reciprocal, np.array([1, 2]), [1, 0]),
        (np.round, np.array([2**60 + 1]), [2**60 + 1]),
        (np.fabs, np.array([200], np.uint8), [200]),
        (lambda a: a > np.int64(2**62), np.array([2**62 + 1], np.uint64), [True]),
    ],
)
def test_integers_and_swapped_bytes(transform, f, x, expected):
    assert transform(f)(x).tolist() == expected
