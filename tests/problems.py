"""Seeded problems, composed from likelihoods, reparameterisations, priors, truncations, targets and losses.

Each part has its text for symbayes and, apart from that, its own numerics from SciPy.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

INF = np.inf
RANGES = {"positive": (0, INF), "unit": (0, 1), "real": (-INF, INF), "count": (1, INF)}
SPACES = {"positive": ["theta > 0"], "unit": ["0 < theta < 1"], "real": [], "count": ["theta >= 1"]}
TYPICAL = {"positive": (0.5, 3), "unit": (0.15, 0.85), "real": (-2, 2), "count": (3, 9)}


@dataclass
class Likelihood:
    """`text` is in `{t}`, which lies in `domain`. `bounds` gives the values of t that the data allow."""

    domain: str
    text: str
    law: Callable
    assume: tuple = ()
    values: dict = field(default_factory=dict)
    whole: tuple = ()
    bounds: Callable = lambda x: (-INF, INF)


# fmt: off
LIKELIHOODS = [
    Likelihood("unit", "Bernoulli({t})", stats.bernoulli),
    Likelihood("unit", "binomial(m, x)*{t}**x*(1 - {t})**(m - x)", lambda t: stats.binom(4, t), ("0 <= x <= m",),
               {"m": 4}, ("x", "m")),
    Likelihood("unit", "Geometric({t})", lambda t: stats.nbinom(1, t)),
    Likelihood("unit", "NegativeBinomial(r, {t})", lambda t: stats.nbinom(3, t), values={"r": 3}),
    Likelihood("positive", "Poisson({t})", stats.poisson),
    Likelihood("positive", "{t}*exp(-{t}*x)", lambda t: stats.expon(scale=1 / t), ("x > 0",)),
    Likelihood("positive", "Gamma(r, {t})", lambda t: stats.gamma(2.5, scale=1 / t), values={"r": 2.5}),
    Likelihood("positive", "Normal(0, {t})", lambda t: stats.norm(0, np.sqrt(t))),
    Likelihood("positive", "Rayleigh({t})", lambda t: stats.rayleigh(scale=t)),
    Likelihood("positive", "Laplace(0, {t})", lambda t: stats.laplace(0, t)),
    Likelihood("positive", "{t}*x**({t} - 1)", lambda t: stats.beta(t, 1), ("0 < x < 1",)),
    Likelihood("positive", "Pareto(1, {t})", stats.pareto),
    Likelihood("positive", "{t}*r*x**(r - 1)*exp(-{t}*x**r)", lambda t: stats.weibull_min(1.5, scale=t ** (-1 / 1.5)),
               ("x > 0", "r > 0"), {"r": 1.5}),
    Likelihood("positive", "Uniform(0, {t})", lambda t: stats.uniform(0, t), bounds=lambda x: (max(x), INF)),
    Likelihood("positive", "Uniform(-{t}, {t})", lambda t: stats.uniform(-t, 2 * t),
               bounds=lambda x: (max(abs(x)), INF)),
    Likelihood("positive", "2*x/{t}**2*indicator(x < {t})", lambda t: stats.powerlaw(2, scale=t), ("x > 0",),
               bounds=lambda x: (max(x), INF)),
    Likelihood("positive", "Pareto({t}, r)", lambda t: stats.pareto(2, scale=t), values={"r": 2},
               bounds=lambda x: (0, min(x))),
    Likelihood("real", "Normal({t}, s**2)", lambda t: stats.norm(t, 1.5), values={"s": 1.5}),
    Likelihood("real", "LogNormal({t}, 1)", lambda t: stats.lognorm(1, scale=np.exp(np.clip(t, -600, 600)))),
    Likelihood("real", "exp({t} - x)*indicator(x > {t})", stats.expon, bounds=lambda x: (-INF, min(x))),
    Likelihood("real", "Uniform({t} - 1, {t} + 1)", lambda t: stats.uniform(t - 1, 2),
               bounds=lambda x: (max(x) - 1, min(x) + 1)),
    Likelihood("real", "Cauchy({t}, 1)", stats.cauchy),
    Likelihood("real", "Laplace({t}, 1)", stats.laplace),
    Likelihood("count", "Binomial({t}, r)", lambda t: stats.binom(t, 0.4), values={"r": 0.4}),
    Likelihood("count", "DiscreteUniform(1, {t})", lambda t: stats.randint(1, t + 1)),
]

# For each domain of t: (domain of theta, t as text, t from theta, theta from t).
REPARAMETERISATIONS = {
    "positive": [("positive", "(1/theta)", lambda h: 1 / h, lambda t: 1 / t),
                 ("positive", "(theta**2)", np.square, np.sqrt),
                 ("real", "exp(theta)", lambda h: np.exp(np.clip(h, -300, 300)), np.log),
                 ("unit", "(theta/(1 - theta))", lambda h: h / (1 - h), lambda t: 1 / (1 + 1 / t))],
    "unit": [("positive", "(theta/(1 + theta))", lambda h: h / (1 + h), lambda t: t / (1 - t)),
             ("unit", "(theta**2)", np.square, np.sqrt),
             ("unit", "(1 - theta)", lambda h: 1 - h, lambda t: 1 - t)],
    "real": [("real", "(2*theta - 1)", lambda h: 2 * h - 1, lambda t: (t + 1) / 2),
             ("positive", "log(theta)", np.log, np.exp)],
}

# (text, log density of theta, u and v, support). The hyperparameters u and v are positive; "k" marks a proper kernel
# that is not normalised and "i" an improper prior.
PRIORS = {
    "positive": [
        ("Gamma(u, v)", lambda h, u, v: stats.gamma.logpdf(h, u, scale=1 / v), None, ""),
        ("theta**(u - 1)*exp(-v*theta)", lambda h, u, v: (u - 1) * np.log(h) - v * h, None, "k"),
        ("InverseGamma(u, v)", lambda h, u, v: stats.invgamma.logpdf(h, u, scale=v), None, ""),
        ("Pareto(v, u)", lambda h, u, v: stats.pareto.logpdf(h, u, scale=v), lambda u, v: (v, INF), ""),
        ("Uniform(0, u + v + 2)", lambda h, u, v: 0 * h - np.log(u + v + 2), lambda u, v: (0, u + v + 2), ""),
        ("LogNormal(u - 1, v)", lambda h, u, v: stats.lognorm.logpdf(h, v**0.5, scale=np.exp(u - 1)), None, ""),
        ("Exponential(v)/3 + 2*Gamma(u, 1)/3",
         lambda h, u, v: np.logaddexp(np.log(v / 3) - v * h, np.log(2 / 3) + stats.gamma.logpdf(h, u)), None, ""),
        ("Lomax(u, v)", lambda h, u, v: stats.lomax.logpdf(h, u, scale=v), None, ""),
        ("1/theta", lambda h, u, v: -np.log(h), None, "i"),
        ("theta**(-u)", lambda h, u, v: -u * np.log(h), None, "i"),
        ("1", lambda h, u, v: 0 * h, None, "i"),
    ],
    "unit": [
        ("Beta(u, v)", stats.beta.logpdf, None, ""),
        ("theta**(u - 1)*(1 - theta)**(v - 1)",
         lambda h, u, v: (u - 1) * np.log(h) + (v - 1) * np.log1p(-h), None, "k"),
        ("Uniform(0, 1)", lambda h, u, v: 0 * h, None, ""),
        ("Beta(u, v)/4 + 3*Beta(2, 2)/4",
         lambda h, u, v: np.log(stats.beta.pdf(h, u, v) / 4 + 4.5 * h * (1 - h)), None, ""),
        ("1 + u*theta", lambda h, u, v: np.log(1 + u * h), None, "k"),
        ("exp(-v*theta)", lambda h, u, v: -v * h, None, "k"),
        ("1/(theta*(1 - theta))", lambda h, u, v: -np.log(h * (1 - h)), None, "i"),
    ],
    "real": [
        ("Normal(u - 2, v)", lambda h, u, v: stats.norm.logpdf(h, u - 2, v**0.5), None, ""),
        ("exp(-v*theta**2 + u*theta)", lambda h, u, v: -v * h**2 + u * h, None, "k"),
        ("Laplace(0, v)", lambda h, u, v: stats.laplace.logpdf(h, 0, v), None, ""),
        ("Uniform(-u - 2, v + 2)", lambda h, u, v: 0 * h - np.log(u + v + 4), lambda u, v: (-u - 2, v + 2), ""),
        ("Exponential(v)", lambda h, u, v: np.log(v) - v * h, lambda u, v: (0, INF), ""),
        ("Normal(0, v)/2 + Normal(u, 1)/2",
         lambda h, u, v: np.logaddexp(stats.norm.logpdf(h, 0, v**0.5), stats.norm.logpdf(h, u)) - np.log(2), None, ""),
        ("Cauchy(0, v)", lambda h, u, v: stats.cauchy.logpdf(h, 0, v), None, ""),
        ("1", lambda h, u, v: 0 * h, None, "i"),
    ],
    "count": [
        ("(u + 3)**theta/factorial(theta)", lambda h, u, v: stats.poisson.logpmf(h, u + 3), None, "k"),
        ("(v/(v + 1))**theta", lambda h, u, v: h * np.log(v / (v + 1)), None, "k"),
        ("DiscreteUniform(1, 12)", lambda h, u, v: 0 * h - np.log(12), lambda u, v: (1, 12), ""),
    ],
}

TARGETS = {
    "positive": {"1/theta": lambda h: 1 / h, "theta**2": np.square, "exp(-theta)": lambda h: np.exp(-h),
                 "log(theta)": np.log, "sqrt(theta)": np.sqrt},
    "unit": {"theta/(1 - theta)": lambda h: h / (1 - h), "theta*(1 - theta)": lambda h: h * (1 - h),
             "1/theta": lambda h: 1 / h, "theta**2": np.square, "log(theta)": np.log},
    "real": {"theta**2": np.square, "3 - 2*theta": lambda h: 3 - 2 * h, "Abs(theta)": np.abs},
    "count": {"theta**2": np.square},
}

# (loss of the target g and the action a, whether g must be positive)
LOSSES = {
    "squared": (lambda g, a: (g - a) ** 2, False),
    "absolute": (lambda g, a: np.abs(g - a), False),
    "quantile(1/4)": (lambda g, a: np.where(g >= a, (g - a) / 4, 3 * (a - g) / 4), False),
    "linex(1/2)": (lambda g, a: np.expm1((a - g) / 2) - (a - g) / 2, False),
    "relative": (lambda g, a: (a / g - 1) ** 2, True),
    "stein": (lambda g, a: a / g - np.log(a / g) - 1, True),
    "entropy": (lambda g, a: g / a - np.log(g / a) - 1, True),
    "(log(a) - log({g}))**2": (lambda g, a: np.log(a / g) ** 2, True),
    "(a - {g})**2/a": (lambda g, a: (a - g) ** 2 / a, True),
    "Abs(a - {g})/{g}": (lambda g, a: np.abs(a - g) / g, True),
}
# fmt: on
FINDS = ["bayes_rule"] * 8 + ["posterior_risk"] * 3 + ["posterior", "probability", "predictive", "marginal"]
FINDS += ["map", "map", "mle", "credible_interval"]


@dataclass
class Problem:
    """`table` is the problem file. The rest is the same problem for the numerics, as functions of theta."""

    table: dict
    domain: str
    ends: tuple
    possible: tuple
    prior_ends: tuple
    log_likelihood: Callable
    log_prior: Callable
    prior_kind: str
    density_of_next: Callable
    target: Callable
    loss: Callable
    positive_action: bool


def _short(rng, low, high):
    return round(rng.uniform(low, high), 1)


def _meet(*ranges):
    return max(low for low, _ in ranges), min(high for _, high in ranges)


def problem(seed):
    rng = random.Random(seed)
    model = rng.choice(LIKELIHOODS)
    domain, t, forward, back = model.domain, "theta", lambda h: h, lambda t: t
    if domain != "count" and rng.random() < 0.25:
        domain, t, forward, back = rng.choice(REPARAMETERISATIONS[domain])
    size, truth = rng.choice([None, 1, 2, 3, 4, 6]), rng.uniform(*TYPICAL[model.domain])
    draws = model.law(round(truth) if domain == "count" else truth).rvs(size or 1, random_state=seed)
    discrete = hasattr(model.law(1).dist, "pmf")
    data = draws if discrete else np.clip(np.round(draws, 2), -50, 50) + 0.001
    data = np.minimum(data, 0.99) if "0 < x < 1" in model.assume else data

    def log_density(x, h):
        law = model.law(forward(h))
        return law.logpmf(x) if discrete else law.logpdf(x)

    with np.errstate(all="ignore"):
        allowed = np.array(_meet(model.bounds(data), RANGES[model.domain]), dtype=float)
        possible = tuple(sorted(back(allowed))) if allowed[0] < allowed[1] else (0, 0)
    text, log_prior, support, kind = rng.choice(PRIORS[domain])
    u, v = _short(rng, 0.6, 4), _short(rng, 0.6, 3)
    values = model.values | {name: value for name, value in (("u", u), ("v", v)) if _mentions(text, name)}
    assume = [*SPACES[domain], *model.assume, *(f"{name} > 0" for name in "uv" if name in values)]
    ends = _meet(RANGES[domain], support(u, v) if support else RANGES[domain])
    if domain != "count" and rng.random() < 0.2:
        values["c"], side = _short(rng, *TYPICAL[domain]), rng.choice("<>")
        assume += [condition.replace("theta", "c") for condition in SPACES[domain]]
        text, kind = f"({text})*indicator(theta {side} c)", kind or "k"
        ends = _meet(ends, (values["c"], INF) if side == ">" else (-INF, values["c"]))
    if ends[0] >= ends[1]:
        return problem(seed + 10**6)

    find = rng.choice(FINDS)
    find = "probability" if find == "marginal" and kind == "i" else find
    ask, name, target = {"find": find}, "theta", lambda h: h
    if find in ("bayes_rule", "posterior_risk", "credible_interval") and rng.random() < 0.4:
        name, target = rng.choice(sorted(TARGETS[domain].items()))
        ask["target"] = name
    positive = domain != "real" and name != "log(theta)"
    loss = rng.choice(["squared"] * 4 + [key for key, (_, needs) in LOSSES.items() if positive or not needs])
    if find in ("bayes_rule", "posterior_risk"):
        ask["loss"] = loss.format(g=f"({name})")
        assume += ["a > 0"] * ("{g}" in loss)
    point = round(rng.uniform(*TYPICAL[domain]), 0 if domain == "count" else 2)
    new = data[0].item() if discrete else round(data[0] * 0.9 + 0.05, 3)
    ask |= {
        "posterior": {"at": {"theta": point}},
        "probability": {"event": f"theta <= {point}"},
        "predictive": {"at": {"x": new}},
        "credible_interval": {"level": 0.9},
    }.get(find, {})
    table = {
        "likelihood": model.text.format(t=t),
        "parameter": "theta",
        "prior": text,
        "assume": assume,
        "integers": [*model.whole, *["theta"] * (domain == "count")],
        "data": [round(x, 3) for x in data.tolist()],
        "values": values,
        "ask": [ask],
    } | ({"iid": "n"} if size else {})
    return Problem(
        table,
        domain,
        _meet(ends, possible),
        _meet(RANGES[domain], possible),
        ends,
        lambda h: sum(log_density(x, h) for x in table["data"]),
        lambda h: log_prior(h, u, v),
        kind,
        lambda h: np.exp(log_density(new, h)),
        target,
        *LOSSES[loss],
    )


def _mentions(text, name):
    return name in "".join(c if c.isalpha() else " " for c in text).split()
