"""`fit` and `train_step`: published results, stopping rules, and staying equal to a plain loop."""

import pickle
import signal
import threading

import numpy as np
import pytest

import autodiff as ad
import nn
from autodiff import Tensor, Value
from nn.training.batches import Batching
from nn.training.samples import Samples

RNG = np.random.default_rng(0)
X = RNG.normal(size=(23, 3))
Y = np.sin(X[:, :1] + X[:, 1:2]) + 0.3 * RNG.normal(size=(23, 1))
CLASSES = (X[:, 0] > 0) + (X[:, 1] > 0).astype(int)

every_backend = pytest.mark.parametrize("backend", ["eager", "numpy", "native"])


def network(sizes, *numbers, bias=True):
    model = nn.MLP(sizes, activation="sigmoid", output="sigmoid", bias=bias)
    for parameter, data in zip(model.parameters(), numbers, strict=True):
        parameter.data = data
    return model


def weights(model):
    return np.concatenate([np.ravel(p.data) for p in model.parameters()])


@every_backend
def test_the_worked_example(backend):
    model = network([2, 2, 1], [[0.2, 0.3], [0.2, 0.3]], [[0.3], [0.9]], bias=False)
    history = nn.fit(model, [[0.35, 0.7]], [0.5], "sse", nn.SGD(model.parameters(), lr=1), epochs=1, backend=backend)
    expected = [0.199045344289, 0.297175000439, 0.198090688578, 0.294350000879, 0.279691490319, 0.878742915835]
    np.testing.assert_allclose([*history.loss, *weights(model)], [0.013624653233, *expected], atol=1e-12, rtol=0)


@every_backend
def test_mazurs_example_with_fixed_biases(backend):
    model = network([2, 2, 2], [[0.15, 0.25], [0.2, 0.3]], 0.35, [[0.4, 0.5], [0.45, 0.55]], 0.6)
    optimizer = nn.SGD([layer.weight for layer in model.layers], lr=0.5)
    history = nn.fit(model, [[0.05, 0.1]], [[0.01, 0.99]], "sse", optimizer, epochs=2, backend=backend)
    np.testing.assert_allclose(history.loss, [0.298371108760, 0.291027773694], atol=1e-12, rtol=0)


@pytest.mark.parametrize("backend", ["eager", "numpy", "native"])
def test_the_xor_lab(backend):
    legacy = np.random.RandomState(42)
    model = network([2, 4, 1], *(legacy.rand(*shape) for shape in [(2, 4), (1, 4), (4, 1), (1, 1)]))
    x, optimizer = [[0, 0], [0, 1], [1, 0], [1, 1]], nn.SGD(model.parameters(), lr=0.1)
    history = nn.fit(model, x, [0, 1, 1, 0], "sse", optimizer, epochs=9999, metric="mae", backend=backend)
    errors = [0.49914791405546904, 0.4989908274224632, 0.4939211220442684, 0.46086324847622706, 0.3708114875497051]
    errors += [0.22936859341508167, 0.14117007926640446, 0.10187019467760633, 0.08085064924133498, 0.067907182961121]
    np.testing.assert_allclose(history.metric[::1000], errors, atol=1e-12, rtol=0)
    assert model.predict(x).round(8).ravel().tolist() == [0.04690963, 0.95663392, 0.92548675, 0.07177571]


def huber(output, target):
    error = np.abs(output - target)
    return np.mean(np.where(error < 0.5, error**2, error - 0.25))


def branching(output, target):
    return nn.mse(output, target) if np.mean(output) > 0 else nn.mae(output, target)


