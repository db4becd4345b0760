"""The public face: a model, one function for each ask, and results that print themselves."""
