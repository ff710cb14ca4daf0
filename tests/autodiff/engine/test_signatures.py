"""Each supported function, with each parameter of NumPy's own signature: it agrees with NumPy, or refuses by name."""

import copy
import inspect
import warnings

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, UnsupportedError, ops, tree
from autodiff.ops.numpy_names import counterpart
from tests.autodiff.operations import OPERATIONS, Input

A = np.array([[0.5, 0.25, 0.75], [0.375, 0.875, 0.125], [0.625, 0.0625, 0.9375]])
NAMES = [name for name in ops.FUNCTIONS if counterpart(name)]

# The required arguments of the functions that have no plain row in the table of operations.
REQUIRED = {
    **dict.fromkeys(["any", "all", "count_nonzero", "nansum", "nanmean", "nan_to_num", "empty_like"], (A,)),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], (A > 0.3, A < 0.7)),
    **dict.fromkeys(["fmax", "fmin", "cross", "vecdot", "append", "matmul", "dot"], (A, A.T)),
    **dict.fromkeys(["sum", "prod", "mean", "var", "std", "max", "min", "norm", "cumsum", "cumprod", "sort"], (A,)),
    **dict.fromkeys(["argsort", "median", "diff", "trapezoid", "round", "copy", "transpose"], (A,)),
    "take_along_axis": (A, np.array([[0], [2], [1]]), 1),
    "invert": (A > 0.3,),
    "astype": (A, np.float32),
    "where": (A > 0.3, A, A.T),
    "clip": (A, 0.2, 0.6),
    "pad": (A, 1),
    "reshape": (A, (1, 9)),
    "cholesky": (A @ A.T,),
}
# For each optional parameter, values to try. NumPy has to accept one of them.
VALUES = {
    **dict.fromkeys(["axis", "axisa", "axisb", "axisc", "axis1", "axis2", "start"], (0, 1, 2, -1)),
    **dict.fromkeys(["k", "offset", "n", "ddof", "correction", "decimals", "num", "ord"], (1, 2)),
    **dict.fromkeys(["keepdims", "subok", "copy", "stable", "sparse", "upper", "bias", "rowvar"], (True, False)),
    **dict.fromkeys(["endpoint", "retstep", "returned", "overwrite_input", "optimize", "descending"], (True, False)),
    **dict.fromkeys(["initial", "nan", "posinf", "neginf", "dx", "prepend", "append", "min", "a_min"], (0.3,)),
    **dict.fromkeys(["max", "a_max"], (0.7,)),
    **dict.fromkeys(["x", "y", "weights"], (A, A[0])),
    **dict.fromkeys(["fweights", "aweights"], ([1, 2, 3], [1, 2, 3, 4])),
    **dict.fromkeys(["shape", "newshape"], ((9, 1),)),
    "axes": ((1, 0), 1, [(0, 1), (0, 1), (1, 0)], [(0,), (0,), ()]),
    "dtype": (np.float32, bool),
    "out": ("a new array",),
    "where": (np.False_, True),
    "order": ("F", "C", "K"),
    "casting": ("unsafe", "no"),
    "signature": ("d->d", "dd->d", "d->?", "dd->?", "??->?", "?->?"),
    "mode": ("edge", "same", "wrap"),
    "kind": ("stable",),
    "indexing": ("ij",),
    "device": ("cpu",),
    "mean": (0.25,),
}
OF_UFUNCS = ["out", "where", "casting", "order", "dtype", "subok", "signature"]


def parameters_of(function):
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # before NumPy 2.4, its functions in C have no signature
        names = OF_UFUNCS if isinstance(function, np.ufunc) else []
        names = [name for name in names if name != "where" or not function.signature]
        return [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]


def required_arguments(name):
    if name in REQUIRED:
        return REQUIRED[name]
    rows = [row for row in OPERATIONS if row.name == name and row.function is counterpart(name)]
    row = min(rows, key=lambda row: (len(row.args), len(row.kwargs), not all(x.shape for x in row.inputs)))
    arrays = iter(row.arguments())
    return tree.map_leaves(lambda x: next(arrays) if isinstance(x, Input) else x, row.args)


