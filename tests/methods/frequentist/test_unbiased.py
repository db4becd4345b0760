"""UMVU estimators are unbiased at sample sizes that the verifier does not reach, and absent where theory says so."""

import re

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from tex import assert_compiles

import symbayes as sb

RELIABILITY = sb.Model("Exponential(theta)", "Gamma(beta, alpha)", "theta", iid="n", assume=["t0 > 0"])


@pytest.mark.parametrize(
    ("likelihood", "target", "law"),
    [
        ("Bernoulli(p)", "p**2*(1 - p)**3 + 2*p", stats.binom(11, 0.4)),
        ("Poisson(p)", "p**3*exp(-2*p)", stats.poisson(11 * 0.4)),
        ("Geometric(p)", "p**2*(1 - p)**2", stats.nbinom(11, 0.4)),
        ("Geometric(p)", "(1 - p)**14", stats.nbinom(11, 0.4)),
        ("Geometric(p)", "sqrt(p)", stats.nbinom(11, 0.4)),
    ],
)
def test_the_mean_over_the_law_of_the_sum_is_the_target(likelihood, target, law):
    model = sb.Model(likelihood, parameter="p", iid="n", values={"n": 11})
    estimator = sb.umvu(model, target=target, verify=False).expression.subs("n", 11)
    mean = sum(law.pmf(t) * float(estimator.subs("T", t)) for t in range(110) if law.pmf(t) > 0)
    assert mean == pytest.approx(float(sp.sympify(target).subs("p", 0.4)), rel=1e-7)


def test_a_normal_area_with_both_parameters_unknown_is_unbiased():
    model = sb.Model("Normal(mu, v)", parameter=["mu", "v"], iid="n")
    found = sb.umvu(model, event="x <= 1", verify=False).expression.subs("n", 6)
    end = sp.lambdify(sp.symbols("xbar S"), found.args[3].rewrite(sp.Piecewise))
    draws = np.random.default_rng(1).normal(0.2, 1.5, (200_000, 6))
    estimates = stats.beta.cdf(end(draws.mean(axis=1), 6 * draws.var(axis=1)), *map(float, found.args[:2]))
    assert estimates.mean() == pytest.approx(stats.norm.cdf(1, 0.2, 1.5), abs=2e-3)


@pytest.mark.parametrize(
    ("likelihood", "assume"),
    [("Uniform(theta, theta + 1)", []), ("Normal(theta, theta**2)", ["theta > 0"]), ("Cauchy(theta, 1)", [])],
)
def test_without_a_complete_statistic_there_is_neither_answer_nor_refusal(likelihood, assume):
    with pytest.raises(sb.Unknown, match="no complete sufficient statistic"):
        sb.umvu(sb.Model(likelihood, parameter="theta", iid="n", assume=assume))


def test_a_target_outside_the_tables_is_not_refused():
    with pytest.raises(sb.Unknown):
        sb.umvu(sb.Model("Poisson(theta)", parameter="theta", iid="n"), target="cos(theta)", verify=False)


@pytest.mark.parametrize(
    ("likelihood", "target"),
    [
        ("Normal(t, 1)", "1/t"),
        ("Normal(t, 1)", "indicator(t > 0)"),
        ("Bernoulli(t)", "Abs(t - 1/2)"),
        ("Exponential(t)", "Max(t, 2)"),
        ("Poisson(t)", "1/(1 - exp(-t))"),
    ],
)
def test_a_rough_target_has_no_unbiased_estimator(likelihood, target):
    with pytest.raises(sb.Refusal) as refusal:
        sb.umvu(sb.Model(likelihood, parameter="t", iid="n"), target=target, verify=False)
    assert refusal.value.cause == "no_unbiased_estimator"


def test_a_target_that_lasts_as_the_support_shrinks_has_no_estimator():
    with pytest.raises(sb.Refusal) as refusal:
        sb.umvu(sb.Model("Uniform(0, t)", parameter="t", iid="n", values={"n": 3}), target="1/t**3")
    assert refusal.value.derivation.conditions == (sp.Symbol("n") <= 3,)
    assert "times \\(t^n\\) tends to 0" in refusal.value.derivation.latex().replace("{n}", "n").replace("\n", " ")


def test_a_pole_outside_the_parameter_space_proves_nothing():
    with pytest.raises(sb.Unknown):  # Mills' ratio is unbiased for the reciprocal of a positive mean
        sb.umvu(sb.Model("Normal(t, 1)", parameter="t", assume="t > 0"), target="1/t", verify=False)


def test_a_power_above_the_number_of_geometric_counts_alternates():
    model = sb.Model("Geometric(p)", parameter="p", iid="n", values={"n": 2})
    estimator = sb.umvu(model, target="p**4", verify=False).expression.subs("n", 2)
    mean = sum(stats.nbinom.pmf(t, 2, 0.4) * float(estimator.subs("T", t)) for t in range(6))
    assert mean == pytest.approx(0.4**4)


def test_survival_beyond_an_unknown_threshold_is_unbiased():
    model = sb.Model("k*exp(-k*(x - mu))", parameter=["mu", "k"], iid="n", assume=["x >= mu", "k > 0"])
    estimator = sp.lambdify(sp.symbols("T xmin"), sb.umvu(model, event="x > 1", verify=False).expression.subs("n", 4))
    draws = 0.3 + np.random.default_rng(2).exponential(0.8, (200_000, 4))
    assert estimator(draws.sum(axis=1), draws.min(axis=1)).mean() == pytest.approx(np.exp(-0.7 / 0.8), abs=2e-3)


def test_the_variance_has_its_own_condition():
    model = sb.Model("Pareto(c, k)", parameter="c", iid="n")
    assert sb.umvu(model, verify=False).conditions == (sp.Symbol("k") * sp.Symbol("n") > 2,)


def test_the_three_estimators_stand_side_by_side_with_the_positive_part():
    page = sb.estimators(RELIABILITY, target="exp(-theta*t0)").latex()
    bare = re.sub(r"\\left|\\right|\s", "", page)
    assert r"(1-\frac{t_0}{T})_+^{n-1}" in bare
    assert "Rao" in page
    assert_compiles(page)
