"""Kernels, the table of families, integration and optimisation."""
