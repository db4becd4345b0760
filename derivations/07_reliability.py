"""One target, estimated by three principles."""

import symbayes as sb

title = "7. Reliability, estimated by three principles"

model = sb.Model(
    "theta*exp(-theta*x)",
    "Gamma(beta, alpha)",
    parameter="theta",
    iid="n",
    assume=["x > 0", "theta > 0", "t0 > 0", "n >= 2"],
    style=sb.Style(order=["n", "beta"]),
)
survival = "exp(-theta*t0)"

notes = [
    sb.posterior(model),
    sb.mle(model, target=survival),
    sb.bayes_rule(model, target=survival),
]
