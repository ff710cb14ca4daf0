import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autodiff as ad
from autodiff.cli.expressions import DEEPEST, LONGEST, Expression, ExpressionError
from autodiff.cli.workspace import Workspace


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*x", 7),
        ("10 - x - 2", 5),
        ("12 / x / 2", 2),
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2**-1*x", 1.5),
        ("x − 2×.5e1", -7),
        ("ln(e) + cos(pi)", 0),
        ("max(x, 4) + where(x - 3 >= 0, 1, 2)", 5),
        ("sec(0) + csc(pi/2) + cot(1)", 2 + math.cos(1) / math.sin(1)),
        ("9^9^9^9", math.inf),
        ("-1/0", -math.inf),
    ],
)
def test_expressions_mean_what_they_do_in_mathematics(text, expected):
    assert Expression(text).evaluate({"x": 3.0}) == expected


@pytest.mark.parametrize(
    ("text", "pointer", "advice"),
    [
        ("2x", " ^", "2*x"),
        ("1 + sni(x)", "    ^^^", "Did you mean sin?"),
        ("sin x", "^^^", "sin(x)"),
        ("x * (x + 1", "    ^", "never closed"),
        ("x + 1)", "     ^", "Remove it"),
        ("x +", "   ^", "missing"),
        ("", "^", "missing"),
        ("x²", " ^", "x^2"),
        ("|x|", "^", "abs(x)"),
        ("ln(x, 2)", "^^", "log(x, base)"),
        ("log_2(x)", "^^^^^", "log(x, 2)"),
        ("sech(x)", "^^^^", "1/cosh(x)"),
        ("sec^-1(x)", "^^^", "arccos(1/x), or 1/sec(x)"),
        ("log^-1(x)", "^^^", "two things"),
        ("x > 1", "  ^", "where"),
        ("where(x, 1, 2)", "       ^", "x > 0"),
        ("xx + 1", "^^", "x*x"),
        ("__import__('os')", "^^^^^^^^^^", "no function"),
        ("x.real", " ^", "Did not expect"),
    ],
)
def test_a_mistake_is_pointed_at(text, pointer, advice):
    with pytest.raises(ExpressionError) as caught:
        Expression(text).evaluate({"x": 3.0})
    assert str(caught.value).splitlines()[1:3] == [f"  {text}", f"  {pointer}"]
    assert advice in str(caught.value)


def test_the_pointer_follows_a_long_line():
    with pytest.raises(ExpressionError) as caught:
        Expression("x+" * 500 + "?" + "+x" * 500)
    _, excerpt, pointer, _ = str(caught.value).splitlines()
    assert len(excerpt) < 90 and excerpt[pointer.index("^")] == "?"


@pytest.mark.parametrize("nest", ["({})", "-{}", "abs({})", "1^{}"])
def test_nesting_works_up_to_its_limit(nest):
    text = "1"
    for _ in range(DEEPEST):
        text = nest.format(text)
    assert Expression(text).evaluate({}) == 1
    with pytest.raises(ad.LimitError, match="Name its parts"):
        Expression(nest.format(text))


def test_length_works_up_to_its_limit():
    text = "1+" * (LONGEST // 2 - 1) + "01"
    assert Expression(text).evaluate({}) == LONGEST // 2
    with pytest.raises(ad.LimitError, match="10,000"):
        Expression(text + "0")


PIECES = [*"x y 2 .5 1e999 ( ) ( ) + - * / ^ ** , ; = < sin( where( max( pi ² ٣ \\ ' \0 \udc80".split(), " "]  # noqa: SIM905


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_graph_or_a_clear_error(text):
    workspace = Workspace()
    workspace.set_inputs("x=0 y=-2")
    try:
        assert isinstance(workspace.graph(workspace.read(text))[0], ad.Node)
    except ExpressionError as error:
        assert str(error).endswith((".", "?")) and str(error).replace("\n", "").isprintable()


@pytest.mark.parametrize("text", ["sin^-1(x)", "sin^(-1)(x)", "sin**-1(x)", "sin⁻¹(x)", "sin^{-1}(x)"])
def test_the_power_minus_one_of_sine_is_its_inverse(text):
    assert Expression(text).evaluate({"x": 0.5}) == pytest.approx(math.pi / 6)


def test_a_logarithm_takes_a_base():
    assert Expression("log(x, 2) + log(100, 10)").evaluate({"x": 8.0}) == pytest.approx(5)
