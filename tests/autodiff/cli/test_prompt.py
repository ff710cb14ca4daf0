import io
import os
import subprocess
import sys

import pytest

from autodiff.cli import main


@pytest.fixture
def typed(capsys, monkeypatch):
    def typed(*lines, code=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
        assert main([]) == code
        return "".join(capsys.readouterr())

    return typed


def test_definitions_follow_their_inputs(typed):
    printed = typed("h = x*x", "x = 2  # a comment", "f = h + 1", "x = 3", "f", "2*f", "list", "quit", "f")
    assert printed == "h has no value until you set x.\nf = 5\nf = 10\n20\nx = 3\nh = x*x\nf = h + 1\n"


@pytest.mark.parametrize("line", ["derive", "derive f by x", "df/dx", "d/dx x^3", "f'(x)", "step f", "derive at x=2"])
def test_a_derivative_may_be_asked_for_in_several_ways(typed, line):
    assert "/∂x = 12" in typed("x = 2", "f(x) = x^3", line)


def test_formulas_go_to_any_order(typed):
    assert typed("formula x^3*y by x x y") == "6*x\n"


def test_pictures_and_checks(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = typed("x = 2", "draw x^2 to a.dot", "draw b.dot", "check is 2*x at x=5")
    assert "Your answer agrees with finite differences at x=5" in printed
    assert sorted(os.listdir()) == ["a.dot", "b.dot"]


def test_a_mistake_does_not_end_the_prompt_but_fails_a_script(typed):
    printed = typed("derve f", "x = x + 1", "step", "step = 4", "1 + step", code=1)
    assert "Did you mean derive?" in printed and "by itself" in printed and "needs an expression" in printed
    assert printed.startswith("5\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("home_exists", [True, False])
def test_history_is_kept_where_it_can_be(tmp_path, home_exists):
    home = tmp_path if home_exists else tmp_path / "missing"
    ours, theirs = os.openpty()
    command, environment = [sys.executable, "-m", "autodiff"], os.environ | {"HOME": str(home)}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while b"autodiff> " not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, b"6*7\nquit\n")
    os.close(ours)
    assert process.returncode == 0
    assert not home_exists or "6*7" in (home / ".autodiff_history").read_text()


def test_the_prompt_works_without_readline(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "readline", None)
    monkeypatch.setattr(sys, "stdin", io.StringIO("2 + 3"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    assert main([]) == 0
    assert "autodiff> 5" in capsys.readouterr().out
