import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, Value
from autodiff.explaining.view import View


def outline(view):
    def operands(node):
        return [view.names[x] if isinstance(x, ad.Node) else x for x in view.operands[node]]

    return [(view.names[node], view.operation(node), operands(node)) for node in view.nodes if node.primitive]


def test_a_composition_is_one_node():
    z = Tensor([1.0, 2.0])
    p = ad.softmax(z)
    assert outline(View(np.var(p))) == [("p", "softmax", ["z"]), ("y", "var", ["p"])]


def test_the_way_round_by_the_logits_is_hidden():
    z = Value(1.0)
    p = ad.sigmoid(z)
    assert outline(View(ad.log_probability(p))) == [("p", "sigmoid", ["z"]), ("y", "log_probability", ["p"])]


def test_the_copies_that_transforms_make_are_skipped():
    x = Value(1.0)
    assert outline(View(ad.value_and_grad(np.sin)(x)[0])) == [("y", "sin", ["x"])]


def test_names_are_distinct_and_leave_the_users_own_alone():
    view = View(sum(Value(1.0, label) for label in ["w", "w", "w_2", "v1", "y", " "]))
    assert list(view.names.values()) == ["w", "v2", "w_3", "v3", "w_2", "v4", "v1", "v5", "y", "v6", "x1", "f"]


def test_values_are_those_of_the_forward_pass():
    x = Value(3.0)
    y = x * x
    x.data = 7.0
    assert View(y).values[x] == 3.0


def test_a_plain_number_has_no_view():
    with pytest.raises(TypeError, match="no graph"):
        View(2.0)
