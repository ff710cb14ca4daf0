"""`backprop_step`, and the sheet that it returns."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import autodiff as ad
from autodiff.files import File
from autodiff.typesetting.blocks import Block, Figure
from autodiff.typesetting.documents import Latex, Markdown, PlainText
from nn.choices import amount, count, named
from nn.losses import LOSSES, check_probabilities, loss_function
from nn.mlp import MLP, Layer, check_standard, check_width
from nn.protocols import Floats
from nn.worked import wording
from nn.worked.calculation import Problem, Solution, numbered, solve
from nn.worked.diagram import diagram
from nn.worked.symbols import LatexSymbols, Symbols

MAX_WEIGHTS = 1000
MAX_STEPS = 100_000
MAX_WEIGHT_CHANGES = 20_000  # that are written out in full


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Sheet:
    """A question on backpropagation with its worked solution. `str` gives plain text, and a notebook typesets it.

    >>> sheet = nn.backprop_step(nn.MLP([1, 1], bias=False, init="zeros"), [1.0], [2.0], lr=0.5, steps=2)
    >>> sheet.outputs.ravel().tolist(), sheet.errors.tolist()
    ([0.0, 1.0, 1.5], [2.0, 0.5, 0.125])
    >>> "Solution" in str(sheet), "Solution" in str(sheet.question())
    (True, False)
    """

    problem: Problem
    solution: Solution
    worked: int
    answers: bool = True

    @property
    def outputs(self) -> Floats:
        """The network's outputs after 0, 1, 2, ... steps, one row each."""
        return self.solution.outputs

    @property
    def errors(self) -> Floats:
        """E after 0, 1, 2, ... steps."""
        return self.solution.errors

    def question(self) -> Sheet:
        """The same sheet, with no answers in its text or its picture."""
        return dataclasses.replace(self, answers=False)

    def markdown(self, picture: File | None = None) -> str:
        """Markdown with mathematics between dollar signs. `picture` is a file from `draw`, to be shown in it."""
        return Markdown(LatexSymbols()).document(self._blocks(picture))

    def latex(self, standalone: bool = False, picture: File | None = None) -> str:
        """A passage for a document with amsmath (and graphicx, for a `picture`), or if `standalone` a whole one."""
        return Latex(LatexSymbols()).document(self._blocks(picture), standalone)

    def draw(self, path: File | None = None) -> ad.Picture:
        """The network diagram of the first step, as an `ad.Picture`. It is also written to `path`, if there is one."""
        picture = diagram(self.problem, self.solution, self.answers)
        if path is not None:
            picture.write(path)
        return picture

    def numbers(self) -> dict[str, Any]:
        """The solution's numbers by name, unrounded and ready for JSON."""
        passes = self.solution.passes
        steps = [
            {
                "units": {u.name: {"net": u.net, "output": u.output, "delta": u.delta} for u in before.units.values()},
                "error": before.error,
                "weights": {
                    w.name: {"before": w.value, "gradient": w.gradient, "change": w.change or 0.0, "after": new.value}
                    for w, new in zip(before.weights.values(), after.weights.values())
                },
            }
            for before, after in itertools.pairwise(passes[step] for step in range(self.worked + 1))
        ]
        weights = {name: weight.value for name, weight in passes[self.problem.steps].weights.items()}
        return {"steps": steps, "outputs": self.outputs.tolist(), "errors": self.errors.tolist(), "weights": weights}

    def _blocks(self, picture: File | None = None) -> list[Block]:
        blocks = list(wording.question(self.problem, self.solution.passes[0]))
        figure = [] if picture is None else [Figure("The network", Path(picture).as_posix())]
        if not self.answers:
            return [*blocks[:2], *figure, *blocks[2:]]
        heading, *rest = wording.solution(self.problem, self.solution, self.worked)
        return [*blocks, heading, *figure, *rest]

    def __repr__(self) -> str:
        return PlainText(Symbols()).document(self._blocks())

    def _repr_markdown_(self) -> str:
        return self.markdown()


