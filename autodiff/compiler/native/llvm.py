"""Writing LLVM's text: typed vectors with Python's operators, memory access, and loops."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autodiff.engine.types import DType

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)
Index = int | str  # known now, or the name of an i64
_LONGEST_BLOCK = 200  # lines
MOST_LINES = 1_500_000


class TooMuchCode(Exception):
    """LLVM takes up to a kilobyte for a line, and ends the whole process when it runs out of memory."""


def padded(lanes: int) -> int:
    """LLVM handles powers of two best, so a vector has that many lanes, and nobody reads the extra ones."""
    return 1 << (lanes - 1).bit_length()


@functools.cache
def type_name(dtype: Any, lanes: int = 1) -> str:
    element = {"f4": "float", "f8": "double", "b1": "i1"}.get(dtype.str[1:]) or f"i{8 * dtype.itemsize}"
    return element if lanes == 1 else f"<{lanes} x {element}>"


def _arithmetic(for_floats: str, for_integers: str, reflected: bool = False) -> Callable[[Vector, Any], Vector]:
    def method(a: Vector, b: Any) -> Vector:
        x, y = (a.like(b), a) if reflected else (a, a.like(b))
        return a.new(f"{for_floats if a.dtype.kind == 'f' else for_integers} {x}, {y.name}")

    return method


def _comparison(predicate: str) -> Callable[[Vector, Any], Vector]:
    def method(a: Vector, b: Any) -> Vector:
        if a.dtype.kind == "f":
            test = "fcmp une" if predicate == "ne" else f"fcmp o{predicate}"
        else:
            test = f"icmp {'' if predicate in ('eq', 'ne') else 's' if a.dtype.kind == 'i' else 'u'}{predicate}"
        return a.new(f"{test} {a}, {a.like(b).name}", BOOL)

    return method


class Vector:
    """A value in the code being written. One lane is a plain scalar."""

    __slots__ = ("code", "dtype", "lanes", "name", "number", "type")

    def __init__(self, code: Code, name: str, dtype: Any, lanes: int, number: Any = None) -> None:
        self.code, self.name, self.dtype, self.lanes = code, name, dtype, lanes
        self.number = number  # what every lane holds, if that is known now
        self.type = type_name(dtype, padded(lanes))

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def new(self, instruction: str, dtype: DType = None, lanes: int | None = None) -> Vector:
        return Vector(self.code, self.code.value(instruction), dtype or self.dtype, lanes or self.lanes)

    def like(self, x: Vector | float) -> Vector:
        return x if isinstance(x, Vector) else self.code.constant(x, self.dtype, self.lanes)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", reflected=True)
    __and__, __or__, __xor__ = _arithmetic("", "and"), _arithmetic("", "or"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __ge__, equals, differs = map(_comparison, ("lt", "le", "gt", "ge", "eq", "ne"))

    def __neg__(self) -> Vector:
        return self.new(f"fneg {self}") if self.dtype.kind == "f" else 0 - self

    def __abs__(self) -> Vector:
        return self.call("fabs") if self.dtype.kind == "f" else (self < 0).choose(-self, self)

    def choose(self, a: Any, b: Any) -> Vector:
        typed: Vector = a if isinstance(a, Vector) else b
        return typed.new(f"select {self}, {typed.like(a)}, {typed.like(b)}")

    def call(self, intrinsic: str, *others: Any) -> Vector:
        element = f"{self.dtype.kind}{8 * self.dtype.itemsize}"
        suffix = element if self.lanes == 1 else f"v{padded(self.lanes)}{element}"
        arguments = [str(self.like(x)) for x in (self, *others)]
        name = self.code.call(self.type, f"llvm.{intrinsic}.{suffix}", *arguments)
        return Vector(self.code, name, self.dtype, self.lanes)

    def times_plus(self, factor: Vector | float, term: Vector | float) -> Vector:
        return self.call("fmuladd", factor, term)

    def bits(self) -> Vector:
        """A float's bits as an integer, or the other way round."""
        return self._cast("bitcast", np.dtype(f"{'i' if self.dtype.kind == 'f' else 'f'}{self.dtype.itemsize}"))

    def to(self, dtype: Any) -> Vector:
        """Convert, as NumPy's `astype` does."""
        old, new = self.dtype, np.dtype(dtype)
        if new == BOOL:
            return self if old == BOOL else self.differs(0)
        if old.kind == "f" and new.kind != "f":
            # Out of range, LLVM's result is undefined, and anything may follow from that. x86 gives the lowest integer.
            limit = 2**31 if np.can_cast(new, np.int32) else 2**63
            return (abs(self) < limit).choose(self._cast("fptosi", INDEX), -limit).to(new)
        if new.kind == "f" and old.kind != "f":
            return self._cast("sitofp" if old.kind == "i" else "uitofp", new)
        if old.itemsize == new.itemsize and old != BOOL:
            return Vector(self.code, self.name, new, self.lanes)
        if old.itemsize > new.itemsize:
            return self._cast("fptrunc" if old.kind == "f" else "trunc", new)
        return self._cast({"f": "fpext", "i": "sext"}.get(old.kind, "zext"), new)

    def _cast(self, instruction: str, dtype: Any) -> Vector:
        return self.new(f"{instruction} {self} to {type_name(dtype, padded(self.lanes))}", dtype)

    def pick(self, lanes: Sequence[int], other: Vector | None = None) -> Vector:
        """The given lanes. Those of `other`, which is as wide, are numbered on from the padded end of this vector."""
        lanes = list(lanes)
        if other is None and lanes == list(range(self.lanes)):
            return self
        if other is None and self.number is not None:
            return self.code.constant(self.number, self.dtype, len(lanes))
        if len(lanes) == 1 and other is None:
            return self.new(f"extractelement {self}, i32 {lanes[0]}", lanes=1)
        first, second = self._as_vector(), other._as_vector() if other else None
        width = padded(len(lanes))
        mask = ", ".join([f"i32 {lane}" for lane in lanes] + ["i32 poison"] * (width - len(lanes)))
        second = second or f"{first.rpartition('> ')[0]}> poison"
        return self.new(f"shufflevector {first}, {second}, <{width} x i32> <{mask}>", lanes=len(lanes))

    def _as_vector(self) -> str:
        if self.lanes > 1:
            return str(self)
        return f"<1 x {self.type}> " + self.code.value(f"insertelement <1 x {self.type}> poison, {self}, i32 0")

    def then(self, other: Vector) -> Vector:
        """This vector's lanes, then the other's."""
        width = padded(max(self.lanes, other.lanes))
        a, b = (
            x if padded(x.lanes) == width else x.pick([*range(x.lanes), *[0] * (width - x.lanes)])
            for x in (self, other)
        )
        return a.pick([*range(self.lanes), *range(width, width + other.lanes)], b)


