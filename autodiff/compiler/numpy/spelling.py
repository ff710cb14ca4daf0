"""How a person would write each primitive in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autodiff.compiler.ir import Op
from autodiff.compiler.numpy.printer import BINDING, Code, Printer, bracketed, number_code
from autodiff.engine.primitive import PRIMITIVES, Primitive
from autodiff.ops.indexing import key_text

# {0}, {1} are the operands, and {x} is the first one in brackets where it needs them. The rest are parameters.
_SPELLINGS = {
    "abs": "np.abs({0})",
    "where": "np.where({0}, {1}, {2})",
    "astype": "np.asarray({0}).astype({dtype})",
    "sigmoid": "1 / (1 + np.exp(-{x}))",
    "erfc": "np.vectorize(math.erfc, otypes=[{result}])({0})",
    "reshape": "{x}.reshape({shape})",
    "transpose": "{x}.transpose({axes})",
    "broadcast_to": "np.broadcast_to({0}, {shape})",
    "slice": "{x}[{key}]",
    "take": "{x}[{1}]",
    "position": "np.arange({size})[{0}]",
    "cumsum": "np.cumsum({0}, axis=-1)",
    "argmax": "np.argmax({0}, axis=-1)",
    "argmin": "np.argmin({0}, axis=-1)",
    "argsort": 'np.argsort({0}, axis=-1, kind="stable")',
    "inv": "np.linalg.inv({0})",
    "det": "np.linalg.det({0})",
    "cofactors": "(np.linalg.det({0})[..., None, None] * np.linalg.inv({0}).mT)",
    "det_sign": "np.linalg.slogdet({0}).sign",
    "log_abs_det": "np.linalg.slogdet({0}).logabsdet",
    "solve": "np.linalg.solve({0}, {1})",
    "cholesky": "np.linalg.cholesky({0})",
}
_INTO_ZEROS = {"unslice": "{name}[{key}] = {0}", "add_rows": "np.add.at({name}, {1}, {0})"}


# By the primitive itself, since a user's may share a name with one of ours.
_SPELLED = {PRIMITIVES[name] for name in (*_SPELLINGS, *_INTO_ZEROS, "sum", "max", "min", "concatenate", "put")}


def has_spelling(primitive: Primitive) -> bool:
    is_numpys = primitive.compute is getattr(np, primitive.name, None)
    return primitive in _SPELLED or (primitive.is_declared and (is_numpys or bool(primitive.symbol)))


def _type_code(dtype: np.dtype) -> str:
    return f"np.{dtype.name}"


def _reduction_code(name: str, operand: str, rank: int, axis: tuple[int, ...], keepdims: bool) -> str:
    arguments = [operand]
    if len(axis) < rank:
        arguments.append(f"axis={axis[0] if len(axis) == 1 else axis}")
    if keepdims:
        arguments.append("keepdims=True")
    return f"np.{name}({', '.join(arguments)})"


def array_code(array: np.ndarray) -> str:
    def nested(x: Any) -> str:
        return f"[{', '.join(map(nested, x))}]" if x.ndim else number_code(x[()])[0]

    if array.ndim == 0:
        return f"{_type_code(array.dtype)}({nested(array)})"
    if array.size == 0:
        return f"np.zeros({array.shape}, {_type_code(array.dtype)})"
    typed = "" if array.dtype in (np.float64, np.int64, np.bool_) else f", {_type_code(array.dtype)}"
    return f"np.array({nested(array)}{typed})"


class Speller:
    """An operation that NumPy lacks is called under its own name, and becomes a keyword parameter."""

    def __init__(self, identifier: Callable[[str], str]) -> None:
        self.identifier = identifier
        self.foreign: dict[Primitive, str] = {}
        self.needs_math = False

    def __call__(self, op: Op, operands: list[Code], printer: Printer) -> str | Code:
        if op.primitive is None:
            return array_code(np.asarray(op.value))
        name, texts = op.primitive.name, [text for text, _ in operands]
        if not has_spelling(op.primitive):
            title = self.foreign[op.primitive] = self.foreign.get(op.primitive) or self.identifier(name)
            return f"{title}({', '.join([*texts, *(f'{k}={v!r}' for k, v in op.params.items())])})"
        # Beside an array of the result's type, a plain number will do.
        if op.primitive.kind == "elementwise" and any(x.value is None and x.dtype == op.dtype for x in op.operands):
            texts = [t if x.value is None or x.shape else number_code(x.value)[0] for x, t in zip(op.operands, texts)]
        fields = {**op.params, "x": bracketed(operands[0]), "result": _type_code(op.dtype)}
        fields.update(dtype=_type_code(op.dtype), key=key_text(op.params.get("key", ())))
        self.needs_math |= name == "erfc"
        if name in _INTO_ZEROS:
            printer.lines.append(f"{printer.name(op)} = np.zeros({op.shape}, {fields['result']})")
            printer.lines.append(_INTO_ZEROS[name].format(*texts, name=printer.name(op), **fields))
            return printer.name(op)
        if op.primitive.kind == "reduction":
            return _reduction_code(name, texts[0], len(op.operands[0].shape), **op.params)
        if name == "concatenate":
            return f"np.concatenate([{', '.join(texts)}], axis={op.params['axis']})"
        if name == "transpose" and op.params["axes"] == (1, 0):
            return f"{fields['x']}.T"
        if name not in _SPELLINGS:
            return f"np.{name}({', '.join(texts)})"
        text = _SPELLINGS[name].format(*texts, **fields)
        return (text, BINDING["/"]) if name == "sigmoid" else text
