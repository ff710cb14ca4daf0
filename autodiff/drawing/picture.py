"""`Picture`: a Graphviz graph that writes and shows itself with no Graphviz on the system."""

from __future__ import annotations

import os
from pathlib import Path

import graphviz

from autodiff.drawing.rendering import GraphvizMissing, render, warn_without_fonts
from autodiff.files import write_atomically

_ESCAPES: dict[int, str] = {
    # XML has no way to write control characters, so they appear as the symbols that Unicode has for them.
    **{code: chr(0x2400 + code) for code in range(32)},
    **dict.fromkeys([*range(0x7F, 0xA0), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "\ufffd"),
    # Graphviz expands \N and its kin even in HTML-like labels, and some versions choke on a lone bracket.
    **str.maketrans({"\\": "\\\\", "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "]": "&#93;"}),
}


def dot_text(text: object) -> str:
    r"""Text that shows as typed inside an HTML-like label. It is never empty, as Graphviz refuses `<B></B>`.

    >>> print(ad.dot_text(r"<a> & \N"))
    &lt;a&gt; &amp; \\N
    """
    return str(text).translate(_ESCAPES) or " "


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that shows itself in a notebook and can be written to a file.

    >>> picture = ad.Picture()
    >>> picture.edge("x", "y")
    >>> picture.write("edge.svg")
    """

    suffixes: tuple[str, ...] = (".svg", ".png", ".pdf", ".dot")

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the picture, all at once or not at all, in the format that the file's suffix names."""
        suffix = self.checked_suffix(path)
        try:
            content = self.content(suffix)
        except GraphvizMissing as error:
            kept = Path(f"{os.fspath(path)}.dot")
            write_atomically(kept, self.source)
            raise GraphvizMissing(f"Wrote {kept} in place of {path}. {error}") from None
        write_atomically(path, content)

    @classmethod
    def checked_suffix(cls, path: str | os.PathLike[str]) -> str:
        suffix = Path(path).suffix.lower()
        if suffix not in cls.suffixes:
            raise ValueError(
                f"Cannot tell which kind of picture {os.fspath(path)!r} should be.\n"
                f"End its name in {', '.join(cls.suffixes[:-1])} or {cls.suffixes[-1]}."
            )
        return suffix

    def content(self, suffix: str) -> str | bytes:
        return str(self.source) if suffix == ".dot" else self.pipe(suffix[1:])

    def pipe(
        self, format: str | None = None, *, engine: str | None = None, encoding: str | None = None, **options: object
    ) -> str | bytes:
        """The image, as from `graphviz.Digraph.pipe`. A notebook shows the picture through this."""
        if options:
            return super().pipe(format, engine=engine, encoding=encoding, **options)  # type: ignore[no-any-return]
        format, source = format or self.format, self.source
        if format == "png":
            # Graphviz's 96 dots per inch look blurred on today's screens. A later `dpi` in the source still wins.
            source = source.replace("{\n", "{\n\tdpi=144\n", 1)
        image = render(source, format, engine or self.engine)
        if format in ("png", "pdf"):
            warn_without_fonts()
        return image.decode(encoding) if encoding else image
