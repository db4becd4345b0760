"""Symbolic Bayesian derivations, verified and typeset as lecture notes."""
