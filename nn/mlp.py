"""The multilayer perceptron, with one weight matrix per layer."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import autodiff as ad
from nn.activations import Activation, Operand, activation_function, activation_name
from nn.choices import amount, count
from nn.dropout import dropout
from nn.initialisation import Initialiser, initial_weights
from nn.protocols import Floats, Rows

MAX_WEIGHTS = 500_000_000
MAX_LAYERS = 10_000


class Layer:
    """activation(x @ weight + bias). `weight` has shape (inputs, units); `bias` has shape (units,) or is None.

    >>> nn.Layer([[1.0], [2.0]], [0.5], "relu")([1.0, 1.0]).data
    array([3.5])
    """

    def __init__(
        self,
        weight: ad.ArrayLike,
        bias: ad.ArrayLike | None,
        activation: Activation = "linear",
        number: int = 1,
        dtype: DTypeLike | None = None,
    ) -> None:
        activation_function(activation)
        self.weight = ad.Tensor(weight, label=f"W{number}", dtype=dtype)
        self.bias = None if bias is None else ad.Tensor(bias, label=f"b{number}", dtype=self.weight.dtype)
        self.activation = activation
        self.name = f"layer {number}"

    def net(self, x: ad.ArrayLike) -> ad.Tensor:
        """Each unit's net input."""
        net = ad.matmul(x, self.weight) if self.bias is None else ad.affine(x, self.weight, self.bias)
        return net  # type: ignore[return-value]

    def activate(self, net: Operand) -> Operand:
        return activation_function(self.activation)(net)

    def __call__(self, x: ad.ArrayLike) -> ad.Tensor:
        with ad.group(self.name):
            return self.activate(self.net(x))

    def predict(self, x: Rows) -> Floats | Any:
        """The same on plain arrays. For a small layer, making nodes would take longer than the arithmetic."""
        if type(x) is not np.ndarray and ad.loses_gradient(x):
            return self(x)
        weight = ad.peek(self.weight)
        net = x.dot(weight) if x.ndim < 3 and len(weight) > 1 else x @ weight  # dot is the quicker, and there the same
        return ad.peek(self.activate(net if self.bias is None else net + ad.peek(self.bias)))

    def parameters(self) -> list[ad.Tensor]:
        return [self.weight] if self.bias is None else [self.weight, self.bias]

    def __repr__(self) -> str:
        return f"Layer({self.weight.shape[0]} -> {self.weight.shape[1]}, {activation_name(self.activation)})"


def checked_sizes(sizes: Sequence[int], most_weights: int) -> list[int]:
    if not np.iterable(sizes) or len(sizes) < 2:
        raise ValueError(f"The sizes are {sizes!r}. List the units in each layer, inputs first, as in [2, 4, 1].")
    checked = [count("A layer's size", size) for size in sizes]
    weights = sum((inputs + 1) * units for inputs, units in itertools.pairwise(checked))
    if weights > most_weights or len(checked) > MAX_LAYERS:
        raise ad.LimitError(
            f"This network would have {weights:,} weights in {len(checked) - 1:,} layers, and the limits are "
            f"{most_weights:,} and {MAX_LAYERS:,}. Choose fewer or smaller layers."
        )
    return checked


def check_width(shape: tuple[int, ...], inputs: int) -> None:
    if shape[-1:] != (inputs,):
        fix = "Use x[:, None] for a column of samples." if inputs == 1 else f"Pass {inputs} numbers in each row."
        raise ad.ShapeError(f"This network has {inputs} inputs, but got an input of shape {shape}.\n{fix}")


