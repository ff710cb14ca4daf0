"""Operations that users declare, with a derivative of their own."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from autodiff.engine.markers import identity
from autodiff.engine.modes import changed_mode, current_mode, run
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.operands import as_operand, real_array
from autodiff.engine.ownership import value_of
from autodiff.engine.primitive import Function, Primitive, RuleByPosition
from autodiff.errors import ShapeError, UnsupportedError, own_refusals


def _copies(values: Iterable[object]) -> list[Any]:
    """Users' code may write into its arguments. Scalars become NumPy's, which follow IEEE as the engine does."""
    return [identity(x) if isinstance(x, Node) else np.array(x)[()] for x in values]


def _on_plain_numbers(f: Function, *args: Any, **kwargs: Any) -> Any:
    """Here `autodiff.numpy` makes plain arrays, even inside a transform."""
    if current_mode().since is None:
        return f(*args, **kwargs)
    with changed_mode(since=None):
        return f(*args, **kwargs)


class _Custom:
    def __init__(self, forward: Function, pullback: Function, name: str) -> None:
        self.forward, self.pullback, self.name = forward, pullback, name

    def compute(self, *inputs: Any, **keywords: object) -> Any:
        if keywords:
            raise TypeError(
                f"{self.name} got the keywords {list(keywords)}. Pass a custom operation's inputs by position."
            )
        result = _on_plain_numbers(self.forward, *_copies(inputs))
        if isinstance(result, Node | tuple):
            raise UnsupportedError(
                f"{self.name} must return one plain array, not a {type(result).__name__}.\n"
                "Pass every node that it uses as an argument, and stack several results into one."
            )
        result = real_array(result)
        return result.astype(result.dtype if result.dtype.kind == "f" else float)[()]

    def rule(self, position: int, *numbers: Any) -> Any:
        if not any(isinstance(x, Node) for x in numbers):
            return value_of(_on_plain_numbers(self.gradient, *numbers, position=position))
        try:
            with own_refusals():
                rule = functools.partial(self.gradient, position=position)
                return run(rule, numbers, since=0, in_custom_rule=True, differentiating=True)
        except Exception:
            # The pullback needs plain arrays. As one sealed step it still compiles and batches, and a fault of its own
            # is raised again there.
            compute = functools.partial(_on_plain_numbers, self.gradient)
            sealed = Primitive(f"{self.name}_gradient", compute, RuleByPosition(self.refuse))
            return sealed(*numbers, position=position)

    def gradient(self, g: Any, out: Any, *inputs: Any, position: int) -> Any:
        gradients = self.pullback(*_copies((g, out, *inputs)))
        if not isinstance(gradients, tuple | list):
            gradients = (gradients,)
        if len(gradients) != len(inputs) or gradients[position] is None:
            raise TypeError(
                f"The rule of {self.name} did not give a gradient for each of its {len(inputs)} inputs.\n"
                "Return a tuple with one gradient per input; None will do only for an input that is a constant."
            )
        gradient, shape = as_operand(gradients[position]), shape_of(inputs[position])
        found = shape_of(gradient)
        was_broadcast = len(shape) <= len(found) and all(n in (1, m) for n, m in zip(shape[::-1], found[::-1]))
        if found != shape and not (found == shape_of(out) and was_broadcast):
            raise ShapeError(
                f"The rule of {self.name} gave a gradient of shape {found} for input {position}, of shape {shape}.\n"
                "Return each gradient in the shape of its input."
            )
        return gradient if isinstance(gradient, Node) else np.array(gradient, np.result_type(dtype_of(gradient), 1.0))

    def refuse(self, *numbers: Any, **params: Any) -> NoReturn:
        raise UnsupportedError(
            f"Second derivatives and forward mode differentiate the rule of {self.name}, which needs plain arrays.\n"
            "Write the rule with supported NumPy functions or other custom operations."
        )


def custom_op(forward: Function, pullback: Function, name: str | None = None) -> Primitive:
    """A new operation. `forward(*inputs)` sees plain arrays; `pullback(g, out, *inputs)` gives one gradient per input.

    A pullback that is written with supported functions also gives higher orders and forward mode.

    >>> cube = ad.custom_op(lambda x: x**3, lambda g, out, x: (3 * g * x**2,), name="cube")
    >>> ad.grad(cube)(2.0), ad.grad(ad.grad(cube))(2.0)
    (12.0, 12.0)
    """
    custom = _Custom(forward, pullback, name or getattr(forward, "__name__", "custom").strip("<>"))
    return Primitive(custom.name, custom.compute, RuleByPosition(custom.rule), may_raise=True)
