"""One declaration gives an elementwise operation a formula, source, a page and machine code."""

import numpy as np
import pytest

import autodiff as ad
from autodiff.compiler.native.schedule import Schedule
from autodiff.drawing.explorer.slots import Program, obstacle
from autodiff.engine.primitive import Primitive

X = np.array([-3.0, 1.0])
RULES = [lambda g, out, x: g / (1 + abs(x)) ** 2]
by_its_code = Primitive("softsign", lambda x: x / (1 + np.abs(x)), RULES, "elementwise")
by_a_definition = Primitive(
    "softsign", np.vectorize(lambda x: x / (1 + abs(x))), RULES, "elementwise", definition=by_its_code.compute
)


@pytest.mark.parametrize("softsign", [by_its_code, by_a_definition])
def test_every_reader_follows(softsign, monkeypatch):
    x = ad.Value(1.0, label="x")
    assert str(ad.formula(softsign(x))) == "x/(Abs(x) + 1)"
    assert "x / (1.0 + np.abs(x))" in ad.to_source(lambda x: softsign(x), X)

    (page := Program()).add_graphs([y := softsign(x)])
    assert (obstacle(y), [name for _, name, *_ in page.lines]) == (None, ["abs", "add", "divide"])

    monkeypatch.setattr(Schedule, "_by_numpy", lambda *_: pytest.fail("it is no machine code"))
    assert ad.jit(lambda x: softsign(x))(X).tolist() == [-0.75, 0.5]


def test_code_that_looks_at_its_numbers_stays_one_step():
    ramp = Primitive("ramp", lambda x: x if x > 0 else 0 * x, [lambda g, out, x: g * (x > 0)], "elementwise")
    compiled = ad.jit(lambda x: ramp(x))
    assert (compiled(2.0), compiled(-2.0), str(ad.formula(ramp(ad.Value(1.0, label="x"))))) == (2, 0, "ramp(x)")
