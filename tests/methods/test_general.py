"""Rules for an unspecified posterior, against the chapter and against numerics under a definite one."""

import math

import pytest
import sympy as sp
from scipy import integrate, optimize, stats

import symbayes as sb

ANY = sb.Model(posterior="f(theta)", parameter="theta", functions=["f", "g", "w"])
POSITIVE = sb.Model("Poisson(theta)", "Gamma(alpha, beta)", "theta", "y", iid="n")
theta, a = sp.symbols("theta a")


def mean(g):
    """Under a Gamma posterior with shape 6.5 and scale 0.4."""
    return integrate.quad(lambda t: g(t) * t**5.5 * math.exp(-t / 0.4), 0, 40)[0] / (math.gamma(6.5) * 0.4**6.5)


def squeezed(result):
    return result.latex().replace(" ", "")


@pytest.mark.parametrize(
    ("loss", "lines"),
    [
        ("squared", [r"E\{g(\theta)^2\midx\}-2aE\{g(\theta)\midx\}+a^2", r"\operatorname{Var}\{g(\theta)\midx\}"]),
        ("weighted(w(theta))", [r"A_2(x)-2aA_1(x)+a^2A_0(x)", r"A_0(x)\{a-\delta_\pi(x)\}^2"]),
        ("absolute", [r"P\{g(\theta)\lea\midx\}\ge\frac{1}{2}", "median"]),
        ("interval(c)", [r"P\{a-c\leg(\theta)\lea+c\midx\}"]),
        ("zero_one", [r"1-P\{g(\theta)=a\midx\}"]),
    ],
)
def test_the_chapters_general_rules(loss, lines):
    rule = sb.general_rule(ANY, loss=loss, target="g(theta)")
    assert all(line in squeezed(rule) for line in lines)
    verdicts = {step.verified for step in rule.steps}
    assert "numeric" in verdicts and "unverified" not in verdicts


@pytest.mark.parametrize(
    "loss",
    [
        "(a/theta - 1)**2",
        "a/theta - log(a/theta) - 1",
        "theta/a - log(theta/a) - 1",
        "exp((a - theta)/2) - (a - theta)/2 - 1",
        "(log(a) - log(theta))**2",
        "3*(theta**2 - a)**2",
        "Max(3*(theta - a), a - theta)",
    ],
)
def test_a_general_rule_minimises_the_loss_under_a_gamma_posterior(loss):
    rule = sb.general_rule(POSITIVE, loss=loss).expression
    rule = rule.replace(sp.Function("Expect"), lambda g: sp.S(mean(sp.lambdify(theta, g))))
    rule = rule.replace(sp.Function("Quantile"), lambda g, level: stats.gamma.ppf(float(level), 6.5, scale=0.4))
    cost = sp.lambdify((a, theta), sp.sympify(loss), "math")
    best = optimize.minimize_scalar(lambda action: mean(lambda t: cost(action, t)), bounds=(0.1, 20))
    assert float(rule) == pytest.approx(best.x, rel=1e-3)


def test_log_loss_asks_for_the_mean_of_a_proportion():
    model = sb.Model("Bernoulli(p)", "Beta(u, v)", "p", iid="n", assume="0 < a < 1")
    rule = sb.general_rule(model, loss="-p*log(a) - (1 - p)*log(1 - a)")
    assert rule.expression == sp.Function("Expect")(sp.Symbol("p"))


def test_a_loss_with_no_summary_is_left_as_its_definition():
    rule = sb.general_rule(POSITIVE, loss="(a - theta)^4")
    assert rule.status == "implicit" and r"\arg\min_{a}C(a,y)" in squeezed(rule)


def test_the_bayes_risk_takes_the_models_letters_and_names_its_theorems():
    model = sb.Model("Poisson(lambda)", "Gamma(a, b)", "lambda", "y")
    page = squeezed(sb.general_risk(model))
    assert r"\int_{\mathcalY}C\{\delta(y),y\}\,m_\pi(dy)" in page and "C(d,y)" in page and "Fubini" in page
    assert "tower" in sb.general_risk(model, by="expectations").latex()
    assert r"\frac{p(y\mid\lambda)\pi(\lambda)}{m_\pi(y)}" in squeezed(sb.general_posterior(model))


@pytest.mark.parametrize("keys", [None, {}, {"by": "expectations"}])
def test_lines_without_numbers_claim_no_numerical_check(keys):
    result = sb.general_posterior(POSITIVE) if keys is None else sb.general_risk(POSITIVE, **keys)
    assert {step.verified for step in result.steps} <= {"definition", "theorem"}
    boxed = [step for step in result.outcome.steps if any(line.boxed for line in step.chains())]
    assert [step.verified for step in boxed] == ["theorem"]
