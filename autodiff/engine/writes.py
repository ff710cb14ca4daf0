"""Writing into a `Tensor`, as NumPy writes into an array. Each write records one step and moves the variable on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from autodiff.engine.items import item, locate
from autodiff.engine.layouts import lay_out
from autodiff.engine.markers import identity, stop_gradient_primitive
from autodiff.engine.modes import changed_mode, current_mode
from autodiff.engine.node import Node, dtype_of, shape_of
from autodiff.engine.operands import as_operand
from autodiff.engine.primitive import Function
from autodiff.engine.types import ArrayLike
from autodiff.engine.variables import VARIABLE, leaf
from autodiff.engine.views import View, history_of, key_for, owner_of, places_of, replayed_places_of
from autodiff.errors import ShapeError, TraceError, UnsupportedError, written_parameter_error
from autodiff.frames import users_name_for
from autodiff.ops.casting import astype
from autodiff.ops.choosing import select
from autodiff.ops.indexing import basic_key, take_rows
from autodiff.ops.shapes import broadcast_to, ravel, reshape, stand_in
from autodiff.ops.writing import put, put_at

if TYPE_CHECKING:
    from autodiff.engine.tensor import Tensor


def set_item(target: Tensor, key: object, value: ArrayLike) -> None:
    """`target[key] = value`."""
    key = key if type(key) is tuple else (key,)
    basic, owner = basic_key(key), owner_of(target)
    if basic is not None and target.window is None:
        view = getattr(value, "window", None)
        if type(view) is View and view.owner is owner and view.key == basic:
            return  # the end of `x[key] += y`
        entries = _fitted(value, np.shape(stand_in(target)[basic]), target.dtype)
        return _move_on(owner, lambda old, new: put(old, new, key=basic), entries)
    check_writeable(target)
    if basic is not None or not _set_by_mask(target, key, value):
        places = locate(target, key)
        write(owner, places, _fitted(value, places.shape, target.dtype))


def write(owner: Tensor, places: Any, entries: Any) -> None:
    """Put `entries`, which broadcast to the shape of `places`, at those places. Of repeats the last counts."""
    if not places.size:
        return
    if (key := key_for(owner, places)) is not None:
        shape = np.shape(places_of(owner)[key])

        def changed(old: Any, new: Any) -> Any:
            is_ready = not shape_of(new) or places.shape == shape
            return put(old, new if is_ready else reshape(broadcast_to(new, places.shape), shape), key=key)

    else:

        def changed(old: Any, new: Any) -> Any:
            new, flat = ravel(broadcast_to(new, places.shape)) if shape_of(new) else new, ravel(places)
            if not isinstance(flat, Node):
                distinct, from_the_end = np.unique(flat[::-1], return_index=True)
                if len(distinct) < len(flat):
                    flat, new = distinct, take_rows(new, len(flat) - 1 - from_the_end) if shape_of(new) else new
            return put_at(old, new, flat)

    _move_on(owner, changed, entries)


def _set_by_mask(target: Tensor, key: tuple[Any, ...], value: Any) -> bool:
    """`x[x < 0] = 0` is a `where`, which holds for any mask. False if the value's shape depends on the mask."""
    arrays = [i for i, part in enumerate(key) if basic_key((part,)) is None]
    mask = key[arrays[0]]
    if len(arrays) > 1 or not isinstance(mask, Node) or mask.dtype != bool or not mask.ndim:
        return False
    before, after = key[: arrays[0]], key[arrays[0] + 1 :]
    value = as_operand(value)
    if len(shape_of(value)) > (0 if before or after else target.ndim - mask.ndim):
        return False
    part = item(target, (*before, *[slice(None)] * mask.ndim, *after)) if before or after else target
    is_last = any(x is ... for x in before)
    kept = sum(type(x) is slice or x is None for x in (after if is_last else before))
    behind = kept if is_last else part.ndim - mask.ndim - kept
    if part.shape[part.ndim - behind - mask.ndim : part.ndim - behind] != mask.shape:
        raise IndexError(f"A mask of shape {mask.shape} does not fit shape {target.shape} there.")
    value = _fitted(value, part.shape[part.ndim - behind :], part.dtype)
    replace(part, lambda old, new: select(reshape(mask, mask.shape + (1,) * behind), new, old), value)
    return True


def replace(target: Tensor, compute: Callable[[Any, Any], Any], other: Any, is_whole: bool = False) -> None:
    """Give `target` the entries `compute(target, other)`, of its shape and type. Unless `is_whole`, some stay."""
    if (view := target.window) is None:
        return _move_on(target, compute, other, is_whole)
    entries = compute(target, other) if is_whole else _keeping_the_rest(compute, target, other)
    with changed_mode(no_grad=False) if not is_whole and not is_parameter(view.owner.latest) else nullcontext():
        if view.key is not None:
            return _move_on(view.owner, lambda old, new: put(old, new, key=view.key), entries)
        check_writeable(target)
        write(view.owner, replayed_places_of(target), entries)


