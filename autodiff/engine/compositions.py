"""A composition is an operation written with other operations, so it needs no rule of its own."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate

from autodiff.engine.markers import identity
from autodiff.engine.modes import current_mode
from autodiff.engine.node import Node, Origin, next_serial
from autodiff.engine.operands import nodes_in
from autodiff.engine.types import Numeric, Operation, P, R, X


def composition(function: Callable[Concatenate[X, P], R]) -> Operation[X, P, R]:
    """Mark a function of primitives, so that pictures and explanations show it under its own name."""

    @functools.wraps(function)
    def named(*args: Any, **kwargs: Any) -> R:
        start = next_serial()
        result = function(*args, **kwargs)
        if isinstance(result, Node) and (node := result.node).serial > start and node.primitive:
            inputs = nodes_in((*args, *kwargs.values()) if kwargs else args)
            node.origin = Origin(function.__name__, [x.node for x in inputs])
        return result

    return named  # type: ignore[return-value]


def unchanged(x: Numeric) -> Numeric:
    """The result of an operation with nothing to do: `x` itself, unless `no_grad` has to cut it off."""
    return identity(x) if current_mode().no_grad and isinstance(x, Node) else x
