"""`check_gradients`: `gradcheck` at the points that Hypothesis draws."""

from __future__ import annotations

import contextvars
import functools
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import Flaky, Unsatisfiable

from autodiff.checking import GradientError, UncheckableError, gradcheck
from autodiff.checking.check import CONSTANT_SUM
from autodiff.engine.primitive import Function
from autodiff.testing.counterexample import call_text

_LEAST_SHARE = 0.2  # of `max_examples`, that must be checked if any points were skipped


def check_gradients(
    f: Function,
    *strategies: object,
    order: int = 1,
    grad: Function | None = None,
    argnums: int | Sequence[int] | None = None,
    max_examples: int = 50,
    seed: int | None = 0,
) -> None:
    """Run `gradcheck` on arguments drawn from `strategies`; an argument that is no strategy is passed as it is.

    Raises one `GradientError`, at the simplest wrong point found. Points outside the function's domain are skipped,
    and `ValueError` is raised if too few remain. A seed repeats the points as long as the same modules are loaded,
    since Hypothesis also tries the numbers in their source. With `seed=None` each run draws other points.

    >>> from autodiff.testing import check_gradients, floats
    >>> check_gradients(np.abs, floats(), grad=lambda x: 1.0)
    Traceback (most recent call last):
    autodiff.checking.report.GradientError: The gradient is wrong.
    df/dx at -1.0: the gradient says 1, finite differences say -1 ...
    """
    __tracebackhide__ = True
    options: dict[str, Any] = {"order": order, "grad": grad, "argnums": argnums}
    caller = sys._getframe(1)
    search = functools.partial(_search, f, strategies, options, max_examples, seed, caller)
    if not hypothesis.currently_in_test_context():
        return search()
    with ThreadPoolExecutor(1) as thread:  # Hypothesis runs one search to a thread
        return thread.submit(contextvars.copy_context().run, search).result()


def _search(
    f: Function,
    strategies: Sequence[object],
    options: dict[str, Any],
    max_examples: int,
    seed: int | None,
    caller: FrameType,
) -> None:
    __tracebackhide__ = True
    checked, skipped, failures = [], [], []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=max_examples,
        derandomize=False,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(st.tuples(*(x if isinstance(x, st.SearchStrategy) else st.just(x) for x in strategies)))
    def search(args: tuple[object, ...]) -> None:
        try:
            checked.append(gradcheck(f, *args, **options))
        except UncheckableError as error:
            skipped.append(str(error))
            hypothesis.reject()
        except GradientError as error:
            failures.append((args, error))
            raise

    try:
        search()
    except Unsatisfiable:
        if not skipped:
            raise
    except (GradientError, Flaky):
        if not failures:
            raise
        args, error = failures[-1]  # Hypothesis ends by running the simplest one again
        text = call_text(f, args, options, {**caller.f_globals, **caller.f_locals})
        message = f"{error}\n\nTo see it again, with numpy as np and autodiff as ad:\n\n    {text}"
        raise GradientError(message, error.report, error.node, error.output) from None
    # A sum may be constant at a point by chance. If it often is, the other points are as trivial as a softmax of one.
    if sum(CONSTANT_SUM in reason for reason in skipped) > _LEAST_SHARE * max_examples:
        raise UncheckableError(f"Too few points could be checked: {CONSTANT_SUM}")
    if skipped and len(checked) < _LEAST_SHARE * max_examples:
        raise UncheckableError(
            f"Too few points could be checked: {len(checked)} of {len(checked) + len(skipped)}. "
            f"At the last of the others:\n{skipped[-1].splitlines()[0]}\n"
            "Draw from inside the function's domain, as in floats(0.1, 5) or arrays(3, floats(0.1, 5))."
        )
