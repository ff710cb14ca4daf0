"""The chain rule at work: a graph's backward pass as steps, as a worked explanation, and as a formula."""

from autodiff.explaining.explanation import explain
from autodiff.explaining.formulas.derivatives import formula
from autodiff.explaining.stepping import steps

__all__ = ["explain", "formula", "steps"]
