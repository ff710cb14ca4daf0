"""A scene as DOT: a card for each node or folded box, an arrow for each use, and a legend."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from autodiff.drawing.arrows import COLOURS, flow_style, sign_of, size_of
from autodiff.drawing.folding import Box, Card, Link, depths_of, links_in, total_length
from autodiff.drawing.picture import Picture, dot_text
from autodiff.drawing.scene import Scene, counted, factor_text, gradient_text, value_text
from autodiff.engine.node import Node

_FONT = "Helvetica,Arial,sans-serif"
_INK, _FAINT, _DIMMED, _HIGHLIGHT = "#17202b", "#566273", "#c3cad4", "#b84f8a"
_LEAF, _CONSTANT, _BOX, _FRAME = "#fff7df", "#f1f3f6", "#e3eaf5", "#f6f8fc"
_LONGEST_ROW = 12  # a longer chain of cards reads better down a page than across it
_MOST_LABELS = 4  # on the arrows into one card
_MOST_POLISHED, _MOST_CURVED = 600, 4000  # the arrows' total length


class Diagram:
    """Draws `scene` into `picture`."""

    def __init__(self, scene: Scene, picture: Picture) -> None:
        self.scene = scene
        self.links = links_in(scene.whole, scene.inputs)
        self.ids = {card: f"n{i}" for i, card in enumerate(scene.whole.cards())}
        self.outputs: dict[Card, dict[Node, None]] = defaultdict(dict)
        for link in self.links:
            self.outputs[link.source].update((scene.inputs[node][i], None) for node, i in link.edges)
        self.flows = [self._flow(link) for link in self.links]
        self.has_slopes = False
        self.arriving = Counter(link.target for link in self.links)
        self.depths = depths_of((link.source, link.target) for link in self.links)
        # With one label in the layout, Graphviz gives every arrow a lane, and a dense layer grows far too tall.
        self.is_dense = sum(count for count in self.arriving.values() if count > _MOST_LABELS) > 12
        self.is_across = self.is_dense or max(self.depths.values(), default=0) < _LONGEST_ROW

        direction = "LR" if self.is_across else "TB"
        gap = "1.4" if self.is_dense else "0.22" if scene.contributions else "0.5"
        picture.graph_attr.update(rankdir=direction, ranksep=gap, nodesep="0.22", pad="0.2", fontname=_FONT)
        # Placing long arrows well, and curving them, takes Graphviz far more than linear time.
        length = total_length(self.links)
        picture.graph_attr["splines"] = "line" if self.is_dense or length > _MOST_CURVED else "true"
        if length > _MOST_POLISHED:
            picture.graph_attr["nslimit"] = "2"
        picture.graph_attr.update(newrank="true", remincross="false", outputorder="edgesfirst", tooltip=" ")
        picture.node_attr.update(shape="box", style="rounded,filled", fontname=_FONT, margin="0.09,0.07", width="0.9")
        picture.edge_attr.update(fontname=_FONT)
        self._add_cards(picture, scene.whole)
        self._add_arrows(picture)
        if legend := self._legend():
            picture.attr(label=legend)

    def _add_cards(self, picture: Picture, box: Box) -> None:
        for child in box.children:
            if isinstance(child, Node):
                picture.node(self.ids[child], **self._node_card(child))
            elif not child.is_open:
                picture.node(self.ids[child], **self._box_card(child))
            elif child.is_part:
                self._add_cards(picture, child)
            else:
                frame = Picture(f"cluster_{len(child.lineage())}_{self.ids[next(child.cards())]}")
                frame.attr(label=f"<{_span(child.title, _FAINT, 13, bold=True)}>", labelloc="t", labeljust="l")
                frame.attr(style="rounded,filled", color=_DIMMED, fillcolor=_FRAME if box.parent is None else "white")
                self._add_cards(frame, child)
                self._keep_in_order(frame, child)
                picture.subgraph(frame)

    def _keep_in_order(self, frame: Picture, box: Box) -> None:
        """A layer's folded neurons stand side by side as they were made, where Graphviz would shuffle them."""
        folded = [child for child in box.children if isinstance(child, Box) and not child.is_open]
        if len(folded) > 1 and len({self.depths[child] for child in folded}) == 1:
            row = Picture(graph_attr={"rank": "same"}, edge_attr={"style": "invis"})
            # Graphviz fills a column from the bottom.
            row.edges(itertools.pairwise(self.ids[child] for child in folded[:: -1 if self.is_across else 1]))
            frame.subgraph(row)

    def _lengths(self) -> dict[Link, int]:
        """How far an arrow into a frame must reach for the whole frame to come after its source."""
        frames = [box for box in self.scene.whole.children if isinstance(box, Box) and box.is_open and not box.is_part]
        frame_of = {card: frame for frame in frames for card in frame.cards()}
        inner = [link for link in self.links if frame_of.get(link.target) is frame_of.get(link.source)]
        to_end = depths_of((link.target, link.source) for link in reversed(inner))
        spans = {frame: max(to_end[card] for card in frame.cards()) for frame in frames}
        uses = Counter(link.source for link in self.links)
        return {
            link: 1 + spans[frame_of[link.target]] - to_end[link.target]
            for link in self.links
            if isinstance(link.target, Node)
            and frame_of.get(link.target) not in (None, frame_of.get(link.source))
            and (self.depths[link.source] or uses[link.source] > 1)  # a lone weight stays beside its use
        }

    def _node_card(self, node: Node) -> dict[str, str]:
        fill = "white" if node.primitive else _LEAF if node.requires_grad else _CONSTANT
        card = self._card(self.scene.title(node), [self.scene.note(node)], [node], self.scene.is_lit(node), fill)
        return card | {"color": _HIGHLIGHT, "penwidth": "3.5"} if node in self.scene.highlighted else card

    def _box_card(self, box: Box) -> dict[str, str]:
        nodes = box.nodes()
        notes = [counted(len(nodes), "node")]
        if box.is_part:
            kinds = Counter(self.scene.view.operation(node) or "input" for node in nodes)
            notes.append(", ".join(kind for kind, _ in kinds.most_common(2)) + ", …" * (len(kinds) > 2))
        outputs = list(self.outputs[box]) or [self.scene.view.root]
        only_leaves = not any(node.primitive for node in nodes)
        lit = any(map(self.scene.is_lit, nodes))
        card = self._card(box.title, [] if only_leaves else notes, outputs, lit, _LEAF if only_leaves else _BOX)
        return card | {"shape": "box3d", "style": "filled", "margin": "0.16,0.1"}

    def _card(self, title: str, notes: list[str], nodes: list[Node], lit: bool, fill: str) -> dict[str, str]:
        """A title, small notes, then the value and the gradient of `nodes`."""
        ink, faint = (_INK, _FAINT) if lit else (COLOURS["zero"], COLOURS["zero"])
        several = counted(len(nodes), "output" if any(node.primitive for node in nodes) else "input")
        value = value_text(self.scene.view.values[nodes[0]]) if len(nodes) == 1 else several
        rows = [_span(title, ink, 14, bold=True), *(_span(note, faint, 11) for note in notes if note)]
        rows.append(_span(value, ink, 13))
        gradient = _joined([self.scene.gradients[node] for node in nodes if node in self.scene.gradients])
        if gradient is not None:
            sign = sign_of(gradient)
            rows.append(_span(gradient_text(gradient), COLOURS[sign] if lit and sign != "zero" else faint, 12, True))
        label = _table(rows)
        return {"label": f"<{label}>", "fillcolor": fill if lit else "white", "color": _FAINT if lit else _DIMMED}

    def _flow(self, link: Link) -> Any:
        shares = self.scene.contributions
        return _joined([shares[edge].value for edge in link.edges if edge in shares])

    def _add_arrows(self, picture: Picture) -> None:
        sizes = (size_of(flow) for flow in self.flows if flow is not None)
        largest = max(filter(math.isfinite, sizes), default=0.0)
        lengths = self._lengths()
        for link, flow in zip(self.links, self.flows):
            style = {"color": COLOURS["zero"]} if flow is None else flow_style(flow, largest)
            ink = _INK
            if not any(self.scene.is_lit(*edge) for edge in link.edges):
                style["color"], ink = "#dde1e7", COLOURS["zero"]
            elif self.scene.highlighted and flow is None:
                style = {"color": _HIGHLIGHT, "penwidth": "2"}
            if self.arriving[link.target] <= _MOST_LABELS and (text := self._arrow_text(link)):
                style["xlabel" if self.is_dense else "label"] = f"<{_table([_span(text, ink, 11)], padding=4)}>"
            # Graphviz enlarges a wide line's arrowhead by its outline, so the head itself is made smaller.
            style["arrowsize"] = f"{0.75 - 0.05 * float(style.get('penwidth', 1)):.2f}"
            if link in lengths:
                style["minlen"] = str(lengths[link])
            if self.is_dense and (isinstance(link.source, Box) or isinstance(link.target, Box)):
                style.update(tailport="e", headport="w")
            picture.edge(self.ids[link.source], self.ids[link.target], **style)

    def _arrow_text(self, link: Link) -> str:
        if len(link.edges) > 1:
            return counted(len(link.edges), "edge")
        contribution = self.scene.contributions.get(link.edges[0])
        if contribution is None or isinstance(link.target, Box):
            return ""
        if contribution.local_value is None:
            return contribution.local if len(contribution.local) <= 28 else ""
        self.has_slopes = True
        return factor_text(contribution.local_value)

    def _legend(self) -> str:
        scene, rows = self.scene, []
        signs = {sign_of(flow) for flow in self.flows if flow is not None}
        if signs:
            meanings = {"positive": "positive", "negative": "negative", "mixed": "both signs", "broken": "nan or inf"}
            cells = [_span("Gradient flowing back:  ", _FAINT, 11)]
            for sign, meaning in meanings.items():
                if sign in signs | {"positive", "negative"}:
                    cells += [_swatch(COLOURS[sign]), _span(f"{meaning}   ", _FAINT, 11)]
            cells.append(_span("wider is larger" + "; dashed is zero" * ("zero" in signs), _FAINT, 11))
            rows.append(_table(["</TD><TD>".join(cells)]))
            name = scene.title(scene.view.root)
            notes = [f"grad is ∂{name}/∂(node)" if scene.seed_is_one else f"grad starts from {name}.grad"]
            if self.has_slopes:
                notes.append("×… on an arrow is its local derivative")
            if any(node.shape for node in scene.gradients):
                notes.append("g is the gradient that arrives at an arrow's head")
            rows.append(_span("; ".join(notes), _FAINT, 11))
        if folded := [card for card in self.ids if isinstance(card, Box)]:
            hidden = len(scene.inputs) - (len(self.ids) - len(folded))
            text = f"{hidden:,} of {len(scene.inputs):,} nodes are folded into {counted(len(folded), 'box')}."
            rows.append(_span(f'{text} To look inside: open="{folded[0].path()}"', _FAINT, 11))
        return f"<{_table([' ', *rows])}>" if rows else ""


def _joined(gradients: list[Any]) -> Any:
    """One gradient as it is, several as one array, and None for none."""
    return np.concatenate(gradients, axis=None) if len(gradients) > 1 else next(iter(gradients), None)


def _span(text: str, colour: str, size: int, bold: bool = False) -> str:
    written = f"<B>{dot_text(text)}</B>" if bold else dot_text(text)
    return f'<FONT COLOR="{colour}" POINT-SIZE="{size}">{written}</FONT>'


def _table(rows: list[str], padding: int = 1) -> str:
    cells = "".join(f"<TR><TD>{row}</TD></TR>" for row in rows)
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{padding}">{cells}</TABLE>'


def _swatch(colour: str) -> str:
    size = 'FIXEDSIZE="TRUE" WIDTH="22" HEIGHT="4" CELLSPACING="0" CELLPADDING="0"'
    return f'<TABLE BORDER="0" BGCOLOR="{colour}" {size}><TR><TD></TD></TR></TABLE>'
