"""Which NumPy function each of ours stands for."""

from __future__ import annotations

from typing import Any

import numpy as np


def counterpart(name: str) -> Any:
    """`np.<name>`, else `np.linalg.<name>`, else None."""
    return getattr(np, name, None) or getattr(np.linalg, name, None)


def lend_docstrings(functions: dict[str, Any]) -> None:
    """Give each function that has no docstring NumPy's summary, so that `help(ad.sin)` says what it does."""
    for name, function in functions.items():
        original = counterpart(name)
        if original and original.__doc__ and function.__doc__ in (None, type(function).__doc__):
            paragraphs = (" ".join(text.split()) for text in original.__doc__.split("\n\n", 3))
            summary = next(text for text in paragraphs if text and not text.startswith(f"{original.__name__}("))
            sentence = summary.partition(". ")[0].rstrip(".")
            full_name = f"np.{name}" if hasattr(np, name) else f"np.linalg.{name}"
            function.__doc__ = f"{sentence}.\n\n`{full_name}` for nodes as well as plain numbers."
