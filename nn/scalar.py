"""The same network with one `Value` per number, so that every multiplication is there to be seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from nn.activations import Activation, activation_function
from nn.initialisation import Initialiser
from nn.mlp import MLP, Layer, check_width, checked_sizes, predicted
from nn.protocols import Floats

Input = ad.Numeric | float | np.ndarray  # one number, or a column with one for each sample

MAX_WEIGHTS = 2_000_000


class Neuron:
    """activation(w1*x1 + w2*x2 + ... + bias).

    >>> nn.Neuron([1.0, 2.0], bias=0.5, activation="relu")([1.0, 1.0]).data
    3.5
    """

    def __init__(
        self, weights: Sequence[float], bias: float | None = 0.0, activation: Activation = "linear", name: str = ""
    ) -> None:
        if not np.iterable(weights):
            raise TypeError(f"Neuron got {weights!r} for its weights. Pass a list with one weight for each input.")
        activation_function(activation)
        self.weights = [ad.Value(w, label=f"w{i}") for i, w in enumerate(weights, 1)]
        self.bias = None if bias is None else ad.Value(bias, label="b")
        self.activation = activation
        self.name = name or "neuron"

    def net(self, x: Sequence[Input]) -> ad.Numeric:
        check_width((len(x),), len(self.weights))
        net = self.weights[0] * x[0]
        for w, xi in zip(self.weights[1:], x[1:]):
            net = net + w * xi
        return net if self.bias is None else net + self.bias

    def __call__(self, x: Sequence[Input]) -> ad.Numeric:
        with ad.group(self.name):
            return activation_function(self.activation)(self.net(x))

    def parameters(self) -> list[ad.Value]:
        return self.weights if self.bias is None else [*self.weights, self.bias]


class ScalarLayer:
    def __init__(self, layer: Layer) -> None:
        self.name, self.activation = layer.name, layer.activation
        each = "linear" if layer.activation == "softmax" else layer.activation  # softmax needs all the units at once
        biases = [None] * layer.weight.shape[1] if layer.bias is None else layer.bias.tolist()
        columns = zip(layer.weight.data.T.tolist(), biases)
        self.neurons = [Neuron(w, b, each, f"neuron {i}") for i, (w, b) in enumerate(columns, 1)]
        for unit, neuron in enumerate(self.neurons):
            for i, weight in enumerate(neuron.weights):
                weight.label = f"{layer.weight.label}[{i},{unit}]"
            if neuron.bias is not None and layer.bias is not None:
                neuron.bias.label = f"{layer.bias.label}[{unit}]"

    def __call__(self, x: Sequence[Input]) -> list[ad.Numeric]:
        with ad.group(self.name):
            outputs = [neuron(x) for neuron in self.neurons]
            if self.activation != "softmax":
                return outputs
            total = outputs[0]
            for output in outputs[1:]:
                total = ad.logaddexp(total, output)
            return [ad.exp(output - total) for output in outputs]


class ScalarMLP:
    """Takes the arguments of `MLP`, and starts from the same weights. A sample gives a list of `Value`s.

    >>> (y,) = nn.ScalarMLP([2, 3, 1], seed=0)([0.5, -1.0])
    >>> bool(np.isclose(y.data, nn.MLP([2, 3, 1], seed=0).predict([0.5, -1.0])[0]))
    True
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Activation | Sequence[Activation] = "tanh",
        output: Activation = "linear",
        bias: bool = True,
        seed: int | None = None,
        init: str | Initialiser = "auto",
    ) -> None:
        self.sizes = checked_sizes(sizes, MAX_WEIGHTS)
        self.layers = [ScalarLayer(layer) for layer in MLP(sizes, activation, output, bias, seed, init=init).layers]

    @property
    def output(self) -> Activation:
        return self.layers[-1].activation

    def __call__(self, x: Any) -> Any:
        if isinstance(x, list | tuple) and not any(np.ndim(xi) for xi in x if type(xi) is not float):
            return self._through(self.layers, x)
        x = ad.as_data(x)
        check_width(np.shape(x), self.sizes[0])
        if x.ndim == 1 and not isinstance(x, ad.Node):
            return self._through(self.layers, x.tolist())
        # For rows of samples each neuron takes whole columns, and the result is a Tensor.
        hidden, last = self._through(self.layers[:-1], ad.unstack(x, axis=-1)), self.layers[-1]
        return activation_function(last.activation)(ad.stack([neuron.net(hidden) for neuron in last.neurons], -1))

    def _through(self, layers: list[ScalarLayer], x: Sequence[Input]) -> Sequence[Input]:
        for layer in layers:
            x = layer(x)
        return x

    def predict(self, x: ArrayLike) -> Floats | Any:
        return predicted(lambda x: ad.as_operand(self(x)), x)

    def parameters(self) -> list[ad.Value]:
        return [p for layer in self.layers for neuron in layer.neurons for p in neuron.parameters()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.zero_grad()

    def __repr__(self) -> str:
        return f"ScalarMLP({self.sizes})"
