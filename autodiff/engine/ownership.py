"""Who may write into a node's array.

A graph relies on its arrays never changing, yet `w.data -= step` and `w.grad[0] = 1` have to work. So a node lends out
a copy, and for as long as the loan lives, operations take a snapshot of it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self
from weakref import ref

import numpy as np

from autodiff.engine.node import Node
from autodiff.engine.types import ArrayLike
from autodiff.engine.versions import Version


class ArrayNode(Node):
    """The node behind a `Tensor`. Its `writer` is a weak reference to a loan, or a compiled step's name, or None."""

    __slots__ = ("__weakref__", "_by_hand", "_lent_gradient", "_zeros", "variable", "writer", "written_as")
    is_array = True
    variable: ref[Any]  # the `Tensor` that it was made for
    written_as: str  # the name of that variable, if it was written into

    def start(self, value: Any, label: str | None, requires_grad: bool) -> Self:
        self.writer = None
        return super().start(value, label, requires_grad)

    def assign(self, array: Any, writer: object = None) -> None:
        """Take over `array` with no copy and no check. Whoever will go on writing into it says so as `writer`."""
        self.value, self.writer, self.origin = array, writer, None

    @property
    def loan(self) -> np.ndarray | None:
        return self.writer() if type(self.writer) is ref else None

    def lend(self) -> np.ndarray:
        if (loan := self.loan) is None:
            if type(self.writer) is not ref:  # else nothing has seen the array since its last loan
                self.value = np.array(self.value)
            # By way of a memory view the loan is the base of all its own views, so they keep it alive.
            loan = np.asarray(self.value.data)
            self.writer = ref(loan)
        return loan

    def lend_gradient(self) -> np.ndarray:
        """The sweep may have handed one array to several nodes, so the user gets a copy to write into."""
        if self.gradient is None:
            self.gradient = self._lent_gradient = self._zeros = np.zeros(self.shape, self.dtype)
        if self.gradient is not getattr(self, "_lent_gradient", None):
            self.gradient = self._lent_gradient = np.array(self.gradient)
        return self._lent_gradient

    def set_gradient(self, gradient: Any) -> None:
        self.gradient = self._lent_gradient = self._by_hand = gradient

    @property
    def has_gradient(self) -> bool:
        """Zeros that are there only because `.grad` was read do not count."""
        if self.gradient is None:
            return False
        return self.gradient is not getattr(self, "_zeros", None) or bool(self._zeros.any())

    @property
    def has_gradient_by_hand(self) -> bool:
        return self.has_gradient and any(self.gradient is getattr(self, name, None) for name in ("_by_hand", "_zeros"))


def value_of(x: Any) -> Any:
    """The numbers in a node, safe to keep but not to write into; anything else is returned as it is."""
    if isinstance(x, Node):
        node = x.node if x.is_variable else x
        if type(node.writer) is ref and node.writer() is None:
            node.writer = None
        x = node.value.copy("K") if node.writer else node.value
    return x[...] if type(x) is Version else x


def assign_all(updates: Mapping[Any, ArrayLike]) -> None:
    """Give each `Value` or `Tensor` its new numbers, unchecked. Ctrl-C waits until all have them. For optimizers.

    >>> x = Value(1.0)
    >>> ad.assign_all({x: 2.0})
    >>> x.data
    2.0
    """
    try:
        for node, numbers in updates.items():
            node.assign(numbers)
    except KeyboardInterrupt:
        assign_all(updates)
        raise
