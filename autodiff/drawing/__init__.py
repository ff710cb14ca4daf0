"""Pictures of graphs: images, a text tree, and a page to explore."""

from autodiff.drawing.arrows import flow_style
from autodiff.drawing.graph_picture import draw
from autodiff.drawing.outline import text_tree
from autodiff.drawing.picture import Picture, dot_text

__all__ = ["Picture", "dot_text", "draw", "flow_style", "text_tree"]
