"""Where there is no closed form, the integrals on the page are the answer, and are verified like any formula."""

import mpmath
import pytest
import sympy as sp
from scipy import integrate, stats

import symbayes as sb


def kernel(t):
    return stats.cauchy.pdf(1.5, t) * stats.norm.pdf(t, 0, 2)


MASS = integrate.quad(kernel, -30, 30, epsabs=0)[0]
CAUCHY = sb.Model("Cauchy(t, 1)", "Normal(0, 4)", "t", data=[1.5])


def at(expression, **numbers):
    plain = expression.subs({s: sp.S(numbers[s.name]) for s in expression.free_symbols})
    return float(sp.lambdify([], plain, "mpmath")() if plain.has(sp.Integral) else mpmath.mpf(plain))


@pytest.mark.parametrize(
    ("find", "keys", "truth"),
    [
        ("posterior", {"at": {"t": 1}}, kernel(1) / MASS),
        ("marginal", {}, MASS),
        ("probability", {"event": "t > 0"}, integrate.quad(kernel, 0, 30)[0] / MASS),
        ("bayes_rule", {}, integrate.quad(lambda t: t * kernel(t), -30, 30)[0] / MASS),
    ],
)
def test_the_formula_has_the_answers_value(find, keys, truth):
    result = getattr(sb, find)(CAUCHY, **keys)
    assert result.status == "implicit"
    assert [step.verified for step in result.steps if r"\int" in step.latex] == ["numeric"]
    assert result.value() == pytest.approx(truth)
    assert at(result.expression, x="3/2", t=1) == pytest.approx(truth, rel=1e-2 if "event" in keys else 1e-6)


def test_a_marginal_posterior_integrates_out_the_other_parameter():
    lasso = sb.Model("Normal(t, 1)", ["Normal(0, v)", "Exponential(1/2)"], ["t", "v"], data=[1.5])
    result = sb.posterior(lasso, target="t", at={"t": 1})
    mass = integrate.quad(lambda t: stats.norm.pdf(1.5, t) * stats.laplace.pdf(t), -20, 20, points=[0])[0]
    assert result.value() == pytest.approx(stats.norm.pdf(0.5) * stats.laplace.pdf(1) / mass)
    assert all(step.verified != "unverified" for step in result.steps)


def test_cases_that_depend_on_the_row_stay_inside_the_product():
    likelihood, rows = "Poisson(Piecewise((1, z <= k), (4, True)))", {"x": [1, 0, 5], "z": [1, 2, 3]}
    change = sb.Model(likelihood, "Geometric(1/2)", "k", iid="n", covariates=["z"], data=rows)
    assert not sb.bayes_rule(change).expression.has(sp.Piecewise)


def test_a_highest_density_set_in_two_pieces_is_a_union():
    result = sb.credible_interval(sb.Model(posterior="Beta(1/2, 1/2)", parameter="p"), kind="hpd", level=0.5)
    assert r"\cup" in result.latex()
    assert result.value()[0] == pytest.approx([0, stats.beta.ppf(0.25, 0.5, 0.5)])


def test_each_parameter_of_a_partly_named_prior_has_its_own_line():
    model = sb.Model("Normal(t, 1)", ["Normal(m, 1)", "flat"], ["t", "m"])
    assert r"t\mid m \sim N(m,1)" in sb.posterior(model).latex()


def test_a_jump_at_the_maximum_is_not_called_by_rounding():
    assert sb.mle(sb.Model("Exponential(t)", None, "t", data=[1]), target="floor(t)").value() == 1


def test_a_flat_target_has_an_atom():
    result = sb.posterior(sb.Model(posterior="Gamma(3, 2)", parameter="t"), target="Min(t, 1)", at={"phi": 1})
    assert result.value() == pytest.approx(stats.gamma.sf(1, 3, scale=0.5))
