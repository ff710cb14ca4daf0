"""A failure names the entry, both numbers, and the classic slip."""

import pickle

import numpy as np
import pytest

import autodiff as ad

X = np.random.default_rng(0).normal(size=(5, 3))


def failure(f, *args, **options):
    with pytest.raises(ad.GradientError) as caught:
        ad.gradcheck(f, *args, **options)
    return caught.value


def test_the_entry_and_both_numbers_are_given():
    error = failure(lambda w: np.sum(w**2), np.array([[1.0, 3.0]]), grad=lambda w: w * [2, 2.000002])
    assert "w[0, 1] at 3.0: the gradient says 6.000006, finite differences say 6 " in str(error)
    assert error.report.verdicts["w"].tolist() == [["right", "wrong"]]
    (mismatch,) = error.report.mismatches
    assert abs(mismatch.measured - 6) <= mismatch.error < 1e-8
    assert pickle.loads(pickle.dumps(error)).report.wrong == 1


@pytest.mark.parametrize("size", [3, 500])
@pytest.mark.parametrize(
    ("factor", "words"),
    [(-1, "of -1: the sign"), (2, "of 2:"), (0.5, "of 1/2:"), (1 / 32, "of 1/32:"), (-5, "of -5:"), (0.3, "of 0.3.")],
)
def test_a_factor_is_recognised(factor, words, size):
    error = failure(lambda x: np.sum(np.exp(x)), np.linspace(-1, 1, size), grad=lambda x: factor * np.exp(x))
    assert f"right up to a factor {words}" in str(error)


def test_no_slip_is_made_up():
    error = failure(lambda x: np.sum(np.sin(x)), np.array([0.3, 1.0]), grad=np.sin)
    assert len(str(error).splitlines()) == 2


@pytest.mark.parametrize("shape", [(3, 3), (3, 2), (30, 30)])
def test_a_transpose_is_recognised(shape):
    w = np.random.default_rng(1).normal(size=shape)
    assert "transposed" in str(failure(lambda w: np.sum(w**2), w, grad=lambda w: 2 * w.T))


@pytest.mark.parametrize(
    ("grad", "words"),
    [
        (lambda b: 2 * (X + b), "sum it over axis=0"),
        (lambda b: 2 * (X + b).sum(0, keepdims=True), "Reshape it to (3,)"),
        (lambda b: np.ones(7), "wrong shape: (7,)"),
        (lambda b: None, "returned None for b"),
        (lambda b: 0 * b, "nothing reaches"),
        (lambda b: b / 0 * 0, "0 / 0"),
    ],
)
def test_other_slips_are_recognised(grad, words):
    assert words in str(failure(lambda b: np.sum((X + b) ** 2), np.ones(3), grad=grad))


def test_one_layer_right_and_the_one_before_it_wrong():
    def backward(W1, W2):
        hidden = np.tanh(X @ W1)
        return X.T @ np.tile(W2, (5, 1)), hidden.sum(0)  # without the derivative of tanh

    error = failure(lambda W1, W2: np.sum(np.tanh(X @ W1) @ W2), X[:3, :2], np.array([1.0, -2.0]), grad=backward)
    assert "Right: W2. Wrong: W1." in str(error)
    assert "the one before it wrong" in str(error)


@pytest.mark.parametrize(
    ("slips", "words", "not_these"),
    [
        ((1, 1, 3, 1), "Only dW2 is wrong", "one before it"),
        ((3, 1, 1, 1), "Only dW1 is wrong", "one before it"),
        ((3, 3, 1, 1), "the one before it wrong", "Only"),
    ],
)
def test_the_step_between_layers_is_blamed_only_if_all_before_it_is_wrong(slips, words, not_these):
    def f(W1, b1, W2, b2):
        return np.sum(np.sin(np.tanh(X @ W1 + b1) @ W2 + b2))

    def backward(*weights):
        return [slip * g for slip, g in zip(slips, ad.grad(f, range(4))(*weights))]

    message = str(failure(f, X[:3, :2], X[0, :2], X[3:], X[1], grad=backward))
    assert words in message and not_these not in message