def backprop_step(
    model: MLP,
    x: ArrayLike,
    target: ArrayLike,
    lr: float = 1.0,
    steps: int = 1,
    *,
    loss: str = "sse",
    fixed_biases: bool = False,
    worked: int | None = None,
) -> Sheet:
    """Work through `steps` of backpropagation on one sample, as a textbook would. `model` is left as it is.

    `loss` is "sse", or "bce" for sigmoid outputs, or "cross_entropy" for softmax. The first `worked` steps are written
    out in full and the rest are tabulated; by default that is all of up to three steps, else only the first.

    >>> model = nn.MLP([2, 2, 1], activation="sigmoid", output="sigmoid", bias=False)
    >>> model.layers[0].weight.data = [[0.2, 0.3], [0.2, 0.3]]
    >>> model.layers[1].weight.data = [[0.3], [0.9]]
    >>> print(nn.backprop_step(model, [0.35, 0.7], 0.5))
    Question
    ...
    E has fallen from 0.01362 to 0.01273.
    """
    if not isinstance(model, MLP):
        raise TypeError(f"backprop_step got a {type(model).__name__}. Pass an nn.MLP.")
    check_standard(model, "A worked solution follows the textbook's forward pass", "Use ad.explain on its loss.")
    steps = count("steps", steps)
    worked = (steps if steps <= 3 else 1) if worked is None else min(count("worked", worked, least=0), steps)
    check_size(sum(p.size for p in model.parameters()), steps, worked)
    x, target = _one_sample("input", x), _one_sample("target", target)
    check_width(x.shape, model.sizes[0])
    if len(target) != model.sizes[-1]:
        raise ad.ShapeError(
            f"This network has {model.sizes[-1]} outputs, but got {len(target)} targets. Pass one target per output."
        )
    if not all(np.isfinite(p.value).all() for p in model.parameters()):
        raise ValueError("The network has a weight that is inf or nan. Give it finite ones.")
    _check_loss(loss, model, target)
    problem = Problem(numbered("x", x), numbered("t", target), loss, amount("lr", lr), fixed_biases, steps)
    copies = [
        Layer(layer.weight.tolist(), None if layer.bias is None else layer.bias.tolist(), layer.activation, dtype=float)
        for layer in model.layers
    ]
    return Sheet(problem, solve(problem, copies, worked), worked)


def check_size(weights: int, steps: int = 1, worked: int = 1) -> None:
    if weights > MAX_WEIGHTS or steps > MAX_STEPS:
        raise ad.LimitError(
            f"A worked solution takes up to {MAX_WEIGHTS:,} weights and {MAX_STEPS:,} steps, and this has {weights:,} "
            f"and {steps:,}. Choose fewer, or train with nn.fit."
        )
    if weights * worked > MAX_WEIGHT_CHANGES:
        most = MAX_WEIGHT_CHANGES // weights
        raise ad.LimitError(f"{worked:,} steps are too many to write out. Work {most:,} or fewer in full.")


def _one_sample(name: str, given: ArrayLike) -> Floats:
    numbers = np.asarray(ad.peek(ad.as_data(given)), float)
    if numbers.ndim > 1 and numbers.size != numbers.shape[-1]:
        raise ad.ShapeError(f"The {name} has shape {numbers.shape}. Pass one sample, as a flat list.")
    if not np.isfinite(numbers).all():
        raise ValueError(f"The {name} is {numbers.tolist()}. Pass finite numbers.")
    return numbers.ravel()


def _check_loss(loss: str, model: MLP, target: Floats) -> None:
    suited = named("loss for a worked solution", loss, {"sse": None, "bce": "sigmoid", "cross_entropy": "softmax"})
    if suited is None:
        return
    if model.output != suited:
        raise ValueError(f"A worked solution with {loss} needs {suited} outputs. Choose those, or the loss sse.")
    check_probabilities(loss, target)
    if loss_function(loss, model) is LOSSES["cross_entropy"] and abs(target.sum() - 1) > 1e-9:
        raise ValueError(f"The targets add up to {target.sum():g}. Pass a 1 for the right class and 0 for the others.")
