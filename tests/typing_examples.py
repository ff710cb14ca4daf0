"""What users' code may say, and may not, under `mypy --strict`. An ignore that is not needed is an error there."""

from typing import assert_type

import numpy as np

import autodiff as ad
from autodiff import Tensor, Value


def nodes_keep_their_types(x: Value, t: Tensor, array: np.ndarray) -> None:
    assert_type((x * 3).data, float)
    assert_type(1 - x.tanh() ** 2, Value)
    assert_type(ad.sigmoid(ad.sin(x)), Value)
    assert_type(x * t, Tensor)
    assert_type(-t[0].reshape(2, 1).T @ array, Tensor)
    assert_type(ad.sin(t).grad, np.ndarray)
    assert_type(ad.mean(ad.relu(t), axis=0, keepdims=True), Tensor)
    assert_type(ad.concatenate([t, t]).sum(axis=(0, 1)), Tensor)
    assert_type(ad.sigmoid(np.ones(3)) @ t, Tensor)
    assert_type(ad.where(t > 0, t, 0.0), Tensor)
    t[0] = 1
    t += array
    x += 1
    ad.sum(t * t).backward()
    ad.sum(array @ t).backward()
    np.sum(t * t).backward()
    ad.explain(ad.sum([[x, 1.0], [2, x]]), wrt=x)


def transforms_keep_signatures(array: np.ndarray) -> None:
    def energy(x: ad.ArrayLike, scale: float = 1.0) -> ad.Numeric:
        return ad.sum(ad.square(x)) * scale

    assert_type(ad.grad(energy)(2.0), float)
    assert_type(ad.grad(ad.grad(lambda x: x**3))(2.0), float)
    assert_type(ad.value_and_grad(energy)({"w": array})[1], dict[str, np.ndarray])
    assert_type(ad.jit(energy)(array, scale=2.0), ad.Numeric)
    ad.vmap(energy, in_axes=(0, None))(array, 2.0)
    ad.jit(energy)(array, scael=2.0)  # type: ignore[call-arg]


def nonsense_is_refused(t: Tensor) -> None:
    ad.sum("a")  # type: ignore[arg-type]
    ad.sin(None)  # type: ignore[call-overload]
    ad.mean(t, axis="rows")  # type: ignore[arg-type]
    ad.summ(t)  # type: ignore[attr-defined]
    t.reshap(2)  # type: ignore[attr-defined]
    t.dot("a")  # type: ignore[call-overload]
