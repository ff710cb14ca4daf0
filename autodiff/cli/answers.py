"""What the command line and the prompt can say about an expression."""

from __future__ import annotations

import json
import math
import re
import tempfile
import time
from collections.abc import Iterator, Sequence

import autodiff as ad
from autodiff.checking import GradientError, UncheckableError
from autodiff.cli.expressions import DEEPEST, FEWEST_DIGITS, NAME, Expression, ExpressionError, Number, Quantity
from autodiff.cli.workspace import Workspace
from autodiff.engine.primitive import Function
from autodiff.explaining.explanation import Explanation, explain

MOST_FORMULAS = 10
MOST_CHECKED_INPUTS = 20
LONGEST_SEARCH = 20  # seconds

# What a user's mistake or machine can cause. These are printed with no traceback.
EXPECTED = (ValueError, OSError, ImportError, GradientError)


class Question:
    """An expression, and the names to differentiate it by: those given, or else all its inputs."""

    def __init__(self, workspace: Workspace, expression: Expression, wrt: Sequence[str] = ()) -> None:
        self.workspace, self.expression = workspace, expression
        self.inputs = workspace.inputs_of(expression)
        self.wrt = list(wrt) or self.inputs

    def _graph(self, symbolic: bool = False) -> tuple[ad.Value, list[ad.Value]]:
        result, nodes = self.workspace.graph(self.expression, symbolic)
        variables = {name: x for name, x in nodes.items() if isinstance(x, ad.Value)}
        for name in self.wrt:
            if name not in variables:
                choices = f"Choose among {', '.join(nodes):.200}." if nodes else "Use a variable, as in x^2."
                raise ExpressionError(f"The expression has no variable {name!r:.40}. {choices}")
        return result, [variables[name] for name in self.wrt]

    def explanation(self) -> Explanation:
        result, wrt = self._graph()
        return explain(result, wrt)

    def derivation(self) -> Iterator[str]:
        """The steps, unless no input has a value, and then the formulas, which are slower to come."""
        if self.inputs and not self.workspace.inputs.keys() & {*self.inputs, *self.wrt}:
            yield from self.formulas()
            yield f"For the steps, give a value to {', '.join(self.inputs):.200}."
            return
        yield str(self.explanation())
        try:
            formulas = [f"  {formula}" for formula in self.formulas()]
        except ValueError as error:
            formulas = [f"  {str(error).splitlines()[0]}"]
        yield from ["\nAs formulas", *formulas] if formulas else []

    def as_json(self) -> str:
        """JSON has no numbers for inf and nan, so they appear as the strings that `float` reads."""
        result, wrt = self._graph()
        gradients = {name: _json_number(float(g or 0)) for name, g in zip(self.wrt, ad.gradients(result, wrt))}
        return json.dumps({"value": _json_number(result.value), "gradients": gradients})

    def formulas(self) -> Iterator[str]:
        if len(self.wrt) > MOST_FORMULAS:
            raise ad.LimitError(f"Formulas are written for at most {MOST_FORMULAS} variables at once. Choose some.")
        result, wrt = self._graph(symbolic=True)
        for name, x in zip(self.wrt, wrt):
            yield f"∂{result.label or 'f'}/∂{name} = {_as_typed(ad.formula(result, x))}"

    def repeated_derivative(self) -> str:
        """The formula for the derivative by each of the names in turn."""
        return _as_typed(ad.formula(*self._graph(symbolic=True)))

    def picture(self, path: str | None) -> str:
        result, _ = self._graph()
        if result.requires_grad:
            result.backward()
        if path is None:
            return str(ad.text_tree(result, depth=DEEPEST))
        ad.draw(result, path)
        return f"Wrote {path}"

    def check(self, answers: Sequence[str], search: bool) -> str:
        """Compare the derivatives with finite differences; the user's `answers` take the place of the engine's."""
        names = self.inputs
        if not names:
            raise ExpressionError("A constant has no derivative to check. Use a variable, as in x^2.")
        if len(names) > MOST_CHECKED_INPUTS:
            raise ad.LimitError(f"check takes at most {MOST_CHECKED_INPUTS} variables. Use ad.gradcheck for more.")
        claims = self._claims(answers)

        def f(*point: Quantity) -> Quantity:
            return self.workspace.evaluate(self.expression, dict(zip(names, point)))

        def gradient(*point: float) -> float | tuple[float, ...]:
            slopes = dict(zip(names, ad.grad(f, range(len(names)))(*point)))
            values = dict(zip(names, point))
            exact = self._stated(values)
            for x, claim in claims.items():
                claimed, leeway = self._rounded(claim, values, exact)
                # A right answer in fewer digits stands for the whole of them, and those are what is checked.
                slopes[x] = slopes[x] if abs(claimed - slopes[x]) < min(leeway, abs(slopes[x]) / 100) else claimed
            return tuple(slopes.values()) if len(names) > 1 else slopes[names[0]]

        # The checker would report a name with no value as a failure of the function.
        for expression in (self.expression, *claims.values()):
            self.workspace.evaluate(expression, dict.fromkeys(names, 1.0) if search else self.workspace.inputs)
        grad, subject = (gradient, "Your answer") if claims else (None, "The gradient")
        point = _first_wrong_point(f, grad, len(names)) if search else [self.workspace.inputs[x] for x in names]
        if point is None:
            return f"{subject} agrees with finite differences at every point tried."
        place = " ".join(f"{name}={number:.12g}" for name, number in zip(names, point))
        try:
            report = ad.gradcheck(f, *map(ad.Value, point, names), grad=grad)
        except GradientError as error:
            # The checker's guesses at the slip are meant for backward passes, and mislead at a single point.
            wrong = [m for m in error.report.mismatches if m.argument in claims]
            typed = [f"df/d{m.argument}: you say {m.comparison}." for m in wrong]
            if any(math.isclose(m.claimed, m.measured, rel_tol=0.05) for m in wrong):
                typed.append(f"A rounded number needs {FEWEST_DIGITS} significant digits or more, all of them right.")
            details = typed or str(error).splitlines()[1:]
            raise GradientError("\n".join([f"{subject} is wrong at {place}.", *details])) from None
        return f"{subject} agrees with finite differences at {place}.\n{report}"

    def _stated(self, values: dict[str, float]) -> set[float]:
        """The numbers of the question and its point. In an answer these are exact."""
        stated = {abs(number) for number in values.values()}

        def noted(typed: float) -> float:
            stated.add(typed)
            return float(typed)

        self.workspace.evaluate(self.expression, values, noted)
        return stated

    def _rounded(self, claim: Expression, values: dict[str, float], exact: set[float]) -> tuple[float, float]:
        """An answer's value, and how far off it may be because its numbers are rounded to three digits or more."""
        if re.fullmatch(r"[-+−]?\s*[\d.]+([eE][-+]?\d+)?", claim.text):
            return float(self.workspace.evaluate(claim, values)), Number(claim.text.lstrip("-+− ")).leeway
        rounded: dict[ad.Value, float] = {}

        def number(typed: float) -> Quantity:
            if not isinstance(typed, Number) or typed.is_whole or typed in exact:
                return float(typed)
            rounded[node := ad.Value(float(typed))] = typed.leeway
            return node

        result = self.workspace.evaluate(claim, values, number)
        slopes = ad.gradients(result, list(rounded)) if isinstance(result, ad.Node) else []
        leeway = sum(abs(float(slope or 0)) * half for slope, half in zip(slopes, rounded.values()))
        return float(ad.value_of(result)), leeway

    def _claims(self, answers: Sequence[str]) -> dict[str, Expression]:
        """Answers such as `df/dx = y`, `x = y` or `x: y`; with one input, also `2*x` or `f'(x) = 2*x`."""
        claims = {}
        for answer in answers:
            answer = re.sub(rf"^\s*{NAME}['′’](\({NAME}\))?\s*=", "", answer)
            found = re.match(rf"\s*(?:[d∂]\w*/[d∂])?({NAME})\s*[:=]", answer)
            name = found[1] if found else self.inputs[0] if len(self.inputs) == 1 else None
            if name is None or name not in self.inputs or name in claims:
                raise ExpressionError(
                    f"Cannot tell which derivative {answer.strip()!r:.60} is.\n"
                    f'Answer once for each of {", ".join(self.inputs):.200}, as in "df/d{self.inputs[0]} = ...".'
                )
            claims[name] = Expression(answer[found.end() :] if found else answer)
        return claims


