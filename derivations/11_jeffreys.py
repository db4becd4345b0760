"""Priors that come from the model alone."""

import symbayes as sb

title = "11. Jeffreys and reference priors"

coin = sb.Model("Bernoulli(p)", "jeffreys", parameter="p", iid="n", let={"phi": "log(p/(1 - p))"})
location = sb.Model("f(x - theta)", parameter="theta", functions="f")
scale = sb.Model("f(x/sigma)/sigma", parameter="sigma", functions="f", assume="sigma > 0")
normal = sb.Model("Normal(mu, sigma^2)", parameter=["mu", "sigma"])

notes = [
    """A prior that is flat in one parameter is curved in another, so flatness cannot stand for ignorance. Jeffreys'
    rule gives the same distribution whichever parameter we write the model in.""",
    sb.Section("11.1 A proportion", 2),
    sb.jeffreys(coin),
    sb.posterior(coin),
    sb.jeffreys(coin, target="phi"),
    sb.Section("11.2 Location families", 2),
    sb.jeffreys(location),
    sb.Section("11.3 Scale families", 2),
    sb.jeffreys(scale),
    sb.Section("11.4 Several parameters", 2),
    sb.jeffreys(normal),
    sb.Section("11.5 Reference priors", 2),
    "A reference prior lets the data add the most information, about one parameter at a time.",
    sb.reference_prior(normal, order=["mu", "sigma"]),
    "No such recipe promises a proper posterior or a small risk. Both remain to be checked.",
]
