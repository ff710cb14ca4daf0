"""A pickle names each class by its module. These are the names that stored models and graphs of release 0.1 hold."""

import sys
from types import ModuleType

from autodiff.engine import custom, markers, modes, node, primitive, recording, tensor, value


class _Origin:
    def __new__(cls, name: str, inputs: list[node.Node], route: object, numbers: object) -> object:  # type: ignore[misc]
        return {"route": route, "numbers": numbers} if route else node.Origin(name, [x.node for x in inputs])


_FORMER = {
    "custom": vars(custom),
    "dispatch": {"handed_back": markers.handed_back},
    "mode": vars(modes),
    "node": {"Origin": _Origin},
    "primitive": {**vars(primitive), "_declared": primitive.declared, "_constant": recording.constant},
    "tensor": vars(tensor),
    "value": vars(value),
}
for _name, _members in _FORMER.items():
    _module = sys.modules[f"autodiff.{_name}"] = ModuleType(f"autodiff.{_name}")
    vars(_module).update((name, x) for name, x in _members.items() if name[:2] != "__")
