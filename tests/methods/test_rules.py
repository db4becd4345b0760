"""Posteriors and Bayes rules against textbook formulas, and problems on which a careless engine is wrong."""

from math import exp, log, pi, sqrt

import pytest
import sympy as sp
from scipy import special, stats

import symbayes as sb

COUNTS, TIMES, READINGS = [2, 0, 5, 3], [0.8, 2.3, 0.4, 1.7], [1.9, -0.4, 2.7]
K, R = 12.5, 5.75  # the posterior of `poisson` is Gamma(K, R)


def model(likelihood, prior, data, parameter="t", iid="n", **more):
    return sb.Model(likelihood, prior, parameter, iid=iid, data=data, **more)


def poisson(**more):
    return model("Poisson(t)", "Gamma(u, v)", COUNTS, values={"u": 2.5, "v": 1.75}, **more)


def closed(result):
    assert result.status == "closed_form"
    assert not [step for step in result.steps if step.verified == "unverified"]
    return result.value()


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("squared", "(t - a)**2"),
        ("relative", "(a/t - 1)**2"),
        ("weighted(1/t)", "(t - a)**2/t"),
        ("absolute", "Abs(t - a)"),
        ("quantile(1/4)", "Piecewise(((t - a)/4, t >= a), (3*(a - t)/4, True))"),
        ("interval(1/2)", "indicator(Abs(t - a) > 1/2)"),
        ("zero_one", "indicator(Ne(a, t))"),
        ("linex(2)", "exp(2*(a - t)) - 2*(a - t) - 1"),
        ("stein", "a/t - log(a/t) - 1"),
        ("entropy", "t/a - log(t/a) - 1"),
    ],
)
def test_a_named_loss_gives_the_rule_of_its_formula(name, formula):
    named, written = (sb.bayes_rule(poisson(), loss=loss) for loss in (name, formula))
    assert (named.status, named.expression) == (written.status, written.expression)
    assert named.value() == pytest.approx(written.value())


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("(log(a) - log(t))**2", exp(special.digamma(K)) / R),
        ("(a - t)**2/a", sqrt(K * (K + 1)) / R),
        ("(sqrt(a) - sqrt(t))**2", exp(2 * (special.gammaln(K + 0.5) - special.gammaln(K))) / R),
        ("cosh(a - t) - 1", K / 2 * log((R + 1) / (R - 1))),
        ("interval(1/2)", 0.5 / sp.tanh(R / (2 * (K - 1)))),
    ],
)
def test_rules_under_a_gamma_posterior(loss, expected):
    assert closed(sb.bayes_rule(poisson(assume=["a > 0"]), loss=loss)) == pytest.approx(float(expected))


@pytest.mark.parametrize("loss", ["Abs(a - t)**3", "Min(Abs(a - t), 1)", "1 - exp(-(a - t)**2)", "(a - t)**4"])
def test_a_symmetric_loss_takes_the_centre(loss):
    assert closed(sb.bayes_rule(model("Normal(t, 1)", "Normal(0, 1)", READINGS), loss=loss)) == pytest.approx(4.2 / 4)


@pytest.mark.parametrize("loss", ["squared", "absolute", "linex(1)"])
def test_a_bounded_action_stops_at_its_bound(loss):
    bounded = model("Normal(t, 1)", "Normal(0, 1)", READINGS, assume=["0 <= a <= 1/2"])
    assert closed(sb.bayes_rule(bounded, loss=loss)) == 0.5


def test_the_normal_model_with_both_parameters_unknown():
    data = [*READINGS, 1.0, 0.3]
    both = model("Normal(mu, s**2)", "1/s", data, ["mu", "s"])
    law = stats.t(4, sum(data) / 5, stats.sem(data))
    assert closed(sb.posterior_risk(both, target="mu")) == pytest.approx(law.var())
    assert sb.credible_interval(both, target="mu").value() == pytest.approx(law.interval(0.95))
    assert r"\operatorname{InvGamma}" in sb.posterior(both).latex()


def test_regression_with_an_unknown_variance():
    x, z = [1.2, 2.1, 2.8, 4.4, 5.0], [1, 2, 3, 5, 6]
    fit = model("Normal(b*z, v)", "1/v", {"x": x, "z": z}, ["b", "v"], covariates="z")
    slope = sum(p * q for p, q in zip(x, z)) / 75
    assert closed(sb.bayes_rule(fit, target="b")) == pytest.approx(slope)
    assert closed(sb.bayes_rule(fit, target="v")) == pytest.approx(sum((p - slope * q) ** 2 for p, q in zip(x, z)) / 2)


