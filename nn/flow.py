"""How much gradient reaches each layer of a network, and how many of its units have stopped passing any on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from autodiff.files import File
from nn import plots
from nn.activations import ACTIVATIONS, activation_function, activation_name
from nn.losses import loss_function
from nn.mlp import MLP, Layer, check_standard
from nn.protocols import Floats, Loss
from nn.training.samples import checked_samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FLAT = 0.1  # of the activation's steepest slope


class LayerFlow(NamedTuple):
    """The shares are None under softmax, where a unit has no slope of its own."""

    activation: str
    units: int
    gradient: float  # the root mean square of ∂E/∂w over the layer's weights
    saturated: float | None
    dead: float | None


@dataclass(frozen=True, repr=False)
class GradientFlow:
    """What `gradient_flow` found, first layer first. It prints as a table."""

    layers: list[LayerFlow]

    def draw(self, path: File | None = None, ax: Axes | None = None) -> Axes:
        """The gradient's size on a log scale, over bars for the saturated and dead units. Returns the axes."""
        numbers = np.arange(1, len(self.layers) + 1)
        sizes, saturated, dead = np.array([layer[2:] for layer in self.layers], float).T
        with plots.axes(ax, path) as ax:
            shares = ax.twinx()
            shares.bar(numbers, 100 * dead, color="#9aa3ad", label="dead")
            shares.bar(numbers, 100 * saturated, bottom=100 * dead, color="#f2cf85", label="saturated")
            shares.set(ylim=(0, 100), ylabel="share of units (%)")
            ax.set(
                zorder=shares.get_zorder() + 1, facecolor="none", xlabel="layer", ylabel="RMS gradient of the weights"
            )
            ax.set_yscale("log")
            ax.plot(numbers, np.where(sizes > 0, sizes, np.nan), "o-", color=plots.BLUE, label="gradient")
            for number in numbers[sizes == 0]:
                ax.text(number, 0.02, "0", color=plots.BLUE, ha="center", transform=ax.get_xaxis_transform())
            ax.locator_params("x", integer=True, nbins=12)
            ax.legend(handles=[*ax.lines, *shares.containers], loc="upper left", ncols=3, fontsize="small")
            ax.margins(y=0.2)
        return ax

    def __repr__(self) -> str:
        lines = ["layer  units  activation   gradient  saturated  dead"]
        for number, (activation, units, gradient, *shares) in enumerate(self.layers, 1):
            saturated, dead = ("-" if share is None else f"{share:.0%}" for share in shares)
            lines.append(f"{number:5}  {units:5}  {activation:10}  {gradient:9.2e}  {saturated:>9}  {dead:>4}")
        return "\n".join(lines)


def gradient_flow(model: MLP, x: ArrayLike, y: ArrayLike, loss: str | Loss = "mse") -> GradientFlow:
    """The size of the loss's gradient in each layer, on these samples. The model and its `.grad`s are left alone.

    A unit is dead if its activation's slope is zero on every sample. Any other unit is saturated on a sample where the
    slope is under a tenth of the activation's steepest; the share is the mean over the samples.

    >>> model = nn.MLP([1, 2, 1], activation="relu")
    >>> model.layers[0].weight.data = [[1.0, -1.0]]
    >>> model.layers[1].weight.data = [[1.0], [1.0]]
    >>> nn.gradient_flow(model, [[1.0]], [0.0])
    layer  units  activation   gradient  saturated  dead
        1      2  relu         1.41e+00         0%   50%
        2      1  linear       1.41e+00         0%    0%
    """
    if not isinstance(model, MLP):
        raise TypeError(f"gradient_flow got a {type(model).__name__}. Pass an nn.MLP.")
    check_standard(model, "gradient_flow goes through the layers one by one", "Call backward(), and read each .grad.")
    function = loss_function(loss, model)
    x, y = checked_samples(x, y, model, function)
    outputs = model.activations(x)
    gradients = ad.gradients(function(outputs[-1], y), [layer.weight for layer in model.layers])
    if all(gradient is None for gradient in gradients):
        raise ValueError("The loss has no gradient by any weight. Use a differentiable loss, outside no_grad.")
    rows = []
    signals = [ad.as_data(x), *outputs]
    for layer, inputs, gradient in zip(model.layers, signals, gradients):
        # hypot never squares, so a gradient of 1e-200 does not vanish in the measuring.
        size = 0.0 if gradient is None else np.hypot.reduce(gradient, None, float, initial=0) / math.sqrt(gradient.size)
        shares = _saturated_and_dead(layer, ad.value_of(layer.net(inputs)))
        rows.append(LayerFlow(activation_name(layer.activation), layer.weight.shape[1], float(size), *shares))
    return GradientFlow(rows)


def _saturated_and_dead(layer: Layer, net: Floats) -> tuple[float | None, float | None]:
    if activation_function(layer.activation) is ACTIVATIONS["softmax"]:
        return None, None
    slope_at, units = ad.grad(lambda net: layer.activate(net).sum()), net.shape[-1]
    with np.errstate(all="ignore"):
        steepest = np.nanmax(np.abs(slope_at(np.outer(np.linspace(-5, 5, 101), np.ones(units)))), axis=0)
    slopes = np.abs(slope_at(net)).reshape(-1, units)
    dead = np.all(slopes == 0, axis=0)
    flat = slopes < _FLAT * steepest
    return float(np.mean(flat & ~dead)), float(np.mean(dead))
