"""All of NumPy, with one change: inside a transform, new arrays of floats can take nodes.

>>> import autodiff.numpy as np
>>> def f(x):
...     y = np.zeros(2)
...     y[0] = x * x
...     return np.sum(y + np.array([x, 1.0]))
>>> ad.grad(f)(3.0)
7.0
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy

from autodiff.engine.making import MAKERS, made
from autodiff.engine.modes import current_mode
from autodiff.engine.operands import nodes_in
from autodiff.engine.primitive import Function
from autodiff.engine.protocols import by_name

if TYPE_CHECKING:
    from numpy import *  # noqa: F403

# NumPy hands these over when their first argument is a node, but not when it is a plain array or a list of nodes.
_FROM_ARRAYS = "zeros_like ones_like empty_like full_like copy diag tile linspace"


def _taking_nodes(function: Function) -> Function:
    @functools.wraps(function)
    def make(*args: object, **kwargs: object) -> object:
        has_nodes = nodes_in([*args, *kwargs.values()])
        if "like" in kwargs or not (has_nodes or current_mode().since is not None):
            return function(*args, **kwargs)
        if has_nodes and function not in MAKERS:
            return by_name(function.__name__)(*args, **kwargs)
        return made(function, *args, **kwargs)

    return make


_CHANGED = {f.__name__: _taking_nodes(f) for f in (*MAKERS, *(getattr(numpy, name) for name in _FROM_ARRAYS.split()))}
globals().update(_CHANGED)

if not TYPE_CHECKING:
    __all__ = numpy.__all__

    def __getattr__(name: str) -> object:
        return getattr(numpy, name)

    def __dir__() -> list[str]:
        return dir(numpy)
