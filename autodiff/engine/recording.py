"""Recording a primitive on any operands: `Value`s, `Tensor`s, arrays and numbers, in any mode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from weakref import ref

import numpy as np

from autodiff.engine.modes import Mode, current_group, current_mode
from autodiff.engine.node import NO_PARAMS, PYTHON_NUMBERS, Node, next_serial, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.ownership import ArrayNode, value_of
from autodiff.engine.variables import leaf, variable
from autodiff.engine.versions import Version
from autodiff.errors import broadcast_error, product_error

if TYPE_CHECKING:
    from autodiff.engine.primitive import Primitive

PLAIN = PYTHON_NUMBERS | {np.ndarray, np.float64, np.float32, np.int64, np.bool_, Version}
_ARITHMETIC = ("+", "-", "*", "//", "%", "**")
_KEEP_SCALARS = frozenset({"elementwise", "mixing", "opaque"})  # on `Value`s these kinds give a `Value`
_new = object.__new__


def record(primitive: Primitive, given: tuple[Any, ...], params: Mapping[str, object] = NO_PARAMS) -> Any:
    """Compute, and return a `Value` or a `Tensor` that remembers how."""
    operands, values = [], []
    tracked = has_numpy = has_node = is_array = is_lent = False
    for x in given:
        if isinstance(x, Node):
            x = x.node
            if x.writer and primitive.selects and primitive.kind == "structural" and len(given) == 1:
                is_lent = True  # indexing needs no numbers to go back, so it copies only what it takes
            values.append(value_of(x) if x.writer and not is_lent else x.value)
            has_node, tracked, is_array = True, tracked or x.requires_grad, is_array or type(x) is ArrayNode
        elif type(x) in PYTHON_NUMBERS:
            values.append(x)
        elif (type(x) is np.ndarray or isinstance(x, np.generic)) and x.dtype.kind in "fiub":
            # The caller may refill an array, and the backward pass must see what the forward pass saw.
            values.append(x := x.copy("K") if type(x) is np.ndarray else x)
            has_numpy = True
        else:
            return record(primitive, tuple(map(as_operand, given)), params)
        operands.append(x)
    mode = current_mode()
    try:
        if not has_node:
            return primitive.compute(*values, **params)
        if is_array or primitive.kind not in _KEEP_SCALARS or (has_numpy and any(map(np.ndim, values))):
            is_array, result = True, primitive.compute(*values, **params) if params else primitive.compute(*values)
        else:
            values = [x if type(x) in PYTHON_NUMBERS else x.item() for x in values] if has_numpy else values
            result = on_scalars(primitive, values, params)
            is_array = type(result) not in PYTHON_NUMBERS
    except Exception as error:
        for trace in mode.traces:
            trace.note_error(primitive, operands)
        raise _explained(primitive, error, values) from error.__cause__
    if is_lent and type(result) is np.ndarray:
        result = result.copy("K")

    node = _new(ArrayNode if is_array else Node.value_class)
    node.value = result
    node.primitive = primitive
    node.operands = tuple(operands)
    node.params = params
    node.seen = (result, *values)
    node.serial = next_serial()
    node.requires_grad = tracked if primitive.rules else False
    node.gradient = node.label = node.origin = None
    node.group = current_group()
    if is_array:
        node.writer = None
    if mode.unusual:
        node = _in_unusual_mode(node, mode)
    if is_array:  # `variable(node)`, without the call
        made: Any = _new(Node.tensor_class)
        made.latest, made.window, made.history = node, None, None
        node.variable = ref(made)  # type: ignore[attr-defined]
        node = made
    return node if mode.since is None else Node.standing_in(node)


def on_scalars(primitive: Primitive, values: Sequence[Any], params: Mapping[str, Any]) -> Any:
    if primitive.scalar and (type(values[0]) is float or float in map(type, values)):
        try:
            return primitive.scalar(*values)
        except (ArithmeticError, ValueError):
            pass  # Python raises where IEEE arithmetic gives inf or nan
    if primitive.symbol in _ARITHMETIC:  # Python counts truth values, where NumPy's True + True is True
        values = [int(x) if type(x) is bool else x for x in values]
    with np.errstate(all="ignore"):
        result = np.asarray(primitive.compute(*values, **params))
    return result.item() if result.ndim == 0 and result.dtype != np.float32 else result


def _in_unusual_mode(node: Any, mode: Mode) -> Any:
    if mode.anomalies:
        mode.anomalies.check_result(node)
    if mode.traces:
        mode.traces[-1].join(node, outermost=mode.traces[0])
        # A replay needs the graph, so under `no_grad` the gradient is stopped by one more step.
        return variable(node).detach().node if mode.no_grad and node.primitive.rules else node
    if mode.no_grad:
        return (node.primitive.off_the_record or constant)(node)
    return node


def constant(node: Node) -> Any:
    return leaf(node.value)


def _explained(primitive: Primitive, error: Exception, values: list[Any]) -> Exception:
    if not isinstance(error, ValueError):
        return error
    if primitive.kind in ("elementwise", "mixing") and "broadcast" in str(error):
        error = broadcast_error(primitive.name, list(map(shape_of, values)))
    return product_error(*map(shape_of, values)) if primitive.symbol == "@" else error