def calls_of(name):
    """(a parameter, the arguments by position, those by name), for each way to pass each value of each parameter."""
    required, parameters = required_arguments(name), parameters_of(counterpart(name))
    by_position = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    for i, p in enumerate(parameters):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            continue
        if i < len(required) and p in by_position:
            if p.kind is p.POSITIONAL_OR_KEYWORD and len(required) <= len(by_position):
                yield p.name, required[:i], {q.name: x for q, x in zip(parameters[i:], required[i:])}
            continue
        for value in (p.default, *VALUES[p.name]):
            if p.kind is not p.POSITIONAL_ONLY:
                yield p.name, required, {p.name: value}
            if p in by_position:
                yield p.name, (*required, *(q.default for q in parameters[len(required) : i]), value), {}


def with_output(function, required, arguments):
    def filled(x):
        return np.zeros_like(function(*required)) if isinstance(x, str) and x == "a new array" else x

    return tree.map_leaves(filled, arguments)


def as_nodes(arguments):
    """Floats get a gradient. Truth values come from nodes that have one."""

    def node(x):
        if type(x) is np.ndarray and x.dtype.kind in "fb":
            return Tensor(x).copy("K") if x.dtype.kind == "f" else Tensor(x) > 0.5
        return x

    return tree.map_leaves(node, arguments)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # NumPy's, of some ways to call it
@pytest.mark.parametrize("name", NAMES)
def test_each_parameter_works_or_is_refused_by_name(name):
    original, required, accepted = counterpart(name), required_arguments(name), set()
    for parameter, args, kwargs in calls_of(name):
        args, kwargs = with_output(original, required, (args, kwargs))
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = original(*copy.deepcopy(args), **copy.deepcopy(kwargs))
        except (TypeError, ValueError, IndexError, RuntimeError):
            continue
        accepted.add(parameter)
        for function in (original, getattr(ad, name)):
            try:
                nodes, named_nodes = as_nodes(copy.deepcopy((args, kwargs)))
                found = function(*nodes, **named_nodes)
            except UnsupportedError as error:
                assert f"{parameter}=" in str(error), (parameter, args, kwargs)
                continue
            for a, b in zip(tree.flatten(found)[0], tree.flatten(expected)[0], strict=True):
                a = np.zeros_like(b) + b if name == "empty_like" and np.shape(a) == b.shape else ad.value_of(a)
                np.testing.assert_allclose(a, b, 1e-6, strict=True, err_msg=f"{parameter} in {args} {kwargs}")
    only_for_other_ufuncs = {"axis", "keepdims"} if name == "matmul" else set()
    assert {parameter for parameter, _, _ in calls_of(name)} - only_for_other_ufuncs == accepted


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x: x.sum(dim=1), "axis="),
        (lambda x: x.softmax(dim=1), "axis="),
        (lambda x: ad.mean(x, dim=1), "axis="),
        (lambda x: x.max(axis=1, keepdim=True), "keepdims="),
        (lambda x: x.var(unbiased=True), "ddof=1"),
    ],
)
def test_pytorchs_words_get_numpys(call, advice):
    with pytest.raises(UnsupportedError, match=advice):
        call(Tensor(A))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.var(x, correction=1),
        lambda x: np.std(x, 0, None, None, 1),
        lambda x: x.std(0, None, None, 1, True),
        lambda x: x.sum(1, None, None, True),
        lambda x: x.clip(max=0.5),
        lambda x: np.tile(A=x, reps=2),
        lambda x: np.add.reduce(array=x, axis=1),
        pytest.param(
            lambda x: np.pad(x, {0: 1, -1: (0, 2)}),
            marks=pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="new in NumPy 2.4"),
        ),
    ],
)
def test_numpys_other_spellings(call):
    np.testing.assert_allclose(call(Tensor(A)).data, call(A), 1e-14, strict=True)
