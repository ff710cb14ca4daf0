"""Mathematics and the words around it, set as plain text, Markdown or LaTeX."""
