"""The answer to a generated problem, by sums over a fine grid. It shares no code with symbayes."""

import numpy as np
from problems import RANGES
from scipy.optimize import minimize_scalar
from scipy.special import expit, logsumexp

STEPS = np.linspace(-30, 30, 60_001)
TAIL = 2000


class Unsure(Exception):
    """The grid cannot tell."""


class Refused(Exception):
    """There is no answer, for this cause."""


def grid(domain, low, high):
    """Points that crowd towards finite ends and run far towards infinite ones, with the logarithms of their widths."""
    if domain == "count":
        points = np.arange(low, min(high, 400) + 1)
        return points, 0 * points
    if np.isfinite(low) and np.isfinite(high):
        points, slopes = low + (high - low) * expit(STEPS), (high - low) * expit(STEPS) * expit(-STEPS)
    elif np.isfinite(low) or np.isfinite(high):
        slopes = np.exp(STEPS if np.isfinite(low) else -STEPS)
        points = low + slopes if np.isfinite(low) else high - slopes
    else:
        points, slopes = np.sinh(STEPS), np.cosh(STEPS)
    return points, np.log(slopes * (STEPS[1] - STEPS[0]))


def total(terms, cause):
    """The sum of terms that are not negative, unless they fail to decay at an end."""
    if len(terms) == len(STEPS):
        if np.isinf(terms).any():
            raise Refused(cause)
        for end, inner in ((terms[100], terms[TAIL]), (terms[-100], terms[-TAIL])):
            if end > 1e-12 * terms.sum() and end > 0.99 * inner:
                raise Refused(cause)
        if max(terms[100], terms[-100]) > 1e-9 * terms.sum():
            raise Unsure
    return terms.sum()


class Posterior:
    def __init__(self, problem):
        low, high = problem.ends
        if low >= high:
            raise Refused("data_outside_support")
        self.points, widths = grid(problem.domain, low, high)
        self.log_kernel = problem.log_likelihood(self.points) + problem.log_prior(self.points)
        self.log_kernel[~np.isfinite(self.log_kernel)] = -np.inf
        self.log_mass = logsumexp(self.log_kernel + widths)
        if self.log_mass == -np.inf:
            raise Refused("data_outside_support")
        self.weights = np.exp(self.log_kernel + widths - self.log_mass)
        total(self.weights, "improper_posterior")

    def terms(self, values):
        return np.where(self.weights > 0, self.weights * values, 0)

    def quantile(self, values, level):
        order = np.argsort(values)
        return values[order][np.searchsorted(np.cumsum(self.weights[order]), level)]


def best_action(problem, posterior):
    g = problem.target(posterior.points)
    low, middle, high = (posterior.quantile(g, level) for level in (1e-7, 0.5, 1 - 1e-7))
    if problem.positive_action and not (g[posterior.weights > 0] > 1e-300).all():
        raise Unsure
    try:
        total(posterior.terms(problem.loss(g, middle)), "infinite_risk")
    except Refused:
        if problem.table["ask"][0]["loss"] == "relative":
            return 0, 1  # the one action whose loss is bounded
        raise
    there, back = (np.log, np.exp) if problem.positive_action else (np.arcsinh, np.sinh)
    found = minimize_scalar(
        lambda z: posterior.terms(problem.loss(g, back(z))).sum(),
        bounds=(there(low) - 1, there(high) + 1),
        options={"xatol": 1e-9},
    )
    if not there(low) - 0.9 < found.x < there(high) + 0.9:
        raise Unsure
    return back(found.x), found.fun


def highest(points, logs):
    """Where the function is highest, unless that is a tie or lies at infinity."""
    best = np.nanargmax(logs)
    level = points[logs > logs[best] - 1e-9]
    if abs(points[best]) > 1e5 or np.ptp(level) > 1e-3:
        raise Unsure
    return points[best]


def truth(problem):
    """The number or numbers that answer the problem's ask. Raises `Refused` or `Unsure`."""
    (ask,) = problem.table["ask"]
    if ask["find"] == "mle":
        points = grid(problem.domain, *problem.possible)[0]
        return highest(points, problem.log_likelihood(points))
    posterior = Posterior(problem)
    points = posterior.points
    match ask["find"]:
        case "bayes_rule" | "posterior_risk":
            return best_action(problem, posterior)[ask["find"] == "posterior_risk"]
        case "map":
            return highest(points, posterior.log_kernel)
        case "credible_interval":
            return [posterior.quantile(problem.target(points), level) for level in (0.05, 0.95)]
        case "probability":
            return posterior.weights[points <= float(ask["event"].split()[-1])].sum()
        case "predictive":
            return total(posterior.terms(np.nan_to_num(problem.density_of_next(points))), "infinite_risk")
        case "marginal":
            points, widths = grid(problem.domain, *problem.prior_ends)
            return np.exp(posterior.log_mass) / total(np.exp(problem.log_prior(points) + widths), "improper_prior")
    at = ask["at"]["theta"]
    if at in problem.ends:
        raise Unsure
    inside = problem.ends[0] < at < problem.ends[1]
    return np.exp(problem.log_likelihood(at) + problem.log_prior(at) - posterior.log_mass) if inside else 0


def verdict(problem, result):
    """One of "right", "wrong", "unanswered" and "unsure", with the truth."""
    (ask,) = problem.table["ask"]
    try:
        with np.errstate(all="ignore"):
            expected = truth(problem)
    except Unsure:
        return "unsure", None
    except Refused as refusal:
        expected = str(refusal)
    if result.status == "unknown" or (result.status != "refused" and result.value is None):
        return "unanswered", expected
    if isinstance(expected, str):
        if result.status != "refused" and (expected, ask["find"]) == ("infinite_risk", "bayes_rule"):
            return "unsure", expected  # a rule can still minimise differences of infinite losses
        return "right" if result.cause == expected else "wrong", expected
    if result.status == "refused":
        return "wrong", expected
    rough = ask["find"] in ("map", "mle", "credible_interval", "probability") or "bs" in ask.get("loss", "")
    rough = rough or "quantile" in ask.get("loss", "") or problem.possible != RANGES[problem.domain]
    close = np.allclose(
        float_or_list(result.value), expected, rtol=5e-3 if rough else 2e-5, atol=3e-3 if rough else 1e-7
    )
    return "right" if close else "wrong", expected


def float_or_list(value):
    return value if isinstance(value, list) else float(value)
