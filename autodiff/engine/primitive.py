"""A primitive is a NumPy function with one derivative rule per operand.

Called on plain numbers it computes; called on nodes it also records. Rules are written with primitives, so the same
rule backpropagates plain numbers and builds the graph of a gradient.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np

from autodiff.engine.node import PYTHON_NUMBERS
from autodiff.engine.recording import PLAIN, on_scalars, record
from autodiff.engine.types import ArrayLike, Numeric
from autodiff.errors import parameter_error

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor
    from autodiff.engine.value import Value

Function = Callable[..., Any]
Rule = Function  # rule(g, out, *operands, **params): the share of the gradient `g` that goes to one operand
Rules: TypeAlias = "Sequence[Rule | None] | RuleByPosition"

# A kind says how entries depend on each other, which is enough to batch, mask and compile most primitives.
Kind = Literal[
    "elementwise",  # each entry comes from the matching entries of its broadcast operands
    "reduction",  # collapses the axes in `axis`, and takes `keepdims`
    "structural",  # only moves, copies or adds up entries
    "matrix",  # works on the last two axes and broadcasts over the others
    "mixing",  # each entry depends on all the entries along `axis`, or on all of them if there is no such parameter
    "opaque",  # nothing is known
]


@dataclass(eq=False, repr=False)
class Primitive:
    """One kind of step. Each reader of a graph learns what it needs from here."""

    name: str
    compute: Function
    rules: Rules = ()  # None for an operand that has no slope
    kind: Kind = "opaque"
    _: KW_ONLY
    scalar: Function | None = None  # the same function on Python floats, where that is faster
    symbol: str | None = None  # its Python operator, if it has one
    definition: Function | None = None  # the same in other primitives, for a reader that has no entry for this one
    batched: Function | None = None  # (size, *operands, **params), on operands with a first axis of `size` or 1
    selects: bool = False  # it leaves entries out, which then contribute exactly nothing
    may_raise: bool = False  # on some numbers, so it is never dead code
    passes_on: bool = False  # its result is its first operand, and only differentiation can tell
    is_declared: bool = False  # it is the engine's own
    off_the_record: Function | None = None  # what `no_grad` keeps of a result, if that is more than its numbers

    def __post_init__(self) -> None:
        self.__name__ = self.name
        self.operand_count = getattr(self.compute, "nin", 0)  # 0 if it is not known

    @overload
    def __call__(self, x: Value, /, *others: Value | float) -> Value: ...
    @overload
    def __call__(self, x: Tensor, /, *others: ArrayLike, **params: object) -> Tensor: ...
    @overload
    def __call__(self, /, *operands: ArrayLike, **params: object) -> Numeric: ...
    def __call__(self, /, *operands: Any, **params: Any) -> Any:
        operand = None
        for operand in operands:
            if type(operand) not in PLAIN:
                if self.operand_count and (params or len(operands) > self.operand_count):
                    raise parameter_error(self.name, next(iter(params), "out"))
                return record(self, operands, params)
        if type(operand) is not np.ndarray and self.scalar and PYTHON_NUMBERS.issuperset(map(type, operands)):
            return on_scalars(self, operands, params)
        return self.compute(*operands, **params)

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __reduce__(self) -> str | tuple[object, ...]:
        return (declared, (self.name,)) if self.is_declared else (object.__new__, (type(self),), vars(self))

    def __deepcopy__(self, memo: object) -> Primitive:
        return self


PRIMITIVES: dict[str, Primitive] = {}


def declared(name: str) -> Primitive:
    return PRIMITIVES[name]


def declare(name: str, compute: Function, rules: Rules = (), kind: Kind = "opaque", **options: Any) -> Primitive:
    """Add a primitive to the engine."""
    if name in PRIMITIVES:
        raise ValueError(f"There is already a primitive named {name!r}. Choose another name.")
    return PRIMITIVES.setdefault(name, Primitive(name, compute, rules, kind, is_declared=True, **options))


def elementwise(name: str, compute: Function, *rules: Rule | None, **options: Any) -> Primitive:
    return declare(name, compute, rules, "elementwise", **options)


class RuleByPosition:
    """The rules of a primitive with any number of operands, from one `rule(position, g, out, *operands)`."""

    def __init__(self, rule: Function) -> None:
        self.rule = rule

    def __getitem__(self, position: int) -> Rule:
        return functools.partial(self.rule, position)
