"""A network together with the encodings of its table, which is what `mlp train` saves."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

import autodiff as ad
from nn.choices import count
from nn.mlp import MLP
from nn.protocols import Floats, Integers
from nn.tables.encodings import KINDS, Categories, Encoding, Numbers, encoded
from nn.tables.inference import check_oldest_first
from nn.tables.reading import Source, as_table
from nn.tables.table import Table, listed

MAX_STEPS_AHEAD = 100_000
_CELLS_AT_ONCE = 4_000_000


class Inputs(NamedTuple):
    """What each input's encoding read from a new table, and what a user should know about it."""

    values: list[np.ndarray]
    doubts: list[str]


def windows(values: Floats, target: Numbers, length: int) -> Floats:
    """For each place in a series, and for the one after its end: the `length` scaled values before it.

    A gap repeats the value before it, and is nan where there is none.
    """
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    padded = np.concatenate([np.full(length, np.nan), target.scaled(values[latest])])
    return np.lib.stride_tricks.sliding_window_view(padded, length)


@dataclass(eq=False, repr=False)
class TableModel:
    """Predicts from rows as the user has them: a file's path, a dict of columns or a data frame.

    `network` is the `MLP` inside, which works on encoded numbers. `columns` names all the training table's columns.

    >>> model, _ = nn.tables.train({"hours": np.linspace(0, 4, 50), "km": np.linspace(0, 400, 50)}, "km")
    >>> model.predict({"Hours": [1, 3]}).round(-1)
    array([100., 300.])
    """

    network: MLP
    task: str
    inputs: list[Encoding]
    target: Encoding | None
    columns: list[str]
    has_header: bool = True
    decimal: str | None = None
    missing: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        width, sizes = sum(encoding.width for encoding in self.inputs), self.network.sizes
        kinds = {type(encoding) for encoding in self.inputs}
        fits = {
            "classification": type(self.target) is Categories and (sizes[0], sizes[-1]) == (width, self.target.width),
            "regression": type(self.target) is Numbers and (sizes[0], sizes[-1]) == (width, 1),
            "series": self.inputs == [self.target] and kinds == {Numbers} and sizes[-1] == 1,
            "autoencoder": kinds == {Numbers} and sizes[0] == sizes[-1] == width == len(self.inputs) and len(sizes) > 2,
        }
        texts = all(type(x) is list and all(type(text) is str for text in x) for x in (self.columns, self.missing))
        if not (fits.get(self.task) and texts and self.decimal in (None, ".", ",") and type(self.has_header) is bool):
            raise ValueError("the description of the table does not fit the network")

    def description(self) -> dict[str, object]:
        """All but the network, as plain data for JSON."""

        def plain(encoding: Encoding) -> dict[str, object]:
            return {"kind": type(encoding).__name__.lower(), **asdict(encoding)}

        rest = {name: value for name, value in vars(self).items() if name != "network"}
        return rest | {"inputs": list(map(plain, self.inputs)), "target": self.target and plain(self.target)}

    @classmethod
    def described(cls, network: MLP, description: dict[str, Any]) -> TableModel:
        """The inverse of `description`."""

        def encoding(kind: str, **settings: Any) -> Encoding:
            return KINDS[kind](**settings)

        target = None if description["target"] is None else encoding(**description["target"])
        inputs = [encoding(**settings) for settings in description["inputs"]]
        rest = {name: value for name, value in description.items() if name not in ("inputs", "target")}
        return cls(network, inputs=inputs, target=target, **rest)

    @property
    def names(self) -> list[str]:
        """The columns that a prediction needs."""
        return [encoding.name for encoding in self.inputs]

    @property
    def numbers(self) -> list[Numbers]:
        """The encodings of the numbers that the network puts out."""
        return [e for e in ([self.target] if self.target else self.inputs) if isinstance(e, Numbers)]

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of the columns of `probabilities`."""
        return self.target.labels if isinstance(self.target, Categories) else []

    def predict(self, table: Source) -> np.ndarray:
        """For each row: a label, a number in the target's units, or an autoencoder's rebuilt row.

        In a series each row is predicted from those before it, and the first, which have too few, get nan.
        """
        return self.decode(self.outputs(self.read(table).values))

    def probabilities(self, table: Source) -> Floats:
        """For each row, the probability of each of the `classes`."""
        self._require("classification", "probabilities")
        return self.outputs(self.read(table).values)

    def compress(self, table: Source) -> Floats:
        """For each row, the values of an autoencoder's middle layer."""
        self._require("autoencoder", "compress")
        return self.outputs(self.read(table).values, layer=self.code_layer)

    def forecast(self, table: Source, steps: int = 1) -> Floats:
        """The next values of a series. Each forecast is fed back in for the one after it."""
        self._require("series", "forecast")
        [values], [target], length = self.read(table).values, self.numbers, self.network.sizes[0]
        series = windows(values, target, length)[-1].tolist()
        if np.isnan(series).any():
            raise ValueError(f"A forecast starts from the last {length} values. Pass at least that many rows.")
        if count("The number of steps ahead", steps, least=0) > MAX_STEPS_AHEAD:
            raise ad.LimitError(f"A forecast goes at most {MAX_STEPS_AHEAD:,} steps ahead. Ask for fewer.")
        for _ in range(steps):
            series.append(self.network.predict(series[-length:]).item())
        return target.decode(np.array(series[length:]))

    def encode(self, table: Source) -> Floats:
        """The rows as `network` takes them."""
        values = self.read(table).values
        return self.encoded(values, np.arange(len(values[0])))

    def read(self, source: Source) -> Inputs:
        table, doubts = self._with_names(as_table(source, self.names).blanking(self.missing))
        columns = [table.find(name) for name in self.names]
        if absent := [name for name, column in zip(self.names, columns) if column is None]:
            raise ValueError(
                f"The table lacks {listed(absent)}, which the model needs; it has {listed(table.names, 20)}.\n"
                "Add the columns under the names that they had in training. Their cells may be empty."
            )
        if self.task == "series":
            for column in table.columns:
                check_oldest_first(column)
        values: list[np.ndarray] = []
        for encoding, column in zip(self.inputs, filter(None, columns)):
            column = replace(column, decimal=column.decimal or self.decimal)
            values.append(encoding.read(column))
            doubts += encoding.doubts(column, values[-1]) if self.task != "series" else []
        return Inputs(values, doubts)

    def encoded(self, values: list[np.ndarray], rows: Integers) -> Floats:
        if self.task == "series":
            return windows(values[0], self.numbers[0], self.network.sizes[0])[rows].astype(self.network.dtype)
        return encoded(self.inputs, values, rows, self.network.dtype)

    def outputs(self, values: list[np.ndarray], rows: Integers | None = None, layer: int = -1) -> Floats:
        """What the network, or one `layer` of it, puts out. Rows go through in pieces, which bounds the memory."""
        rows = np.arange(len(values[0])) if rows is None else rows
        pieces = []
        for some in np.array_split(rows, 1 + len(rows) * max(self.network.sizes) // _CELLS_AT_ONCE):
            x = self.encoded(values, some)
            with ad.no_grad(), np.errstate(all="ignore"):
                pieces.append(self.network.activations(x)[layer].data)
            if (broken := ~np.isfinite(pieces[-1]).all(1) & ~np.isnan(x).any(1)).any():
                raise ValueError(
                    f"The network overflows on data row {some[broken][0] + 1}. Look there for a number far too large."
                )
        return np.concatenate(pieces)

    @property
    def code_layer(self) -> int:
        return len(self.network.layers) // 2 - 1

    def decode(self, outputs: Floats) -> np.ndarray:
        if self.classes:
            return np.take(np.array(self.classes, object), np.asarray(outputs.argmax(1)))
        decoded = np.column_stack([encoding.decode(column) for encoding, column in zip(self.numbers, outputs.T)])
        return decoded[:, 0] if self.target else decoded

    def _with_names(self, table: Table) -> tuple[Table, list[str]]:
        """Where either table has no header, the columns must be the training table's, with or without the target."""
        if table.has_header and (self.has_header or all(map(table.find, self.names))):
            return table, []
        without_target = [name for name in self.columns if not self.target or name != self.target.name]
        for names in (self.columns, self.names if self.task == "series" else without_target):
            if len(names) == len(table.columns):
                renamed = [replace(column, name=name) for column, name in zip(table.columns, names)]
                return replace(table, columns=renamed), [
                    f"with no names to match, the columns are taken as {listed(names)}"
                ]
        raise ValueError(
            f"The table has {len(table.columns)} columns, and no names that match the training table's "
            f"{len(self.columns)}.\nAdd a header with {listed(self.names)}."
        )

    def _require(self, task: str, method: str) -> None:
        if self.task != task:
            raise ValueError(f"Only a {task} model has `{method}`, and this one's task is {self.task}. Use `predict`.")

    def __repr__(self) -> str:
        target = f" of {self.target.name!r}" if self.target else ""
        return f"TableModel({self.task}{target} from {listed(self.names)}; {self.network!r})"
