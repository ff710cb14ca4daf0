"""Folding a graph into boxes, so that a picture of any graph has few enough cards to read.

Users' groups are boxes. Whatever is still too much for one box is cut into numbered parts, which are boxes too.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from autodiff.engine.modes import Group
from autodiff.engine.node import Node
from autodiff.errors import LimitError

READABLE_CARDS, READABLE_LINKS = 80, 160  # what a picture opens by itself
MOST_CARDS, MOST_LINKS, MOST_LENGTH = 600, 1200, 15_000  # on request; beyond this, a layout can take minutes
_MOST_CHILDREN, _MOST_LOOSE_LEAVES, _PARTS, _DEEPEST = 24, 8, 6, 20

Inputs = Mapping[Node, Mapping[int, Node]]  # each node's operands by position; nodes are in order, the result last


@dataclass(eq=False)
class Box:
    """One or more calls of a user's group, or a part of a box that has too much in it."""

    name: str
    parent: Box | None
    is_part: bool = False
    calls: int = 0
    is_open: bool = False
    children: list[Box | Node] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.name} ×{self.calls}" if self.calls > 1 else self.name

    def lineage(self) -> list[Box]:
        """The boxes around this one, from the outermost, and then itself. The whole graph's box is left out."""
        return [*self.parent.lineage(), self] if self.parent else []

    def path(self) -> str:
        """What to call this box in `open=`."""
        return "/".join(box.name for box in self.lineage() if box is self or not box.is_part)

    def boxes(self) -> list[Box]:
        """This box and all the boxes in it, outer ones first."""
        found = [self]
        for box in found:
            found.extend(child for child in box.children if isinstance(child, Box))
        return found

    def nodes(self) -> list[Node]:
        return [child for box in self.boxes() for child in box.children if isinstance(child, Node)]

    def cards(self) -> Iterator[Box | Node]:
        """The nodes and folded boxes that are in sight."""
        for child in self.children:
            yield from child.cards() if isinstance(child, Box) and child.is_open else [child]


Card = Box | Node


@dataclass(eq=False)
class Link:
    """An arrow between two cards. It stands for one edge, or for all those to or from a folded box."""

    source: Card
    target: Card
    edges: list[tuple[Node, int]]  # a node, and the position of one of its inputs


def links_in(whole: Box, inputs: Inputs) -> list[Link]:
    card_of = {node: card for card in whole.cards() for node in (card.nodes() if isinstance(card, Box) else [card])}
    links: dict[object, Link] = {}
    for node, sources in inputs.items():
        target = card_of[node]
        for position, used in sources.items():
            source = card_of[used]
            if source is not target:
                key = (source, target, position if source is used and target is node else None)
                if key not in links:
                    links[key] = Link(source, target, [])
                links[key].edges.append((node, position))
    return list(links.values())


def depths_of(arrows: Iterable[tuple[Card, Card]]) -> Counter[Card]:
    """For each card, the most arrows on a path to it."""
    depths: Counter[Card] = Counter()
    for source, target in arrows:
        depths[target] = max(depths[target], depths[source] + 1)
    return depths


def total_length(links: list[Link]) -> int:
    """About how many columns the arrows cross in all, which is what a layout's time depends on."""
    to_end = depths_of((link.target, link.source) for link in reversed(links))
    return sum(abs(to_end[link.source] - to_end[link.target]) for link in links)


def fold(inputs: Inputs, pinned: Container[Node], open_groups: bool | None) -> Box:
    """The whole graph's box, with every group open, none, or those that fit. `pinned` nodes are never put in a part."""
    stages = _stages(inputs)
    whole = _grouped(inputs, stages)
    if open_groups or _fits(whole, whole.boxes(), inputs):
        for box in whole.boxes()[1:]:
            box.is_open = open_groups is not False
    else:
        _cut_into_parts(whole, inputs, stages, pinned)
        _open_what_fits(whole, inputs, groups_too=open_groups is None)
    return whole


def reveal(whole: Box, wanted: Iterable[str | Node]) -> None:
    """Open the boxes with these names, and those around them or around these nodes."""
    boxes = whole.boxes()
    for wish in wanted:
        if isinstance(wish, Node):
            found = [box for box in boxes if any(child is wish for child in box.children)]
        elif not (found := [box for box in boxes[1:] if f"/{box.path()}".endswith(f"/{wish}") or box.title == wish]):
            paths = list(dict.fromkeys(repr(box.path()) for box in boxes[1:]))
            fix = f"Choose from {', '.join(paths[:8])}{', ...' if len(paths) > 8 else '.'}"
            raise ValueError(
                f"There is no box named {wish!r} to open.\n{fix if paths else 'Make one with `with ad.group(name):`.'}"
            )
        for box in found:
            for around in box.lineage():
                around.is_open = True


def check_size(whole: Box, inputs: Inputs) -> None:
    check_count(sum(1 for _ in whole.cards()), MOST_CARDS, "cards")
    links = links_in(whole, inputs)
    check_count(len(links), MOST_LINKS, "arrows")
    check_count(total_length(links), MOST_LENGTH, "columns for its arrows to cross")


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise LimitError(
            f"Opened this far, the picture would have {count:,} {things}, and the limit is {limit:,}.\n"
            "Open one box at a time with open='its name', or leave it folded, write an .html file, and click."
        )


def _stages(inputs: Inputs) -> dict[Node, int]:
    """For each node, the most groups that a path to it enters. Calls at one stage cannot depend on each other."""
    stages: dict[Node, int] = {}
    for node, sources in inputs.items():
        group, stage = node.group, 0
        for source in sources.values():
            stage = max(stage, stages[source] + (group is not None and source.group is not group))
        stages[node] = stage
    return stages


