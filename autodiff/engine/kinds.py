"""Most gradients are plain numbers. Some carry more, and know how to add themselves to others."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from autodiff.engine.versions import as_array


class Gradient:
    """A kind of gradient: `masks.Masked`, `lookups.Lookups` or `logits.Bypassed`."""

    __slots__ = ()
    __array_ufunc__ = None  # so that arrays and nodes leave `+` to it

    def __add__(self, other: Any) -> Any:
        raise NotImplementedError

    def __radd__(self, other: Any) -> Any:
        return self.__add__(other)

    def numbers(self) -> Any:
        """As the user sees it."""
        return settled(self.handed_on())

    def handed_on(self) -> Any:
        """As the rules of its node get it: numbers, `Masked` numbers, or None."""
        return self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.numbers(), dtype)

    def __float__(self) -> float:
        return float(self.numbers())


class Deferred(Gradient):
    """The sum of `rest` and of the shares that are `waiting`, which are worked out only when they are needed."""

    __slots__ = ("rest", "waiting")

    def __init__(self, waiting: list[Any]) -> None:
        self.waiting = waiting
        self.rest: Any = None

    def __add__(self, other: Any) -> Any:
        if type(other) is type(self):
            self.waiting += other.waiting
            other = other.rest
        if other is not None:
            self.rest = other if self.rest is None else self.rest + other
        return self


_PLAIN = frozenset({float, np.ndarray, np.float64, np.float32})


def is_a_kind(x: object) -> bool:
    return issubclass(type(x), Gradient)  # a failing isinstance is slow on nodes


def settled(gradient: Any) -> Any:
    """A gradient as plain numbers, or as a node if the rules ran on nodes."""
    return gradient if type(gradient) in _PLAIN else as_array(gradient.numbers() if is_a_kind(gradient) else gradient)


def flowing(gradient: Any) -> Any:
    """The part of a gradient that is handed on, as `settled` gives it; None if no part is."""
    return gradient if type(gradient) in _PLAIN else settled(gradient.handed_on() if is_a_kind(gradient) else gradient)
