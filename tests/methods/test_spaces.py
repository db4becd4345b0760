"""Where a family's range, the prior's support and the likelihood disagree on the parameter space."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import symbayes as sb

E = math.e
ROWS = {"iid": "n", "covariates": ["z"]}


def model(likelihood, prior, parameter, data, **keys):
    return sb.Model(likelihood, prior, parameter, data=data, **keys)


# fmt: off
DEGENERATE = {
    "carrier": (model("Bernoulli(k/2)", "Bernoulli(1/2)", "k", [0, 0], iid="n"), 1 / (1 + 1 / 4)),
    "urn": (model("Binomial(3, k/N)", "DiscreteUniform(0, N)", "k", [0], values={"N": 5}), 125 / 225),
    "no arrivals": (model("Poisson(k)", "Geometric(1/2)", "k", [0]), 1 - 1 / (2 * E)),
    "no trials": (model("Binomial(k, 1/2)", "Poisson(3)", "k", [0]), E**-1.5),
    "stated range": (model("Binomial(k, 1/2)", "flat", "k", [0], assume=["k >= 0"]), 1 / 2),
    "no marked items": (model("Hypergeometric(10, k, 3)", "DiscreteUniform(0, 10)", "k", [0]), 4 / 11),
}
# fmt: on


@pytest.mark.parametrize("name", DEGENERATE)
def test_a_prior_keeps_its_mass_where_the_family_degenerates(name):
    problem, at_zero = DEGENERATE[name]
    result = sb.posterior(problem, at={"k": 0})
    assert result.status == "closed_form"
    assert result.value() == pytest.approx(at_zero)


def test_thinning_a_poisson_count_gives_a_poisson_count():
    thinned = model("Binomial(N, p)", "Poisson(m)", "N", [3], values={"m": 5, "p": 0.4})
    assert sb.marginal(thinned).value() == pytest.approx(math.exp(-2) * 8 / 6)


def test_a_range_that_always_holds_is_no_condition():
    keys = {"assume": ["0 < s < 1", "0 < c < 1"], "values": {"p": 0.01, "s": 0.9, "c": 0.98}}
    screening = model("Bernoulli(k*s + (1 - k)*(1 - c))", "Bernoulli(p)", "k", [1], **keys)
    result = sb.posterior(screening, at={"k": 1})
    assert result.value() == pytest.approx(0.009 / (0.009 + 0.99 * 0.02))
    assert not result.conditions
    assert not result.expression.has(sp.floor, sp.ceiling)


def test_the_likelihood_is_maximised_only_where_it_is_a_density():
    lindley = model("t**2/(1 + t)*(1 + x)*exp(-t*x)", "Gamma(3, 2)", "t", [1, 0.4], iid="n", assume=["x > 0"])
    mean = 0.7
    assert sb.mle(lindley).value() == pytest.approx((1 - mean + math.sqrt((mean - 1) ** 2 + 8 * mean)) / (2 * mean))


def test_a_narrow_prior_does_not_bind_the_maximum_likelihood_estimator():
    normal = model("exp(-(x - t)**2/2)/sqrt(2*pi)", "Gamma(2, 1)", "t", [-1, -2], iid="n")
    assert sb.mle(normal).value() == pytest.approx(-1.5)


def test_a_range_with_a_covariate_holds_in_every_row():
    doses = model("Bernoulli(t*z)", "Uniform(0, 1)", "t", {"x": [1, 0, 1], "z": [1, 2, 0.5]}, **ROWS)
    assert sb.bayes_rule(doses).value() == pytest.approx(0.3)  # 2t is Beta(3, 2)
    assert sb.mle(doses).value() == pytest.approx(1 / 3)


def test_a_change_point_is_summed_row_by_row():
    counts, rates = [1, 0, 5, 4], (1, 4)
    keys = {"assume": ["u > 0", "v > 0"], "values": dict(zip("uv", rates)), **ROWS}
    likelihood = "Poisson(u*indicator(z <= k) + v*indicator(z > k))"
    change = model(likelihood, "DiscreteUniform(1, 3)", "k", {"x": counts, "z": [1, 2, 3, 4]}, **keys)
    weights = {
        k: math.prod(math.exp(-rates[z > k]) * rates[z > k] ** x for z, x in enumerate(counts, 1)) for k in (1, 2, 3)
    }
    assert sb.posterior(change, at={"k": 2}).value() == pytest.approx(weights[2] / sum(weights.values()))


def test_a_prior_stays_proper_once_its_support_is_supposed():
    from symbayes.methods.prior import is_proper
    from symbayes.methods.work import Work
    from symbayes.model.ask import Ask

    core = model("Uniform(t - 1, t + 1)", "Uniform(4, 10)", "t", None).core
    assert is_proper(Work(core, Ask("bayes_risk"), core.prior.components[0].support)) is True


def test_the_page_keeps_the_whole_support_of_a_density():
    assert "0<x<t" in sb.posterior(sb.Model("2*x/t^2*indicator(0 < x < t)", "Pareto(1, 3)", "t")).latex()


@pytest.mark.parametrize("likelihood", ["Poisson(t**2)", "Exponential(t**2)", "Normal(0, t**2)"])
def test_a_squared_parameter_keeps_the_negative_half_of_a_named_prior(likelihood):
    t = np.linspace(-9, 9, 360_000)
    law = {"P": stats.poisson(t**2).pmf, "E": stats.expon(0, t**-2).pdf, "N": stats.norm(0, abs(t)).pdf}[likelihood[0]]
    kernel = law(2) * stats.norm.pdf(t, 0.5)
    found = sb.probability(model(likelihood, "Normal(1/2, 1)", "t", [2]), event="t < 0").value()
    assert found == pytest.approx(kernel[t < 0].sum() / kernel.sum())


def test_an_exposure_may_be_zero_and_a_squared_regressor_negative():
    idle = model("Poisson(t*z)", "Gamma(2, 1)", "t", {"x": [3, 0], "z": [2, 0]}, **ROWS)
    assert sb.bayes_rule(idle).value() == pytest.approx(5 / 3)
    assert sb.mle(idle).value() == pytest.approx(3 / 2)
    spread = model("Normal(t, z**2)", "flat", "t", {"x": [1, 6], "z": [-1, 2]}, **ROWS)
    assert sb.bayes_rule(spread).value() == pytest.approx((1 + 6 / 4) / (1 + 1 / 4))


def test_alternating_masses_are_no_density():
    keys = {"iid": "n", "assume": ["x >= 1"], "integers": ["x"]}
    truncated = model("t**x/(factorial(x)*(exp(t) - 1))", "Gamma(2, 1)", "t", [1, 3], **keys)
    rate = sb.mle(truncated).value()
    assert rate / (1 - math.exp(-rate)) == pytest.approx(2)


def test_summaries_that_no_sample_has_are_refused():
    keys = {"let": {"Q": "sum(x**2)"}, "values": {"n": 10, "T": 50, "Q": 200}}
    with pytest.raises(sb.Refusal) as refusal:
        sb.bayes_rule(model("Normal(m, v)", "1/v", ["m", "v"], None, iid="n", **keys), target="v")
    assert refusal.value.cause == "data_outside_support"


def test_two_conditions_that_say_the_same_do_not_cancel():
    assert sb.umvu(model("Uniform(0, 1/t)", None, "t", [2, 1], iid="n")).value() == pytest.approx(1 / 4)
