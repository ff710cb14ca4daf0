"""An install never needs a compiler."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from hatch_build import dependencies_for

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())


@pytest.mark.parametrize(
    ("is_free_threaded", "version", "compiled"),
    [(False, (3, 14), {"llvmlite", "pygraphviz"}), (True, (3, 14), {"llvmlite"}), (True, (3, 13), set())],
)
def test_only_compiled_dependencies_that_have_wheels_are_asked_for(is_free_threaded, version, compiled):
    listed = PROJECT["tool"]["hatch"]["metadata"]["hooks"]["custom"]["dependencies"]
    names = {Requirement(text).name for text in dependencies_for(listed, is_free_threaded, version)}
    assert names == {"numpy", "graphviz", "hypothesis", "sympy", "tqdm"} | compiled
