"""The finds for unspecified models, and for the linear model."""

from symbayes.methods.catalogue.method import Method

METHODS: dict[str, Method] = {}
