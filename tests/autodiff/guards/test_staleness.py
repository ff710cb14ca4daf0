"""However a function reaches a number, a change to it is followed."""

import array
import collections
import itertools
import random
import sys
import types

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import autodiff as ad
import autodiff.numpy

RATE = 1.0


class Base:
    rate = 1.0


class Child(Base):
    pass


class Slotted:
    __slots__ = ("rate",)


class Scaling:
    def __mul__(self, x):
        return x * RATE


class Rates(dict):
    def scaled(self, x):
        return x * self.rate


def by_computed_name():
    box, name = Base(), "ra"
    box.rate = 1.0
    return lambda x: x * getattr(box, name + "te"), lambda: setattr(box, "rate", 2.0)


def absent_at_first():
    box = Base()
    return lambda x: x * getattr(box, "gain", 1.0), lambda: setattr(box, "gain", 2.0)


def in_a_slot():
    box = Slotted()
    box.rate = 1.0
    return lambda x: x * box.rate, lambda: setattr(box, "rate", 2.0)


def hiding_the_classs():
    box = Base()
    return lambda x: x * box.rate, lambda: setattr(box, "rate", 2.0)


def hiding_the_base_classs():
    kind = type("Grandchild", (Child,), {})
    box = kind()
    return lambda x: x * box.rate, lambda: setattr(kind, "rate", 2.0)


def as_a_default():
    def f(x, rate=1.0):
        return x * rate

    return f, lambda: setattr(f, "__defaults__", (2.0,))


def as_a_keyword_default():
    def f(x, *, rate=1.0):
        return x * rate

    return f, lambda: f.__kwdefaults__.update(rate=2.0)


def in_reloaded_code():
    def f(x):
        return x

    return f, lambda: setattr(f, "__code__", (lambda x: 2 * x).__code__)


def on_a_function():
    def f(x):
        return x * f.rate

    f.rate = 1.0
    return f, lambda: setattr(f, "rate", 2.0)


def in_a_module_imported_inside():
    def f(x):
        from settings_of_a_user import rate

        return x * rate

    return f, lambda: setattr(sys.modules["settings_of_a_user"], "rate", 2.0)


def behind_an_operator():
    scaling = Scaling()
    return lambda x: scaling * x, lambda: globals().update(RATE=2.0)


def on_a_subclass_of_dict():
    rates = Rates()
    rates.rate = 1.0
    return lambda x: rates.scaled(x), lambda: setattr(rates, "rate", 2.0)


def in_a_chain_map():
    rates = collections.ChainMap({"rate": 1.0})
    return lambda x: x * rates["rate"], lambda: rates.update(rate=2.0)


def in_a_dicts_order():
    rates = {"a": 1.0, "b": 2.0}
    return lambda x: x * next(iter(rates.values())), lambda: rates.update(a=rates.pop("a"))


def in_a_standard_array():
    rates = array.array("d", [1.0])
    return lambda x: x * rates[0], lambda: rates.__setitem__(0, 2.0)


def in_an_array_of_objects():
    boxes = np.array([types.SimpleNamespace(rate=1.0)])
    return lambda x: x * boxes[0].rate, lambda: setattr(boxes[0], "rate", 2.0)


def on_a_librarys_object():
    scaler = StandardScaler().fit([[1.0]])
    return lambda x: x * scaler.mean_[0], lambda: scaler.fit([[2.0]])


def in_a_mixed_table():
    table = pd.DataFrame({"rate": [1.0], "name": ["a"]})
    return lambda x: x * table["rate"].sum(), lambda: table.__setitem__("rate", [2.0])


def under_a_tables_heading():
    table = pd.DataFrame({"a": [1.0], "b": [2.0]})
    return lambda x: x * table["a"].sum(), lambda: setattr(table, "columns", ["b", "a"])


@pytest.mark.parametrize(
    "case",
    [
        *(by_computed_name, absent_at_first, in_a_slot, hiding_the_classs, hiding_the_base_classs, as_a_default),
        *(as_a_keyword_default, in_reloaded_code, on_a_function, in_a_module_imported_inside, behind_an_operator),
        *(on_a_subclass_of_dict, in_a_chain_map, in_a_dicts_order, in_a_standard_array, in_an_array_of_objects),
        *(on_a_librarys_object, in_a_mixed_table, under_a_tables_heading),
    ],
)
def test_a_changed_number_is_used_and_an_unchanged_one_is_not_traced_again(case, monkeypatch, traces):
    module = types.ModuleType("settings_of_a_user")
    module.rate = 1.0
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(globals(), "RATE", 1.0)
    f, double = case()
    compiled = ad.jit(lambda x: f(x), "numpy")
    assert (compiled(3.0), compiled(3.0), len(traces)) == (3, 3, 1)
    double()
    assert compiled(3.0) == 6


