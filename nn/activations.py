"""The activations that layers know by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

import autodiff as ad
from nn.choices import named

Operand = TypeVar("Operand", bound=ad.Numeric | np.ndarray)

# A user's function may be annotated for just the kind of operand that their network gives it.
Activation = str | Callable[[Any], Any]


class Function(Protocol):
    def __call__(self, x: Operand, /) -> Operand: ...


def linear(x: Operand) -> Operand:
    return x


ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "linear": linear,
    "sigmoid": ad.sigmoid,
    "tanh": ad.tanh,
    "relu": ad.relu,
    "leaky_relu": ad.leaky_relu,
    "elu": ad.elu,
    "gelu": ad.gelu,
    "softplus": ad.softplus,
    "softmax": ad.softmax,
}


def activation_function(activation: Activation) -> Function:
    return activation if callable(activation) else named("activation", activation, ACTIVATIONS)


def activation_name(activation: Activation) -> str:
    return activation if isinstance(activation, str) else getattr(activation, "__name__", "custom")
