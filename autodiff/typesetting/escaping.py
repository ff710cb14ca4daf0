"""Users' text, written so that LaTeX and Markdown show it as typed and never act on it."""

from __future__ import annotations

import re
import unicodedata

GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi
        psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega""".split(),  # noqa: SIM905
    )
)
_SIGNS = {"∂": "partial", "∇": "nabla", "×": "times", "·": "cdot", "→": "to", "≤": "le", "≥": "ge", "∞": "infty"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc"))
_LATEX = {
    **{c: "\\" + c for c in "#$%&{}_"},
    # Braces keep these from joining a ligature or becoming an argument of the command before them.
    **{c: "{" + c + "}" for c in "[]*"},
    **{c: rf"\ensuremath{{\{name}}}" for c, name in (GREEK | _SIGNS).items()},
    **{c: c for c in "ßæÆøØœŒłŁ°±µ–—‘’“”…£€"},
    "-": "-{}",
    "−": r"\ensuremath{-}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
}


def one_line(text: object) -> str:
    """`text` with no line breaks, and none of the control codes that a terminal would obey."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in str(text))


def latex_text(text: object) -> str:
    r"""`text` for LaTeX's text mode, with no package. A character that pdflatex lacks appears as its code point.

    >>> print(ad.latex_text("50% of w_1"))
    50\% of w\_1
    """
    return "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))


def _latex_character(c: str) -> str:
    if c in _LATEX or c.isascii():
        return _LATEX.get(c, c)
    base, *marks = list(unicodedata.normalize("NFKD", c))
    form = unicodedata.decomposition(c).partition(" ")[0]
    if base.isascii() and base.isalnum():
        if form in ("<sub>", "<super>") and not marks:
            return rf"\text{form[1:-1]}script{{{base}}}"
        if len(marks) == 1 and marks[0] in _ACCENTS:
            return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(c):04X}{{]}}"


def markdown_text(text: object) -> str:
    r"""`text` for a line or a table cell of Markdown.

    >>> print(ad.markdown_text("p(y|x) <b>"))
    p(y\|x) &lt;b&gt;
    """
    # Notebooks look for mathematics before they read backslashes, so dollars and backslashes become entities.
    entities = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "\\": "&#92;"}
    special = r"[&<>$\\`*_\[\]{}|~#]|^[-+=]|(?<=\d)[.)](?= |$)"
    return re.sub(special, lambda found: entities.get(found[0], "\\" + found[0]), one_line(text).strip())
