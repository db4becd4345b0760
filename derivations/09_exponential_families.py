"""The conjugate prior of any exponential family."""

import symbayes as sb

title = "9. Conjugate priors for exponential families"

family = sb.Model("exp(eta*t - A(eta))*K(t)", parameter="eta", observation="t", iid="n", functions=["A", "K"])

notes = [
    "The conjugate pairs above are one pair in disguise.",
    sb.conjugate_prior(family, vector=True),
]
