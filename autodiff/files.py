"""Writing files so that an interruption leaves the old file whole."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

File = str | os.PathLike[str]


def write_atomically(path: File, content: str | bytes) -> None:
    """Replace the file at `path` with `content`, all at once or not at all. Text is written as UTF-8."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file. Give the name of a file.")
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        os.replace(partial, target)
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        if partial.exists():
            partial.unlink()