@pytest.mark.parametrize(
    ("kind", "output", "loss", "y", "make_optimizer"),
    [
        (nn.MLP, "linear", huber, Y, lambda p: nn.SGD(p, 0.1, momentum=0.9, weight_decay=0.01)),
        (nn.MLP, "linear", branching, Y, lambda p: nn.SGD(p, 0.1)),
        (nn.MLP, "softmax", nn.cross_entropy, CLASSES, lambda p: nn.Adam(p, 0.01)),
        (nn.MLP, "sigmoid", nn.bce, Y > 0, lambda p: nn.Adam(p, 0.01)),
        (nn.ScalarMLP, "linear", nn.mse, Y, lambda p: nn.SGD(p, 0.1)),
    ],
)
def test_fit_equals_a_plain_loop(kind, output, loss, y, make_optimizer):
    model, twin = (kind([3, 4, 3 if output == "softmax" else 1], output=output, seed=0) for _ in range(2))
    optimizer, expected = make_optimizer(twin.parameters()), []
    for epoch in range(3):
        expected.append(0)
        optimizer.lr /= 1 + (epoch == 2)
        for start in range(0, 23, 10):
            optimizer.zero_grad()
            error = loss(twin(X[start : start + 10]), y[start : start + 10])
            error.backward()
            optimizer.step()
            expected[-1] += error.item() * len(X[start : start + 10]) / 23
    optimizer = make_optimizer(model.parameters())
    history = nn.fit(model, X, y, loss, optimizer, 3, 10, shuffle=False, schedule=nn.step_decay(2), backend="native")
    np.testing.assert_allclose(history.loss, expected, rtol=1e-12)
    np.testing.assert_allclose(weights(model), weights(twin), rtol=1e-9)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_train_step_follows_every_change(backend):
    model, twin = (nn.MLP([3, 4, 1], seed=0) for _ in range(2))
    optimizers, weight = [nn.SGD(m.parameters(), 0.1) for m in (model, twin)], 1.0

    def loss(output, target):
        return weight * nn.mse(output, target)

    step = nn.train_step(model, loss, optimizers[0], backend=backend)
    changes = [
        lambda m, o: None,
        lambda m, o: setattr(o, "lr", 0.03),
        lambda m, o: m.layers[0].weight.data.fill(0.5),
        lambda m, o: setattr(o, "momentum", 0.5),
        lambda m, o: setattr(m.layers[0], "activation", "relu"),
        lambda m, o: setattr(m.layers[1].bias, "requires_grad", False),
        lambda m, o: setattr(o, "weight_decay", 0.1),
    ]
    for i, change in enumerate(changes * 2):
        weight = 1.0 + (i == 9)
        change(model, optimizers[0]), change(twin, optimizers[1])
        for rows in (slice(8), slice(8, 16), slice(16, None)):
            twin.zero_grad()
            error = loss(twin(X[rows]), Y[rows])
            error.backward()
            optimizers[1].step()
            assert step(X[rows], Y[rows]) == pytest.approx(error.item(), rel=1e-10)
    np.testing.assert_allclose(weights(model), weights(twin), rtol=1e-9)


@pytest.mark.parametrize("label", [3, -1, 0.5])
def test_train_step_refuses_a_class_that_is_none(label):
    step = nn.train_step(nn.MLP([3, 3], output="softmax"), "cross_entropy")
    step(X[:2], np.array([0, 0 * label]))
    with pytest.raises(ValueError, match=f"got the class {label}, for a network with 3 outputs"):
        step(X[:2], np.array([0, label]))


def test_a_loss_can_have_parameters_of_its_own():
    model, shift = nn.MLP([3, 1], init="zeros", bias=False), Value(0.0)
    nn.fit(model, 0 * X, Y, lambda y, t: nn.mse(y + shift, t), nn.SGD([shift], 0.25), epochs=60)
    assert shift.data == pytest.approx(Y.mean())


@every_backend
def test_many_calls_equal_one(backend):
    model, twin = (nn.MLP([3, 4, 1], seed=0) for _ in range(2))
    settings = {"batch_size": 8, "shuffle": False, "backend": backend}
    history, optimizer = nn.fit(model, X, Y, epochs=20, **settings), nn.Adam(twin.parameters())
    assert [nn.fit(twin, X, Y, optimizer=optimizer, epochs=1, **settings).loss[0] for _ in range(20)] == history.loss


def run(epochs=40, seed=0, dropout=0.0, **settings):
    model = nn.MLP([3, 30, 1], seed=0, dropout=dropout)
    history = nn.fit(model, X, Y, "mse", nn.Adam(model.parameters(), 0.03), epochs, 8, seed=seed, **settings)
    return model, history


def test_a_seed_repeats_a_run_however_it_is_cut_into_blocks(monkeypatch):
    first, other_seed = (run(seed=seed, dropout=0.2)[1].loss for seed in (0, 1))
    monkeypatch.setattr("nn.training.run._BLOCK_ROWS", 150)
    assert run(dropout=0.2)[1].loss == first != other_seed
    np.testing.assert_allclose(run(dropout=0.2, backend="native")[1].loss, first, rtol=1e-8)
    assert first != run()[1].loss


def test_train_step_draws_new_dropout_masks():
    model = nn.MLP([3, 30, 1], seed=0, dropout=0.5)
    step = nn.train_step(model, "mse", nn.SGD(model.parameters(), lr=0))
    assert len({step(X, Y) for _ in range(5)}) == 5


def test_each_epoch_sees_every_sample_once():
    model = nn.MLP([3, 1], init="zeros")
    history = nn.fit(model, X, Y, "sse", nn.SGD(model.parameters(), 0), 300, batch_size=5, backend="native")
    np.testing.assert_allclose(history.loss, np.sum(Y**2) / 2, rtol=1e-14)


