"""How operations are being recorded right now. Each thread and each async task has a mode of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ContextDecorator
from contextvars import ContextVar
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from autodiff.errors import own_refusals

if TYPE_CHECKING:
    from autodiff.engine.anomaly import Anomalies
    from autodiff.engine.traces import Trace


class Group:
    """A named box around the nodes made inside `with group(name)`. Each entry into the block makes one."""

    __slots__ = ("name", "parent")

    def __init__(self, name: str, parent: Group | None) -> None:
        self.name, self.parent = name, parent


@dataclass(slots=True)
class Mode:
    no_grad: bool = False
    differentiating: bool = False  # inside the function given to `grad` or one of its kin
    since: int | None = None  # inside any transform's function: the serial number at which the outermost began
    traces: tuple[Trace, ...] = ()
    anomalies: Anomalies | None = None  # under `detect_anomaly`
    in_custom_rule: bool = False  # a user's pullback is running on nodes, to be differentiated itself
    is_last_order: bool = False  # rules are running on nodes, but nothing will differentiate what they give
    unusual: bool = False  # the one test that the usual path pays for

    def replace(self, changes: dict[str, Any]) -> Mode:
        mode = Mode(*_get_fields(self))
        for name, value in changes.items():
            setattr(mode, name, value)
        mode.unusual = mode.no_grad or mode.anomalies is not None or bool(mode.traces)
        return mode


_get_fields = attrgetter(*(field.name for field in fields(Mode)))
_mode = ContextVar("mode", default=Mode())  # noqa: B039 (a mode is never changed, only replaced)
_group: ContextVar[Group | None] = ContextVar("group", default=None)
current_mode, current_group = _mode.get, _group.get
ACTIVE_TRACES: list[Trace] = []  # in all threads


class changed_mode(ContextDecorator):
    """A `with` block, or a decorator, in which some fields of the mode are changed."""

    def __init__(self, **changes: Any) -> None:
        self._changes = changes

    def _recreate_cm(self) -> Self:
        # A decorated function may recurse or run in two threads, so each call needs a token of its own.
        return type(self)(**self._changes)

    def __enter__(self) -> None:
        self._token = _mode.set(current_mode().replace(self._changes))

    def __exit__(self, *error: object) -> None:
        _mode.reset(self._token)


def run(f: Callable[..., Any], args: Iterable[Any], since: int, **changes: Any) -> Any:
    """`f(*args)` as a transform's function, in which nodes from serial number `since` on stand for plain numbers.

    It raises the first refusal that `f` met, even if `f` caught it, or NumPy wrapped it in an error of its own.
    """
    outer = current_mode().since
    with changed_mode(since=since if outer is None else outer, **changes), own_refusals() as refusals:
        try:
            result = f(*args)
        except Exception:
            if not refusals:
                raise
    if refusals:
        refusals[0].note()  # for the transform around this one
        raise refusals[0]
    return result


def no_grad() -> changed_mode:
    """Compute without recording a graph.

    >>> with ad.no_grad():
    ...     (Value(2.0) * 3).requires_grad
    False
    """
    return changed_mode(no_grad=True)


class group(ContextDecorator):
    """Put the nodes made in this block, or in this decorated function, in a box that pictures can fold.

    >>> with ad.group("encoder"):
    ...     (Value(2.0) * 3).group.name
    'encoder'
    """

    def __init__(self, name: str) -> None:
        self._name = str(name)

    def _recreate_cm(self) -> Self:
        return type(self)(self._name)

    def __enter__(self) -> None:
        self._token = _group.set(Group(self._name, current_group()))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _group.reset(self._token)
