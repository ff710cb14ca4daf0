"""Multilayer perceptrons, built on `autodiff`.

>>> model = nn.MLP([2, 4, 1], seed=0)
>>> nn.mse(model([[0.0, 1.0]]), [1.0]).backward()
>>> model.layers[0].weight.grad.shape
(2, 4)
"""

import importlib
from typing import Any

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
