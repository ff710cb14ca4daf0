"""`fit`: train a network until the epochs run out or a stopping rule fires."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from nn.choices import count, named
from nn.history import History
from nn.losses import METRICS, loss_function
from nn.optimizers import Optimizer
from nn.protocols import Loss, Model
from nn.training.batches import Batching
from nn.training.epochs import Epochs, Learner
from nn.training.progress import Progress
from nn.training.run import Run
from nn.training.samples import checked_samples, hold_out
from nn.training.schedules import Schedule
from nn.training.step import optimizer_for
from nn.training.stopping import StoppingRules

_STEPS_WORTH_COMPILING = 1000
_WEIGHTS_WORTH_A_STEP = 30_000  # each that many make a NumPy step slower by as much as its fixed cost


def fit(
    model: Model,
    x: ArrayLike,
    y: ArrayLike,
    loss: str | Loss = "mse",
    optimizer: Optimizer | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    shuffle: bool = True,
    seed: int | None = 0,
    progress: bool | None = None,
    *,
    metric: str | Loss | None = None,
    validation: float | tuple[ArrayLike, ArrayLike] | None = None,
    target_loss: float | None = None,
    plateau: int | None = None,
    early_stopping: int | None = None,
    tolerance: float = 1e-4,
    schedule: Schedule | None = None,
    backend: str | None = None,
) -> History:
    """Train `model` on the rows of `x` and the targets `y`, as they are. The optimizer is Adam unless given.

    `batch_size` is None for the full batch, or 1 for one sample at a time. `metric` is logged beside the loss.
    `validation` is a pair `(x, y)`, or the share of the rows to hold out. `schedule` scales the rate, epoch by epoch.

    Training runs all `epochs` unless the loss reaches `target_loss`, or has not improved by the share `tolerance` for
    `plateau` epochs, or the validation loss has not for `early_stopping` epochs. With early stopping the model ends
    with the weights that had the lowest validation loss. Ctrl-C ends training and returns the history so far.

    `backend` is "native", "numpy" or "eager"; by default only a job long enough to gain waits for the compiler.

    >>> model = nn.MLP([2, 4, 1], output="sigmoid", seed=0)
    >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> nn.fit(model, x, y, "bce", nn.Adam(model.parameters(), lr=0.1), epochs=500, target_loss=0.01).stopped_by
    'target_loss'
    >>> model.predict(x).round().ravel()
    array([0., 1., 1., 0.])
    """
    scores = {"loss": loss_function(loss, model)}
    if metric is not None:
        scores["metric"] = metric if callable(metric) else named("metric", metric, METRICS)
    optimizer, epochs = optimizer_for(model, optimizer), count("epochs", epochs, least=0)
    rules = StoppingRules(target_loss, plateau, early_stopping, tolerance)

    training, held = checked_samples(x, y, model, scores["loss"]), None
    if isinstance(validation, tuple | list):
        if len(validation) != 2:
            raise ValueError(f"validation has {len(validation)} parts. Pass a pair (x, y), or a share such as 0.2.")
        held = checked_samples(validation[0], validation[1], model, scores["loss"])
    elif validation or early_stopping:
        training, held = hold_out(training, validation or 0.2, np.random.default_rng(seed))
    rows = len(training.x)
    batch_size = rows if batch_size is None else min(count("batch_size", batch_size), rows)
    # Counting the steps so far into the seed gives a run that carries on from another one new shuffles.
    entropy = None if seed is None else [seed, int(optimizer.count.value)]
    batching = Batching(training, held, batch_size, shuffle, entropy)
    backend = backend or _backend_for(epochs * batching.steps, optimizer)
    run = Run(Epochs(Learner(model, optimizer, scores), batching, schedule, backend), rules)
    return run.train(epochs, Progress(epochs, progress))


def _backend_for(steps: int, optimizer: Optimizer) -> str:
    """A short job is over before the compiler would be."""
    weights = sum(parameter.size for parameter in optimizer.parameters)
    return "native" if steps * (1 + weights / _WEIGHTS_WORTH_A_STEP) >= _STEPS_WORTH_COMPILING else "numpy"
