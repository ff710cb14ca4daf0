"""Writing into arrays: what NumPy would do, with its gradient, or a refusal that names the fix."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import autodiff as ad
import autodiff.numpy as anp
import nn
from autodiff import ShapeError, Tensor, TraceError, UnsupportedError, Value
from autodiff.engine.graph import ordered

X = np.array([[0.3, -1.2, 0.8], [1.5, 0.4, -0.6], [0.9, 2.0, 1.1]])


def halved_by_a_helper(x):
    def step(u):
        u *= 0.5

    step(u := x.copy())
    return u * x


def rows_normalised(x):
    m = np.exp(x)
    for row in m:
        row /= row.sum()
    return m


def softmax_as_students_write_it(scores):
    scores -= scores.max(axis=1, keepdims=True)
    p = np.exp(scores)
    p /= p.sum(axis=1, keepdims=True)
    p[np.arange(3), [2, 0, 1]] -= 1
    return p


def masks(x):
    x[x < 0] = 0.1
    x[:, x[0] > 0.5] = x[1, 0]
    x[x[:, 0] > 1] = x[2] ** 2
    x[..., x[2] > 1.7, None] = 3.0
    return x


def by_a_computed_index(x):
    order = np.argsort(x[0])
    x[np.argmax(x[:, 0]), 1] = x[0, 0] ** 2
    x[2, order // 2] = np.sin(x[1])  # with a repeat
    np.add.at(x[0], order // 2, x[1])
    np.multiply.at(x[1], order // 2, x[2])
    return x


def through_rows_chosen_by_the_numbers(x):
    pivot = np.argmax(x[:, 0])
    x[pivot][0] *= 2
    row, before = x.T[np.argmin(x[1]), ::-1], x[pivot].reshape(3, 1)
    row += np.sin(x[0])
    for i in anp.arange(2):
        x[i][2] = before[i, 0] ** 2
    y = x[::-1].copy().T
    y[[0, pivot]] = y[[pivot, 0]]
    np.put_along_axis(y, np.argmax(y, 1, keepdims=True), x[:, :1], 1)
    return y + row


def in_a_large_fortran_array(x):
    a = anp.ones((17, 17), order="F")
    a[0, :3] = x[0]
    column = anp.ascontiguousarray(a[0])
    a += x[1, 1]
    a.reshape(-1)[:] = 0  # a copy, as is the column
    column *= x[2, 2]
    a.T.reshape(-1)[1] = column[1]
    return a[:3, :3]


def in_the_order_asked_for(x):
    made = [np.zeros_like(x.T, order="C"), np.copy(x.T, order="C"), x.astype(float, order="F"), np.sin(x.T, order="C")]
    for a in (*made, x.conj(), np.diff(x, 0), np.linalg.matrix_power(x, 1)):
        a.ravel()[1] += x[2, 2]
    return sum(made) + x


def cholesky_in_place(x):
    a = x @ x.T + 3 * np.eye(3)
    for i in range(3):
        for j in range(i):
            a[i, j] -= a[i, :j] @ a[j, :j]
            a[i, j] /= a[j, j]
        a[i, i] = np.sqrt(a[i, i] - a[i, :i] @ a[i, :i])
    return a


def stencil(x):
    u, v = anp.zeros((5, 5)), anp.empty((5, 5))
    u[1:-1, 1:-1] = x
    for _ in range(3):
        v[:] = u
        v[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) ** 2
        u, v = v, u
    return u


def recurrence_in_a_large_array(x):
    out = anp.zeros((20, 20))
    flat, column = out.ravel(), out.T[3]
    for i in range(1, 12):
        out[i][3] = np.tanh(column[i - 1] + x[i % 3, 1]) + flat[20 * i - 17] * out[[i - 1, i - 1], 3].sum() / 9
        out[i, 4:7] += x[0] * out[i - 1, 3:6]
    return out[:12, 2:8]


def with_out(x):
    y = np.zeros_like(x)
    np.divide(x, x - x[0], out=y, where=x != x[0])
    np.matmul(x, y, x)
    np.sum(x, axis=0, out=y[1])
    np.clip(y, -1, 2, out=y)
    np.exp(np.ones(3), out=y[2])
    return y


def with_numpys_writers(x):
    y = x * x
    np.fill_diagonal(y, x[0, :2])
    np.put(y, [1, 5], x[1, :2])
    np.putmask(y, np.eye(3, k=-1, dtype=bool), x.T)
    np.put_along_axis(y, np.array([[2], [2], [0]]), x[:, :1], axis=1)
    np.einsum("ii->i", y)[1] *= 3
    y[0].sort()
    x[1].fill(y[2, 2])
    y @= x
    y **= 2
    return y


def swapped_and_shifted(x):
    x[[0, 1]] = x[[1, 0]]
    x[0, 0], x[0, 1] = x[0, 1], x[0, 0]
    x[1], x[2] = x[2], x[1]  # views: the second row is lost, as in NumPy
    x[1:] += x[:-1]
    return x


def from_lists(x):
    m = anp.array([[x[0, 0], 1], [x[1, 1] ** 2, x[2, 0]]])
    m[0] = [x[0, 1], 2]
    same, other = anp.asarray(m), anp.array(m)
    same *= 2
    other += anp.full((2, 2), x[0, 2]) + anp.eye(2)
    return m * other


def a_sum_that_starts_as_a_number(x):
    total = before = 0.0 * x[0, 0]
    for row in x:
        total += row @ row
    held = alias = anp.zeros(())
    alias += total
    return held + before


KERNELS = [
    *(halved_by_a_helper, rows_normalised, softmax_as_students_write_it, masks, by_a_computed_index, cholesky_in_place),
    *(stencil, recurrence_in_a_large_array, with_out, with_numpys_writers, swapped_and_shifted, from_lists),
    *(a_sum_that_starts_as_a_number, through_rows_chosen_by_the_numbers, in_a_large_fortran_array),
    in_the_order_asked_for,
]
every_kernel = pytest.mark.parametrize("kernel", KERNELS)


def differences(f, x, step=1e-6):
    nudges = step * np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([(f(x + nudge) - f(x - nudge)) / (2 * step) for nudge in nudges], x.shape)


@every_kernel
@pytest.mark.parametrize("backend", [None, "numpy", "native"])
def test_values_and_gradients(kernel, backend):
    def f(x):
        return np.sum(np.sin(kernel(x)))

    both = ad.jit(ad.value_and_grad(f), backend) if backend else ad.value_and_grad(f)
    for x in (X, 1.1 * X.T.copy()):
        given = x.copy()
        value, gradient = both(given)
        assert value == pytest.approx(f(x.copy()), 1e-12)
        np.testing.assert_allclose(gradient, differences(f, x), 1e-5, 1e-6)
        np.testing.assert_array_equal(given, x)


@every_kernel
def test_the_checker_agrees_at_two_orders(kernel):
    assert ad.gradcheck(kernel, X, order=2).right == X.size


@every_kernel
def test_batches(kernel):
    batch = np.array([X, 1.1 * X.T])
    expected = [kernel(x.copy()) for x in batch]
    for batched in (ad.vmap(kernel), ad.jit(ad.vmap(kernel))):
        np.testing.assert_allclose(batched(batch), expected, 1e-12)
    np.testing.assert_array_equal(batch[0], X)


@every_kernel
@np.errstate(all="ignore")  # it computes the entries that where= leaves out, too
def test_the_printed_source_does_the_same(kernel):
    scope = {}
    exec(ad.to_source(kernel, X), scope)
    ours, theirs = 1.1 * X, 1.1 * X
    np.testing.assert_allclose(scope[kernel.__name__](ours), kernel(theirs), 1e-12)
    np.testing.assert_allclose(ours, theirs, 1e-12)


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize("key", [0, slice(1), [0, 0], np.s_[..., 0]])
def test_an_overwritten_entry_contributes_nothing_whatever_its_slope(size, key):
    def f(x):
        y = np.sqrt(x)
        y[key] = 5
        y[1] = y[2]
        return y.sum()

    x = np.array([0.0, 0.0, *[4.0] * (size - 2)])
    for gradient in (ad.grad(f), ad.jit(ad.grad(f))):
        assert gradient(x)[:3].tolist() == [0, 0, 0.5]


def test_what_was_computed_before_a_write_keeps_its_numbers_and_its_gradient():
    x = Tensor(np.arange(1000.0))
    y = x.copy()
    y[0] = 7
    before, kept = np.sum(y * y), y.copy()
    for i in range(2500):  # past the length of one log
        y[i % 1000] = -1
    for _ in range(2):
        x.zero_grad()
        before.backward()
        assert x.grad[:3].tolist() == [0, 2, 4]
    assert (kept.data[:2].tolist(), set(y.tolist())) == ([7, 1], {-1})


def test_filling_an_array_keeps_no_copy_of_it_for_each_entry():
    x = Tensor(np.ones(3000))
    out = np.zeros_like(x)
    for i in range(1, 3000):
        out[i] = out[i - 1] / 2 + x[i]
    out[-1].backward()
    held = [item for node in ordered([out]) for item in (*node.seen, node.gradient, getattr(node.gradient, "rest", 0))]
    assert len({id(item) for item in held if type(item) is np.ndarray and item.size == 3000}) < 10
    assert x.grad[-3:].tolist() == [0.25, 0.5, 1]


def test_a_written_graph_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        y = Tensor(np.ones(1000)) * 2
        first, view = weakref.ref(y.value), y[1:]
        y[0] = y[1] * view[2]
        view += 1
        y.sum().backward()
        del y, view
        assert first() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_written_graph_can_be_copied(duplicate):
    x = Tensor(np.ones(1000))
    y = x * 1
    for i in range(3):
        y[i] = y[i + 1] * 3
    new_x, new_y = duplicate((x, y))
    new_y[0] = 0
    new_y.sum().backward()
    assert (new_x.grad[:5].tolist(), y.data[0]) == ([0, 0, 3, 4, 1], 3)


@pytest.mark.parametrize("model", [nn.MLP([2, 1], seed=0), nn.ScalarMLP([2, 1], seed=0)])
def test_a_parameter_is_updated_under_no_grad_and_nowhere_else(model):
    np.sum(model([1.0, 2.0])).backward()
    for p in model.parameters():
        expected = p.data - 0.5 * p.grad
        with pytest.raises(UnsupportedError, match=r"with ad\.no_grad"):
            p -= 0.5 * p.grad
        with ad.no_grad():
            alias = p
            alias -= 0.5 * p.grad
        assert np.array_equal(p.data, expected) and p.primitive is None and p.has_gradient


@pytest.mark.parametrize("write", [lambda w: w.fill(0), lambda w: w[:1].__imul__(2), lambda w: np.exp(w, out=w)])
def test_any_write_into_a_parameter_is_refused_and_changes_nothing(write):
    w = Tensor([1.0, 2.0])
    with pytest.raises(UnsupportedError, match="no_grad"):
        write(w)
    assert w.tolist() == [1, 2]


@pytest.mark.parametrize("start", [0, Value(0.0), Tensor(0.0)])
def test_a_running_total_goes_on_working(start):
    x, total = Value(3.0), start
    for _ in range(2):
        total += x * x
    total.backward()
    assert (total.item(), x.grad, ad.value_of(start)) == (18, 12, 0)


@pytest.mark.parametrize("numbers", [2.0, [2.0, 2.0]])
def test_a_frozen_tensor_changes_under_no_grad_for_compiled_code_too(numbers):
    frozen = p = Tensor(numbers, requires_grad=False)
    scaled = ad.jit(lambda x: np.mean(x * frozen))
    assert scaled(1.0) == 2
    with ad.no_grad():
        p *= 0.5
    assert (np.mean(frozen.data), scaled(1.0)) == (1, 1)


def test_compiled_code_follows_a_tensor_and_its_views_through_writes():
    table, w = Tensor([1.0, 2.0], requires_grad=False), Tensor([5.0])
    tail = table[1:]
    f = ad.jit(lambda x: x * table[0] + tail[0])
    assert f(1.0) == 3
    table += 1
    assert f(1.0) == 5
    table[:1] = w
    f(2.0).backward()
    assert w.grad.tolist() == [2]


@pytest.mark.parametrize(
    "write",
    [
        lambda y, x: y.__setitem__(0, x[1]),
        lambda y, x: y.__setitem__(y < 4, x[1]),
        lambda y, x: np.copyto(y, x[1], where=[True, False]),
        lambda y, x: y[:1].__isub__(1),
    ],
)
def test_a_write_under_no_grad_leaves_the_other_entries_their_gradient(write):
    x = Tensor([1.0, 2.0])
    y = x * 3
    with ad.no_grad():
        write(y, x)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([2, 6], [0, 3])


def under_no_grad(w):
    with ad.no_grad():
        w -= 1


def through_data(w):
    w.data -= 1


def by_a_compiled_step(w):
    step = ad.jit(lambda: (0.0, {w: w - 0.5}), updates=True)
    step(), step()


@pytest.mark.parametrize("view", [lambda w: w[1], lambda w: w.T[:, 1], lambda w: w.ravel()[3:6]])
@pytest.mark.parametrize("update", [under_no_grad, through_data, by_a_compiled_step, lambda w: nn.SGD([w], 1).step()])
def test_a_view_of_a_parameter_shares_every_kind_of_update(view, update):
    w = Tensor(X)
    row = view(w)
    total = ad.jit(lambda: np.sum(row))
    (np.sum(row) + np.sum(w[::2])).backward()
    assert float(total()) == pytest.approx(X[1].sum())
    update(w)
    assert (row.tolist(), row.grad.tolist(), float(total())) == (
        pytest.approx(X[1] - 1),
        [1, 1, 1],
        pytest.approx(X[1].sum() - 3),
    )
    row.data[0] = 5
    with ad.no_grad():
        row[1:] *= 2
    assert w.data[1].tolist() == pytest.approx([5, *(2 * X[1, 1:] - 2)])
    row.data = [1, 2, 3]
    w.zero_grad()
    np.sum(row * row).backward()
    assert (w.data[1].tolist(), w.grad[1].tolist()) == ([1, 2, 3], [2, 4, 6])


@pytest.mark.parametrize(
    "take", [np.asarray, np.real_if_close, lambda b: np.lib.stride_tricks.sliding_window_view(b, 2)[0]]
)
def test_a_write_that_a_plain_view_would_miss_is_refused(take):
    def f(x, keeps):
        b = anp.zeros(4)
        plain = take(b) if keeps else take(b).copy()
        b[1:] = x
        return plain.sum() + b.sum()

    assert ad.grad(f)(X[0], False).tolist() == [1, 1, 1]
    with pytest.raises(UnsupportedError, match="would not see"):
        ad.grad(f)(X[0], True)


def test_a_frozen_parameter_stays_one_when_constants_are_written_into_it():
    w = Tensor([1.0, 2.0], requires_grad=False)
    w[0] = Tensor(5.0, requires_grad=False)
    w += 1
    w.requires_grad = True
    np.sum(w * w).backward()
    nn.SGD([w], lr=0.5).step()
    assert w.tolist() == [0, 0]


def test_a_probability_keeps_its_logits_through_a_write():
    p = np.zeros(3, like=(z := Tensor([50.0, -50.0])))
    p[:2] = ad.sigmoid(z)
    p[1] = 0.5
    assert ad.log_complement(p).tolist() == pytest.approx([-50, np.log(0.5), 0])


@pytest.mark.parametrize("backend", ["eager", "native"])
def test_a_loss_that_writes_into_its_arguments_spoils_neither_the_data_nor_the_metric(backend):
    def in_place(output, target):
        target *= 0.5
        output -= target
        return np.mean(output**2)

    histories, y = [], np.array([[1.0], [3.0], [2.0]])
    for loss in (in_place, lambda output, target: np.mean((output - 0.5 * target) ** 2)):
        model = nn.MLP([3, 1], seed=0)
        nn.train_step(model, loss)(X, y)
        histories.append(nn.fit(model, X, y, loss, epochs=3, metric="mae", shuffle=False, backend=backend))
    np.testing.assert_allclose(histories[0].metric, histories[1].metric)
    assert y.ravel().tolist() == [1, 3, 2]


def test_results_that_are_one_node_are_variables_of_their_own():
    seed = Tensor([1.0, 2.0], requires_grad=False)
    first, second = ad.vjp(np.add, Tensor([0.0, 0.0]), Tensor([0.0, 0.0]))[1](seed)
    with ad.no_grad():
        first *= 2
    assert (first.tolist(), second.tolist(), seed.tolist()) == ([2, 4], [1, 2], [1, 2])


@pytest.mark.parametrize("size", [3, 400])
def test_the_explorer_takes_writes_of_single_entries(size):
    w = Tensor(np.ones(size))
    y = w * 2
    y[0] = w[1]
    np.add.at(y, [2, 2], w[:2])
    y[::-1][:1] += 2
    assert '"whyFrozen":null' in ad.draw(y.sum()).explorer().html


def test_steps_that_would_hold_an_array_for_each_of_many_writes_are_refused():
    x = Tensor(np.ones(200_000))
    out = np.zeros_like(x)
    for i in range(1000):
        out[i] = x[i]
    with pytest.raises(ad.LimitError, match="fewer writes"):
        ad.steps(out.sum())


@pytest.mark.parametrize("part", [lambda h: h, lambda h: h[1:]])
def test_the_gradient_of_an_earlier_version_is_not_passed_off_as_zero(part):
    h = Tensor([1.0, 2.0]) * 1
    asked = part(h)
    loss = np.sum(asked * asked)
    h[1] = 0
    loss.backward()
    for ask in (lambda: asked.grad, lambda: ad.gradients(loss, [asked]), lambda: ad.explain(loss, wrt=asked)):
        with pytest.raises(UnsupportedError, match="as it was before"):
            ask()


@pytest.mark.parametrize("size", [10, 1000])
def test_a_view_of_an_updated_parameter_gets_its_gradient(size):
    w = Tensor(np.ones(size))
    with ad.no_grad():
        w[0] = 5
    rest = w[1:]
    loss = rest[3] * 2
    loss.backward()
    expected = 2 * np.eye(size - 1)[3]
    for found in (ad.gradients(loss, [rest])[0], ad.explain(loss, wrt=rest).gradients[0], rest.grad):
        np.testing.assert_array_equal(found, expected)


def test_the_gradient_of_a_written_array_is_that_of_its_latest_version():
    h = Tensor([1.0, 2.0]) * 1
    h[0] = 5
    np.sum(h * h).backward()
    assert h.grad.tolist() == [10, 4]


def test_users_meet_their_own_tensors_in_a_graph():
    x = Tensor([1.0, 2.0])
    h = x * x
    y = h.sum()
    assert y.operands[0] is h and h.operands[0] is x
    assert [step.node for step in ad.steps(y)][1] is h and ad.steps(y)[0].contributions[0].operand is h
    h[0] = 0
    assert y.operands[0].tolist() == [1, 4] and y.operands[0] is y.operands[0]


def overwrite(a, b):
    a[0] = 0
    return np.sum(a * b)


@pytest.mark.parametrize(
    "transform", [ad.grad, lambda f: ad.grad(f, 1), lambda f: ad.grad(f, (0, 1)), ad.jit, ad.vmap, ad.jacobian]
)
@pytest.mark.parametrize("other", [lambda x: x, lambda x: x[::-1]])
def test_arguments_that_overlap_and_are_written_are_refused(transform, other):
    x, transformed = X.copy(), transform(overwrite)
    transformed(x.copy(), other(x.copy()))
    with pytest.raises(UnsupportedError, match="shares its entries"):
        transformed(x, other(x))


@pytest.mark.parametrize("transform", [ad.jit, ad.vmap])
def test_a_replay_does_not_write_into_a_tensor_from_outside(transform):
    buffer = Tensor([0.0], requires_grad=False)

    def f(x):
        buffer[0] = np.sum(x)
        return x

    with pytest.raises(TraceError, match="`buffer`"):
        transform(f)(X)


def fill(array, x):
    array[0] = x
    return array.sum()


@pytest.mark.parametrize("x", [Value(1.0), Tensor(1.0), Tensor([1.0])[0]])
def test_a_plain_array_names_the_ways_to_get_one_that_takes_nodes(x):
    with pytest.raises((UnsupportedError, ValueError)) as caught:  # NumPy wraps it, for what can be indexed
        fill(anp.zeros(2), x)
    assert all(
        fix in str(caught.value.__cause__ or caught.value) for fix in ("like=node", "import autodiff.numpy as np")
    )
    for array in (np.zeros(2, like=x), anp.empty(2, like=x), np.zeros_like(x * np.ones(2))):
        x.zero_grad()
        fill(array, 3 * x).backward()
        assert x.primitive or x.grad == 3


@pytest.mark.parametrize("transform", [ad.grad, ad.jit, lambda f: lambda x: ad.vmap(f)(np.full(2, x))])
def test_each_transform_names_the_import(transform):
    with pytest.raises((UnsupportedError, TraceError), match=r"import autodiff\.numpy as np"):
        transform(lambda x: fill(np.zeros(2), x))(1.0)


def test_outside_a_transform_the_drop_in_namespace_is_numpy():
    made = [anp.zeros(2), anp.array([1.0]), anp.linspace(0, 1, 3), anp.eye(2), anp.full(2, 1.0), anp.copy(X)]
    assert {type(x) for x in made} == {np.ndarray}
    assert (anp.sin, anp.linalg, anp.ndarray, anp.pi) == (np.sin, np.linalg, np.ndarray, np.pi)


def test_a_custom_operation_gets_plain_arrays_from_the_drop_in_namespace_and_may_write():
    def forward(x):
        out = anp.zeros(x.shape)
        out[:] = x * x
        return out

    def pullback(g, out, x):
        g *= 2 * x
        return g

    square = ad.custom_op(forward, pullback)
    np.testing.assert_allclose(ad.hessian(lambda x: np.sum(square(x) * x))(X[0]), np.diag(6 * X[0]))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda y: y.__setitem__(0, np.ones(2)), ShapeError, r"shape \(2,\) into entries of shape \(3,\)"),
        (lambda y: y[0].__iadd__(y), ShapeError, "Cannot write"),
        (lambda y: y.__setitem__(5, 0), IndexError, "out of"),
        (lambda y: y.__setitem__([0, 5], 0), IndexError, "out of"),
        (lambda y: y.__setitem__(y[0, :2] > 0, 0), IndexError, "does not fit"),
        (lambda y: np.argsort(y).__iadd__(y), TypeError, "array of floats"),
        (lambda y: np.broadcast_to(y[0], (2, 3)).fill(0), ValueError, "read-only"),
        (lambda y: np.diagonal(y).__imul__(2), ValueError, "read-only"),
        (lambda y: np.sum(y, axis=0, out=y), ShapeError, "out= of that shape"),
    ],
)
def test_a_write_that_numpy_refuses_is_refused_and_changes_nothing(mistake, error, message):
    y = Tensor(X) * 1
    with pytest.raises(error, match=message):
        mistake(y)
    assert y.tolist() == X.tolist()


def test_a_write_keeps_the_arrays_type():
    x = Tensor([1.7, 2.2])
    narrow, whole = x.astype(np.float32), np.argsort(x)
    narrow += x
    whole[:] = x
    np.sum(narrow + whole).backward()
    assert (narrow.dtype, whole.tolist(), x.grad.tolist()) == (np.float32, [1, 2], [2, 2])


def filled(x):
    out = np.zeros(2, like=x)
    out[0] = x * x
    out *= 3
    return out.sum()


def test_pictures_and_explanations_show_a_write_as_a_step_under_the_variables_name():
    x = Value(2.0)
    y = filled(x)
    y.backward()
    assert [step.formula for step in ad.steps(y)][1:3] == ["out_2 · 3", "put(out, v1, at=[0])"]
    assert ad.draw(y).source.count("<B>out</B>") == 3
    assert "out_2 = put(out, v1, at=[0])" in ad.text_tree(y)
    assert str(ad.formula(y, wrt=x)) == "6*x"


def test_the_checker_gives_the_function_a_copy_of_a_tensor():
    assert ad.gradcheck(softmax_as_students_write_it, w := Tensor(X)).right == X.size
    assert w.tolist() == X.tolist()


def test_the_checker_blames_a_step_under_the_name_of_the_array_that_it_was_written_into():
    wrong = ad.custom_op(np.sin, lambda g, out, x: g, name="wrong")

    def f(x):
        out = np.zeros_like(x)
        out[1:] = wrong(x[:-1])
        return out

    with pytest.raises(ad.GradientError, match="rule of wrong") as caught:
        ad.gradcheck(f, X[0])
    assert "put(out," in ad.text_tree(caught.value.output)
