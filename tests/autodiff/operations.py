"""The one table of operations. A new row gets every test that reads `OPERATIONS`.

A row is a call, with an `Input` standing wherever an argument is to be differentiated:

    operation = row("sum", X(2, 3), axis=0)
    arrays = operation.arguments(seed=0)     # one array per Input, inside its domain
    operation(*arrays)                       # works on arrays and on nodes
    operation.reference(*arrays)             # the same from NumPy or SciPy alone
"""

import math
import operator
from dataclasses import dataclass, replace

import numpy as np
import scipy.special
from numpy import s_

import autodiff as ad
from autodiff import tree
from autodiff.ops.linalg import cofactors


@dataclass(frozen=True)
class Input:
    shape: tuple
    low: float = -2.0
    high: float = 2.0
    diagonal: float = 0.0  # added to a matrix, to keep it well conditioned and positive definite

    def finish(self, numbers):
        """The argument made from numbers between `low` and `high`."""
        return numbers + self.diagonal * np.eye(self.shape[-1]) if self.diagonal else np.asarray(numbers)

    def __repr__(self):
        return f"X{list(self.shape)}"


def X(*shape, within=(-2.0, 2.0)):
    return Input(shape, *within)


def Positive(*shape):
    return Input(shape, 0.3, 2.5)


def Matrix(*shape):
    return Input(shape, -1.0, 1.0, diagonal=shape[-1] + 1.0)


@dataclass(frozen=True)
class Operation:
    name: str
    function: object
    independent: object
    args: tuple
    kwargs: dict

    @property
    def inputs(self):
        return [x for x in tree.flatten((self.args, self.kwargs))[0] if isinstance(x, Input)]

    @property
    def takes_scalars(self):
        return not any(x.shape for x in self.inputs)

    def arguments(self, seed=0, dtype=np.float64):
        """Random arguments, which are almost surely away from every kink."""
        rng = np.random.default_rng(seed)
        return [x.finish(rng.uniform(x.low, x.high, x.shape)).astype(dtype) for x in self.inputs]

    def __call__(self, *arrays):
        return self._apply(self.function, arrays)

    def reference(self, *arrays):
        return self._apply(self.independent, arrays)

    def by_our_name(self):
        """The same row through `ad.<name>`, in place of `np.<name>`."""
        is_numpys = any(self.function is getattr(module, self.name, None) for module in (np, np.linalg))
        return replace(self, function=getattr(ad, self.name)) if is_numpys else self

    def _apply(self, function, arrays):
        arrays = iter(arrays)
        args, kwargs = tree.map_leaves(lambda x: next(arrays) if isinstance(x, Input) else x, (self.args, self.kwargs))
        result = function(*args, **kwargs)
        if isinstance(result, list | tuple):  # so that every row gives one array
            return np.concatenate([np.ravel(part) for part in result])
        return result

    def __repr__(self):
        parts = [*map(repr, self.args), *(f"{name}={value!r}" for name, value in self.kwargs.items())]
        return "".join(f"{self.name}({','.join(parts)})".replace("None, ", ",").split())


BEYOND_NUMPY = {
    "affine": lambda x, w, b: x @ w + b,
    "squared_error": lambda a, b, scale=1.0: np.sum((a - b) ** 2) * scale,
    "weighted_sum": lambda w, x, scale=1.0: np.sum(w * x) * scale,
    "elu": lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(x)),
    "erfc": scipy.special.erfc,
    "gelu": lambda x: x * scipy.special.ndtr(x),
    "leaky_relu": lambda x, slope=0.01: np.where(x > 0, x, slope * x),
    "log_complement": lambda p: np.log(1 - p),
    "log_probability": np.log,
    "log_softmax": lambda x, axis=-1: scipy.special.log_softmax(x, axis),
    "logsumexp": scipy.special.logsumexp,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": scipy.special.expit,
    "softmax": lambda x, axis=-1: scipy.special.softmax(x, axis),
    "softplus": lambda x: np.logaddexp(0, x),
}


def row(name, /, *args, **kwargs):
    if name in BEYOND_NUMPY:
        return Operation(name, getattr(ad, name), BEYOND_NUMPY[name], args, kwargs)
    function = next(getattr(module, name) for module in (np, np.linalg, operator) if hasattr(module, name))
    return Operation(name, function, function, args, kwargs)


def program(name, function, *inputs, reference=None):
    """A row that takes more than one call. `name` starts with the function that it is there for."""
    return Operation(name, function, reference or function, inputs, {})


