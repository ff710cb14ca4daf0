import math
import operator
import random

import numpy as np
import pytest
import sympy

import autodiff as ad
from autodiff import Tensor, Value
from tests.autodiff.operations import OPERATIONS

X, W = sympy.symbols("x w")


def random_expression(rng, depth):
    """A function of a library and two variables, which is smooth everywhere."""
    if depth == 0:
        pick, factor = rng.randrange(2), rng.choice([1, 1, 2, -3, 0.5])
        return lambda m, *variables: factor * variables[pick]
    a, b = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    combine = rng.choice(
        [
            *(lambda m, a, b, f=f: f(a, b) for f in (operator.add, operator.sub, operator.mul)),
            *(lambda m, a, b, name=name: getattr(m, name)(a) for name in ("sin", "cos", "tanh")),
            lambda m, a, b: a / (2 + b**2),
            lambda m, a, b: m.log(1 + a**2) * m.exp(m.sin(b)),
            lambda m, a, b: m.sqrt(1 + a**2) ** m.cos(b),
        ]
    )
    return lambda m, *variables: combine(m, a(m, *variables), b(m, *variables))


@pytest.mark.parametrize("seed", range(30))
def test_formulas_agree_with_sympys_own_derivatives(seed):
    f = random_expression(random.Random(seed), 2 + seed % 2)
    x, w = Value(0.3), Value(0.0)
    y, expected = f(np, x, w), f(sympy, X, W)
    for wrt, symbols in [(x, [X]), ([x, w], [X, W])][: 2 - seed % 2]:
        found, reference = (sympy.lambdify([X, W], e, "math") for e in (ad.formula(y, wrt), expected.diff(*symbols)))
        for point in [(0.7, -1.3), (-0.2, 0.9)]:  # away from the numbers that the graph holds
            assert found(*point) == pytest.approx(reference(*point), rel=1e-9, abs=1e-12)


def test_every_scalar_operation_has_the_formula_of_its_value_and_slope():
    tried = 0
    for operation in {operation.name: operation for operation in OPERATIONS}.values():
        function = getattr(ad, operation.name, None)
        if getattr(function, "kind", "") != "elementwise" or not function.rules or operation.name == "stop_gradient":
            continue
        point = [float(np.ravel(a)[0]) for a in operation.arguments(0)]
        if len(point) == len(function.rules):
            tried += 1
            nodes = list(map(Value, point, "xw"))
            y, at = function(*nodes), dict(zip([X, W], point))
            slope = (function(point[0] + 1e-6, *point[1:]) - function(point[0] - 1e-6, *point[1:])) / 2e-6
            assert float(ad.formula(y).subs(at)) == pytest.approx(y.data), operation.name
            assert float(ad.formula(y, nodes[0]).subs(at)) == pytest.approx(slope, abs=1e-7), operation.name
    assert tried >= 30


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x, w: x**w, "w*x**(w - 1)"),
        (lambda x, w: 2**x, "2**x*log(2)"),
        (lambda x, w: x ** (1 / 3), "1/(3*x**(2/3))"),
        (lambda x, w: np.log10(x), "1/(x*log(10))"),
        (lambda x, w: np.sin(np.pi * x), "pi*cos(pi*x)"),
        (lambda x, w: x / (x + 1), "(x + 1)**(-2)"),
        (lambda x, w: np.sin(x) ** 2 + np.cos(x) ** 2, "0"),
        (lambda x, w: x * ad.stop_gradient(x), "x"),
        (lambda x, w: w * w, "0"),
        (lambda x, w: ad.mean([x * x, w]), "x"),
        (lambda x, w: ad.logsumexp([x, w]), "exp(x)/(exp(w) + exp(x))"),
        (lambda x, w: ad.log_probability(ad.sigmoid(x)), "1/(exp(x) + 1)"),
        (lambda x, w: np.where(x > 0, np.sqrt(x), 0), "Piecewise((1/(2*sqrt(x)), x > 0), (0, True))"),
        (lambda x, w: np.where(x == 0, 1, x * w), "Piecewise((0, Eq(x, 0)), (w, True))"),
        (lambda x, w: np.maximum(x, w), "Piecewise((1/2, Eq(w, x)), (0, w > x), (1, True))"),
    ],
)
def test_formulas_read_as_in_a_textbook(f, expected):
    x, w = Value(0.0), Value(3.0)
    assert str(ad.formula(f(x, w), wrt=x)) == expected


def test_higher_orders_and_inner_nodes():
    x = Value(2.0)
    h = np.sin(x)
    assert ad.formula(x**7, x, order=5) == 2520 * X**2
    assert ad.formula(h**3 + x, h, order=2) == 6 * sympy.sin(X)
    assert ad.formula(ad.grad(lambda x: x**3)(x), x) == 6 * X


def test_many_choices_stay_side_by_side():
    x = Value(0.0)
    found = ad.formula(sum(ad.relu(x - i) * i for i in range(8)), x)
    assert [found.subs(X, at) for at in (-1, 2.5, 9)] == [0, 3, 28]


def test_deeply_nested_functions_keep_their_meaning():
    y = x = Value(0.1)
    value, slope = 0.8, 1.0
    for _ in range(15):
        y, value = np.tanh(2 * y - 1), math.tanh(2 * value - 1)
        slope *= 2 * (1 - value**2)
    assert sympy.lambdify(X, ad.formula(y, x), "math")(0.8) == pytest.approx(slope, rel=1e-9, abs=0)


def test_a_custom_operation_stays_under_its_own_name():
    cube = ad.custom_op(lambda x: x**3, lambda g, out, x: (3 * g * x**2,), name="cube")
    x = Value(2.0)
    assert (ad.formula(cube(x)), ad.formula(cube(x), x)) == (sympy.Function("cube")(X), 3 * X**2)


def test_a_label_is_one_symbol_and_two_nodes_are_two():
    found = ad.formula(Value(1.0, "a+b") * Value(1.0, "w") * Value(1.0, "w"))
    assert {symbol.name for symbol in found.free_symbols} == {"a+b", "w", "w_2"}


@pytest.mark.parametrize(("grow", "count"), [(lambda y: y + 1, 6000), (lambda y: np.sin(y) * y + y, 60)])
def test_a_huge_formula_is_refused(grow, count):
    y = x = Value(0.0)
    for _ in range(count):
        y = grow(y)
    with pytest.raises(ad.LimitError, match=r"ad\.explain"):
        ad.formula(y, x)


def test_bad_requests_name_the_fix():
    x, W = Value(1.0), Tensor([1.0, 2.0])
    with pytest.raises(ad.ShapeError, match=r"W has shape \(2,\)"):
        ad.formula(np.sum(W * x), x)
    with pytest.raises(ValueError, match="Pass wrt"):
        ad.formula(x * x, order=2)
    with pytest.raises(ad.UnsupportedError, match="whole arrays"):
        ad.formula(ad.det(ad.stack([[x, x], [x, x]])))


@pytest.mark.parametrize("compare", [operator.gt, operator.le, operator.eq])
def test_a_condition_may_have_a_sum_on_each_side(compare):
    x, w = Value(1.0), Value(2.0)
    slope = ad.formula(np.where(compare(np.pi - x, x - w), 3 * x, 5 * x), wrt=x)
    for at in (0, 10):
        assert slope.subs({X: at, W: 2}) == (3 if compare(math.pi - at, at - 2) else 5)
