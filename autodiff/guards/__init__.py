"""What a function can reach besides its arguments. A replayed graph is right only while none of that changes."""

from autodiff.guards.tracing import Guards, guarding, traced_for_all

__all__ = ["Guards", "guarding", "traced_for_all"]
