"""Running a command in a shell, whose streams may be closed, full, or left by their reader."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Callable, Mapping


def run_command(
    command: Callable[[], int | None],
    expected: tuple[type[Exception], ...],
    prefix: str = "",
    spellings: Mapping[str, str] = {},
) -> int:
    """The exit code of `command()`. An `expected` error is printed with no traceback.

    A character that the terminal lacks is printed as `spellings` has it, or else as its code.

    >>> run_command(lambda: None, (ValueError,))
    0
    """
    _prepare_streams(spellings)
    try:
        code = command() or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        code = 141
    except expected as error:
        print(f"{prefix}{error}", file=sys.stderr)
        code = 1
    except KeyboardInterrupt:
        code = 130
    try:
        sys.stdout.flush()
    except OSError:  # Python would complain once more as it flushes the rest on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code


def _prepare_streams(spellings: Mapping[str, str]) -> None:
    def spelled(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        text = "".join(spellings.get(c, c) for c in error.object[error.start : error.end])
        return text.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("autodiff", spelled)
    for name, mode, errors in (("stdin", "r", "replace"), ("stdout", "w", "autodiff"), ("stderr", "w", "autodiff")):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors=errors)
