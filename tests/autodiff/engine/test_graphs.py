"""Building graphs, sweeping them, changing what they were built from, and copying them."""

import copy
import gc
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, Value

both_kinds = pytest.mark.parametrize("kind", [Value, Tensor])
both_copies = pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])


def chain(x, length):
    for _ in range(length):
        x = x + 1
    return x


@pytest.mark.parametrize("backend", [None, "numpy", "native"])
def test_cs231n_sigmoid_circuit(backend):
    def circuit(w, x):
        return 1 / (1 + np.exp(-(w[0] * x[0] + w[1] * x[1] + w[2])))

    w, x = [2.0, -3.0, -3.0], [-1.0, -2.0]
    if backend:
        y, (by_w, by_x) = ad.jit(ad.value_and_grad(circuit, (0, 1)), backend=backend)(w, x)
    else:
        w, x = list(map(Value, w)), Tensor(x)
        output = circuit(w, x)
        output.backward()
        y, by_w, by_x = output.item(), [weight.grad for weight in w], x.grad
    s = 0.196611933241
    assert [y, *by_w, *by_x] == pytest.approx([0.731058578630, -s, -2 * s, s, 2 * s, -3 * s], abs=2e-12)


def test_a_chain_of_a_million_additions_is_swept_and_freed():
    x = Value(0.0)
    chain(x, 1_000_000).backward()
    assert x.grad == 1


@both_kinds
def test_shared_nodes_are_visited_once(kind):
    y = x = kind(1.0)
    for _ in range(50):
        y = y + y
    y.backward()
    assert x.grad == 2**50


@both_kinds
def test_leaves_accumulate_and_inner_nodes_hold_the_latest_pass(kind):
    x = kind(1.0)
    h = x * 3
    y = h * 5
    y.backward()
    y.backward()
    assert (x.grad, h.grad) == (30, 5)
    x.zero_grad()
    y.backward()
    (h * 7).backward()
    assert (x.grad, h.grad) == (36, 7)


def test_a_seed_weighs_the_outputs_and_stays_the_callers():
    x, seed = Tensor([1.0, 2.0]), np.array([3.0, 4.0])
    (x + 1).backward(seed)
    seed[:] = 0
    assert x.grad.tolist() == [3, 4]


def test_refilling_an_array_leaves_the_gradient_as_it_ran():
    c, i, start = np.array([1.0, 2.0]), np.array([0]), np.array([5.0, 6.0])
    x = Tensor(start)
    y = np.sum(x * c) + x[i].sum() + np.sum(x * x)
    c[:], i[0], start[:] = 9, 1, 0
    y.backward()
    assert x.grad.tolist() == [12, 14]


@both_kinds
def test_changing_data_leaves_the_gradient_as_it_ran(kind):
    x = kind(3.0)
    y = x * x
    x.data -= 2
    y.backward()
    assert (x.data, x.grad) == (1, 6)


@pytest.mark.parametrize("hold", [lambda data: data, lambda data: data[:1], memoryview])
def test_data_that_the_user_still_holds_stays_live_and_stays_out_of_the_graph(hold):
    x = Tensor([1.0, 2.0])
    held = hold(x.data)
    y = np.sum(x * x)
    x.data -= 1
    held[0] = 7.0
    y.backward()
    assert (x.tolist(), x.grad.tolist()) == ([7, 1], [2, 4])


def test_held_data_is_still_noticed_once_python_has_specialised_the_code():
    for _ in range(300):
        x = Tensor([1.0])
        held = x.data
        assert ad.value_of(x) is not held
        del held
        assert ad.value_of(x) is x.value


def test_reading_grad_gives_a_tensor_no_gradient_but_writing_into_it_does():
    x = Tensor([1.0, 2.0])
    assert (x.grad.tolist(), x.has_gradient) == ([0, 0], False)
    x.grad[0] = 1
    assert x.has_gradient
    x.zero_grad()
    (x * 0).sum().backward()
    assert (x.grad.tolist(), x.has_gradient) == ([0, 0], True)


def test_having_read_data_does_not_make_each_operation_copy_it():
    x = Tensor(np.ones((3, 3)))
    x.data[0, 0] = 2
    assert np.shares_memory(x.T.value, x.T.value)


