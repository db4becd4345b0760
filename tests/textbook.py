# ruff: noqa: E501
"""Standard results on risk and unbiasedness, each as a model, an ask and the formula that the textbooks give.

A formula is evaluated at the model's data and at `NUMBERS`. A word in capitals is the cause of a refusal.
"""

import math
import re

import sympy as sp

import symbayes as sb

NUMBERS = {"theta": "7/10", "p": "3/10", "mu": "-2/5", "v": "17/10", "s": "3/2", "tau": "6/5", "alpha": "7/2", "beta": "9/4",
           "c": "4/5", "k": "5/2", "m": 7, "r": 3, "b": "1/3", "t0": "11/10", "nu": "3/5", "N": 9}  # fmt: skip
REALS, POSITIVES, COUNTS = [1.9, -0.4, 2.7, 0.6, 1.1], [0.8, 2.3, 0.9, 1.7, 1.4], [2, 0, 3, 1, 4]
UNIT = [0.3, 0.8, 0.55, 0.2, 0.65]


def iid(likelihood, data, parameter="theta", **keys):
    return {"likelihood": likelihood, "parameter": parameter, "iid": "n", "data": data, **keys}


def one(likelihood, datum, parameter="theta", **keys):
    return {"likelihood": likelihood, "parameter": parameter, "data": [datum], **keys}


SPREAD = {"S": "sum((x - mean(x))**2)"}
BERNOULLI = iid("Bernoulli(p)", [1, 0, 0, 1, 1], "p", prior="Beta(alpha, beta)")
BINOMIAL = one("Binomial(m, p)", 3, "p", prior="Beta(alpha, beta)")
POISSON = iid("Poisson(theta)", COUNTS, prior="Gamma(alpha, beta)")
GEOMETRIC = iid("Geometric(p)", COUNTS, "p", prior="Beta(alpha, beta)")
RATE = iid("Exponential(theta)", POSITIVES, prior="Gamma(alpha, beta)", assume=["t0 > 0"])
SCALE = iid(
    "exp(-x/theta)/theta", POSITIVES, prior="InverseGamma(alpha, beta)", assume=["x > 0", "theta > 0", "t0 > 0"]
)
GAMMA = iid("Gamma(k, theta)", POSITIVES, prior="Gamma(alpha, beta)")
MEAN = iid("Normal(theta, s**2)", REALS, prior="Normal(mu, tau**2)", assume=["s > 0", "tau > 0"])
UNIT_MEAN = one("Normal(theta, 1)", 1.3, prior="Normal(0, tau**2)", assume=["tau > 0"])
VARIANCE = iid("Normal(0, v)", REALS, "v", prior="InverseGamma(alpha, beta)")
NORMAL = iid("Normal(mu, v)", REALS, ["mu", "v"], let=SPREAD)
UNIFORM = iid("Uniform(0, theta)", POSITIVES, prior="Pareto(b, alpha)", assume=["t0 > 0"])
INTERVAL = iid("Uniform(mu, theta)", POSITIVES, ["mu", "theta"])
SHIFTED = iid("exp(-(x - mu)/theta)/theta", POSITIVES, ["mu", "theta"], assume=["x >= mu", "theta > 0"])
THRESHOLD = iid("exp(theta - x)", POSITIVES, assume=["x >= theta"])
POWER = iid("theta*x**(theta - 1)", UNIT, prior="Gamma(alpha, beta)", assume=["0 < x < 1", "theta > 0"])
SERIAL = iid("DiscreteUniform(1, N)", [4, 1, 7, 2, 5], "N", integers=["N"])
EXPOSURE = iid(
    "Poisson(theta*e)", {"x": COUNTS, "e": POSITIVES}, covariates=["e"], prior="Gamma(alpha, beta)", assume=["e > 0"]
)
LINE = iid(
    "Normal(mu + theta*e, s**2)", {"x": REALS, "e": POSITIVES}, ["mu", "theta"], covariates=["e"], assume=["s > 0"]
)
GENOTYPES = iid(
    "Piecewise((theta**2, Eq(x, 0)), (2*theta*(1 - theta), Eq(x, 1)), ((1 - theta)**2, True))",
    [0, 1, 2, 1, 2],
    integers=["x"],
    assume=["0 <= x <= 2", "0 < theta < 1"],
)


