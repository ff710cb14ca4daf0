"""Models, optimizers and graphs that release 0.1 pickled go on working."""

import pickle
from pathlib import Path

import pytest

import autodiff as ad


@pytest.fixture
def stored():
    return pickle.loads(Path(__file__).with_name("release-0.1.pickle").read_bytes())


def test_a_model_takes_the_step_that_was_due(stored):
    stored["optimizer"].step()  # the slope of bce at a logit of 0 is -1/2, and the input was 2
    assert [p.item() for p in stored["model"].parameters()] == [1, 0.5]
    stored["model"].zero_grad()
    stored["loss"].backward()
    assert [p.grad.item() for p in stored["model"].parameters()] == [-1, -0.5]


def test_graphs_keep_their_leaves_and_their_names(stored):
    stored["y"].backward()  # y = w₀ (w₀ + w₁)
    stored["square"].backward()
    assert (stored["w"].grad.tolist(), stored["a"].grad) == ([4, 1], 5)
    assert ad.text_tree(stored["y"]).startswith("y = mean(")


def test_a_probability_keeps_its_logits(stored):
    assert ad.log_probability(stored["p"]).item() == -1000