def _elementwise():
    anywhere = """abs absolute arcsinh arctan ceil copy cos cosh deg2rad degrees elu erfc exp exp2 expm1 fabs floor gelu
        isfinite isinf isnan leaky_relu logical_not negative positive rad2deg radians relu rint round sigmoid sign sin
        sinh softplus square tanh trunc"""
    domains = dict.fromkeys(anywhere.split(), (-2.0, 2.0))
    domains |= dict.fromkeys(["cbrt", "log", "log10", "log2", "reciprocal", "sqrt"], (0.3, 2.5))
    domains |= dict.fromkeys(["arccos", "arcsin", "arctanh", "log1p", "tan"], (-0.8, 0.8))
    domains |= {"arccosh": (1.2, 3.0), "log_complement": (0.1, 0.9), "log_probability": (0.1, 0.9)}
    for name, within in domains.items():
        yield from (row(name, X(*shape, within=within)) for shape in [(), (2, 3)])

    binary = """add equal greater greater_equal less less_equal logaddexp logical_and logical_or logical_xor maximum
        minimum multiply not_equal subtract"""
    kinds = dict.fromkeys(binary.split(), (X, X)) | {"power": (Positive, X)}
    kinds |= dict.fromkeys(["arctan2", "divide", "floor_divide", "fmod", "hypot", "remainder"], (X, Positive))
    for name, (left, right) in kinds.items():
        yield from (row(name, left(), right()), row(name, left(2, 1), right(3)), row(name, 1.5, right(3)))
    for name in ["add", "sub", "mul", "truediv", "pow", "mod", "floordiv", "lt", "le", "gt", "ge", "eq", "ne"]:
        function = getattr(operator, name)
        yield program(f"operator.{name}", function, Positive(), Positive())
        yield program(f"operator.{name}", lambda x, f=function: f(x, 2) + f(1.25, x) * 1, Positive())
        yield program(f"operator.{name}", lambda x, f=function: f(np.ones((2, 1), x.dtype) / 2, x), Positive(3))

    yield from (row("power", X(3), n) for n in (0, 1, 2, 3, 4.0))
    yield from (row("power", Positive(3), n) for n in (-1, -2.0, 0.5, 1.5))
    yield from [
        row("affine", X(2, 3), X(3, 4), X(4)),
        row("affine", X(3), X(3, 4), X(2, 4)),
        row("squared_error", X(2, 3), X(3), 0.3),
        row("squared_error", X(), X()),
        row("weighted_sum", X(2, 3), X(3), 0.3),
        row("weighted_sum", X(), X()),
        row("mod", X(3), -0.7),
        row("true_divide", X(2, 3), Positive()),
        row("cbrt", X(3, within=(-2.5, -0.3))),
        row("arctan2", Positive(3), X(3)),
        row("around", X(3), 1),
        row("round", X(3, within=(-50.0, 50.0)), decimals=-1),
        row("leaky_relu", X(4), 0.2),
        row("elu", X(4), alpha=0.5),
        row("clip", X(), -1, 1),
        row("clip", X(2, 3), -0.5, 1.0),
        row("clip", X(4), None, X()),
        row("clip", X(2, 3), X(3, within=(-1.0, 0.0)), Positive(2, 1)),
        row("where", np.array([True, False, True]), X(2, 1), X(3)),
        row("where", np.array([0, 2, 1]), 1.0, X(3)),
        program("where", lambda x, y: np.where(x > y, x * x, y), X(), X()),
        program("where", lambda x: np.where(x > 0, np.exp(x), 0), X(2, 3)),
        program("bitwise_and", lambda x: x * ((x > -1) & (x < 1)), X(4)),
        program("bitwise_or", lambda x: x * ((x < -1) | (x > 1)), X(4)),
        program("bitwise_xor", lambda x: x * ((x > -1) ^ (x > 1)), X(4)),
        program("invert", lambda x: x * ~(x > 0), X(4)),
        program("invert", lambda x: x * ~(x > 0), X()),
        program("astype", lambda x: np.astype(np.astype(x, np.longdouble), x.dtype), X(3)),
        program("astype", lambda x: x * x.astype(int).astype(x.dtype), X(4)),
        program("stop_gradient", lambda x: x * ad.stop_gradient(np.sign(x)), X(3), reference=np.abs),
    ]
    for name, through in [
        ("log_probability", "sigmoid"),
        ("log_probability", "softmax"),
        ("log_complement", "sigmoid"),
    ]:
        yield program(
            f"{name}.{through}",
            lambda x, f=name, g=through: getattr(ad, f)(getattr(ad, g)(x)),
            X(2, 3),
            reference=lambda x, f=name, g=through: BEYOND_NUMPY[f](BEYOND_NUMPY[g](x)),
        )


