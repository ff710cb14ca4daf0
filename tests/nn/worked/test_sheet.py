"""Worked solutions against published tables, and every printed formula against the result beside it."""

import itertools
import math
import operator
import re
import shutil
import subprocess
from functools import reduce
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

import autodiff as ad
import nn
from autodiff.typesetting.blocks import Working
from nn.activations import ACTIVATIONS


def sigmoid_network(*weights, biases=None):
    model = nn.MLP([len(weights[0]), *(len(w[0]) for w in weights)], "sigmoid", "sigmoid", bias=bool(biases))
    for i, layer in enumerate(model.layers):
        layer.weight.data = weights[i]
        if biases:
            layer.bias.data = np.full(layer.bias.shape, biases[i])
    return model


def example(**settings):
    return nn.backprop_step(sigmoid_network([[0.2, 0.3], [0.2, 0.3]], [[0.3], [0.9]]), [0.35, 0.7], 0.5, **settings)


def mazur(**settings):
    model = sigmoid_network([[0.15, 0.25], [0.2, 0.3]], [[0.4, 0.5], [0.45, 0.55]], biases=[0.35, 0.6])
    return nn.backprop_step(model, [0.05, 0.1], [0.01, 0.99], lr=0.5, **settings)


def swish(x):
    return x * ad.sigmoid(x)


def unusual(activation, output, loss="sse", sizes=(3, 3, 2, 3)):
    model, rng = nn.MLP(sizes, activation, output, seed=1), np.random.default_rng(0)
    for layer in model.layers:
        layer.bias.data = rng.normal(0.3, 0.5, layer.bias.shape)
    return nn.backprop_step(model, rng.normal(size=sizes[0]), np.eye(sizes[-1])[-1], 0.3, steps=2, loss=loss)


def exactly(expected):
    return approx(expected, rel=0, abs=1e-12)


def test_the_worked_example_matches_mpmath():
    numbers = example().numbers()
    units = {name: list(unit.values()) for name, unit in numbers["steps"][0]["units"].items()}
    assert units == {
        "h1": exactly([0.21, 0.552307909574, -0.00272758774581]),
        "h2": exactly([0.315, 0.578105232884, -0.00807142731608]),
        "y": exactly([0.685987082468, 0.665073639525, -0.0367702676883]),
    }
    after = [0.199045344289, 0.198090688578, 0.297175000439, 0.294350000879, 0.279691490319, 0.878742915835]
    assert numbers["weights"] == exactly(dict(zip(["w11", "w21", "w12", "w22", "w13", "w23"], after)))
    assert numbers["errors"] == exactly([0.013624653233, 0.0127286982464])
    assert numbers["outputs"][1] == exactly([0.659553741707])


def test_each_line_gives_the_formula_the_numbers_and_the_result():
    lines = {" ".join(line.split()) for line in str(example()).splitlines()}
    assert lines >= {
        "net_y = w13 · h1 + w23 · h2 = 0.3 · 0.5523 + 0.9 · 0.5781 = 0.686",
        "t - y = 0.5 - 0.6651 = -0.1651",
        "δ_y = (t - y) · y · (1 - y) = (0.5 - 0.6651) · 0.6651 · (1 - 0.6651) = -0.03677",
        "δ_h2 = h2 · (1 - h2) · δ_y · w23 = 0.5781 · (1 - 0.5781) · (-0.03677) · 0.9 = -0.008071",
        "Δw21 = η · δ_h1 · x2 = 1 · (-0.002728) · 0.7 = -0.001909",
        "w23′ = w23 + Δw23 = 0.9 + (-0.02126) = 0.8787",
        "y = sigmoid(net_y) = sigmoid(0.6613) = 0.6596",
    }


def test_the_output_comes_within_a_hundredth_of_the_target_after_74_steps():
    sheet = example(steps=80)
    assert np.argmax(abs(sheet.outputs[:, 0] - 0.5) < 0.01) == 74
    assert np.argmax(sheet.outputs[:, 0].round(2) == 0.61) == 11
    assert re.search(rf"\n  80 +{sheet.outputs[80, 0]:.4g} ", str(sheet))


