"""Points at which other engines give nan, an exception or a wrong slope. The answers are from calculus."""

import numpy as np
import pytest
from numpy import inf, nan

import autodiff as ad
from autodiff import Tensor, Value

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's own, for the forward pass

MISSING = np.array([[nan, inf], [1.0, 2.0]])


def bce_of_sigmoid(x):
    return -ad.log_probability(ad.sigmoid(x))


def root_where_positive(x):
    return np.sum(np.where(x > 0, np.sqrt(x), 0))


# name: (function, point, its derivatives from the first on; None skips an order)
CASES = {
    "x**0 at 0": (lambda x: x**0, 0.0, [0, 0]),
    "x**2.0 at 0": (lambda x: x**2.0, 0.0, [0, 2, 0]),
    "a polynomial at 0": (lambda x: np.sum(x ** np.array([0.0, 1, 2])), 0.0, [1, 2, 0]),
    "unsigned exponents": (lambda x: np.sum(x ** np.arange(3, dtype=np.uint8)), 100.0, [201, 2]),
    "0**y": (lambda y: 0**y, 3.0, [0, 0]),
    "x**y at y = 0": (lambda v: v[0] ** v[1], [2, 0], [[0, np.log(2)], [[0, 0.5], [0.5, np.log(2) ** 2]]]),
    "a negative base": (lambda x: x**3.0, -2.0, [12]),
    "the root of a negative number": (lambda x: x**0.5, -4.0, [nan]),
    "sqrt at 0": (np.sqrt, 0.0, [inf]),
    "ties of max": (np.max, [5, 5, 1], [[0.5, 0.5, 0]]),
    "ties of min": (np.min, [1, 5, 1], [[0.5, 0, 0.5]]),
    "max of a nan": (np.max, [1, nan], [[nan, nan]]),
    "maximum of itself": (lambda x: np.maximum(x, x), 1.0, [1]),
    "relu at 0": (ad.relu, 0.0, [0]),
    "abs at 0": (np.abs, 0.0, [0]),
    "clip at its bound": (lambda x: np.clip(x, 0, 1), 1.0, [0.5]),
    "prod with a zero": (np.prod, [4, 0, 5], [[0, 20, 0]]),
    "prod with two zeros": (np.prod, [0, 0, 5], [[0, 0, 0], [[0, 5, 0], [5, 0, 0], [0, 0, 0]]]),
    "cumprod with a zero": (lambda x: np.sum(np.cumprod(x)), [2, 0, 3], [[1, 8, 0]]),
    "norm of zeros": (np.linalg.norm, [0, 0], [[0, 0]]),
    "hypot of zeros": (lambda x: np.hypot(x, 0.0), 0.0, [0]),
    "std of equals": (np.std, [0.1, 0.1, 0.1], [[0, 0, 0]]),
    "a singular determinant": (np.linalg.det, [[1, 2], [2, 4]], [[[4, -2], [-2, 1]]]),
    "where leaves out a nan": (root_where_positive, [-1, 4], [[0, 0.25], [[0, 0], [0, -1 / 32]]]),
    "where leaves out a scalar": (root_where_positive, -1.0, [0, 0]),
    "an index leaves out an inf": (lambda x: np.sqrt(x)[1], [0, 4], [[0, 0.25], [[0, 0], [0, -1 / 32]]]),
    "an index array leaves out an inf": (lambda x: np.sum(np.sqrt(x)[[1, 1]]), [0, 4], [[0, 0.5]]),
    "a row left out of a sum": (lambda x: np.sqrt(x).T.sum(0)[1], [[0, 0], [4, 4]], [[[0, 0], [0.25, 0.25]]]),
    "a row left out of a product": (
        lambda x: (np.sqrt(x) @ [1.0, 2.0])[1],
        [[0, -1], [4, 4]],
        [[[0, 0], [0.25, 0.5]]],
    ),
    "a column left out of a product": (
        lambda x: ([1.0, 2.0] @ np.sqrt(x))[1],
        [[0, 4], [-1, 4]],
        [[[0, 0.25], [0, 0.5]]],
    ),
    "missing rows of data": (
        lambda w: np.sum(np.where([False, True], (MISSING @ w) ** 2, 0)),
        [1, 1],
        [[6, 12], [[2, 4], [4, 8]]],
    ),
    "missing columns of data": (lambda w: (w @ MISSING.T)[1] ** 2, [1, 1], [[6, 12], [[2, 4], [4, 8]]]),
    "a missing row stays missing if selected": (lambda w: (MISSING @ w)[0], [1, 1], [[nan, inf]]),
    "an unselected row beside a missing weight": (
        lambda x: (x @ MISSING[0])[1],
        [[1, 1], [1, 1]],
        [[[0, 0], [nan, inf]]],
    ),
    "missing rows through two layers": (
        lambda w: ad.affine(ad.leaky_relu(ad.affine(MISSING, w[:, None], w[:1])), w[None, :1], np.zeros(1))[1, 0],
        [1, 1],
        [[6, 2], [[4, 2], [2, 0]]],
    ),
    "a bias left out": (lambda b: ad.affine(np.eye(2), np.eye(2), np.sqrt(b))[0, 1], [0, 4], [[0, 0.25]]),
    "a product left out of a stack": (lambda w: (MISSING[:, None] @ w)[1, 0], [1, 1], [[1, 2], [[0, 0], [0, 0]]]),
    "a matrix left out of a stack": (
        lambda x: np.linalg.inv(np.sqrt(x)[:, None, None])[1, 0, 0],
        [-1, 4],
        [[0, -1 / 16]],
    ),
    "a row left out of softmax": (
        lambda x: ad.softmax(np.sqrt(x))[1, 0],
        [[-1, 0], [4, 4]],
        [[[0, 0], [1 / 16, -1 / 16]]],
    ),
    "a right-hand side left out": (lambda a: np.linalg.solve(a * np.eye(2), a * a * MISSING.T)[1, 1], 3.0, [2]),
    "a loss left out": (lambda x: np.where(x > 0, ad.squared_error(np.sqrt(x), 0), x), -1.0, [1]),
    "a mask passes through elu": (lambda x: ad.elu(np.sqrt(x))[1], [-1, 4], [[0, 0.25]]),
    "a learnt slope where it is not used": (lambda a: np.sum(ad.leaky_relu([inf, -2], a)), 0.5, [-2]),
    "the weight of an impossible event": (
        lambda w: ad.weighted_sum(w, ad.log_probability(ad.softmax(Tensor([-inf, 0], requires_grad=False)))),
        [0, 1],
        [[0, 0]],
    ),
    "an index after where": (lambda x: np.where(x >= 0, np.sqrt(x), 0)[1], [0, 4], [[0, 0.25]]),
    "paths unite their masks": (lambda x: (y := np.sqrt(x))[0] + y[1], [0, 4, 0], [[inf, 0.25, 0]]),
    "a path with no mask counts whole": (lambda x: (y := np.sqrt(x)).sum() + y[1], [0, 4], [[inf, 0.5]]),
    "where leaves out an overflow": (lambda x: np.where(x > 30, x, np.log1p(np.exp(x))), 800.0, [1, 0]),
    "a gradient that happens to be 0": (lambda x: np.sqrt(x) ** 2, 0.0, [nan]),
    "it still has a derivative": (lambda x: np.sum(np.where(x > -1, x * x, 0)), 0.0, [0, 2]),
    "logsumexp with -inf": (ad.logsumexp, [-inf, 2], [[0, 1]]),
    "logsumexp of huge equals": (ad.logsumexp, [1e16, 1e16], [[0.5, 0.5]]),
    "softmax with -inf": (lambda x: ad.softmax(x)[1], [-inf, 4, 4], [[0, 0.25, -0.25]]),
    "sigmoid far out": (ad.sigmoid, -800.0, [0, 0]),
    "softplus far out": (ad.softplus, 800.0, [1, 0]),
    "tanh far out": (np.tanh, 800.0, [0, 0]),
    "bce at 0": (bce_of_sigmoid, 0.0, [-0.5, 0.25]),
    "bce far out": (bce_of_sigmoid, -60.0, [-1]),
    "cross-entropy far out": (lambda x: -ad.log_probability(ad.softmax(x))[0], [-1000, 1000], [[-1, 1]]),
    "a tiny quotient": (lambda x: 1e-200 / x, 1e-200, [-1e200]),
    "a straight line": (lambda x: 4 * x, 1.0, [4, 0, 0]),
}
every_case = pytest.mark.parametrize(("f", "point", "derivatives"), CASES.values(), ids=CASES)


