"""`mlp step` and `mlp data`, as a user runs them."""

import json
import os
import re
import subprocess
import sys

import pytest

from nn.cli import main

MAZUR = "--input .05 .1 --target .01 .99 --rate .5 --weights .15 .2 .25 .3 .4 .45 .5 .55 --biases .35 .35 .6 .6"


@pytest.fixture
def mlp(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_no_options_print_the_worked_example_and_draw_it(mlp, tmp_path):
    code, out, err = mlp("step")
    assert (code, err) == (0, "Wrote flow.svg.\n")
    assert out.endswith("E has fallen from 0.01362 to 0.01273.\n")
    assert "0.6651" in (tmp_path / "flow.svg").read_text("utf-8")


def test_weights_are_given_unit_by_unit_as_mazur_numbers_them(mlp, tmp_path):
    _, out, _ = mlp(f"step {MAZUR} --fixed-biases --json --no-picture")
    assert json.loads(out)["errors"] == pytest.approx([0.298371108760, 0.291027773694], rel=0, abs=1e-12)
    assert not list(tmp_path.iterdir())


def test_a_seed_gives_the_same_weights_in_tenths_to_a_question_and_its_solution(mlp):
    question, solution, other = (
        mlp(f"step --layers 2 3 1 --biases --no-picture {options}")[1]
        for options in ("--seed 4 --question", "--seed 4", "--seed 5")
    )
    assert solution.startswith(question) and not other.startswith(question)
    values = [float(line.split()[-1]) for line in question.splitlines() if "→" in line]
    assert len(values) == 13 and all(0 < abs(value) < 1 and value == round(value, 1) for value in values)


def test_a_latex_document_includes_its_picture(mlp, tmp_path):
    assert "{flow.pdf}" in mlp("step --latex")[1]
    assert (tmp_path / "flow.pdf").read_bytes().startswith(b"%PDF")


def test_a_question_and_its_solution_never_share_a_picture(mlp, tmp_path):
    (tmp_path / "exam").mkdir()
    for options in ("", "--question", "-o exam/solution.md", "--question -o exam/question.tex"):
        assert mlp(f"step {options}")[0] == 0
    assert "0.6651" in (tmp_path / "flow.svg").read_text("utf-8")
    assert "0.6651" not in (tmp_path / "network.svg").read_text("utf-8")
    for document, picture in (("solution.md", "(solution-picture.svg)"), ("question.tex", "{question-picture.pdf}")):
        assert picture in (tmp_path / "exam" / document).read_text() and (tmp_path / "exam" / picture[1:-1]).exists()


def test_a_terminal_without_greek_gets_the_symbols_spelled_out(tmp_path):
    command = [sys.executable, "-m", "nn", "step", "--no-picture"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert done.returncode == 0 and b"\\" not in done.stdout
    assert b"Dw11 = eta * delta_h1 * x1" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weights 1 2 3", "Give 6."),
        ("--biases 1", "Give 3."),
        ("--layers 3 2 1", "--input has 2 numbers"),
        ("--layers 2", "inputs first"),
        ("--layers 2 20000 20000 1", "Choose fewer"),
        ("--weights 1 1 1 1 1 inf", "finite"),
        ("--rate nan", "--rate is nan"),
        ("--fixed-biases", "--biases"),
        ("--question --json", "Choose one."),
        ("--latex -o flow.svg", "flow.pdf"),
        ("--json -o exam.tex", "Leave one out."),
        ("-o flow.jpg", ".svg"),
        ("-o nowhere/exam.tex", "does not exist"),
    ],
)
def test_bad_options_give_a_message_and_nothing_else(mlp, tmp_path, options, message):
    code, out, err = mlp(f"step {options}")
    assert (code, out) == (1, "") and message in err
    assert not list(tmp_path.iterdir())


def test_a_sample_table_never_replaces_a_file_that_was_not_named(mlp, tmp_path):
    assert mlp("data iris")[0] == mlp("data iris")[0] == 0
    assert len((tmp_path / "iris.csv").read_text().splitlines()) == 151
    (tmp_path / "iris.csv").write_text("mine")
    assert mlp("data iris")[0] == 1 and (tmp_path / "iris.csv").read_text() == "mine"


def test_the_solution_is_printed_even_if_its_picture_cannot_be_written(mlp):
    code, out, err = mlp("step -o missing/flow.svg")
    assert code == 1 and "Cannot write" in err
    assert out.endswith("E has fallen from 0.01362 to 0.01273.\n")


def test_a_wide_network_is_scaled_down_to_a_size_that_a_png_can_have(mlp, tmp_path):
    mlp("step --layers 2 20 1")
    width, height = re.search(
        r'<svg width="(\d+)pt" height="(\d+)pt"', (tmp_path / "flow.svg").read_text("utf-8")
    ).groups()
    assert max(int(width), int(height)) == pytest.approx(60 * 72, abs=1)


def test_running_out_of_memory_gives_no_traceback(mlp, monkeypatch):
    monkeypatch.setattr("nn.backprop_step", lambda *args, **settings: bytearray(2**62))
    code, _, err = mlp("step")
    assert code == 1 and "too little memory" in err


@pytest.mark.parametrize("name", ["exam.tex", "notes.md"])
def test_only_a_sheet_is_replaced_by_a_sheet(mlp, tmp_path, name):
    assert [mlp(f"step --no-picture -o {name}")[0] for _ in range(2)] == [0, 0]
    (tmp_path / name).write_text("My own work")
    assert (mlp(f"step --no-picture -o {name}")[0], (tmp_path / name).read_text()) == (1, "My own work")


def test_a_net_input_that_cancels_by_hand_is_zero(mlp):
    out = mlp("step --input 1 1 --target 1 --rate .5 --biases --activation relu --seed 22 --json --no-picture")[1]
    units = json.loads(out)["steps"][0]["units"].values()
    assert {"net": 0, "output": 0, "delta": 0} in units


@pytest.mark.parametrize(
    "problem",
    [
        "--input 1 1 --target .3 --layers 2 1 --weights .1 .2",  # the error
        "--input 1 --target .2 --layers 1 1 --weights .3 --rate 3",  # the new weight
        "--input 0 --target .1 .2 .3 --layers 1 1 3 --weights 1 1 1 -1",  # the sum for a hidden delta
    ],
)
def test_no_other_sum_shows_what_rounding_left_of_zero(mlp, problem):
    code, out, _ = mlp(f"step {problem} --activation linear --output-activation linear --no-picture")
    assert code == 0 and not re.search(r"e-[1-9]\d", out)
