"""Whatever is done with a node either keeps its gradient or raises an error that names the fix."""

import math
import pickle

import numpy as np
import pytest
import scipy.special

import autodiff as ad
from autodiff import ShapeError, Tensor, UnsupportedError, Value
from tests.autodiff.differences import assert_close, gradients


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.array([x[0], x[1] * x[0]]).sum(),
        lambda x: np.tanh(np.array([x[0], x[1]])) @ [1, 2],
        lambda x: np.array([[x[0], 1.0], [2.0, x[1]]]) @ x @ x,
        lambda x: ad.sum([np.array([x[0], x[1]]), np.array([x[1], x[1]])]),
        lambda x: np.linalg.norm([x[0], x[1]]),
        lambda x: np.full(3, x[0]).sum(),
        lambda x: math.prod(x) + sum(x) + max(x),
        lambda x: x[0] ** 2 if x[0] > 0 else x[1],
        lambda x: x[np.argmax(x)] * np.array([3.0, 4.0])[np.argsort(x)][0],
        lambda x: x[np.where(x > 1)].sum() * np.allclose(x, x),
    ],
)
def test_ordinary_code_keeps_its_gradient(f):
    x = np.array([0.5, 1.5])
    assert_close(ad.grad(f)(x), gradients(f, [x])[0])


def assign_item(array, item):
    array[0] = item


def add_in_place(array, x):
    array += x


@pytest.mark.parametrize(
    ("f", "fix"),
    [
        (lambda x: x[0] * math.exp(x[0]), "ad.exp"),
        (lambda x: float(x[0]), ".item()"),
        (lambda x: np.asarray(x), "np.stack"),
        (lambda x: np.array([x, x]), "np.stack"),
        (lambda x: np.array([x[0], x[1]], float), "np.stack"),
        (lambda x: np.mean([x[0], x[1]]), "np.stack"),
        (lambda x: np.ones(2).dot(x), "Use the node as it is"),
        (lambda x: assign_item(np.zeros(2), x[0]), "import autodiff.numpy as np"),
        (lambda x: add_in_place(np.zeros(2), x), "import autodiff.numpy as np"),
        (lambda x: np.sum(x, out=np.zeros(())), "import autodiff.numpy as np"),
        (lambda x: np.exp(x, np.zeros(2)), "import autodiff.numpy as np"),
        (lambda x: ad.exp(x, np.zeros(2)), "out=.*\n.*in np"),
        (lambda x: ad.exp(x, out=np.zeros(2)), "out=.*\n.*in np"),
        (lambda x: np.sum(x, where=[True, False]), "where=.*\n.*np.where"),
        (lambda x: np.fft.fft(x), "fft has no derivative.*\n.*custom_op"),
        (lambda x: scipy.special.gamma(x), "gamma has no derivative.*\n.*custom_op"),
        (lambda x: np.add.at(np.zeros(2), [0], x[:1]), "import autodiff.numpy as np"),
        (lambda x: np.pad(x, 1, "median"), "Use constant"),
        (lambda x: np.linalg.norm(np.outer(x, x), 2), "custom_op"),
        (lambda x: x.astype(complex), "real numbers"),
        (lambda x: pickle.loads(pickle.dumps(x)), "Pickling"),
    ],
)
def test_what_would_drop_a_gradient_is_refused(f, fix):
    with pytest.raises(UnsupportedError, match=fix):
        ad.grad(f)(np.ones(2))


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_scalars_format_but_do_not_convert(kind):
    x = kind(1.0)
    assert f"{x / 3:.3f}" == "0.333"
    with pytest.raises(UnsupportedError, match=r"ad\.exp"):
        math.exp(x)
    with ad.no_grad():
        assert math.exp(x) == math.e
    assert float(x.detach()) == 1


def test_constants_go_through_any_numpy_function_unharmed():
    x = Tensor([3.0, 1.0], requires_grad=False)
    assert np.unique(x).tolist() == [1, 3]
    assert x.tolist() == [3, 1]


def backward_under_no_grad():
    with ad.no_grad():
        y = Value(1.0) * 2
    y.backward()


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: Value("2"), TypeError, "str '2'. Pass a float"),
        (lambda: Value(1j), TypeError, "complex"),
        (lambda: Value([1, 2]), TypeError, "Use a Tensor"),
        (lambda: Value(Value(1)), TypeError, "Use the node itself"),
        (lambda: Value(1) * "2", TypeError, "real numbers"),
        (lambda: Tensor([1j]), TypeError, "imaginary"),
        (lambda: Tensor([1, None]), TypeError, "real numbers"),
        (lambda: Tensor([[1], [2, 3]]), ShapeError, "different lengths"),
        (lambda: Tensor([Value(1)]), TypeError, "np.stack"),
        (lambda: Tensor(np.array([Value(1)])), TypeError, "np.stack"),
        (lambda: Tensor([1], dtype=int), TypeError, "holds floats"),
        (lambda: Tensor([1]) * np.ma.array([1], mask=True), TypeError, "lose its mask"),
        (lambda: Tensor([1, 2]) + np.ones(3), ShapeError, r"\(2,\) and \(3,\)"),
        (lambda: Tensor([1, 2]) @ np.ones(3), ShapeError, "Transpose or reshape"),
        (lambda: Tensor([[1, 2]]) @ np.ones((3, 1)), ShapeError, r"\(1, 2\) and \(3, 1\)"),
        (lambda: Tensor([1, 2]).reshape(3), ShapeError, "product is 2"),
        (lambda: Tensor([1, 2]).item(), ShapeError, "Reduce it"),
        (lambda: Tensor([1, 2]).backward(), ShapeError, r"\.sum\(\)"),
        (lambda: Tensor([1, 2]).backward([1]), ShapeError, r"Give it the shape \(2,\)"),
        (lambda: setattr(Tensor([1, 2]), "data", np.ones(3)), ShapeError, "same shape"),
        (lambda: np.concatenate([Tensor([1]), np.ones((1, 1))]), ShapeError, "other axes"),
        (backward_under_no_grad, UnsupportedError, "outside no_grad"),
    ],
)
def test_a_mistake_is_named_with_its_fix(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_numpy_never_gets_a_constants_own_array():
    constant = Tensor([1.0, 2.0], requires_grad=False)
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(constant, copy=False)
    assert constant.tolist() == [1, 2]


def test_keywords_that_change_nothing_are_accepted():
    x = Tensor([1.0, 2.0])
    assert np.shape(a=x) == (2,)
    assert np.maximum.reduce(x, 0, None).item() == 2


def test_a_class_that_opts_out_of_ufuncs_gets_its_reflected_method():
    class Metres:
        __array_ufunc__ = None

        def __rmul__(self, other):
            return other, "m"

    for x in (Value(2.0), Tensor([2.0])):
        assert (x * Metres())[0] is x
