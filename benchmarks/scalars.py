"""A scalar network's loss and gradient, against micrograd: the same code on both engines' `Value`."""

import contextlib
import functools
import gc
import itertools
import multiprocessing
import tracemalloc

import micrograd.engine
import numpy as np

import autodiff as ad
from autodiff import tree
from autodiff.engine.graph import ordered
from benchmarks.timing import VERDICT, print_table, race, ratio, verdict


def make_network(make, sizes):
    rng = np.random.default_rng(0)
    return [
        [[make(w) for w in rng.normal(0, 0.5, a + 1).tolist()] for _ in range(b)] for a, b in itertools.pairwise(sizes)
    ]


def loss(layers, samples):
    total = 0.0
    for *x, target in samples:
        for layer in layers:
            nets = [sum((w * xi for w, xi in zip(neuron[1:], x)), neuron[0]) for neuron in layer]
            x = nets if layer is layers[-1] else [net.relu() for net in nets]
        total = (x[0] - target) ** 2 + total
    return total


def backpropagation(layers, samples):
    weights = [w for layer in layers for neuron in layer for w in neuron]

    def gradient():
        for w in weights:
            w.grad = 0.0
        loss(layers, samples).backward()
        return [w.grad for w in weights]

    return gradient


def bytes_held(layers, samples):
    gc.collect()  # empties Python's free lists, whose reuse tracemalloc would not see
    tracemalloc.start()
    graph = loss(layers, samples)
    graph.backward()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


def make_samples(sizes, count):
    return np.random.default_rng(1).normal(size=(count, sizes[0] + 1)).tolist()


@functools.cache
def gradient_by(engine, sizes, count):
    samples = make_samples(sizes, count)
    if engine == "compiled":
        return functools.partial(ad.jit(ad.grad(loss)), make_network(float, sizes), samples)
    return backpropagation(make_network(ad.Value if engine == "eager" else micrograd.engine.Value, sizes), samples)


def turn(engine, sizes, count, repeats):
    for _ in range(repeats):
        gradients = gradient_by(engine, sizes, count)()
    return tree.flatten(gradients)[0]


def seconds_per_gradient(sizes, count):
    """Each engine has a process of its own. In a shared one, each would pay for collecting the others' garbage."""
    with contextlib.ExitStack() as stack:
        contenders = {}
        for engine in ("eager", "compiled", "micrograd"):
            worker = stack.enter_context(multiprocessing.get_context("spawn").Pool(1))
            contenders[engine] = lambda n, worker=worker, engine=engine: worker.apply(turn, (engine, sizes, count, n))
        for run in contenders.values():
            np.testing.assert_allclose(run(1), contenders["micrograd"](1), rtol=1e-9, atol=1e-12)
        return race(contenders, seconds=1.0)


def rows(sizes, count):
    samples, times = make_samples(sizes, count), seconds_per_gradient(sizes, count)
    ours, theirs = make_network(ad.Value, sizes), make_network(micrograd.engine.Value, sizes)
    nodes = len(ordered([loss(ours, samples)]))
    name = f"{'-'.join(map(str, sizes))}, {count} samples, {nodes:,} nodes"
    for how, target in (("eager", 5), ("compiled", 100)):
        yield [name, how, *verdict({"Glassgrad": times[how], "micrograd": times["micrograd"]}, target)]
    mine, other = bytes_held(ours, samples) / nodes, bytes_held(theirs, samples) / nodes
    yield [name, "memory per node", f"{mine:.0f} B", f"micrograd, {other:.0f} B", *ratio(other / mine, 2)]


def main():
    cases = [((3, 4, 4, 1), 4), ((3, 8, 8, 1), 20), ((2, 16, 16, 1), 100)]
    print_table(["scalar network", "", *VERDICT], (row for case in cases for row in rows(*case)))


if __name__ == "__main__":
    main()
