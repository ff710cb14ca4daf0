"""Losses and metrics: functions of `(output, target)`. An output is an array, a node, or a list of `Value`s."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from nn.choices import named
from nn.protocols import Loss, Model, Quantity, StandardLoss

_FLOAT = np.dtype(float)
_SLACK = 0.02  # on the sum of a row of probabilities, which may have been rounded to two digits


def _typed_by_output(loss: Callable[[ArrayLike, ArrayLike], Quantity]) -> StandardLoss:
    return cast(StandardLoss, loss)


def _entries(output: ArrayLike) -> Any:
    """Lists of `Value`s stay apart, in an array of objects: stacking them would lose their logits."""
    if isinstance(output, ad.Node):
        return output
    if type(output) is np.ndarray and output.dtype == object:
        output = output.tolist()
    if isinstance(output, list | tuple) and (boxed := _boxed(output)) is not None:
        return boxed
    return ad.as_data(output)


def _boxed(output: Sequence[Any]) -> np.ndarray | None:
    rows = output if output and isinstance(output[0], list | tuple) else [output]
    values = [value for row in rows for value in row]
    if not values or not all(isinstance(value, ad.Value) for value in values):
        return None
    return np.fromiter(values, object).reshape((len(rows), -1) if rows is output else -1)


def _total(term: Callable[..., Quantity], output: Quantity, target: Quantity, scale: float) -> Quantity:
    """`term` sums over a whole array. Separate `Value`s take it one by one."""
    if type(output) is np.ndarray and output.dtype == object:
        return functools.reduce(operator.add, map(term, output.flat, ad.ravel(target), itertools.repeat(scale)))
    return term(output, target, scale)


def _one_over(count: int) -> float:
    return 1 / count if count else np.nan


def _paired(name: str, output: Any, target: Any) -> tuple[Any, Any]:
    """Output and target in one shape. Broadcasting them would silently compare every output with every target."""
    output, target = _entries(output), ad.as_data(target)
    if getattr(output, "dtype", _FLOAT).kind in "iub":  # a difference of short integers would wrap around
        output = ad.astype(output, float)
    ours, theirs = getattr(output, "shape", ()), getattr(target, "shape", ())
    if ours != theirs:
        if ours != (*theirs, 1) and theirs != (*ours, 1):
            rows = f": {ours[0]} samples against {theirs[0]}" if ours and theirs and ours[0] != theirs[0] else ""
            raise ad.ShapeError(
                f"{name} got outputs of shape {ours} and targets of shape {theirs}{rows}.\n"
                "Pass one target per row of the input, with one column per output."
            )
        target = ad.reshape(target, ours)
    if ours and output.dtype.kind == "f" and target.dtype != output.dtype:
        target = ad.astype(target, output.dtype)
    return output, target


def _absolute_error(output: ad.Numeric, target: Quantity, scale: float) -> Quantity:
    return ad.sum(abs(output - target)) * scale


def _log_likelihood(p: Quantity, target: Quantity, scale: float) -> ad.Numeric:
    return ad.weighted_sum(target, ad.log_probability(p), scale)


def _binary_log_likelihood(p: Quantity, target: Quantity, scale: float) -> ad.Numeric:
    return _log_likelihood(p, target, scale) + ad.weighted_sum(1 - target, ad.log_complement(p), scale)


@_typed_by_output
@ad.composition
def sse(output: ArrayLike, target: ArrayLike) -> Quantity:
    """Half the sum of squared errors: the textbook's E.

    >>> float(nn.sse([1.0, 2.0], [0.0, 0.0]))
    2.5
    """
    return _total(ad.squared_error, *_paired("sse", output, target), 0.5)


@_typed_by_output
@ad.composition
def mse(output: ArrayLike, target: ArrayLike) -> Quantity:
    """The mean squared error.

    >>> float(nn.mse([[0.0], [4.0]], [0.0, 2.0]))
    2.0
    """
    output, target = _paired("mse", output, target)
    return _total(ad.squared_error, output, target, _one_over(getattr(output, "size", 1)))


@_typed_by_output
@ad.composition
def mae(output: ArrayLike, target: ArrayLike) -> Quantity:
    """The mean absolute error.

    >>> float(nn.mae([0.0, 4.0], [1.0, 2.0]))
    1.5
    """
    output, target = _paired("mae", output, target)
    return _total(_absolute_error, output, target, _one_over(getattr(output, "size", 1)))


@_typed_by_output
@ad.composition
@np.errstate(divide="ignore")
def bce(output: ArrayLike, target: ArrayLike) -> Quantity:
    """The mean binary cross-entropy of probabilities. It stays finite for a sigmoid's output.

    >>> nn.bce(Value(-1000.0).sigmoid(), 1).data
    1000.0
    """
    output, target = _paired("bce", output, target)
    check_probabilities("bce", target)
    if not _comes_from(output, "sigmoid"):
        message = "bce takes probabilities, but got the output {}.\nIf these are logits, pass ad.sigmoid(logits)."
        ad.forbid(_is_no_probability, _as_numbers(output), message)
    return _total(_binary_log_likelihood, output, target, -_one_over(getattr(output, "size", 1)))


@_typed_by_output
@ad.composition
@np.errstate(divide="ignore")
def cross_entropy(output: ArrayLike, target: ArrayLike) -> Quantity:
    """The mean cross-entropy of rows of probabilities, against class indices or one-hot rows.

    >>> round(float(nn.cross_entropy([[0.5, 0.5], [0.0, 1.0]], [0, 1])), 4)
    0.3466
    """
    p, given = _entries(output), ad.as_data(target)
    if getattr(given, "shape", ()) == getattr(p, "shape", None):
        check_probabilities("cross_entropy", given)
    else:
        given = _is_class("cross_entropy", p, given)
    if not _comes_from(p, "softmax") or p.params["axis"] not in (-1, (p.ndim - 1,)):
        _check_rows(_as_numbers(p))
    samples = math.prod(p.shape[:-1])
    return _total(_log_likelihood, *_paired("cross_entropy", p, given), -_one_over(samples))


@_typed_by_output
def accuracy(output: ArrayLike, target: ArrayLike) -> Quantity:
    """The share of samples whose likeliest class is the right one. A single output column is a probability.

    >>> float(nn.accuracy([[0.9], [0.4]], [1, 1]))
    0.5
    """
    p, given = ad.as_data(output), ad.as_data(target)
    if np.shape(p)[-1:] in ((), (1,)):
        p, given = _paired("accuracy", p, given)
        hits = (p > 0.5) == (given > 0.5)
    else:
        right = given if np.shape(given) == p.shape else _is_class("accuracy", p, given)
        hits = ad.argmax(p, -1) == ad.argmax(right, -1)
    share: Quantity = ad.mean(hits)
    return share


def _is_class(name: str, output: Quantity, target: Quantity) -> Any:
    """Class indices as one-hot rows."""
    shape, given = getattr(output, "shape", ()), getattr(target, "shape", ())
    *samples, classes = shape or (1,)
    if given not in (tuple(samples), (*samples, 1)):
        raise ad.ShapeError(
            f"{name} got outputs of shape {shape} and targets of shape {given}.\n"
            "Pass one class index, or one one-hot row, per row of the input."
        )
    one_hot = ad.reshape(target, (*samples, 1)) == np.arange(classes)
    if isinstance(target, ad.Node) or np.count_nonzero(one_hot) < math.prod(samples):
        check_classes(name, target, classes)
    return one_hot


def check_classes(name: str, target: Quantity, classes: int) -> None:
    def is_no_class(x: Quantity) -> Any:
        outside = (x < 0) | (x >= classes)
        return outside | (ad.floor(x) != x) if np.result_type(x).kind == "f" else outside

    message = (
        f"{name} got the class {{}}, for a network with {classes} outputs.\n"
        f"Number the classes from 0 to {classes - 1}, or give the network one output per class."
    )
    ad.forbid(is_no_class, target, message)


def _is_no_probability(x: Quantity) -> Any:
    return (x < 0) | (x > 1)


def check_probabilities(name: str, target: Quantity) -> None:
    ad.forbid(_is_no_probability, target, name + " got the target {}. Pass targets from 0 to 1.")


def _check_rows(output: Quantity) -> None:
    cause = "cross_entropy takes rows of probabilities, but"
    fix = "If these are logits, as PyTorch takes them, pass ad.softmax(logits)."
    ad.forbid(lambda p: p < 0, output, f"{cause} got the output {{}}.\n{fix}")
    totals = ad.sum(output, -1)
    ad.forbid(lambda x: (x < 1 - _SLACK) | (x > 1 + _SLACK), totals, f"{cause} a row adds up to {{:.4g}}.\n{fix}")


def _comes_from(output: Any, activation: str) -> bool:
    """Whether `output` is that activation's own result, which needs no check."""
    primitive = getattr(output, "primitive", None)
    return bool(primitive and primitive.name == activation and primitive.is_declared and output.value is output.seen[0])


def _as_numbers(output: Quantity) -> Quantity:
    """Separate `Value`s as one array, to be checked."""
    return ad.as_operand(output) if type(output) is np.ndarray else output


LOSSES: dict[str, Loss] = {"sse": sse, "mse": mse, "mae": mae, "bce": bce, "cross_entropy": cross_entropy}
METRICS: dict[str, Loss] = {**LOSSES, "accuracy": accuracy}


def loss_function(loss: str | Loss, model: Model | None = None) -> Loss:
    """The loss of that name, once it is known to suit the model's output."""
    function = loss if callable(loss) else named("loss", loss, LOSSES)
    output = getattr(model, "output", None)
    suited = ("sigmoid", "softmax") if function is bce else ("softmax",) if function is cross_entropy else ()
    if suited and isinstance(output, str) and output not in suited:
        name = "bce" if function is bce else "cross_entropy"
        raise ValueError(
            f"{name} takes probabilities, but this network's output is {output!r}.\n"
            f"Build the network with output={suited[0]!r}."
        )
    if function is cross_entropy and getattr(model, "sizes", [0])[-1] == 1:
        raise ValueError("A softmax of one output is always 1. Use one output per class, or a sigmoid and 'bce'.")
    return function
