"""Operations that users declare."""

import math

import numpy as np
import pytest
import scipy.special

import autodiff as ad
from autodiff import Tensor, Value
from tests.autodiff.differences import assert_close

X = np.array([0.5, 1.5])
erf = ad.custom_op(scipy.special.erf, lambda g, out, x: (g * 2 / math.sqrt(math.pi) * np.exp(-x * x),))


def cosine_by_loop(g, out, x):
    gradient = np.zeros(np.shape(x))
    for i in np.ndindex(gradient.shape):
        gradient[i] = g[i] * np.cos(x[i])
    return (gradient,)


PLAIN_ONLY = [
    cosine_by_loop,
    lambda g, out, x: (g * scipy.special.cosdg(x * 180 / np.pi),),
    lambda g, out, x: (g * np.cos(x.tolist()),),
]


def test_a_rule_of_supported_functions_serves_every_transform():
    slope = 2 / math.sqrt(math.pi) * np.exp(-X * X)
    assert_close(ad.vmap(ad.grad(erf))(X), slope, 1e-14)
    assert_close(ad.jvp(erf, (X,), (X,))[1], slope * X, 1e-14)
    assert_close(ad.hessian(lambda x: np.sum(erf(x)))(X), np.diag(-2 * X * slope), 1e-14)


@pytest.mark.parametrize("pullback", PLAIN_ONLY)
def test_a_rule_that_needs_plain_arrays_gives_first_derivatives_and_refuses_second_ones(pullback):
    sine = ad.custom_op(np.sin, pullback)
    assert_close(ad.jacobian(sine)(X), np.diag(np.cos(X)), 1e-14)
    assert_close(ad.jacobian(lambda x: np.tile(sine(x), 3))(X), np.tile(np.diag(np.cos(X)), (3, 1)), 1e-14)
    assert_close(ad.vmap(ad.grad(sine))(X), np.cos(X), 1e-14)
    with pytest.raises(ad.UnsupportedError, match="rule of sin"):
        ad.hessian(lambda x: np.sum(sine(x)))(X)


def test_values_stay_values_and_broadcasting_is_undone():
    times = ad.custom_op(np.multiply, lambda g, out, a, b: (g * b, g * a))
    a, b = Value(2.0), Tensor(X)
    assert type(times(a, 3)) is Value
    times(a, b).sum().backward()
    assert (a.grad, b.grad.tolist()) == (2, [2, 2])


def test_code_that_writes_into_its_arguments_harms_nothing():
    def forward(x):
        x *= 2
        return x

    def pullback(g, out, x):
        g *= 2
        x[:] = out[:] = 0
        return (g,)

    x = Tensor(X)
    np.sum(x * x + ad.custom_op(forward, pullback)(x)).backward()
    assert (x.tolist(), x.grad.tolist()) == ([0.5, 1.5], [3, 5])


@pytest.mark.parametrize(
    ("forward", "pullback", "error", "message"),
    [
        (np.add, lambda g, out, a, b: (g,), TypeError, "one gradient per input"),
        (np.add, lambda g, out, a, b: (g, None), TypeError, "one gradient per input"),
        (np.add, lambda g, out, a, b: (g, g.sum()), ad.ShapeError, "shape of its input"),
        (np.add, lambda g, out, a, b: 1 / 0 if g.size else None, ZeroDivisionError, "division"),
        (lambda a, b: a * Value(2.0), None, ad.UnsupportedError, "as an argument"),
        (lambda a, b: (a, b), None, ad.UnsupportedError, "stack several results"),
    ],
)
def test_a_faulty_declaration_is_named(forward, pullback, error, message):
    operation = ad.custom_op(forward, pullback)
    for transform in (ad.grad, ad.hessian):
        with pytest.raises(error, match=message):
            transform(lambda x: np.sum(operation(x, x)))(X)
