"""Numerics from the raw model. Nothing here may import the calculus that it checks."""
