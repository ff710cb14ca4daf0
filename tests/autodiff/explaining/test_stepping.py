import math

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, Value
from autodiff.cli.expressions import FUNCTIONS, Expression
from autodiff.engine.compositions import composition
from tests.autodiff.operations import OPERATIONS
from tests.autodiff.random_programs import random_program


def test_contributions_add_where_a_value_is_used_twice():
    x, w = Value(2.0), Value(3.0)
    first, second, third, *_ = steps = ad.steps(x * w + np.sin(x))
    assert [step.formula for step in steps] == ["v1 + v2", "sin(x)", "x · w", "w", "x"]
    assert first.gradient == 1.0
    found = [(c.name, c.position, c.local, c.local_value, c.total) for c in second.contributions + third.contributions]
    cosine = math.cos(2)
    assert found == [("x", 0, "cos(x)", cosine, cosine), ("x", 0, "w", 3, cosine + 3), ("w", 1, "x", 2, 2)]
    assert x.grad == 0.0


def assert_steps_add_up(y, seed=None):
    done = set()
    for step in ad.steps(y, seed):
        assert all(c.step in done for c in step.received)
        if done:
            np.testing.assert_allclose(step.received[-1].total, step.gradient, rtol=1e-9, atol=1e-12)
        assert all(c.local in str(step) or c.rule.shared for c in step.contributions)
        done.add(step)


def test_every_operation_has_steps_that_add_up():
    for operation in OPERATIONS:
        for y in ad.tree.flatten(operation(*map(Tensor, operation.arguments(0))))[0]:
            if isinstance(y, ad.Node):
                assert_steps_add_up(y, np.random.default_rng(0).normal(size=y.shape))


@pytest.mark.parametrize("seed", range(15))
def test_random_programs_have_steps_that_add_up(seed):
    program = random_program(seed)
    assert_steps_add_up(np.sum(program(*map(Tensor, program.arguments()))))


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{name}(x)"
            for name, (_, count) in FUNCTIONS.items()
            if count == 1 and name[0] in "astl" and name not in ("acosh", "arccosh", "sec")
        ),
        *["x/w", "w/x", "x^w", "w^x", "2^x", "x^-3", "1/x", "-x", "w-x", "hypot(x, w)", "arctan2(x, w)", "gelu(x)"],
    ],
)
def test_a_printed_local_derivative_reads_back_as_the_slope(text):
    f, point = Expression(text).evaluate, {"x": 0.3, "w": 1.7}
    y = f({name: Value(number, name) for name, number in point.items()})
    slope = (f(point | {"x": 0.3 + 1e-6}) - f(point | {"x": 0.3 - 1e-6})) / 2e-6
    if not y.requires_grad:
        assert ad.steps(y) == []
        return
    (contribution,) = (c for c in ad.steps(y)[0].contributions if c.name == "x")
    assert contribution.local_value == pytest.approx(slope, rel=1e-8)
    # Constants are printed to four digits.
    assert Expression(contribution.local).evaluate(point | {"y": y.data}) == pytest.approx(slope, rel=5e-4)


@pytest.mark.parametrize(
    "f",
    [
        lambda A, v: A @ v,
        lambda A, v: v @ A.T,
        lambda A, v: A / v,
        lambda A, v: np.mean(A, 0),
        lambda A, v: np.var(A, 1),
        lambda A, v: ad.softmax(A),
        lambda A, v: ad.log_softmax(A, 0),
        lambda A, v: np.outer(v, v),
    ],
)
def test_a_printed_array_rule_is_the_numpy_code_for_its_contribution(f):
    rng = np.random.default_rng(0)
    A, v = Tensor(rng.normal(size=(2, 3)), "A"), Tensor(rng.normal(size=3), "v")
    y = f(A, v)
    steps = ad.steps(y, rng.normal(size=y.shape))
    for contribution in steps[0].contributions:
        scope = vars(np) | {step.name: step.node.data for step in steps} | {"g": steps[0].gradient}
        rule, *shared = contribution.local.replace("·", "*").replace("^", "**").replace("ᵀ", ".mT").split(", with ")
        exec("\n".join([*shared, f"result = {rule}"]), scope)
        np.testing.assert_allclose(scope["result"], contribution.value)


def test_saturated_logits_keep_their_gradient():
    z = Value(-1000.0)
    *_, through_p, last = ad.steps(-ad.log_probability(ad.sigmoid(z)))
    assert [c.value for c in through_p.contributions] == [last.gradient] == [-1.0]
    assert "from the logits" in str(through_p)


def test_both_logarithms_of_a_probability_reach_it():
    p = ad.sigmoid(Value(math.log(3)))
    step = next(step for step in ad.steps(ad.log_probability(p) + ad.log_complement(p)) if step.node is p)
    assert [c.value for c in step.received] == pytest.approx([-4, 4 / 3])
    assert step.contributions[0].value == pytest.approx(-0.5)


def test_a_composition_over_a_probability_is_one_step():
    @composition
    def log_odds(p):
        return ad.log_probability(p) - ad.log_complement(p)

    outer, through_p, last = ad.steps(log_odds(ad.sigmoid(Value(math.log(3)))))
    (contribution,) = outer.contributions
    assert (contribution.value, contribution.local_value) == pytest.approx((16 / 3, 16 / 3))
    assert (through_p.contributions[0].value, last.gradient) == pytest.approx((1, 1))


def test_an_unselected_branch_contributes_nothing():
    x = Tensor([-1.0, 4.0])
    with np.errstate(invalid="ignore"):
        y = np.sum(np.where(x > 0, np.sqrt(x), 0))
    assert ad.steps(y)[-1].received[0].value.tolist() == [0, 0.25]


def test_a_custom_operation_goes_by_its_own_name():
    cube = ad.custom_op(lambda x: x**3, lambda g, out, x: (3 * g * x**2,), name="cube")
    sealed = ad.custom_op(math.sin, lambda g, out, x: (g * math.cos(x),), name="multiply")
    outer, inner, _ = ad.steps(sealed(cube(Value(2.0, "x"))))
    assert (inner.formula, inner.contributions[0].local) == ("cube(x)", "3 · x^2")
    assert (outer.formula, outer.contributions[0].local_value) == ("multiply(v1)", math.cos(8))


def test_steps_use_the_numbers_of_the_forward_pass_in_any_mode():
    x = Value(3.0)
    y = np.sin(x)
    x.data = 0.0
    with ad.no_grad():
        assert ad.steps(y)[0].contributions[0].local_value == math.cos(3)


def test_the_arrays_of_steps_cannot_be_changed():
    x = Tensor([1.0, 2.0])
    with pytest.raises(ValueError, match="read-only"):
        ad.steps(np.sum(x + 1))[-1].gradient[0] = 5


def test_the_slope_agrees_with_the_contribution_where_a_formula_is_undefined():
    _, step, _ = ad.steps(3 * np.std(Value(1.0)))
    (contribution,) = step.contributions
    assert (contribution.local_value, contribution.value) == (0, 0)
    assert "nan" not in str(step)


def test_a_step_says_why_zero_times_nan_is_zero():
    x = Value(-1.0)
    with np.errstate(invalid="ignore"):
        taken, passed_over = np.sqrt(x), np.where(x > 0, np.sqrt(x), x)
    assert "branch that was not taken" in str(ad.explain(passed_over))
    assert "branch that was not taken" not in str(ad.explain(taken))
