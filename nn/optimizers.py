"""Optimizers. Each states its rule once, and the rule runs on plain arrays for `step` or on nodes to be compiled."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import autodiff as ad
from nn.choices import amount
from nn.protocols import Quantity, Variable

Read = Callable[[Variable], Quantity]
Quantities = dict[Variable, Quantity]


def _same(node: Variable) -> Quantity:
    return node


def _numbers(node: Variable) -> Any:
    return node.node.value


def _zeros_like(parameter: Variable) -> Variable:
    zeros = np.zeros(parameter.shape, parameter.dtype) if isinstance(parameter, ad.Tensor) else 0.0
    return type(parameter)(zeros, requires_grad=False)


class Optimizer:
    """Holds the parameters and the learning rate. All that changes from step to step is kept in nodes."""

    def __init__(self, parameters: Iterable[Variable], lr: float, weight_decay: float = 0.0) -> None:
        if isinstance(parameters, ad.Node) or not np.iterable(parameters):
            raise TypeError("An optimizer takes a list of parameters. Pass model.parameters(), or [w] for one.")
        self.parameters = tuple(dict.fromkeys(parameters))
        if not self.parameters or not all(isinstance(p, ad.Node) and not p.primitive for p in self.parameters):
            raise TypeError("An optimizer's parameters are Values or Tensors made by you. Pass model.parameters().")
        self.rate = ad.Value(amount("lr", lr), label="lr", requires_grad=False)
        self.count = ad.Value(0.0, requires_grad=False)
        self.weight_decay = amount("weight_decay", weight_decay)
        self.memory: dict[tuple[str, Variable], Variable] = {}

    @property
    def lr(self) -> float:
        try:
            return float(self.rate.data)
        except ad.TraceError as error:
            # The trace has noted this very error, and will raise it whatever is raised here.
            error.args = (
                "optimizer.lr is a plain number, and a compiled step would keep its first value for ever.\n"
                "In a rule, use the `lr` that the rule is given. Elsewhere use the node optimizer.rate.",
            )
            raise

    @lr.setter
    def lr(self, lr: float) -> None:
        self.rate.assign(amount("lr", lr))

    def remembered(self, name: str, like: Variable) -> Variable:
        """A node that lasts from step to step, of the shape of `like` and zero at first."""
        if (name, like) not in self.memory:
            self.memory[name, like] = _zeros_like(like)
        return self.memory[name, like]

    def rule(self, gradients: Quantities, lr: Quantity, read: Read) -> Quantities:
        """The new value of each node that changes. `read(node)` gives its present value."""
        raise NotImplementedError(f"{type(self).__name__} has no rule. Define rule(gradients, lr, read) in it.")

    def updates(
        self, gradients: Sequence[Quantity | None], lr: Quantity | None = None, read: Read = _same
    ) -> Quantities:
        """One step, from one gradient per parameter. A parameter whose gradient is None stays as it is."""
        moving = {p: g for p, g in zip(self.parameters, gradients) if g is not None and p.requires_grad}
        if self.weight_decay:
            moving = {p: g + self.weight_decay * read(p) for p, g in moving.items()}
        is_ours = type(self).rule in (SGD.rule, Adam.rule)  # another's may write into what it reads, as in `v *= 0.9`
        new = self.rule(moving, read(self.rate) if lr is None else lr, read if is_ours else lambda node: +read(node))
        new[self.count] = read(self.count) + 1
        return new

    def step(self) -> None:
        """Move each parameter against its `.grad`."""
        gradients = [node.gradient if (node := p.node).has_gradient else None for p in self.parameters]
        ad.assign_all(self.updates(gradients, None, _numbers))

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.node.gradient = None

    def state(self) -> list[Variable]:
        """Every node that a step changes."""
        # A dry run fills the memory. Our own rules treat all entries alike, so one number stands for an array.
        is_ours = type(self).rule in (SGD.rule, Adam.rule)
        ones: Read = (lambda node: 1.0) if is_ours else (lambda node: np.ones(node.shape, node.dtype)[()])
        with np.errstate(all="ignore"):
            changed = copy.copy(self).rule({p: ones(p) for p in self.parameters}, 1.0, ones)
        return list(dict.fromkeys([*self.parameters, self.count, *self.memory.values(), *changed]))


class SGD(Optimizer):
    """Gradient descent. As in PyTorch, velocity = momentum * velocity + gradient, and decay adds to the gradient.

    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> nn.SGD([w], lr=0.25).step()
    >>> w.data
    0.5
    """

    def __init__(
        self, parameters: Iterable[Variable], lr: float = 0.01, momentum: float = 0.0, weight_decay: float = 0.0
    ) -> None:
        super().__init__(parameters, lr, weight_decay)
        self.momentum = amount("momentum", momentum, below=1)

    def rule(self, gradients: Quantities, lr: Quantity, read: Read) -> Quantities:
        new: Quantities = {}
        for p, g in gradients.items():
            if self.momentum:
                velocity = self.remembered("velocity", p)
                g = new[velocity] = self.momentum * read(velocity) + g
            new[p] = read(p) - lr * g
        return new


class Adam(Optimizer):
    """Adam, as in PyTorch: each weight's step is its mean gradient over its root mean square gradient.

    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> nn.Adam([w], lr=0.25).step()
    >>> round(w.data, 6)
    0.75
    """

    def __init__(
        self,
        parameters: Iterable[Variable],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(parameters, lr, weight_decay)
        self.betas = amount("betas[0]", betas[0], below=1), amount("betas[1]", betas[1], below=1)
        self.eps = amount("eps", eps)

    def rule(self, gradients: Quantities, lr: Quantity, read: Read) -> Quantities:
        new: Quantities = {}

        def average(name: str, owner: Variable, sample: Quantity, beta: float) -> Quantity:
            node = self.remembered(name, owner)
            new[node] = beta * read(node) + (1 - beta) * sample
            return new[node]

        def corrected(mean_shortfall: Quantity, square_shortfall: Quantity) -> tuple[Quantity, Quantity]:
            root = ad.sqrt(square_shortfall)
            return lr * root / mean_shortfall, self.eps * root

        # Averages that start at zero fall short by the factor 1 - beta**steps, which is the average of ones.
        usual = corrected(
            average("mean shortfall", self.count, 1.0, self.betas[0]),
            average("square shortfall", self.count, 1.0, self.betas[1]),
        )
        # Each parameter goes by its own number of steps. Only one that has missed some needs a count of its own.
        for p in self.parameters if len(gradients) < len(self.parameters) else ():
            if p not in gradients:
                missed = self.memory.setdefault(("missed", p), _zeros_like(self.count))
                new[missed] = read(missed) + 1
        for p, g in gradients.items():
            rate, eps = usual
            if ("missed", p) in self.memory:
                steps = read(self.count) + 1 - read(self.memory["missed", p])
                rate, eps = corrected(*(1 - beta**steps for beta in self.betas))
            mean, square = average("mean", p, g, self.betas[0]), average("square", p, g * g, self.betas[1])
            new[p] = read(p) - rate * mean / (ad.sqrt(square) + eps)
        return new