def assert_is(found, expected):
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-13, atol=0, strict=True)


@every_case
def test_backward(f, point, derivatives):
    for x in [Tensor(point), Value(point)] if np.isscalar(point) else [Tensor(point)]:
        f(x).backward()
        assert_is(x.grad, derivatives[0])


@every_case
def test_transforms(f, point, derivatives):
    array = np.array(point, float)
    for expected in derivatives:
        f = ad.jacobian(f)
        assert_is(f(array), expected)
        assert_is(ad.vmap(f)(np.stack([array, array])), [expected, expected])
        if np.isscalar(point):
            assert_is(f(point), expected)


@every_case
@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_compiled(f, point, derivatives, backend):
    def all_orders(x):
        found, derivative = [], f
        for _ in derivatives:
            derivative = ad.jacobian(derivative)
            found.append(derivative(x))
        return found

    compiled = ad.jit(all_orders, backend=backend)
    compiled(np.full(np.shape(point), 0.7))  # so that nothing is learnt from the hard point itself
    for found, expected in zip(compiled(np.array(point, float)), derivatives):
        assert_is(found, expected)


def test_an_infinite_slope_stays_in_its_own_row_of_a_jacobian():
    x = np.array([0.0, 4.0])
    assert_is(ad.jacobian(np.sqrt)(x), [[inf, 0], [0, 0.25]])
    assert_is(ad.jacobian(lambda x: np.tile(np.sqrt(x), 4))(x), [[inf, 0], [0, 0.25]] * 4)  # in forward mode


