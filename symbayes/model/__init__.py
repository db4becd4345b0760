"""Samples, priors, statistics and named distributions."""
