"""The explorer: one web page that holds a scene, the program that recomputes it, and the files in `page/`."""

from __future__ import annotations

import copy
import html
import json
import math
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from autodiff.drawing import arrows
from autodiff.drawing.explorer.slots import Program, obstacle
from autodiff.drawing.folding import MOST_CARDS, MOST_LINKS, Card
from autodiff.drawing.scene import Scene, value_text
from autodiff.engine.conforming import as_seed
from autodiff.engine.graph import ordered
from autodiff.engine.node import Node, shape_of
from autodiff.engine.passes import Edge, gradients_from
from autodiff.engine.variables import leaf, variable
from autodiff.errors import LimitError
from autodiff.explaining.stepping import between_shown_nodes
from autodiff.explaining.symbolic import recording
from autodiff.typesetting.terms import number_text

MOST_NODES = 100_000
_SCRIPTS = ["numbers.js", "folding.js", "layout.js", "canvas.js", "panels.js", "controls.js"]
_FIRST_ENTRIES = 12

EdgeKey = tuple[Node, int]


def check_explorable(root: Node) -> None:
    if (count := len(ordered([root]))) > MOST_NODES:
        raise LimitError(
            f"The explorer holds up to {MOST_NODES:,} nodes, and this graph has {count:,}.\n"
            "Explore the graph of fewer samples, or write a folded .svg."
        )


class Explorer:
    """A page that needs no other file and no network. `html` is its text, and a notebook shows it inline."""

    def __init__(self, scene: Scene) -> None:
        check_explorable(scene.view.root)
        page = resources.files(__package__) / "page"
        # With no "<" in the data, no label can end the script element that holds it.
        data = json.dumps(_Export(scene).data(), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        self.html = Template((page / "page.html").read_text("utf-8")).substitute(
            styles=(page / "style.css").read_text("utf-8"),
            scripts="\n".join((page / name).read_text("utf-8") for name in _SCRIPTS),
            graph=data,
        )

    def _repr_html_(self) -> str:
        # The frame keeps the page's keys and styles apart from the notebook's.
        style = "width: 100%; height: 640px; border: 1px solid #8884; border-radius: 6px"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class _Export:
    """A scene as the data that the page reads."""

    def __init__(self, scene: Scene) -> None:
        root = scene.view.root
        if not scene.ran_backward and root.size == 1:
            scene = copy.copy(scene)
            scene.run_backward()
        self.scene, self.program, self.why_frozen = scene, Program(), obstacle(root)
        self.values: dict[Node, Any] = scene.view.values
        self.gradients: dict[Node, Any] = scene.gradients
        self.shares = {edge: c.value for edge, c in scene.contributions.items()}
        self.slopes = {edge: c.local_value for edge, c in scene.contributions.items() if c.local_value is not None}
        if not self.why_frozen:
            self._use_graphs()

    @recording
    @np.errstate(all="ignore")
    def _use_graphs(self) -> None:
        """Put in place of each number the node that computes it."""
        view = self.scene.view
        self.program.add_inputs({node: self.values[node] for node in view.nodes if not node.primitive})
        self.values = {node: node for node in view.nodes}
        if self.gradients:
            edges: list[Edge] = []
            seed = leaf(as_seed(self.scene.seed, view.values[view.root]))
            graphs = gradients_from({view.root: seed}, as_graph=True, edges=edges)
            handed, _ = between_shown_nodes(view, edges, graphs)
            self.shares = {(node, position): handed[node][position] for node, position in self.shares}
            self.slopes = {edge: self.scene.contributions[edge].rule.graph for edge in self.slopes}
            self.gradients = {view.root: variable(seed)}
            for (node, position), share in self.shares.items():
                source = self.scene.inputs[node][position]
                self.gradients[source] = self.gradients[source] + share if source in self.gradients else share
        tables: list[dict[Any, Any]] = [self.values, self.gradients, self.shares, self.slopes]
        self.program.add_graphs([x for table in tables for x in table.values()])

    def data(self) -> dict[str, Any]:
        scene = self.scene
        boxes = scene.whole.boxes()
        numbering: dict[Card, int] = {box: i for i, box in enumerate(boxes)}
        numbering.update((node, i) for i, node in enumerate(scene.inputs))
        homes = {x: {"parent": numbering[box], "place": i} for box in boxes for i, x in enumerate(box.children)}
        edges = [
            {"source": numbering[source], "target": numbering[node], **self._edge((node, position))}
            for node, sources in scene.inputs.items()
            for position, source in sources.items()
        ]
        return {
            "nodes": [_without_blanks(self._node(node)) | homes[node] for node in scene.inputs],
            "edges": edges,
            "boxes": [{"title": box.title, "open": box.is_open} | homes.get(box, {}) for box in boxes],
            "program": self.program.lines,
            "numbers": list(map(_json_number, self.program.numbers)),
            "whyFrozen": self.why_frozen,
            "startsAtEnd": scene.ran_backward,
            "seedIsOne": scene.seed_is_one,
            "widths": [arrows.THINNEST, arrows.WIDEST],
            "mostCards": MOST_CARDS,
            "mostLinks": MOST_LINKS,
        }

    def _node(self, node: Node) -> dict[str, Any]:
        scene = self.scene
        title, name = scene.title(node), scene.view.names[node]
        return {
            "name": name,
            "title": title != name and title,
            "formula": scene.formula(node),
            "leaf": not node.primitive,
            "shape": node.shape and value_text(node),
            "value": self._quantity(self.values[node]),
            "gradient": self._quantity(self.gradients.get(node)),
            "highlighted": node in scene.highlighted,
            "dimmed": not scene.is_lit(node),
        }

    def _edge(self, edge: EdgeKey) -> dict[str, Any]:
        contribution = self.scene.contributions.get(edge)
        facts = {
            "rule": contribution and contribution.local,
            "local": self._quantity(self.slopes.get(edge)),
            "share": self._quantity(self.shares.get(edge)),
            "dimmed": not self.scene.is_lit(*edge),
        }
        return _without_blanks(facts)

    def _quantity(self, x: Any) -> Any:
        """The slots of the entries of `x`, or a summary of an array that the page will never recompute."""
        if x is None:
            return None
        if not (self.why_frozen and shape_of(x)):
            slots = self.program.slots(x)
            return [slots] if type(slots) is int else list(map(int, np.ravel(slots)))
        # The page needs only an array's size and signs, so it gets two numbers that have the same.
        size, sign = arrows.size_of(x), arrows.sign_of(x)
        summary = [0.6 * size, -0.8 * size] if sign == "mixed" else [-size if sign == "negative" else size]
        text = "  ".join(map(number_text, x.flat[:_FIRST_ENTRIES])) + "  …" * (x.size > _FIRST_ENTRIES)
        return {"summary": list(map(_json_number, summary)), "text": text}


def _without_blanks(facts: dict[str, Any]) -> dict[str, Any]:
    return {key: fact for key, fact in facts.items() if fact}


def _json_number(number: float) -> float | str:
    """JSON has no nan or inf, so those go as the text that JavaScript reads them from."""
    return number if math.isfinite(number) else json.dumps(number)
