"""Seeded problems whose parameter is a count, each against a plain sum of SciPy's densities.

The first value of the parameter often makes the likelihood degenerate, as in Poisson(0).
"""

import os
import random

import numpy as np
import pytest
from scipy import stats

import symbayes as sb

K = np.arange(0, 400)
# fmt: off
LIKELIHOODS = {  # the law at k, the values of k that it allows, and whether it has a covariate
    "Binomial(k, 2/5)": (lambda k, z: stats.binom(k, 0.4), K >= 0),
    "Binomial(3, k/6)": (lambda k, z: stats.binom(3, k / 6), K <= 6),
    "Bernoulli(k/(k + 2))": (lambda k, z: stats.bernoulli(k / (k + 2)), K >= 0),
    "Bernoulli(2**(-k))": (lambda k, z: stats.bernoulli(0.5**k), K >= 0),
    "Poisson(k)": (lambda k, z: stats.poisson(k), K >= 0),
    "Poisson(k*z)": (lambda k, z: stats.poisson(k * z), K >= 0),
    "Poisson(k + z)": (lambda k, z: stats.poisson(k + z), K >= 0),
    "Geometric(1/(k + 1))": (lambda k, z: stats.geom(1 / (k + 1), -1), K >= 0),
    "Hypergeometric(6, k, 2)": (lambda k, z: stats.hypergeom(6, k, 2), K <= 6),
    "Hypergeometric(k + 3, 3, 2)": (lambda k, z: stats.hypergeom(k + 3, 3, 2), K >= 0),
    "DiscreteUniform(0, k)": (lambda k, z: stats.randint(0, k + 1), K >= 0),
    "DiscreteUniform(k, k + 3)": (lambda k, z: stats.randint(k, k + 4), K >= 0),
    "Normal(k*z, 2)": (lambda k, z: stats.norm(k * z, 2**0.5), K >= 0),
    "Normal(0, k + 1)": (lambda k, z: stats.norm(0, (k + 1) ** 0.5), K >= 0),
    "Exponential(k + 1/2)": (lambda k, z: stats.expon(0, 1 / (k + 0.5)), K >= 0),
    "Uniform(0, k + 1)": (lambda k, z: stats.uniform(0, k + 1), K >= 0),
    "Uniform(k - 1, k + 2)": (lambda k, z: stats.uniform(k - 1, 3), K >= 0),
    "Gamma(k + 1, 2)": (lambda k, z: stats.gamma(k + 1, 0, 0.5), K >= 0),
    "Laplace(k, 1)": (lambda k, z: stats.laplace(k), K >= 0),
}
PRIORS = {
    "Bernoulli(3/7)": stats.bernoulli(3 / 7).pmf(K),
    "Binomial(6, 2/7)": stats.binom(6, 2 / 7).pmf(K),
    "Binomial(3, 5/9)": stats.binom(3, 5 / 9).pmf(K),
    "DiscreteUniform(0, 6)": stats.randint(0, 7).pmf(K),
    "DiscreteUniform(1, 3)": stats.randint(1, 4).pmf(K),
    "Poisson(17/7)": stats.poisson(17 / 7).pmf(K),
    "Geometric(2/7)": stats.geom(2 / 7, -1).pmf(K),
    "NegativeBinomial(2, 4/9)": stats.nbinom(2, 4 / 9).pmf(K),
    "Poisson(13/7)*indicator(k <= 4)": stats.poisson(13 / 7).pmf(K) * (K <= 4),
    "(7 - k)*indicator(0 <= k <= 6)": (7 - K) * (K <= 6),
    "2/9*PointMass(0) + 3/9*PointMass(2) + 4/9*PointMass(5)": 2 * (K == 0) + 3 * (K == 2) + 4 * (K == 5),
    "2/7*PointMass(0) + 5/7*Poisson(19/7)": 2 * (K == 0) + 5 * stats.poisson(19 / 7).pmf(K),
}
# fmt: on


def density(law, x):
    return np.nan_to_num(law.pmf(x) if hasattr(law.dist, "pmf") else law.pdf(x))


def least(costs):
    """The best action, or None where two nearly tie."""
    first, second = np.sort(costs)[:2]
    return K[np.argmin(costs)] if second - first > 1e-9 else None


def problem(seed):
    """A model, an ask, its keys and its true answer."""
    rng, draws = random.Random(seed), np.random.default_rng(seed)
    likelihood = rng.choice(list(LIKELIHOODS))
    law, allowed = LIKELIHOODS[likelihood]
    prior = rng.choice([name for name, mass in PRIORS.items() if not mass[~allowed].any()])
    mass, size = PRIORS[prior] / PRIORS[prior].sum(), rng.choice([None, 1, 2, 3])
    zs = [rng.choice([0.5, 1, 2]) if "z" in likelihood else 1 for _ in range(size or 1)]
    true = rng.choices(K, mass)[0]
    xs = [round(np.asarray(law(true, z).rvs(random_state=draws)).item(), 2) for z in zs]
    joint = mass * np.prod([density(law(K, z), x) for x, z in zip(xs, zs)], axis=0)
    post, new = joint / joint.sum(), {"x": xs[0]} | ({"z": 1} if "z" in likelihood else {})
    find, keys, truth = rng.choice(
        [
            ("posterior", {"at": {"k": int(true)}}, post[true]),
            ("marginal", {}, joint.sum()),
            ("predictive", {"at": new}, post @ density(law(K, 1), xs[0])),
            ("probability", {"event": "k < 2"}, post[:2].sum()),
            ("bayes_rule", {}, post @ K),
            ("bayes_rule", {"target": "1/(k + 1)"}, post @ (1 / (K + 1))),
            ("bayes_rule", {"loss": "absolute"}, least(np.abs(K[:, None] - K) @ post)),
            ("bayes_rule", {"loss": "zero_one"}, least(-post)),
            ("posterior_risk", {}, post @ K**2 - (post @ K) ** 2),
            ("posterior_risk", {"loss": "zero_one"}, 1 - post.max()),
        ]
    )
    rows = {"data": {"x": xs, "z": zs}, "covariates": ["z"], "assume": ["z > 0"]} if "z" in likelihood else {"data": xs}
    return sb.Model(likelihood, prior, "k", iid=size and "n", integers=["k"], **rows), find, keys, truth


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SYMBAYES_PROBLEMS", 60)) // 2))
def test_a_generated_count_problem(seed):
    model, find, keys, truth = problem(seed)
    found = getattr(sb, find)(model, time_limit=120, **keys).value()
    assert found is not None
    assert truth is None or found == pytest.approx(truth, rel=1e-7, abs=1e-10)
