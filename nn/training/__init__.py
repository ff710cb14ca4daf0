"""Training: one step as a function that compiles, and `fit`, which runs epochs of such steps."""

from nn.training.fitting import fit as fit
