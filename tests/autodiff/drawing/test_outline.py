"""The text tree."""

import numpy as np
import pytest

import autodiff as ad
from autodiff import Tensor, Value


def test_a_tree_lists_operands_in_order_with_slopes_and_gradients():
    a, b = Value(2.0), Value(-3.0)
    y = a * b - a
    y.backward()
    assert ad.text_tree(y).splitlines() == [
        "y = v1 - a = -8   grad 1",
        "├─ ×1  v1 = a · b = -6   grad 1",
        "│  ├─ ×(-3)  a = 2   grad -4",
        "│  └─ ×2  b = -3   grad 2",
        "└─ ×(-1)  a, as above",
    ]


def test_before_backward_there_are_only_values_and_shapes():
    x = Tensor(np.ones((2, 3)))
    y = x.sum()
    assert ad.text_tree(y) == "y = sum(x) = 6\n└─ x   shape (2, 3)"


def test_the_tree_grows_with_the_nodes_and_not_the_paths():
    y = Value(1.0)
    for _ in range(50):
        y = y + y
    assert len(ad.text_tree(y, depth=100).splitlines()) == 101


def test_a_deep_graph_is_cut_and_the_rest_counted():
    y = Value(1.0)
    for _ in range(4999):
        y = y + 1
    assert len(ad.text_tree(y).splitlines()) < 60
    assert "hides 4,997 nodes of 5,000" in ad.text_tree(y, depth=2)
    with pytest.raises(ad.LimitError, match="smaller depth"):
        ad.text_tree(y, depth=5000)


def test_a_label_cannot_control_the_terminal():
    assert ad.text_tree(Value(1.0, label="a\n\x1b[2J")).isprintable()


def test_a_bad_depth_is_refused():
    with pytest.raises(ValueError, match="number of levels"):
        ad.text_tree(Value(1.0), depth=-1)


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_gradients_that_are_filled_in_by_hand_show_as_far_as_they_go(kind):
    a, b = kind(2.0), kind(-3.0)
    L = (c := a * b) + 10
    assert L.grad == 0 and "grad" not in ad.text_tree(L)
    L.grad = 1.0
    assert ad.text_tree(L).count("grad") == 1
    c.grad = 7.0
    assert [line.partition("grad ")[2] for line in ad.text_tree(L).splitlines()] == ["1", "7", "", ""]
    assert "grad 7" in ad.draw(L).source and "×" not in ad.text_tree(L)
    L.backward()
    assert [line.partition("grad ")[2] for line in ad.text_tree(L).splitlines()] == ["1", "1", "-3", "2"]
