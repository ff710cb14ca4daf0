"""Random programs over mixed types, layouts and sizes. The same seed always gives the same program.

    program = typed_program(seed=7)
    arrays = program.arguments(0)
    program(*arrays)                 # every step's result; works on arrays and on nodes

The numbers are small multiples of a half, or the extremes of an integer type, so ties and wrapping around are common.
"""

import operator
from dataclasses import dataclass

import numpy as np

import autodiff as ad

TYPES = ["?", "u1", "i8", "f4", "f8", ">f8", ">f4", ">i4", "i1", "u8"]
SHAPES = [(), (0,), (1,), (3,), (3,), (1, 1), (2, 0), (0, 3), (3, 1), (1, 3), (2, 3), (3, 3), (3, 3), (2, 1, 3), (19,)]
LAYOUTS = {
    "C": lambda x: x,
    "Fortran": lambda x: x.copy("F"),
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "strided": lambda x: np.stack([x, x], -1).astype(x.dtype)[..., 0],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "scalar": lambda x: x[()],
}

_OF_ONE = """abs fabs negative positive reciprocal square sign floor ceil trunc rint round conj real copy isnan isinf
    isfinite logical_not invert nan_to_num sum prod mean average median var std max min ptp nansum nanmean any all
    count_nonzero argmax argmin cumsum cumprod diff sort ravel squeeze transpose flip atleast_2d tril triu diag
    diagonal trace zeros_like ones_like trapezoid cov exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos arctan
    tanh arcsinh deg2rad rad2deg"""
_OF_TWO = """add subtract multiply divide power remainder fmod floor_divide maximum minimum fmax fmin less less_equal
    greater equal not_equal logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor hypot arctan2
    logaddexp matmul dot vdot vecdot inner outer kron cross append convolve polyval"""
_ALONG_AN_AXIS = "sum prod mean average median var std max min ptp nansum nanmean any all argmax cumsum cumprod"
_OPERATORS = "add sub mul truediv floordiv mod pow lt ge eq and_"

STEPS = {
    **{name: lambda a, b, name=name: getattr(np, name)(a) for name in _OF_ONE.split()},
    **{name: getattr(np, name) for name in _OF_TWO.split()},
    **{f"{name}(axis=0)": lambda a, b, name=name: getattr(np, name)(a, axis=0) for name in _ALONG_AN_AXIS.split()},
    **{
        f"{name}({number!r})": lambda a, b, name=name, number=number: getattr(operator, name)(a, number)
        for name in _OPERATORS.split()
        for number in (2, -1, 0.5, True, 300)
    },
    **{f"astype({dtype})": lambda a, b, dtype=dtype: a.astype(dtype) for dtype in TYPES},
    **{f"norm({order})": lambda a, b, order=order: np.linalg.norm(a, order) for order in (None, 1, 3, -1, np.inf)},
    **{f"einsum({text})": lambda a, b, text=text: np.einsum(text, a) for text in ("i->", "ij->j", "ii", "ji")},
    **{f"einsum({text})": lambda a, b, text=text: np.einsum(text, a, b) for text in ("i,i", "i,j->", "...i,...i")},
    **{f"{f.__name__}(list)": lambda a, b, f=f: f([a, b]) for f in (np.stack, np.concatenate, np.hstack)},
    "2 - a": lambda a, b: 2 - a,
    "2 ** a": lambda a, b: 2**a,
    "round(1)": lambda a, b: np.round(a, 1),
    "round(-1)": lambda a, b: np.round(a, -1),
    "sum(uint8)": lambda a, b: np.sum(a, dtype=np.uint8),
    "sum(float32)": lambda a, b: np.sum(a, dtype=np.float32),
    "mean(int)": lambda a, b: np.mean(a, dtype=int),
    "cumsum(uint8)": lambda a, b: np.cumsum(a, dtype=np.uint8),
    "prod(uint8)": lambda a, b: np.prod(a, dtype=np.uint8),
    "var(ddof=1)": lambda a, b: np.var(a, -1, ddof=1, keepdims=True),
    "average(weights)": lambda a, b: np.average(a, weights=b),
    "trapezoid(x)": lambda a, b: np.trapezoid(a, b),
    "convolve(same)": lambda a, b: np.convolve(a, b, "same"),
    "convolve(inf)": lambda a, b: np.convolve(a, [1, np.inf]),
    "argsort": lambda a, b: np.argsort(a, kind="stable"),
    "where": lambda a, b: np.where(a, a, b),
    "where(number)": lambda a, b: np.where(a > b, a, 2),
    "clip": lambda a, b: np.clip(a, 0, 2),
    "clip(wide)": lambda a, b: np.clip(a, -1, 300),
    "clip(array)": lambda a, b: np.clip(a, b, 2.5),
    "first": lambda a, b: a[0],
    "backwards": lambda a, b: a[..., ::-2],
    "rows": lambda a, b: a[[-1, 0, 0]],
    "take": lambda a, b: (ad.take if isinstance(b, ad.Node) else np.take)(a, np.argmax(b)),
    "reshape": lambda a, b: np.reshape(a, (1, -1)),
    "broadcast_to": lambda a, b: np.broadcast_to(a, (2, *np.shape(a))),
    "roll": lambda a, b: np.roll(a, 1),
    "pad": lambda a, b: np.pad(a, 1),
    "pad(2.5)": lambda a, b: np.pad(a, (1, 0), constant_values=2.5),
    "tile": lambda a, b: np.tile(a, 2),
    "repeat": lambda a, b: np.repeat(a, 2),
    "diff(prepend)": lambda a, b: np.diff(a, prepend=0),
    "linspace": lambda a, b: np.linspace(a, b, 3),
    "tensordot": lambda a, b: np.tensordot(a, b, 1),
    "matrix_power": lambda a, b: np.linalg.matrix_power(a, 2),
    "det": lambda a, b: np.linalg.det(a),
}