def test_gradients_never_share_memory():
    a, b = Tensor([1.0]), Tensor([2.0])
    c = a + b
    c.sum().backward()
    a.grad[0] = 9
    kept = b.grad
    c.sum().backward()
    assert [a.grad[0], b.grad[0], c.grad[0], kept[0]] == [10, 2, 1, 1]


def test_writing_into_a_gradient_before_any_backward_pass_counts():
    x = Tensor([1.0, 2.0])
    x.grad[0] = 5
    x.sum().backward()
    assert x.grad.tolist() == [6, 1]


@pytest.mark.parametrize(
    "duplicate", [np.copy, np.positive, Tensor.copy, Tensor.detach, copy.copy, copy.deepcopy, lambda x: x.astype(float)]
)
def test_a_copy_keeps_its_numbers_when_the_original_is_updated(duplicate):
    w = Tensor([1.0])
    best = duplicate(w)
    with ad.no_grad():
        w -= 1
    w.data[0] -= 1
    assert (best.item(), w.item()) == (1, -1)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_inside_a_transform_keeps_its_gradient_and_its_batch(duplicate):
    assert ad.grad(lambda x: duplicate(x) * 2)(1.0) == 2
    assert ad.vmap(lambda x: duplicate(x) * 2)(np.array([1.0, 2.0])).tolist() == [2, 4]


@both_kinds
def test_a_dropped_graph_is_freed_without_the_garbage_collector(kind):
    gc.disable()
    try:
        y = ad.log_probability(ad.sigmoid(np.mean(kind(1.0) * np.ones(3))))
        y.backward()
        constant = weakref.ref(next(node for node in ad.engine.graph.ordered([y]) if node.shape).value)
        del y
        assert constant() is None
    finally:
        gc.enable()


@both_kinds
@both_copies
def test_a_deep_graph_is_copied_whole_and_goes_on_alone(kind, duplicate):
    x = kind(2.0, label="x")
    y = chain(ad.log_probability(ad.sigmoid(x - 2)), 2 * sys.getrecursionlimit())
    new_y, new_x = duplicate((y, x))
    (new_y + new_x * y.detach() * 0 + new_x).backward()
    assert (new_x.label, new_x.grad, x.grad) == ("x", 1.5, 0)


@both_copies
def test_what_a_transform_handed_back_can_be_copied(duplicate):
    w = Value(3.0)
    slope, w = duplicate((ad.grad(lambda x: w * x * x)(1.0), w))
    slope.backward()
    assert (float(slope), w.grad) == (6, 2)


@both_kinds
def test_no_grad_and_detach_cut_the_graph(kind):
    x = kind(3.0)
    with ad.no_grad():
        frozen = x * 2
    (x * frozen * x.detach() * ad.stop_gradient(x)).backward()
    assert x.grad == 54
    assert frozen.operands == ()


def test_no_grad_in_one_thread_leaves_the_others_alone():
    with ad.no_grad(), ThreadPoolExecutor(1) as pool:
        x = Value(3.0)
        pool.submit(lambda: (x * x).backward()).result()
    assert x.grad == 6


def test_threads_add_up_their_gradients():
    x, together = Tensor(np.ones(100_000)), threading.Barrier(4)

    def work(_):
        together.wait()
        for _ in range(25):
            x.sum().backward()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (x.grad == 100).all()


@both_kinds
def test_the_same_expression_gives_the_same_bits(kind):
    def gradient():
        x = kind(0.1)
        sum([x * 1e16, x * 0.3, x * -1e16, np.sin(x), x / 7]).backward()
        return float(x.grad)

    assert len({gradient() for _ in range(200)}) == 1


@pytest.mark.parametrize("f", [ad.sigmoid, ad.softmax, np.exp])
def test_a_probability_that_was_only_read_keeps_its_logits_and_one_that_was_changed_does_not(f):
    p = f(Tensor([-1000.0, 0.0]))
    assert p.data[0] == 0
    assert ad.log_probability(p).data[0] == -1000
    p.data[0] = 1
    assert ad.log_probability(p).data[0] == 0


@both_kinds
def test_a_probability_keeps_its_logits_and_still_gets_its_gradient(kind):
    z = kind(0.0)
    p = ad.sigmoid(z)
    (ad.log_probability(p) + 3 * ad.log_complement(p)).backward()
    assert (z.grad, p.grad) == (-1, -4)
    with ad.no_grad():
        assert ad.log_probability(ad.sigmoid(kind(-1000.0))).item() == -1000
