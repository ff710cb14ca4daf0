"""NumPy's functions that write into an argument: `out=`, `ufunc.at`, `copyto`, `fill_diagonal` and their kin."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from autodiff.engine.items import locate, plain_index
from autodiff.engine.node import PYTHON_NUMBERS, Node, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function
from autodiff.engine.views import owner_of, read
from autodiff.engine.writes import check_writeable, replace, result_for, set_item, write
from autodiff.errors import ShapeError
from autodiff.ops.casting import as_floats, astype
from autodiff.ops.choosing import select
from autodiff.ops.indexing import add_rows, key_along, take_rows
from autodiff.ops.shapes import broadcast_to, numbered, ravel, reshape


def _plain(x: Any) -> Any:
    """For a plain array to take. A node refuses, if it would lose its gradient."""
    return np.asarray(x, x.dtype) if isinstance(x := as_operand(x), Node) else x


def store(out: Any, result: Any, name: str, where: Any = True, casting: Any = "same_kind") -> Any:
    """What `out=` does with a function's result."""
    if not isinstance(out, Node):
        np.copyto(out, _plain(result), casting, np.asarray(where))
        return out
    if not isinstance(out, Node.tensor_class):
        raise TypeError(f"{name} cannot write into a Value, as it cannot into a float. Use its result.")
    if type(result) in PYTHON_NUMBERS:  # it takes on the type of the array, if it is of no higher kind
        result = np.result_type(out.dtype, result).type(result)
    result = result_for(out, result, name, casting)
    if where is True:
        set_item(out, ..., result)
    else:
        replace(out, lambda old, new: select(broadcast_to(where, out.shape), new, old), result)
    return out


def with_out(ours: Function, out: Any, args: tuple[object, ...], kwargs: dict[str, Any], is_ufunc: bool) -> Any:
    (out,) = out if type(out) is tuple else (out,)
    where = kwargs.pop("where", True) if is_ufunc else True
    casting = kwargs.pop("casting", "same_kind")
    with np.errstate(**({} if where is True else {"all": "ignore"})):  # type: ignore[arg-type]
        result = ours(*args, **kwargs)
    if not is_ufunc and shape_of(result) != shape_of(out):
        raise ShapeError(
            f"{ours.__name__} gives shape {shape_of(result)}. Pass an out= of that shape, not {out.shape}."
        )
    return store(out, result, ours.__name__, where, casting)


def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    src = as_operand(src)
    extra = len(shape_of(src)) - np.ndim(dst)
    src = reshape(src, src.shape[extra:]) if extra > 0 and set(src.shape[:extra]) == {1} else src
    store(dst, src, "copyto", where, casting)


def at(ufunc: np.ufunc, operation: Function, target: Any, key: Any, *other: Any) -> None:
    """`ufunc.at`, in which a place that comes several times is updated each time."""
    key = key if type(key) is tuple else (key,)
    if isinstance(target, Node.value_class):
        raise TypeError(f"{ufunc.__name__}.at cannot write into a Value. Use a Tensor.")
    if not isinstance(target, Node.tensor_class):
        ufunc.at(target, tuple(map(plain_index, key)), *map(_plain, other))
        return
    check_writeable(target)
    owner, places = owner_of(target), locate(target, key)
    operands, places = [ravel(broadcast_to(x, places.shape)) for x in other], ravel(places)
    if ufunc in (np.add, np.subtract) and target.dtype.kind == "f":  # all repeats in one round
        places, repeats = (
            (np.arange(owner.size), places) if isinstance(places, Node) else np.unique(places, False, True)
        )
        operands, rounds = [add_rows(as_floats(operands[0]), repeats, count=len(places))], [slice(None)]
    else:
        rounds = [slice(i, i + 1) for i in range(places.size)] if isinstance(places, Node) else _rounds(places)
    for chosen in rounds:
        result = operation(read(owner, places[chosen]), *(x[chosen] for x in operands))
        write(owner, places[chosen], astype(result, owner.dtype, copy=False))


def _rounds(places: NDArray[np.intp]) -> list[Any]:
    """The first time that each place comes, then the second, and so on."""
    order = np.argsort(places, kind="stable")
    turn = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    return np.split(order[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))[:-1])


def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    if not isinstance(arr, Node):
        return np.put_along_axis(arr, plain_index(indices), _plain(values), axis)
    target: Any = arr.flat if axis is None else arr  # type: ignore[attr-defined]
    set_item(target, key_along(target, as_operand(indices), axis or 0), values)


def _scattering(function: Function, parameter: str, position: int) -> Function:
    """NumPy writes the numbers of the value's entries into a blank array, and those say which entries go where."""

    def scatter(*args: object, **kwargs: object) -> None:
        target, *others = args or [kwargs.pop(next(name for name in ("a", "arr") if name in kwargs))]
        value = as_operand(kwargs.pop(parameter) if parameter in kwargs else others.pop(position))
        if not isinstance(target, Node.tensor_class):
            function(target, *others[:position], _plain(value), *others[position:], **kwargs)
            return
        others, sources = list(map(plain_index, others)), np.full(target.shape, -1)
        kwargs = {name: plain_index(x) for name, x in kwargs.items()}
        given = {parameter: numbered(value)} if len(others) < position else {}
        function(sources, *others[:position], *[numbered(value)][len(given) :], *others[position:], **kwargs, **given)
        is_written = sources >= 0
        set_item(target, is_written, take_rows(ravel(value), sources[is_written]) if shape_of(value) else value)

    return scatter


WRITERS: dict[Function, Function] = {
    np.copyto: copyto,
    np.fill_diagonal: _scattering(np.fill_diagonal, "val", 0),
    np.put: _scattering(np.put, "v", 1),
    np.putmask: _scattering(np.putmask, "values", 1),
    np.place: _scattering(np.place, "vals", 1),
    np.put_along_axis: put_along_axis,
}
