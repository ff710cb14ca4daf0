"""`train`: from a table to a tested model, with settings that suit most tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import autodiff as ad
from nn.activations import ACTIVATIONS
from nn.choices import amount, count, named
from nn.history import History
from nn.mlp import MLP, checked_sizes
from nn.optimizers import Adam
from nn.protocols import Floats, Integers
from nn.tables.inference import task_for
from nn.tables.model import TableModel
from nn.tables.problems import Poser, Problem
from nn.tables.reading import Source, as_table
from nn.tables.report import Report
from nn.tables.table import quoted
from nn.training import fit

MAX_WEIGHTS = 50_000_000
MAX_ENCODED_CELLS = 2_000_000_000


def train(
    table: Source,
    target: str | int | None = None,
    *,
    task: str | None = None,
    series: int | None = None,
    autoencoder: int | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    match_case: bool = False,
    test_share: float = 0.2,
    hidden: Sequence[int] | None = None,
    activation: str = "relu",
    epochs: int | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    seed: int = 0,
) -> tuple[TableModel, Report]:
    """Train a network to predict the column `target`, by default the last, and test it on rows that it never saw.

    `table` is a file's path, a dict of columns, a data frame, or what `read_table` returns. `series` is the number of
    earlier values to predict from, and `autoencoder` the size of the code. The settings are those of `mlp train`.

    >>> table = {"sky": ["clear", "grey"] * 20, "rain": ["no", "yes"] * 20}
    >>> model, report = nn.tables.train(table, "rain")
    >>> report.test, report.baseline
    ({'accuracy': 1.0}, {'accuracy': 0.5})
    """
    drop, keep, categorical, missing = (
        [x] if isinstance(x, str) else list(x) for x in (drop, keep, categorical, missing)
    )
    table = as_table(table, [str(name) for name in (target or "", *drop)]).blanking(missing)
    report = Report(rows_left_out=list(table.notes))
    rng = np.random.default_rng(count("The seed", seed, least=0))
    if not amount("The test share", test_share, below=1):
        raise ValueError("The test share is 0, which leaves nothing to score the model on. Pass one such as 0.1.")
    poser = Poser(
        table, table.several(drop), table.several(keep), table.several(categorical), match_case, test_share, rng, report
    )
    task, problem = _pose(poser, target, task, series, autoencoder)
    if not table.has_header:
        report.goal.append("the table has no header, so its columns are numbered from 1 (--header overrules this)")

    network = _network(problem, hidden, activation, series, autoencoder, seed)
    model = TableModel(
        network, task, problem.inputs, problem.target, table.names, table.has_header, table.decimal, missing
    )
    del table, poser  # frees the text, which takes more memory than all that follows
    report.network = f"{'-'.join(map(str, network.sizes))}, {activation}"
    report.history = _fit(model, problem, epochs, batch_size, lr, seed)
    if report.history.stopped_by == "interrupt" and not report.history.epochs:
        raise KeyboardInterrupt  # an untrained model must not replace a saved one
    report.test = problem.score(model.outputs(problem.values, problem.split.test))
    return model, report


def _pose(
    poser: Poser, target: str | int | None, task: str | None, series: int | None, autoencoder: int | None
) -> tuple[str, Problem]:
    report = poser.report
    if autoencoder is not None:
        if (target, task, series) != (None, None, None):
            raise ValueError("An autoencoder takes no --target, --task or --series. Leave a label out with --drop.")
        report.task = "autoencoder"
        report.goal.append(f"rebuild each row, with its columns scaled to 0-1, from a code of {autoencoder} numbers")
        return "autoencoder", poser.autoencoder(count("The size of the code", autoencoder))

    column = poser.table.column("last" if target is None else target)
    name = quoted(column.name) + (" (the last column; --target chooses another)" if target is None else "")
    if series is not None:
        if task not in (None, "regression"):
            raise ValueError("A series is forecast as numbers. Leave out --task or --series.")
        report.task = "regression"
        report.goal.append(f"forecast of the series {name}, one row ahead")
        return "series", poser.series(column, count("The series' window", series))

    report.task, why = (task, "as asked") if task else task_for(column)
    report.goal.append(f"{report.task} of {name}: {why}")
    tasks = {"classification": poser.classification, "regression": poser.regression}
    return report.task, named("task", report.task, tasks)(column)


def _network(
    problem: Problem, hidden: Sequence[int] | None, activation: str, window: int | None, code: int | None, seed: int
) -> MLP:
    width = window or sum(encoding.width for encoding in problem.inputs)
    if (rows := len(problem.split.training)) * width > MAX_ENCODED_CELLS:
        raise ad.LimitError(
            f"{rows:,} rows of {width:,} inputs are more than the limit of {MAX_ENCODED_CELLS:,} numbers.\n"
            "Train on fewer rows, or --drop columns with many categories."
        )
    hidden = list(([64] if code else [64, 64]) if hidden is None else hidden)
    named("activation", activation, ACTIVATIONS)
    activations = [activation] * len(hidden)
    if code:
        hidden, activations = [*hidden, code, *reversed(hidden)], [*activations, "linear", *activations]
    outputs = problem.target.width if problem.target else width
    sizes = checked_sizes([width, *hidden, outputs], MAX_WEIGHTS)
    output = "softmax" if problem.target and outputs > 1 else "linear"
    return MLP(sizes, activations, output, seed=seed, dtype=np.float32, init="glorot")


def _fit(
    model: TableModel, problem: Problem, epochs: int | None, batch_size: int | None, lr: float | None, seed: int
) -> History:
    training, held, _ = problem.split
    rows = len(training)

    def samples(places: Integers) -> tuple[Floats, np.ndarray]:
        x = model.encoded(problem.values, places)
        return x, x if problem.y is None else problem.y[places]

    # A long table gives many steps in each epoch, so it needs fewer epochs and can afford larger batches.
    batch_size = (32 if rows < 20_000 else 256) if batch_size is None else batch_size
    epochs = int(np.clip(4_000_000 // rows, 20, 1000)) if epochs is None else epochs
    return fit(
        model.network,
        *samples(training[~held]),
        loss="cross_entropy" if model.classes else "mse",
        optimizer=Adam(
            model.network.parameters(),
            lr=1e-3 if lr is None else lr,
            weight_decay=min(1e-2, 1 / rows) if model.target else 0,
        ),
        epochs=epochs,
        batch_size=batch_size,
        seed=seed,
        validation=samples(training[held]),
        early_stopping=int(np.clip(100_000 // rows, 5, 50)),
    )