def _reductions():
    for name in ["sum", "mean", "max", "min", "prod", "var", "std", "logsumexp"]:
        yield from (row(name, X()), row(name, X(2, 3)), row(name, X(2, 3), 0), row(name, X(2, 3), -1, keepdims=True))
        yield from (row(name, X(2, 3, 2), axis=(2, 0)), row(name, X(2, 3), keepdims=True))
    for name in ["amax", "amin", "ptp", "argmax", "argmin", "average"]:
        yield from (row(name, X(2, 3)), row(name, X(2, 3, 2), axis=1, keepdims=True))
    for name in ["any", "all", "count_nonzero"]:
        yield program(name, lambda x, f=name: getattr(np, f)(x > 0, axis=0), X(2, 4))
    for name in ["cumsum", "cumprod", "sort", "argsort"]:
        yield from (row(name, X(5)), row(name, X(3, 2), axis=0), row(name, X(2, 3), axis=None))
    for name in ["softmax", "log_softmax"]:
        yield from (row(name, X(3)), row(name, X(2, 3)), row(name, X(2, 3), axis=0), row(name, X(2, 2), axis=None))
    yield from [
        row("sum", X(2, 3), axis=()),
        row("sum", X(2, 0), axis=1),
        row("prod", X(2, 0), axis=1),
        row("var", X(2, 4), axis=1, ddof=1),
        row("std", X(4), ddof=1),
        row("average", X(2, 3), axis=1, weights=Positive(3)),
        row("average", X(2, 3), weights=Positive(2, 3)),
        row("diff", X(4)),
        row("diff", X(4, 2), 2, axis=0),
        row("diff", X(2, 3), prepend=X(), append=X(2, 2)),
        program("add.reduce", np.add.reduce, X(2, 3)),
        program("multiply.accumulate", np.multiply.accumulate, X(3, 2)),
        program("subtract.outer", np.subtract.outer, X(2), X(3)),
    ]


def _indexing():
    mask = np.array([[True, False, True], [False, False, True]])
    keys = [
        *(1, -1, (), s_[...], s_[None], s_[1:], s_[::-1, ::2], s_[1, 2, 0], s_[:, None, -1], s_[..., 1], s_[2:1]),
        *([1, 1, -1, 0], np.array([[0, 1], [1, 1]]), np.int64(1), [], s_[:, [2, 0, 2]], s_[[0, 1], [2, 2]]),
        *(s_[[0, 1], :, [1, 1]], s_[0, :, [1, 0]], s_[..., [[0], [2]], [0, 1]], s_[None, [1, 0], None, 1:]),
        *(mask, s_[mask, 1], s_[:, [True, False, True]], s_[[False, False]], True),
    ]
    yield from (row("getitem", X(2, 3, 2), key) for key in keys)
    yield from [
        program("getitem.argmax", lambda x: x[np.arange(2), np.argmax(x, axis=1)], X(2, 3)),
        program("iter", lambda x: sum(a * b for a, b in x) * len(x), X(3, 2)),
        row("take", X(2, 3), [5, 0, 0]),
        row("take", X(2, 3), [[2, 1]], axis=1),
        row("take", X(2, 3), -1, axis=0),
        row("take_along_axis", X(2, 3), np.array([[0, 0], [2, 1]]), axis=1),
        row("take_along_axis", X(2, 3), np.array([[1, 0, 1]]), 0),
        row("delete", X(2, 3), [0, 2], axis=1),
    ]