def two(first, second, parameter, data=(REALS, [0.3, 1.2, -0.7, 2.2]), **keys):
    samples = [
        {"likelihood": first, "observation": "x", "iid": "n", "data": data[0]},
        {"likelihood": second, "observation": "y", "iid": "l", "data": data[1]},
    ]
    return {"sample": samples, "parameter": parameter, **keys}


def statistics(keys):
    first, *more = keys.get("sample", [keys])
    data = first["data"]
    x, e = (data["x"], data["e"]) if isinstance(data, dict) else (data, data)
    n, mean, y = len(x), sum(x) / len(x), more[0]["data"] if more else [0]
    return {
        "n": n, "x": x[0], "T": sum(x), "xbar": mean, "M": max(x), "L": min(x), "Q": sum(t**2 for t in x),
        "S": sum((t - mean) ** 2 for t in x), "W": sum(math.log(t) for t in x if t > 0), "A": sum(map(abs, x)),
        "E": sum(e), "EE": sum(t**2 for t in e), "EX": sum(s * t for s, t in zip(e, x)),
        "l": len(y), "ybar": sum(y) / len(y), "SY": sum((t - sum(y) / len(y)) ** 2 for t in y),
    }  # fmt: skip


def solved(keys, find, ask, verify=True):
    """The result, with a number for each symbol that the problem uses and the ask does not choose."""
    ask = dict(ask)
    chosen, numbers = ask.pop("free", "").split(), NUMBERS | ask.pop("numbers", {})
    words = set(re.findall(r"\w+", " ".join(map(str, [*keys.values(), *ask.values()]))))
    parameters = keys["parameter"] if isinstance(keys["parameter"], list) else [keys["parameter"]]
    values = {name: numbers[name] for name in numbers if name in words and name not in (*parameters, *chosen)}
    model = sb.Model(**keys, values=values)
    try:
        return model.ask(find, **ask, at={name: numbers[name] for name in parameters}, time_limit=120, verify=verify)
    except sb.Refusal as refusal:
        return refusal.derivation


def number(formula, keys, ask):
    names = {name: sp.S(value) for name, value in (NUMBERS | ask.get("numbers", {}) | statistics(keys)).items()}
    found = sp.sympify(formula, locals={**names, "Phi": lambda z: sp.erfc(-z / sp.sqrt(2)) / 2})
    return [float(part) for part in found] if isinstance(found, tuple | sp.Tuple) else float(found.doit())


