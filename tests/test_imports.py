"""What importing costs. `lint-imports` holds the layers to their order."""

import subprocess
import sys
from pathlib import Path

import autodiff as ad

ROOT = Path(ad.__file__).parent.parent


def test_importing_loads_no_library_but_numpy():
    code = """
import sys, numpy
before = set(sys.modules)
import autodiff, nn
print(*sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"}))
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT).stdout
    assert loaded.split() == ["autodiff", "nn"]
