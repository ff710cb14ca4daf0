"""A progress bar that appears only on long runs, and only where someone is watching."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

_PATIENCE_SECONDS = 1.0


class Progress:
    def __init__(self, epochs: int, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.shown = watched if wanted is None else wanted
        self.due = time.perf_counter() + (0 if wanted else _PATIENCE_SECONDS)
        self.epochs = epochs
        self.bar: tqdm | None = None

    def update(self, done: int, loss: float) -> None:
        if not self.shown or time.perf_counter() < self.due:
            return
        if self.bar is None:
            from tqdm import tqdm

            self.bar = tqdm(total=self.epochs, initial=done, unit="epoch")
        self.bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