def test_a_long_product_of_large_and_small_factors_stays_in_range():
    value, gradient = ad.value_and_grad(np.prod)(np.tile([16, 1 / 16], 1024))
    assert (value, gradient.tolist()) == (1, [1 / 16, 16] * 1024)


def test_masks_hold_on_large_arrays():
    x = np.tile([-1.0, 4.0], 3000)
    assert_is(ad.grad(root_where_positive)(x), [0, 0.25] * 3000)
    assert_is(ad.grad(lambda x: np.sqrt(x)[np.arange(1, 6000, 2)].sum())(x), [0, 0.25] * 3000)


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda: Value(0.0) ** -1, inf),
        (lambda: Value(-8.0) ** 0.5, nan),
        (lambda: Value(10.0) ** 400, inf),
        (lambda: -1 / Value(0.0), -inf),
        (lambda: Value(1.0) % 0, nan),
        (lambda: Value(1000.0).exp(), inf),
        (lambda: Value(0.0).log(), -inf),
        (lambda: Value(inf).sin(), nan),
        (lambda: Value(nan).relu(), nan),
    ],
)
def test_values_follow_ieee_where_python_would_raise(compute, expected):
    result = compute()
    result.backward()
    assert type(result.data) is float
    assert_is(result.data, expected)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_rows_that_go_missing_after_compiling_are_left_out(backend):
    gradient = ad.jit(ad.grad(lambda w, x, valid: np.sum(np.where(valid, x @ w, 0))), backend=backend)
    assert_is(gradient(np.ones(2), np.ones((2, 2)), np.array([True, True])), [2, 2])
    assert_is(gradient(np.ones(2), MISSING, np.array([False, True])), [1, 2])


def test_a_custom_operation_that_is_left_out_contributes_nothing():
    root = ad.custom_op(np.sqrt, lambda g, out, x: g / (2 * out))
    assert ad.grad(lambda x: np.where(x > 0, root(x), 3 * x))(-1.0) == 3


@pytest.mark.parametrize("activation", [ad.leaky_relu, ad.elu])
def test_the_compiled_gradient_of_a_usual_network_carries_no_mask(activation, monkeypatch):
    def loss(w, x):
        return ad.weighted_sum(x, ad.log_probability(ad.softmax(activation(x @ w) @ w)))

    monkeypatch.setattr("autodiff.engine.selections.masked_arguments", lambda *_: pytest.fail("a node has a mask"))
    ad.jit(ad.grad(loss), backend="numpy")(np.ones((3, 3)), np.ones((4, 3)))


def test_a_large_singular_determinant_has_its_cofactors_as_gradient():
    stack = np.random.default_rng(0).integers(-3, 4, (3, 13, 13)).astype(float)
    stack[1, 4], stack[2, :2] = 0, 0  # of full rank, one short, and two short
    stack = np.concatenate([stack, stack[:, [1, 0, *range(2, 13)]]])  # and each with the other sign
    minors = [[np.linalg.det(np.delete(np.delete(stack, i, 1), j, 2)) for j in range(13)] for i in range(13)]
    expected = np.moveaxis(minors, -1, 0) * (-1) ** np.indices((13, 13)).sum(0)
    gradient = ad.grad(lambda a: np.sum(np.linalg.det(a)))
    for found in (gradient(stack), ad.jit(gradient)(stack), ad.vmap(gradient)(stack)):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * np.abs(expected[1]).max())


def test_many_small_lookups_keep_their_own_masks():
    def f(x):
        roots = np.sqrt(x)
        return sum(roots[i][1] for i in range(3))

    assert_is(ad.grad(f)(np.tile([0.0, 4.0], (2000, 1))), [[0, 0.25]] * 3 + [[0, 0]] * 1997)
