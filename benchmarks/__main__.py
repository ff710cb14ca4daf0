"""Run the benchmarks, and put their tables and the chart into docs/performance.md. Name some to run only those."""

import importlib.metadata
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from autodiff.files import write_atomically
from benchmarks.chart import draw_chart

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "performance.md"
BENCHMARKS = ["networks", "scalars", "functions", "processes", "scaling", "writes", "checker", "pictures", "tables"]
# Where these are set, they slow down NumPy's matrix products and Python's imports.
HANDICAPS = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"]


def machine():
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = next(iter(re.findall(r"model name\s*: (.*)", info)), platform.processor())
    packages = ["numpy", "llvmlite", "jax", "torch", "autograd", "mygrad", "micrograd", "scikit-learn"]
    versions = ", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages)
    vectors = ", AVX-512" * ("avx512f" in info)
    return (
        f"{name}, {os.cpu_count()} cores{vectors}; {platform.system()}; Python {platform.python_version()}, {versions}."
    )


def output_of(name):
    """Each benchmark has a process of its own, so that none inherits another's threads or garbage."""
    environment = {key: value for key, value in os.environ.items() if key not in HANDICAPS}
    command = [sys.executable, "-X", "utf8", "-m", f"benchmarks.{name}"]
    text = subprocess.run(
        command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout
    print(text)
    return text


def main(names):
    for name in [*(names or BENCHMARKS), "machine"]:
        text = machine() if name == "machine" else output_of(name)
        before, start, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
        write_atomically(PAGE, f"{before}{start}{text.strip()}\n{rest[rest.index('<!-- end -->') :]}")
    draw_chart(PAGE.read_text("utf-8"), ROOT / "docs" / "pictures" / "speed.svg")


main(sys.argv[1:])
