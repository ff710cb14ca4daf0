"""The autograd engine you can see through.

>>> x = Value(2.0)
>>> (x * x).backward()
>>> x.grad
4.0
"""

import builtins
import importlib
from typing import TYPE_CHECKING

from autodiff.engine import old_pickles as _old_pickles  # noqa: F401
from autodiff.engine import protocols as _protocols
from autodiff.engine import reading as _reading
from autodiff.engine import stand_ins as _stand_ins  # noqa: F401
from autodiff.engine.anomaly import detect_anomaly as detect_anomaly
from autodiff.engine.compositions import composition as composition
from autodiff.engine.custom import custom_op as custom_op
from autodiff.engine.modes import group as group
from autodiff.engine.modes import no_grad as no_grad
from autodiff.engine.node import Node as Node
from autodiff.engine.operands import as_data as as_data
from autodiff.engine.operands import as_operand as as_operand
from autodiff.engine.ownership import assign_all as assign_all
from autodiff.engine.passes import gradients as gradients
from autodiff.engine.reading import loses_gradient as loses_gradient
from autodiff.engine.tensor import Tensor as Tensor
from autodiff.engine.types import ArrayLike as ArrayLike
from autodiff.engine.types import Numeric as Numeric
from autodiff.engine.value import Value as Value
from autodiff.errors import AnomalyError as AnomalyError
from autodiff.errors import LimitError as LimitError
from autodiff.errors import ShapeError as ShapeError
from autodiff.errors import TraceError as TraceError
from autodiff.errors import UnsupportedError as UnsupportedError
from autodiff.ops import *  # noqa: F403
from autodiff.ops.checks import forbid as forbid
from autodiff.transforms.boundary import peek as peek
from autodiff.transforms.gradients import grad as grad
from autodiff.transforms.gradients import hvp as hvp
from autodiff.transforms.gradients import jvp as jvp
from autodiff.transforms.gradients import value_and_grad as value_and_grad
from autodiff.transforms.gradients import vjp as vjp

if TYPE_CHECKING:  # for editors, which cannot see what is imported on first use
    from autodiff.checking import GradientError as GradientError
    from autodiff.checking import gradcheck as gradcheck
    from autodiff.compiler.jit import jit as jit
    from autodiff.compiler.loop import Loop as Loop
    from autodiff.compiler.numpy.source import to_source as to_source
    from autodiff.drawing import Picture as Picture
    from autodiff.drawing import dot_text as dot_text
    from autodiff.drawing import draw as draw
    from autodiff.drawing import flow_style as flow_style
    from autodiff.drawing import text_tree as text_tree
    from autodiff.explaining import explain as explain
    from autodiff.explaining import formula as formula
    from autodiff.explaining import steps as steps
    from autodiff.transforms.batching import vmap as vmap
    from autodiff.transforms.jacobians import hessian as hessian
    from autodiff.transforms.jacobians import jacobian as jacobian
    from autodiff.typesetting.escaping import latex_text as latex_text
    from autodiff.typesetting.escaping import markdown_text as markdown_text

value_of = _reading.numbers_of
globals().update(_protocols.public_functions())

# Readers of the graph are imported on first use, which keeps `import autodiff` as quick as `import numpy`.
_ON_FIRST_USE = {
    "GradientError": "autodiff.checking",
    "gradcheck": "autodiff.checking",
    "explain": "autodiff.explaining",
    "formula": "autodiff.explaining",
    "latex_text": "autodiff.typesetting.escaping",
    "markdown_text": "autodiff.typesetting.escaping",
    "steps": "autodiff.explaining",
    "Picture": "autodiff.drawing",
    "dot_text": "autodiff.drawing",
    "draw": "autodiff.drawing",
    "flow_style": "autodiff.drawing",
    "text_tree": "autodiff.drawing",
    "vmap": "autodiff.transforms.batching",
    "hessian": "autodiff.transforms.jacobians",
    "jacobian": "autodiff.transforms.jacobians",
    "Loop": "autodiff.compiler.loop",
    "jit": "autodiff.compiler.jit",
    "to_source": "autodiff.compiler.numpy.source",
}


def __dir__() -> list[str]:
    loaded = {name for name, x in globals().items() if callable(x) and name[0] != "_"}
    return sorted({*loaded, *_ON_FIRST_USE, "ArrayLike"})


if not TYPE_CHECKING:  # a type checker takes an `__all__` that it cannot read for an empty one
    # A star import leaves Python's own `sum`, `max` and their kin as they are.
    __all__ = [name for name in __dir__() if not hasattr(builtins, name)]

    # With this in sight, a type checker would let any misspelt name pass.
    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'autodiff' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_ON_FIRST_USE[name]), name)
        return globals()[name]
