"""Compiled code among users' own primitives, huge programs, threads and Ctrl-C."""

import itertools
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autodiff as ad
import nn
from autodiff.engine.primitive import PRIMITIVES, Primitive, elementwise

X = np.array([[1.0, 2.0], [3.0, -4.0]])
every_backend = pytest.mark.parametrize("backend", ["native", "numpy"])


@every_backend
@pytest.mark.parametrize("name", ["tanh", "identity", "stop_gradient", "copy", "astype", "multiply"])
def test_a_users_primitive_is_not_taken_for_ours(backend, name):
    theirs = Primitive(name, lambda x: x > 1.5, kind="elementwise", symbol="-")
    assert ad.jit(theirs, backend)(X).tolist() == (X > 1.5).tolist()


@every_backend
@pytest.mark.parametrize("name", ["sum", "product"])
def test_a_users_reduction_is_not_taken_for_ours(backend, name):
    theirs = Primitive(name, np.prod, kind="reduction")
    assert ad.jit(lambda x: theirs(x, axis=(0,), keepdims=False), backend)(X).tolist() == [3, -8]


def defined_by(source):
    scope = {}
    exec(source, scope)
    return next(x for name, x in scope.items() if callable(x) and name[0] != "_")


def test_the_source_of_an_operation_that_numpy_lacks_runs(monkeypatch):
    monkeypatch.setattr("autodiff.engine.primitive.PRIMITIVES", dict(PRIMITIVES))
    softsign = elementwise("softsign", lambda x: x / (1 + np.abs(x)), lambda g, out, x: g / (1 + abs(x)) ** 2)
    assert defined_by(ad.to_source(lambda x: softsign(x), X))(X).tolist() == (X / (1 + abs(X))).tolist()
    opaque = elementwise("opaque", np.vectorize(float))
    assert defined_by(ad.to_source(lambda x: opaque(x), X))(X, opaque=np.negative).tolist() == (-X).tolist()


def test_two_operations_with_one_name_stay_two():
    double, triple = (ad.custom_op(lambda x, k=k: k * x, lambda g, out, x, k=k: (k * g,), "times") for k in (2, 3))
    f = defined_by(ad.to_source(lambda x: triple(x) - double(x), X))
    assert f(X, times=triple, times_2=double).tolist() == X.tolist()
    x = ad.Value(1.0)
    assert ad.formula(triple(x) - double(x)) != 0


def long_loop(x):
    for _ in range(200):
        x = np.sin(x) + 0.125
    return np.sum(x)


def test_a_program_too_large_for_llvm_runs_through_numpy(monkeypatch):
    monkeypatch.setattr("autodiff.compiler.native.llvm.MOST_LINES", 500)
    monkeypatch.setattr("autodiff.compiler.native.machine.MachineCode", lambda text: pytest.fail("LLVM was called"))
    np.testing.assert_allclose(ad.jit(ad.grad(long_loop))(X), ad.grad(long_loop)(X), rtol=1e-12)


def test_a_long_program_fits_a_small_stack():
    """In a process of its own, which an overflow would end."""
    code = """
import threading, numpy as np, autodiff as ad
def f(x):
    for _ in range(1500):
        x = x + 0.01 * np.tanh(x) * x[::-1]
    return np.sum(x)
x, compiled = np.linspace(-0.1, 0.1, 100), ad.jit(ad.grad(f))
compiled(x)
threading.stack_size(512 * 1024)
threading.Thread(target=lambda: print(np.allclose(compiled(x), ad.grad(f)(x)))).start()
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "True\n"


@pytest.mark.parametrize("transform", [ad.jit, ad.vmap])
def test_a_trace_past_the_limit_is_refused_as_it_gets_there(transform, monkeypatch):
    def endless(x):
        while True:
            x = x + 1

    monkeypatch.setattr("autodiff.engine.traces.MOST_TRACED", 1000)
    with pytest.raises(ad.LimitError, match="1,000 operations"):
        transform(endless)(X)


@pytest.mark.parametrize("transform", [ad.jit, lambda f: ad.jit(f, "numpy"), ad.vmap, lambda f: ad.jit(ad.vmap(f))])
def test_a_check_holds_on_every_call_though_no_result_needs_it(transform):
    def f(x):
        ad.forbid(lambda x: x < 0, x, "{} is negative.")
        return 2 * x

    transformed = transform(f)
    assert transformed(abs(X)).tolist() == (2 * abs(X)).tolist()
    with pytest.raises(ValueError, match=r"^-4.0 is negative"):
        transformed(X)


def counting(backend, sizes, dtype=float):
    """A step that adds 1 to each weight, as it does to the optimizer's count."""
    model = nn.MLP(sizes, "linear", init="zeros", dtype=dtype)
    optimizer = nn.SGD(model.parameters(), lr=1)

    def loss(output, target):
        return 0 * np.sum(output) - sum(np.sum(p) for p in model.parameters())

    def steps_taken():
        return {optimizer.count.data, *np.concatenate([p.data for p in model.parameters()], axis=None).tolist()}

    return [nn.train_step(model, loss, optimizer, backend=backend) for _ in range(2)], steps_taken


@every_backend
def test_threads_that_share_a_model_lose_no_step(backend):
    steps, steps_taken = counting(backend, [2, 30, 1])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda i: [steps[i % 2](X, X[:, 0]) for _ in range(500)], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert steps_taken() == {2000}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timer that signals")
@pytest.mark.parametrize(
    ("backend", "sizes", "rows"), [("native", [2, 3, 1], 2), ("numpy", [2, 3, 1], 2), ("native", [2, 200, 200, 1], 64)]
)
def test_ctrl_c_leaves_a_step_taken_whole_or_not_at_all(backend, sizes, rows):
    (step, _), steps_taken = counting(backend, sizes)
    x = np.zeros((rows, 2))
    step(x, x[:, 0])
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.linspace(1e-4, 1e-3, 60):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in itertools.count():
                    step(x, x[:, 0])
            assert len(steps_taken()) == 1
    finally:
        signal.signal(signal.SIGALRM, handler)


@every_backend
def test_a_loop_takes_swapped_bytes(backend):
    total, swapped = ad.Value(0.0), X.astype(">f8")
    ad.Loop([(lambda table, x: ([], {total: total + table[0, 1] * x}), 2)], [swapped], backend).run(2, [[swapped]])
    assert total.data == 2 * X.sum()
