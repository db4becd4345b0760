"""Learning the prior from many similar units."""

import symbayes as sb

title = "13. Empirical Bayes"

yields = [2.1, -0.4, 3.9, 1.2, 0.3, 4.6, 1.8, -1.1, 2.7, 0.9, 3.1, 1.5]
normal = sb.Model("Normal(theta, 1)", "Normal(mu, v)", parameter="theta", data=yields)
counts = sb.Model("Poisson(theta)", parameter="theta")
fit = sb.empirical_bayes(normal, method="marginal_mle", estimate=["mu", "v"], at={"x": 4.6})

notes = [
    r"""When many units each have their own $\theta_i$, drawn from one distribution $\nu$, the data show us something
    of $\nu$ itself. Empirical Bayes estimates it, or just as much of it as the Bayes rule needs, and plugs that in.""",
    sb.Section("13.1 A parametric prior", 2),
    fit,
    sb.plot_fit(fit, caption="Twelve invented units with their fitted marginal, and the fitted rule."),
    sb.Section("13.2 Earlier units, or the same ones", 2),
    """If the prior is fitted to past units and applied to a new one, we have an ordinary Bayes rule with a borrowed
    prior. In a compound problem the same units are fitted and then estimated. Each observation then counts twice, and
    the result is the Bayes rule for no fixed prior.""",
    sb.empirical_bayes(normal, method="marginal_mle", estimate=["mu", "v"], use="cross_fit", folds=3),
    sb.Section("13.3 What plugging in leaves out", 2),
    sb.empirical_bayes(normal, method="hierarchical", estimate=["mu", "v"], at={"x": 4.6}),
    sb.Section("13.4 Counts, with no model for the prior", 2),
    r"Without a family for $\nu$ we could estimate the whole distribution. Often the rule asks for less than that.",
    sb.robbins(counts),
    "The prior has dropped out, and the two marginal probabilities can be estimated by counting units.",
]
