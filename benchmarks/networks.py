"""Training steps through each interface, against the fastest peer. Pass a seed to draw other networks."""

import functools
import sys
import time

import jax
import numpy as np

import autodiff as ad
from autodiff.compiler import backends
from benchmarks import trainers
from benchmarks.timing import VERDICT, duration, print_table, race, repeating, verdict
from benchmarks.workloads import STANDARD, drawn_at_random

INTERFACES = {
    "eager": (trainers.EAGER, {"xor": 2, "iris": 2, "digits": 2, "mnist": 1, "wide": 1}),
    "train_step": (trainers.STEP, {"xor": 4, "iris": 4, "digits": 2, "mnist": 1.1, "wide": 1}),
    "fit": (trainers.LOOP, {"xor": 5, "iris": 5, "digits": 2, "mnist": 1.1, "wide": 1}),
}


def check_agreement(job, contenders):
    """After a few steps, all have moved the weights alike."""
    moves = {}
    for name, trainer in contenders.items():
        run, weights = trainer(job._replace(shuffle=False))
        run(3)
        moves[name] = np.concatenate([np.ravel(new - old) for new, old in zip(weights(), job.weights())])
    for name, move in moves.items():
        error = np.linalg.norm(move - moves["Glassgrad"]) / np.linalg.norm(move)
        assert error < (1e-9 if job.dtype == np.float64 else 1e-2), (job, name, error)


def seconds_per_step(job, interface):
    contenders = INTERFACES[interface][0]
    if interface == "eager" and (job.adam or job.loss != "mse"):
        contenders = {name: contenders[name] for name in ("Glassgrad", "PyTorch")}
    check_agreement(job, contenders)
    times = race(
        {name: trainer(job)[0] for name, trainer in contenders.items()}, seconds=1.0 if job.operations > 1e8 else 0.15
    )
    steps = -(-job.rows // job.batch) if interface == "fit" else 1
    return {name: seconds / steps for name, seconds in times.items()}


def first_call(trainer, job):
    backends._compiled.cache_clear()
    run, start = trainer(job)[0], time.perf_counter()
    run(1)
    return duration(time.perf_counter() - start)


def standard_rows():
    square = np.ones((2048, 2048), np.float32)
    peak = 2 * 2048**3 / race({"BLAS": repeating(lambda: square @ square)}, seconds=0.2)["BLAS"]
    for interface, (contenders, targets) in INTERFACES.items():
        for job in STANDARD:
            times = seconds_per_step(job, interface)
            share = f"{job.operations / times['Glassgrad'] / peak:.0%} of {peak / 1e9:.0f} GFLOP/s"
            compiling = "; ".join(first_call(trainer, job) for trainer in list(contenders.values())[:2])
            extras = [compiling * (interface != "eager"), share * (job.name in ("mnist", "wide"))]
            yield [interface, job.name, *verdict(times, targets[job.name]), *extras]


def random_rows(seed):
    for job in drawn_at_random(8, seed):
        settings = f"{job}, {job.activation}, {job.loss}, {'Adam' if job.adam else 'SGD'}"
        cells = [verdict(seconds_per_step(job, name), INTERFACES[name][1][job.name])[2:] for name in INTERFACES]
        yield [settings, *(f"{lead} (target {target})" for lead, target in cells)]


def prediction_rows():
    for job in STANDARD:
        model, x, weights = job.model(), trainers.first_batch(job)[0], job.weights()
        theirs = functools.partial(
            jax.jit(functools.partial(trainers.forward, jax.numpy, job)), *jax.device_put((weights, x))
        )
        for name, predict in {"model.predict": model.predict, "jit(model.predict)": ad.jit(model.predict)}.items():
            np.testing.assert_allclose(predict(x), theirs(), atol=1e-4)
            contenders = {
                "Glassgrad": repeating(functools.partial(predict, x)),
                "jax.jit": repeating(theirs, jax.block_until_ready),
                "NumPy by hand": repeating(functools.partial(trainers.forward, np, job, weights, x)),
            }
            yield [name, job.name, *verdict(race(contenders), INTERFACES["eager"][1][job.name])]


def main(seed=2027):
    print_table(["interface", "network", *VERDICT, "first call: ours; JAX's", "share of BLAS's peak"], standard_rows())
    print_table(["network drawn at random", *INTERFACES], random_rows(seed))
    print_table(["prediction", "network", *VERDICT], prediction_rows())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
