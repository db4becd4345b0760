"""Shrinkage weights, against the standard table."""

import pytest
import sympy as sp

import symbayes as sb


@pytest.mark.parametrize(
    ("likelihood", "prior", "weight", "strength"),
    [
        ("Bernoulli(theta)", "Beta(u, v)", "n/(n + u + v)", "u + v"),
        ("Poisson(theta)", "Gamma(u, v)", "n/(n + v)", "v"),
        ("Normal(theta, s)", "Normal(u, v)", "n*v/(n*v + s)", "s/v"),
    ],
)
def test_weight_and_strength(likelihood, prior, weight, strength):
    result = sb.shrinkage(sb.Model(likelihood, prior, "theta", iid="n"))
    assert sp.simplify(result.expression - sp.sympify(weight)) == 0
    assert sp.simplify(result.extras["prior_strength"] - sp.sympify(strength)) == 0
    assert result.conditions == ()


def test_no_events_at_all():
    model = sb.Model("Poisson(theta)", "Gamma(2, 3)", "theta", iid="n", data=[0, 0])
    assert sb.shrinkage(model).value() == pytest.approx(2 / 5)
