"""State in libraries' objects, in installed code and behind indirections is followed.

Each case gives a function, and something that changes its result.
"""

import argparse
import builtins
import collections
import configparser
import contextlib
import contextvars
import copy
import dataclasses
import enum
import functools
import importlib
import io
import json
import logging
import operator
import os
import queue
import random
import sys
import threading
import types
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.interpolate
import scipy.sparse
import scipy.spatial
import scipy.stats
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import autodiff as ad
import nn

CASES = []
RATE = 1.0


def case(make):
    CASES.append(make)
    return make


class Box:
    def __init__(self, rate=1.0):
        self.rate = rate

    def double(self):
        self.rate *= 2


def rate():
    return RATE


def double_the_global():
    globals()["RATE"] *= 2


@pytest.fixture(autouse=True)
def restored(monkeypatch):
    monkeypatch.setitem(globals(), "RATE", 1.0)
    monkeypatch.setenv("GLASSGRAD_RATE", "1")
    monkeypatch.setattr(sys, "argv", ["program", "1"])
    monkeypatch.setattr(builtins, "planted_rate", 1.0, raising=False)
    monkeypatch.setattr(np, "planted_rate", 1.0, raising=False)


@case
def a_sparse_matrix():
    matrix = scipy.sparse.csr_array(np.eye(2))
    return lambda x: x * (matrix @ np.ones(2))[0], lambda: matrix.data.fill(2)


@case
def a_sparse_matrix_of_keys():
    matrix = scipy.sparse.dok_array(np.eye(2))
    return lambda x: x * matrix[0, 0], lambda: matrix.__setitem__((0, 0), 2)


@case
def a_polynomial():
    p = np.polynomial.Polynomial([1.0, 1.0])
    return lambda x: x * p(1.0), lambda: p.coef.fill(2)


@case
def an_old_polynomial():
    p = np.poly1d([1.0, 1.0])
    return lambda x: x * p(1.0), lambda: p.coeffs.fill(2)


@case
def a_spline():
    spline = scipy.interpolate.CubicSpline([0, 1, 2], [1, 2, 5])
    return lambda x: x * spline(0.5), lambda: spline.c.fill(2)


@case
def a_tree_of_points():
    tree = scipy.spatial.KDTree([[1.0]])
    return lambda x: x * tree.query([0.0])[0], lambda: tree.__init__([[2.0]])


@case
def a_frozen_distribution():
    normal = scipy.stats.norm(scale=1.0)
    return lambda x: x * normal.pdf(0), lambda: normal.kwds.update(scale=2.0)


@case
def a_refitted_scaler():
    scaler = StandardScaler().fit([[0.0], [2.0]])
    return lambda x: x * scaler.transform([[3.0]])[0, 0], lambda: scaler.fit([[0.0], [4.0]])


@case
def a_librarys_bound_method():
    model = LinearRegression().fit([[0], [1]], [0, 1])
    predict = model.predict
    return lambda x: x * predict([[1]])[0], lambda: model.fit([[0], [1]], [0, 2])


@case
def a_function_in_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(lambda a: a * RATE)).fit(np.ones((1, 1)))
    return lambda x: x * pipeline.transform(np.ones((1, 1)))[0, 0], double_the_global


@case
def a_subclass_that_pickles_nothing():
    class Forgetful(BaseEstimator):
        def __getstate__(self):
            return {}

    model = Forgetful()
    model.rate = 1.0
    return lambda x: x * model.rate, lambda: setattr(model, "rate", 2.0)


@case
def a_config_parser():
    config = configparser.ConfigParser()
    config["a"] = {"rate": "1"}
    return lambda x: x * config.getfloat("a", "rate"), lambda: config.set("a", "rate", "2")


@case
def a_mask():
    masked = np.ma.array([1.0, 2.0], mask=[False, False])
    return lambda x: x * masked.sum(), lambda: masked.__setitem__(0, np.ma.masked)


@case
def a_series_labels():
    series = pd.Series([1.0, 2.0], ["a", "b"])
    return lambda x: x * series["a"], lambda: setattr(series, "index", ["b", "a"])


@case
def a_tables_notes():
    table = pd.DataFrame({"a": [1.0]})
    table.attrs["rate"] = 1.0
    return lambda x: x * table.attrs["rate"], lambda: table.attrs.update(rate=2.0)


@case
def an_attribute_that_a_table_does_not_pickle():
    table = pd.DataFrame({"a": [1.0]})
    table.rate = 1.0
    return lambda x: x * table.rate, lambda: setattr(table, "rate", 2.0)


@case
def a_variable_in_a_query():
    table = pd.DataFrame({"a": [1.0, 2.0, 3.0]})
    return lambda x: x * len(table.query("a > @RATE")), double_the_global