def _numbers(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(rng.integers(-6, 7, shape) / 2, dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    limits = np.iinfo(dtype)
    choices = [0, 1, 1, 2, 3, 5, 15, *([-1, -2, -7] if limits.min else []), limits.max, limits.max * 3 // 4]
    return np.asarray(np.array(choices, dtype)[rng.integers(len(choices), size=shape)], dtype)


@dataclass(frozen=True)
class Program:
    seed: int
    inputs: list  # (shape, type, layout)
    steps: list  # (name, first operand, second operand); operands count the inputs, then the steps' results

    def arguments(self, draw):
        rng = np.random.default_rng([self.seed, draw])
        arrays = [(_numbers(rng, shape, dtype), layout) for shape, dtype, layout in self.inputs]
        return [LAYOUTS[layout](x) if x.ndim or layout == "scalar" else x for x, layout in arrays]

    def __call__(self, *arrays):
        results = list(arrays)
        for name, a, b in self.steps:
            results.append(STEPS[name](results[a], results[b]))
        return results[len(arrays) :]

    def __repr__(self):
        steps = (f"x{i} = {name}(x{a}, x{b})" for i, (name, a, b) in enumerate(self.steps, len(self.inputs)))
        return f"program {self.seed} on {self.inputs}: " + "; ".join(steps)


def typed_program(seed, length=5):
    """A program that plain NumPy runs on the first two draws of its arguments."""
    rng = np.random.default_rng(seed)

    def one_of(choices):
        return list(choices)[rng.integers(len(choices))]

    shape = one_of(SHAPES)
    inputs = [(shape if rng.random() < 0.6 else one_of(SHAPES), one_of(TYPES), one_of(LAYOUTS)) for _ in range(3)]
    program = Program(seed, inputs, [])
    while len(program.steps) < length:
        count = len(inputs) + len(program.steps)
        program.steps.append((one_of(STEPS), int(rng.integers(count)), int(rng.integers(count))))
        try:
            is_small = all(np.size(program(*program.arguments(draw))[-1]) <= 400 for draw in range(2))
        except (TypeError, ValueError, IndexError, ArithmeticError, AttributeError, DeprecationWarning):
            is_small = False  # NumPy does not take these types or shapes
        if not is_small:
            program.steps.pop()
    return program
