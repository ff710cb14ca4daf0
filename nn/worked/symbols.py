"""The textbook's symbols, such as net_h1 and Δw23, as plain text and as LaTeX."""

import re

from autodiff.typesetting.terms import Latex, Text

_SIGNS = str.maketrans(
    {"δ": r"\delta", "η": r"\eta", "Δ": r"\Delta ", "∂": r"\partial ", "½": r"\tfrac{1}{2}", "′": "'", "→": r"\to"}
)


class Symbols(Text):
    """A sheet's names are all our own, so none needs quoting."""

    def name(self, name: str) -> str:
        return name


class LatexSymbols(Latex):
    def name(self, name: str) -> str:
        name = re.sub(r"(?<=[a-z])\d[\d,]*", r"_{\g<0>}", name)
        name = re.sub(r"_([hy](?:_\{\d+\})?)", r"_{\1}", name)
        name = re.sub("net|bias", r"\\mathrm{\g<0>}", name)
        name = re.sub("(∂.*)/(.*)", r"\\frac{\1}{\2}", name)
        return name.translate(_SIGNS)
