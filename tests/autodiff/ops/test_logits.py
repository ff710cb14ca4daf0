"""A probability keeps its logits through every view. The expected values are closed forms."""

import gc
import weakref

import numpy as np
import pytest
from scipy.special import expit, log_expit, log_softmax, softmax

import autodiff as ad
import nn
from autodiff import Tensor
from autodiff.engine.graph import ordered

Z = np.array([[40.0, -800.0, 0.5], [800.0, 20.0, -1.0]])
VIEWS = {
    "ravel": lambda p: p.ravel(),
    "a column": lambda p: p[:, 0],
    "an entry": lambda p: p[0, 0],
    "transpose": lambda p: p.T,
    "rows, twice": lambda p: p[[1, 1, 0]],
    "a mask": lambda p: p[Z > 0],
    "a view of a view": lambda p: np.squeeze(p.T[None, ::-1]).reshape(-1)[1:],
    "copy": lambda p: p.copy(),
    "astype": lambda p: p.astype(np.longdouble).astype(float),
    "stack": lambda p: np.stack([p[0], p[1], p[0]]),
    "broadcast": lambda p: np.broadcast_to(p, (2, 2, 3)),
    "where": lambda p: np.where(Z > 0, p, p[::-1]),
}
every_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def times_seen(view):
    return np.bincount(np.ravel(view(np.arange(6.0).reshape(2, 3))).astype(int), minlength=6).reshape(2, 3)


@every_view
@pytest.mark.parametrize(
    "transform", [lambda f: f, ad.jit, lambda f: lambda z: [y[0] for y in ad.vmap(f)(z[None])]], ids=range(3)
)
def test_bce_of_a_view_of_a_sigmoid(view, transform):
    def loss(z):
        p = view(ad.sigmoid(z))
        return nn.bce(p, np.zeros(p.shape)) * p.size

    value, gradient = transform(ad.value_and_grad(loss))(Z)
    assert value == pytest.approx(-np.sum(view(log_expit(-Z))), rel=1e-14)
    np.testing.assert_allclose(gradient, times_seen(view) * expit(Z), rtol=1e-14)


@every_view
@pytest.mark.parametrize("made", ["outside", "inside"])
def test_no_grad_keeps_the_logits_too(view, made):
    p = ad.softmax(Tensor(Z))
    with ad.no_grad():
        p = ad.softmax(Tensor(Z)) if made == "inside" else p
        found = ad.log_probability(view(p))
    assert not found.requires_grad
    np.testing.assert_allclose(found.data, view(log_softmax(Z, -1)), rtol=1e-14)


def test_what_no_grad_keeps_holds_no_graph():
    logits = 2 * Tensor(Z)
    watched = weakref.ref(logits)
    p = ad.sigmoid(logits)
    with ad.no_grad():
        kept = p[0]
    gc.disable()
    try:
        del logits, p
        assert watched() is None
    finally:
        gc.enable()
    assert ad.log_complement(kept).data[0] == -80


def test_the_complement_of_a_softmax_and_one_minus_a_sigmoid():
    z = np.array([[40.0, 0.0]])
    for f in (lambda z: ad.softmax(z)[:, 0], lambda z: ad.sigmoid(z[:, 0] - z[:, 1])):
        value, gradient = ad.value_and_grad(lambda z, f=f: nn.bce(f(z), [0]))(z)
        assert (value, gradient.tolist()) == (40, [[1, -1]])
    two = ad.value_and_grad(lambda z: nn.cross_entropy(np.stack([1 - (p := ad.sigmoid(z)), p]), 0))
    assert two(40.0) == (40, 1)


def test_a_softmax_from_vmap_keeps_its_logits():
    gradient = ad.grad(lambda z: nn.cross_entropy(ad.vmap(ad.softmax)(z), [1, 1]) * 2)(Z)
    np.testing.assert_allclose(gradient, softmax(Z, -1) - [0, 1, 0], atol=1e-15)


@every_view
def test_every_node_on_the_way_gets_its_gradient_and_its_step(view):
    z = Tensor(Z / 400)
    s = ad.sigmoid(z)
    p = view(s)
    loss = np.sum(ad.log_probability(p))
    loss.backward()
    expected = {p: 1 / p.data, s: times_seen(view) / s.data, z: times_seen(view) * (1 - s.data)}
    for (node, gradient), asked in zip(expected.items(), ad.gradients(loss, list(expected))):
        np.testing.assert_allclose([node.grad, asked], [gradient, gradient], rtol=1e-14)
    for step in ad.steps(loss)[1:]:
        np.testing.assert_allclose(sum(c.value for c in step.received), step.gradient, rtol=1e-14)
    assert "softplus" not in str(ad.explain(loss)) + ad.text_tree(loss) + ad.draw(loss).source


def test_a_transform_does_not_go_round_its_own_variable():
    gradient = ad.grad(lambda p: nn.bce(p.ravel(), [1]))(ad.sigmoid(Tensor([[0.0]])))
    assert gradient.tolist() == [[-2]]


def test_changed_numbers_lose_their_logits():
    s = ad.sigmoid(Tensor([0.0]))
    s.data[0] = 0.25
    assert ad.log_probability(s.ravel()[0]).item() == np.log(0.25)


def test_a_loop_over_entries_takes_the_logarithm_of_the_whole_once():
    p = ad.softmax(Tensor(np.zeros((50, 4))))
    loss = sum(ad.log_probability(p[i, 0]) for i in range(50))
    assert sum(node.shape == p.shape for node in ordered([loss])) < 10
    assert ad.steps(loss)[-1].gradient[0].tolist() == [0.75, -0.25, -0.25, -0.25]
