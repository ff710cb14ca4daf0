"""The checker says "right" only on evidence that could have said "wrong"."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autodiff as ad
import nn
from autodiff.checking import UncheckableError
from autodiff.testing import arrays, check_gradients, floats

ROUNDED_SINES = {
    "float32": lambda x: float(np.sin(np.float32(x))),
    "float32 result": lambda x: float(np.float32(np.sin(x))),
    "float16": lambda x: float(np.float16(np.sin(x))),
    "6 decimals": lambda x: round(np.sin(x), 6),
    "3 decimals": lambda x: round(np.sin(x), 3),
    "printed": lambda x: float(f"{np.sin(x):.8g}"),
}


def verdict(f, *args, **options):
    try:
        return "right" if not ad.gradcheck(f, *args, **options).undecidable else "in part"
    except ad.GradientError:
        return "wrong"
    except UncheckableError:
        return "nothing checked"


@pytest.mark.parametrize("sine", ROUNDED_SINES.values(), ids=ROUNDED_SINES)
@pytest.mark.parametrize("x", [1.0, 0.3, -2.6])
@pytest.mark.parametrize("smooth", [0, 0.1])
def test_rounding_that_is_coarser_than_the_type(sine, x, smooth):
    def f(x):
        return sine(x) + smooth * x * x

    assert verdict(f, x, grad=lambda x: 2 * smooth * x) in ("wrong", "nothing checked")
    assert verdict(f, x, grad=lambda x: np.cos(x) + 2 * smooth * x) in ("right", "nothing checked")
    assert verdict(f, x, grad=lambda x: np.cos(x) + 1) == "wrong"


def test_rounding_in_a_large_input():
    def f(x):
        return float(np.sum(np.sin(x.astype(np.float32)), dtype=float))

    x = np.random.default_rng(0).uniform(0.2, 1, 300)
    assert verdict(f, x, grad=np.zeros_like) in ("wrong", "nothing checked")
    assert verdict(f, x, grad=np.cos) != "wrong"


def test_a_gradient_that_float32_hides_in_one_argument_fails():
    assert verdict(lambda x, y: ROUNDED_SINES["float32"](x) + y, 1.0, 2.0, grad=lambda x, y: (0.0, 1.0)) == "wrong"


def test_rounding_behind_a_strong_curve():
    def rounded(x):
        return float(np.float32(np.sin(x) + 1e4))

    assert verdict(lambda x: rounded(x) * np.exp(x), 1.0, grad=lambda x: rounded(x) * np.exp(x)) != "right"


def test_rounding_in_one_argument_convicts_no_other():
    def f(a, b):
        return ROUNDED_SINES["float32"](a) * b

    assert verdict(f, 1.0, 2.0, grad=lambda a, b: (np.cos(a) * b, np.sin(a))) != "wrong"
    assert verdict(f, 1.0, 2.0, grad=lambda a, b: (np.cos(a) * b, 1.01 * np.sin(a))) == "wrong"


def test_kinks_that_float32_blurs_convict_no_rule():
    model = nn.MLP([5, 5, 3], "relu", "softmax", seed=0, dtype=np.float32)
    x = np.random.default_rng(0).normal(size=(3, 5)) * 1e-3
    assert verdict(lambda x: nn.cross_entropy(model(x * 1e-3), np.arange(3)), x) != "wrong"


def test_the_jumps_of_many_entries_are_no_stairs():
    def f(x):
        return np.where(x > 1, x, 0)

    x = np.random.default_rng(0).normal(size=4096)
    assert verdict(f, x) == "right"
    assert verdict(f, x, grad=lambda x: 1.0 * (x > 1) * (np.arange(4096) < 3900)) == "wrong"


@pytest.mark.parametrize("f", [lambda t: np.sin(t % 0.02), lambda t: np.floor(255 * t), lambda t: (t + 1e3) // 1])
def test_recorded_stairs_may_be_narrow(f):
    assert verdict(f, np.array([0.123, 0.457])) == "right"


@pytest.mark.parametrize("x", [0.5, 9.25, 50.5])
def test_stairs_that_are_meant_have_the_slope_of_their_treads(x):
    assert verdict(np.floor, x) == verdict(lambda x: x % 1, x, grad=lambda x: 1.0) == "right"


def test_a_function_that_is_too_large_to_move_confirms_no_zero():
    assert verdict(lambda x: x + 1e20, 1.0, grad=lambda x: 0.0) == "nothing checked"


@pytest.mark.parametrize("f", [ad.softmax, lambda x: x - x.mean(), lambda x: (x - x.mean()) / x.std()])
@pytest.mark.parametrize("size", [3, 300])
def test_a_constant_sum_checks_nothing(f, size):
    x = np.random.default_rng(0).normal(size=size)
    with pytest.raises(UncheckableError, match="sum is constant"):
        ad.gradcheck(f, x, grad=np.zeros_like)
    assert verdict(f, x, grad=np.ones_like) == "wrong"
    assert verdict(f, x) == "right"


def test_a_search_refuses_a_constant_sum_whatever_the_shapes():
    with pytest.raises(UncheckableError, match="sum is constant"):
        check_gradients(ad.softmax, arrays(), grad=np.zeros_like, max_examples=20)


def test_a_sum_that_is_constant_in_one_argument_checks_the_others():
    report = ad.gradcheck(lambda x, b: x - x.mean() + b, np.arange(3.0), 1.0, grad=lambda x, b: (0 * x, 3.0))
    assert (report.right, report.undecidable) == (1, 3)
    assert "sum is constant" in str(report)


def test_one_small_wrong_entry_among_large_ones_is_not_counted_right():
    scales = np.ones(1000)
    scales[[417, 600]] = 1e-10, 0.3e-10  # the smallest gets a probe of its own
    slips = np.where(np.arange(1000) == 417, 50, 1)
    x = np.random.default_rng(0).uniform(0.1, 1, 1000)
    found = verdict(lambda x: np.sum(scales * (np.sin(x) - 0.5)), x, grad=lambda x: slips * scales * np.cos(x))
    assert found == "wrong"


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: x**2 if type(x) is float else x, 3.0),
        (lambda x: x**2 if type(x) is float else x, 1.0),
        (lambda x: x**2 if hasattr(x, "flags") else x, np.array([2.0, 3.0])),
        (lambda x: x[:1] if type(x) is np.ndarray else x, np.array([2.0, 3.0])),
    ],
)
def test_a_function_that_computes_something_else_on_nodes_fails(f, x):
    with pytest.raises(ad.GradientError, match=r"on nodes and .* on plain numbers"):
        ad.gradcheck(f, x)


@pytest.mark.parametrize("z", [1.0, 25.0, 35.0, 40.0])
def test_the_digits_that_logits_save_are_no_other_function(z):
    assert verdict(lambda z: nn.bce(ad.sigmoid(z), 0), z) == verdict(lambda z: (z / 40).tanh(), z) == "right"


def test_a_gradient_that_overflows_in_the_type_given_fails():
    def length(v):
        return np.sqrt(np.sum(v * v))

    for scale in (1e-25, 1e20):
        with pytest.raises(ad.GradientError, match="in float32"):
            ad.gradcheck(length, np.float32([3, 4]) * np.float32(scale))
        assert verdict(np.linalg.norm, np.float32([3, 4]) * np.float32(scale)) == "right"


class OtherTensor:
    """Has what the tensors of PyTorch and JAX have: arithmetic of its own, and ways into NumPy."""

    def __array__(self, dtype=None, copy=None):
        return np.ones(2)

    def __dlpack__(self):
        raise NotImplementedError

    def __mul__(self, other):
        return self


@pytest.mark.parametrize("grad", [None, lambda x: 2 * x])
def test_another_librarys_tensor_is_refused(grad):
    with pytest.raises(ad.UnsupportedError, match="whose own gradient"):
        ad.gradcheck(lambda x: x * x, OtherTensor(), grad=grad)


def test_the_losses_pass_their_own_check():
    p, t = np.array([[0.2, 0.5, 0.3], [0.6, 0.3, 0.1]]), np.array([[0.1, 0.8, 0.1], [0.5, 0.25, 0.25]])
    assert {verdict(loss, p, t) for loss in (nn.cross_entropy, nn.bce, nn.mse, nn.mae)} == {"right"}


@settings(max_examples=2, suppress_health_check=[], deadline=None)
@given(st.integers(1, 3))
def test_a_search_runs_inside_a_users_own(k):
    check_gradients(lambda x: k * np.sin(x), floats(), max_examples=3)
    with pytest.raises(ad.GradientError, match=r"ad\.gradcheck\(np\.abs"):
        check_gradients(np.abs, floats(), grad=lambda x: 1.0)
