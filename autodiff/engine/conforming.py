"""A gradient has the shape and the type of what it belongs to. Rules leave that to this file."""

from __future__ import annotations

from typing import Any

import numpy as np

from autodiff.engine.kinds import is_a_kind
from autodiff.engine.node import Node, shape_of
from autodiff.engine.operands import as_operand
from autodiff.errors import ShapeError
from autodiff.ops.casting import cast
from autodiff.ops.reductions import total
from autodiff.ops.routines import column_totals


def conform(gradient: Any, like: Any) -> Any:
    """A gradient in the shape and type of `like`: what was broadcast going forward is summed coming back."""
    if type(gradient) is type(like) is np.ndarray and gradient.dtype == like.dtype:  # the usual cases first
        if gradient.shape == like.shape:
            return gradient
        if like.ndim == 1 and gradient.shape[1:] == like.shape:
            return column_totals(gradient)
    if is_a_kind(gradient):  # it has seen to that
        return gradient
    if type(like) is float:
        gradient = summed_to(gradient, ())
        return gradient if isinstance(gradient, Node) else float(gradient)
    if type(gradient) is float:
        return np.asarray(gradient, like.dtype)
    if gradient.shape != like.shape:
        gradient = summed_to(gradient, like.shape)
    return gradient if gradient.dtype == like.dtype else cast(gradient, dtype=like.dtype)


def summed_to(x: Any, shape: tuple[int, ...]) -> Any:
    found = shape_of(x)
    if extra := len(found) - len(shape):
        x = total(x, axis=tuple(range(extra)), keepdims=False)
    if found[extra:] != shape:
        x = total(x, axis=tuple(i for i, n in enumerate(shape) if n != x.shape[i]), keepdims=True)
    return x


def check_scalar(like: object) -> None:
    if getattr(like, "size", 1) != 1:
        raise ShapeError(
            f"A gradient needs a scalar to start from, but this output has shape {shape_of(like)}.\n"
            "Reduce it with .sum() or .mean(), pass backward a seed of that shape, or use ad.jacobian."
        )


def as_seed(seed: Any, like: Any) -> Any:
    """The gradient that a sweep starts from, checked against the output `like`."""
    if seed is None:
        if type(like) is float:
            return 1.0
        if not like.shape:
            return like.dtype.type(1)
        check_scalar(like)
        return np.ones_like(like)
    seed = as_operand(seed)
    if shape_of(seed) != shape_of(like):
        raise ShapeError(f"The seed has shape {shape_of(seed)}. Give it the shape {shape_of(like)} of what it seeds.")
    return conform(seed if isinstance(seed, Node) else np.array(seed), like)
