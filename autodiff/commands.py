"""Running a command in a shell, whose streams may be closed, full, or left by their reader."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable


def run_command(command: Callable[[], int], expected: tuple[type[Exception], ...], prefix: str = "") -> int:
    """The exit code of `command()`. An `expected` error is printed with no traceback.

    >>> ad.run_command(lambda: 0, (ValueError,))
    0
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    try:
        code = command()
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
