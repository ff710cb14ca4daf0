"""The architecture page walks through the files that a `Value`'s gradient runs through, and they are a short read."""

import re
import sys
from pathlib import Path

import autodiff as ad

PACKAGE = Path(ad.__file__).parent
PAGE = (Path(__file__).parents[3] / "docs" / "architecture.md").read_text("utf-8")
WALK = PAGE.partition("## From `a * b` to `a.grad`")[2].partition("\n## ")[0]
LISTED = {PACKAGE / name for name in re.findall(r"`(\w+/\w+\.py)`", WALK)}


def test_the_page_lists_the_files_that_run():
    ran, profiler = set(), sys.getprofile()
    sys.setprofile(lambda frame, event, _: ran.add(Path(frame.f_code.co_filename)))
    try:
        a, b = ad.Value(2.0), ad.Value(3.0)
        (a * b).backward()
        found = a.grad
    finally:
        sys.setprofile(profiler)
    declares_multiply = PACKAGE / "engine" / "primitive.py"
    assert ({path for path in ran if PACKAGE in path.parents} | {declares_multiply}, found) == (LISTED, 3)


def test_they_are_under_600_lines():
    assert sum(len(path.read_text("utf-8").splitlines()) for path in LISTED) < 600
