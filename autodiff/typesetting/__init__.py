"""Mathematics and the words around it, set as plain text, Markdown or LaTeX."""

from autodiff.typesetting import terms as terms
