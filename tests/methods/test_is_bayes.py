"""Rules that are known to be posterior means, and rules that are known not to be."""

import random

import pytest

import symbayes as sb

NORMAL = "Normal(theta, sigma**2)"


def model(likelihood, assume="", **keys):
    assume = assume.split() + ["sigma>0"] * (likelihood == NORMAL)
    return sb.Model(likelihood=likelihood, parameter="theta", assume=assume, **{"iid": "n", **keys})


@pytest.mark.parametrize(
    ("likelihood", "rule", "truth"),
    [
        (NORMAL, "xbar", False),
        (NORMAL, "xbar + 1", False),
        (NORMAL, "xbar**3", False),
        (NORMAL, "-xbar/2", False),
        (NORMAL, "Max(xbar, 0)", False),
        (NORMAL, "T/(n + 1)", True),
        (NORMAL, "3", True),
        ("Bernoulli(theta)", "T/n", False),
        ("Bernoulli(theta)", "1 - (T + 1)/(n + 2)", False),
        ("Bernoulli(theta)", "(T + sqrt(n)/2)/(n + sqrt(n))", True),
        ("Bernoulli(theta)", "2", False),
        ("Poisson(theta)", "(T + 1)/n", False),
        ("Poisson(theta)", "(T + 2)/(n + 3)", True),
        ("Exponential(theta)", "1/xbar", False),
        ("Exponential(theta)", "(n + 2)/(T + 1)", True),
        ("Normal(0, theta)", "sum(x**2)/n", False),
        ("Normal(0, theta)", "(sum(x**2) + 2)/(n + 2)", True),
        ("Geometric(theta)", "(n + 1)/(n + T + 2)", True),
    ],
)
def test_known_rules(likelihood, rule, truth):
    result = sb.is_bayes(model(likelihood), rule)
    assert result.value() is truth
    assert all(step.verified != "unverified" for step in result.outcome.steps)


@pytest.mark.parametrize(
    ("likelihood", "assume", "rule"),
    [
        ("Uniform(0, theta)", "", "(n + 1)*max(x)/n"),
        ("Uniform(0, theta)", "", "max(x)"),
        ("Laplace(theta, 1)", "", "xbar"),
        ("exp(theta - x)", "x>theta", "min(x)"),
    ],
)
def test_a_bias_of_one_sign_rules_out_a_posterior_mean(likelihood, assume, rule):
    assert sb.is_bayes(model(likelihood, assume), rule).value() is False


def test_a_posterior_mean_outside_the_exponential_families_is_not_refuted():
    with pytest.raises(sb.Unknown):  # it is the mean under Gamma(2, 1)
        sb.is_bayes(model("Uniform(0, theta)", iid=None), "x + 1")


@pytest.mark.parametrize(("rule", "truth"), [("x + 1", True), ("2*x", False)])
def test_the_models_own_prior_is_tried(rule, truth):
    assert sb.is_bayes(model("Uniform(0, theta)", iid=None, prior="Gamma(2, 1)"), rule).value() is truth


def test_a_prior_may_sit_on_a_degenerate_end():
    closed = model("binomial(2, x)*theta**x*(1 - theta)**(2 - x)", "0<=theta<=1 0<=x<=2", iid=None, integers=["x"])
    with pytest.raises(sb.Unknown):  # it is the mean under equal atoms at 0 and 1/2
        sb.is_bayes(closed, "Piecewise((1/10, x < 1), (1/2, True))")


def test_a_bounded_rule_comes_from_two_points():
    assert sb.is_bayes(model("Normal(theta, 1)", iid=None), "tanh(x)").value() is True


def test_a_restricted_mean_is_never_negative():
    assert sb.is_bayes(model("Normal(theta, 1)", "theta>0"), "xbar/2").value() is False


@pytest.mark.parametrize(
    ("likelihood", "truth"),
    [("Normal(theta, 1)", lambda c, d: 0 <= c < 1), ("Poisson(theta)", lambda c, d: 0 <= c < 1 and d > 0)],
)
def test_the_condition_for_a_linear_rule(likelihood, truth):
    condition, rng = sb.is_bayes(model(likelihood, iid=None), "c*x + d").expression, random.Random(2)
    for c, d in [(0, 1), (1, 0), (1, 1), (0, 0), *((rng.uniform(-1, 2), rng.uniform(-1, 1)) for _ in range(30))]:
        assert bool(condition.subs({s: {"c": c, "d": d}[s.name] for s in condition.free_symbols})) == truth(c, d)


def test_a_rule_that_divides_by_zero_is_no_posterior_mean():
    assert str(sb.is_bayes(model("Normal(theta, 1)"), "T/(n + k)").expression) == "k > 0"


def test_the_sample_mean_is_refuted_by_tweedies_identity():
    page = sb.is_bayes(model(NORMAL), "xbar").latex().replace(" ", "").replace(r"{\pi}", r"\pi")
    assert r"x+s^2\frac{m_\pi'(x)}{m_\pi(x)}" in page
    assert r"m_\pi'(x)=0" in page


@pytest.mark.parametrize(("likelihood", "rule"), [(NORMAL, "atan(xbar)"), ("Cauchy(theta, 1)", "xbar")])
def test_an_open_question_stays_open(likelihood, rule):
    with pytest.raises(sb.Unknown):
        sb.is_bayes(model(likelihood), rule)


@pytest.mark.parametrize("rule", ["theta", "x/2"])
def test_a_rule_is_a_function_of_the_whole_sample(rule):
    with pytest.raises(sb.InputError, match="rule"):
        sb.is_bayes(model(NORMAL), rule)
