"""Priors that favour zero, under a normal likelihood: penalties in the linear model, and the spike and slab."""
