"""`draw`: the picture of a graph."""

from __future__ import annotations

import os
from collections.abc import Iterable

from autodiff.drawing.diagram import Diagram
from autodiff.drawing.explorer.export import Explorer, check_explorable
from autodiff.drawing.picture import Picture
from autodiff.drawing.scene import Opening, Scene
from autodiff.engine.node import Node


class GraphPicture(Picture):
    """What `draw` returns: a `Picture` that can also become the explorer's page."""

    suffixes = (*Picture.suffixes, ".html")
    scene: Scene
    _written_page: Explorer | None = None

    def explorer(self) -> Explorer:
        """The page for stepping through this graph. It shows itself in a notebook.

        >>> ad.draw(Value(2.0) * 3).explorer().html[:15]
        '<!DOCTYPE html>'
        """
        return Explorer(self.scene)

    def content(self, suffix: str) -> str | bytes:
        if suffix != ".html":
            return super().content(suffix)
        self._written_page = self.explorer()
        return self._written_page.html

    def copy(self) -> GraphPicture:
        twin: GraphPicture = super().copy()
        twin.scene = self.scene
        return twin

    def _repr_mimebundle_(
        self, include: Iterable[str] | None = None, exclude: Iterable[str] | None = None, **options: object
    ) -> object:
        if self._written_page:
            return {"text/html": self._written_page._repr_html_()}
        return super()._repr_mimebundle_(include, exclude, **options)


def draw(
    y: Node,
    path: str | os.PathLike[str] | None = None,
    *,
    open: Opening = None,
    highlight: Node | Iterable[Node] | None = None,
) -> GraphPicture:
    """A picture of the graph behind `y`, with its gradients once `y.backward()` has run.

    `path` may end in .svg, .png, .pdf or .dot, or in .html for a page to explore. A large graph is folded into boxes:
    `open` names the ones to open, or is True for all or False for none. `highlight` marks a node, and the paths
    from it to `y`.

    >>> x = Value(2.0)
    >>> y = x * x + 3
    >>> y.backward()
    >>> "grad 4" in ad.draw(y, "square.svg", highlight=x).source
    True
    """
    if path is not None and GraphPicture.checked_suffix(path) == ".html":
        check_explorable(y)
    picture = GraphPicture()
    picture.scene = Scene(y, open, highlight)
    Diagram(picture.scene, picture)
    if path is not None:
        picture.write(path)
    return picture
