"""Arrays of other kinds: pandas, `np.matrix`, masked arrays, and other libraries' tensors.

Their arithmetic is not an ndarray's. pandas lines up labels and skips nan, a matrix multiplies as a matrix, and a mask
hides entries. A node keeps none of that, so they are refused wherever they meet one.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType

import numpy as np

from autodiff.engine.node import PYTHON_NUMBERS, Node
from autodiff.engine.versions import Version
from autodiff.errors import UnsupportedError

_ARITHMETIC = ("__add__", "__mul__", "__matmul__", "__array_ufunc__", "__array_function__", "sum", "mean", "std")
_CONVERSIONS = {
    "to_numpy": "x.to_numpy()",
    "filled": "x.filled(0), and select with np.where",
    "toarray": "x.toarray()",
    "detach": "x.detach().numpy()",
}
_CALLERS_TO_ASK = 12
_by_class: Callable[[Callable[..., bool]], Callable[..., bool]] = functools.lru_cache(maxsize=256)


@_by_class
def is_foreign(kind: type) -> bool:
    if issubclass(kind, Node | np.generic | Version) or not (hasattr(kind, "__array__") or hasattr(kind, "toarray")):
        return False
    return any(getattr(kind, name, None) not in (None, getattr(np.ndarray, name)) for name in _ARITHMETIC)


def foreign_error(kind: type) -> UnsupportedError:
    conversion = next((text for name, text in _CONVERSIONS.items() if hasattr(kind, name)), "np.asarray(x)")
    loss = "its mask" if hasattr(kind, "filled") else "its own rules of arithmetic"
    return UnsupportedError(
        f"A {kind.__module__.partition('.')[0]} {kind.__name__} would lose {loss} here, since nodes compute as plain "
        f"NumPy arrays do.\nConvert it first, with {conversion}."
    )


def refuse_masks(x: object) -> None:
    """`np.asarray` drops a mask without a word, inside lists too."""
    if isinstance(x, list | tuple):
        for item in () if PYTHON_NUMBERS.issuperset(map(type, x)) else x:
            refuse_masks(item)
    elif isinstance(x, np.ndarray) and hasattr(type(x), "filled"):
        raise foreign_error(type(x))


def refuse_foreign_caller() -> None:
    """In `frame @ node` it is the frame's own method that asks for the node's numbers, and the frame that must go."""
    packages, frame = set(), sys._getframe()
    for _ in range(_CALLERS_TO_ASK):
        frame = frame.f_back or frame
        packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])
        if len(packages - {"autodiff", "numpy"}) > 1:  # the user's code stands in between
            return
        if is_foreign(kind := type(frame.f_locals.get("self"))):
            raise foreign_error(kind)


def may_see_numbers(asker: FrameType) -> bool:
    """Whether the code that tests a node's type inside a transform may take it for the numbers that it stands for."""
    module = str(asker.f_globals.get("__name__"))
    if module.startswith(("torch.autograd", "torch._functorch")):
        raise UnsupportedError(
            "PyTorch would run this Function's forward on a node, and never its backward.\n"
            "Wrap the two with ad.custom_op, converting from and to NumPy arrays."
        )
    return not module.startswith("pandas.")  # it would unwrap itself for an array, and so get past the refusal


@_by_class
def takes_over(kind: type, protocol: str) -> bool:
    """Whether a class has its own `__array_ufunc__` or `__array_function__`, and so gets its turn at a node.

    pandas has one, but hands the turn back.
    """
    if issubclass(kind, Node) or hasattr(kind, "__pandas_priority__"):
        return False
    return getattr(kind, protocol, getattr(np.ndarray, protocol)) is not getattr(np.ndarray, protocol)
