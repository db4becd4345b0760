"""Standard exercises that have a closed form, each against its textbook formula or SciPy."""

import math

import numpy as np
import pytest
from scipy import special, stats

import symbayes as sb

X, Z = np.array([1, 2.1, 2.9, 4.2, 5, 5.7]), np.arange(1.0, 7)
SPREAD = [1, 2, 0.5, 1.2]


def model(likelihood, prior, parameter, data, **keys):
    return sb.Model(likelihood, prior, parameter, data=data, iid="n", **keys)


def closed(result):
    assert result.status == "closed_form"
    assert all(step.verified != "unverified" for step in result.steps)
    return result.value()


def test_two_simple_hypotheses_give_a_cut_off_and_two_error_rates():
    signal = model("Normal(t, 1)", "p*PointMass(1) + (1 - p)*PointMass(-1)", "t", [0.3, -0.2], values={"p": 0.4})
    cut = math.log(0.6 / 0.4) / 4
    (_, below), _ = sb.bayes_rule(signal, loss="zero_one").expression.args
    assert str(below.lts) == "xbar"
    assert float(below.gts.subs({s: {"n": 2, "p": 0.4}[s.name] for s in below.gts.free_symbols})) == pytest.approx(cut)
    errors = 0.4 * stats.norm.cdf(cut, 1, 0.5**0.5) + 0.6 * stats.norm.sf(cut, -1, 0.5**0.5)
    assert sb.bayes_risk(signal, loss="zero_one").value() == pytest.approx(errors)


def test_a_beta_likelihood_with_one_unknown_exponent_has_a_gamma_posterior():
    power = model("Beta(t, 1)", "Gamma(2, 1)", "t", [0.3, 0.6])
    assert sb.posterior(power).family == "Gamma"
    assert closed(sb.bayes_rule(power)) == pytest.approx(4 / (1 - math.log(0.18)))


def test_a_squared_probability_gives_a_ratio_of_beta_functions():
    recessive = sb.Model("Binomial(m, t**2)", "Beta(2, 1)", "t", data=[3], values={"m": 10})
    result = sb.bayes_rule(recessive)
    assert "hyper" not in str(result.expression)
    assert closed(result) == pytest.approx(special.beta(4.5, 8) / special.beta(4, 8))


def test_both_ends_of_a_uniform():
    both = model("Uniform(a, b)", "1/(b - a)", ["a", "b"], SPREAD)
    assert closed(sb.bayes_rule(both, target="b - a")) == pytest.approx(4 * 1.5 / (4 - 2))


def test_a_scale_with_known_multiples():
    scaled = model("Uniform(0, t*z)", "Pareto(1, 2)", "t", {"x": [1, 3, 1], "z": [1, 2, 0.5]}, covariates=["z"])
    assert closed(sb.bayes_rule(scaled)) == pytest.approx(2 * 5 / 4)


@pytest.mark.parametrize(
    ("likelihood", "assume", "estimates"),
    [
        ("InverseGaussian(m, s)", [], [np.mean(SPREAD), 1 / (np.mean(np.reciprocal(SPREAD)) - 1 / np.mean(SPREAD))]),
        ("exp(-(x - m)/s)/s", ["x > m", "s > 0"], [0.5, np.mean(SPREAD) - 0.5]),
    ],
)
def test_joint_maximum_likelihood(likelihood, assume, estimates):
    assert closed(sb.mle(model(likelihood, None, ["m", "s"], SPREAD, assume=assume))) == pytest.approx(estimates)


@pytest.mark.parametrize(
    ("loss", "action"),
    [("(a - t)**2/a", math.sqrt(5 * 2.5**2 / 3)), ("Abs(log(a/t))", 2.5 * 2 ** (1 / 5))],
)
def test_losses_that_need_a_positive_action(loss, action):
    uniform = model("Uniform(0, t)", "Pareto(2, k)", "t", [1, 2.5], values={"k": 3})
    assert closed(sb.bayes_rule(uniform, loss=loss)) == pytest.approx(action)


def test_regression_predicts_with_a_student_law():
    line = model("Normal(a + b*z, v)", "1/v", ["a", "b", "v"], {"x": list(X), "z": list(Z)}, covariates=["z"])
    slope, intercept = np.polyfit(Z, X, 1)
    variance = np.sum((X - intercept - slope * Z) ** 2) / 4 * (1 + 1 / 6 + 3.5**2 / 17.5)
    result = sb.predictive(line, at={"x": 7, "z": 7}, time_limit=120)
    assert result.family == "StudentT"
    assert result.value() == pytest.approx(stats.t.pdf(7, 4, intercept + 7 * slope, variance**0.5))


def test_the_two_sample_interval_is_the_pooled_t_interval():
    x, y = [1, 3, 2.5, 2], [0, 2, 1]
    samples = [
        {"likelihood": "Normal(u, v)", "iid": "n", "data": x},
        {"likelihood": "Normal(w, v)", "observation": "y", "iid": "m", "data": y},
    ]
    pooled = sb.Model(sample=samples, prior="1/v", parameter=["u", "w", "v"])
    found = sb.credible_interval(pooled, target="u - w", time_limit=120).value()
    assert found == pytest.approx(list(stats.ttest_ind(x, y).confidence_interval()))


def test_a_zeta_likelihood_has_its_number():
    zipf = model("x**(-t)/zeta(t)", "Uniform(1.5, 4)", "t", [1, 2, 1, 5], assume=["x >= 1", "t > 1"], integers=["x"])
    t = np.linspace(1.5, 4, 20_001)
    kernel = 10**-t / special.zeta(t) ** 4
    assert sb.bayes_rule(zipf).value() == pytest.approx(np.trapezoid(t * kernel) / np.trapezoid(kernel))


def test_a_density_by_cases_has_the_counts_as_statistics():
    likelihood, keys = "Piecewise((t*exp(-t*x), x < c), (exp(-t*c), True))", {"assume": ["x > 0", "c > 0"]}
    censored = model(likelihood, "Gamma(1, 2)", "t", [0.3, 2, 0.7], values={"c": 2}, proportional=True, **keys)
    assert closed(sb.bayes_rule(censored)) == pytest.approx((1 + 2) / (2 + 0.3 + 2 + 0.7))


def test_a_named_prior_keeps_a_cut_that_the_likelihood_also_makes():
    k = np.arange(1, 200)
    kernel = k**2 * np.exp(-0.4 * k) / 2.0**k
    cut = model("Exponential(k)", "Geometric(1/2)*indicator(k >= 1)", "k", [0.3, 0.1])
    assert closed(sb.bayes_rule(cut)) == pytest.approx(k @ kernel / kernel.sum())
