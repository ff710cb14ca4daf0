"""Layers, losses and optimizers, against closed forms and plain NumPy."""

import copy
import math
import pickle

import numpy as np
import pytest

import autodiff as ad
import nn
from autodiff import Tensor, Value
from autodiff.compiler.updates import run_step
from nn.activations import ACTIVATIONS
from nn.dropout import dropout

X = np.random.default_rng(0).normal(size=(6, 3))
CLASSES = np.array([0, 1, 1, 0, 1, 0])


def test_the_forward_pass_is_the_textbooks():
    model = nn.MLP([3, 4, 2], activation="relu", output="softmax", seed=0)
    model.layers[0].bias.data = [0.1, 0.2, 0.3, 0.4]
    w1, b1, w2, b2 = (p.data for p in model.parameters())
    scores = np.exp(np.maximum(X @ w1 + b1, 0) @ w2 + b2)
    np.testing.assert_allclose(model.predict(X), scores / scores.sum(1, keepdims=True), rtol=1e-14)
    np.testing.assert_array_equal(model.predict(X), model(X).data)
    assert [h.shape for h in model.activations(X)] == [(6, 4), (6, 2)]


@pytest.mark.parametrize("activation", [*ACTIVATIONS, np.sin])
@pytest.mark.parametrize(("output", "loss"), [("softmax", nn.cross_entropy), ("sigmoid", nn.bce), ("tanh", nn.sse)])
def test_scalar_and_tensor_networks_agree(activation, output, loss):
    models = [kind([3, 3, 2], activation, output, seed=1) for kind in (nn.MLP, nn.ScalarMLP)]
    target = np.eye(2)[CLASSES]
    errors = loss(models[0](X), target), loss([models[1](row) for row in X], target)
    for error in errors:
        error.backward()
    assert type(errors[1]) is Value
    assert errors[0].item() == pytest.approx(errors[1].item(), rel=1e-12)
    np.testing.assert_allclose(models[1].predict(X), models[0].predict(X), rtol=1e-12)
    by_neuron = [[w.grad for w in neuron.weights] for neuron in models[1].layers[0].neurons]
    np.testing.assert_allclose(models[0].layers[0].weight.grad.T, by_neuron, rtol=1e-10, atol=1e-15)


def test_input_gradients_match_finite_differences():
    model, h = nn.MLP([3, 5, 2], seed=0), np.array([0, 1e-6, 0])
    expected = (model.predict(X + h) - model.predict(X - h))[:, 1] / 2e-6
    np.testing.assert_allclose(model.input_gradient(X, output=1)[:, 1], expected, atol=1e-8)


@pytest.mark.parametrize(("activation", "variance"), [("tanh", 2 / 500), ("relu", 2 / 200)])
def test_initial_weights_have_the_published_variance(activation, variance):
    assert nn.MLP([200, 300, 1], activation, seed=0).layers[0].weight.data.var() == pytest.approx(variance, rel=0.02)


def test_summary_counts_weights():
    assert nn.MLP([5, 7, 3]).summary().endswith(str((5 + 1) * 7 + (7 + 1) * 3))


