"""Conjugate priors against the standard table, and their updates against Bayes' formula."""

import math
import random

import pytest
import sympy as sp

import symbayes as sb
from symbayes.algebra.functions import SampleSum


def model(likelihood, parameter, assume="", **keys):
    return sb.Model(likelihood=likelihood, parameter=parameter.split(), assume=assume.split(), iid="n", **keys)


def put(expression, values):
    return expression.subs({s: values[s.name] for s in expression.free_symbols if s.name in values})


@pytest.mark.parametrize(
    ("likelihood", "family"),
    [
        ("Bernoulli(a)", "Beta"),
        ("NegativeBinomial(r, a)", "Beta"),
        ("Poisson(a)", "Gamma"),
        ("Exponential(a)", "Gamma"),
        ("Normal(a, v)", "Normal"),
        ("Normal(m, a)", "InverseGamma"),
        ("Uniform(0, a)", "Pareto"),
    ],
)
def test_the_natural_conjugate_prior_is_the_family_of_the_table(likelihood, family):
    result = sb.conjugate_prior(model(likelihood, "a", "a>0" * (family == "Pareto")))
    assert result.family == family
    assert all(step.verified != "unverified" for step in result.outcome.steps)


@pytest.mark.parametrize(
    ("likelihood", "parameter", "assume"),
    [
        ("exp(-(x - a)**2/(2*b))/sqrt(2*pi*b)", "a b", "b>0"),
        ("b**a*x**(a - 1)*exp(-b*x)/gamma(a)", "a b", "x>0 a>0 b>0"),
        ("a*x**(a - 1)", "a", "0<x<1 a>0"),
        ("x*exp(-x**2/(2*a**2))/a**2", "a", "x>0 a>0"),
    ],
)
def test_the_update_is_bayes_formula(likelihood, parameter, assume):
    result, rng = sb.conjugate_prior(model(likelihood, parameter, assume)), random.Random(likelihood)
    data = [rng.uniform(0.1, 0.9) for _ in range(4)]
    old = {name.name: rng.uniform(0.5, 2) for name, _ in result.outcome.extras["update"]}
    new = {}
    for name, formula in result.outcome.extras["update"]:
        summed = formula.replace(SampleSum, lambda body: sum(put(body, {"x": x}) for x in data))
        new[name.name] = put(summed, {**old, "n": len(data)})
    ratios = []
    for _ in range(3):
        point = {"a": rng.uniform(0.5, 2), "b": rng.uniform(0.5, 2)}
        sampled = math.prod(put(sp.sympify(likelihood), {**point, "x": x}) for x in data)
        ratios.append(float(sampled * put(result.expression, old | point) / put(result.expression, new | point)))
    assert ratios == pytest.approx([ratios[0]] * 3)


def test_an_unspecified_family_with_a_vector_parameter():
    family = model("exp(eta*t - A(eta))*K(t)", "eta", observation="t", functions=["A", "K"])
    page = sb.conjugate_prior(family, vector=True).latex().replace(" ", "")
    for formula in (
        r"\exp\{n_0t_0^T\eta-n_0A(\eta)\}",
        r"n_0\longmapston_0+n",
        r"\frac{n_0t_0+\sum_{i=1}^nT_i}{n_0+n}",
    ):
        assert formula in page.replace("{0}", "0").replace("{n}", "n").replace("{i}", "i")


@pytest.mark.parametrize(
    ("likelihood", "parameter", "natural", "statistic", "cumulant"),
    [
        ("Binomial(m, a)", "a", "log(a/(1 - a))", "x", "m*log(exp(eta) + 1)"),
        ("Poisson(a)", "a", "log(a)", "x", "exp(eta)"),
        ("Normal(m, a)", "a", "-1/(2*a)", "(m - x)**2", "-log(-2*eta)/2"),
    ],
)
def test_the_canonical_form(likelihood, parameter, natural, statistic, cumulant):
    result = sb.exponential_family(model(likelihood, parameter))
    found = result.expression, result.extras["statistic"], result.extras["canonical_cumulant"]
    assert tuple(map(str, found)) == (natural, statistic, cumulant)


def test_what_is_no_exponential_family():
    with pytest.raises(sb.Refusal, match="support moves"):
        sb.exponential_family(model("Uniform(0, a)", "a", "a>0"))
    with pytest.raises(sb.Unknown):
        sb.conjugate_prior(model("Cauchy(a, 1)", "a"))


@pytest.mark.parametrize(
    ("likelihood", "prior", "update"),
    [
        ("Bernoulli(r)", "Beta(a, b)", ["T + a", "-T + b + n"]),
        ("Poisson(r)", "Gamma(2, 3)", ["T + 2", "n + 3"]),
        ("Exponential(r)", "r**(a - 1)*exp(-b*r)", ["a + n", "T + b"]),
        ("Uniform(0, r)", "Pareto(a, b)", ["Max(M, a)", "b + n"]),
    ],
)
def test_a_conjugate_family_with_its_update(likelihood, prior, update):
    result = sb.is_conjugate(model(likelihood, "r", "a>0 b>0" * ("b" in prior), prior=prior))
    assert result.value() is True
    assert [str(new) for _, new in result.extras["update"]] == update


@pytest.mark.parametrize(
    ("likelihood", "parameter", "prior"),
    [
        ("Poisson(r)", "r", "LogNormal(m, v)"),
        ("Poisson(r)", "r", "Exponential(b)"),
        ("Normal(0, r)", "r", "Gamma(a, b)"),
        ("Normal(m, r)", "m r", ["Normal(0, v)", "InverseGamma(a, b)"]),
    ],
)
def test_a_family_that_is_not_conjugate(likelihood, parameter, prior):
    assert sb.is_conjugate(model(likelihood, parameter, prior=prior)).value() is False


def test_the_conjugacy_test_needs_a_family():
    with pytest.raises(sb.InputError, match="prior"):
        sb.is_conjugate(model("Poisson(r)", "r"))
    with pytest.raises(sb.Unknown):
        sb.is_conjugate(model("Normal(r, 1)", "r", prior="Cauchy(a, b)"))
