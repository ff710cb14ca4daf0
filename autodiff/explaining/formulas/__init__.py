"""Derivatives as SymPy expressions."""
