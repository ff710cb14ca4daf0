"""Filling an array one entry at a time: time and memory have to grow as the entries do."""

import gc
import time
import tracemalloc

import autodiff as ad
import autodiff.numpy as np
from benchmarks.timing import print_table


def independent(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = x[i] * x[i]
    return out.sum()


def recurrence(x):
    out = np.zeros(len(x))
    for i in range(1, len(x)):
        out[i] = out[i - 1] / 2 + x[i]
    return out.sum()


def by_rows(x):
    table = np.zeros((len(x) // 1000, 1000))
    for i in range(len(x)):
        table[i // 1000][i % 1000] += x[i]
    return table.sum()


def gradient_of_recurrence(x):
    return np.concatenate([[0], 2 - 0.5 ** np.arange(len(x) - 2, -1, -1.0)])


CASES = {
    "`out[i] = x[i] * x[i]`": (independent, lambda x: 2 * x),
    "`out[i] = out[i - 1] / 2 + x[i]`": (recurrence, gradient_of_recurrence),
    "`table[i][j] += x[k]`": (by_rows, np.ones_like),
}


def measured(f, expected, size):
    x = np.random.default_rng(0).normal(size=size)
    gc.collect()
    start = time.perf_counter()
    _, pullback = ad.vjp(f, x)
    filled = time.perf_counter()
    (gradient,) = pullback(1.0)
    done = time.perf_counter()
    np.testing.assert_allclose(gradient, expected(x))
    del pullback
    tracemalloc.start()
    ad.grad(f)(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{(filled - start) / size * 1e6:.0f}", f"{(done - filled) / size * 1e6:.0f}", f"{peak / size:,.0f}"]


def main():
    sizes = (1000, 10_000, 100_000)
    rows = ([name, f"{size:,}", *measured(*case, size)] for name, case in CASES.items() for size in sizes)
    print_table(
        ["for each entry", "entries", "filling, µs an entry", "gradient, µs an entry", "peak bytes an entry"], rows
    )


if __name__ == "__main__":
    main()
