"""Exporting to ONNX, so that a trained network runs where there is no Python."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import autodiff as ad
from autodiff.files import File, write_atomically
from nn.extras import optional
from nn.mlp import MLP
from nn.storage import activation_names, network_of
from nn.tables.cells import number
from nn.tables.encodings import CYCLES, Categories, Dates, Encoding
from nn.tables.model import TableModel

if TYPE_CHECKING:
    import onnx

# Versions from 2022, which runtimes of every age since then read.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
MAX_BYTES = 2_000_000_000  # of one protobuf message


class _Graph:
    """An ONNX graph under construction. Its values are known by their names."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.onnx, self.dtype = optional("onnx", "onnx"), np.dtype(dtype)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []

    def __call__(self, operator: str, *operands: ArrayLike, **attributes: object) -> str:
        """Add a node. An operand is a value's name, an array, or a Python float in the network's type."""
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"glassgrad/{operator}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: ArrayLike) -> str:
        name = f"glassgrad/constant_{len(self.constants)}"
        array = np.asarray(value, self.dtype if type(value) is float else None)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def _type(self, dtype: DTypeLike) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def cast(self, x: str, dtype: DTypeLike | None = None) -> str:
        return self("Cast", x, to=self._type(dtype or self.dtype))

    def input(self, name: str, dtype: DTypeLike, *shape: int, doc: str = "") -> str:
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *shape], doc))
        return name

    def output(self, name: str, x: str, dtype: DTypeLike, *shape: int, doc: str = "") -> None:
        while any(name == column.name for column in self.inputs):
            name += "_"
        self.nodes.append(self.onnx.helper.make_node("Identity", [x], [name]))
        self.outputs.append(self.onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *shape], doc))

    def serialized(self) -> bytes:
        helper = self.onnx.helper
        graph = helper.make_graph(self.nodes, "mlp", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid(domain, _OPSETS[domain]) for domain in sorted({n.domain for n in self.nodes})]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="glassgrad")
        return model.SerializeToString()  # type: ignore[no-any-return]


def _gelu(g: _Graph, x: str) -> str:
    erf = g.cast(g("Erf", g.cast(g("Mul", x, math.sqrt(0.5)), np.float32)))
    return g("Mul", g("Mul", x, 0.5), g("Add", erf, 1.0))


# ONNX Runtime has LeakyRelu, Elu, Softplus and Erf for float32 only, so the first three are spelled out.
_ACTIVATIONS: dict[str, Callable[[_Graph, str], str]] = {
    "linear": lambda g, x: x,
    "sigmoid": lambda g, x: g("Sigmoid", x),
    "tanh": lambda g, x: g("Tanh", x),
    "relu": lambda g, x: g("Relu", x),
    "leaky_relu": lambda g, x: g("Max", x, g("Mul", x, 0.01)),
    "elu": lambda g, x: g("Add", g("Relu", x), g("Sub", g("Exp", g("Min", x, 0.0)), 1.0)),
    "gelu": _gelu,
    "softplus": lambda g, x: g("Add", g("Relu", x), g("Log", g("Add", g("Exp", g("Neg", g("Abs", x))), 1.0))),
    "softmax": lambda g, x: g("Softmax", x, axis=-1),
}


def to_onnx(model: MLP | TableModel, path: File, dtype: DTypeLike | None = None) -> None:
    """Write the model as ONNX, for any number of rows, in the model's own float type unless `dtype` is given.

    An `MLP` maps "input" to "output". A model of a table takes one input for each column, in the user's units and
    labels, and gives "prediction": its scaling and encoding are part of the graph.

    >>> nn.to_onnx(nn.MLP([2, 4, 1]), "model.onnx")
    """
    network = network_of(model)
    g = _Graph(dtype or network.dtype)
    if g.dtype.kind != "f":
        raise ValueError(f"A network cannot be exported as {g.dtype}. Pass dtype=np.float32 or np.float64.")
    if sum(parameter.size for parameter in network.parameters()) * g.dtype.itemsize > MAX_BYTES:
        raise ad.LimitError("An ONNX file holds at most 2 GB. Pass dtype=np.float32, or export a smaller network.")
    if isinstance(model, TableModel):
        _table_model(g, model)
    else:
        output = _layers(g, network, g.input("input", g.dtype, network.sizes[0]))[-1]
        g.output("output", output, g.dtype, network.sizes[-1])
    write_atomically(path, g.serialized())


