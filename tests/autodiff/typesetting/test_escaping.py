import pytest

import autodiff as ad


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\end{x}", r"\textbackslash{}end\{x\}"),
        ("^^5c", r"\textasciicircum{}\textasciicircum{}5c"),
        ("δ₁ é", r"\ensuremath{\delta}\textsubscript{1} \'{e}"),
        ("a\n\nb", "a  b"),
        ("中", "{[}U+4E2D{]}"),
    ],
)
def test_latex_text(text, expected):
    assert ad.latex_text(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[a](b) *c* `d`", r"\[a\](b) \*c\* \`d\`"),
        ("a&amp;b", "a&amp;amp;b"),
        ("- 1. 0.5", r"\- 1\. 0.5"),
        ("a\n# b", r"a \# b"),
        (r"\(x\)", "&#92;(x&#92;)"),
    ],
)
def test_markdown_text(text, expected):
    assert ad.markdown_text(text) == expected
