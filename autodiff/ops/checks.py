"""Checks on numbers that hold in compiled and batched code too."""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.markers import stop_gradient_primitive
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node
from autodiff.engine.primitive import Function, elementwise
from autodiff.engine.types import ArrayLike
from autodiff.engine.versions import as_array


def _complain(is_bad: Any, x: Any, message: str) -> Any:
    if np.count_nonzero(is_bad):
        is_bad, x = np.broadcast_arrays(is_bad, x)
        raise ValueError(message.format(x[is_bad][0]))
    return is_bad


check = elementwise("check", _complain, may_raise=True, passes_on=True)


def forbid(is_bad: Function, x: ArrayLike, message: str) -> None:
    """Raise `ValueError` if `is_bad(x)` holds for any entry, which then fills the braces in `message`.

    Unlike an `if`, this works under `jit` and `vmap`, on each call.

    >>> ad.jit(lambda x: ad.forbid(lambda x: x < 0, x, "{} is negative."))(-2.0)
    Traceback (most recent call last):
    ValueError: -2.0 is negative.
    """
    if isinstance(x, Node) and current_mode().traces:
        x = stop_gradient_primitive(x)
        check(is_bad(x), x, message=message)
    else:
        x = as_array(x.value) if isinstance(x, Node) else x
        _complain(is_bad(x), x, message)