def test_float32_stays_float32():
    model = nn.MLP([3, 4, 1], dtype=np.float32)
    loss = nn.mse(model(X), X[:, 0])
    loss.backward()
    nn.Adam(model.parameters()).step()
    assert {x.dtype for p in model.parameters() for x in (p.data, p.grad, loss)} == {np.dtype(np.float32)}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_trained_model_is_its_own(duplicate):
    model = nn.MLP([3, 2, 1], seed=0)
    step = nn.train_step(model)
    step(X, X[:, 0])
    twin, before = duplicate(model), model.predict(X)
    step(X, X[:, 0])
    nn.mse(twin(X), X[:, 0]).backward()
    assert twin.layers[0].weight.grad.any() and not model.layers[0].weight.grad.any()
    np.testing.assert_array_equal(twin.predict(X), before)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.MLP([3, 1])(np.ones((5, 2))), "3 inputs.*shape \\(5, 2\\)"),
        (lambda: nn.ScalarMLP([3, 1])([1.0, 2.0]), "3 inputs"),
        (lambda: nn.ScalarMLP([3, 1])([1.0, 2.0, 3.0, 4.0]), "3 inputs"),
        (lambda: nn.MLP([2, 2, 1], activation="rleu"), "Did you mean 'relu'"),
        (lambda: nn.MLP([2]), "inputs first"),
        (lambda: nn.MLP([2, 0, 1]), "whole number"),
        (lambda: nn.MLP([10**6, 10**6]), "limits"),
        (lambda: nn.mse(np.ones((32, 1)), np.ones(16)), "32 samples against 16"),
        (lambda: nn.mse(np.ones((2, 2)), np.ones(2)), "one column per output"),
        (lambda: nn.cross_entropy([[0.5, 0.5]], [2]), "from 0 to 1"),
        (lambda: nn.cross_entropy([[0.5, 0.5]], [-1]), "from 0 to 1"),
        (lambda: nn.bce([0.5], [-1]), "from 0 to 1"),
        (lambda: nn.SGD(nn.MLP([1, 1]).parameters(), lr=-1), "0 or more"),
        (lambda: nn.train_step(nn.MLP([1, 2]), "cross_entropy"), "output='softmax'"),
    ],
)
def test_bad_input_names_the_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_single_output_column_takes_a_flat_target():
    assert nn.mse(Tensor([[0.0], [4.0]]), [0, 4]).item() == 0


def test_bce_and_its_derivatives():
    def f(x):
        return nn.bce(ad.sigmoid(x), 1)

    assert (f(0.0), ad.grad(f)(0.0), ad.grad(ad.grad(f))(0.0)) == (math.log(2), -0.5, 0.25)
    assert [ad.grad(f)(x) for x in (-60.0, -1000.0, 1000.0)] == [-1, -1, 0]
    assert nn.bce([0.0, 1.0], [0, 1]) == 0


@pytest.mark.parametrize("target", [[1], [[0.0, 1.0, 0.0]]])
@pytest.mark.parametrize("compile", [lambda f: f, ad.jit])
def test_cross_entropy_of_extreme_logits(target, compile):
    f = compile(ad.value_and_grad(lambda z: nn.cross_entropy(ad.softmax(z), target)))
    loss, gradient = f(np.array([[1000.0, -1000.0, -np.inf]]))
    assert (loss, gradient.tolist()) == (2000, [[1, -1, 0]])


def test_dropout_keeps_the_mean_and_is_uncorrelated():
    masks = np.array([dropout(np.ones((100, 50)), 0.3, seed, layer) for seed in (0, 1, 2**20) for layer in (1, 2)])
    assert set(np.unique(masks)) == {0, 1 / 0.7}
    np.testing.assert_allclose(masks.mean((1, 2)), 1, atol=0.04)
    flat = masks.reshape(6, -1)
    assert np.abs(np.corrcoef(np.vstack([flat, np.roll(flat, 1, axis=1)])) - np.eye(12)).max() < 0.06


def test_momentum_and_weight_decay_follow_the_formula():
    w, expected, velocity = Value(1.0), 1.0, 0.0
    optimizer = nn.SGD([w], lr=0.1, momentum=0.9, weight_decay=0.01)
    for _ in range(5):
        optimizer.zero_grad()
        (w**3).backward()
        optimizer.step()
        velocity = 0.9 * velocity + 3 * expected**2 + 0.01 * expected
        expected -= 0.1 * velocity
    assert w.data == pytest.approx(expected, rel=1e-14)


def test_adam_follows_the_paper():
    w, expected, m, v = Tensor([1.0, -2.0]), np.array([1.0, -2.0]), 0, 0
    optimizer = nn.Adam([w], lr=0.1, eps=1e-3)
    for t in range(1, 8):
        optimizer.zero_grad()
        np.sum(w**3).backward()
        optimizer.step()
        g = 3 * expected**2
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        expected = expected - 0.1 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-3)
    np.testing.assert_allclose(w.data, expected, rtol=1e-12)


def test_predict_follows_a_subclasss_own_forward_pass():
    class Residual(nn.MLP):
        def __call__(self, x):
            return x + super().__call__(x)

    class Doubling(nn.Layer):
        def __call__(self, x):
            return 2 * super().__call__(x)

    model = nn.MLP([1, 1])
    model.layers = [Doubling([[3.0]], None)]
    assert (Residual([1, 1], init="zeros").predict([5.0]).tolist(), model.predict([5.0]).tolist()) == ([5], [30])