class Code:
    """One module's text, written a function at a time."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.block = ""
        self._count = self._block_start = 0

    def text(self) -> str:
        return "\n".join([*self.declarations.values(), *self.lines])

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def value(self, instruction: str) -> str:
        self._count += 1
        self.lines.append(f"%v{self._count} = {instruction}")
        return f"%v{self._count}"

    def call(self, returns: str, function: str, *arguments: str, external: bool = True) -> str:
        if external and function not in self.declarations:
            types = ", ".join(a[: a.index(">") + 1] if a[0] == "<" else a.split()[0] for a in arguments)
            self.declarations[function] = f"declare {returns} @{function}({types})"
        call = f"call {returns} @{function}({', '.join(arguments)})"
        if returns != "void":
            return self.value(call)
        self.lines.append(call)
        return ""

    def begin_function(self, name: str) -> None:
        """A function of the memory block. It returns 0, or a status that says what went wrong."""
        self.lines.append(
            f'define i64 @{name}(ptr noalias align 64 %memory) nounwind "min-legal-vector-width"="512" {{'
        )
        self.start_block(self.fresh("b"))
        self.lines.append("%scratch = alloca [256 x double], align 64")

    def end_function(self) -> None:
        self.lines += ["ret i64 0", "}"]

    def start_block(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block, self._block_start = label, len(self.lines)

    def end_long_block(self) -> None:
        """LLVM's time grows with the square of a block's length."""
        if len(self.lines) > MOST_LINES:
            raise TooMuchCode
        if len(self.lines) - self._block_start > _LONGEST_BLOCK:
            label = self.fresh("b")
            self.lines.append(f"br label %{label}")
            self.start_block(label)

    def return_if(self, condition: Vector, status: Index) -> None:
        leave, stay = self.fresh("b"), self.fresh("b")
        self.lines += [f"br {condition}, label %{leave}, label %{stay}", f"{leave}:", f"ret i64 {status}"]
        self.start_block(stay)

    def constant(self, number: Any, dtype: Any, lanes: int = 1) -> Vector:
        if dtype.kind == "f":
            text = "0x" + struct.pack(">d", dtype.type(number)).hex()
        else:
            text = ("true" if number else "false") if dtype == BOOL else str(int(number))
        return Vector(self, text if lanes == 1 else f"splat ({type_name(dtype)} {text})", dtype, lanes, number)

    def offset(self, pointer: str, index: Index, stride: int = 1) -> str:
        """The pointer `index * stride` bytes further on."""
        if index == 0 or stride == 0:
            return pointer
        distance = index * stride if isinstance(index, int) else self.value(f"mul nsw i64 {index}, {stride}")
        return self.value(f"getelementptr inbounds i8, ptr {pointer}, i64 {distance}")

    def load(self, pointer: str, dtype: Any, lanes: int = 1) -> Vector:
        if dtype == BOOL:
            return self.load(pointer, np.dtype(np.uint8), lanes).to(BOOL)
        exact = type_name(dtype, lanes)
        name = self.value(f"load {exact}, ptr {pointer}, align {dtype.itemsize}")
        if lanes != padded(lanes):
            name = self._resized(exact, name, lanes, padded(lanes))
        return Vector(self, name, dtype, lanes)

    def store(self, x: Vector, pointer: str) -> None:
        x = x.to(np.uint8) if x.dtype == BOOL else x
        name = x.name if x.lanes == padded(x.lanes) else self._resized(x.type, x.name, x.lanes, x.lanes)
        self.lines.append(f"store {type_name(x.dtype, x.lanes)} {name}, ptr {pointer}, align {x.dtype.itemsize}")

    def _resized(self, old_type: str, name: str, lanes: int, width: int) -> str:
        mask = ", ".join(f"i32 {lane if lane < lanes else 'poison'}" for lane in range(width))
        return self.value(f"shufflevector {old_type} {name}, {old_type} poison, <{width} x i32> <{mask}>")

    def copy(self, target: str, source: str, size: int) -> None:
        self.call("void", "llvm.memcpy.p0.p0.i64", f"ptr {target}", f"ptr {source}", f"i64 {size}", "i1 false")

    def clear(self, target: str, size: int) -> None:
        self.call("void", "llvm.memset.p0.i64", f"ptr {target}", "i8 0", f"i64 {size}", "i1 false")

    def loop(
        self, count: Index, body: Callable[..., Any], carried: Sequence[Vector] = (), unroll_up_to: int = 1
    ) -> list[Vector]:
        """`carried = body(i, *carried)` for each i below `count`. A loop that carries values needs a known count."""
        if isinstance(count, int) and count <= unroll_up_to:
            for i in range(count):
                carried = body(i, *carried) or ()
            return list(carried)
        before, head, after, index = self.block, self.fresh("b"), self.fresh("b"), self.fresh()
        self.lines.append(
            f"br i1 {self.value(f'icmp sgt i64 {count}, 0')}, label %{head}, label %{after}"
            if isinstance(count, str)
            else f"br label %{head}"
        )
        self.start_block(head)
        place = len(self.lines)
        self.lines.append("")
        current = [Vector(self, self.fresh(), x.dtype, x.lanes) for x in carried]
        results = list(body(index, *current) or ())
        following = self.value(f"add nuw nsw i64 {index}, 1")
        self.lines.append(f"br i1 {self.value(f'icmp slt i64 {following}, {count}')}, label %{head}, label %{after}")
        phis = [
            (index, "i64", 0, following),
            *((x.name, x.type, a.name, b.name) for x, a, b in zip(current, carried, results)),
        ]
        self.lines[place] = "\n".join(
            f"{name} = phi {kind} [{a}, %{before}], [{b}, %{self.block}]" for name, kind, a, b in phis
        )
        self.start_block(after)
        return results

    def in_blocks(self, size: int, block: int, body: Callable[[Any, int], None]) -> None:
        """`body(i, extent)` for each block, of which the last may be short."""
        count, rest = divmod(size, block)
        self.loop(count, lambda i: body(i, block))
        if rest:
            body(count, rest)