def test_a_mode_that_is_the_root_of_a_quadratic():
    found = closed(sb.map(model("Poisson(t)", "exp(-t - 1/t)", COUNTS)))
    assert found == pytest.approx((10 + sqrt(120)) / 10)


@pytest.mark.parametrize(("x", "scale", "expected"), [(1.3, 2, 1.3), (-1.3, 2, -1.3), (1.3, 0.5, 0)])
def test_a_mode_between_two_kinks(x, scale, expected):
    laplace = model("Laplace(t, 1)", "Laplace(0, b)", [x], iid=None, values={"b": scale})
    assert sb.map(laplace).value() == pytest.approx(expected)


def test_the_smaller_of_two_modes():
    assert sb.map(model("Cauchy(t, 1)", "Cauchy(0, 1)", [3], iid=None)).value() == pytest.approx((3 - sqrt(5)) / 2)


def test_the_data_can_rule_out_an_atom():
    prior = "PointMass(0)/2 + Gamma(3, 1)/2"
    assert closed(sb.map(model("Poisson(t)", prior, [0, 0]))) == 0
    assert closed(sb.map(model("Poisson(t)", prior, [0, 2]))) == pytest.approx(4 / 3)


def test_an_atom_that_is_ruled_out_is_not_called_the_mode():
    mode = sb.map(model("Uniform(0, t)", "PointMass(1)/2 + Pareto(1, 2)/2", [0.5, 3]))
    assert mode.value() == 3 and "outweighs" not in mode.text()


def test_the_likelihood_is_maximised_where_it_is_positive():
    columns = {"x": TIMES, "d": [1, 0, 1, 1]}
    keys = {"covariates": "d", "integers": "d", "proportional": True, "assume": ["x > 0", "0 <= d <= 1"]}
    assert sb.mle(model("t**d*exp(-t*x)", None, columns, **keys)).value() == pytest.approx(3 / 5.2)


def test_one_action_escapes_a_singular_weight():
    assert closed(sb.bayes_rule(model("Bernoulli(t)", "1", [1, 1, 1]), loss="(a - t)**2/(t*(1 - t))")) == 1
    assert closed(sb.bayes_rule(model("Poisson(t)", "Gamma(3/2, 1)", [0]), loss="relative")) == 0


def test_divergent_summands_do_not_make_a_divergent_integral():
    frullani = sb.Model(posterior="(exp(-t) - exp(-2*t))/t", parameter="t", assume="t > 0")
    assert sb.bayes_rule(frullani).value() == pytest.approx(0.5 / log(2))


def test_the_action_is_not_the_prior_s_a():
    rule = sb.bayes_rule(model("Bernoulli(t)", "Beta(a, b)", [1, 0, 0], values={"a": 2, "b": 3}), loss="absolute")
    assert rule.value() == pytest.approx(stats.beta(3, 5).median())


def test_the_jeffreys_posterior_when_every_trial_succeeds():
    marginal = sb.marginal(model("Bernoulli(t)", "Beta(1/2, 1/2)", [1, 1, 1]))
    assert closed(marginal) == pytest.approx(special.beta(3.5, 0.5) / pi)


def test_conditions_are_kept_and_stand_where_they_are_needed():
    rule = sb.bayes_rule(sb.Model(posterior="Gamma(k, r)", parameter="t"), loss="relative")
    assert [str(condition) for condition in rule.conditions] == ["k > 2"]
    with pytest.raises(sb.Refusal) as refusal:
        sb.bayes_rule(model("Normal(mu, s**2)", "1/s", [1.9, -0.4], ["mu", "s"]), target="mu")
    proper = next(step for step in refusal.value.derivation.steps if "is proper for" in step.reason)
    assert "≤" not in proper.reason


