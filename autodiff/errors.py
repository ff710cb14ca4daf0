"""The errors that the engine raises. Each message names the cause and ends in the fix."""

from __future__ import annotations

from contextvars import ContextVar


class ShapeError(ValueError):
    """Arrays whose shapes do not fit together."""


class Refusal(TypeError):
    """Something that works on plain numbers and cannot on nodes.

    A function that catches one goes on along a path that plain numbers would not take. So each is noted as it is made,
    and the transform at work raises it when the function is done.
    """

    def __init__(self, *message: object) -> None:
        super().__init__(*message)
        self.note()

    def note(self) -> None:
        if (noted := _noted.get()) is not None:
            noted.append(self)


class UnsupportedError(Refusal):
    """Something that would drop a gradient if it were allowed."""


class TraceError(Refusal):
    """Something that cannot be recorded once and then replayed on other numbers, as `jit` and `vmap` do."""


_noted: ContextVar[list[Refusal] | None] = ContextVar("noted", default=None)


class own_refusals:
    """A block that collects the refusals made in it, and so keeps them from the transform around it."""

    def __enter__(self) -> list[Refusal]:
        noted: list[Refusal] = []
        self._token = _noted.set(noted)
        return noted

    def __exit__(self, *error: object) -> None:
        _noted.reset(self._token)


class AnomalyError(FloatingPointError):
    """The first nan or inf made under `detect_anomaly`."""


class LimitError(ValueError):
    """A request past one of the stated limits of size."""


_IN_PLACE_OF = {
    "out": "Call it by its name in np, which does.",
    "dim": "NumPy calls it axis=.",
    "dims": "NumPy calls it axis=.",
    "keepdim": "NumPy calls it keepdims=.",
    "unbiased": "NumPy has ddof=1 for that.",
    "where": "Select the entries with np.where.",
    "initial": "Combine that number with the result.",
    "dtype": "Convert the operands, or the result, with .astype.",
    "order": "Nodes have no fields to sort by.",
}


def parameter_error(function: str, parameter: str) -> UnsupportedError:
    fix = _IN_PLACE_OF.get(parameter, "Write what it does with other functions, or wrap the call in ad.custom_op.")
    return UnsupportedError(f"{function} does not take {parameter}= on nodes.\n{fix}")


def product_error(left: tuple[int, ...], right: tuple[int, ...]) -> ShapeError:
    return ShapeError(
        f"matmul got shapes {left} and {right}, which cannot be multiplied.\n"
        "The left needs as many columns as the right has rows, and any axes before those must broadcast: "
        "transpose or reshape one of them."
    )


def broadcast_error(name: str, shapes: list[tuple[int, ...]]) -> ShapeError:
    return ShapeError(
        f"{name} got shapes {' and '.join(map(str, shapes))}, which do not broadcast.\n"
        "Counting from the right, sizes must be equal or 1: reshape an operand, or add an axis with x[:, None]."
    )


TO_FILL = (
    "To fill an array with nodes, make it with np.zeros_like(node) or np.zeros(n, like=node); inside a transform, "
    "`import autodiff.numpy as np` lets np.zeros, np.empty and np.array take them."
)


def earlier_version_error() -> UnsupportedError:
    return UnsupportedError(
        "This array has been written into, and the gradient reached it as it was before, not as it is now.\n"
        "Give the earlier numbers a name of their own: `x = before.copy()`, write into x, and ask for `before`."
    )


def new_leaf_error(kind: str, fix: str) -> UnsupportedError:
    return UnsupportedError(
        f"A {kind} takes plain numbers, and would cut a node off from its gradient.\n"
        f"{fix} To tell a node from plain numbers, test isinstance(x, ad.Node)."
    )


def written_parameter_error() -> UnsupportedError:
    return UnsupportedError(
        "This writes into a parameter, whose gradient would then belong to numbers that are gone.\n"
        "To update it, write inside `with ad.no_grad():`. To compute with it, write into its .copy(); a sum can start "
        "from np.zeros_like(x) or 0."
    )
