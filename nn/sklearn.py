"""Estimators with scikit-learn's parameters and conventions, for its pipelines, searches and cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from nn import losses
from nn.choices import amount, count, named
from nn.extras import optional
from nn.mlp import MLP
from nn.optimizers import SGD, Adam, Optimizer
from nn.protocols import Floats, Rows
from nn.training import fit

optional("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import Tags, check_random_state, column_or_1d  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets, is_multilabel  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid"}
_FLOATS = [np.float64, np.float32]


class _Weights(list[Floats]):
    """The arrays of some tensors. Setting an item sets the tensor."""

    def __init__(self, tensors: list[ad.Tensor]) -> None:
        super().__init__(tensor.data for tensor in tensors)
        self._tensors = tensors

    def __setitem__(self, key: SupportsIndex | slice, new: Any) -> None:
        arrays = [tensor.data for tensor in self._tensors]
        arrays[key] = new
        if [np.shape(array) for array in arrays] != [tensor.shape for tensor in self._tensors]:
            self._refuse()
        for tensor, array in zip(self._tensors, arrays):
            tensor.data = array
        super().__setitem__(slice(None), [tensor.data for tensor in self._tensors])

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        shapes = [tensor.shape for tensor in self._tensors]
        raise ad.ShapeError(f"This network's arrays have the shapes {shapes}. Set each to an array of its own shape.")

    append = extend = insert = pop = remove = clear = reverse = sort = __delitem__ = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)  # a copy is a plain list


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: np.random.RandomState | int | None = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        dropout: float = 0.0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.dropout = dropout

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new network, or with `warm_start` the present one, for at most `max_iter` epochs."""
        fresh = not (self.warm_start and hasattr(self, "network_"))
        patience = None if self.n_iter_no_change == np.inf else count("n_iter_no_change", self.n_iter_no_change) + 1
        rule: dict[str, Any] = {"plateau": patience}
        if self.early_stopping:
            rule = {"early_stopping": patience or self.max_iter, "validation": self.validation_fraction}
        return self._train(X, y, None, fresh, count("max_iter", self.max_iter), rule)

    def _train(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, fresh: bool, epochs: int, rule: dict[str, Any]
    ) -> Self:
        x, labels = validate_data(self, X, y, reset=fresh, dtype=_FLOATS, multi_output=True)
        targets, outputs, output = self._targets(labels, classes, fresh)
        if fresh:
            self._seed = int(check_random_state(self.random_state).randint(2**31))
            sizes = [x.shape[1], *np.ravel(self.hidden_layer_sizes).tolist(), outputs]
            activation = _ACTIVATIONS.get(self.activation, self.activation)
            self.network_ = MLP(sizes, activation, output, True, self._seed, x.dtype, "glorot", self.dropout)
            self.loss_curve_: list[float] = []
        if fresh or rule:
            self._optimizer = self._new_optimizer()
        done, rows, power = len(self.loss_curve_), len(x), self.power_t
        schedules = {"constant": None, "invscaling": lambda epoch: ((done + epoch) * rows + 1) ** -power}
        schedule = named("learning_rate", self.learning_rate, schedules)
        self.history_ = fit(
            self.network_,
            x,
            targets,
            self._penalised_loss,
            self._optimizer,
            epochs,
            200 if self.batch_size == "auto" else count("batch_size", self.batch_size),
            self.shuffle,
            self._seed,
            bool(self.verbose),
            tolerance=self.tol,
            schedule=schedule if self.solver == "sgd" else None,
            **rule,
        )
        if self.history_.stopped_by == "interrupt":
            raise KeyboardInterrupt  # or a search would go on to its next candidate
        self.loss_curve_ = self.loss_curve_ + self.history_.loss
        self.loss_, self.best_loss_ = self.loss_curve_[-1], min(self.loss_curve_)
        self.n_iter_, self.n_layers_, self.n_outputs_ = self.history_.epochs, len(self.network_.sizes), outputs
        return self

    def _targets(self, y: np.ndarray, classes: ArrayLike | None, fresh: bool) -> tuple[np.ndarray, int, str]:
        """The targets as the network takes them, its number of outputs, and their activation."""
        raise NotImplementedError

    def _new_optimizer(self) -> Optimizer:
        parameters, lr = self.network_.parameters(), amount("learning_rate_init", self.learning_rate_init)
        solvers: dict[str, Callable[[], Optimizer]] = {
            "adam": lambda: Adam(parameters, lr, (self.beta_1, self.beta_2), self.epsilon),
            "sgd": lambda: SGD(parameters, lr, self.momentum),
        }
        return named("solver", self.solver, solvers)()

    def _penalised_loss(self, output: ad.Tensor, target: Rows) -> ad.Tensor | Any:
        """scikit-learn's objective, in which the penalty spares the biases and is shared among the batch's rows."""
        rows, columns = output.shape
        if self.network_.output == "softmax":
            loss = losses.cross_entropy(output, target)
        elif self.network_.output == "sigmoid":
            loss = losses.bce(output, target) * columns
        else:
            # scikit-learn descends on the sum over the outputs, and reports their mean.
            loss = losses.sse(output, target) / rows
            loss = loss - ad.stop_gradient(loss) * (1 - 1 / columns)
        if amount("alpha", self.alpha):
            squares = sum((layer.weight * layer.weight).sum() for layer in self.network_.layers)
            loss = loss + self.alpha / (2 * rows) * squares
        return loss

    def _outputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "network_")
        return self.network_.predict(validate_data(self, X, reset=False, dtype=_FLOATS))

    @property
    def coefs_(self) -> list[Floats]:
        return _Weights([layer.weight for layer in self.network_.layers])

    @coefs_.setter
    def coefs_(self, arrays: list[Floats]) -> None:
        self.coefs_[:] = arrays

    @property
    def intercepts_(self) -> list[Floats]:
        return _Weights([layer.bias for layer in self.network_.layers if layer.bias is not None])

    @intercepts_.setter
    def intercepts_(self, arrays: list[Floats]) -> None:
        self.intercepts_[:] = arrays


class MLPClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A multilayer perceptron for classes, or for several yes-or-no labels at once. `network_` is the `nn.MLP`.

    >>> from nn.sklearn import MLPClassifier
    >>> classifier = MLPClassifier((8,), learning_rate_init=0.05, random_state=0)
    >>> classifier.fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]).predict([[1, 0]]).tolist()
    ['odd']
    """

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Train for one epoch on these rows. The first call needs all the `classes`."""
        fresh = not hasattr(self, "network_")
        if fresh and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit. Pass classes=np.unique(y).")
        return self._train(X, y, classes, fresh, 1, {})

    def _targets(self, y: np.ndarray, classes: ArrayLike | None, fresh: bool) -> tuple[np.ndarray, int, str]:
        check_classification_targets(y)
        if is_multilabel(y):
            self.classes_ = np.arange(y.shape[1])
            return y.astype(float), y.shape[1], "sigmoid"
        y = column_or_1d(y, warn=True)
        if fresh:
            self.classes_ = np.unique(y if classes is None else classes)
        if len(unknown := np.setdiff1d(y if classes is None else np.union1d(y, classes), self.classes_)):
            raise ValueError(f"The classes {unknown} are not among {self.classes_}. Fit anew, with all the classes.")
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}. Pass samples of two or more classes.")
        indices = np.searchsorted(self.classes_, y)
        return (indices, 1, "sigmoid") if len(self.classes_) == 2 else (indices, len(self.classes_), "softmax")

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_`, for each row."""
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if self.n_outputs_ == 1 else outputs

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        probabilities = self.predict_proba(X)
        if self.network_.output == "sigmoid" and self.n_outputs_ > 1:
            return (probabilities > 0.5).astype(int)
        return np.asarray(self.classes_[probabilities.argmax(1)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class MLPRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A multilayer perceptron for one or more amounts. `network_` is the `nn.MLP`.

    >>> from nn.sklearn import MLPRegressor
    >>> x = np.linspace(-1, 1, 50)[:, None]
    >>> regressor = MLPRegressor(learning_rate_init=0.01, random_state=0).fit(x, x[:, 0] ** 2)
    >>> regressor.score(x, x[:, 0] ** 2) > 0.99
    True
    """

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train for one epoch on these rows."""
        return self._train(X, y, None, not hasattr(self, "network_"), 1, {})

    def _targets(self, y: np.ndarray, classes: ArrayLike | None, fresh: bool) -> tuple[np.ndarray, int, str]:
        y = y.reshape(len(y), -1).astype(float, copy=False)
        return y, y.shape[1], "linear"

    def predict(self, X: ArrayLike) -> np.ndarray:
        outputs = self._outputs(X)
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
