"""A normal mean under a normal prior."""

import symbayes as sb

title = "8. A normal mean under a normal prior"

model = sb.Model("Normal(theta, sigma^2)", "Normal(mu, tau^2)", parameter="theta", iid="n")
rule = sb.bayes_rule(model)

notes = [
    r"Here the variance $\sigma^2$ is known.",
    sb.posterior(model),
    rule,
    sb.posterior_risk(model),
    sb.shrinkage(model),
    "Precisions, the reciprocals of variances, add; and each source is trusted in proportion to its own.",
    sb.plot_sensitivity(
        {"posterior mean": rule},
        over="tau",
        limits=(0.05, 10),
        log=True,
        values={"n": 4, "xbar": 3, "sigma": 2, "mu": 0},
        caption=r"The estimate as the prior widens, for $n=4$, $\bar X=3$, $\sigma=2$ and $\mu=0$.",
    ),
]
