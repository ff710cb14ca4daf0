"""What cannot be known is refused by name, and what is harmless is not."""

import abc
import collections
import cProfile
import dataclasses
import datetime
import enum
import fractions
import functools
import gc
import importlib
import itertools
import logging
import math
import os
import random
import re
import secrets
import sqlite3
import sys
import threading
import time
import typing
import uuid
import warnings
from pathlib import Path
from time import perf_counter as clock

import numpy as np
import pandas as pd
import pytest
import scipy.fft
import scipy.linalg
import scipy.special
import scipy.stats
from scipy.special import gammaln
from scipy.stats import qmc

import autodiff as ad
import nn

RATE = 1.0
X = np.array([1.0, 2.0, 3.0])
RNG, NORMAL = np.random.default_rng(0), scipy.stats.norm()
SEEDED = scipy.stats.norm()
SEEDED.random_state = 0
HYPERCUBE = qmc.LatinHypercube(1, seed=0)
STAMP = functools.partial(time.time)

TRANSFORMS = {
    "jit": lambda f: ad.jit(f, "numpy")(X),
    "vmap": lambda f: ad.vmap(f)(X),
    "to_source": lambda f: ad.to_source(f, X),
}
DRAWS = {
    "global": lambda x: x + np.random.rand(),
    "named": lambda x: x + RNG.normal(),
    "unseeded": lambda x: x + np.random.default_rng().normal(),
    "unseeded, Python's": lambda x: x + random.Random().random(),
    "spawned": lambda x: x + RNG.spawn(1)[0].normal(),
    "secret": lambda x: x + secrets.randbelow(9),
    "uuid": lambda x: x + uuid.uuid4().int % 9,
    "urandom": lambda x: x + os.urandom(1)[0],
    "rvs": lambda x: x + scipy.stats.norm.rvs(),
    "frozen": lambda x: x + NORMAL.rvs(),
    "frozen and seeded": lambda x: x + SEEDED.rvs(),
    "sampler": lambda x: x + HYPERCUBE.random()[0, 0],
    "new sampler": lambda x: x + qmc.LatinHypercube(1).random()[0, 0],
    "sample": lambda x: x + pd.Series([1.0, 2.0]).sample().iloc[0],
    "new model": lambda x: x + nn.MLP([1, 1], seed=None).parameters()[0].sum(),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("draw", DRAWS)
def test_a_draw_is_refused(draw, transform):
    with pytest.raises(ad.TraceError, match="random numbers"):
        TRANSFORMS[transform](DRAWS[draw])


@pytest.mark.parametrize("draw", ["global", "named", "unseeded"])
def test_a_draw_is_refused_under_a_profiler_which_goes_on_afterwards(draw):
    def afterwards():
        pass

    with cProfile.Profile() as profile:
        with pytest.raises(ad.TraceError, match="random numbers"):
            ad.jit(DRAWS[draw], "numpy")(1.0)
        afterwards()
    assert afterwards.__code__ in [entry.code for entry in profile.getstats()]


def test_a_clock_that_the_garbage_collector_reads_is_not_the_functions():
    gc.callbacks.append(lambda phase, details: clock())
    try:
        assert ad.jit(lambda x: (gc.collect(0), x)[1], "numpy")(1.0) == 1
    finally:
        gc.callbacks.pop()


def test_a_sampler_that_only_counts_goes_on_counting():
    sampler, twin = qmc.Sobol(1, scramble=False), qmc.Sobol(1, scramble=False)
    f = ad.jit(lambda x: x * sampler.random()[0, 0], "numpy")
    assert [f(1.0) for _ in range(4)] == twin.random(4)[:, 0].tolist()


UNKNOWN = {
    "globals": lambda x: x * globals()["RA" + "TE"],
    "eval": lambda x: x * eval("RATE"),
    "exec": lambda x: exec("RATE") or x,
    "sys.modules": lambda x: x * sys.modules[__name__].RATE,
    "import_module": lambda x: x * importlib.import_module(__name__).RATE,
    "f_globals": lambda x: x * sys._getframe().f_globals["RATE"],
    "time": lambda x: x * time.time(),
    "perf_counter": lambda x: x * clock(),
    "STAMP": lambda x: x * STAMP(),
    "now": lambda x: x * datetime.datetime.now().second,
    "today": lambda x: x * pd.Timestamp.today().second,
    "getsize": lambda x: x * os.path.getsize(__file__),
    "read_text": lambda x: x * len(Path(__file__).read_text()),
    "fromfile": lambda x: x * np.fromfile(__file__, np.uint8)[0],
    "loadtxt": lambda x: x * len(np.loadtxt(__file__, str, max_rows=1)),
    "read_csv": lambda x: x * pd.read_csv(__file__, nrows=0).size,
    "get_printoptions": lambda x: x * np.get_printoptions()["precision"],
}


@pytest.mark.parametrize("transform", ["jit", "to_source"])
@pytest.mark.parametrize("name", UNKNOWN)
def test_what_no_guard_can_see_is_refused_by_name(name, transform):
    with pytest.raises(ad.TraceError, match=f"(?s)`{name}`.*as an argument"):
        TRANSFORMS[transform](UNKNOWN[name])


def test_a_file_is_refused_whether_it_is_open_already_or_not(tmp_path):
    path = tmp_path / "rate"
    path.write_text("1\n2\n")

    def opening(x):
        with open(path) as file:
            return x * float(file.readline())

    with pytest.raises(ad.TraceError, match="`open`"):
        ad.jit(opening)(1.0)
    with path.open() as rates, pytest.raises(ad.TraceError, match="`rates`"):
        ad.jit(lambda x: x * float(next(rates)))(1.0)


def test_an_object_that_cannot_be_compared_is_refused_by_jit_and_run_by_the_others():
    database = sqlite3.connect(":memory:")

    def f(x):
        return x * database.execute("select 2").fetchone()[0]

    with pytest.raises(ad.TraceError, match=r"(?s)`database`.*custom_op"):
        ad.jit(f)(1.0)
    assert ad.jit(ad.custom_op(f, lambda g, out, x: (2 * g,)), "numpy")(1.0) == 2
    assert ad.vmap(f)(X).tolist() == [2, 4, 6]
    loop = ad.Loop([(lambda: ([f(1.0)], {}), 1)])
    assert (loop.run(1, [[]])[0][0].item(), loop.backend) == (2, "eager")
    database.close()


@pytest.mark.parametrize("where", ["rule", "loss"])
def test_the_learning_rate_is_never_taken_for_a_constant(where):
    class Descent(nn.SGD):
        def rule(self, gradients, lr, read):
            return super().rule(gradients, self.lr if where == "rule" else lr, read)

    def loss(output, target):
        return nn.mse(output, target) * (optimizer.lr if where == "loss" else 1)

    def weights(train):
        for optimizer.lr in (0.125, 0.125, 0.25):
            train([[1.0]], [[2.0]])
        return [p.data.tolist() for p in model.parameters()]

    def by_hand(x, y):
        optimizer.zero_grad()
        loss(model(x), y).backward()
        optimizer.step()

    model = nn.MLP([1, 1], init="zeros")
    optimizer = Descent(model.parameters())
    expected = weights(by_hand)
    model = nn.MLP([1, 1], init="zeros")
    optimizer = Descent(model.parameters())
    try:
        assert weights(nn.train_step(model, loss, optimizer, backend="numpy")) == expected
    except ad.TraceError as error:
        assert "lr" in str(error)


@pytest.mark.parametrize("factors", [[1, 2, 3], [1, 1, 2]])
@pytest.mark.parametrize("make", [iter, lambda factors: (k for k in factors), itertools.cycle])
def test_vmap_refuses_an_iterator_by_name(make, factors):
    it = make(factors)
    with pytest.raises(ad.TraceError, match="`it`"):
        ad.vmap(lambda v: v * next(it))(X)


@pytest.mark.parametrize(
    "read",
    [
        lambda v, seen: v * len(seen),
        lambda v, seen: v * (len(seen) // 3),
        lambda v, seen: v - seen[0],
        lambda v, seen: sum(seen),
        lambda v, seen: np.sin(v) if len(seen) < 3 else np.cos(v),
        lambda v, seen: (v * X)[len(seen) - 1 :][0],
    ],
)
def test_vmap_refuses_a_list_that_is_added_to_and_read(read):
    seen = []
    with pytest.raises(ad.TraceError, match="`seen`"):
        ad.vmap(lambda v: seen.append(v) or read(v, seen))(X)


def test_vmap_tells_parameters_of_equal_numbers_apart():
    weights = iter([ad.Value(1.0) for _ in X])
    with pytest.raises(ad.TraceError, match="`weights`"):
        ad.vmap(lambda v: v * next(weights))(X)


def test_vmap_refuses_a_clock_that_reaches_the_numbers_and_allows_one_that_does_not():
    with pytest.raises(ad.TraceError, match="`perf_counter`"):
        ad.vmap(lambda v: v * clock())(X)
    assert ad.vmap(lambda v: print(clock()) or v)(X).tolist() == X.tolist()


def test_vmap_allows_a_log_that_is_never_read():
    seen = []
    f = ad.vmap(ad.grad(lambda v: seen.append(v) or np.sum(np.where(v > 1, v * X, np.nan)[1:] ** 2)))
    assert f(X)[1:].tolist() == [52, 78]


def test_vmap_traces_a_function_that_fills_a_cache_only_twice(capsys):
    cache, w = {}, ad.Value(2.0)

    def f(v):
        print("traced")
        if not cache:
            cache.update(square=w * w, offset=ad.Value(1.0))
        return v * cache["square"] + cache["offset"]

    ad.vmap(f)(np.ones(100)).sum().backward()
    assert (w.grad, cache["offset"].grad, capsys.readouterr().out.count("traced")) == (400, 100, 2)


def test_vmap_notices_a_write_into_an_array_too_large_for_jit():
    counts = np.zeros(1_000_001)
    with pytest.raises(ad.TraceError, match="`counts`"):
        ad.vmap(lambda v: np.add.at(counts, -1, 1) or v * counts[-1])(X)


@dataclasses.dataclass(frozen=True, slots=True)
class Settings:
    rate: float = 2.0


class Colour(enum.IntEnum):
    RED = 2


class Pair(typing.NamedTuple):
    rate: float


class Model:
    """Most of which the traced function never uses."""

    def __init__(self):
        self.time, self.rate, self.steps, self.batches = 1.0, 2.0, [], iter(X)

    def eval(self):
        return self

    def save(self):
        Path("model").write_text(str(time.time()))


LOGGER, LOCK, MODEL, PAIR, SETTINGS = logging.getLogger(__name__), threading.Lock(), Model(), Pair(2.0), Settings()
ADAPTER, DIGIT, HALF = logging.LoggerAdapter(LOGGER), re.compile(r"\d"), fractions.Fraction(1, 2)


def locking(x):
    with LOCK:
        return 2 * x


def warning(x):
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")
        warnings.warn("Careful.", stacklevel=1)
        warnings.formatwarning("Careful.", UserWarning, __file__, 1)
    return x * scipy.linalg.det([[2.0]])


def asserting(x):
    assert x.ndim < 2  # which pytest rewrites into calls of its own
    return 2 * x


class Abstract(abc.ABC):
    __slots__ = ()

    def __getattr__(self, name):
        return 2.0

    @abc.abstractmethod
    def unused(self): ...


ANYTHING = type("Concrete", (Abstract,), {"unused": None, "__slots__": ()})()


def importing(x):
    import colorsys

    return x * 2 * colorsys.rgb_to_hsv(1, 1, 1)[2]


@pytest.mark.parametrize(
    "f",
    [
        locking,
        warning,
        importing,
        asserting,
        lambda x: x * getattr(ANYTHING, "rate", 0),
        lambda x: x * scipy.fft.fft([1, 1]).real[0],
        lambda x: LOGGER.warning("%s", os.path.join("a", "b")) or 2 * x,
        lambda x: ADAPTER.warning("Traced.") or 2 * x,
        lambda x: logging.getLogger("other").error("Traced.") or 2 * x,
        lambda x: print("Traced.", file=sys.stderr) or 2 * x,
        lambda x: x * dataclasses.replace(SETTINGS).rate,
        lambda x: x * dataclasses.asdict(Settings())["rate"],
        lambda x: x * Colour.RED.value * len(Colour),
        lambda x: x * PAIR._replace().rate * len(collections.namedtuple("One", "a")(1)),
        lambda x: functools.reduce(np.add, itertools.repeat(x, 2)),
        lambda x: typing.cast(typing.Optional[float], x) * 2,  # noqa: UP045
        lambda x: x * scipy.special.gamma(3) * np.exp(gammaln(1)),
        lambda x: x * 4 * scipy.stats.norm.cdf(0),
        lambda x: x * 4 * NORMAL.cdf(0),
        lambda x: x * np.r_[1, 2][1] * math.pi / np.pi,
        lambda x: x * float(DIGIT.search("a4")[0]) * float(HALF),
        lambda x: x * MODEL.eval().rate * MODEL.time,
    ],
)
def test_ordinary_code_is_traced_once(f, traces):
    compiled = ad.jit(f, "numpy")
    for step in range(3):
        assert compiled(1.0) == pytest.approx(2)
        MODEL.steps.append(step + np.random.rand())
        LOGGER.warning("Between the calls.")
    assert len(traces) == 1
    assert ad.vmap(f)(X) == pytest.approx(2 * X)
