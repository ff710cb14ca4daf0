"""`Tensor`: a variable that holds an array.

It points at its `latest` node. A write records one more node and moves the variable on; the graph keeps the older ones.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from autodiff import ops
from autodiff.engine.backward import backward
from autodiff.engine.foreign import refuse_foreign_caller
from autodiff.engine.in_place import WRITERS
from autodiff.engine.items import item
from autodiff.engine.markers import identity
from autodiff.engine.modes import ACTIVE_TRACES
from autodiff.engine.node import Node, shape_of
from autodiff.engine.operands import nodes_in, real_array
from autodiff.engine.operators import Operand
from autodiff.engine.ownership import ArrayNode, value_of
from autodiff.engine.passes import seed_for
from autodiff.engine.primitive import Function
from autodiff.engine.reading import concrete, refuse_in_traces
from autodiff.engine.types import ArrayLike
from autodiff.engine.variables import as_users, set_class
from autodiff.engine.versions import as_array
from autodiff.engine.views import History, View, owner_of
from autodiff.engine.writes import set_item
from autodiff.errors import ShapeError, UnsupportedError, earlier_version_error, new_leaf_error
from autodiff.ops.casting import fresh
from autodiff.ops.shapes import reshape


def _forwarded(name: str) -> Any:
    def set_field(tensor: Tensor, value: object) -> None:
        setattr(tensor.node, name, value)

    return property(operator.attrgetter(f"node.{name}"), set_field)


def _refused_method(name: str) -> Function:
    def method(*args: object, **kwargs: object) -> NoReturn:
        refuse_foreign_caller()
        raise UnsupportedError(
            f"Nodes lack the method .{name}() of arrays.\n"
            "Use NumPy's function for the job, as in np.nonzero(x), or call it on x.data if that is a constant."
        )

    return method


class Tensor(Operand):
    """An array in a graph. It copies `data`; integers become float64.

    >>> w = Tensor([1.0, 2.0], label="w")
    >>> np.sum(w * w).backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ("__weakref__", "_operands", "history", "latest", "window")
    is_array = is_variable = True
    latest: ArrayNode
    view_class: ClassVar[type[Tensor]]
    window: View | None  # where its entries lie in another array, if they do
    history: History | None  # of the writes into it

    def __init__(
        self, data: ArrayLike, label: str | None = None, requires_grad: bool = True, dtype: DTypeLike | None = None
    ) -> None:
        if nodes_in(data):
            raise new_leaf_error("Tensor", "Use a node as it is, join several with np.stack, or pass their .data.")
        array = real_array(data)
        dtype = np.dtype(dtype or (array.dtype if array.dtype.kind == "f" else np.float64))
        if dtype.kind != "f":
            raise TypeError(f"A Tensor holds floats, not {dtype}. Keep indices and masks in plain NumPy arrays.")
        # By way of the scalar type, the array gets NumPy's own dtype object, for which its quick paths look.
        self.point_at(ArrayNode().start(array.astype(dtype.type), label, requires_grad))
        self.window = self.history = None

    def point_at(self, node: ArrayNode) -> None:
        self.latest, node.variable = node, weakref.ref(self)

    value, primitive, params, seen, serial = map(_forwarded, ("value", "primitive", "params", "seen", "serial"))
    requires_grad, gradient, writer = map(_forwarded, ("requires_grad", "gradient", "writer"))
    label, group, origin = map(_forwarded, ("label", "group", "origin"))
    has_gradient, has_gradient_by_hand, assign = map(_forwarded, ("has_gradient", "has_gradient_by_hand", "assign"))
    if TYPE_CHECKING:

        @property
        def node(self) -> ArrayNode: ...
    else:
        shape, dtype, ndim, size = (  # no write changes these
            property(operator.attrgetter(f"latest.value.{name}")) for name in ("shape", "dtype", "ndim", "size")
        )

    @property
    def operands(self) -> tuple[Any, ...]:  # type: ignore[override]
        # They are kept, so that whoever walks the graph meets the same objects each time.
        self._operands = tuple(map(as_users, self.node.operands))
        return self._operands

    def backward(self, seed: ArrayLike | None = None) -> None:
        """Give every node on the way to this one its `.grad`. An output that is no scalar needs a `seed`."""
        backward(node := self.node, seed_for(node, seed))

    @property
    def data(self) -> np.ndarray:
        if ACTIVE_TRACES:
            concrete(self, ".data")
        if self.window is None:
            return self.latest.lend()
        part: np.ndarray = self.window.of(whole := self.window.owner.latest.lend())
        if part.size and not np.may_share_memory(part, whole):  # as `x.flat` of a transpose is
            part.flags.writeable = False
        return part

    @data.setter
    def data(self, data: ArrayLike) -> None:
        refuse_in_traces("Setting .data")
        if self.window is not None:
            self.data[...] = self._fitted(data, "data")
        elif data is None or data is not self.latest.loan:  # else `w.data -= step` has already done its work
            self.assign(self._fitted(data, "data"))
        self.origin = None

    @property
    def grad(self) -> np.ndarray:
        refuse_in_traces("Reading .grad")
        if self.may_have_missed(operator.attrgetter("has_gradient")):
            raise earlier_version_error()
        return self.node.lend_gradient()

    @grad.setter
    def grad(self, gradient: ArrayLike | None) -> None:
        self.node.set_gradient(None if gradient is None else self._fitted(gradient, "grad"))

    @property
    def is_written(self) -> bool:
        history = owner_of(self).history
        return history is not None and history.count > 0

    def may_have_missed(self, is_reached: Callable[[Node], bool]) -> bool:
        """Whether a backward pass that has reached some nodes got to these entries by another than the latest."""
        owner, view = owner_of(self), self.window
        if owner.history is None or (is_reached(self.node) and not (view and view.was_passed_by)):
            return False
        if view is None:
            return any(map(is_reached, owner.history.earlier))
        has_moved = view.was_passed_by or view.made_at != owner.history.count
        return has_moved and any(map(is_reached, [owner.latest, *owner.history.earlier]))

    def _fitted(self, numbers: object, attribute: str) -> np.ndarray:
        array = real_array(numbers)
        if array.ndim and np.squeeze(array).shape != tuple(n for n in self.shape if n != 1):
            raise ShapeError(
                f"Cannot set .{attribute} of shape {self.shape} to an array of shape {array.shape}.\n"
                "Pass an array of the same shape, or make a new Tensor."
            )
        like: np.ndarray = as_array(self.latest.value)
        return np.full_like(like, array.reshape(self.shape) if array.ndim else array)

    def zero_grad(self) -> None:
        self.node.gradient = None

    def __pow__(self, exponent: ArrayLike) -> Tensor:
        """An array's `**` has two shortcuts, which for the narrowest types give other results than `np.power`."""
        if self.dtype.char in "?e" and not isinstance(self.value, np.generic):
            if type(exponent) is int and exponent == 2:
                return ops.square(self)
            if type(exponent) is float and exponent == 0.5 and self.dtype != bool:
                return ops.sqrt(self)
        return Operand.__pow__(self, exponent)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    __getitem__: ClassVar[Callable[[Tensor, object], Tensor]] = item
    __setitem__ = set_item

    def view(self, *others: object, **options: object) -> Tensor:
        return _refused_method("view")() if others or options else self[...]

    def fill(self, value: ArrayLike) -> None:
        set_item(self, ..., reshape(value, ()) if shape_of(value) else value)

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        set_item(self, ..., ops.sort(self, axis))

    def put(self, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> None:
        WRITERS[np.put](self, indices, values, mode)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar has no length and no items. Read it with .item().")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, number: object) -> bool:
        return value_of(number) in np.asarray(concrete(self, "The in operator"))

    @property
    def flat(self) -> Tensor:
        flat: Any = identity(ops.ravel(self))
        View(self, np.ravel).open(flat)
        set_class(flat, _Flat)
        return flat  # type: ignore[no-any-return]


class _View(Tensor):
    """A `Tensor` with a `window`. It catches up with its owner whenever its node is asked for."""

    __slots__ = ()
    window: View

    @property
    def node(self) -> ArrayNode:
        self.window.bring_up_to_date(self)
        return self.latest


class _Flat(_View):
    """`x.flat` writes into `x` whatever its layout, and what is read from it is a copy."""

    __slots__ = ()

    def __getitem__(self, key: object) -> Tensor:
        return fresh(super().__getitem__(key))  # type: ignore[return-value]


# The other methods of arrays are refusals, since a function could catch an AttributeError unnoticed.
for _name, _member in vars(np.ndarray).items():
    if _name[0] != "_" and callable(_member) and not hasattr(Tensor, _name):
        setattr(Tensor, _name, _refused_method(_name))
Tensor.node = Tensor.latest  # type: ignore[assignment, method-assign]  # but for views, they are one slot
Node.tensor_class, Tensor.view_class, _View.__name__ = Tensor, _View, "Tensor"
