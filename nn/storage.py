"""What a file of either kind can hold of a model, and the error for one that holds something else."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nn.activations import ACTIVATIONS
from nn.mlp import MLP, check_standard

if TYPE_CHECKING:
    from nn.tables import TableModel


class ModelFileError(ValueError):
    """A file that is damaged, comes from another program, or is newer than this version of Glassgrad."""


def network_of(model: MLP | TableModel) -> MLP:
    """The model itself, or the network inside a model of a table."""
    network = getattr(model, "network", model)
    if not isinstance(network, MLP):
        raise TypeError(
            f"Got {type(model).__name__} for a model. Pass an nn.MLP, a model from nn.tables.train or nn.load, "
            "or a fitted estimator's `network_`."
        )
    check_standard(network, "A file holds no code", "Store the arrays of model.parameters() yourself.")
    return network


def activation_names(network: MLP) -> list[str]:
    """Each layer's activation by its name, which is all that a file can hold of it."""
    names = []
    for layer in network.layers:
        known = [name for name, function in ACTIVATIONS.items() if layer.activation in (name, function)]
        if not known:
            raise ValueError(
                f"The activation of {layer.name} is a function of your own, and a model file holds no code.\n"
                f"Store the arrays of model.parameters() yourself, or use one of: {', '.join(ACTIVATIONS)}."
            )
        names.append(known[0])
    return names
