"""How long pictures and explanations take, from a finished backward pass to a written file or text."""

from __future__ import annotations

import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import autodiff as ad
import nn
from autodiff.engine.graph import ordered


def chain(nodes: int) -> ad.Value:
    x = y = ad.Value(0.5, label="x")
    for i in range(nodes - 1):
        y = y.tanh() if i % 2 else y + x
    return y


def wide_sum(nodes: int) -> ad.Value:
    return sum(ad.Value(i / nodes) ** 2 for i in range(-(-nodes // 3)))


def network(sizes: list[int], samples: int) -> ad.Value:
    model = nn.ScalarMLP(sizes, seed=0)
    return nn.sse([model([0.5, i / samples]) for i in range(samples)], [1.0] * samples)


def explanation(y: ad.Value) -> str:
    """The text, or the refusal: either should come quickly."""
    try:
        return f"{len(str(ad.explain(y)).splitlines()):,} lines"
    except ad.LimitError:
        return "refused"


def median_seconds(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    small, medium = ("2-4-1 network", lambda: network([2, 4, 1], 1)), ("2-16-16-1", lambda: network([2, 16, 16, 1], 1))
    large = [
        ("2-16-16-1 on 78 samples", lambda: network([2, 16, 16, 1], 78)),
        ("chain", lambda: chain(50_000)),
        ("wide sum", lambda: wide_sum(50_000)),
    ]
    rows = [
        *((".svg", *graph, 0.3) for graph in (small, ("chain", lambda: chain(40)))),
        *((".svg", *graph, 3.0) for graph in large),
        *((".html", *graph, None) for graph in (small, medium)),
        *(("explain", *graph, None) for graph in (small, medium, large[0])),
    ]
    print("| job | graph | nodes | seconds (median) | target |\n|---|---|---:|---:|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind, name, make, target in rows:
            y = make()
            y.backward()
            nodes = len(ordered([y]))
            if kind == "explain":
                title, job = f"`ad.explain` ({explanation(y)})", functools.partial(explanation, y)
            else:
                title, job = f"`ad.draw` to {kind}", functools.partial(ad.draw, y, Path(folder, f"graph{kind}"))
            seconds = median_seconds(job, repeats=7 if nodes < 10_000 else 3 if target else 1)
            verdict = f"under {target:g}: {'met' if seconds < target else 'missed'}" if target else ""
            print(f"| {title} | {name} | {nodes:,} | {seconds:.3f} | {verdict} |")


if __name__ == "__main__":
    main()
