"""Learning-rate schedules: functions from an epoch's number, counted from 0, to a factor on the optimizer's rate."""

from __future__ import annotations

import dis
import inspect
import math
from collections.abc import Callable
from types import CodeType, FunctionType

import numpy as np

from nn.choices import amount, count

Schedule = Callable[[int], float]

_ARITHMETIC = (math, np, abs, float, int, len, max, min, pow, round)
_REACHING_OUT = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "IMPORT_NAME"}


def is_formula(x: object, depth: int = 4) -> bool:
    """Whether a schedule surely does nothing but arithmetic on fixed numbers, so that it can be called ahead of time.

    >>> is_formula(lambda epoch: 0.9**epoch), is_formula(lambda epoch: print(epoch) or 1)
    (True, False)
    """
    if type(x) is tuple:
        return all(is_formula(item, depth) for item in x)
    if type(x) is not FunctionType:
        return isinstance(x, int | float | np.number | np.ufunc) or any(x is known for known in _ARITHMETIC)
    code, named = x.__code__, inspect.getclosurevars(x)
    if not depth or "random" in code.co_names or any(type(inner) is CodeType for inner in code.co_consts):
        return False
    reached = (x.__defaults__ or (), *(x.__kwdefaults__ or {}).values())
    reached += (*named.nonlocals.values(), *named.globals.values(), *named.builtins.values())
    return _REACHING_OUT.isdisjoint(i.opname for i in dis.get_instructions(code)) and is_formula(reached, depth - 1)


def step_decay(every: int, factor: float = 0.5) -> Schedule:
    """Multiply the rate by `factor` after each `every` epochs.

    >>> [nn.step_decay(2)(epoch) for epoch in range(5)]
    [1.0, 1.0, 0.5, 0.5, 0.25]
    """
    every, factor = count("every", every), amount("factor", factor)
    return lambda epoch: factor ** (epoch // every)


def exponential_decay(factor: float) -> Schedule:
    """Multiply the rate by `factor` after each epoch.

    >>> nn.exponential_decay(0.5)(3)
    0.125
    """
    return step_decay(1, factor)


def cosine_decay(epochs: int) -> Schedule:
    """Bring the rate down to zero over `epochs`, along half a cosine wave.

    >>> nn.cosine_decay(100)(50)
    0.5
    """
    epochs = count("epochs", epochs)
    return lambda epoch: (1 + math.cos(math.pi * min(epoch / epochs, 1))) / 2