def is_exported_file(path: Path) -> bool:
    """Whether the file begins as those from `to_onnx` do: with the version, and then the producer's name."""
    with open(path, "rb") as file:
        return file.read(13)[2:] == b"\x12\x09glassgrad"


def _layers(g: _Graph, network: MLP, x: str) -> list[str]:
    outputs = []
    for layer, activation in zip(network.layers, activation_names(network)):
        net = g("Gemm", x, *(np.asarray(ad.value_of(parameter), g.dtype) for parameter in layer.parameters()))
        outputs.append(x := _ACTIVATIONS[activation](g, net))
    return outputs


def _table_model(g: _Graph, model: TableModel) -> None:
    sizes = model.network.sizes
    center, scale = np.array([[e.center for e in model.numbers], [e.scale for e in model.numbers]])
    if model.task == "series":
        window = g.input(model.names[0], float, sizes[0], doc="the latest values, oldest first, with no gaps")
        x = g.cast(g("Div", g("Sub", window, center), scale))
    else:
        codes = [found[0] for word in model.missing if (found := number(word, model.decimal or "."))]
        x = g("Concat", *(g.cast(part) for encoding in model.inputs for part in _encoded(g, encoding, codes)), axis=1)
    layers = _layers(g, model.network, x)

    if model.classes:
        likeliest = g("ArgMax", layers[-1], axis=1, keepdims=0)
        labels = {"keys_int64s": range(sizes[-1]), "values_strings": model.classes}
        g.output("prediction", g("LabelEncoder", likeliest, domain="ai.onnx.ml", **labels), object)
        g.output("probabilities", layers[-1], g.dtype, sizes[-1], doc=f"of {model.classes}")
        return
    decoded = g("Add", g("Mul", g.cast(layers[-1], float), scale), center)
    if model.target:
        g.output("prediction", g("Squeeze", decoded, np.array([1])), float)
    else:
        g.output("prediction", decoded, float, sizes[-1], doc=f"the rebuilt {model.names}")
        g.output("code", layers[model.code_layer], g.dtype, sizes[model.code_layer + 1])


def _encoded(g: _Graph, encoding: Encoding, codes: list[float]) -> list[str]:
    """One column's share of the network's inputs, as `encoding.encode` makes it. The numbers in `codes` are blanks."""
    if isinstance(encoding, Categories):
        places = {text: place for place, spellings in enumerate(encoding.spellings) for text in spellings}
        texts = g.input(encoding.name, object, doc=f"one of {list(places)}; any other text counts as blank")
        lookup = {"keys_strings": list(places), "values_int64s": list(places.values()), "default_int64": -1}
        place = g("Unsqueeze", g("LabelEncoder", texts, domain="ai.onnx.ml", **lookup), np.array([1]))
        return [g("Equal", place, np.arange(encoding.width))]

    meaning = "days since 1970-01-01" if isinstance(encoding, Dates) else "".join(encoding.unit).strip() or "a number"
    column = g("Unsqueeze", g.input(encoding.name, float, doc=f"{meaning}, or nan for a blank"), np.array([1]))
    blank = g("IsNaN", column)
    for code in () if isinstance(encoding, Dates) else codes:
        blank = g("Or", blank, g("Equal", column, np.float64(code)))
    values = g("Where", blank, np.float64(encoding.fill), column)
    parts = [g("Div", g("Sub", values, np.float64(encoding.center)), np.float64(encoding.scale))]
    if encoding.marks_blanks:
        parts.append(blank)
    if isinstance(encoding, Dates) and encoding.cycles:
        turns = g("Div", values, np.array([CYCLES[cycle] for cycle in encoding.cycles]))
        angles = g("Mul", turns, np.float64(2 * np.pi))
        parts += [g("Sin", angles), g("Sin", g("Add", angles, np.float64(np.pi / 2)))]  # Cos lacks float64 too
    return parts
