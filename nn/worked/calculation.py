"""The numbers of a worked solution: the engine's, sorted by unit and by weight under the textbook's names."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import autodiff as ad
from nn.activations import Activation
from nn.losses import loss_function
from nn.mlp import Layer
from nn.optimizers import SGD
from nn.protocols import Floats

_ROUNDING = 16 * np.finfo(float).eps


class Weight(NamedTuple):
    name: str
    sender: str | None  # None for a bias
    signal: float  # the sender's output, and 1 for a bias
    value: float
    gradient: float
    change: float | None  # None for a fixed bias


class Unit(NamedTuple):
    name: str
    activation: Activation
    weights: list[Weight]  # those that come in, and the bias last
    net: float
    output: float
    slopes: list[float]  # of each output in its layer, by this unit's net input
    delta: float


class Pass(NamedTuple):
    """The network at one setting of its weights, forward and backward."""

    layers: list[list[Unit]]
    error: float

    @property
    def units(self) -> dict[str, Unit]:
        return {unit.name: unit for layer in self.layers for unit in layer}

    @property
    def weights(self) -> dict[str, Weight]:
        return {weight.name: weight for unit in self.units.values() for weight in unit.weights}


@dataclass(frozen=True)
class Problem:
    inputs: dict[str, float]
    targets: dict[str, float]
    loss: str
    lr: float
    fixed_biases: bool
    steps: int


class Solution(NamedTuple):
    passes: dict[int, Pass]  # by the number of steps taken: those that are worked in full, and the last
    outputs: Floats  # row n is for the weights after n steps
    errors: Floats


def numbered(stem: str, values: Floats | list[float]) -> dict[str, float]:
    """x1, x2 and so on; a lone one is just x."""
    return {f"{stem}{i if len(values) > 1 else ''}": float(value) for i, value in enumerate(values, 1)}


@np.errstate(all="ignore")
def solve(problem: Problem, layers: list[Layer], worked: int) -> Solution:
    """Train `layers` on the problem's sample, and keep every number of the first `worked` steps."""
    x, target = (np.array(list(given.values())) for given in (problem.inputs, problem.targets))
    moving = [p for layer in layers for p in layer.parameters() if p is layer.weight or not problem.fixed_biases]
    optimizer, loss = SGD(moving, problem.lr), loss_function(problem.loss)
    passes, outputs, errors = {}, [], []
    for step in range(problem.steps + 1):
        inputs, nets = [], []
        signals: list[ad.Tensor] = []
        for layer in layers:
            for parameter in layer.parameters():
                parameter.zero_grad()
            inputs.append(ad.Tensor(signals[-1].data if signals else x))  # a leaf, so that each layer goes back alone
            bias = 0 if layer.bias is None else abs(layer.bias.data)
            net = layer.net(inputs[-1])
            nets.append(net - _residue(net.data, abs(inputs[-1].data) @ abs(layer.weight.data) + bias))
            signals.append(layer.activate(nets[-1]))
        if problem.loss == "sse":  # the others need the output as its activation gave it
            signals[-1] = signals[-1] - _residue(signals[-1].data - target, abs(target))
        error = loss(signals[-1], target)
        if not np.isfinite(error.item()):
            fix = "Choose a smaller learning rate." if step else "Choose smaller inputs or weights."
            raise FloatingPointError(f"E is {error.item()} after {step} steps. {fix}")
        error.backward()
        for i in reversed(range(1, len(layers))):
            sums = inputs[i].grad
            signals[i - 1].backward(sums - _residue(sums, abs(layers[i].weight.data) @ abs(nets[i].grad)))
        outputs.append(signals[-1].data)
        errors.append(error.item())
        if step <= worked or step == problem.steps:
            passes[step] = Pass(_units(problem, layers, nets, signals), error.item())
        before = [abs(p.data) for p in moving]
        optimizer.step()
        for p, size in zip(moving, before):
            p.data -= _residue(p.data, size)
    return Solution(passes, np.array(outputs), np.array(errors))


def _residue(sums: Floats, sizes: Floats) -> Floats:
    """What rounding has left of sums that cancel, given the sizes of their terms; 0 for the others.

    By hand 0.1 + 0.2 - 0.3 is 0, and ReLU's slope there is 0. In floats it is 5.6e-17, with the slope 1.
    """
    return np.where(abs(sums) < _ROUNDING * sizes, sums, 0)


def _units(problem: Problem, layers: list[Layer], nets: list[ad.Tensor], signals: list[ad.Tensor]) -> list[list[Unit]]:
    """wij comes from the i-th unit of the layer before, and goes to unit j, counting through the whole network."""
    numbers = itertools.count(1)
    senders = problem.inputs
    result = []
    for layer, net, activated in zip(layers, nets, signals):
        outputs, slopes = activated.tolist(), ad.jacobian(layer.activate)(net.data).T.tolist()
        output_names = list(numbered("y", outputs))
        units = []
        for k, j in zip(range(net.size), numbers):
            name = output_names[k] if layer is layers[-1] else f"h{j}"
            weights = []
            for i, (sender, signal) in enumerate(senders.items(), 1):
                value, gradient = float(layer.weight.data[i - 1, k]), float(layer.weight.grad[i - 1, k])
                label = f"w{i}{j}" if max(i, j) < 10 else f"w{i},{j}"
                weights.append(Weight(label, sender, signal, value, gradient, -problem.lr * gradient))
            if layer.bias is not None:
                value, gradient = float(layer.bias.data[k]), float(layer.bias.grad[k])
                change = None if problem.fixed_biases else -problem.lr * gradient
                weights.append(Weight(f"b{j}", None, 1.0, value, gradient, change))
            delta = -float(net.grad[k])
            units.append(Unit(name, layer.activation, weights, float(net.data[k]), outputs[k], slopes[k], delta))
        result.append(units)
        senders = {unit.name: unit.output for unit in units}
    return result