def test_mazurs_table_with_its_fixed_biases():
    numbers = mazur(fixed_biases=True).numbers()
    hidden = {"w11": 0.149780716133, "w12": 0.249751143632, "w21": 0.199561432266, "w22": 0.299502287265}
    output = {"w13": 0.358916479718, "w14": 0.511301270239, "w23": 0.408666186076, "w24": 0.561370121108}
    assert numbers["weights"] == exactly({**hidden, **output, "b1": 0.35, "b2": 0.35, "b3": 0.6, "b4": 0.6})
    assert numbers["errors"] == exactly([0.298371108760, 0.291027773694])
    assert "Δb1" not in str(mazur(fixed_biases=True)) and "Δb1" in str(mazur())


def test_unequal_weights_and_biases_move_as_finite_differences_say():
    def error(w11, w21, b1, w12, w22, b2, w13, w23, b3):
        h1, h2 = (1 / (1 + math.exp(-net)) for net in (w11 * 0.35 - w21 * 0.7 + b1, w12 * 0.35 - w22 * 0.7 + b2))
        return 0.5 * (0.2 - 1 / (1 + math.exp(-(w13 * h1 + w23 * h2 + b3)))) ** 2

    start = {"w11": 0.1, "w21": 0.8, "b1": 0.2, "w12": -0.4, "w22": 0.6, "b2": 0.2, "w13": 0.3, "w23": -0.9, "b3": 0.5}
    model = sigmoid_network([[0.1, -0.4], [0.8, 0.6]], [[0.3], [-0.9]], biases=[0.2, 0.5])
    after = nn.backprop_step(model, [0.35, -0.7], 0.2, lr=0.5).numbers()["weights"]
    for name, w in start.items():
        slope = (error(**start | {name: w + 1e-5}) - error(**start | {name: w - 1e-5})) / 2e-5
        assert after[name] == approx(w - 0.5 * slope, rel=0, abs=1e-10)


FUNCTIONS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow},
    **{**ACTIVATIONS, "exp": math.exp, "ln": math.log, "f": swish},
}


def evaluated(term):
    operands = list(map(evaluated, term.operands))
    if term.kind in ("name", "number"):
        return 0.5 if term.text == "½" else term.value
    if term.kind == "call":
        return FUNCTIONS[term.text](*operands)
    return -operands[0] if term.kind == "negative" else reduce(FUNCTIONS[term.kind], operands)


@pytest.mark.parametrize(
    "settings",
    [
        *((name, name) for name in [*ACTIVATIONS, swish]),
        ("tanh", "softmax", "cross_entropy"),
        ("tanh", "sigmoid", "bce"),
        ("relu", "sigmoid", "bce", (1, 1)),
        ("tanh", "linear", "sse", (11, 11, 1)),
    ],
    ids=lambda case: re.sub(r" at 0x\w+", "", str(case)),
)
def test_every_formula_gives_the_result_that_the_engine_found(settings):
    equations = [x for block in unusual(*settings)._blocks() if isinstance(block, Working) for x in block.equations]
    assert len(equations) > 15
    for symbol, formula, _, result in equations:
        assert evaluated(formula) == approx(result.value, rel=1e-9, abs=1e-15), symbol


def test_no_two_weights_share_a_name():
    assert len(unusual("tanh", "linear", "sse", (12, 12, 12, 1)).numbers()["weights"]) == 13 * 25


def test_the_model_is_left_as_it_was():
    model = nn.MLP([2, 3, 1], seed=0, dtype=np.float32)
    model([1.0, 2.0]).sum().backward()
    before = [(p.tolist(), p.grad.tolist()) for p in model.parameters()]
    nn.backprop_step(model, [0.1, 0.2], [1.0], steps=3)
    assert [(p.tolist(), p.grad.tolist()) for p in model.parameters()] == before


def test_a_question_gives_nothing_away():
    question = example(steps=5).question()
    for text in (str(question), question.markdown(), question.latex(), " ".join(picture_texts(question))):
        assert set(re.findall(r"\d\.\d+", text)) == {"0.35", "0.7", "0.5", "0.2", "0.3", "0.9"}


def test_a_question_states_its_numbers_to_more_digits_than_its_answers():
    assert "x = 1.23456," in str(nn.backprop_step(nn.MLP([1, 1]), [1.23456], [0]).question())