class Shifted(nn.MLP):
    def __call__(self, x):
        return super().__call__(x + 1)


@pytest.mark.parametrize("kind", [nn.MLP, nn.ScalarMLP, Shifted])
@pytest.mark.parametrize("transform", [lambda f: f, ad.jit])
def test_a_gradient_goes_through_predict(kind, transform):
    model, h = kind([3, 4, 2], seed=0), np.array([0, 1e-6, 0])
    expected = (model.predict(X + h) - model.predict(X - h)).sum(1) / 2e-6
    for predict in (model.predict, ad.vmap(model.predict)):
        found = transform(ad.grad(lambda x, predict=predict: predict(x).sum()))(X)
        np.testing.assert_allclose(np.asarray(found)[:, 1], expected, atol=1e-8)
    model.predict(x := Tensor(X)).sum().backward()
    np.testing.assert_allclose(x.grad[:, 1], expected, atol=1e-8)
    assert type(model.predict(Tensor(X, requires_grad=False))) is np.ndarray


def test_a_gradient_goes_through_input_gradient():
    model = nn.MLP([3, 4, 1], seed=0)
    assert type(model.input_gradient(X)) is np.ndarray
    assert ad.gradcheck(lambda x: np.sum(model.input_gradient(x) ** 2), X).right == X.size
    assert ad.gradcheck(lambda: np.sum(model.input_gradient(X) ** 2), model).right == 21


@pytest.mark.parametrize("backend", ["eager", "numpy"])
def test_a_loss_on_the_input_gradient_trains_the_weights(backend):
    model = nn.MLP([3, 1], seed=0)

    def loss(output, target):
        return 0 * output.sum() + np.mean((model.input_gradient(X) - 2) ** 2)

    nn.fit(model, X, X[:, 0], loss, nn.SGD(model.parameters(), 1.5), epochs=1, backend=backend)
    np.testing.assert_allclose(model.layers[0].weight.data, 2)


def test_training_is_not_differentiated_through_in_silence():
    with pytest.raises(ad.UnsupportedError, match="drop the gradient"):
        ad.grad(lambda x: nn.fit(nn.MLP([3, 1]), x, X[:, 0], epochs=1).loss[0])(X)


@pytest.mark.parametrize(
    ("loss", "output"),
    [
        (nn.cross_entropy, lambda: Tensor([[2.0, 5.0, 1.0]])),
        (nn.cross_entropy, lambda: [[-1.0, 1.5, 0.5]]),
        (nn.cross_entropy, lambda: [[Value(0.2), Value(0.2), Value(0.2)]]),
        (nn.cross_entropy, lambda: ad.sigmoid(Tensor([[2.0, 5.0, 1.0]]))),
        (nn.cross_entropy, lambda: ad.softmax(Tensor([[2.0, 5.0, 1.0]]), axis=0)),
        (nn.bce, lambda: Tensor([2.0])),
    ],
)
def test_what_is_no_probability_is_refused(loss, output):
    with pytest.raises(ValueError, match="If these are logits"):
        loss(output(), [1])


def test_probabilities_may_be_rounded():
    assert nn.cross_entropy([[0.33, 0.33, 0.33]], [1]) == -math.log(0.33)


@pytest.mark.parametrize("transform", [lambda f: f, ad.jit])
def test_256_classes_fit_in_a_byte(transform):
    f = transform(lambda p, labels: (nn.cross_entropy(p, labels), nn.accuracy(p, labels)))
    assert f(np.full((2, 256), 1 / 256), np.array([0, 255], np.uint8)) == pytest.approx((math.log(256), 0.5))


@pytest.mark.parametrize("compiled", [False, True])
def test_adam_counts_each_parameters_own_steps(compiled):
    early, late = Value(0.0), Tensor([0.0])
    optimizer = nn.Adam([early, late], lr=0.01)

    def step(with_late):
        return None, optimizer.updates([1.0, np.ones(1) if with_late else None])

    run = ad.jit(step, updates=True) if compiled else lambda with_late: run_step(step, with_late)
    # Under a constant gradient each step that a parameter takes is the rate.
    for with_late in [False] * 999 + [True, False, True]:
        run(with_late)
    assert (early.data, late.item()) == pytest.approx((-10.02, -0.02), rel=1e-7)