@case
def a_record_of_an_array():
    records = np.ones(1, [("rate", float)])
    record = records[0]
    return lambda x: x * record["rate"], lambda: records["rate"].fill(2)


@case
def a_memory_view():
    numbers = bytearray([1])
    view = memoryview(numbers)
    return lambda x: x * view[0], lambda: numbers.__setitem__(0, 2)


@case
def text_in_memory():
    text = io.StringIO("1")
    return lambda x: x * float(text.getvalue()), lambda: text.write("2")


@case
def an_event():
    event = threading.Event()
    return lambda x: x * (1 + event.is_set()), event.set


@case
def a_queue():
    waiting = queue.Queue()
    return lambda x: x * waiting.qsize(), lambda: waiting.put(1)


@case
def a_loggers_level():
    logger = logging.Logger("levels", 10)
    return lambda x: x * logger.level, lambda: logger.setLevel(20)


@case
def inside_vectorize():
    vectorized = np.vectorize(lambda a: a * RATE)
    return lambda x: x * vectorized(1.0), double_the_global


@case
def inside_frompyfunc():
    ufunc = np.frompyfunc(lambda a: a * RATE, 1, 1)
    return lambda x: x * ufunc(1.0), double_the_global


@case
def inside_a_cache():
    cached = functools.lru_cache(rate)
    return lambda x: x * cached(), lambda: (double_the_global(), cached.cache_clear())


@case
def a_cached_result():
    settings = functools.cache(lambda: Box())
    return lambda x: x * settings().rate, lambda: settings().double()


@case
def a_result_in_a_bounded_cache():
    settings = functools.lru_cache(lambda: {"rate": 1.0})
    return lambda x: x * settings()["rate"], lambda: settings().update(rate=2.0)


@case
def inside_single_dispatch():
    dispatching = functools.singledispatch(lambda a: 1.0)
    return lambda x: x * dispatching(1), lambda: dispatching.register(int, lambda a: 2.0)


@case
def inside_a_context_manager():
    @contextlib.contextmanager
    def rated():
        yield RATE

    def f(x):
        with rated() as factor:
            return x * factor

    return f, double_the_global


@case
def inside_a_custom_pullback():
    op = ad.custom_op(lambda x: x, lambda g, out, x: (g * RATE,))
    return ad.grad(lambda x: op(x)), double_the_global


@case
def inside_another_compiled_function():
    inner = ad.jit(lambda x: x * RATE, "numpy")
    return lambda x: inner(x), double_the_global


@case
def a_partials_keyword():
    scaled = functools.partial(lambda x, by: x * by, by=1.0)
    return scaled, lambda: scaled.keywords.update(by=2.0)


@case
def the_environment():
    return lambda x: x * float(os.environ["GLASSGRAD_RATE"]), lambda: os.environ.update(GLASSGRAD_RATE="2")


@case
def the_environment_through_a_function():
    return lambda x: x * float(os.getenv("GLASSGRAD_RATE")), lambda: os.environ.update(GLASSGRAD_RATE="2")


@case
def the_command_line():
    return lambda x: x * float(sys.argv[1]), lambda: sys.argv.__setitem__(1, "2")


@case
def planted_among_the_builtins():
    return lambda x: x * planted_rate, lambda: setattr(builtins, "planted_rate", 2.0)  # noqa: F821


@case
def planted_in_numpy():
    return lambda x: x * np.planted_rate, lambda: setattr(np, "planted_rate", 2.0)


@case
def a_builtin_hidden_later():
    scope = {}
    return eval("lambda x: x * round(1.4)", scope), lambda: scope.update(round=float)


def through(wrap, read):
    rates = {"rate": 1.0}
    wrapped = wrap(rates)
    return lambda x: x * read(wrapped), lambda: rates.update(rate=2.0)


@case
def a_dicts_values():
    return through(dict.values, sum)


@case
def a_dicts_items():
    return through(dict.items, lambda items: dict(items)["rate"])


@case
def a_mapping_proxy():
    return through(types.MappingProxyType, operator.itemgetter("rate"))


@case
def a_bound_get():
    return through(lambda rates: rates.get, lambda get: get("rate"))


@case
def a_bound_special_method():
    rates = [1.0]
    length = rates.__len__
    return lambda x: x * length(), lambda: rates.append(1)


@case
def a_default_factory():
    rates = collections.defaultdict(rate)
    return lambda x: x * rates.default_factory(), double_the_global


@case
def a_counter():
    counts = collections.Counter("a")
    return lambda x: x * counts["a"], lambda: counts.update("a")


@case
def an_ordered_dicts_order():
    rates = collections.OrderedDict(a=1.0, b=2.0)
    return lambda x: x * next(iter(rates.values())), lambda: rates.move_to_end("a")


