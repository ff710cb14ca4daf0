"""Random programs over mixed types: nodes give what plain NumPy gives, and both back ends what nodes give.

`PROGRAMS=20000 pytest -n auto tests/autodiff/test_typed_programs.py` runs more of them.
"""

import os

import numpy as np
import pytest

import autodiff as ad
from autodiff.engine.variables import leaf, variable
from tests.autodiff.typed_programs import STEPS, typed_program

PROGRAMS, AT_ONCE = int(os.environ.get("PROGRAMS", 600)), 20
# Where these overflow, NumPy's result is no reference: its squares leave the range though the root does not, and its
# einsum gives inf or nan by the order in which it happens to add and multiply.
DEPEND_ON_ORDER = ("norm", "std", "einsum")

# NumPy's own, for dividing by zero, empty means and the like
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_agree(found, expected, operands, context):
    """The same shape and type, and the same numbers: floats up to the rounding of what went into them."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype.str[1:]) == (expected.shape, expected.dtype.str[1:]), context
    if expected.dtype.kind != "f":
        return np.testing.assert_array_equal(found, expected, err_msg=context)
    sizes = [np.abs(np.asarray(x, float)) for x in (expected, *operands)]
    largest = max(x[np.isfinite(x)].max(initial=0) for x in sizes)
    rounding = 16 * float(np.finfo(expected.dtype).eps)
    np.testing.assert_allclose(found.astype(float), expected.astype(float), 0, rounding * largest, err_msg=context)


def check_steps(program, arguments, results, name):
    """Each step is judged on the operands that it was given, so that a last digit cannot tip a later comparison."""
    known = [*arguments, *results]
    for (step, a, b), found in zip(program.steps, results):
        expected = STEPS[step](known[a], known[b])
        context = f"{step} of {known[a]!r} and {known[b]!r}, {name}, in {program}"
        if step.startswith(DEPEND_ON_ORDER) and not np.isfinite(expected).all():
            continue
        if step == "norm(3)" and float(expected) > 1e25:  # NumPy's rounded exponent of 1/3 costs it the last digits
            expected = np.cbrt(np.sum(np.abs(known[a]) ** 3))
        assert_agree(found, expected, [known[a], known[b]], context)
        assert np.isscalar(found) == np.isscalar(expected), context


def check_program(program):
    compiled = {backend: ad.jit(program, backend) for backend in ("numpy", "native")}
    for draw in range(2):  # the second call replays what the first one traced
        arguments = program.arguments(draw)
        eager = [ad.value_of(y) for y in program(*(variable(leaf(x)) for x in arguments))]
        check_steps(program, arguments, eager, "eager")
        for backend, f in compiled.items():
            results = f(*arguments)
            assert [(y.shape, y.dtype) for y in results] == [(y.shape, y.dtype) for y in eager], (backend, program)
            check_steps(program, arguments, results, backend)


@pytest.mark.parametrize("start", range(0, PROGRAMS, AT_ONCE))
def test_programs_agree_with_numpy(start):
    for seed in range(start, start + AT_ONCE):
        check_program(typed_program(seed))
