"""The usual plots of a course on neural networks. Each draws on `ax` or a new figure, and returns the axes."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from autodiff.files import File, write_atomically
from nn.choices import named
from nn.extras import optional
from nn.history import History
from nn.protocols import Integers, Predictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, ORANGE, *_ = COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666")
MAX_CLASSES = 1000
_MARKERS = "os^Dv"
_MOST_CLASSES_WRITTEN = 25


@contextlib.contextmanager
def axes(ax: Axes | None = None, path: File | None = None) -> Iterator[Axes]:
    """Axes to draw on. Their figure is then written to `path`, if there is one, and if it is new it is closed.

    >>> with nn.plots.axes(path="line.png") as ax:
    ...     lines = ax.plot([0, 1])
    """
    pyplot = optional("matplotlib.pyplot", "plot")
    figure: Any = pyplot.figure(figsize=(6, 4), layout="constrained") if ax is None else ax.figure
    try:
        yield figure.add_subplot() if ax is None else ax
        if path is not None:
            suffix, image = Path(path).suffix.lower(), io.BytesIO()
            named("kind of plot file", suffix, {f".{kind}": kind for kind in figure.canvas.get_supported_filetypes()})
            figure.savefig(image, format=suffix[1:], dpi=144)
            write_atomically(path, image.getvalue())
    finally:
        if ax is None and path is not None:
            pyplot.close(figure)


def learning_curves(
    history: History, path: File | None = None, *, metric: bool = False, ax: Axes | None = None
) -> Axes:
    """The training and validation loss, or `metric`, by epoch, with the epoch that early stopping kept.

    >>> history = nn.fit(nn.MLP([1, 1], seed=0), [[0.0], [1.0]], [0.0, 2.0], epochs=3)
    >>> nn.plots.learning_curves(history, "loss.png").get_ylabel()
    'loss'
    """
    curves = (history.metric, history.validation_metric) if metric else (history.loss, history.validation_loss)
    if not curves[0]:
        fix = "Pass metric= to fit." if metric else "Train for at least one epoch."
        raise ValueError(f"This history has nothing to plot. {fix}")
    with axes(ax, path) as ax:
        for curve, label, colour in zip(curves, ("training", "validation"), COLOURS):
            if curve:
                ax.plot(np.arange(1, len(curve) + 1), curve, "o" if len(curve) == 1 else "-", color=colour, label=label)
        if history.best_epoch is not None:
            best = history.best_epoch + 1
            ax.axvline(best, color="grey", linestyle="--", label=f"best epoch: {best:,}")
        values = np.concatenate(curves)
        spans_decades = not metric and 0 < 10 * np.nanmin(values) < np.nanmax(values)
        ax.set(xlabel="epoch", ylabel="metric" if metric else "loss", yscale="log" if spans_decades else "linear")
        ax.legend()
    return ax


def decision_boundary(
    model: Predictor,
    x: ArrayLike,
    y: ArrayLike,
    path: File | None = None,
    *,
    classes: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The class that a network with two inputs gives to each point of the plane, under the samples `x` of class `y`.

    >>> ax = nn.plots.decision_boundary(nn.MLP([2, 1], seed=0), [[0, 0], [1, 1]], [0, 1], "boundary.png")
    """
    x = np.asarray(ad.value_of(x), float)
    if x.ndim != 2 or x.shape[1] != 2 or not len(x):
        raise ad.ShapeError(f"A decision boundary needs rows of two inputs, but x has shape {x.shape}. Choose two.")
    actual = _class_indices(y)
    _check_lengths(x, actual)
    margin = 0.25 * np.where(np.ptp(x, 0) > 0, np.ptp(x, 0), 1)
    grid = np.meshgrid(*np.linspace(x.min(0) - margin, x.max(0) + margin, 200).T)
    scores = np.asarray(model.predict(np.stack(grid, -1).reshape(-1, 2))).reshape(*grid[0].shape, -1)
    if scores.shape[-1] == 1:
        scores = np.concatenate([1 - scores, scores], -1)
    names = _class_names(classes, max(scores.shape[-1], actual.max() + 1))
    with axes(ax, path) as ax:
        points = []
        for k in range(len(names)):
            colour = COLOURS[k % len(COLOURS)]
            if k < scores.shape[-1]:
                lead = scores[..., k] - np.delete(scores, k, -1).max(-1)
                ax.contourf(*grid, lead, [0, np.inf], colors=[colour], alpha=0.18)
            marker = _MARKERS[k % len(_MARKERS)]
            (x1, x2), size = x[actual == k].T, np.clip(4000 / len(x), 8, 90)
            points.append(ax.scatter(x1, x2, size, colour, marker=marker, edgecolors="white", zorder=3))
        ax.set(xlabel="x1", ylabel="x2")
        ax.locator_params(nbins=5)
        # Inside the axes, the legend's markers would pass for samples.
        legend = ax.legend(points, names, title="class", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


def confusion_matrix(
    predicted: ArrayLike,
    actual: ArrayLike,
    path: File | None = None,
    *,
    classes: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Counts by actual class (rows) and predicted class (columns). Each argument is class indices or network outputs.

    >>> ax = nn.plots.confusion_matrix([0, 1, 1], [0, 0, 1], "confusion.png", classes=["no", "yes"])
    >>> ax.images[0].get_array().tolist()
    [[1, 1], [0, 1]]
    """
    predicted, actual = _class_indices(predicted), _class_indices(actual)
    _check_lengths(predicted, actual)
    names = _class_names(classes, max(predicted.max(), actual.max()) + 1)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (actual, predicted), 1)
    with axes(ax, path) as ax:
        ax.imshow(counts, cmap="Blues", vmin=0)
        ax.set(xlabel="predicted", ylabel="actual")
        if len(names) <= _MOST_CLASSES_WRITTEN:
            slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 36 else {}
            ax.set_xticks(range(len(names)), names, parse_math=False, **slant)
            ax.set_yticks(range(len(names)), names, parse_math=False)
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if count > counts.max() / 2 else "black"
                ax.text(column, row, count, ha="center", va="center", color=colour, size=min(12, 120 / len(names)))
    return ax


def predicted_against_actual(
    predicted: ArrayLike, actual: ArrayLike, path: File | None = None, *, ax: Axes | None = None
) -> Axes:
    """A point per prediction. Perfect ones lie on the diagonal.

    >>> ax = nn.plots.predicted_against_actual([[1.1], [1.9]], [1, 2], "fit.png")
    """
    predicted, actual = (np.asarray(ad.value_of(x), float).ravel() for x in (predicted, actual))
    _check_lengths(predicted, actual)
    with axes(ax, path) as ax:
        ax.scatter(actual, predicted, 16, BLUE, alpha=0.6, linewidths=0)
        ax.axline((np.nanmean(actual),) * 2, slope=1, color="grey", linestyle="--", label="perfect")
        ax.set(xlabel="actual", ylabel="predicted")
        ax.legend(loc="lower right")
    return ax


def _class_indices(given: ArrayLike) -> Integers:
    """Rows of scores give their largest, and probabilities are class 1 above one half."""
    values = np.asarray(ad.value_of(ad.as_data(given)), float)
    if np.isfinite(values).all():
        if values.ndim == 2 and values.shape[1] > 1:
            return np.asarray(values.argmax(1))
        if np.all((values >= 0) & (values <= 1)):
            return (values > 0.5).astype(int).ravel()
        if np.all((values >= 0) & (values % 1 == 0)):
            return values.astype(int).ravel()
    raise ValueError("These are not classes. Pass indices from 0, probabilities, or a row of scores for each sample.")


def _class_names(classes: Sequence[str] | None, needed: int) -> list[str]:
    if max(needed, 0 if classes is None else len(classes)) > MAX_CLASSES:
        raise ad.LimitError(f"A plot shows up to {MAX_CLASSES:,} classes. Number them from 0, and merge the rare ones.")
    if classes is not None and len(classes) < needed:
        raise ValueError(f"Got {len(classes)} names for {needed} classes. Pass one name for each.")
    return [str(name) for name in (range(needed) if classes is None else classes)]


def _check_lengths(first: Sized, second: Sized) -> None:
    if len(first) != len(second) or not len(first):
        raise ad.ShapeError(f"Got {len(first)} samples against {len(second)} targets. Pass one target for each sample.")
