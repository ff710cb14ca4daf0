"""Checking the samples given to `fit`, once, so that its compiled loop need not."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from nn import losses
from nn.choices import amount
from nn.protocols import Loss, Model


class Samples(NamedTuple):
    x: np.ndarray
    y: np.ndarray


def checked_samples(x: ArrayLike, y: ArrayLike, model: Model, loss: Loss) -> Samples:
    x, y = (np.asarray(ad.peek(ad.as_data(numbers))) for numbers in (x, y))
    if x.ndim < 2 or y.ndim < 1 or len(x) != len(y) or not len(x):
        raise ad.ShapeError(
            f"fit got inputs of shape {x.shape} and targets of shape {y.shape}.\n"
            "Pass one row of inputs and one target for each sample; x[:, None] makes a column of a single input."
        )
    x = np.ascontiguousarray(x, getattr(model, "dtype", None))
    _check_finite("inputs", x)
    if loss in losses.LOSSES.values():  # a user's loss may give nan a meaning
        _check_finite("targets", y)
    if loss is losses.bce or (loss is losses.cross_entropy and y.size > len(y)):
        losses.check_probabilities(loss.__name__, y)
    elif loss is losses.cross_entropy and hasattr(model, "sizes"):
        losses.check_classes(loss.__name__, y, model.sizes[-1])
    return Samples(x, np.ascontiguousarray(y))


def _check_finite(name: str, numbers: np.ndarray) -> None:
    if numbers.size and not (np.isfinite(numbers.min()) and np.isfinite(numbers.max())):
        place = np.argwhere(~np.isfinite(numbers))[0].tolist()
        raise ValueError(f"The {name} have {numbers[tuple(place)]} at {place}. Fill it in, or leave that row out.")


def hold_out(samples: Samples, share: float, rng: np.random.Generator) -> tuple[Samples, Samples]:
    """The samples to train on, in their order, and a random `share` to validate on."""
    rows = len(samples.x)
    if rows < 2:
        raise ValueError("One sample cannot be split for validation. Pass more, or leave out validation.")
    held = rng.permutation(rows) < np.clip(round(amount("validation", share, below=1) * rows), 1, rows - 1)
    return Samples(samples.x[~held], samples.y[~held]), Samples(samples.x[held], samples.y[held])
