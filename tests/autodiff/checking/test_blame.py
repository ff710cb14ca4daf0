"""A wrong rule is caught and named, and right rules are left in peace."""

import functools

import numpy as np
import pytest

import autodiff as ad
from autodiff.engine.graph import ordered
from autodiff.engine.primitive import PRIMITIVES, RuleByPosition
from tests.autodiff.operations import OPERATIONS, X, program
from tests.autodiff.random_programs import random_program

RULES = [
    (name, position)
    for name, primitive in PRIMITIVES.items()
    for position, rule in enumerate([True, True] if isinstance(primitive.rules, RuleByPosition) else primitive.rules)
    if rule and name != "bend" and (name, position) != ("shortcut", 1)  # those have no slope of their own
]
# These primitives arise mostly inside gradients.
INNER = [
    program("identity", PRIMITIVES["identity"], X(2)),
    program("unslice", ad.grad(lambda x: np.sum(x[1:] ** 3)), X(3)),
    program("add_rows", ad.grad(lambda x: np.sum(x[[0, 0, 2]] ** 3)), X(3)),
]


@functools.cache
def operations_by_rule():
    """For each rule, the operations that use it, those with the smallest graphs first."""
    found = {}
    for operation in [*OPERATIONS, *INNER]:
        nodes = ordered([operation(*map(ad.Tensor, operation.arguments()))])
        for node in nodes:
            for position, operand in enumerate(node.operands):
                if nodes[-1].requires_grad and getattr(operand, "requires_grad", False):
                    found.setdefault((node.primitive.name, position), []).append((len(nodes), operation))
    return {rule: [operation for _, operation in sorted(uses, key=lambda use: use[0])] for rule, uses in found.items()}


def plant(monkeypatch, name, position, factor):
    rules = PRIMITIVES[name].rules

    def planted(i, *args, **params):
        share = rules[i](*args, **params)
        return share * factor if i == position else share

    if isinstance(rules, RuleByPosition):
        monkeypatch.setattr(PRIMITIVES[name], "rules", RuleByPosition(planted))
    else:
        monkeypatch.setattr(
            PRIMITIVES[name], "rules", [r and functools.partial(planted, i) for i, r in enumerate(rules)]
        )


@pytest.mark.parametrize(("name", "position"), RULES)
def test_a_rule_that_is_off_by_a_millionth_is_caught_and_named(name, position, monkeypatch):
    operations = operations_by_rule()[name, position][:3]
    plant(monkeypatch, name, position, 1 + 1e-6)
    with pytest.raises(ad.GradientError, match=f"the rule of {name} (.* )?is") as caught:
        # At one point a rule may rightly give 0, as relu's does, and no factor changes that.
        for seed in range(3):
            for operation in operations:
                ad.gradcheck(lambda *x, f=operation: np.sin(f(*x) / 2) * 3, *operation.arguments(seed))
    assert caught.value.node.primitive is PRIMITIVES[name]
    assert caught.value.node.node in set(ordered([caught.value.output]))


@pytest.mark.parametrize(
    "operation", [op for op in OPERATIONS[::7] if all(map(np.size, [*op.arguments(), op(*op.arguments())]))], ids=repr
)
def test_right_rules_pass_at_both_orders(operation):
    report = ad.gradcheck(operation, *operation.arguments(), order=2)
    assert report.right == sum(x.size for x in operation.arguments())


@pytest.mark.parametrize("seed", range(12))
def test_random_compositions_pass_at_both_orders(seed):
    f = random_program(seed)
    assert ad.gradcheck(f, *f.arguments(), order=2).right == sum(x.size for x in f.arguments())


def test_the_second_order_blames_the_rule_that_only_the_gradient_uses(monkeypatch):
    plant(monkeypatch, "cos", 0, -1)
    assert ad.gradcheck(np.sin, 1.0).right == 1
    with pytest.raises(ad.GradientError, match="order 2 is wrong, because the rule of cos"):
        ad.gradcheck(np.sin, 1.0, order=2)


def test_a_rule_that_is_right_only_at_first_order_is_named():
    cube = ad.custom_op(lambda x: x**3, lambda g, out, x: (3 * g * x * ad.stop_gradient(x),), name="cube")
    assert ad.gradcheck(cube, 2.0).right == 1
    with pytest.raises(ad.GradientError, match="order 2 is wrong, because the rule of cube"):
        ad.gradcheck(cube, 2.0, order=2)


def test_one_wrong_node_in_a_long_chain_is_found():
    double = ad.custom_op(lambda x: 2 * x, lambda g, out, x: (g,), name="double")

    def chain(x):
        for i in range(1000):
            x = double(x) if i == 700 else x + 0.001
        return x

    with pytest.raises(ad.GradientError, match="the rule of double"):
        ad.gradcheck(chain, 1.0)


def test_a_path_that_the_graph_misses_blames_no_rule():
    with pytest.raises(ad.GradientError, match=r"\.data") as caught:
        ad.gradcheck(lambda x: x * x.data, 2.0)
    assert caught.value.node is None
    assert caught.value.output.item() == 4


@pytest.mark.parametrize("rule", [lambda g, x: np.cos(x), lambda g, x: np.abs(g) * np.cos(x)])
@pytest.mark.parametrize("x", [0.5, np.array([0.5, 1.0]), np.linspace(0, 1, 50)])
def test_a_rule_that_ignores_or_mangles_the_incoming_gradient_fails(rule, x):
    with pytest.raises(ad.GradientError, match="the rule of sine"):
        ad.gradcheck(ad.custom_op(np.sin, lambda g, out, x: (rule(g, x),), name="sine"), x)


@pytest.mark.parametrize(
    ("gradients", "words"),
    [(lambda g: (g, g), "sum it over axis=0"), (lambda g: (g.T, g.sum(0)), "shape"), (lambda g: (g,), "gradient")],
)
def test_a_rule_of_the_wrong_shape_fails(gradients, words):
    shift = ad.custom_op(np.add, lambda g, out, x, b: gradients(g), name="shift")
    with pytest.raises(ad.GradientError, match=words) as caught:
        ad.gradcheck(lambda x, b: np.sum(shift(x, b) ** 2), np.ones((4, 3)), np.ones(3))
    assert caught.value.node.primitive is shift
