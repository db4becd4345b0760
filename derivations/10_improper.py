"""Improper priors and generalized Bayes rules."""

import symbayes as sb

title = "10. Improper priors"

model = sb.Model("Normal(theta, sigma^2)", "flat", parameter="theta", iid="n")

notes = [
    sb.Section("10.1 Generalized Bayes rules", 2),
    """A prior with infinite total mass is called improper. Bayes' formula still gives a distribution whenever the
    marginal is finite, and a rule that minimises the expected loss under it is called generalized Bayes.""",
    sb.Section("10.2 A flat prior for a normal mean", 2),
    sb.bayes_rule(model),
    sb.Section("10.3 No proper prior gives the sample mean", 2),
    sb.is_bayes(model, rule="xbar"),
]
