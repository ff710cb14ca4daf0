"""Which attributes of an object, a class or a module the code may use, and the guards on them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from types import FunctionType, MemberDescriptorType, ModuleType

from autodiff.frames import package_of
from autodiff.guards.guard import Guard, same_attribute, same_item, same_length, still_absent
from autodiff.guards.kinds import UNREAD, kind_of, own_attributes

_CONSTRUCTORS = {"__init__", "__new__", "__post_init__"}
_NOT_IMPLIED = {"__annotate__", "__annotate_func__", "__repr__", *_CONSTRUCTORS}
_NEVER = {"__dict__", "__weakref__", "__class__"}
_HAVE_DEFAULTS = {"__bool__", "__len__", "__eq__", "__str__", "__getattribute__"}  # so that adding one is a change
_EMPTY_SLOT = object()


@functools.lru_cache(maxsize=1024)
def _members(cls: type) -> Mapping[str, object]:
    """One view for each class, so that its instances share the guards on it."""
    return vars(cls)


class Owner:
    """An object with attributes. More of them come to count as more code is read."""

    def __init__(self, x: object, variable: str) -> None:
        self.x, self.variable, self.own = x, variable, own_attributes(x)
        lineage = (*x.__mro__, *type(x).__mro__) if isinstance(x, type) else type(x).__mro__
        classes = [cls for cls in lineage if package_of(cls) not in UNREAD]
        self.users_classes = [_members(cls) for cls in classes if package_of(cls) != "nn"]
        self.scopes = [self.own or {}, *map(_members, classes)]
        self.used: set[str] = set()
        self.is_whole = False

    def found(self, names: set[str], users_names: set[str], is_whole: bool) -> list[tuple[object, str]]:
        """The values of the attributes that count now and did not before, each with its variable."""
        self.is_whole = is_whole and package_of(self.x) not in UNREAD
        named = {name for scope in self.scopes for name in scope.keys() & names} - _CONSTRUCTORS
        new = named.union(self._implied(users_names)) - _NEVER - self.used
        self.used |= new
        members = [(name, scope[name]) for scope in self.scopes for name in scope.keys() & new]
        return [(self._in_slot(name, member), f"{self.variable}.{name}") for name, member in members]

    def _implied(self, users_names: set[str]) -> Iterator[str]:
        """Those that may be used without their being named."""
        for scope in (self.own or {}, *self.users_classes) if self.is_whole else ():
            yield from (name for name in scope if str(name)[:2] != "__")
        for members in self.users_classes:
            special = members.keys() - _NOT_IMPLIED
            yield from (name for name in special if name[:2] == "__" and hasattr(members[name], "__get__"))
            yield "keys"  # for `**x`
            if isinstance(fields := members.get("__match_args__"), tuple):
                yield from fields
            if users_names & {"repr", "str"}:
                yield "__repr__"
        if isinstance(self.x, type) or (self.users_classes and users_names & {"type", "__class__", "replace"}):
            yield from _CONSTRUCTORS

    def _in_slot(self, name: str, member: object) -> object:
        is_slot = type(member) is MemberDescriptorType and not isinstance(self.x, type)
        return getattr(self.x, name, _EMPTY_SLOT) if is_slot else member

    def guards(self, names: set[str]) -> Iterator[Guard]:
        x, variable = self.x, self.variable
        is_instance, is_nns = not isinstance(x, FunctionType | ModuleType | type), package_of(x) == "nn"
        for scope in self.users_classes if self.own is None else (self.own, *self.users_classes):
            for name in scope.keys() & self.used:
                if (value := self._in_slot(name, scope[name])) is scope[name]:
                    yield same_item(f"{variable}.{name}", scope, name, value)
                else:
                    yield Guard(f"{variable}.{name}", "getattr({0}, {1}, {2}) is {3}", (x, name, _EMPTY_SLOT, value))
            # One that is set later would hide a class's, or be found by `getattr`.
            if self.is_whole or (is_instance and is_nns):
                yield same_length(variable, scope)
            elif not isinstance(x, FunctionType):
                yield from still_absent(variable, scope, names | self.used | _HAVE_DEFAULTS)
        if is_instance and not is_nns and kind_of(x) == "plain":
            yield Guard(variable, "type({0}) is {1}", (x, type(x)))
            if self.own is not None:
                yield same_attribute(variable, x, "__dict__")
