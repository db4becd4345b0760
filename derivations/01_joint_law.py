"""Prior, sampling distribution and posterior."""

import symbayes as sb

title = "1. From a risk function to a single number"

anything = sb.Model(posterior="f(theta)", parameter="theta", functions="f")
coin = sb.Model("Bernoulli(p)", "Beta(a, b)", parameter="p", iid="n")
mean, shrunk = sb.risk(coin, rule="xbar"), sb.risk(coin)

notes = [
    r"""A decision rule $\delta$ turns data into an action. When the action is a guess at some $g(\theta)$, the rule is
    an estimator and its value on the data in hand is an estimate. A frequentist judges it by its risk, the mean loss
    at each fixed $\theta$. That is a curve, and the curves of two sensible rules usually cross.""",
    f"""For a proportion $p$ under squared error, compare the sample proportion with the posterior mean of Section 5.
    Their risks are $${mean.formula}\\quad\\text{{and}}\\quad {shrunk.formula}.$$""",
    sb.plot_risks(
        {"sample proportion": mean, "posterior mean": shrunk},
        values={"n": 10, "a": 2, "b": 2},
        limits=(0, 1),
        caption="The two risks for $n=10$ and $a=b=2$. Neither estimator is better everywhere.",
    ),
    r"To choose between them we weight the values of $\theta$, by a prior $\pi$.",
    sb.general_posterior(anything),
]
