"""Keeping a command from writing over a file that holds something else."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path


def check_replaceable(path: str | Path, is_ours: Callable[[Path], bool], what: str) -> None:
    file = Path(path).expanduser()
    if file.is_file() and file.stat().st_size and not is_ours(file):
        raise FileExistsError(f"There is already another {path}, which is not {what}. Delete it, or change the name.")