@pytest.mark.parametrize(
    ("likelihood", "prior", "data", "ask", "cause"),
    [
        ("Bernoulli(t)", "1/(t*(1 - t))", [1, 1], {}, "improper_posterior"),
        ("Uniform(0, t)", "flat", [1.2], {}, "improper_posterior"),
        ("DiscreteUniform(1, t)", "flat", [17], {}, "improper_posterior"),
        ("Uniform(0, t)", "flat", [1.2, 2], {}, "infinite_risk"),
        ("Cauchy(t, 1)", "flat", [2], {}, "infinite_risk"),
        ("Normal(t, 1)", "Normal(0, 1)", READINGS, {"target": "1/t"}, "infinite_risk"),
        ("Poisson(t)", "Gamma(2, 1)", COUNTS, {"loss": "linex(-8)"}, "infinite_risk"),
        ("Bernoulli(t)", "1 - 2*t", [1, 0], {}, "not_a_density"),
        ("exp(-t*x)*indicator(x > 0)", "Gamma(2, 1)", TIMES, {}, "not_a_density"),
        ("Poisson(t)", "Gamma(2, 1)", [1, 2.5], {}, "data_outside_support"),
        ("Uniform(t, t + 1)", "flat", [0, 1.5], {}, "data_outside_support"),
    ],
)
def test_refusals(likelihood, prior, data, ask, cause):
    with pytest.raises(sb.Refusal) as refusal:
        sb.bayes_rule(model(likelihood, prior, data), **ask)
    assert refusal.value.cause == cause


def test_the_posterior_of_the_log_odds():
    logit = model("Bernoulli(t)", "Beta(2, 3)", [1, 0, 1], let={"phi": "log(t/(1 - t))"})
    assert closed(sb.posterior(logit, target="phi", at={"phi": 0})) == pytest.approx(stats.beta(4, 4).pdf(0.5) / 4)


def test_a_kernel_keeps_its_sign():
    disguised = model("(-log(t))**x*t/factorial(x)", None, COUNTS, assume=["0 < t < 1", "x >= 0"], integers="x")
    assert r"-\log" in next(step.latex for step in sb.mle(disguised).steps if "likelihood is" in step.reason)


def test_variances_of_independent_parameters_add():
    samples = [{"likelihood": f"Poisson({p})", "observation": x, "data": [int(k)]} for p, x, k in ("sx3", "ty5")]
    both = sb.Model(prior=["Gamma(2, 1)", "Gamma(1, 3)"], parameter=["s", "t"], sample=samples)
    assert closed(sb.posterior_risk(both, target="s - 2*t")) == pytest.approx(5 / 4 + 4 * 6 / 16)


def test_a_far_peak_is_not_taken_for_divergence():
    try:
        assert sb.bayes_rule(poisson(), target="t**1000000").value() > 1e300
    except sb.Unknown as error:
        assert "withheld" in str(error)


def test_a_lifetime_of_zero_is_inside_the_support():
    assert closed(sb.bayes_rule(model("Exponential(t)", "Gamma(2, 1)", [0, 1]))) == 2


def test_a_named_prior_cut_by_a_sign():
    cut = model("Normal(t, 1)", "Normal(0, 1)", [-1], assume="t > 0")
    law = stats.truncnorm(0.5 * sqrt(2), float("inf"), -0.5, sqrt(0.5))
    assert closed(sb.bayes_rule(cut)) == pytest.approx(law.mean())


def test_numbers_at_a_million_observations():
    large = model("Bernoulli(t)", "Beta(u, u)", None, values={"n": 10**6, "T": 400_000, "u": 0.01})
    law = stats.beta(400_000.01, 600_000.01)
    assert sb.posterior(large, at={"t": 0.4}).value() == pytest.approx(law.pdf(0.4), rel=1e-8)
    assert sb.probability(large, event="t > 0.41").value() == pytest.approx(law.sf(0.41), rel=1e-8)
    assert sb.credible_interval(large).value() == pytest.approx(law.interval(0.95), rel=1e-9)


def test_numbers_at_a_tiny_shape():
    tiny, law = model("Poisson(t)", "Gamma(0.01, 0.01)", [0, 0]), stats.gamma(0.01, scale=1 / 2.01)
    assert sb.bayes_rule(tiny, loss="absolute").value() == pytest.approx(law.median(), rel=1e-7, abs=0)
    assert sb.probability(tiny, event="t < 1e-20").value() == pytest.approx(law.cdf(1e-20), rel=1e-9)


def test_numbers_far_in_the_tail():
    tail = model("Normal(t, 1)", "indicator(t > 0)", [-40], iid=None)
    assert sb.bayes_rule(tail).value() == pytest.approx(sqrt(2 / pi) / special.erfcx(40 / sqrt(2)) - 40, rel=1e-9)


def test_large_numbers_in_a_named_prior():
    assert closed(sb.bayes_rule(model("Bernoulli(t)", "Beta(300000, 700000)", [1, 0]))) == 300_001 / 1_000_002