class _OutOfTime(BaseException):
    """Hypothesis would take an ordinary exception for a counterexample."""


def _first_wrong_point(f: Function, grad: Function | None, count: int) -> Sequence[float] | None:
    from hypothesis.configuration import set_hypothesis_home_dir  # slow to import

    from autodiff.testing import check_gradients, floats

    drawn: list[float] = []
    deadline = time.monotonic() + LONGEST_SEARCH

    def noted(number: float) -> float:
        if time.monotonic() > deadline:
            raise _OutOfTime
        drawn.append(number)
        return number

    try:
        with tempfile.TemporaryDirectory() as folder:
            set_hypothesis_home_dir(folder)  # or its cache is left in the user's folder
            check_gradients(f, *[floats().map(noted)] * count, grad=grad)
    except GradientError:
        return drawn[-count:]  # the search ends on the simplest point that fails
    except _OutOfTime:
        raise ad.LimitError(f"The search took over {LONGEST_SEARCH} seconds. Give one point, as in --at x=2.") from None
    except UncheckableError:
        raise UncheckableError(
            "Nothing was checked: the expression is undefined at most of the points tried.\n"
            "Give a point where it is defined, as in --at x=2."
        ) from None
    finally:
        set_hypothesis_home_dir(None)
    return None


def _json_number(number: float) -> float | str:
    return float(number) if math.isfinite(number) else json.dumps(float(number))


def _as_typed(formula: object) -> str:
    return str(formula).replace("**", "^")
