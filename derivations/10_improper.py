"""Improper priors."""

import symbayes as sb

title = "10. Improper priors"

model = sb.Model("Normal(theta, sigma^2)", "flat", parameter="theta", iid="n", assume="sigma > 0")

notes = [
    sb.bayes_rule(model),
]
