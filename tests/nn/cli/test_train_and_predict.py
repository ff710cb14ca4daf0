import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import nn
from nn.cli import main

IRIS = nn.datasets.path("iris").read_text()
HEADER, BODY = IRIS.split("\n", 1)


@pytest.fixture
def mlp(tmp_path, monkeypatch, capsys):
    """Runs the command in a scratch folder, on files given as keywords, and returns (exit code, output, errors)."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_bytes(text.encode())
        return main(line.split()), *capsys.readouterr()

    return run


def rows_of(output):
    return list(csv.reader(io.StringIO(output)))


def test_json_is_one_object_and_the_same_for_each_form_of_the_file(mlp):
    code, clean, told = mlp("train t.csv --target species --epochs 3 --json", t=IRIS)
    result = json.loads(clean)
    assert (code, result["task"], result["rows"], list(result["test"])) == (0, "classification", 150, ["accuracy"])
    assert "3 classes" in told
    messy = "\ufeffFlowers\r\n\r\n" + IRIS.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    assert mlp("train t.csv --target SPECIES --epochs 3 --json", t=messy)[1] == clean
    assert mlp("train t.csv --target 5 --epochs 3 --json", t=BODY)[1] == clean


def test_predict_matches_columns_by_name_or_else_by_place(mlp):
    mlp("train t.csv --target species --epochs 30 -o m", t=IRIS)
    new = "note,Petal Width,petal_length,sepal_width,sepal_length\nmine,0.2,1.4,3.5,5.1\n,2.3,6.5,3,7.5\n"
    header, *rows = rows_of(mlp("predict m n.csv --probabilities", n=new)[1])
    assert header[-2:] == ["probability of virginica", "predicted species"]
    assert [(row[0], row[-1]) for row in rows] == [("mine", "setosa"), ("", "virginica")]
    assert rows_of(mlp("predict m n.csv", n="5.1,3.5,1.4,0.2\n")[1])[1][-1] == "setosa"
    code, output, error = mlp("predict m n.csv", n="sepal_length,sepal_width\n5,3\n")
    assert (code, output) == (1, "")
    assert "lacks 'petal_length', 'petal_width'" in error


def test_predictions_come_in_the_users_units(mlp):
    table = "area,price\n" + "".join(f'{area} m²,"${area * 1000:,}.00"\n' for area in range(20, 120))
    mlp("train t.csv --epochs 100 -o m", t=table)
    price = rows_of(mlp("predict m n.csv", n="area\n70\n")[1])[1][-1]
    assert price[0] == "$"
    assert float(price[1:]) == pytest.approx(70_000, rel=0.03)
    assert "'70 acres' in row 2" in mlp("predict m n.csv", n="area\n70 acres\n")[2]
    assert "far outside" in mlp("predict m n.csv", n="area\n70000\n")[2]


def test_text_stays_text_in_a_spreadsheet(mlp):
    mlp("train t.csv --epochs 0 -o m", t="x,y\n" + "-1.5,=1+1\n2,@two\n" * 10)
    header, row = rows_of(mlp("predict m n.csv", n="x,+note\n-1.5,-2+3\n")[1])
    assert (header[1], row[:2]) == ("'+note", ["-1.5", "'-2+3"])
    assert row[2] in ("'=1+1", "'@two")


def test_a_series_is_continued_and_an_autoencoder_gives_codes(mlp):
    mlp("train t.csv --target 1 --series 4 --epochs 0 -o m", t=IRIS)
    rows = rows_of(mlp("predict m t.csv --ahead 3")[1])
    assert [bool(row[-1]) for row in rows[1:]] == [False] * 4 + [True] * 149
    mlp("train t.csv --autoencoder 2 --epochs 0 -o m")
    assert rows_of(mlp("predict m t.csv")[1])[0][5:8] == ["code 1", "code 2", "rebuilt sepal_length"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train absent.csv", "Cannot read absent.csv"),
        ("train t.csv --target colour", "no column 'colour'"),
        ("train stray.csv", "Column 'sepal_width' has 'wide' in row 2"),
        ("train t.csv -o t.csv", "overwrite"),
        ("train t.csv -o absent/m", "folder"),
        ("train t.csv -o m.onnx", "--onnx m.onnx"),
        ("train t.csv --drop species", "is the target"),
        ("train t.csv --seed -1", "seed"),
        ("train t.csv --separator wrong", "--separator"),
        ("train t.csv --autoencoder 4", "does not compress"),
        ("predict t.csv t.csv", "not a model file"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(mlp, line, cause):
    code, output, error = mlp(line, t=IRIS, stray=IRIS.replace("3.5", "wide", 1))
    assert (code, output, Path("t.csv").read_text()) == (1, "", IRIS)
    assert cause in error


def test_ctrl_c_before_any_epoch_saves_nothing(mlp, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("nn.training.epochs.Epochs.run", interrupt)
    assert mlp("train t.csv -o m", t=IRIS)[0] == 130
    assert not Path("m").exists()


def test_labels_survive_a_locale_that_is_not_utf8(mlp):
    mlp("train t.csv --epochs 0 -o m", t="x,y\n" + "1,雨\n2,晴\n" * 10)
    command = [sys.executable, "-c", "import nn.cli; nn.cli.main()", "predict", "m", "t.csv"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C"})
    assert rows_of(output.decode())[1][1] == "雨"


@pytest.mark.parametrize("line", ["train a.csv -o b.csv", "train a.csv --onnx b.csv", "data iris -o b.csv"])
def test_a_file_that_holds_something_else_is_not_overwritten(mlp, line):
    code, _, errors = mlp(line, a=IRIS, b="my,work\n")
    assert (code, Path("b.csv").read_text()) == (1, "my,work\n")
    assert "already another b.csv" in errors


def test_a_sheet_replaces_a_sheet_and_no_other_question(mlp):
    Path("exam.md").write_text("### Question 1\n")
    assert mlp("step --no-picture -o exam.md")[0] == 1
    assert [mlp(f"step --no-picture -o {name}")[0] for name in ("a.md", "a.tex") * 2] == [0] * 4


def test_a_command_replaces_its_own_files(mlp):
    for line in ["data iris -o a.csv", "train a.csv --epochs 1 -o model --onnx graph"] * 2:
        assert mlp(line)[0] == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no device that is always full")
@pytest.mark.parametrize("output", [">&-", ">/dev/full"])
def test_the_model_is_saved_whatever_becomes_of_the_report(mlp, output):
    mlp("data iris")
    line = f'"$0" -m nn train iris.csv --epochs 1 -o m.safetensors {output}'
    ran = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True)
    assert b"Traceback" not in ran.stderr and b"Exception ignored" not in ran.stderr
    assert nn.load("m.safetensors").classes == ["setosa", "versicolor", "virginica"]
