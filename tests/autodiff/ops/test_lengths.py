"""Lengths at zero and at the ends of the floats' range, and products whose factors are. The answers are calculus's."""

import numpy as np
import pytest
from numpy.linalg import norm

import autodiff as ad

EYE, ZERO = np.eye(2), np.zeros((2, 2))
AT_ZERO = {
    "norm**2": (lambda v: norm(v) ** 2, 2 * EYE),
    "norm * norm": (lambda v: 3 * norm(v) * norm(v), 6 * EYE),
    "std * std": (lambda v: np.std(v + 0.1) * np.std(v + 0.1), EYE - 0.5),
    "abs * abs": (lambda v: np.sum(abs(2 * v) * abs(2 * v)), 8 * EYE),
    "square(2 norm)": (lambda v: np.square(2 * norm(v)), 8 * EYE),
    "a ridge loss": (lambda v: np.sum((v - 1) ** 2) + 0.5 * norm(v) ** 2, 3 * EYE),
    "rows": (lambda v: np.sum(norm(v[:, None] * [1.0, 2.0], axis=1) ** 2), 10 * EYE),
    "cos(norm)": (lambda v: np.cos(norm(v)), -EYE),
    "inside a logarithm": (lambda v: np.log(2 + np.sum(np.abs(v) ** 2)), EYE),
    "hypot": (lambda v: np.hypot(*v) ** 2, 2 * EYE),
    "std": (lambda v: np.std(v + 0.1) ** 2, EYE - 0.5),
    "abs": (lambda v: np.sum(np.abs(v) ** 2), 2 * EYE),
    "abs**2.5": (lambda v: np.sum(np.abs(v) ** 2.5), ZERO),
    "norm**3": (lambda v: norm(v) ** 3, ZERO),
    "huber": (lambda v: np.sum(np.where((e := np.abs(v)) < 1, e**2 / 2, e - 0.5)), EYE),
    "softplus by abs": (lambda v: np.sum(np.maximum(v, 0) + np.log1p(np.exp(-np.abs(v)))), EYE / 4),
    "a true kink": (lambda v: np.sum(np.abs(v)), ZERO),
    "a dead zone": (lambda v: np.sum(ad.relu(np.abs(v) - 1)) ** 2, ZERO),
    "abs @ abs": (lambda v: abs(v) @ abs(v), 2 * EYE),
    "through a sum": (lambda v: np.sum((norm(v) * np.array([2.0, 5.0])) ** 2), 58 * EYE),
    "log cosh": (lambda v: ad.logsumexp(np.stack([norm(v), -norm(v)])), EYE),
    "an idle penalty": (lambda v: np.maximum(0, norm(v, 1) - 5) ** 2 + 0 * norm(v, 1) ** 2 + v @ v, 2 * EYE),
    "standardised": (lambda v: np.sum(((v - v.mean()) / (v.std() + 1)) ** 2), 2 * EYE - 1),
    "Matérn": (lambda v: (1 + (r := norm(v))) * np.exp(-r), -EYE),
}
WAYS = {
    "hessian": ad.hessian,
    "native": lambda f: lambda v: (compiled := ad.jit(ad.hessian(f)), compiled(v + np.arange(2)))[0](v),
    "numpy": lambda f: ad.jit(ad.hessian(f), "numpy"),
    "vmap": lambda f: lambda v: ad.vmap(ad.hessian(f))(np.stack([v + np.arange(2), v]))[1],
    "hvp": lambda f: lambda v: [ad.hvp(f, v, e) for e in EYE],
    "jvp of grad": lambda f: lambda v: [ad.jvp(ad.grad(f), (v,), (e,))[1] for e in EYE],
    "grad of jvp": lambda f: lambda v: [ad.grad(lambda v, e=e: ad.jvp(f, (v,), (e,))[1])(v) for e in EYE],
}


@pytest.mark.parametrize(("f", "expected"), AT_ZERO.values(), ids=AT_ZERO)
@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_second_derivatives_at_zero(f, expected, way):
    np.testing.assert_allclose(way(f)(np.zeros(2)), expected, atol=1e-14)


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_second_derivative_beyond_the_search_is_nan(way):
    def f(v):
        r = norm(v)
        return sum((r * i) ** 2 for i in range(300))

    assert np.isnan(np.diag(way(f)(np.zeros(2)))).all()


