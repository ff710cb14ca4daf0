import json
import math
import os
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from autodiff.cli import answers, main
from autodiff.cli.expressions import FUNCTIONS


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        assert main(arguments) == code
        printed = capsys.readouterr()
        return printed.err if code else printed.out

    return run


def test_json_has_the_value_and_every_gradient(run):
    found = json.loads(run("derive", "x*y + sin(x)", "--at", "x=2", "y=3", "z=1", "--json"))
    assert found == {"value": 6 + math.sin(2), "gradients": {"x": 3 + math.cos(2), "y": 2, "z": 0}}


def test_json_stays_valid_where_numbers_are_not_finite(run):
    found = json.loads(run("derive", "log(x)", "--at", "x=0", "--json"), parse_constant=pytest.fail)
    assert found == {"value": "-Infinity", "gradients": {"x": "Infinity"}}


@pytest.mark.parametrize("point", [["x=-2", "e=4/2"], ["x=-2,e=max(1, 2)"], ["x", "=", "-2,", "e", "=", "2"]])
def test_a_point_may_be_written_in_several_ways(run, point):
    assert json.loads(run("derive", "-x^2*e", "--json", "--at", *point))["gradients"] == {"x": 8, "e": -4}


def test_derive_gives_the_steps_and_then_the_formulas(run):
    text = run("derive", "h = x*y; loss = h^2 + h", "--at", "x=2", "y=3", "--wrt", "h")
    assert "∂loss/∂h = 1 + 12 = 13" in text
    assert text.endswith("∂loss/∂h = 2*x*y + 1\n")


def test_without_a_point_there_are_formulas_with_exact_constants(run):
    assert run("derive", "f(x) = sqrt(3)*x^2 + log(7)*x").startswith("∂f/∂x = 2*sqrt(3)*x + log(7)\n")


def test_steps_come_as_markdown_and_latex(run):
    assert r"$\frac{\partial f}{\partial x} = 6$" in run("derive", "x^2", "--at", "x=3", "--markdown")
    assert run("derive", "x^2", "--at", "x=3", "--latex").startswith(r"\documentclass")


def test_draw_writes_a_file_or_a_tree(run, tmp_path):
    run("draw", "x*y", "--at", "x=2", "y=3.25", "-o", str(tmp_path / "graph.dot"))
    assert "6.5" in (tmp_path / "graph.dot").read_text(encoding="utf-8")
    assert "grad 3.25" in run("draw", "x*y", "--at", "x=2", "y=3.25")


def test_check_tells_a_right_answer_from_a_wrong_one(run):
    assert "agrees" in run("check", "x*y + sin(x)")
    assert "agrees" in run("check", "x^2*y", "--answer", "df/dy = x^2", "--at", "x=1", "y=2")
    assert "Your answer is wrong at x=1" in run("check", "x^2*sin(x)", "--answer", "2*x*cos(x)", code=1)


def test_an_answer_may_start_as_homework_does(run):
    assert "agrees" in run("check", "f(x) = e^(-x^2)", "--answer", "f'(x) = -2*x*e^(-x^2)")
    assert "agrees" in run("check", "y = x^3", "--answer", "y' = 3*x^2")
    assert "Cannot tell" in run("check", "x*y", "--answer", "f' = y", code=1)


def test_a_wrong_answer_gets_both_numbers_and_no_guess_from_one_point(run):
    # 3x and 3x² differ only in sign at -1, but the sign is not the slip.
    _, comparison = run("check", "x^3", "--answer", "3*x", "--at", "x=-1", code=1).splitlines()
    assert comparison.startswith("df/dx: you say -3, finite differences say 3 ")


def test_a_search_ends_at_its_time_limit(run, monkeypatch):
    monkeypatch.setattr(answers, "LONGEST_SEARCH", -1)
    assert "Give one point" in run("check", "x^2", code=1)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["derive", "x*y", "--at", "x=1"], "y has no value"),
        (["derive", "x", "--at", "3"], "x=2 y=3"),
        (["derive", "x", "--at", "x=1", "x=2"], "one value"),
        (["derive", "h = 2*x; h", "--at", "x=1", "h=2"], "Set it once"),
        (["derive", "x", "--at", "x=1", "--wrt", "z"], "Choose among x"),
        (["derive", "a = b; b = a"], "by itself"),
        (["derive", "sin = 2"], "another name"),
        (["draw", "x", "--at", "x=1", "-o", "graph.doc"], ".svg"),
        (["check", "2"], "constant"),
        (["check", "x*y", "--answer", "y"], "df/dx"),
        (["check", "x^2", "--answer", "2*z"], "z has no value"),
        (["check", "log(x)", "--at", "x=-1"], "Nothing was checked"),
    ],
)
def test_mistakes_fail_with_advice(run, arguments, advice):
    assert advice in run(*arguments, code=1)


