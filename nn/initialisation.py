"""Starting weights, scaled so that signals neither die out nor blow up from layer to layer."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from nn.activations import Activation
from nn.choices import named
from nn.protocols import Floats

Initialiser = Callable[["np.random.Generator", int, int], ArrayLike]  # weights of the shape (inputs, units)


def _uniform(variance: Callable[[int, int], float]) -> Initialiser:
    def draw(rng: np.random.Generator, inputs: int, units: int) -> Floats:
        limit = math.sqrt(3 * variance(inputs, units))
        return rng.uniform(-limit, limit, (inputs, units))

    return draw


INITIALISERS: dict[str, Initialiser] = {
    "glorot": _uniform(lambda inputs, units: 2 / (inputs + units)),
    "he": _uniform(lambda inputs, units: 2 / inputs),
    "lecun": _uniform(lambda inputs, units: 1 / inputs),
    "zeros": lambda rng, inputs, units: np.zeros((inputs, units)),
}
_RECTIFIERS = ("relu", "leaky_relu", "elu", "gelu", "softplus")


def initial_weights(
    init: str | Initialiser, activation: Activation, rng: np.random.Generator, inputs: int, units: int
) -> np.ndarray:
    if not callable(init):
        suited = INITIALISERS["he" if activation in _RECTIFIERS else "glorot"]
        init = named("initialisation", init, {"auto": suited, **INITIALISERS})
    weights = np.asarray(init(rng, inputs, units))
    if weights.shape != (inputs, units):
        raise ad.ShapeError(f"init gave weights of shape {weights.shape}. Return the shape {(inputs, units)}.")
    return weights
