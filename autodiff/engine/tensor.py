"""`Tensor`: a node that holds a NumPy array.

A graph relies on its arrays never changing, yet `w.data -= step` and `w.data[0] = 1` have to work. So `.data` swaps in
a copy for the user to write into, and for as long as the user holds that copy, operations take a snapshot of it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.graph import refuse_traced
from autodiff.engine.node import Node
from autodiff.engine.operands import nodes_in, real_array
from autodiff.engine.operators import Indexable
from autodiff.errors import ShapeError, new_leaf_error


class Tensor(Indexable):
    """An array in a graph. It copies `data`; integers become float64.

    >>> w = Tensor([1.0, 2.0], label="w")
    >>> np.sum(w * w).backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ("__weakref__", "_by_hand", "_users_gradient", "_zeros", "writer")

    def __init__(self, data: Any, label: str | None = None, requires_grad: bool = True, dtype: Any = None) -> None:
        if nodes_in(data):
            raise new_leaf_error("Tensor", "Use a node as it is, join several with np.stack, or pass their .data.")
        array = real_array(data)
        dtype = np.dtype(dtype or (array.dtype if array.dtype.kind == "f" else np.float64))
        if dtype.kind != "f":
            raise TypeError(f"A Tensor holds floats, not {dtype}. Keep indices and masks in plain NumPy arrays.")
        # By way of the scalar type, the array gets NumPy's own dtype object, for which its quick paths look.
        self.start(array.astype(dtype.type), label, requires_grad)
        self._zeros: Any = None

    @property
    def data(self) -> Any:
        refuse_traced(self, ".data")
        if self.writer != "user":
            self.value, self.writer = np.array(self.value), "user"
        return self.value

    @data.setter
    def data(self, data: Any) -> None:
        self._outside_traces("Setting .data")
        if data is self.value and self.writer == "user":  # `w.data -= step` has already done its work
            self.origin = None
        else:
            self.assign(self._fitted(data, "data"))

    @property
    def grad(self) -> Any:
        self._outside_traces("Reading .grad")
        if self.gradient is None:
            # They are kept, so that `w.grad[0] = 1` works.
            self.gradient = self._zeros = self._own_gradient(np.zeros(self.shape, self.dtype))
        # The sweep may have handed one array to several nodes, so the user gets a copy to write into.
        if self.gradient is not getattr(self, "_users_gradient", None):
            self.gradient = self._own_gradient(np.array(self.gradient))
        return self.gradient

    @grad.setter
    def grad(self, gradient: Any) -> None:
        self.gradient = None if gradient is None else self._own_gradient(self._fitted(gradient, "grad"))
        self._by_hand = self.gradient

    @property
    def has_gradient_by_hand(self) -> bool:
        return self.has_gradient and any(self.gradient is getattr(self, name, None) for name in ("_by_hand", "_zeros"))

    @property
    def has_gradient(self) -> bool:
        """Zeros that are there only because `.grad` was read do not count."""
        if self.gradient is None:
            return False
        return self.gradient is not getattr(self, "_zeros", None) or bool(self._zeros.any())

    def _own_gradient(self, array: Any) -> Any:
        self._users_gradient = array
        return array

    def _fitted(self, numbers: Any, attribute: str) -> Any:
        array = real_array(numbers)
        if array.ndim and np.squeeze(array).shape != np.squeeze(self.value).shape:
            raise ShapeError(
                f"Cannot set .{attribute} of shape {self.shape} to an array of shape {array.shape}.\n"
                "Pass an array of the same shape, or make a new Tensor."
            )
        return np.full(self.shape, array.reshape(self.shape) if array.ndim else array, self.dtype)

    def assign(self, array: Any, writer: str | None = None) -> None:
        """Take over `array` with no copy and no check. For optimizers.

        Whoever will go on writing into the array gives their name as `writer`.
        """
        self.value, self.writer, self.origin = array, writer, None


Node.array_class = Tensor.base_class = Tensor
