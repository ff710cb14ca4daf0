"""Steps that update nodes: running one without compiling it, and keeping two threads from updating one node."""

from __future__ import annotations

import functools
import threading
import weakref
from typing import Any

import numpy as np

from autodiff import tree
from autodiff.engine.modes import current_mode, run
from autodiff.engine.node import Node, next_serial
from autodiff.engine.ownership import assign_all, value_of
from autodiff.engine.primitive import Function
from autodiff.engine.reading import refuse_differentiated
from autodiff.errors import TraceError
from autodiff.transforms.boundary import plain

_choosing = threading.Lock()
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # by a node's serial number


def locks_for(nodes: list[Node]) -> list[Any]:
    """The locks to hold while updating `nodes`, in the order in which to take them. Those that had none share one."""
    new = threading.RLock()
    with _choosing:
        return sorted({_locks.setdefault(node.serial, new) for node in nodes}, key=id)


def run_step(step: Function, *args: object, **kwargs: object) -> Any:
    """Its result, as plain numbers. The nodes get their next values."""
    if current_mode().traces:
        raise TraceError("A step that updates nodes cannot be replayed by jit or vmap. Call it outside them.")
    # As when it is compiled, the step's graph is its own affair.
    result, updates = run(functools.partial(step, **kwargs), args, next_serial(), no_grad=False)
    refuse_differentiated(tree.flatten((result, updates))[0], "A step that updates nodes", "Call it outside of that.")
    result = tree.map_leaves(plain, result)
    # All are read before any is set, since one node's next value may be another node.
    assign_all({node: np.asarray(value_of(new), node.dtype) for node, new in updates.items()})
    return result
