"""Derivatives as formulas. The engine differentiates; SymPy only writes the result down and tidies it."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING

from autodiff.engine.graph import ordered
from autodiff.engine.node import Node, next_serial
from autodiff.engine.variables import leaf
from autodiff.errors import LimitError, ShapeError
from autodiff.explaining.symbolic import gradient_graphs, restaged
from autodiff.explaining.view import View, nodes_asked_for

if TYPE_CHECKING:
    import sympy

MOST_NODES = 5_000
HIGHEST_ORDER = 100


def formula(y: Node, wrt: Node | Iterable[Node] | None = None, order: int = 1) -> sympy.Expr:
    """The derivative of `y` by `wrt` as a SymPy expression in the names of the leaves; without `wrt`, `y` itself.

    A list `wrt=[a, b]` differentiates by `a`, then by `b`.

    >>> x = Value(2.0)
    >>> y = x * np.sin(x)
    >>> ad.formula(y), ad.formula(y, wrt=x), ad.formula(y, wrt=x, order=2)
    (x*sin(x), x*cos(x) + sin(x), -x*sin(x) + 2*cos(x))
    """
    variables = nodes_asked_for(wrt)
    if not 0 <= operator.index(order) <= HIGHEST_ORDER or (wrt is None and order > 1):
        raise ValueError(f"formula got order={order}. Pass wrt, and an order from 0 to {HIGHEST_ORDER}.")
    view, variables = View(y, keep=variables), [x.node for x in variables]
    leaves = [node for node in view.nodes if not node.primitive and (node.requires_grad or node in view.given)]
    for node in (view.root, *variables, *(node for node in leaves if node.requires_grad)):
        if node.shape:
            raise ShapeError(
                f"formula works on scalars, but {view.names[node]} has shape {node.shape}.\n"
                "Use ad.explain, which gives each step's rule for arrays."
            )
    root, variables = _restaged(view.root, variables * order, next_serial())
    while variables:
        seed = leaf(1.0)
        gradient = gradient_graphs(root, seed).get(variables[0], 0.0)
        root, variables = _restaged(gradient, variables[1:], seed.serial)

    from autodiff.explaining.formulas.algebra import expression_of  # SymPy takes longer to import than all the rest

    return expression_of(root, {node: view.names[node] for node in leaves if not node.shape})


def _restaged(root: Node, variables: list[Node], rules_since: int) -> tuple[Node, list[Node]]:
    root = root if isinstance(root, Node) else leaf(root)
    nodes = ordered([root])
    if len(nodes) > MOST_NODES:
        raise LimitError(
            f"This formula would take {len(nodes):,} operations, and the limit is {MOST_NODES:,}.\n"
            "Use ad.explain, which names each step, or ad.grad for the numbers."
        )
    twins = restaged((node for node in nodes if node.primitive), lambda node, i: node.operands[i], rules_since)
    return twins.get(root, root), [twins.get(x, x) for x in variables]
