"""Multilayer perceptrons, built on `autodiff`.

>>> model = nn.MLP([2, 4, 1], seed=0)
>>> nn.mse(model([[0.0, 1.0]]), [1.0]).backward()
>>> model.layers[0].weight.grad.shape
(2, 4)
"""

import importlib
from typing import TYPE_CHECKING, Any

from nn.losses import accuracy as accuracy
from nn.losses import bce as bce
from nn.losses import cross_entropy as cross_entropy
from nn.losses import mae as mae
from nn.losses import mse as mse
from nn.losses import sse as sse
from nn.mlp import MLP as MLP
from nn.mlp import Layer as Layer
from nn.optimizers import SGD as SGD
from nn.optimizers import Adam as Adam
from nn.optimizers import Optimizer as Optimizer

if TYPE_CHECKING:  # for editors, which cannot see what is imported on first use
    from nn import datasets as datasets
    from nn import plots as plots
    from nn import sklearn as sklearn
    from nn import tables as tables
    from nn.flow import gradient_flow as gradient_flow
    from nn.history import DivergenceError as DivergenceError
    from nn.history import History as History
    from nn.saving.export import to_onnx as to_onnx
    from nn.saving.model_files import load as load
    from nn.saving.model_files import save as save
    from nn.scalar import Neuron as Neuron
    from nn.scalar import ScalarMLP as ScalarMLP
    from nn.storage import ModelFileError as ModelFileError
    from nn.training import fit as fit
    from nn.training.schedules import cosine_decay as cosine_decay
    from nn.training.schedules import exponential_decay as exponential_decay
    from nn.training.schedules import step_decay as step_decay
    from nn.training.step import train_step as train_step
    from nn.worked import backprop_step as backprop_step

# The rest is imported on first use, which keeps `import nn` quick and the extras optional.
_ON_FIRST_USE = {
    "Neuron": "nn.scalar",
    "ScalarMLP": "nn.scalar",
    "fit": "nn.training",
    "train_step": "nn.training.step",
    "DivergenceError": "nn.history",
    "History": "nn.history",
    "cosine_decay": "nn.training.schedules",
    "exponential_decay": "nn.training.schedules",
    "step_decay": "nn.training.schedules",
    "backprop_step": "nn.worked",
    "gradient_flow": "nn.flow",
    "ModelFileError": "nn.storage",
    "load": "nn.saving.model_files",
    "save": "nn.saving.model_files",
    "to_onnx": "nn.saving.export",
}
_MODULES = ("datasets", "plots", "sklearn", "tables")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"nn.{name}")
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'nn' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_ON_FIRST_USE[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_FIRST_USE, *_MODULES})