@case
def a_key():
    box = Box()
    table = {box: None}
    return lambda x: x * next(iter(table)).rate, box.double


def in_a_box(wrap, read):
    box = Box()
    wrapped = wrap(box)
    return lambda x: x * read(wrapped), box.double


@case
def a_weak_reference():
    return in_a_box(weakref.ref, lambda reference: reference().rate)


@case
def a_weak_proxy():
    return in_a_box(weakref.proxy, lambda proxy: proxy.rate)


@case
def a_weak_dict():
    return in_a_box(lambda box: weakref.WeakValueDictionary(a=box), lambda boxes: boxes["a"].rate)


@case
def a_named_tuple():
    return in_a_box(collections.namedtuple("Holder", "box"), lambda holder: holder.box.rate)


@case
def a_slice():
    return in_a_box(slice, lambda holder: holder.stop.rate)


@case
def an_attribute_getter():
    return in_a_box(lambda box: box, operator.attrgetter("rate"))


@case
def a_format():
    return in_a_box(lambda box: box, lambda box: float("{0.rate}".format(box)))  # noqa: UP030, UP032


@case
def all_the_attributes():
    return in_a_box(lambda box: box, lambda box: sum(json.loads(json.dumps(vars(box))).values()))


@case
def a_copy():
    return in_a_box(lambda box: box, lambda box: copy.deepcopy(box).rate)


@case
def a_match_by_keyword():
    def read(box):
        match box:
            case Box(rate=found):
                return found

    return in_a_box(lambda box: box, read)


@case
def a_match_by_position():
    kind = type("Matched", (), {"__match_args__": ("gain",)})
    box = kind()
    box.gain = 1.0

    def f(x):
        match box:
            case kind(found):
                return x * found

    return f, lambda: setattr(box, "gain", 2.0)


@case
def a_context_variable():
    variable = contextvars.ContextVar("rate", default=1.0)
    return lambda x: x * variable.get(), lambda: variable.set(2.0)


@case
def a_threads_own():
    local = threading.local()
    local.rate = 1.0
    return lambda x: x * local.rate, lambda: setattr(local, "rate", 2.0)


@case
def through_super():
    class Parent:
        n = 1.0

    class Child(Parent):
        n = 5.0

        def __call__(self, x):
            return x * super().n

    return Child(), lambda: setattr(Parent, "n", 2.0)


@case
def new_keyword_defaults():
    def f(x, *, rate=1.0):
        return x * rate

    return f, lambda: setattr(f, "__kwdefaults__", {"rate": 2.0})


@case
def another_class():
    box = type("One", (), {"gain": 1.0})()
    return lambda x: x * box.gain, lambda: setattr(box, "__class__", type("Two", (), {"gain": 2.0}))


@case
def another_dict_of_attributes():
    box = Box()
    return lambda x: x * box.rate, lambda: setattr(box, "__dict__", {"rate": 2.0})


@case
def a_metaclass():
    meta = type("Meta", (type,), {"gain": 1.0})
    kind = meta("Kind", (), {})
    return lambda x: x * kind.gain, lambda: setattr(meta, "gain", 2.0)


@case
def a_special_method_added_later():
    kind = type("Kind", (), {})
    box = kind()
    return lambda x: x * (1 + bool(box)), lambda: setattr(kind, "__bool__", lambda self: False)


@case
def a_descriptor():
    class Rated:
        def __get__(self, owner, kind):
            return RATE

    box = type("Kind", (), {"gain": Rated()})()
    return lambda x: x * box.gain, double_the_global


@case
def a_cached_property():
    class Lazy:
        @functools.cached_property
        def gain(self):
            return RATE

    box = Lazy()
    return lambda x: x * box.gain, lambda: (double_the_global(), delattr(box, "gain"))


@case
def a_fallback_for_attributes():
    class Forwarding:
        def __getattr__(self, name):
            return RATE

    box = Forwarding()
    return lambda x: x * box.gain, double_the_global


@case
def a_constructor():
    class Made:
        def __init__(self):
            self.gain = RATE

    return lambda x: x * Made().gain, double_the_global


@case
def a_dataclasss_factory():
    @dataclasses.dataclass
    class Made:
        gain: float = dataclasses.field(default_factory=rate)

    return lambda x: x * Made().gain, double_the_global


@case
def a_dataclass_as_text():
    box = dataclasses.make_dataclass("Shown", ["gain"], eq=False)(1.0)
    return lambda x: x * len(f"{box}"), lambda: setattr(box, "gain", 1.25)


@case
def an_enums_value():
    kind = enum.Enum("Kind", {"A": [1.0]})
    return lambda x: x * kind["A"].value[0], lambda: kind.A.value.__setitem__(0, 2.0)


@case
def parsed_options():
    options = argparse.Namespace(rate=1.0)
    return lambda x: x * options.rate, lambda: setattr(options, "rate", 2.0)


