"""Checking the settings that users choose."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


def named(kind: str, name: object, options: Mapping[str, T]) -> T:
    """The option called `name`, or an error that lists the options."""
    if isinstance(name, str) and name in options:
        return options[name]
    import difflib

    close = difflib.get_close_matches(str(name).lower(), options, 1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"There is no {kind} {name!r}.{guess} Choose one of: {', '.join(options)}.")


def count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}. Pass a whole number, {least} or more.")
    return int(value)


def amount(name: str, value: object, below: float = float("inf")) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < below:
        limit = f" and below {below:g}" if below < float("inf") else ""
        raise ValueError(f"{name} is {value!r}. Pass a number that is 0 or more{limit}.")
    return float(value)
