"""What the engine's tests share."""

import pytest

from autodiff.compiler import specialisation


@pytest.fixture
def traces(monkeypatch):
    """Grows by one each time that `jit` traces. A count kept by the function itself would have it traced again."""
    made, guarding = [], specialisation.guarding
    monkeypatch.setattr(specialisation, "guarding", lambda f, *others: made.append(f) or guarding(f, *others))
    return made
