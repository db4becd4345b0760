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
    r"We time $n\ge2$ components to failure, and want the chance that a new one outlasts $t_0$.",
    sb.posterior(model),
    sb.Section("7.1 Plugging in", 2),
    sb.mle(model, target=survival),
    sb.Section("7.2 The best unbiased estimator", 2),
    sb.umvu(model, event="x > t0"),
    sb.Section("7.3 The Bayes rule", 2),
    sb.bayes_rule(model, target=survival),
    sb.Section("7.4 The three compared", 2),
    sb.estimators(model, target=survival),
    "Each is the exact answer to a different question, so we should not expect them to agree.",
]
