"""The point of a check: every number in the arguments that has a gradient, as one float64 vector."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from autodiff import tree
from autodiff.engine.foreign import foreign_error, is_foreign
from autodiff.engine.markers import identity
from autodiff.engine.node import Node
from autodiff.engine.operands import real_array
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function
from autodiff.engine.signatures import parameters_of, positional
from autodiff.engine.types import Floats
from autodiff.engine.variables import VARIABLE, as_users, leaf
from autodiff.errors import UnsupportedError


class Variable(NamedTuple):
    """One array or number among the arguments."""

    name: str
    source: Any  # as it was passed
    entries: slice  # its place in the vector
    shape: tuple[int, ...]
    argument: int
    place: int | None  # among the leaves of the arguments; None for a parameter of a model

    def part_of(self, vector: Floats) -> Any:
        return vector[..., self.entries].reshape(vector.shape[:-1] + self.shape)

    def index_of(self, entry: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(entry - self.entries.start, self.shape)))


class Point:
    """Unless `argnums` chooses, integers count as constants, such as indices, wherever there are floats to check."""

    def __init__(
        self, args: Sequence[object], names: Sequence[str], argnums: int | Sequence[int] | None = None
    ) -> None:
        self.args, self.names = tuple(args), names
        self.leaves, self.structure = tree.flatten(self.args)
        chosen = range(len(args)) if argnums is None else _positions(argnums, len(args))
        found = [item for item in self._named_leaves() if item[2] in chosen]
        # In a plain list of numbers, such as [1, 2.5], the integers are floats that were written short.
        short = [type(x) is list and set(map(type, tree.flatten(x)[0])) == {int, float} for x in args]
        kinds = ["f" if short[argument] else _kind(source) for _, source, argument, _ in found]
        wanted = "f" if argnums is None and "f" in kinds else "fiu"
        self.integers = [item[0] for item, kind in zip(found, kinds) if kind in "iu" and kind not in wanted]
        self.variables: list[Variable] = []
        labels = Counter(source.label for source in {item[1] for item in found if isinstance(item[1], Node)})
        parts, size, nodes = [np.zeros(0)], 0, set()
        for (name, source, argument, place), kind in zip(found, kinds):
            if kind in wanted and not (_is_parameter(source) and source in nodes):
                _refuse_foreign(name, type(source))
                label = source.label if isinstance(source, Node) else None
                name = str(label) if label and labels[label] == 1 and label not in names else name
                numbers = real_array(value_of(source))
                entries = slice(size, size := size + numbers.size)
                self.variables.append(Variable(name, source, entries, numbers.shape, argument, place))
                parts.append(numbers.ravel())
                nodes.update([source] if _is_parameter(source) else [])
        self.x = np.concatenate(parts, dtype=float)

    def _named_leaves(self) -> Iterator[tuple[str, Any, int, int | None]]:
        places = iter(range(len(self.leaves)))
        for argument, (name, part) in enumerate(zip(self.names, self.args)):
            for path, source in zip(_paths(name, part), tree.flatten(part)[0]):
                place = next(places)
                if is_model(source):
                    for i, parameter in enumerate(source.parameters()):
                        if not isinstance(parameter, Node):
                            raise TypeError(
                                f"The parameters of {path} are no Tensors or Values, so they cannot be varied in place."
                                "\nPass the arrays themselves as arguments, alone or in a list or dict."
                            )
                        yield f"{path}.parameters()[{i}]", parameter, argument, None
                else:
                    yield path, source, argument, place

    def variable_at(self, entry: int) -> Variable:
        return next(variable for variable in self.variables if entry < variable.entries.stop)

    @contextmanager
    def moved_to(self, x: Floats, as_nodes: bool) -> Iterator[tuple[tuple[Any, ...], list[Any]]]:
        """The arguments with the numbers in `x`, in its type, and each variable in them.

        Leaf nodes are varied in place and put back afterwards, because a function may reach them through its model.
        """
        leaves = [np.array(item) if type(item) is np.ndarray else item for item in self.leaves]
        inputs, saved = [], []
        try:
            for variable in self.variables:
                source, part = variable.source, variable.part_of(x)
                # The layout decides which views see a write.
                numbers = np.empty_like(value_of(source) if part.ndim > 1 else part, x.dtype)
                numbers[...] = part
                scalar = isinstance(source, (int, float, Node.value_class))
                if is_parameter := _is_parameter(source):
                    saved.append((source, source.value, source.writer, source.gradient))
                    _set(source, float(numbers) if scalar else numbers.copy(), None, None)
                if isinstance(source, np.generic) or (scalar and not as_nodes):
                    numbers = numbers[()]
                if not as_nodes:
                    inputs.append(numbers)
                elif is_parameter:
                    inputs.append(source)
                else:
                    node = leaf(float(numbers) if scalar else numbers, variable.name, requires_grad=True)
                    node.params = VARIABLE
                    inputs.append(as_users(node))
                if variable.place is not None:
                    is_kept = as_nodes and is_parameter and source.shape  # the function may write into it
                    leaves[variable.place] = identity(source) if is_kept else inputs[-1]
            if not as_nodes:
                leaves = [np.array(item.value)[()] if isinstance(item, Node) else item for item in leaves]
            yield tree.unflatten(self.structure, leaves), inputs
        finally:
            for state in saved:
                _set(*state)


def _refuse_foreign(name: str, kind: type) -> None:
    if is_foreign(kind) and hasattr(kind, "__dlpack__") and not issubclass(kind, np.ndarray):
        raise UnsupportedError(
            f"{name} is a tensor of {kind.__module__.partition('.')[0]}, whose own gradient gradcheck cannot check.\n"
            "Pass NumPy arrays, as from x.detach().numpy() or np.asarray(x), and that library's gradient as grad=."
        )
    if is_foreign(kind):
        raise foreign_error(kind)


def _set(node: Node, value: Any, writer: str | None, gradient: Any) -> None:
    node.value, node.gradient = value, gradient
    if node.writer != writer:
        node.writer = writer


def _is_parameter(x: object) -> bool:
    return isinstance(x, Node) and x.primitive is None


def is_model(x: object) -> bool:
    return not isinstance(x, Node) and callable(getattr(x, "parameters", None))


def _kind(x: object) -> str:
    """NumPy's letter for the type of numbers in `x`; "O" for anything that has no gradient."""
    if isinstance(x, Node):
        return x.dtype.kind if x.requires_grad else "O"
    if not isinstance(x, int | float | complex) and not hasattr(x, "__array__"):
        return "O"
    if is_foreign(type(x)):
        return "i" if re.search("int|bool", str(getattr(x, "dtype", ""))) else "f"
    return "O" if np.asarray(x).dtype.kind in "US" else real_array(x).dtype.kind


def _paths(name: str, part: object) -> list[str]:
    if not isinstance(part, dict | list | tuple):
        return [name]
    children = part.items() if isinstance(part, dict) else enumerate(part)
    return [path for key, child in children for path in _paths(f"{name}[{key!r}]", child)]


def _positions(argnums: int | Sequence[int], count: int) -> list[int]:
    positions = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-count <= i < count for i in positions):
        raise TypeError(f"argnums={argnums} does not fit {count} arguments. Number them from 0.")
    return [i % count for i in positions]


def argument_names(f: Function, args: Sequence[object]) -> list[str]:
    """What `f` calls its arguments; failing that x, or x0, x1 and so on."""
    named = positional(parameters_of(f))
    for i in range(len(named), len(args)):
        named.append(("model" if is_model(args[i]) else "x") + (str(i) if len(args) > 1 else ""))
    return named[: len(args)]
