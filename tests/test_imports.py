"""What importing costs, and what `nn` takes from `autodiff`. `lint-imports` holds the layers to their order."""

import ast
import subprocess
import sys
from pathlib import Path

import autodiff as ad

ROOT = Path(ad.__file__).parent.parent


def names_taken_from_autodiff(path):
    for piece in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(piece, ast.Attribute) and ast.unparse(piece.value) in ("ad", "autodiff"):
            yield piece.attr
        elif isinstance(piece, ast.ImportFrom) and piece.module == "autodiff":
            yield from (alias.name for alias in piece.names)


def test_nn_uses_only_public_names():
    for path in (ROOT / "nn").rglob("*.py"):
        assert set(names_taken_from_autodiff(path)) <= set(dir(ad)), path


def test_importing_loads_no_library_but_numpy():
    code = """
import sys, numpy
before = set(sys.modules)
import autodiff, nn
print(*sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"}))
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT).stdout
    assert loaded.split() == ["autodiff", "nn"]