def test_a_target_stops_at_the_first_epoch_that_reaches_it():
    model, history = run(1000, target_loss=0.03)
    assert history.stopped_by == "target_loss"
    assert history.loss[-1] <= 0.03 < min(history.loss[:-1])
    np.testing.assert_allclose(weights(model), weights(run(history.epochs, backend="native")[0]), rtol=1e-12)


def test_a_plateau_stops_after_its_patience():
    _, history = run(1000, plateau=7, tolerance=0)
    assert (history.stopped_by, np.argmin(history.loss)) == ("plateau", history.epochs - 8)


@pytest.mark.parametrize(("patience", "rule"), [(10, "early_stopping"), (500, "epochs")])
def test_early_stopping_restores_the_best_weights(patience, rule):
    held = RNG.normal(size=(1500, 3))
    target = np.sin(held[:, 0] + held[:, 1])
    model, history = run(200, validation=(held, target), early_stopping=patience, metric="mae")
    assert history.stopped_by == rule
    assert history.best_epoch == np.argmin(history.validation_loss) < history.epochs - 1
    error = model.predict(held).ravel() - target
    assert np.mean(error**2) == pytest.approx(min(history.validation_loss), rel=1e-10)
    assert np.mean(np.abs(error)) == pytest.approx(history.validation_metric[history.best_epoch], rel=1e-10)


@pytest.mark.parametrize("epochs", [1, 2, 3, 2000])
@pytest.mark.parametrize("sizes", [[1, 1], [1, 8, 1]])
def test_divergence_is_an_error_that_keeps_usable_weights(sizes, epochs):
    x = np.linspace(0, 10_000, 50)[:, None]
    model = nn.MLP(sizes, "relu", seed=0)
    untrained = nn.mse(model.predict(x), 3 * x)
    with pytest.raises(nn.DivergenceError, match=r"in epoch \d.*\nScale the data"):
        nn.fit(model, x, 3 * x, "mse", nn.SGD(model.parameters(), 0.01), epochs)
    assert nn.mse(model.predict(x), 3 * x) <= untrained


def test_large_but_steady_losses_are_no_divergence():
    x = np.linspace(0, 10_000, 50)[:, None]
    history = nn.fit(nn.MLP([1, 8, 1], "relu", seed=0), x, x / 10_000, epochs=50, batch_size=1)
    assert history.loss[-1] < history.loss[0]


def test_ctrl_c_keeps_the_model_and_the_history():
    run(2, backend="native")
    alarm = threading.Timer(0.6, signal.raise_signal, [signal.SIGINT])
    alarm.start()
    model, history = run(10**9)
    assert history.stopped_by == "interrupt"
    np.testing.assert_array_equal(weights(model), weights(run(history.epochs, backend="native")[0]))