def picture_texts(sheet):
    svg = ElementTree.fromstring(sheet.draw().pipe("svg"))
    return [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_the_picture_has_values_going_forward_and_deltas_and_gradients_coming_back():
    expected = {"h₂", "0.5781", "net = 0.315", "δ = −0.008071", "w₂₃ = 0.9", "∂E/∂w₂₃ = 0.02126", "E = 0.01362"}
    assert set(picture_texts(example())) >= expected


@pytest.mark.parametrize("sizes", [(1, 1), (2, 2, 1), (2, 4, 1), (4, 3, 2, 3), (1, 5, 5)])
def test_no_circle_or_label_in_the_picture_covers_another(sizes):
    plain = unusual("tanh", "linear", sizes=sizes).draw().pipe("plain", encoding="utf-8")
    shapes = [line.split() for line in plain.splitlines() if line.startswith("node") and "filled" in line]
    boxes = [list(map(float, shape[2:6])) for shape in shapes]
    assert len(boxes) == sum(sizes) + sum(a * b for a, b in itertools.pairwise(sizes)) + sizes[-1]
    for (x, y, width, height), (x2, y2, width2, height2) in itertools.combinations(boxes, 2):
        assert abs(x - x2) > (width + width2) / 2 or abs(y - y2) > (height + height2) / 2


def test_markdown_has_a_table_mathematics_and_the_picture():
    markdown = example().markdown(picture="my flow.svg")
    assert r"| $w_{13}$ | $h_{1} \to y$ | $0.3$ |" in markdown
    assert r"- $\Delta w_{13} = \eta \cdot \delta_{y} \cdot h_{1} = " in markdown
    assert "![The network](my%20flow.svg)" in markdown


def test_the_name_of_a_users_activation_stays_text():
    sheet = unusual(lambda x: x * x, "linear")
    assert "&lt;lambda&gt;" in sheet.markdown() and r"\textless{}lambda" in sheet.latex()
    assert any("<lambda>" in text for text in picture_texts(sheet))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    sheet = mazur(steps=30)
    sheet.draw(tmp_path / "my_flow.pdf")
    others = [unusual("tanh", "softmax", sizes=(2, 10, 7)), unusual(swish, "sigmoid", "bce"), example().question()]
    passages = "\n".join([*(other.latex() for other in others), r"\end{document}"])
    document = sheet.latex(standalone=True, picture="my_flow.pdf").replace(r"\end{document}", passages)
    (tmp_path / "sheet.tex").write_text(document, "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "sheet.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"x": [1, 2, 3]}, ad.ShapeError, "has 2 inputs"),
        ({"x": [[1, 2], [3, 4]]}, ad.ShapeError, "Pass one sample"),
        ({"x": [1, np.nan]}, ValueError, "finite"),
        ({"x": ["a", "b"]}, TypeError, "real numbers"),
        ({"target": [1]}, ad.ShapeError, "one target per output"),
        ({"lr": -1}, ValueError, "lr is -1"),
        ({"steps": 0}, ValueError, "steps is 0"),
        ({"steps": 10**9}, ad.LimitError, "nn.fit"),
        ({"steps": 10**5, "worked": 10**5}, ad.LimitError, "too many to write"),
        ({"model": nn.MLP([2, 1000, 2])}, ad.LimitError, "1,000 weights"),
        ({"model": nn.ScalarMLP([2, 2])}, TypeError, "Pass an nn.MLP"),
        ({"loss": "mae"}, ValueError, "sse, bce, cross_entropy"),
        ({"loss": "bce"}, ValueError, "needs sigmoid outputs"),
        ({"model": nn.MLP([2, 2], output="softmax"), "loss": "cross_entropy", "target": [1, 1]}, ValueError, "add up"),
        ({"lr": 100, "steps": 500}, FloatingPointError, "smaller learning rate"),
    ],
)
def test_bad_problems_get_an_error_that_names_the_fix(changed, error, message):
    with pytest.raises(error, match=message):
        nn.backprop_step(**{"model": nn.MLP([2, 2], seed=0), "x": [1, 2], "target": [0, 1]} | changed)


def test_a_picture_too_large_to_read_is_refused():
    with pytest.raises(ad.LimitError, match="150 weights"):
        unusual("tanh", "linear", sizes=(12, 12, 1)).draw()
