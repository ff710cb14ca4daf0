"""The types that signatures share: kinds of array, and what a model and a loss have to be."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

import autodiff as ad

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool]

Variable = ad.Tensor | ad.Value
Quantity = ad.Numeric | np.ndarray | float  # in a graph or out of it
Rows = ad.Tensor | np.ndarray  # a step gets its samples as nodes while it is compiled, and else as plain arrays


class Model(Protocol):
    """What can be trained. If it has a `dropout` other than 0, training passes it a seed after `x`."""

    def __call__(self, x: Rows, /) -> ArrayLike: ...
    def parameters(self) -> Iterable[Variable]: ...


class Predictor(Protocol):
    def predict(self, x: Floats, /) -> ArrayLike: ...


class Loss(Protocol):
    """A node with one number, from a model's output, which is of whatever type the model gives, and the targets."""

    def __call__(self, output: Any, target: Any, /) -> Variable: ...


class StandardLoss(Protocol):
    """Our own losses take any numbers, and give a node if they are given one."""

    __name__: str

    @overload
    def __call__(self, output: ad.Tensor, target: ArrayLike) -> ad.Tensor: ...
    @overload
    def __call__(self, output: ad.Value | Sequence[ad.Value], target: ArrayLike) -> ad.Value: ...
    @overload
    def __call__(self, output: ArrayLike, target: ArrayLike) -> np.floating | Variable: ...