def test_the_progress_bar_appears_only_when_wanted(capsys):
    run(3)
    assert capsys.readouterr().err == ""
    run(3, progress=True)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": Y[:5]}, "one target for each sample"),
        ({"x": np.where(X > 1, np.nan, X)}, r"inputs have nan at \[\d+, \d\]"),
        ({"x": X[:, :2]}, "3 inputs"),
        ({"loss": "MSE"}, "Did you mean 'mse'"),
        ({"validation": (X, Y, Y)}, "a pair"),
        ({"schedule": lambda epoch: -1}, "factor is -1"),
        ({"batch_size": 0}, "1 or more"),
        ({"optimizer": nn.SGD([Value(0.0)])}, "this model's parameters"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        nn.fit(nn.MLP([3, 1]), **{"x": X, "y": Y, **settings})


@pytest.mark.parametrize(
    ("output", "loss", "y", "message"),
    [("softmax", "cross_entropy", [0, 2], "got the class 2"), ("sigmoid", "bce", [[0, 1], [-1, 1]], "target -1")],
)
def test_bad_targets_in_a_first_step_get_the_eager_message(output, loss, y, message):
    with pytest.raises(ValueError, match=message):
        nn.train_step(nn.MLP([3, 2], output=output), loss)(X[:2], np.array(y))


@every_backend
def test_fit_takes_nodes_and_lists_and_ignores_no_grad(backend):
    model, twin = (nn.MLP([3, 1], seed=0) for _ in range(2))
    with ad.no_grad():
        history = nn.fit(model, X.tolist(), Tensor(Y), epochs=3, backend=backend)
    assert history.loss == nn.fit(twin, X, Y, epochs=3, backend=backend).loss
    assert history.loss[2] < history.loss[0]


def test_a_model_and_its_optimizer_pickle_between_compiled_steps():
    model = nn.MLP([3, 4, 1], seed=0)
    optimizer = nn.Adam(model.parameters(), 0.1)
    step = nn.train_step(model, "mse", optimizer)
    step(X, Y)
    twin, twins_optimizer = pickle.loads(pickle.dumps((model, optimizer)))
    losses = [step(X, Y) for _ in range(3)]
    np.testing.assert_allclose(nn.fit(twin, X, Y, "mse", twins_optimizer, 3).loss, losses, rtol=1e-12)


class Centred(nn.SGD):
    """Needs its gradients' shapes, and keeps a node outside `memory`."""

    def __init__(self, parameters):
        super().__init__(parameters, 0.1)
        self.damping = Value(1.0, requires_grad=False)

    def rule(self, gradients, lr, read):
        new = {p: read(p) - lr * read(self.damping) * (g - g.mean(axis=0) / 2) for p, g in gradients.items()}
        return {**new, self.damping: read(self.damping) * 0.99}


def test_a_users_optimizer_is_rewound_with_the_model():
    model = nn.MLP([3, 4, 1], seed=0)
    optimizer = Centred(model.parameters())
    history = nn.fit(model, X, Y, "mse", optimizer, 1000, plateau=1, tolerance=0.02)
    assert history.stopped_by == "plateau"
    assert optimizer.damping.data == pytest.approx(0.99**history.epochs)


def test_an_optimizer_whose_step_would_be_ignored_is_refused():
    class Lazy(nn.SGD):
        def step(self):
            pass

    model = nn.MLP([3, 1])
    with pytest.raises(TypeError, match="Override rule"):
        nn.fit(model, X, Y, optimizer=Lazy(model.parameters()))


def test_early_stopping_restores_the_best_weights_of_a_noisy_run():
    rng, model = np.random.default_rng(0), nn.MLP([3, 4, 1], seed=0)

    def noisy(output, target):
        return nn.mse(output, target + rng.normal(size=target.shape)) if len(target) == 23 else nn.mse(output, target)

    history = nn.fit(
        model, X, Y, noisy, nn.SGD(model.parameters(), 0.1), 60, validation=(X[:9], Y[:9]), early_stopping=60
    )
    assert nn.mse(model.predict(X[:9]), Y[:9]) == pytest.approx(min(history.validation_loss))


def test_a_first_validation_loss_of_nan_is_not_the_best():
    model = nn.MLP([1, 1], init="zeros", bias=False)

    def loss(output, target):  # the weight grows by 1 in each epoch, and the root's argument with it
        return -np.mean(output) if len(target) == 1 else (np.sqrt(np.mean(output) - 1.5) - 2) ** 2

    held = [[1.0], [1.0]], [0, 0]
    history = nn.fit(model, [[1.0]], [0], loss, nn.SGD(model.parameters(), 1), 9, validation=held, early_stopping=9)
    assert (history.best_epoch, weights(model).tolist()) == (5, [6])


def test_a_run_that_diverges_keeps_the_best_weights_of_early_stopping():
    model = nn.MLP([3, 1], seed=0)
    settings = {"validation": (X, Y), "early_stopping": 99, "schedule": lambda epoch: 1 if epoch < 20 else 100}
    with pytest.raises(nn.DivergenceError) as caught:
        nn.fit(model, X, Y, "mse", nn.SGD(model.parameters(), 0.05), **settings)
    assert caught.value.history.best_epoch == 19
    assert nn.mse(model.predict(X), Y) == pytest.approx(caught.value.history.validation_loss[19], rel=1e-12)


def test_a_loss_that_starts_as_nan_is_not_blamed_on_the_rate():
    with pytest.raises(nn.DivergenceError, match="before any training"):
        nn.fit(nn.MLP([3, 1]), X, Y, lambda output, target: np.mean(np.log(-(output**2) - 1)))


@pytest.mark.parametrize(
    "where", ["autodiff.compiler.loop.frame_for", "nn.training.stopping.StoppingRules.first_to_fire"]
)
def test_ctrl_c_before_the_first_epoch_is_logged_leaves_the_model_untrained(where, monkeypatch):
    monkeypatch.setattr(where, lambda *args: signal.raise_signal(signal.SIGINT))
    model, history = run()
    assert (history.stopped_by, history.epochs) == ("interrupt", 0)
    assert weights(model).tolist() == weights(nn.MLP([3, 30, 1], seed=0)).tolist()


def test_reading_a_gradient_does_not_give_the_optimizer_one():
    unused = Tensor([1.0])
    assert unused.grad.tolist() == [0]
    nn.SGD([unused], weight_decay=0.5).step()
    assert unused.data.tolist() == [1]


def test_a_target_that_is_met_exactly_counts():
    assert nn.fit(nn.MLP([3, 1], init="zeros"), X, 0 * Y, target_loss=0).epochs == 1


def test_each_batch_has_its_own_dropout_seed_and_each_epoch_its_own_order():
    whole, short = Batching(Samples(X, Y), None, 10, shuffle=True, seed=0).draw(2, with_seeds=True)
    first, second = np.hstack([whole["rows"].reshape(2, -1), short["rows"].reshape(2, -1)]).tolist()
    assert sorted(first) == sorted(second) == list(range(23))
    assert first != second
    assert len({*whole["seed"].flat, *short["seed"].flat}) == 6


def test_a_run_that_carries_on_shuffles_anew():
    model = nn.MLP([3, 1], init="zeros")
    optimizer = nn.SGD(model.parameters(), lr=0)
    # The metric depends on which samples share a batch, and on nothing else.
    settings = {"epochs": 1, "batch_size": 4, "metric": lambda output, target: np.max(target)}
    first, second = (nn.fit(model, X, Y, "mse", optimizer, **settings).metric for _ in range(2))
    assert first != second


@pytest.mark.parametrize("backend", ["numpy", "native"])
@pytest.mark.parametrize(
    ("loss", "output", "good", "bad", "message"),
    [
        ("bce", "sigmoid", [[0, 1], [1, 0]], [[0, 255], [255, 0]], "target 255"),
        ("cross_entropy", "softmax", [[0, 1], [1, 0]], [[0, 1], [-1, 0]], "target -1"),
        ("cross_entropy", "softmax", [0, 1], [0, 2], "class 2"),
    ],
)
def test_bad_targets_in_a_later_step_get_the_eager_message(backend, loss, output, good, bad, message):
    model = nn.MLP([3, 2], output=output)
    step = nn.train_step(model, loss, backend=backend)
    step(X[:2], np.array(good))
    before = weights(model)
    with pytest.raises(ValueError, match=message):
        step(X[:2], np.array(bad))
    assert weights(model).tolist() == before.tolist()


@every_backend
def test_a_bad_target_in_a_later_batch_of_a_loss_of_ones_own(backend):
    model, y = nn.MLP([3, 1], output="sigmoid"), np.where(np.arange(23) == 12, 7, 0)
    with pytest.raises(ValueError, match="target 7"):
        nn.fit(model, X, y, lambda p, t: 2 * nn.bce(p, t), batch_size=5, shuffle=False, backend=backend)


@every_backend
@pytest.mark.parametrize("change", ["a variable", "a node", "momentum", "freezing", "dropout"])
def test_a_schedule_acts_just_before_its_epoch(backend, change):
    def trained(by_fit):
        model, factor, weight = nn.MLP([3, 4, 1], seed=0), 1.0, Value(1.0, requires_grad=False)
        optimizer = nn.Adam(model.parameters(), 0.01) if change == "freezing" else nn.SGD(model.parameters(), 0.01, 0.1)

        def schedule(epoch):
            nonlocal factor
            factor = 1.0 + epoch * (change == "a variable")
            weight.data = 1.0 + epoch * (change == "a node")
            optimizer.momentum = epoch / 10 if change == "momentum" else 0.1
            model.layers[0].weight.requires_grad = change != "freezing" or epoch > 2
            model.dropout = 1e-12 * (change == "dropout" and epoch > 2)
            return 1.0

        def loss(output, target):
            return factor * weight * nn.mse(output, target)

        if by_fit:
            nn.fit(
                model, X, Y, "mse" if change == "momentum" else loss, optimizer, 6, schedule=schedule, backend=backend
            )
        for epoch in () if by_fit else range(6):
            schedule(epoch)
            optimizer.zero_grad()
            loss(model(X), Y).backward()
            optimizer.step()
        return weights(model)

    np.testing.assert_allclose(trained(True), trained(False), rtol=1e-9)


def test_a_parameter_that_the_loss_does_not_use_keeps_its_count_through_a_rewind(monkeypatch):
    monkeypatch.setattr("autodiff.compiler.loop.Loop._run_eagerly", lambda *_: pytest.fail("it was not compiled"))
    model, unused = nn.MLP([3, 4, 1], seed=0), Value(0.0)
    optimizer = nn.Adam([*model.parameters(), unused], 0.03)
    assert nn.fit(model, X, Y, huber, optimizer, 1000, target_loss=0.1).stopped_by == "target_loss"
    unused.grad = 5.0
    optimizer.step()
    assert unused.data == pytest.approx(-0.03)
