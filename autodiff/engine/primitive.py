"""A primitive is a NumPy function with one derivative rule per operand.

Called on plain numbers it computes; called on nodes it also records. Rules are written with primitives, so the same
rule backpropagates plain numbers and builds the graph of a gradient.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from autodiff.engine.anomaly import check_forward
from autodiff.engine.modes import Mode, Trace, current_group, current_mode
from autodiff.engine.node import NO_PARAMS, PYTHON_NUMBERS, Node, leaf, next_serial, shape_of, value_of
from autodiff.engine.operands import as_operand
from autodiff.errors import LimitError, broadcast_error, parameter_error, product_error

Function = Callable[..., Any]
Rule = Function  # rule(g, out, *operands, **params): the gradient that flows to one operand

# What the sweep, `vmap` and the compiler may assume about a primitive:
#   elementwise   each entry comes from the matching entries of its broadcast operands
#   reduction     collapses the axes in `axis`, and takes `keepdims`
#   structural    only moves, copies or adds up entries
#   matrix        works on the last two axes and broadcasts over the others
#   mixing        each entry depends on all the entries along `axis`, or on all of them if there is no such parameter
#   opaque        nothing is known
Kind = Literal["elementwise", "reduction", "structural", "matrix", "mixing", "opaque"]

MOST_TRACED = 1_000_000  # operations; each takes a few kilobytes to compile

PRIMITIVES: dict[str, Primitive] = {}
MARKERS: dict[str, Primitive] = {}  # these give their first operand as it is, and are there for the engine's sake
_PLAIN = PYTHON_NUMBERS | {np.ndarray, np.float64, np.float32, np.int64, np.bool_}
_ARITHMETIC = ("+", "-", "*", "//", "%", "**")
_new = object.__new__


class RuleByPosition:
    """The rules of a primitive with any number of operands, from one `rule(position, g, out, *operands)`."""

    def __init__(self, rule: Function) -> None:
        self.rule = rule

    def __getitem__(self, position: int) -> Rule:
        return functools.partial(self.rule, position)


def _constant(node: Node) -> Node:
    constant: Node = leaf(node.value)
    return constant


class Primitive:
    """`rules` has a rule, or None, for each operand; a primitive with no rules passes no gradient on."""

    def __init__(
        self,
        name: str,
        compute: Function,
        rules: Sequence[Rule | None] | RuleByPosition = (),
        kind: Kind = "opaque",
        *,
        scalar: Function | None = None,
        symbol: str | None = None,
        selects: bool = False,
        is_check: bool = False,
        definition: Function | None = None,
    ) -> None:
        self.name = self.__name__ = name
        self.compute = compute
        self.rules = rules
        self.kind = kind
        self.keeps_scalars = kind in ("elementwise", "mixing", "opaque")  # on `Value`s it gives a `Value`
        self.scalar = scalar  # the same function on Python floats, where that is faster
        self.symbol = symbol  # its Python operator, if it has one
        self.selects = selects  # whether it leaves entries out, which then contribute exactly nothing
        self.is_declared = False  # whether it is the engine's own; a user's operation may share a name with one
        self.is_check = is_check  # whether it is there to raise, and so is never dead code
        self.definition = definition  # the same in other primitives, for a reader that has no entry for this one
        self.off_the_record: Callable[[Node], Node] = _constant  # what `no_grad` keeps of a result
        self.operand_count = getattr(compute, "nin", len(rules) if isinstance(rules, Sequence) else 0)  # 0: not known

    def __call__(self, *operands: Any, **params: Any) -> Any:
        operand = None
        for operand in operands:
            if type(operand) not in _PLAIN:
                if len(operands) > self.operand_count > 0 or (params and type(self.compute) is np.ufunc):
                    raise parameter_error(self.name, next(iter(params), "out"))
                return self.record(operands, params)
        if type(operand) is not np.ndarray and self.scalar and PYTHON_NUMBERS.issuperset(map(type, operands)):
            return self._on_scalars(operands, params)
        return self.compute(*operands, **params)

    def record(self, operands: tuple[Any, ...], params: dict[str, Any] = NO_PARAMS) -> Any:
        """Compute, and return a node that remembers how."""
        values = []
        tracked = has_numpy = False
        node_class: type[Node] | None = None  # `Value` if all the nodes among the operands are, else `Tensor`
        for operand in operands:
            if isinstance(operand, Node):
                values.append(value_of(operand) if operand.writer else operand.value)
                tracked = tracked or operand.requires_grad
                if node_class is None or node_class is Node.scalar_class:
                    node_class = operand.base_class
            elif type(operand) in PYTHON_NUMBERS:
                values.append(operand)
            elif (type(operand) is np.ndarray or isinstance(operand, np.generic)) and operand.dtype.kind in "fiub":
                # The caller may refill an array, and the backward pass must see what the forward pass saw.
                values.append(operand.copy("K") if type(operand) is np.ndarray else operand)
                operands = (*operands[: len(values) - 1], values[-1], *operands[len(values) :])
                has_numpy = True
            else:
                return self.record(tuple(map(as_operand, operands)), params)
        try:
            if node_class is Node.scalar_class and self.keeps_scalars and not (has_numpy and any(map(np.ndim, values))):
                if has_numpy:
                    values = [x if type(x) in PYTHON_NUMBERS else x.item() for x in values]
                result = self._on_scalars(values, params)
                node_class = node_class if type(result) in PYTHON_NUMBERS else Node.array_class
            else:
                result = self.compute(*values, **params) if params else self.compute(*values)
                if node_class is None:
                    return result
                node_class = Node.array_class
        except ValueError as error:
            raise self._explained(error, [shape_of(x) for x in values]) from None

        mode = current_mode()
        node = _new(node_class)
        node.value = result
        node.primitive = self
        node.operands = operands
        node.params = params
        node.seen = (result, *values)
        node.serial = next_serial()
        node.requires_grad = tracked if self.rules else False
        node.gradient = node.label = node.origin = None
        node.group = current_group()
        if node_class is Node.array_class:
            node.writer = None  # type: ignore[misc]
        if mode.unusual:
            node = self._in_unusual_mode(node, mode)
        return node if mode.since is None else Node.standing_in(node)

    def _on_scalars(self, values: Sequence[Any], params: dict[str, Any]) -> Any:
        if self.scalar and (type(values[0]) is float or float in map(type, values)):
            try:
                return self.scalar(*values)
            except (ArithmeticError, ValueError):
                pass  # Python raises where IEEE arithmetic gives inf or nan
        if self.symbol in _ARITHMETIC:  # Python counts truth values, where NumPy's True + True is True
            values = [int(x) if type(x) is bool else x for x in values]
        with np.errstate(all="ignore"):
            result = np.asarray(self.compute(*values, **params))
        return result.item() if result.ndim == 0 and result.dtype != np.float32 else result

    def _in_unusual_mode(self, node: Node, mode: Mode) -> Any:
        if mode.lines is not None:
            check_forward(node, mode.lines)
        if mode.traces:
            self._join(mode.traces, node)
            if mode.no_grad and self is not stop_gradient_primitive:
                return stop_gradient_primitive(node)  # a replay needs the graph
        elif mode.no_grad:
            node = self.off_the_record(node)
        return node

    def _join(self, traces: tuple[Trace, ...], node: Node) -> None:
        if self.is_check:
            traces[-1].checks.append(node)
        traces[0].length += 1
        if traces[0].length > MOST_TRACED:
            raise LimitError(
                f"This function takes over {MOST_TRACED:,} operations, the most that jit and vmap record. Python's "
                "loops are unrolled.\nCompile one step and call it from the loop, or run the function as it is."
            )

    def _explained(self, error: ValueError, shapes: list[tuple[int, ...]]) -> ValueError:
        if self.kind in ("elementwise", "mixing") and "broadcast" in str(error):
            return broadcast_error(self.name, shapes)
        return product_error(*shapes) if self.symbol == "@" else error

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self.is_declared:
            return _declared, (self.name,)
        return _new, (type(self),), vars(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Primitive:
        return self


def _declared(name: str) -> Primitive:
    return PRIMITIVES.get(name) or MARKERS[name]


def _entered(table: dict[str, Primitive], primitive: Primitive) -> Primitive:
    if primitive.name in table:
        raise ValueError(f"There is already a primitive named {primitive.name!r}. Choose another name.")
    table[primitive.name], primitive.is_declared = primitive, True
    return primitive


def declare(name: str, compute: Function, rules: Any = (), kind: Kind = "opaque", **options: Any) -> Primitive:
    """Add a primitive to the engine."""
    return _entered(PRIMITIVES, Primitive(name, compute, rules, kind, **options))


def elementwise(name: str, compute: Function, *rules: Rule | None, **options: Any) -> Primitive:
    return declare(name, compute, list(rules), "elementwise", **options)


def marker(name: str, compute: Function, *rules: Rule | None, **options: Any) -> Primitive:
    return _entered(MARKERS, Primitive(name, compute, list(rules), "elementwise", **options))


identity = elementwise("identity", lambda x: x, lambda g, out, x: g)
stop_gradient_primitive = elementwise("stop_gradient", lambda x: x)


def as_seen(x: Any, value: Any) -> Any:
    """`x` as the forward pass saw it: `x` itself, or a stand-in with the old numbers if `.data` has changed since."""
    if not isinstance(x, Node) or x.value is value:
        return x
    node = leaf(value, x.label, x.requires_grad)
    node.primitive, node.operands, node.seen = identity, (x,), (value, value)
    return node
