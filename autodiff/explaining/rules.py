"""One step of a graph in symbols: what it computes, and the rule by which it passes a gradient back."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from autodiff.engine.markers import another_use
from autodiff.engine.node import Node, next_serial, shape_of
from autodiff.engine.ownership import value_of
from autodiff.engine.variables import leaf
from autodiff.explaining.symbolic import gradient_graphs, is_copy, is_guard, restaged
from autodiff.explaining.view import View
from autodiff.naming import users_scopes
from autodiff.ops.indexing import key_text
from autodiff.typesetting.terms import Term, Text, call, named, number, partial, word

# A rule with more operations than this says less than "the Jacobian, transposed, times g" does.
_LONGEST_RULE = 24
_LONGEST_REPEATED = 16  # in characters; a longer part that is used twice gets a name


class Rule(NamedTuple):
    """Between scalars, the local derivative. Otherwise the whole contribution, in terms of the incoming gradient."""

    term: Term
    shared: list[tuple[Term, Term]]  # what `term` uses more than once: a name, and what it stands for
    slope: float | None  # the local derivative as a number, between scalars
    graph: Any  # the same as a node, computed from the step's own operands


class Notation:
    """Writes the steps of one view."""

    def __init__(self, view: View) -> None:
        self.view = view
        scopes = reversed(users_scopes())
        self._arrays = {name: x for scope in scopes for name, x in list(scope.items()) if type(x) is np.ndarray}
        self._taken = set(view.names.values())
        self.incoming = next(self._free("g", first="g"))  # the incoming gradient, in rules for arrays
        self._constant_names = self._free("c")
        self.constants: dict[int, Term] = {}

    def _free(self, stem: str, first: str = "") -> Any:
        names = itertools.chain([first], (f"{stem}{n}" for n in itertools.count(1)))
        return (name for name in names if name and name not in self._taken)

    def constant(self, value: float | np.ndarray) -> Term:
        """A number as itself; an array under a name."""
        if not shape_of(value):
            return number(value)
        if id(value) not in self.constants:
            self.constants[id(value)] = named(self._name_of(value), value)
        return self.constants[id(value)]

    def _name_of(self, array: Any) -> Any:
        """An operation keeps a copy of a plain array, so the user's variable can be known only by its numbers."""
        equal = [
            name
            for name, x in self._arrays.items()
            if name.isidentifier() and name[0] != "_" and x.dtype == array.dtype
        ]
        equal = [name for name in equal if np.array_equal(self._arrays[name], array)]
        if len(equal) == 1 and equal[0] not in self._taken and not re.fullmatch(r"[cgt]\d+|g", equal[0]):
            return equal[0]
        return next(self._constant_names)

    def definition(self, node: Node) -> Term:
        """What `node` is, in terms of its operands."""
        view, operands = self.view, self.view.operands[node]
        if view.is_composition(node):
            terms = [named(view.names[x], view.values[x]) for x in operands]
            if view.operation(node) == "matmul" and len(terms) == 2:
                return Term("@", tuple(terms))
            pairs = (pair for part in view.parts[node] for pair in zip(part.operands, part.seen[1:]))
            arrays = [n for x, n in pairs if not isinstance(x, Node) and shape_of(n)]
            return call(str(view.operation(node)), *terms, *map(self.constant, arrays))
        seen = zip(operands, node.seen[1:])
        return _applied(node, [named(view.names[x], n) if isinstance(x, Node) else self.constant(n) for x, n in seen])

    def rules(self, node: Node, gradient: float | np.ndarray) -> dict[int, Rule]:
        """The rule for each position among the operands of `node` that a gradient can reach."""
        start = next_serial()
        twin, stand_ins, known = self._isolated(node)
        seed = leaf(1.0 if type(gradient) is float else np.ones_like(gradient))
        graphs = gradient_graphs(twin, seed, start)
        rules = {}
        for position, x in stand_ins.items():
            if x in graphs:
                graph, is_slope = graphs[x], not seed.shape and not x.shape
                known[seed] = number(1) if is_slope else named(self.incoming)
                jacobian = partial(known[twin].text, known[x].text)
                unwritten = jacobian if is_slope else Term("@", (Term("transpose", (jacobian,)), known[seed]))
                term, shared = self._read(graph, known, seed.serial) or (unwritten, [])
                rules[position] = Rule(term, shared, float(value_of(graph)) if is_slope else None, graph)
        return rules

    def _isolated(self, node: Node) -> tuple[Node, dict[int, Node], dict[Node, Term]]:
        """A twin of the step, its stand-ins for operands by position, and the names of all these."""
        view = self.view
        stand_ins: dict[int, Node] = {}
        known: dict[Node, Term] = {}
        positions = view.positions(node) if view.is_composition(node) else None

        def outside(part: Node, position: int) -> Any:
            x, value = view.resolved(part.operands[position]), part.seen[position + 1]
            if not isinstance(x, Node):
                if shape_of(x):
                    x = leaf(value)
                    known[x] = self.constant(value)
                return x
            if positions is not None:
                if x not in positions:
                    return leaf(value)
                position = positions[x]
            if position not in stand_ins:
                stand_ins[position] = another_use(x, value)
                known[stand_ins[position]] = named(view.names[x], value)
            return stand_ins[position]

        twin = restaged((part for part in view.parts[node] if part.serial <= node.serial), outside)[node]
        known[twin] = named(view.names[node], view.values[node])
        return twin, stand_ins, known

    def _read(self, graph: Any, known: dict[Node, Term], since: int) -> tuple[Term, list[tuple[Term, Term]]] | None:
        """The term for a rule's graph, with names for its shared parts; None if it is too long to be of use."""
        if not isinstance(graph, Node):
            return None if shape_of(graph) else (number(graph), [])
        found, uses = [graph], Counter([graph])
        for node in found:
            for x in () if node in known else _shown_operands(node, since):
                if isinstance(x, Node):
                    uses[x] += 1
                    found += [x] * (uses[x] == 1)
            if len(found) > _LONGEST_RULE:
                return None
        terms: dict[Node, Term] = {}
        shared = []
        names = self._free("t")
        for node in sorted(found, key=lambda node: node.serial):
            operands = () if node in known else _shown_operands(node, since)
            written = [terms[x] if isinstance(x, Node) else self.constant(x) for x in operands]
            if node.primitive and node.primitive.kind == "elementwise" and len(written) == 2:
                written = _without_needless_broadcast(written, operands)
            if node in known or not operands:
                term = known.get(node) or self.constant(node.value)
            else:
                term = written[0] if is_copy(node) or len(operands) < len(node.operands) else _applied(node, written)
                term = _tidied(term)
            if uses[node] > 1 and term.operands and len(Text().write(term)) > _LONGEST_REPEATED:
                shared.append((named(next(names), node.value), term))
                term = shared[-1][0]
            terms[node] = term
        return terms[graph], shared


