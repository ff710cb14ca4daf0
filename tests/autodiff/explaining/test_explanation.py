import html
import re
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt

import autodiff as ad
import nn
from autodiff import Tensor, Value
from autodiff.explaining import explanation

LABELS = [
    "w\\",
    "<a> <b>",
    r"\input{x}",
    "a&amp;b",
    "p(y|x)",
    "w{1",
    "$x$ 5% #1 ~^_",
    '"δ" é x₁ 中',
    "a\n\nb",
    "[a]--*",
]


def test_it_says_why_gradients_add_and_why_order_matters():
    x = Value(3.0)
    h = x * 2
    text = str(ad.explain(h * h + h, wrt=x))
    for expected in [
        "h = x · 2 = 3 · 2 = 6",
        "to h: ∂y/∂v1 × h = 1 × 6 = 6",
        "h must wait: it has yet to hear from v1",
        "h is used 3 times",
        "∂y/∂h = 1 + 6 + 6 = 13",
        "Had h taken its turn before v1, it would have passed on only 1.",
        "∂y/∂x = 26",
    ]:
        assert expected in text


def test_only_the_paths_to_wrt_are_followed():
    x, w, unused = Value(3.0), Value(2.0), Value(1.0)
    h = x * x
    found = ad.explain(h * np.sin(w), wrt=[h, unused])
    assert found.gradients == [np.sin(2.0), 0.0]
    assert "to x" not in str(found) and "cos" not in str(found)
    assert "∂y/∂unused = 0, since no gradient reaches it" in str(found)


def test_arrays_show_shapes_and_matrix_rules():
    X, W, b = np.ones((40, 3)), Tensor(np.ones((3, 2))), Tensor([0.0, 1.0])
    text = str(ad.explain(np.sum(X @ W + b)))
    assert "to W: Xᵀ @ g = [[40, 40], [40, 40], [40, 40]], shape (3, 2)" in text
    assert "to b: sum(g, axis=0) = [40, 40], shape (2,)" in text
    assert "X = an array of norm 10.95, shape (40, 3)" in text


def test_it_grows_with_the_nodes_and_not_with_the_paths():
    def length(doublings):
        y = Value(1.0)
        for _ in range(doublings):
            y = y + y
        return len(str(ad.explain(y)).splitlines())

    assert length(60) - length(40) == length(40) - length(20)


def test_an_undefined_value_is_traced_to_its_source():
    assert "no true slopes: v1 is undefined" in str(ad.explain(2 * np.log(Value(-1.0))))


def test_bad_requests_name_the_fix(monkeypatch):
    x = Value(1.0)
    with pytest.raises(ad.ShapeError, match="sum"):
        ad.explain(Tensor([1.0, 2.0]))
    with pytest.raises(TypeError, match="the node itself"):
        ad.explain(x * x, wrt="x")
    with pytest.raises(ValueError, match="requires_grad=True"):
        ad.explain(x * x, wrt=x.detach())
    monkeypatch.setattr(explanation, "MOST_NODES", 2)
    with pytest.raises(ad.LimitError, match=r"ad\.steps"):
        ad.explain(x * x * x)


def test_markdown_is_typeset_and_keeps_labels_out_of_the_mathematics():
    found = ad.explain(Value(2.0, "w1") * Value(3.0, "<b>$x$"))
    assert found._repr_markdown_() == found.markdown()
    assert r"$\frac{\partial y}{\partial w_{1}} = 3$" in found.markdown()
    assert found.markdown().endswith("stands for &lt;b&gt;&#36;x&#36;")
    assert "<b>" not in found.markdown()


def test_two_names_never_look_alike_in_latex():
    assert r"w_{1} \cdot \text{w\_1}" in ad.explain(Value(2.0, "w1") * Value(3.0, "w_1")).latex()


def test_a_label_cannot_send_codes_to_the_terminal():
    assert "\x1b" not in str(ad.explain(2 * Value(1.0, "\x1b[2J")))


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_the_latex_compiles_and_labels_stay_text(tmp_path):
    W = Tensor(np.arange(6.0).reshape(2, 3) * 1e-9, "W")
    odd = ad.custom_op(np.sin, lambda g, out, x: (g * np.cos(x),), name="my $op}")
    y = np.sum(ad.softmax(W.T @ W)[:, 0] ** 2) + np.linalg.det(W @ W.T) + odd(ad.relu(Value(2.0)) % 3) / np.inf
    for label in LABELS:
        y = y + Value(1.0, label)
    (tmp_path / "steps.tex").write_text(ad.explain(y).latex(standalone=True), encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "steps.tex"], cwd=tmp_path, check=True, capture_output=True, input="")
    text = subprocess.check_output(["pdftotext", "steps.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for label in ["w\\", "<a> <b>", r"\input{x}", "a&amp;b", "p(y|x)", "w{1", "[a]--*", "[U+4E2D]"]:
        assert label in text


def test_mathematics_comes_through_markdown_as_it_is():
    """GitHub reads the Markdown first, and only then looks for dollar signs."""
    net_1, net_2 = Tensor([[1.0, 2.0], [3.0, 4.0]]), Value(0.5)
    y = np.sum(np.sin(net_1) * ad.leaky_relu(net_2) * np.where(net_2 < 1, net_2, 0))
    sheet = nn.backprop_step(nn.MLP([2, 2, 2], ad.leaky_relu, seed=0), [1, 2], [0, 1])
    for text in (ad.explain(y).markdown(), sheet.markdown()):
        formulas = re.findall(r"\$.*?\$", text)
        assert len(formulas) > 20 and "operatorname" not in text
        assert re.findall(r"\$.*?\$", html.unescape(MarkdownIt().enable("table").render(text))) == formulas
