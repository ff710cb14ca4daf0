"""A graph as a tree of text, for terminals."""

from __future__ import annotations

from autodiff.drawing.scene import Scene, counted, factor_text, gradient_text, value_text
from autodiff.engine.node import Node
from autodiff.errors import LimitError
from autodiff.typesetting.escaping import one_line

_USUAL_DEPTH, _USUAL_LINES = 16, 60
MOST_LEVELS = 500  # indentation makes the text grow with the square of the depth


def text_tree(y: Node, depth: int | None = None) -> str:
    """`y`, with the nodes it was made from beneath it, to `depth` levels or else to about a screenful.

    Once `y.backward()` has run, each line starts with the local derivative and ends with the gradient.

    >>> x = Value(3.0)
    >>> y = x * x
    >>> y.backward()
    >>> print(ad.text_tree(y))
    y = x · x = 9   grad 1
    ├─ ×3  x = 3   grad 6
    └─ ×3  x, as above
    """
    if depth is not None and (type(depth) is not int or depth < 0):
        raise ValueError(f"The depth is {depth!r}. Pass a number of levels, 0 or more.")
    scene = Scene(y)
    expanded = _expanded(scene, depth)
    lines: list[str] = []
    written: set[Node] = set()
    pending = [(scene.view.root, "", "")]  # a node, what goes before it, and what goes before its operands
    while pending:
        node, lead, indent = pending.pop()
        name, operands = one_line(scene.title(node)), scene.inputs[node]
        name = scene.view.names[node] if hasattr(node, "written_as") else name  # each version has a name of its own
        if node in written:
            lines.append(f"{lead}{name}, as above")
            continue
        written.add(node)
        value = scene.view.values[node]
        line = " = ".join(filter(None, [name, one_line(scene.formula(node)), "" if node.shape else value_text(value)]))
        facts = [value_text(value)] if node.shape else []
        facts += [gradient_text(scene.gradients[node])] if node in scene.gradients else []
        lines.append("   ".join([lead + line, *facts, *["…"] * bool(operands and node not in expanded)]))
        for i, position in enumerate(reversed(list(operands)) if node in expanded else ()):
            contribution = scene.contributions.get((node, position))
            slope = contribution.local_value if contribution else None
            factor = "" if slope is None else f"{factor_text(slope)}  "
            branch, below = ("├─ ", "│  ") if i else ("└─ ", "   ")
            pending.append((operands[position], indent + branch + factor, indent + below))
    if hidden := len(scene.inputs) - len(written):
        lines.append(f"… hides {counted(hidden, 'node')} of {len(scene.inputs):,}. Pass a larger depth to see more.")
    return "\n".join(lines)


def _expanded(scene: Scene, depth: int | None) -> set[Node]:
    """The nodes whose operands are listed: those nearest to the root, a whole level at a time."""
    expanded: set[Node] = set()
    level, lines = {scene.view.root}, 1
    for number in range(_USUAL_DEPTH if depth is None else depth):
        operands = [x for node in level for x in scene.inputs[node].values()]
        lines += len(operands)
        if not operands or (depth is None and lines > _USUAL_LINES):
            break
        if number == MOST_LEVELS:
            raise LimitError(f"A text tree has at most {MOST_LEVELS} levels. Pass a smaller depth, or use ad.draw.")
        expanded |= level
        level = set(operands) - expanded
    return expanded