def counting_in_a_closure():
    calls = 0

    def f(x):
        nonlocal calls
        calls += 1
        return x * calls

    return f


def counting_in_an_array():
    calls = np.zeros(1)

    def f(x):
        calls[0] += 1
        return x * calls[0]

    return f


def counting_in_a_default(x, calls=[]):  # noqa: B006
    calls.append(1)
    return x * len(calls)


def popping():
    factors = [3, 2, 1]
    return lambda x: x * factors.pop()


def iterating():
    factors = itertools.count(1)
    return lambda x: x * next(factors)


@pytest.mark.parametrize(
    "make", [counting_in_a_closure, counting_in_an_array, lambda: counting_in_a_default, popping, iterating]
)
def test_a_function_that_changes_what_it_reads_gives_what_the_plain_one_would(make):
    f = ad.jit(make(), "numpy")
    assert [f(2.0) for _ in range(3)] == [2, 4, 6]


def test_a_tally_that_is_never_read_counts_each_call():
    traces, tally = 0, {"traces": 0}

    def f(x):
        nonlocal traces
        traces += 1
        tally["traces"] += 1
        return x

    compiled = ad.jit(f, "numpy")
    assert ([compiled(1.0) for _ in range(3)], traces, tally) == ([1, 1, 1], 3, {"traces": 3})


def test_a_function_that_sets_itself_up_settles(traces):
    cache = {}
    f = ad.jit(lambda x: x * cache.setdefault("rate", 2.0), "numpy")
    assert ([f(1.0) for _ in range(5)], len(traces)) == ([2] * 5, 2)


class Dice(random.Random):
    pass


@pytest.mark.parametrize("draw", [Dice(0).random, random.SystemRandom().random, np.random.PCG64(0).random_raw])
def test_any_kind_of_generator_is_noticed(draw):
    noise = ad.custom_op(lambda x: x + draw(), lambda g, out, x: (g,))
    for f in (lambda x: x + draw(), lambda x: x + noise(0.0)):
        with pytest.raises(ad.TraceError, match="random"):
            ad.jit(f, "numpy")(1.0)


BONUS = {7: 100}


@pytest.mark.parametrize(
    "f",
    [
        lambda n: n * n * n * 1.0,
        lambda n: n * 2**40,
        lambda n: 3 ** (n % 50),
        lambda n: BONUS.get(n, 0) + n,
        lambda n: 1.0 if n in {7, 9} else 0.0,
        lambda n: 1.0 if isinstance(n, int) else 0.0,
        lambda n: n.bit_length(),
    ],
)
def test_integers_stay_pythons_after_many_calls(f):
    numbers, compiled = [1, 2, 3, 4, 5, 6, 7, 49, 2**30], ad.jit(f, "numpy")
    assert list(map(compiled, numbers)) == list(map(f, numbers))


def test_an_integer_can_be_a_factor_in_one_setting_and_a_count_in_another():
    f = ad.jit(lambda x, n, adds: sum(x for _ in range(n)) if adds else x * n, "numpy")
    assert [f(1.0, n, adds) for adds in (False, True) for n in range(1, 8)] == [*range(1, 8)] * 2


def test_keywords_are_told_apart_from_each_other_and_from_positions():
    f = ad.jit(lambda a=0.0, b=0.0: a - b, "numpy")
    assert [f(1.0), f(b=1.0), f(1.0), f(a=1.0), f(b=1.0, a=3.0), f(1.0, 3.0)] == [1, -1, 1, 1, 2, -2]


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_a_loop_follows_a_variable_from_one_run_to_the_next(backend):
    rate, total = 1.0, ad.Value(0.0)
    loop = ad.Loop([(lambda: ([], {total: total + rate}), 3)], backend=backend)
    loop.run(1, [[]])
    rate = 10.0
    loop.run(1, [[]])
    assert (total.data, loop.backend) == (33, backend)


def test_a_loop_runs_a_function_that_counts_its_calls_as_it_is():
    f = counting_in_a_closure()
    ((found,),) = ad.Loop([(lambda: ([f(1.0)], {}), 3)]).run(1, [[]])
    assert np.diff(found).tolist() == [[1, 1]]


def test_an_attribute_is_not_taken_for_the_module_of_its_name(traces):
    box = types.SimpleNamespace(pytest=2.0)
    f = ad.jit(lambda x: x * box.pytest, "numpy")
    assert (f(1.0), f(2.0), len(traces)) == (2, 4, 1)


def test_a_draw_through_the_drop_in_namespace_is_refused():
    with pytest.raises(ad.TraceError, match="random"):
        ad.jit(lambda x: x + autodiff.numpy.random.normal())(1.0)
