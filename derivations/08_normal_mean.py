"""A normal mean under a normal prior."""

import symbayes as sb

title = "8. A normal mean under a normal prior"

model = sb.Model(
    "Normal(theta, sigma^2)", "Normal(mu, tau^2)", parameter="theta", iid="n", assume=["sigma > 0", "tau > 0"]
)

notes = [
    sb.posterior(model),
    sb.bayes_rule(model),
    sb.posterior_risk(model),
    sb.shrinkage(model),
]
