"""Imports run one way, and `nn` uses only the public names of `autodiff`."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import autodiff as ad

ROOT = Path(ad.__file__).parent.parent

# Each part of the engine imports only from earlier ones. Every other part of the package is a reader of the graph.
ENGINE = [
    *("errors", "files", "tree", "mode", "node", "graph", "naming", "anomaly", "foreign", "operands", "primitive"),
    *("compositions", "pickling", "captures", "custom", "ops", "reverse"),
    *("signatures", "dispatch", "operators", "value", "tensor", "stand_ins", "transforms"),
]


def syntax_of(path):
    """Every piece of a module's syntax but those that only a type checker sees."""
    pieces = [ast.parse(path.read_text(encoding="utf-8"))]
    for piece in pieces:
        if not (isinstance(piece, ast.If) and ast.unparse(piece.test) == "TYPE_CHECKING"):
            pieces += ast.iter_child_nodes(piece)
    return pieces


def imports_of(path):
    for piece in syntax_of(path):
        if isinstance(piece, ast.Import):
            yield from (alias.name for alias in piece.names)
        elif isinstance(piece, ast.ImportFrom):
            assert not piece.level, f"{path} has a relative import"
            yield from (f"{piece.module}.{alias.name}" for alias in piece.names)


def imports_between_parts():
    """For each module or subpackage of `autodiff`, the others that it imports."""
    parts = {}
    for path in sorted((ROOT / "autodiff").rglob("*.py")):
        part = path.relative_to(ROOT / "autodiff").parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports_of(path) if name.startswith("autodiff.")}
        parts.setdefault(part, set()).update(used - {part})
    return parts


def test_the_engine_imports_downward_and_knows_no_reader():
    parts = imports_between_parts()
    for level, part in enumerate(ENGINE):
        assert parts[part] <= set(ENGINE[:level]), part


def test_the_readers_import_each_other_in_no_circle():
    order = list(graphlib.TopologicalSorter(imports_between_parts()).static_order())
    assert order.index("node") < order.index("cli")


def test_autodiff_never_imports_nn():
    for path in (ROOT / "autodiff").rglob("*.py"):
        assert "nn" not in {name.partition(".")[0] for name in imports_of(path)}, path


def test_nn_uses_only_public_names():
    public = {name for name in dir(ad) if name[0] != "_"} - {path.stem for path in (ROOT / "autodiff").iterdir()}
    for path in (ROOT / "nn").rglob("*.py"):
        used = {name.removeprefix("autodiff.") for name in imports_of(path) if name.startswith("autodiff.")}
        used |= {x.attr for x in syntax_of(path) if isinstance(x, ast.Attribute) and ast.unparse(x.value) == "ad"}
        assert used <= public, path


def test_importing_loads_no_library_but_numpy():
    code = """
import sys, numpy
before = set(sys.modules)
import autodiff, nn
print(*sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"}))
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT).stdout
    assert loaded.split() == ["autodiff", "nn"]
