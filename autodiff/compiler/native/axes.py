"""The axes that a fused kernel loops over: as few as its views allow, in the order that memory has them."""

from __future__ import annotations

import math
from typing import NamedTuple

from autodiff.compiler.native.views import View
from autodiff.engine.types import Shape


class Axes(NamedTuple):
    sizes: list[int]
    reduced: list[bool]
    strides: list[list[int]]  # by view, then by axis

    def transposing(self) -> int | None:
        """An earlier axis along which some view is dense, while it jumps along the last."""
        across = (strides.index(1) for strides in self.strides if strides and abs(strides[-1]) > 2 and 1 in strides)
        return next(across, None)


def loop_axes(shape: Shape, reduced: Shape, views: list[View]) -> Axes:
    axes = Axes([], [], [[] for _ in views])
    for i in _in_memory_order(shape, views):
        continues_the_last = (
            axes.sizes
            and axes.reduced[-1] == (i in reduced)
            and all(strides[-1] == view.strides[i] * shape[i] for strides, view in zip(axes.strides, views))
        )
        if continues_the_last:
            axes.sizes[-1] *= shape[i]
            for strides, view in zip(axes.strides, views):
                strides[-1] = view.strides[i]
        else:
            axes.sizes.append(shape[i])
            axes.reduced.append(i in reduced)
            for strides, view in zip(axes.strides, views):
                strides.append(view.strides[i])
    return axes


def _in_memory_order(shape: Shape, views: list[View]) -> list[int]:
    """The axes that are longer than 1, ordered to suit the view that covers the most memory."""
    axes = [i for i, n in enumerate(shape) if n > 1]
    if len(axes) > 1:
        largest = max(reversed(views), key=lambda view: math.prod(shape[i] for i in axes if view.strides[i]))
        if all(largest.strides[i] for i in axes):
            axes.sort(key=lambda i: -abs(largest.strides[i]))
    return axes