def compounds(parts):
    calls = [f"{name}({['{0}', '{0}, {1}', '{0} > {1}, {1}, {0}'][n - 1]})" for name, (_, n) in FUNCTIONS.items()]
    forms = st.sampled_from([f"({{0}} {sign} {{1}})" for sign in "+-*/^"]) | st.sampled_from(calls)
    return st.builds(str.format, forms, parts, parts)


@settings(max_examples=60)
@given(st.recursive(st.sampled_from(["x", "x", "y", "0", "9", "-1", "1e300", "pi"]), compounds, max_leaves=8))
@example("9^9^9^9*x")
@example("9^9^9^(x - x + 9)")
@example("((((2*x)^99)^99)^99)^99")
@example("exp(999*999*999*log(2*x))")
@example("(x + y + 1)^99 / (x - y)^98")
@example("sin(64*x) * cos(96*x)")
@example("x * erfc(1e300)")
@example("max(x, sqrt(-1)) + x/0")
def test_no_expression_breaks_or_stalls_derive(text):
    assert main(["derive", text, "--at", "x=0.7", "y=0"]) == 0


def test_it_runs_on_an_ascii_terminal_and_imports_only_what_it_needs():
    command = [sys.executable, "-X", "importtime", "-m", "autodiff"]
    lines = "x = 2\nstep x*x\ndraw x*x\n\xff\n".encode("latin-1")
    done = subprocess.run(command, input=lines, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"to x: df/df * x = 1 * 2 = 2" in done.stdout and b"\\u" not in done.stdout
    assert b"numpy" in done.stderr
    assert not any(word in done.stderr for word in (b"sympy", b"hypothesis", b"Traceback"))


def test_a_search_leaves_nothing_in_the_current_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "autodiff", "check", "x^2"], cwd=tmp_path, check=True, capture_output=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        *((answer, 0) for answer in ("2.584", "2.58", "2.583853", "258e-2", "y - 0.4161")),
        *((answer, 1) for answer in ("2.6", "2.59", "2.583", "2.580", "3", "y - 0.4171")),
    ],
)
def test_an_answer_is_right_to_the_digits_given_if_they_are_three(run, answer, code):
    printed = run("check", "x*y+sin(x)", "--at", "x=2", "y=3", "--answer", f"df/dx={answer}", "df/dy=2", code=code)
    assert ("is wrong" if code else "agrees") in printed


def test_a_rounded_constant_holds_at_every_point(run):
    assert "agrees" in run("check", "2^x", "--answer", "0.6931 * 2^x")
    assert "is wrong" in run("check", "2^x", "--answer", "0.6941 * 2^x", code=1)


@pytest.mark.parametrize(
    ("question", "answer", "code"),
    [
        ("1.01^x", "1.01^x*log2(1.01)", 1),
        ("1.005^x", "log(1.005)*1.005^(x-1)", 1),
        ("1.005^x", "log(1.005)*1.005^x", 0),
        ("(x-21/2)^2 --at x=10.52", "-2*(x-10.5)", 1),
        ("x^2 --at x=1", "1.00/(1.00-0.999)", 1),
        ("x^2 --at x=617", "1230", 0),
        ("x^2 --at x=617", "1200", 1),
    ],
)
def test_rounding_excuses_no_wrong_formula(run, question, answer, code):
    assert ("is wrong" if code else "agrees") in run("check", *question.split(), f"--answer={answer}", code=code)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this needs a device that is always full")
def test_the_prompt_ends_when_its_output_is_full():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "autodiff"]
        ran = subprocess.run(command, input=b"x=2\nx*x\n", stdout=full, stderr=subprocess.PIPE, timeout=60)
    assert (ran.returncode, ran.stderr.count(b"No space")) == (1, 1)


@pytest.mark.skipif(os.name != "posix", reason="this needs a POSIX shell")
@pytest.mark.parametrize(
    "line", ["autodiff derive x^2 --at x=1 >&-", "autodiff <&-", "nn step --no-picture >&- 2>&-", "nn data iris >&-"]
)
def test_a_closed_stream_is_no_fault(line, tmp_path):
    ran = subprocess.run(["sh", "-c", f'"$0" -m {line}', sys.executable], capture_output=True, cwd=tmp_path)
    assert (ran.returncode, ran.stderr) == (0, b"")
