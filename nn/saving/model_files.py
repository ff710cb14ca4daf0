"""Model files: the weights in safetensors, and all else as JSON in its metadata. Loading one never runs code."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import autodiff as ad
from autodiff.files import File, write_atomically
from nn.extras import optional
from nn.mlp import MAX_WEIGHTS, MLP, Layer, checked_sizes
from nn.protocols import Floats
from nn.storage import ModelFileError, activation_names, network_of

if TYPE_CHECKING:
    from nn.tables import TableModel

FORMAT_VERSION = 2  # version 1 is the same without the checksum


def save(model: MLP | TableModel, path: File) -> None:
    """Write an `MLP`, or a model of a table with its encodings. An interruption leaves the old file whole.

    >>> nn.save(nn.MLP([2, 4, 1]), "model.safetensors")
    """
    network = network_of(model)
    table = None if isinstance(model, MLP) else model.description()
    description = {"activations": activation_names(network), "dropout": network.dropout, "table": table}
    if len({parameter.dtype for parameter in network.parameters()}) > 1 or network.dtype.itemsize > 8:
        raise ValueError("A model file holds floats of one size, up to 64 bits. Give every layer the same such dtype.")
    text = json.dumps(description)
    tensors = _tensors(network)
    metadata = {"format_version": str(FORMAT_VERSION), "glassgrad": text, "sha256": _checksum(text, tensors)}
    write_atomically(path, _with_sorted_header(optional("safetensors.numpy", "files").save(tensors, metadata)))


def _tensors(network: MLP) -> dict[str, Floats]:
    return {
        f"layers.{i}.{name}": np.ascontiguousarray(ad.value_of(parameter), parameter.dtype.newbyteorder("<"))
        for i, layer in enumerate(network.layers)
        for name, parameter in zip(("weight", "bias"), layer.parameters())
    }


def _checksum(description: str, tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in tensors.items():
        digest.update(name.encode())
        digest.update(tensor.data)
    return digest.hexdigest()


def is_model_file(path: Path) -> bool:
    """Whether the file begins as one of ours does, damaged or not."""
    with open(path, "rb") as file:
        start = file.read(4096)
    return start[8:].startswith(b'{"__metadata__":{"format_version"') and b'"glassgrad"' in start


def _with_sorted_header(contents: bytes) -> bytes:
    """safetensors writes the metadata in a random order, and the same model should always give the same bytes."""
    length = int.from_bytes(contents[:8], "little")
    header = json.dumps(json.loads(contents[8 : 8 + length]), sort_keys=True, separators=(",", ":"))
    return b"".join([contents[:8], header.encode().ljust(length), memoryview(contents)[8 + length :]])


def load(path: File) -> MLP | TableModel:
    """The model in a file: an `MLP`, or a `nn.tables.TableModel` if it was trained from a table.

    >>> nn.save(nn.MLP([2, 4, 1], activation="relu"), "model.safetensors")
    >>> nn.load("model.safetensors")
    MLP([2, 4, 1], activations=['relu', 'linear'])
    """
    safetensors = optional("safetensors", "files")
    if not (file := Path(path).expanduser()).is_file():
        raise FileNotFoundError(f"There is no file {path}. Give the path of a model from nn.save or mlp train -o.")
    try:
        with safetensors.safe_open(file, "numpy") as contents:
            metadata = contents.metadata() or {}
            description = _description(path, metadata)
            network = _network(contents, description["activations"], description["dropout"])
        has_checksum = "sha256" in metadata or int(metadata["format_version"]) > 1
        if has_checksum and metadata["sha256"] != _checksum(metadata["glassgrad"], _tensors(network)):
            raise ValueError("its contents do not match its checksum")
        if description["table"] is None:
            return network
        from nn.tables.model import TableModel

        return TableModel.described(network, description["table"])
    except (ModelFileError, ad.LimitError):
        raise
    except safetensors.SafetensorError as error:
        raise ModelFileError(
            f"{path} is cut short, damaged, or not a model file ({str(error)[:200]}).\n"
            "Copy it again, or give a file from nn.save or mlp train -o."
        ) from None
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".")
        raise ModelFileError(f"{path} is damaged: {cause[:200]}.\nCopy it again, or save the model again.") from None


def _description(path: File, metadata: dict[str, str]) -> Any:
    if "glassgrad" not in metadata:
        raise ModelFileError(f"{path} holds another program's tensors. Give a file from nn.save or mlp train -o.")
    version = int(metadata["format_version"])
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, which is newer than the {FORMAT_VERSION} that this Glassgrad reads. "
            "Upgrade Glassgrad."
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    return json.loads(metadata["glassgrad"])


def _network(contents: Any, activations: list[str], dropout: float) -> MLP:
    # Shapes and types are checked from the header, before any memory is spent on the numbers.
    headers = {name: contents.get_slice(name) for name in contents.keys()}  # noqa: SIM118 (it is no dict)
    shapes = {name: tuple(header.get_shape()) for name, header in headers.items()}
    layers = [(f"layers.{i}.weight", f"layers.{i}.bias") for i in range(len(activations))]
    sizes = checked_sizes([shapes["layers.0.weight"][0], *(shapes[weight][-1] for weight, _ in layers)], MAX_WEIGHTS)
    expected: dict[str, tuple[int, ...]] = {}
    for (weight, bias), inputs, units in zip(layers, sizes, sizes[1:]):
        expected |= {weight: (inputs, units), bias: (units,)}
    if not shapes.items() <= expected.items():
        raise ValueError("its tensors do not make up a network")
    if {header.get_dtype() for header in headers.values()} not in ({"F16"}, {"F32"}, {"F64"}):
        raise ValueError("its tensors are not floats of one size")

    network = MLP([1, 1], dropout=dropout)
    network.layers = [
        Layer(contents.get_tensor(weight), contents.get_tensor(bias) if bias in shapes else None, activation, number)
        for number, ((weight, bias), activation) in enumerate(zip(layers, activations), 1)
    ]
    return network