def _shown_operands(node: Node, since: int) -> tuple[Any, ...]:
    idle = is_guard(node, since) and not np.any(node.seen[1])
    return node.operands[2:] if idle else node.operands


def _without_needless_broadcast(terms: list[Term], operands: tuple[Any, ...]) -> list[Term]:
    """Beside an operand of the full shape, the other broadcasts by itself."""
    for i, term in enumerate(terms):
        if (term.kind, term.text) == ("call", "broadcast_to") and shape_of(operands[0]) == shape_of(operands[1]):
            return [*terms[:i], term.operands[0], *terms[i + 1 :]]
    return terms


def _applied(node: Node, operands: list[Term]) -> Term:
    """The primitive of `node` on these operands, as NumPy or a textbook would write it."""
    assert node.primitive
    name, symbol, params = node.primitive.name, node.primitive.symbol, node.params
    if not node.primitive.is_declared:
        return call(name, *operands)
    if symbol:
        return Term("negative" if len(operands) == 1 else "xor" if symbol == "^" else symbol, tuple(operands))
    if name == "affine":
        return Term("+", (Term("@", tuple(operands[:2])), operands[2]))
    old = shape_of(node.seen[1])
    last = len(old) - 1
    if name == "transpose" and params["axes"] == (*range(last - 1), last, last - 1):
        return Term("transpose", tuple(operands))
    if name == "slice":
        return Term("index", tuple(operands), key_text(params["key"]))
    if name == "reshape" and len(old) == 1 and params["shape"] in ((*old, 1), (1, *old)):
        return Term("index", tuple(operands), ":, None" if params["shape"][1] == 1 else "None, :")
    if name == "reshape" and len(params["shape"]) == 1:
        return call("ravel", *operands)
    settings = []
    for key, setting in params.items():
        if key == "key":
            settings.append(f"at=[{key_text(setting)}]")
        elif key == "shape":
            settings.append(str(setting))
        elif key == "axis" and node.primitive.kind == "reduction":
            if len(setting) < len(old):
                settings.append(f"axis={setting[0] if len(setting) == 1 else setting}")
                settings += ["keepdims=True"] * params["keepdims"]
        elif key not in ("keepdims", "edges"):
            settings.append(f"{key}={setting}")
    return call(name, *operands, *map(word, settings))


def _tidied(term: Term) -> Term:
    """Without the factors of one that a seed of one leaves behind."""
    numbers = [x.value if x.kind == "number" and not shape_of(x.value) else None for x in term.operands]
    if term.kind == "negative" and numbers[0] is not None:
        return number(-numbers[0])
    if term.kind == "negative" and term.operands[0].kind == "negative":
        return term.operands[0].operands[0]
    if term.kind in ("*", "/", "**") and numbers[1] == 1:
        return term.operands[0]
    if term.kind == "*" and numbers[0] in (1, -1):
        return term.operands[1] if numbers[0] == 1 else _tidied(Term("negative", term.operands[1:]))
    return term