FREE = {"free": "alpha beta mu tau b"}
# fmt: off
RISKS = [
    (BERNOULLI, "risk", {}, "(n*p*(1 - p) + (alpha - (alpha + beta)*p)**2)/(alpha + beta + n)**2"),
    (BERNOULLI, "bayes_risk", {"rule": "xbar"}, "alpha*beta/((alpha + beta)*(alpha + beta + 1)*n)"),
    (BERNOULLI, "bayes_risk", {"loss": "(a - p)**2/(p*(1 - p))"}, "1/(alpha + beta + n - 2)"),
    (BERNOULLI, "bias", {"rule": "xbar*(1 - xbar)", "target": "p*(1 - p)"}, "-p*(1 - p)/n"),
    (BERNOULLI, "risk", {"rule": "1/2"}, "(p - 1/2)**2"),
    (BERNOULLI, "bias", {"rule": "1/(T + 1)", "target": "1/((n + 1)*p)"}, "-(1 - p)**(n + 1)/((n + 1)*p)"),
    (BINOMIAL | {"prior": "Uniform(0, 1)"}, "risk", {"loss": "(a - p)**2/(p*(1 - p))"}, "1/m"),
    (BINOMIAL | {"prior": "Uniform(0, 1)"}, "bayes_risk", {}, "1/(6*(m + 2))"),
    (BINOMIAL | {"prior": "jeffreys"}, "risk", {}, "(m*p*(1 - p) + (1/2 - p)**2)/(m + 1)**2"),
    (POISSON, "bayes_risk", {}, "alpha/(beta*(beta + n))"),
    (POISSON, "bayes_risk", {"rule": "xbar"}, "alpha/(beta*n)"),
    (POISSON, "risk", {"estimator": "umvu", "target": "exp(-theta)"}, "exp(-2*theta)*(exp(theta/n) - 1)"),
    (POISSON, "bias", {"estimator": "mle", "target": "exp(-theta)"}, "exp(n*theta*(exp(-1/n) - 1)) - exp(-theta)"),
    (POISSON, "variance", {"rule": "sum((x - mean(x))**2)/(n - 1)"}, "theta/n + 2*theta**2/(n - 1)"),
    (POISSON, "risk", {"rule": "xbar", "loss": "linex(c)"}, "exp(n*theta*(exp(c/n) - 1) - c*theta) - 1"),
    (POISSON, "risk", {"loss": "(a - theta)**2/theta", "numbers": {"alpha": 1}}, "(n + beta**2*theta)/(n + beta)**2"),
    (POISSON, "risk", {"rule": "xbar", "loss": "stein"}, "INFINITE_RISK"),
    (POISSON | {"prior": "1/theta"}, "bayes_risk", {}, "IMPROPER_PRIOR"),
    (GEOMETRIC, "risk", {"rule": "xbar + 1", "target": "1/p"}, "(1 - p)/(n*p**2)"),
    (RATE, "risk", {"estimator": "mle"}, "(n + 2)*theta**2/((n - 1)*(n - 2))"),
    (RATE, "variance", {"estimator": "umvu"}, "theta**2/(n - 2)"),
    (RATE | {"data": [0.8, 2.3]}, "risk", {"rule": "1/xbar"}, "INFINITE_RISK"),
    (RATE, "bayes_risk", {}, "alpha*(alpha + 1)/(beta**2*(alpha + n + 1))"),
    (RATE, "bayes_risk", {"target": "1/theta"}, "beta**2/((alpha - 1)*(alpha - 2)*(alpha + n - 1))"),
    (RATE, "bayes_risk", {"target": "1/theta", "numbers": {"alpha": "3/2"}}, "INFINITE_RISK"),
    (RATE, "bayes_risk", {"loss": "relative"}, "1/(alpha + n - 1)"),
    (RATE, "bayes_risk", {"loss": "stein"}, "polygamma(0, alpha + n) - log(alpha + n - 1)"),
    (RATE, "bayes_risk", {"target": "log(theta)"}, "polygamma(1, alpha + n)"),
    (RATE, "risk", {"rule": "n*min(x)", "target": "1/theta"}, "1/theta**2"),
    (SCALE, "risk", {"rule": "xbar", "loss": "stein"}, "log(n) - polygamma(0, n)"),
    (SCALE, "risk", {"rule": "T/(n + 1)", "loss": "relative"}, "1/(n + 1)"),
    (GAMMA, "bias", {"estimator": "mle"}, "theta/(n*k - 1)"),
    (MEAN, "risk", {"rule": "xbar", "loss": "absolute"}, "s*sqrt(2/(pi*n))"),
    (MEAN, "bayes_risk", {"loss": "absolute"}, "sqrt(2/pi/(n/s**2 + 1/tau**2))"),
    (MEAN, "bayes_risk", {"loss": "linex(c)"}, "c**2/(2*(n/s**2 + 1/tau**2))"),
    (MEAN, "risk", {"rule": "xbar", "loss": "interval(c)"}, "2*Phi(-c*sqrt(n)/s)"),
    (MEAN, "risk", {"rule": "xbar**2 - s**2/n", "target": "theta**2"}, "4*theta**2*s**2/n + 2*s**4/n**2"),
    (MEAN, "risk", {"rule": "a*xbar + b", "numbers": {"a": "2/3"}}, "4*s**2/(9*n) + (b - theta/3)**2"),
    (MEAN | {"prior": "flat"}, "risk", {"loss": "linex(c)"}, "c**2*s**2/(2*n)"),
    (UNIT_MEAN, "risk", {"rule": "Max(x, 0)"}, "theta**2*Phi(-theta) + Phi(theta) - theta*exp(-theta**2/2)/sqrt(2*pi)"),
    (UNIT_MEAN, "risk", {"rule": "indicator(x > c)", "target": "indicator(theta > 0)", "loss": "zero_one"}, "Phi(c - theta)"),
    (VARIANCE, "risk", {"rule": "sum(x**2)/(n + 2)"}, "2*v**2/(n + 2)"),
    (VARIANCE, "bayes_risk", {}, "beta**2/((alpha - 1)*(alpha - 2)*(alpha + n/2 - 1))"),
    (NORMAL, "bias", {"rule": "sqrt(S/(n - 1))", "target": "sqrt(v)"}, "sqrt(v)*(sqrt(2/(n - 1))*gamma(n/2)/gamma((n - 1)/2) - 1)"),
    (NORMAL, "risk", {"rule": "S/(n - 1)", "target": "v", "loss": "stein"}, "log((n - 1)/2) - polygamma(0, (n - 1)/2)"),
    (NORMAL, "risk", {"estimator": "mle", "target": "v"}, "(2*n - 1)*v**2/n**2"),
    (UNIFORM, "risk", {"rule": "max(x)"}, "2*theta**2/((n + 1)*(n + 2))"),
    (UNIFORM, "risk", {"rule": "2*xbar"}, "theta**2/(3*n)"),
    (UNIFORM, "risk", {"rule": "max(x)", "loss": "absolute"}, "theta/(n + 1)"),
    (UNIFORM, "risk", {"rule": "max(x) + min(x)"}, "2*theta**2/((n + 1)*(n + 2))"),
    (UNIFORM, "bayes_risk", {"loss": "relative"}, "1/(alpha + n + 1)**2"),
    (UNIFORM, "bayes_risk", {}, "alpha*b**2/((alpha - 2)*(alpha + n - 1)**2)"),
    (iid("Uniform(theta - 1/2, theta + 1/2)", UNIT, prior="flat"), "risk", {}, "1/(2*(n + 1)*(n + 2))"),
    (THRESHOLD | {"prior": "flat"}, "risk", {}, "1/n**2"),
    (SHIFTED, "risk", {"rule": "xbar - min(x)", "target": "theta"}, "theta**2/n"),
    (POWER, "bias", {"estimator": "mle"}, "theta/(n - 1)"),
    (iid("Laplace(theta, b)", REALS), "risk", {"rule": "xbar"}, "2*b**2/n"),
    (iid("Laplace(0, theta)", REALS), "risk", {"estimator": "mle", "loss": "stein"}, "log(n) - polygamma(0, n)"),
    (iid("Logistic(theta, s)", REALS), "risk", {"rule": "xbar"}, "pi**2*s**2/(3*n)"),
    (one("Normal(theta, 1)", 0.3, prior="p*PointMass(1) + (1 - p)*PointMass(-1)", assume=["0 < p < 1"]), "bayes_risk", {"loss": "zero_one"}, "p*Phi(log((1 - p)/p)/2 - 1) + (1 - p)*Phi(-log((1 - p)/p)/2 - 1)"),
    (iid("Cauchy(theta, 1)", REALS), "risk", {"rule": "xbar"}, "INFINITE_RISK"),
    (iid("Cauchy(theta, 1)", REALS), "risk", {"rule": "xbar", "loss": "interval(c)"}, "1 - 2*atan(c)/pi"),
    (iid("Pareto(theta, k)", POSITIVES), "risk", {"rule": "xbar*(k - 1)/k"}, "theta**2/(n*k*(k - 2))"),
    (iid("Pareto(theta, 2)", POSITIVES), "risk", {"rule": "xbar/2"}, "INFINITE_RISK"),
    (iid("(1 + theta*x)/2", UNIT, assume=["-1 < x < 1", "-1 < theta < 1"]), "risk", {"rule": "3*xbar"}, "(3 - theta**2)/n"),
    (SERIAL, "risk", {"rule": "2*xbar - 1"}, "(N**2 - 1)/(3*n)"),
    (EXPOSURE, "risk", {}, "(theta*E + (alpha - beta*theta)**2)/(beta + E)**2"),
    (EXPOSURE, "bayes_risk", {}, "alpha/(beta*(beta + E))"),
    (two("Normal(mu, 1)", "Normal(theta, v)", ["mu", "theta"]), "risk", {"rule": "mean(x) - mean(y)", "target": "mu - theta"}, "1/n + v/l"),
    (one("Normal(theta, 1)", 0.3, prior="Bernoulli(1/2)", integers=["theta", "a"], assume=["0 <= a <= 1"]), "bayes_risk", {"loss": "zero_one", "numbers": {"theta": 1}}, "Phi(-1/2)"),
    (one("Uniform(0, theta)", 0.3, prior="Gamma(2, 1)"), "bayes_risk", {"loss": "absolute"}, "log(2)"),
    (one("Uniform(0, theta)", 0.3, prior="Gamma(2, 1)"), "risk", {}, "theta**2/3 - theta + 1"),
    (iid("Normal(mu, v)", REALS, ["mu", "v"], prior=["Normal(0, v/k)", "InverseGamma(alpha, beta)"], assume=["k > 0"]), "bayes_risk", {"target": "mu"}, "beta/((alpha - 1)*(k + n))"),
]
UNBIASED = [
    (BERNOULLI, "p**3", "T*(T - 1)*(T - 2)/(n*(n - 1)*(n - 2))"),
    (BERNOULLI, "p**2 + (1 - p)**2", "1 - 2*T*(n - T)/(n*(n - 1))"),
    (BERNOULLI, "p**6", "NO_UNBIASED_ESTIMATOR"),
    (BERNOULLI, "p/(1 - p)", "NO_UNBIASED_ESTIMATOR"),
    (BERNOULLI, "log(p/(1 - p))", "NO_UNBIASED_ESTIMATOR"),
    (BERNOULLI, "sqrt(p*(1 - p))", "NO_UNBIASED_ESTIMATOR"),
    (BERNOULLI, "exp(p)", "NO_UNBIASED_ESTIMATOR"),
    (BERNOULLI | {"integers": ["r"], "assume": ["r > 0"]}, "p**r", "binomial(T, r)/binomial(n, r)"),
    (BINOMIAL, "m*p*(1 - p)", "x*(m - x)/(m - 1)"),
    (iid("Binomial(m, p)", COUNTS, "p"), "m*p*(1 - p)**(m - 1)", "m*binomial(m*(n - 1), T - 1)/binomial(m*n, T)"),
    (POISSON, "theta**2 + theta", "T*(T - 1)/n**2 + T/n"),
    (POISSON, "(1 + theta)*exp(-theta)", "(1 - 1/n)**T*(1 + T/(n - 1))"),
    (POISSON, "1 - exp(-theta)", "1 - (1 - 1/n)**T"),
    (POISSON | {"integers": ["r"], "assume": ["r >= 0"]}, "exp(-theta)*theta**r/factorial(r)", "binomial(T, r)*(n - 1)**(T - r)/n**T"),
    (POISSON, "1/theta", "NO_UNBIASED_ESTIMATOR"),
    (POISSON, "sqrt(theta)", "NO_UNBIASED_ESTIMATOR"),
    (POISSON, "log(theta)", "NO_UNBIASED_ESTIMATOR"),
    (one("Poisson(theta)", 3), "exp(-2*theta)", "(-1)**x"),
    (one("Poisson(theta)", 0), "exp(-theta)", "1"),
    (one("theta**x/(factorial(x)*(exp(theta) - 1))", 4, integers=["x"], assume=["x >= 1", "theta > 0"]), "1 - exp(-theta)", "2"),
    (one("theta**x/(factorial(x)*(exp(theta) - 1))", 4, integers=["x"], assume=["x >= 1", "theta > 0"]), "theta", "x"),
    (GEOMETRIC, "(1 - p)/p**2", "T*(T + n)/(n*(n + 1))"),
    (GEOMETRIC, "log(p)", "polygamma(0, n) - polygamma(0, n + T)"),
    (GEOMETRIC, "1/(1 - p)", "NO_UNBIASED_ESTIMATOR"),
    (one("NegativeBinomial(r, p)", 4, "p"), "p", "(r - 1)/(r + x - 1)"),
    (one("Geometric(p)", 0, "p"), "p", "1"),
    (RATE, "theta", "(n - 1)/T"),
    (RATE, "1/theta**2", "T**2/(n*(n + 1))"),
    (RATE, "1 - exp(-theta*t0)", "1 - (1 - t0/T)**(n - 1)"),
    (RATE, "theta*exp(-theta*t0)", "(n - 1)*(T - t0)**(n - 2)/T**(n - 1)"),
    (RATE, "exp(-9*theta)", "0"),
    (RATE | {"data": [0.8]}, "exp(-theta*t0)", "0"),
    (RATE | {"data": [0.8]}, "theta", "NO_UNBIASED_ESTIMATOR"),
    (RATE | {"data": [0.8, 2.3]}, "theta", "1/T"),
    (SCALE, "exp(-t0/theta)", "(1 - t0/T)**(n - 1)"),
    (SCALE, "theta*log(2)", "xbar*log(2)"),
    (GAMMA, "theta", "(n*k - 1)/T"),
    (MEAN, "theta**2", "xbar**2 - s**2/n"),
    (MEAN, "theta**3", "xbar**3 - 3*xbar*s**2/n"),
    (MEAN, "exp(c*theta)", "exp(c*xbar - c**2*s**2/(2*n))"),
    (MEAN, "exp(-(c - theta)**2/(2*s**2))/sqrt(2*pi*s**2)", "exp(-n*(c - xbar)**2/(2*s**2*(n - 1)))/sqrt(2*pi*s**2*(1 - 1/n))"),
    (MEAN, "sin(c*theta)", "sin(c*xbar)*exp(c**2*s**2/(2*n))"),
    (MEAN, "Abs(theta)", "NO_UNBIASED_ESTIMATOR"),
    (VARIANCE, "v**2", "Q**2/(n*(n + 2))"),
    (iid("Normal(c, s**2)", REALS, "s", assume=["s > 0"]), "s", "gamma(n/2)/gamma((n + 1)/2)*sqrt((Q - 2*c*T + n*c**2)/2)"),
    (NORMAL, "mu", "xbar"),
    (NORMAL, "v", "S/(n - 1)"),
    (NORMAL, "mu**2", "xbar**2 - S/(n*(n - 1))"),
    (NORMAL, "mu/sqrt(v)", "xbar*sqrt(2/S)*gamma((n - 1)/2)/gamma((n - 2)/2)"),
    (NORMAL, "mu + c*sqrt(v)", "xbar + c*sqrt(S/2)*gamma((n - 1)/2)/gamma(n/2)"),
    (NORMAL, "1/v", "(n - 3)/S"),
    (NORMAL, "exp(mu + v/2)", "exp(xbar)*hyper([], [(n - 1)/2], (n - 1)*S/(4*n))"),
    (UNIFORM, "theta", "(n + 1)*M/n"),
    (UNIFORM, "theta**2/12", "(n + 2)*M**2/(12*n)"),
    (UNIFORM, "1/theta", "(n - 1)/(n*M)"),
    (UNIFORM, "Min(1, t0/theta)", "(n - 1)*t0/(n*M)"),
    (UNIFORM | {"data": [0.8]}, "1/theta", "NO_UNBIASED_ESTIMATOR"),
    (iid("Uniform(-theta, theta)", [0.3, -1.9, 1.2]), "theta", "(n + 1)*1.9/n"),
    (iid("theta", UNIT, assume=["theta > 0", "0 < x*theta < 1"]), "theta", "(n - 1)/(n*M)"),
    (iid("2*x/theta**2", POSITIVES, assume=["0 < x < theta"]), "theta", "(2*n + 1)*M/(2*n)"),
    (one("Uniform(0, theta)", 1.3), "theta**2", "3*x**2"),
    (INTERVAL, "theta - mu", "(n + 1)*(M - L)/(n - 1)"),
    (INTERVAL, "(theta + mu)/2", "(M + L)/2"),
    (SERIAL, "N", "(M**(n + 1) - (M - 1)**(n + 1))/(M**n - (M - 1)**n)"),
    (THRESHOLD, "theta**2", "L**2 - 2*L/n"),
    (SHIFTED, "mu", "L - (xbar - L)/(n - 1)"),
    (SHIFTED, "theta", "n*(xbar - L)/(n - 1)"),
    (iid("Pareto(theta, k)", POSITIVES, ["theta", "k"]), "k", "(n - 2)/(W - n*log(L))"),
    (iid("Pareto(1/2, theta)", POSITIVES), "theta", "(n - 1)/(W + n*log(2))"),
    (POWER, "theta", "-(n - 1)/W"),
    (POWER, "1/theta", "-W/n"),
    (POWER, "theta/(theta + 1)", "hyper([1], [n], W)"),
    (iid("Laplace(0, theta)", REALS), "theta**2", "A**2/(n*(n + 1))"),
    (iid("Rayleigh(theta)", POSITIVES), "theta**2", "Q/(2*n)"),
    (iid("Weibull(2, theta)", POSITIVES), "theta", "sqrt(Q)*gamma(n)/gamma(n + 1/2)"),
    (iid("LogNormal(theta, 1)", POSITIVES), "exp(theta + 1/2)", "exp(W/n + (n - 1)/(2*n))"),
    (iid("InverseGaussian(theta, k)", POSITIVES), "theta", "xbar"),
    (iid("theta/(1 + x)**(theta + 1)", [1, 3], assume=["x > 0", "theta > 0"]), "1/theta", "log(8)/2"),
    (EXPOSURE, "theta**2", "T*(T - 1)/E**2"),
    (LINE, "theta", "(n*EX - E*T)/(n*EE - E**2)"),
    (two("Normal(mu, v)", "Normal(theta, v)", ["mu", "theta", "v"]), "v", "(S + SY)/(n + l - 2)"),
    (two("Normal(mu, 1)", "Normal(theta, 2)", ["mu", "theta"]), "mu*theta", "xbar*ybar"),
    (two("Normal(mu, 1)", "Normal(mu, v)", "mu"), "mu", "(n*xbar + l*ybar/v)/(n + l/v)"),
    (two("Exponential(theta)", "Exponential(nu)", ["theta", "nu"], (POSITIVES, UNIT)), "theta/nu", "(n - 1)*ybar/T"),
    (iid("Uniform(0, theta)", [0.2, 0.4], assume=["theta > 1/2"]), "theta", "1/2"),
    (GENOTYPES, "theta", "(2*n - T)/(2*n)"),
    (two("Poisson(theta)", "Poisson(2*theta)", "theta", (COUNTS, [3, 5])), "exp(-theta)", "(1 - 1/(n + 2*l))**(T + l*ybar)"),
]
CHOICES = [
    (BERNOULLI, "minimax", FREE, "(T + sqrt(n)/2)/(n + sqrt(n))"),
    (BINOMIAL, "minimax", FREE | {"loss": "(a - p)**2/(p*(1 - p))"}, "x/m"),
    (BERNOULLI, "minimax", FREE | {"loss": "weighted(1/(p*(1 - p)))"}, "xbar"),
    (BINOMIAL | {"prior": "Beta(alpha, alpha)"}, "minimax", FREE, "(x + sqrt(m)/2)/(m + sqrt(m))"),
    (BINOMIAL | {"prior": "Uniform(0, 1)"}, "minimax", {"loss": "(a - p)**2/(p*(1 - p))"}, "x/m"),
    (BINOMIAL, "minimax", FREE | {"loss": "(a - p)**2/p"}, "x/(m + sqrt(m))"),
    (MEAN, "minimax", FREE | {"loss": "absolute"}, "xbar"),
    (MEAN, "minimax", FREE | {"loss": "linex(c)"}, "xbar - c*s**2/(2*n)"),
    (MEAN, "minimax", {"free": "tau"}, "xbar"),
    (POISSON, "minimax", FREE | {"loss": "(a - theta)**2/theta"}, "xbar"),
    (POISSON, "minimax", FREE, "INFINITE_RISK"),
    (SCALE, "minimax", FREE | {"loss": "relative"}, "T/(n + 1)"),
    (SCALE, "minimax", FREE | {"loss": "stein"}, "xbar"),
    (RATE, "minimax", FREE | {"loss": "relative"}, "(n - 2)/T"),
    (VARIANCE, "minimax", FREE | {"loss": "relative"}, "Q/(n + 2)"),
    (VARIANCE, "minimax", FREE | {"loss": "stein"}, "Q/n"),
    (UNIFORM, "minimax", FREE | {"loss": "relative"}, "(n + 2)*M/(n + 1)"),
    (GEOMETRIC, "minimax", FREE | {"loss": "(a - (1 - p)/p)**2*p**2/(1 - p)"}, "T/(n + 1)"),
    (NORMAL, "best_constant", {"rule": "c*S", "target": "v", "free": "c"}, "1/(n + 1)"),
    (NORMAL, "best_constant", {"rule": "c*S", "target": "v", "loss": "stein", "free": "c"}, "1/(n - 1)"),
    (UNIFORM, "best_constant", {"rule": "c*max(x)", "free": "c"}, "(n + 2)/(n + 1)"),
    (UNIFORM, "best_constant", {"rule": "c*max(x)", "loss": "absolute", "free": "c"}, "2**(1/(n + 1))"),
    (RATE, "best_constant", {"rule": "c/T", "free": "c"}, "n - 2"),
    (THRESHOLD, "best_constant", {"rule": "min(x) - c", "free": "c"}, "1/n"),
    (MEAN, "best_constant", {"rule": "c*xbar", "free": "c"}, "theta**2/(theta**2 + s**2/n)"),
    (MEAN, "best_constant", {"rule": "xbar + c", "loss": "linex(k)", "free": "c"}, "-k*s**2/(2*n)"),
    (POISSON, "best_constant", {"rule": "b + c*xbar", "criterion": "bayes_risk", "free": "b c"}, "(alpha/(beta + n), n/(beta + n))"),
    (two("Normal(mu, 1)", "Normal(mu, v)", "mu"), "best_constant", {"rule": "c*mean(x) + (1 - c)*mean(y)", "free": "c"}, "n/(n + l/v)"),
    (RATE, "estimators", {"target": "exp(-theta*t0)"}, "(exp(-n*t0/T), (1 - t0/T)**(n - 1), ((beta + T)/(beta + T + t0))**(n + alpha))"),
    (BERNOULLI, "estimators", {"target": "1/p"}, "(n/T, (alpha + beta + n - 1)/(alpha + T - 1))"),
    (BERNOULLI, "admissible", {}, "1"),
    (BERNOULLI, "admissible", {"rule": "xbar"}, "1"),
    (BERNOULLI, "admissible", {"rule": "1/2"}, "1"),
    (BERNOULLI, "admissible", {"rule": "(T + sqrt(n)/2)/(n + sqrt(n))"}, "1"),
    (MEAN, "admissible", {"rule": "xbar"}, "1"),
    (MEAN, "admissible", {"rule": "c*xbar + b"}, "1"),
    (MEAN, "admissible", {"rule": "k*xbar + b"}, "0"),
    (MEAN, "admissible", {"rule": "xbar + b"}, "0"),
    (MEAN, "admissible", {"rule": "-xbar"}, "0"),
    (MEAN, "admissible", {"rule": "xbar", "loss": "linex(c)"}, "0"),
    (MEAN, "admissible", {"loss": "linex(c)"}, "1"),
    (MEAN, "admissible", {"rule": "xbar**2 - s**2/n", "target": "theta**2"}, "0"),
    (iid("Normal(theta, 1)", REALS, assume=["theta >= 0"]), "admissible", {"rule": "xbar"}, "0"),
    (POISSON, "admissible", {"rule": "xbar"}, "1"),
    (POISSON, "admissible", {"rule": "sum((x - mean(x))**2)/(n - 1)"}, "0"),
    (SCALE, "admissible", {"rule": "xbar"}, "0"),
    (SCALE, "admissible", {"rule": "T/(n + 1)"}, "1"),
    (NORMAL, "admissible", {"rule": "S/(n - 1)", "target": "v"}, "0"),
    (UNIFORM, "admissible", {"rule": "2*xbar", "against": "(n + 2)*max(x)/(n + 1)"}, "0"),
    (UNIFORM, "admissible", {"estimator": "mle"}, "0"),
    (BERNOULLI, "limit", {}, "xbar"),
    (BERNOULLI, "limit", {"of": "shrinkage"}, "1"),
    (BERNOULLI, "limit", {"of": "bayes_risk"}, "0"),
    (POISSON, "limit", {"symbols": ["alpha", "beta"], "to": 0}, "xbar"),
    (POISSON, "limit", {"target": "exp(-theta)"}, "exp(-xbar)"),
    (RATE, "limit", {"of": "umvu", "target": "exp(-theta*t0)"}, "exp(-t0/xbar)"),
    (RATE, "limit", {"loss": "relative"}, "1/xbar"),
    (MEAN, "limit", {"symbols": "tau"}, "xbar"),
    (MEAN, "limit", {"symbols": "tau", "to": 0}, "mu"),
    (MEAN, "limit", {"of": "posterior_risk", "symbols": "tau"}, "s**2/n"),
    (MEAN, "limit", {"of": "probability", "event": "theta > c", "symbols": "tau"}, "Phi((xbar - c)*sqrt(n)/s)"),
    (MEAN, "limit", {"of": "posterior", "symbols": "tau"}, "exp(-n*(theta - xbar)**2/(2*s**2))/sqrt(2*pi*s**2/n)"),
    (BERNOULLI, "limit", {"target": "p/(1 - p)"}, "xbar/(1 - xbar)"),
    (POISSON, "limit", {"loss": "linex(c)", "symbols": "c", "to": 0}, "(alpha + T)/(beta + n)"),
    (UNIFORM, "limit", {}, "Max(b, M)"),
    (UNIFORM, "limit", {"symbols": ["b", "alpha"], "to": 0}, "n*M/(n - 1)"),
]
# fmt: on