def _shapes():
    yield from (row("reshape", X(2, 3), shape) for shape in (6, (3, -1), (1, 6, 1)))
    yield from (row("transpose", X(2, 3, 2), axes) for axes in (None, (0, -1, 1), (1, 2, 0)))
    yield from (row(name, X(*shape)) for name in ("atleast_1d", "atleast_2d", "atleast_3d") for shape in [(), (2,)])
    yield from (row(name, X(2, 3)) for name in ["ravel", "flip", "fliplr", "flipud", "rot90", "matrix_transpose"])
    yield from (row(name, X(2, 3)) for name in ["diag", "diagonal", "trace", "tril", "triu", "zeros_like", "ones_like"])
    yield from (row("pad", X(2, 3), (1, 2), mode) for mode in ("constant", "edge", "reflect", "symmetric", "wrap"))
    yield from (row(name, [X(2), X(2)]) for name in ["concatenate", "stack", "hstack", "vstack", "dstack"])
    yield from [
        row("reshape", X(2, 3), (3, 2), order="F"),
        row("reshape", X(), (1, 1)),
        row("reshape", X(2), 2),
        row("transpose", X(2)),
        row("broadcast_to", X(2), 2),
        row("atleast_2d", X(), X(2)),
        program("clip", ad.clip, X(2), reference=np.copy),  # NumPy allows no bounds from 2.1 on
        row("diff", X(2), 0),
        row("squeeze", X(1, 2, 1)),
        row("squeeze", X(1, 2, 1), axis=-1),
        row("expand_dims", X(2), (0, -1)),
        row("swapaxes", X(2, 3, 2), 0, -1),
        row("moveaxis", X(2, 3, 2), 0, -1),
        row("moveaxis", X(2, 3, 2), (0, 1), (1, 0)),
        row("rollaxis", X(2, 3, 2), 2),
        row("broadcast_to", X(2, 1), (2, 2, 3)),
        row("broadcast_to", X(), 3),
        row("broadcast_arrays", X(2, 1), X(3)),
        row("full_like", X(2, 2), X()),
        program("empty_like", lambda x: x * np.empty_like(x).size, X(3)),
        row("tile", X(2), (2, 2)),
        row("repeat", X(2, 2), 2),
        row("repeat", X(2, 3), [0, 2, 1], axis=1),
        row("flip", X(2, 3), axis=1),
        row("roll", X(2, 3), 2),
        row("roll", X(2, 3), (1, -1), axis=(0, 1)),
        row("rot90", X(2, 3), -1),
        row("pad", X(2, 2), [(1, 0), (0, 2)], constant_values=1.5),
        row("pad", X(3), 1, constant_values=(X(), X())),
        row("diag", X(3)),
        row("diag", X(2), k=-1),
        row("diag", X(3, 3), 1),
        row("diagonal", X(2, 3, 2), -1, 2, 0),
        row("trace", X(2, 3, 2), 1, 0, 1),
        row("tril", X(2, 2, 3), 1),
        row("triu", X(3, 3), k=1),
        row("concatenate", (X(2, 1), X(2, 0), X(2, 2)), axis=-1),
        row("concatenate", [X(2, 2), X(3)], axis=None),
        row("stack", [X(), X(), X()]),
        row("stack", [X(2, 3), X(2, 3)], axis=-2),
        row("hstack", [X(2, 1), X(2, 2)]),
        row("column_stack", [X(2), X(2, 2)]),
        row("append", X(2, 2), X()),
        row("append", X(1, 2), X(2, 2), axis=0),
        row("split", X(4), 2),
        row("split", X(2, 4), [1, 3, 9], axis=1),
        row("array_split", X(5), 3),
        row("hsplit", X(2, 4), 2),
        row("vsplit", X(2, 2), [1]),
        row("dsplit", X(1, 2, 2), 2),
        *([row("unstack", X(2, 3), axis=1)] if hasattr(np, "unstack") else []),  # new in NumPy 2.1
        program("methods", lambda x: x.T.reshape(2, -1).transpose(1, 0).flatten().clip(-1, 1).cumsum(), X(2, 3)),
    ]


def _linear_algebra():
    pairs = [((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 2)), ((2, 3), (3, 4)), ((2, 2, 3), (3,)), ((3,), (2, 3, 2))]
    pairs += [((2, 2, 3), (3, 2)), ((2, 1, 2, 3), (2, 3, 1))]
    yield from (row("matmul", X(*a), X(*b)) for a, b in pairs)
    for a, b in pairs:  # NumPy has deprecated its own dot of a matrix and a stack
        is_stack = len(a) > 1 and len(b) > 2
        by_axes = program("dot", ad.dot, X(*a), X(*b), reference=lambda a, b: np.tensordot(a, b, (-1, -2)))
        yield by_axes if is_stack else row("dot", X(*a), X(*b))
    for subscripts, *shapes in [
        ("ii->", (3, 3)),
        ("ii->i", (3, 3)),
        ("ji", (2, 3)),
        ("ij,jk", (2, 3), (3, 2)),
        ("i,i->", (3,), (1,)),
        ("i,j->ji", (2,), (3,)),
        ("bij,bkj->kbi", (2, 2, 3), (2, 1, 3)),
        ("...i,...i->...", (2, 1, 3), (2, 3)),
        ("i,ij,j", (2,), (2, 3), (3,)),
        ("iij,k->j", (2, 2, 3), (2,)),
        (",", (), ()),
    ]:
        yield row("einsum", subscripts, *(X(*shape) for shape in shapes))
    yield from (row("norm", X(3), order) for order in (None, 0, 1, 2, 3, math.inf, -math.inf))
    yield from (row("norm", X(2, 3), order) for order in (None, "fro", 1, -1, math.inf))
    for name in ["inv", "det", "slogdet", "cholesky"]:
        yield from (row(name, Matrix(*shape)) for shape in [(1, 1), (3, 3), (2, 2, 2)])
    yield from [
        program("det.slope", cofactors, Matrix(3, 3), reference=lambda a: np.linalg.det(a) * np.linalg.inv(a).T),
        row("matmul", X(1, 2), X(2, 0)),
        program("operator.matmul", lambda a, b: np.ones((1, 2), a.dtype) @ a @ b, X(2, 3), X(3)),
        row("dot", X(), X(2)),
        row("vdot", X(2, 2), X(4)),
        row("inner", X(2, 3), X(2, 3)),
        row("outer", X(2), X(3)),
        row("tensordot", X(2, 3), X(2, 3)),
        row("tensordot", X(2), X(3), 0),
        row("tensordot", X(2, 3, 2), X(2, 3), axes=([1, 0], [1, 0])),
        row("norm", X(2, 3), axis=1, keepdims=True),
        row("norm", Positive(2, 3), 0.5, axis=0),
        row("cholesky", Matrix(3, 3), upper=True),
        row("solve", Matrix(3, 3), X(3)),
        row("solve", Matrix(2, 2), X(2, 2, 3)),
        row("solve", Matrix(2, 2, 2), X(2)),
    ]