def _grouped(inputs: Inputs, stages: Mapping[Node, int]) -> Box:
    """Users' groups as boxes. Calls side by side, as of one layer on many samples, share a box."""
    last_stage: dict[Group, int] = {}
    for node, sources in inputs.items():
        group = node.group if sources else None
        while group and last_stage.get(group, -1) < stages[node]:
            last_stage[group], group = stages[node], group.parent

    whole = Box("", None, is_open=True)
    boxes: dict[Group | None, Box] = {None: whole}
    known: dict[tuple[Box, str, int | None], Box] = {}

    def box_of(group: Group | None) -> Box:
        unmet = []
        while group and group not in boxes:
            unmet.append(group)
            group = group.parent
        box = boxes[group]
        for group in reversed(unmet):
            if len(box.lineage()) < _DEEPEST:
                key = (box, group.name, last_stage.get(group))
                if key not in known:
                    known[key] = Box(group.name, box)
                    box.children.append(known[key])
                box = known[key]
                box.calls += group in last_stage
            boxes[group] = box
        return box

    users: dict[Node, set[Box]] = {node: set() for node, sources in inputs.items() if not sources}
    for node, sources in inputs.items():
        if sources:
            box = box_of(node.group)
            box.children.append(node)
            for source in sources.values():
                if source in users:
                    users[source].add(box)
    # Parameters are made before the call that uses them, in a group of their own or in a crowd. They join their user.
    crowds = Counter(leaf.group for leaf in users)
    for leaf, using in users.items():
        is_parameter = crowds[leaf.group] > _MOST_LOOSE_LEAVES or (leaf.group and leaf.group not in last_stage)
        joins = is_parameter and len(using) == 1 and whole not in using
        (using.pop() if joins else box_of(leaf.group)).children.append(leaf)
    return whole


def _depth_first(inputs: Inputs) -> dict[Node, int]:
    """A place for each node, in an order that keeps a result next to what it was made from."""
    places: dict[Node, int] = {}
    root = next(reversed(list(inputs)))
    stack = [(root, iter(inputs[root].values()))]
    while stack:
        for source in stack[-1][1]:
            if source not in places:
                stack.append((source, iter(inputs[source].values())))
                break
        else:
            places[stack.pop()[0]] = len(places)
    return places


def _cut_into_parts(whole: Box, inputs: Inputs, stages: Mapping[Node, int], pinned: Container[Node]) -> None:
    rank: dict[Card, tuple[int, int]] = {node: (stages[node], place) for node, place in _depth_first(inputs).items()}
    for box in reversed(whole.boxes()):
        box.children.sort(key=rank.__getitem__)
        rank[box] = rank[box.children[-1]][0], min(rank[child][1] for child in box.children)
        if len(box.children) <= _MOST_CHILDREN:
            continue
        kept = [child for child in box.children if child in pinned]
        loose = [child for child in box.children if child not in pinned]
        # Between a few boxes, each run of nodes is a part. Among many boxes, the boxes go into parts as well.
        few_boxes = sum(isinstance(child, Box) for child in loose) <= _MOST_CHILDREN
        # A part ends at a pinned node, or that node would both follow from the part and lead into it.
        ends = itertools.accumulate(isinstance(x, Node) and x in pinned and bool(inputs[x]) for x in box.children)
        kinds = {child: (end, few_boxes and isinstance(child, Box)) for child, end in zip(box.children, ends)}
        runs = [(list(run), stay) for (_, stay), run in itertools.groupby(loose, kinds.__getitem__)]
        if len(runs) == 1 and not runs[0][1]:
            runs = [(run, False) for run in _pieces(loose)]
        numbers = itertools.count(1)
        for run, stay in runs:
            if stay or len(run) <= 3:
                kept.extend(run)
            else:
                kept.append(part := _part(str(next(numbers)), box, run))
                rank[part] = rank[run[-1]]
        box.children = sorted(kept, key=rank.__getitem__)


def _pieces(children: list[Card]) -> list[list[Card]]:
    count = min(_PARTS, -(-len(children) // _MOST_CHILDREN))
    return [children[len(children) * i // count : len(children) * (i + 1) // count] for i in range(count)]


def _part(number: str, parent: Box, children: list[Card]) -> Box:
    part = Box(f"part {number}", parent, is_part=True, children=children)
    if len(children) > _MOST_CHILDREN:
        part.children = [_part(f"{number}.{i}", part, piece) for i, piece in enumerate(_pieces(children), 1)]
    for child in part.children:
        if isinstance(child, Box):
            child.parent = part
    return part


def _open_what_fits(whole: Box, inputs: Inputs, groups_too: bool) -> None:
    """Open a level of boxes at a time, so that equals look alike, for as long as the picture stays readable."""
    while True:
        folded = [card for card in whole.cards() if isinstance(card, Box)]
        groups = [box for box in folded if groups_too and not box.is_part and not _is_cut(box)]
        parts = [box for box in folded if box.is_part and not _is_cut(box)]
        level = next((level for level in (groups, parts) if level and _fits(whole, level, inputs)), None)
        if level is None:
            return
        for box in level:
            box.is_open = True


def _is_cut(box: Box) -> bool:
    """Whether opening this box would only show more numbered parts."""
    return any(isinstance(child, Box) and child.is_part for child in box.children)


def _fits(whole: Box, boxes: list[Box], inputs: Inputs) -> bool:
    """Whether the picture would be readable with these boxes open."""
    folded = [box for box in boxes if not box.is_open]
    for box in folded:
        box.is_open = True
    fits = sum(1 for _ in whole.cards()) <= READABLE_CARDS and len(links_in(whole, inputs)) <= READABLE_LINKS
    for box in folded:
        box.is_open = False
    return fits
