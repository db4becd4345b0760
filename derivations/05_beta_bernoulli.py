"""A proportion under a Beta prior."""

import symbayes as sb

title = "5. A proportion under a Beta prior"

model = sb.Model("Bernoulli(p)", "Beta(a, b)", parameter="p", iid="n")
uniform = sb.Model("Bernoulli(p)", "Beta(1, 1)", parameter="p", iid="n")

notes = [
    sb.posterior(model),
    sb.plot_posterior(
        model,
        values={"n": 10, "T": 8, "a": 3, "b": 5},
        caption="Eight successes in ten trials, with $a=3$ and $b=5$.",
    ),
    sb.bayes_rule(model),
    sb.shrinkage(model),
    sb.Section("Example: Laplace smoothing", 3),
    sb.bayes_rule(uniform).styled(detail="outline"),
    "A run of failures, or of successes, no longer drives the estimate to an end of the interval.",
]
