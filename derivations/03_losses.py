"""What each loss makes of a posterior."""

import symbayes as sb

title = "3. The Bayes rule for each loss"

anything = sb.Model(posterior="f(theta)", parameter="theta", functions=["f", "g", "w"])
discrete = sb.Model(posterior="f(theta)", parameter="theta", functions="f", integers="theta")
gamma = sb.Model(posterior="Gamma(k, r)", parameter="theta")

notes = [
    r"Throughout, the target is $g(\theta)$ and the action $a$ is a real number.",
    sb.Section("3.1 Squared error", 2),
    sb.general_rule(anything, loss="squared", target="g(theta)"),
    sb.Section("3.2 Weighted squared error", 2),
    sb.general_rule(anything, loss="weighted(w(theta))", target="g(theta)"),
    sb.Section("Example: one posterior, two losses", 3),
    "The second parameter of a Gamma distribution is its rate, here and below.",
    sb.bayes_rule(gamma, loss="relative"),
    sb.bayes_rule(gamma, loss="squared"),
    "The posterior is the same both times. The two answers differ only because the errors are priced differently.",
    sb.Section("3.3 Absolute error", 2),
    sb.general_rule(anything, loss="absolute", target="g(theta)"),
    sb.Section("3.4 Hit or miss", 2),
    "When the parameter is discrete, we may charge the same for every wrong answer.",
    sb.general_rule(discrete, loss="zero_one"),
    "A continuous parameter is never hit exactly, so there we allow a tolerance.",
    sb.general_rule(anything, loss="interval(c)", target="g(theta)"),
    "As the tolerance shrinks, the best interval closes in on a peak of the posterior density, the MAP estimate.",
]
