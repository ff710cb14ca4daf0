"""One step of training: forward, loss, gradients and update, as a single function that compiles."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from nn.losses import METRICS, loss_function
from nn.optimizers import Adam, Optimizer, Quantities
from nn.protocols import Loss, Model, Rows

T = TypeVar("T")


def optimizer_for(model: Model, optimizer: Optimizer | None) -> Optimizer:
    if optimizer is None:
        return Adam(model.parameters())
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"The optimizer is {optimizer!r}. Pass one such as nn.SGD(model.parameters(), lr=0.1).")
    if type(optimizer).step is not Optimizer.step:
        raise TypeError(
            f"{type(optimizer).__name__} has a step() of its own, which fit and train_step would never call.\n"
            "Override rule(gradients, lr, read) instead, or call step() from a loop of your own."
        )
    return optimizer


def own_copy(x: T) -> T:
    """The user's code may write into what it is given, and that must not reach the data or the next score."""
    return x.copy("K") if isinstance(x, ad.Tensor | np.ndarray) else x  # type: ignore[return-value]


def scored(score: Loss, output: ArrayLike, y: Rows) -> ad.ArrayLike:
    return score(output, y) if score in METRICS.values() else score(own_copy(output), own_copy(y))


def descend(
    model: Model, loss: Loss, optimizer: Optimizer, x: Rows, y: Rows, seed: ad.ArrayLike | None, lr: Rows | None = None
) -> tuple[ArrayLike, ad.Numeric, Quantities]:
    """The output, the loss, and the new value of each node that the step changes."""
    forward: Callable[..., ArrayLike] = model  # only some take a seed
    x = own_copy(x)
    output = forward(x) if seed is None else forward(x, seed)
    error = scored(loss, output, y)
    if not isinstance(error, ad.Node) or error.size != 1:
        raise TypeError(
            f"The loss gave {type(error).__name__} of shape {getattr(error, 'shape', ())}, and training needs one "
            "number with a gradient.\nCompute it from the output with NumPy's functions, and end in .mean() or .sum()."
        )
    gradients = ad.gradients(error, optimizer.parameters)
    if all(g is None for g in gradients):
        raise ValueError(
            "The loss has no gradient by any of the optimizer's parameters, so nothing would be learned.\n"
            "Give the optimizer this model's parameters, and use a differentiable loss."
        )
    return output, ad.reshape(error, ()), optimizer.updates(gradients, lr)


def train_step(
    model: Model,
    loss: str | Loss = "mse",
    optimizer: Optimizer | None = None,
    *,
    seed: int = 0,
    backend: str = "native",
) -> Callable[[ArrayLike, ArrayLike], float]:
    """A compiled `step(x, y)` for a training loop of your own. It updates the model and returns the loss before that.

    `seed` is for dropout.

    >>> model = nn.MLP([1, 1], init="zeros")
    >>> step = nn.train_step(model, "mse", nn.SGD(model.parameters(), lr=0.25))
    >>> [float(step([[1.0]], [[2.0]])) for _ in range(2)]
    [4.0, 0.0]
    """
    function, optimizer = loss_function(loss, model), optimizer_for(model, optimizer)
    optimizer.state()
    first_seed = np.random.default_rng(seed).integers(2**62)

    def step(x: Rows, y: Rows) -> tuple[ad.Numeric, Quantities]:
        dropout_seed = ad.astype(optimizer.count, int) * 2**20 + first_seed if getattr(model, "dropout", 0) else None
        return descend(model, function, optimizer, x, y, dropout_seed)[1:]

    return ad.jit(step, backend, updates=True, as_data=True)