class MLP:
    """A network with the given `sizes`, inputs first.

    `activation` is a name or a function, or a list with one for each hidden layer; `output` is the last layer's.
    `init` is "auto" (He for the ReLU family, else Glorot), "glorot", "he", "lecun", "zeros", or a function of
    `(rng, inputs, units)`. Biases start at zero. `dropout` acts on the hidden layers, in training only.

    >>> model = nn.MLP([2, 4, 1], activation="sigmoid", seed=0)
    >>> model.predict([[0, 1], [1, 1]]).shape
    (2, 1)
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Activation | Sequence[Activation] = "tanh",
        output: Activation = "linear",
        bias: bool = True,
        seed: int | None = None,
        dtype: DTypeLike = np.float64,
        init: str | Initialiser = "auto",
        dropout: float = 0.0,
    ) -> None:
        sizes = checked_sizes(sizes, MAX_WEIGHTS)
        hidden = len(sizes) - 2
        if isinstance(activation, str) or callable(activation):
            activation_function(activation)
            activation = [activation] * hidden
        if len(activation) != hidden:
            raise ValueError(f"Got {len(activation)} activations for {hidden} hidden layers. Pass one, or one each.")
        rng = np.random.default_rng(seed)
        self.dropout = amount("dropout", dropout, below=1)
        self.layers = [
            Layer(initial_weights(init, f, rng, inputs, units), np.zeros(units) if bias else None, f, number, dtype)
            for number, (inputs, units, f) in enumerate(zip(sizes, sizes[1:], [*activation, output]), 1)
        ]

    @property
    def sizes(self) -> list[int]:
        return [self.layers[0].weight.shape[0], *(layer.weight.shape[1] for layer in self.layers)]

    @property
    def dtype(self) -> np.dtype[np.floating]:
        return self.layers[0].weight.dtype

    @property
    def output(self) -> Activation:
        return self.layers[-1].activation

    def _checked(self, x: ArrayLike) -> Any:
        rows, weight = ad.as_data(x), self.layers[0].weight.value
        check_width(getattr(rows, "shape", ()), len(weight))
        return rows if rows.dtype == weight.dtype else ad.astype(rows, weight.dtype)

    def activations(self, x: ArrayLike, dropout_seed: Rows | int | None = None) -> list[ad.Tensor]:
        """Each layer's output for a sample or for rows of samples. Dropout acts only if it is given a seed."""
        signal = self._checked(x)
        outputs: list[ad.Tensor] = []
        for layer in self.layers:
            if dropout_seed is not None and outputs and self.dropout:
                signal = dropout(signal, self.dropout, dropout_seed, len(outputs))
            outputs.append(signal := layer(signal))
        return outputs

    def __call__(self, x: ArrayLike, dropout_seed: Rows | int | None = None) -> ad.Tensor:
        return self.activations(x, dropout_seed)[-1]

    def predict(self, x: ArrayLike) -> Floats | Any:
        """The outputs as a plain array, with no graph. For an input that has a gradient, the same as `model(x)`."""
        if type(self) is not MLP:
            return predicted(self, x)
        signal = self._checked(x)
        if type(signal) is not np.ndarray and not ad.loses_gradient(signal):
            signal = ad.peek(signal)
        for layer in self.layers:
            signal = layer.predict(signal) if type(layer) is Layer else predicted(layer, signal)
        return signal

    def input_gradient(self, x: ArrayLike, output: int = 0) -> Floats | Any:
        """The slope of one output by each input, for each sample.

        It is a plain array, unless the input has a gradient or a transform or a training step needs the slope's own.
        """
        x = ad.as_data(x)
        slopes = ad.grad(lambda x: self(x)[..., output].sum())(x if ad.loses_gradient(x) else ad.peek(x))
        return slopes if ad.loses_gradient(slopes) else _numbers(slopes)

    def parameters(self) -> list[ad.Tensor]:
        return [parameter for layer in self.layers for parameter in layer.parameters()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.zero_grad()

    def summary(self) -> str:
        """A table of the layers and their numbers of weights, biases included.

        >>> print(nn.MLP([2, 4, 1]).summary())
        layer  inputs  units  activation  weights
        1      2       4      tanh        (2 + 1) x 4 = 12
        2      4       1      linear      (4 + 1) x 1 = 5
        total                             17
        """
        rows: list[tuple[object, ...]] = [("layer", "inputs", "units", "activation", "weights")]
        for number, layer in enumerate(self.layers, 1):
            inputs, units = layer.weight.shape
            each = inputs if layer.bias is None else f"({inputs} + 1)"
            weights = f"{each} x {units} = {sum(p.size for p in layer.parameters()):,}"
            rows.append((number, inputs, units, activation_name(layer.activation), weights))
        rows.append(("total", "", "", "", f"{sum(p.size for p in self.parameters()):,}"))
        widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
        return _Table("\n".join("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows))

    def __repr__(self) -> str:
        return f"MLP({self.sizes}, activations={[activation_name(layer.activation) for layer in self.layers]})"


def check_standard(model: MLP, cause: str, fix: str) -> None:
    """Refuse a network that is more than its layers' weights and activations, for those who go by these alone."""
    parts: list[tuple[object, type]] = [(model, MLP), *((layer, Layer) for layer in model.layers)]
    for part, standard in parts:
        for name in ("__call__", "_checked", "activations", "net", "activate", "predict", "parameters"):
            if name in vars(standard) and getattr(getattr(part, name, None), "__func__", 0) is not vars(standard)[name]:
                raise TypeError(f"{cause}, and {type(part).__name__} has a {name} of its own.\n{fix}")


def predicted(forward: Callable[[ad.Numeric], ArrayLike], x: ArrayLike) -> Floats | Any:
    """`predict` for any forward pass, such as a subclass's own."""
    if ad.loses_gradient(x := ad.as_data(x)):
        return forward(x)
    with ad.no_grad():
        return _numbers(forward(x))


def _numbers(x: ArrayLike) -> Any:
    return ad.peek(x).copy()


class _Table(str):
    """Text that a prompt shows as it is, without quotes."""

    __repr__ = str.__str__
