"""Importing the libraries that a plain install leaves out."""

from __future__ import annotations

import importlib
from types import ModuleType

# The advice names an extra's libraries, so that it works with no checkout at hand.
LIBRARIES = {
    "plot": "matplotlib",
    "files": "safetensors",
    "tables": "duckdb safetensors",
    "onnx": "onnx",
    "sklearn": "scikit-learn",
}


def optional(module: str, extra: str) -> ModuleType:
    """The module, or an error with the line that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which comes with Glassgrad's `{extra}` extra and is not installed.\n"
            f"Run: pip install {LIBRARIES[extra]}",
            name=error.name,
        ) from None