def _with_gaps(x):
    return x + np.array([0, np.nan, 0, 0], x.dtype)


def _numerics():
    yield from (row(name, X(3)) for name in ["conj", "conjugate", "real"])
    yield from (row("convolve", X(5), X(n), mode) for n in (2, 7) for mode in ("full", "same", "valid"))
    yield from (row("matrix_power", Input((2, 2), -0.3, 0.3, diagonal=1.0), n) for n in (0, 1, 5, -2))
    yield from [
        program("fmax", lambda x, y: np.fmax(_with_gaps(x), y), X(4), X()),
        program("fmin", lambda x, y: np.fmin(y, _with_gaps(x)), X(4), X(4)),
        program("nansum", lambda x: np.nansum(_with_gaps(x), axis=1), X(2, 4)),
        program("nanmean", lambda x: np.nanmean(_with_gaps(x)), X(2, 4)),
        program("nan_to_num", lambda x: np.nan_to_num(_with_gaps(x), nan=1.0), X(4)),
        row("average", X(2, 3), axis=(1, 0), weights=Positive(3, 2)),
        row("median", X(5)),
        row("median", X(2, 3, 2), axis=(0, 2), keepdims=True),
        row("cov", X(2, 4)),
        row("cov", X(4), X(4), bias=True),
        row("cov", X(4, 2), rowvar=False, ddof=2),
        row("linspace", X(), X(), 4),
        row("linspace", 0, X(2), num=3, endpoint=False),
        row("meshgrid", X(2), X(3)),
        row("meshgrid", X(2), X(3), indexing="ij", sparse=True),
        row("polyval", X(3), X(2)),
        row("polyval", X(3), X()),
        row("trapezoid", X(4), dx=0.5),
        row("trapezoid", X(3, 2), X(3), axis=0),
        row("vecdot", X(2, 3), X(3)),
        row("kron", X(2, 2), X(3)),
        row("cross", X(2, 3), X(3)),
        row("cross", X(3, 2), X(3, 2), axis=0),
    ]


def _writes():
    def assigned(key):
        def f(x, y):
            x = np.sin(x + np.sum(y))
            x[key] = y
            return x

        return f

    def through_a_view(x, y):
        x = np.sin(x + np.sum(y))
        view = x.T
        x[0] *= y
        view[1] += y[:2]
        return view

    def added_at(x, y):
        np.add.at(x := np.sin(x + np.sum(y)), [2, 0, 2], y)
        return x

    yield from [
        program("write an entry", assigned((1, 2)), X(2, 3), X()),
        program("write a slice", assigned(s_[:, ::-2]), X(2, 3), X(2)),
        program("write with repeats", assigned(([0, 1, 0, 1], [2, 0, 2, 1])), X(2, 3), X(4)),
        program("write by a mask", assigned(np.array([True, False, True, True])), X(4), X(3)),
        program("write through a view", through_a_view, X(2, 3), X(3)),
        program("write with add.at", added_at, X(4), X(3)),
    ]


OPERATIONS = [*_elementwise(), *_reductions(), *_indexing(), *_writes(), *_shapes(), *_linear_algebra(), *_numerics()]
