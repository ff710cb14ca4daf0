"""Dropout. Its randomness is a hash of a seed, so it is ordinary arithmetic that compiles with the rest of a step."""

from __future__ import annotations

import numpy as np

import autodiff as ad
from nn.protocols import Rows

# SplitMix64's multipliers, as signed 64-bit integers.
_STRIDE, *_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64).view(np.int64)


def dropout(x: ad.Tensor, rate: float, seed: Rows | int, layer: int = 0) -> ad.Tensor:
    """`x` with a share `rate` of its entries set to zero, and the rest scaled up to keep the mean."""
    bits = ((np.arange(x.size).reshape(x.shape) + (layer << 40)) * _STRIDE) ^ seed
    for mixer in _MIXERS:
        bits = (bits ^ (bits // 2**30)) * mixer
    keep = bits >= int((rate - 0.5) * 2**64)
    thinned: ad.Tensor = x * (keep.astype(x.dtype) / (1 - rate))
    return thinned
