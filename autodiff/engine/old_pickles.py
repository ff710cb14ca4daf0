"""A pickle names each class by its module. These are the modules that stored models and graphs may still name."""

import sys

from autodiff.engine import modes, node, primitive, protocols, tensor, value

_MOVED = {"mode": modes, "node": node, "primitive": primitive, "dispatch": protocols, "tensor": tensor, "value": value}
sys.modules.update((f"autodiff.{name}", module) for name, module in _MOVED.items())
