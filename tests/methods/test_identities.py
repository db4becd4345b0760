"""Each identity, against the posterior mean under a seeded prior on three points."""

import random

import mpmath
import pytest
import sympy as sp

import symbayes as sb

x, theta = sp.symbols("x theta")
f = sp.Function("f")


def model(likelihood, assume="", **keys):
    return sb.Model(likelihood=likelihood, parameter="theta", assume=assume.split(), **keys)


def number(formula, marginal, at, breaks):
    """The identity's value, with its integrals and series taken by mpmath."""
    formula = formula.subs({s: sp.Symbol(s.name) for s in formula.atoms(sp.Symbol)}, simultaneous=True)
    formula = formula.replace(f, lambda point: marginal.subs(x, point))
    for part in formula.atoms(sp.Integral, sp.Sum):
        variable, *ends = part.limits[0]
        body, (low, high) = sp.lambdify(variable, part.function.subs(x, at), "mpmath"), (e.subs(x, at) for e in ends)
        if isinstance(part, sp.Sum):
            total = sum(body(k) for k in range(low, 120))
        else:
            total = mpmath.quad(body, [float(e) for e in (low, *(b for b in sorted(breaks) if low < b < high), high)])
        formula = formula.xreplace({part: sp.Float(total)})
    return float(formula.doit().subs(x, at))


POISSON, NORMAL = "exp(-theta)*theta**x/factorial(x)", "exp(-(x - theta)**2/8)/sqrt(8*pi)"
GAMMA, COUNTS = "theta**3*x**2*exp(-theta*x)/2", "x>=0 0<theta<1"


@pytest.mark.parametrize(
    ("likelihood", "assume", "target", "at"),
    [
        (POISSON, COUNTS, "theta", 3),
        (POISSON, COUNTS, "theta**2 - 1/theta", 2),
        (POISSON, COUNTS, "exp(-theta)", 1),
        ("theta*(1 - theta)**x", COUNTS, "theta", 2),
        ("theta*(1 - theta)**x", COUNTS, "1/theta", 2),
        ("(x + 1)*theta**2*(1 - theta)**x", COUNTS, "theta**2", 4),
        ("binomial(6, x)*theta**x*(1 - theta)**(6 - x)", "0<=x<=6 0<theta<1", "theta/(1 - theta)", 2),
        ("-theta**x/(x*log(1 - theta))", "x>=1 0<theta<1", "theta", 2),
        (NORMAL, "", "theta", 0.7),
        (NORMAL, "", "theta**3", -0.7),
        (NORMAL, "", "theta*exp(-theta)", 0.7),
        (GAMMA, "x>0 theta>0", "theta**2", 1.3),
        (GAMMA, "x>0 theta>0", "1/theta", 1.3),
        (GAMMA, "x>0 theta>0", "1/(1 + theta)**2", 1.3),
        (GAMMA, "x>0 theta>0", "exp(-2*theta)", 1.3),
        ("exp(-x**2/(2*theta))/sqrt(2*pi*theta)", "theta>0", "theta", -0.4),
        ("sqrt(theta/(2*pi))*exp(-theta*x**2/2)", "theta>0", "theta", -0.4),
        ("exp(-(log(x) - theta)**2/2)/(x*sqrt(2*pi))", "x>0", "exp(theta)", 1.3),
        ("theta*x**(theta - 1)", "0<x<1 theta>0", "theta", 0.4),
        ("exp(-Abs(x - theta))/2", "", "theta", 0.5),
        ("1/theta", "0<x<theta", "theta**2", 0.3),
        ("1/(2*theta)", "-theta<x<theta theta>0", "theta", -0.3),
        ("exp(theta - x)", "x>theta", "theta", 0.6),
    ],
)
def test_an_identity_gives_the_posterior_mean(likelihood, assume, target, at):
    result = sb.tweedie(model(likelihood, assume, integers=["x"] * isinstance(at, int)), target)
    assert all(step.verified != "unverified" for step in result.outcome.steps)
    rng = random.Random(likelihood)
    prior = {sp.Rational(rng.randint(k + 1, k + 19), 100): rng.randint(1, 5) for k in (25, 50, 70)}
    limits = {"0<x<theta": x < theta, "-theta<x<theta theta>0": abs(x) < theta, "x>theta": x > theta}
    density = sp.Piecewise((sp.sympify(likelihood), limits.get(assume, True)), (0, True))
    marginal, weighted = (
        sum(w * (g * density).subs(theta, point) for point, w in prior.items()) for g in (1, sp.sympify(target))
    )
    truth = float((weighted / marginal).subs(x, at))
    assert number(result.expression, marginal, at, prior) == pytest.approx(truth, rel=1e-7)


def test_robbins_identity_prints_as_in_a_textbook():
    page = sb.robbins(model("Poisson(theta)")).latex().replace(" ", "").replace(r"\,", "").replace(r"{\nu}", r"\nu")
    assert r"\delta_\nu(x)=\frac{(x+1)f_\nu(x+1)}{f_\nu(x)}" in page
    assert r"\thetae^{-\theta}\frac{\theta^x}{x!}\nu(d\theta)" in page


def test_an_unspecified_exponential_family():
    result = sb.tweedie(model("h(x)*exp(theta*x - A(theta))", functions=["h", "A"]))
    assert str(result.expression) == "-Derivative(h(x), x)/h(x) + Derivative(f(x), x)/f(x)"
    assert all(step.verified != "unverified" for step in result.outcome.steps)


def test_a_shift_that_may_leave_the_support_brings_a_condition():
    assert [str(c) for c in sb.robbins(model("Poisson(theta)"), "1/theta").conditions] == ["x >= 1"]
    with pytest.raises(sb.Unknown):
        sb.robbins(model("Poisson(theta)"), "1/theta", at={"x": 0})


def test_the_binomial_proportion_has_no_identity():
    with pytest.raises(sb.Refusal) as caught:
        sb.robbins(model("Binomial(m, theta)"))
    assert caught.value.cause == "no_identity"


@pytest.mark.parametrize(("likelihood", "target"), [("Cauchy(theta, 1)", "theta"), ("Poisson(theta)", "log(theta)")])
def test_no_identity_is_invented(likelihood, target):
    with pytest.raises(sb.Unknown):
        sb.tweedie(model(likelihood), target)


def test_f_is_kept_for_the_marginal():
    with pytest.raises(sb.InputError, match="marginal"):
        sb.tweedie(model("f(x - theta)", functions=["f"]))