def test_a_long_loop_through_a_kink_has_its_second_derivative():
    def f(v):
        for _ in range(100):
            v = v + v * abs(v) ** 2
        return np.sum(v * v)

    for way in ad.hessian(f), ad.jit(ad.hessian(f), "numpy"):
        np.testing.assert_array_equal(way(np.zeros(2)), 2 * EYE)


def test_a_gradient_at_a_kink_can_be_explained_and_drawn():
    x = ad.Value(0.0)
    slope = ad.grad(lambda u: abs(u) ** 2)(x)
    slope.backward()
    assert ad.explain(slope, x).gradients == [x.grad] == [2]
    assert "grad 2" in ad.text_tree(slope, 30) and "grad 2" in ad.draw(slope).source and ad.draw(slope).explorer()


def test_formulas_of_lengths():
    b, c = ad.Value(2.0), ad.Value(1.0)
    for length, slope in (ad.norm([b, c], 3), 4 / 9 ** (2 / 3)), (ad.std([b, c]), 0.5), (ad.norm([b, c]), 2 / 5**0.5):
        assert float(ad.formula(length, b).subs({"b": 2, "c": 1})) == pytest.approx(slope)


def test_what_cannot_be_told_is_nan_and_never_zero():
    assert np.isnan(np.diag(ad.hessian(lambda v: norm(v, 1) ** 2)(np.zeros(2)))).all()
    with np.errstate(over="ignore"):
        assert np.isnan(ad.grad(norm)(np.float32([3e38, 3e38]))).all()
    derivatives = [lambda x: np.cos(abs(x))]
    for _ in range(4):
        derivatives.append(ad.grad(derivatives[-1]))
    np.testing.assert_array_equal([f(0.0) for f in derivatives], [1, 0, -1, 0, np.nan])


def test_the_checker_agrees_at_zero():
    assert ad.gradcheck(lambda v: np.cos(norm(v)), np.zeros(2), order=2).right == 2


@pytest.mark.parametrize("compile", [lambda f: f, ad.jit])
@pytest.mark.parametrize(("scale", "dtype"), [(1e-25, "f4"), (1e20, "f4"), (1e-200, "f8"), (1e200, "f8"), (1e3, "f2")])
@pytest.mark.parametrize(
    ("f", "value", "gradient"),
    [
        (norm, 5, [0.6, 0.8]),
        (np.std, 0.5, [-0.5, 0.5]),
        (lambda v: norm(v, 3), 91 ** (1 / 3), np.array([9, 16]) / 91 ** (2 / 3)),
    ],
)
def test_squares_may_leave_the_range(f, value, gradient, scale, dtype, compile):
    found, slopes = compile(ad.value_and_grad(f))(np.array([3 * scale, 4 * scale], dtype))
    np.testing.assert_allclose([float(found) / scale, *slopes], [value, *gradient], rtol=20 * np.finfo(dtype).eps)


@pytest.mark.parametrize("compile", [lambda f: f, ad.jit])
@pytest.mark.parametrize("x", [[1e-200, 1, 1e200, 1e200], [1e200, 1, 1e-200, 1e-200], [1e-200, 0, 1e200, 1e200]])
def test_a_product_stays_in_range_where_numpys_does(x, compile):
    x = np.array(x)
    value, gradient = compile(ad.value_and_grad(np.prod))(x)
    np.testing.assert_allclose([value, *gradient[1:]], [np.prod(x), *(np.prod(np.delete(x, i)) for i in (1, 2, 3))])
    np.testing.assert_allclose(compile(ad.cumprod)(x), np.cumprod(x))


def test_a_nearly_singular_large_determinant_refuses_its_second_derivative():
    a = np.random.default_rng(0).normal(size=(13, 13))
    a[0] = a[1] + 1e-13
    with pytest.raises(ValueError, match="condition number"):
        ad.hvp(np.linalg.det, a, a)
