"""How a gradient looks on an edge: its size is the width and its sign is the colour."""

from __future__ import annotations

import math

import numpy as np

# From Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = {"positive": "#0072b2", "negative": "#d55e00", "mixed": "#5f6b7a", "zero": "#a9b1bc", "broken": "#cc79a7"}
THINNEST, WIDEST = 0.8, 6.0


def size_of(gradient: float | np.ndarray) -> float:
    """A number's magnitude, or an array's Euclidean norm, which neither overflows nor underflows on the way."""
    if type(gradient) is float:
        return abs(gradient)
    entries = np.abs(np.asarray(gradient, float))
    peak = float(entries.max(initial=0))
    with np.errstate(under="ignore"):
        return peak * float(np.linalg.norm(entries / peak)) if 0 < peak < math.inf else peak


def sign_of(gradient: float | np.ndarray) -> str:
    """Which of `COLOURS` a gradient gets."""
    low, high = np.min(gradient, initial=0), np.max(gradient, initial=0)
    if not (math.isfinite(low) and math.isfinite(high)):
        return "broken"
    return "mixed" if low < 0 < high else "positive" if high > 0 else "negative" if low < 0 else "zero"


def flow_style(gradient: float | np.ndarray, largest: float) -> dict[str, str]:
    """Graphviz attributes for an edge that carries `gradient`, in a picture whose largest has size `largest`.

    Blue is positive, orange negative, slate an array with both signs; zero is dashed, and nan and inf are dotted pink.

    >>> ad.flow_style(-2.0, largest=2.0)
    {'color': '#d55e00', 'penwidth': '6.00', 'style': 'solid'}
    """
    sign, size = sign_of(gradient), size_of(gradient)
    share = 0.25 if sign == "broken" else size / largest if size < largest else float(size > 0)
    # The square root keeps a gradient a hundredth of the largest visibly wider than none.
    width = THINNEST + (WIDEST - THINNEST) * math.sqrt(share)
    style = {"zero": "dashed", "broken": "dotted"}.get(sign, "solid")
    return {"color": COLOURS[sign], "penwidth": f"{width:.2f}", "style": style}