@case
def an_empty_slot():
    box = type("Slotted", (), {"__slots__": ("gain",)})()
    return lambda x: x * getattr(box, "gain", 1.0), lambda: setattr(box, "gain", 2.0)


@case
def a_computed_name_that_is_added():
    box, name = Box(), "ga"
    return lambda x: x * getattr(box, name + "in", 1.0), lambda: setattr(box, "gain", 2.0)


@case
def a_copied_generator():
    rng = random.Random(0)
    return lambda x: x * len(str(rng.getstate())), lambda: rng.seed(1)


@case
def an_optimizers_setting():
    optimizer = nn.SGD([ad.Value(1.0)], momentum=0.25)
    return lambda x: x * optimizer.momentum, lambda: setattr(optimizer, "momentum", 0.5)


@pytest.mark.parametrize("make", CASES)
def test_jit_follows_a_change_and_does_not_trace_again_without_one(make, traces):
    f, change = make()
    compiled = ad.jit(f, "numpy")
    first, _, count = compiled(3.0), compiled(3.0), len(traces)
    assert (compiled(3.0), len(traces)) == (first, count)
    assert first == pytest.approx(f(3.0))
    change()
    expected = f(3.0)
    assert expected != first
    assert compiled(3.0) == pytest.approx(expected)


@pytest.mark.parametrize("make", CASES)
def test_a_loop_follows_a_change_and_stays_compiled(make):
    f, change = make()
    loop = ad.Loop([(lambda x: ([f(x)], {}), 1)], backend="numpy")
    for _ in range(2):
        ((found,),) = loop.run(1, [[np.full((1, 1), 3.0)]])
        assert (found.item(), loop.backend) == (pytest.approx(f(3.0)), "numpy")
        change()


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The name of a package among the installed ones, which has not been imported yet."""
    folder = tmp_path / "site-packages" / "their_losses"
    folder.mkdir(parents=True)
    (folder / "settings.py").write_text("weight = 1.0\ncalls = 0\n")
    (folder / "__init__.py").write_text(
        "def loss(output, target):\n"
        "    from . import settings\n"
        "    return settings.weight * ((output - target) ** 2).mean()\n"
        "def counted(x):\n"
        "    from . import settings\n"
        "    settings.calls += 1\n"
        "    return x * settings.calls\n"
    )
    monkeypatch.syspath_prepend(folder.parent)
    yield importlib.import_module(folder.name)
    del sys.modules["their_losses"], sys.modules["their_losses.settings"]


def test_an_installed_modules_attribute_is_followed(installed):
    settings = importlib.import_module("their_losses.settings")
    f = ad.jit(lambda x: x * installed.settings.weight, "numpy")
    assert f(1.0) == 1
    settings.weight = 2.0
    assert f(1.0) == 2


def test_an_installed_loss_is_followed_by_a_training_step(installed):
    model = nn.MLP([1, 1], init="zeros")
    step = nn.train_step(model, installed.loss, nn.SGD(model.parameters(), lr=0), backend="numpy")
    assert [step([[1.0]], [[2.0]]) for _ in range(3)] == [4, 4, 4]
    installed.settings.weight = 2.0
    assert step([[1.0]], [[2.0]]) == 8


def test_a_count_in_a_module_that_the_first_call_imports_goes_on(installed):
    f = ad.jit(installed.counted, "numpy")
    assert [f(1.0) for _ in range(3)] == [1, 2, 3]


def test_a_method_that_is_set_on_our_own_optimizer_is_used():
    model = nn.MLP([1, 1], init="zeros")
    optimizer = nn.SGD(model.parameters(), lr=0.125)
    step = nn.train_step(model, "mse", optimizer, backend="numpy")
    step([[1.0]], [[2.0]])
    optimizer.rule = lambda gradients, lr, read: {}
    assert step([[1.0]], [[2.0]]) == step([[1.0]], [[2.0]])


@pytest.mark.parametrize("dropout", [0, 0.5])
def test_our_own_step_is_traced_once_and_never_under_a_profiler(dropout, traces, monkeypatch):
    monkeypatch.setattr(sys, "setprofile", None)
    step = nn.train_step(nn.MLP([1, 2, 1], dropout=dropout), backend="numpy")
    for _ in range(3):
        step([[1.0]], [[2.0]])
    assert len(traces) == 1


def test_each_thread_gets_its_own_number():
    local, found = threading.local(), []
    f = ad.jit(lambda x: x * local.rate, "numpy")
    for rate in (1.0, 2.0):
        thread = threading.Thread(target=lambda rate=rate: (setattr(local, "rate", rate), found.append(f(1.0))))
        thread.start()
        thread.join()
    assert found == [1, 2]