def _keeping_the_rest(compute: Callable[[Any, Any], Any], target: Tensor, other: Any) -> Any:
    """Under `no_grad`, the entries that are not written keep their gradients."""
    if not current_mode().no_grad:
        return compute(target, other)
    other = stop_gradient_primitive(other) if isinstance(other, Node) else other
    with changed_mode(no_grad=False):
        return compute(target, other)


def update(target: Tensor, operation: Function, other: Any) -> None:
    """`target += other`, and its kin."""
    replace(target, lambda old, new: result_for(target, operation(old, new), operation.__name__), other, is_whole=True)


def result_for(out: Any, result: Any, name: str, casting: Any = "same_kind") -> Any:
    """A function's `result` in the shape and type of the array that it goes into."""
    if not np.can_cast(dtype_of(result), out.dtype, casting):
        raise TypeError(
            f"The result of {name} is {dtype_of(result)}, which does not go into an array of {out.dtype}.\n"
            "Make that an array of floats, or convert the result with .astype."
        )
    if shape_of(result) == out.shape and dtype_of(result) == out.dtype:
        return result
    if len(shape_of(result)) > out.ndim:
        raise _misfit(shape_of(result), out.shape)
    return broadcast_to(_fitted(result, out.shape, out.dtype), out.shape)


def _fitted(value: Any, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    value = as_operand(value)
    given = needed = shape_of(value)
    while len(needed) > len(shape) and needed[0] == 1:
        needed = needed[1:]
    if len(needed) > len(shape) or any(n not in (1, m) for n, m in zip(needed[::-1], shape[::-1])):
        raise _misfit(given, shape)
    value = value if needed == given else reshape(value, needed)
    if not isinstance(value, Node):
        return np.asarray(value, dtype)[()]
    return value if value.dtype == dtype else astype(value, dtype)


def _misfit(given: tuple[int, ...], shape: tuple[int, ...]) -> ShapeError:
    return ShapeError(
        f"Cannot write an array of shape {given} into entries of shape {shape}.\n"
        "Counting from the right, its sizes must be equal to theirs or 1."
    )


def check_writeable(target: Tensor) -> None:
    if not places_of(target).flags.writeable:
        raise ValueError("This view is read-only, as in NumPy. Write into the array that it views, or into a .copy().")


def is_parameter(node: Node) -> bool:
    """Whether it is a leaf of the user's, and no transform's stand-in for an argument."""
    return node.primitive is None and node.params is not VARIABLE and not current_mode().traces


def _move_on(owner: Tensor, compute: Callable[[Any, Any], Any], other: Any, is_whole: bool = False) -> None:
    """Point `owner` at `compute(owner, other)`."""
    old, mode, history = owner.latest, current_mode(), history_of(owner)
    if mode.traces and old.serial < mode.traces[-1].since:
        raise TraceError(
            f"This function writes into `{users_name_for(owner) or 'a Tensor'}` from outside, which jit and vmap "
            "cannot replay.\nWrite into a .copy() and return it, or set the new numbers with jit(f, updates=True)."
        )
    if history.snapshots and any(held() is not None for held in history.snapshots):
        raise UnsupportedError(
            f"A plain array that NumPy took from `{users_name_for(owner) or 'this Tensor'}` would not see this write, "
            "as a view should.\nTake that array after the write, or keep a .copy() of it."
        )
    is_constant = not (old.requires_grad or (isinstance(other, Node) and (other.requires_grad or other.primitive)))
    if is_parameter(old) and (mode.no_grad or is_constant):
        lay_out(new := compute(owner, other).node, old.value)
        if mode.no_grad:  # as with `.data`, it stays the same leaf, for optimizers and compiled code
            return old.assign(new.value)
        history.count += 1
        return owner.point_at(leaf(new.value, old.label))
    if is_parameter(old) and old.requires_grad:
        raise written_parameter_error()
    new = (compute(owner, other) if is_whole else _keeping_the_rest(compute, owner, other)).node
    if new is old or new.serial < old.serial or (isinstance(other, Node) and new is other.node):
        new = identity(new).node
    lay_out(new, old.value)
    history.name = history.name or users_name_for(owner) or ""
    new.label, old.written_as, new.written_as = old.label, history.name, history.name
    history.earlier += [old] * old.requires_grad
    history.count += 1
    owner.point_at(new)
