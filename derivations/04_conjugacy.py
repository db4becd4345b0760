"""Families of priors that the data leave closed."""

import symbayes as sb

title = "4. Conjugate families"

counts = sb.Model("Geometric(p)", "Beta(a, b)", parameter="p", iid="n")

notes = [
    """A family of priors is conjugate to a model when every posterior lands back in the family. Learning from data
    then comes down to updating a few hyperparameters. To test a family, multiply and compare.""",
    sb.is_conjugate(counts),
    "The next four sections work through the pairs that one meets most often.",
]
