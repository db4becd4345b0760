"""Fisher information against standard tables, and against numerics from its definition."""

import random

import mpmath
import pytest
import sympy as sp

import symbayes as sb

POINT = {"p": 0.35, "m": 7, "r": 2.5, "mu": 0.4, "s": 1.7, "k": 2.3, "nu": 4.5, "a": 1.9, "t": 0.6}


def model(likelihood, parameter, assume="", **keys):
    return sb.Model(likelihood=likelihood, parameter=parameter.split(), assume=assume.split(), **keys)


def at_point(expression):
    expression = sp.S(expression) if not isinstance(expression, str) else sp.sympify(expression)
    return expression.subs({s: POINT[s.name] for s in expression.free_symbols}).evalf()


def verified(result):
    return all(step.verified != "unverified" for step in result.outcome.steps)


@pytest.mark.parametrize(
    ("likelihood", "parameter", "assume", "truth"),
    [
        ("Binomial(m, p)", "p", "", "m/(p*(1 - p))"),
        ("NegativeBinomial(r, p)", "p", "", "r/(p**2*(1 - p))"),
        ("Normal(s, s**2)", "s", "s>0", "3/s**2"),
        ("Gamma(a, r)", "a", "", "polygamma(1, a)"),
        ("Cauchy(mu, s)", "mu", "", "1/(2*s**2)"),
        ("Laplace(mu, s)", "mu", "", "1/s**2"),
        ("Logistic(mu, s)", "mu", "", "1/(3*s**2)"),
        ("StudentT(nu, mu, s)", "mu", "", "(nu + 1)/((nu + 3)*s**2)"),
        ("Weibull(k, s)", "k", "", "(pi**2/6 + (1 - EulerGamma)**2)/k**2"),
        ("Lomax(a, s)", "s", "", "a/((a + 2)*s**2)"),
        ("1/(pi*cosh(x - mu))", "mu", "", "1/2"),
        ("(1 + t*x)/2", "t", "-1<x<1 -1<t<1", "(log((1 + t)/(1 - t)) - 2*t)/(2*t**3)"),
        ("exp(-(x - mu)**4)/(2*gamma(5/4))", "mu", "", "12*gamma(3/4)/gamma(1/4)"),
        ("(x - mu)**3*exp(mu - x)/6", "mu", "x>mu", "1/2"),
    ],
)
def test_the_information_of_the_tables(likelihood, parameter, assume, truth):
    result = sb.fisher_information(model(likelihood, parameter, assume))
    assert result.status == "closed_form"
    assert verified(result)
    assert float(at_point(result.expression)) == pytest.approx(float(at_point(truth)))


def test_a_parameter_that_avoids_zero_has_no_kink():
    assert str(sb.fisher_information(model("Normal(s, s**2)", "s", "s!=0")).expression) == "3/s**2"


def test_a_matrix_and_its_number():
    result = sb.fisher_information(model("Gamma(a, r)", "a r"), at={"a": 2, "r": 4})
    assert sum(result.outcome.value, []) == pytest.approx([float(mpmath.psi(1, 2)), -1 / 4, -1 / 4, 2 / 16])
    assert r"\begin{pmatrix}" in result.latex()


def test_a_table_of_probabilities_agrees_with_its_definition():
    rng = random.Random(5)
    for _ in range(3):
        a, b, p = rng.randint(1, 5), rng.randint(1, 3), rng.randint(1, 9) / 10
        cells = [f"p**{b}/{a + 1}", f"{a}*(1 - p)/{a + 1}", f"({a}*p + 1 - p**{b})/{a + 1}"]
        table = f"Piecewise(({cells[0]}, x < 1), ({cells[1]}, x < 2), ({cells[2]}, True))"
        masses = [sp.lambdify(sp.Symbol("p"), sp.sympify(cell), "mpmath") for cell in cells]
        truth = sum(mpmath.diff(mass, p) ** 2 / mass(p) for mass in masses)
        result = sb.fisher_information(model(table, "p", "0<=x<=2 0<p<1", integers=["x"]), at={"p": p})
        assert result.value() == pytest.approx(float(truth))


def test_without_a_closed_form_the_integral_gets_its_number():
    mixture = model("(w*exp(-x**2/2) + (1 - w)*exp(-(x - 1)**2/2))/sqrt(2*pi)", "w", "0<w<1")
    result = sb.fisher_information(mixture, at={"w": 0.3}, time_limit=120)
    one, other = mpmath.npdf, lambda x: mpmath.npdf(x, 1)
    truth = mpmath.quad(lambda x: (one(x) - other(x)) ** 2 / (0.3 * one(x) + 0.7 * other(x)), [-12, 0, 1, 13])
    assert (result.status, result.value()) == ("implicit", pytest.approx(float(truth)))


def test_a_covariate_stays_in_the_information_of_one_observation():
    result = sb.fisher_information(model("Poisson(t*r)", "r", "r>0 t>0", covariates=["t"], iid="n"))
    assert str(result.expression) == "t/r"


def test_an_unspecified_exponential_family():
    result = sb.fisher_information(model("h(x)*exp(eta*x - A(eta))", "eta", functions=["h", "A"]))
    assert "A''(\\eta)" in result.latex()


@pytest.mark.parametrize(
    ("likelihood", "parameter", "assume", "words"),
    [
        ("Uniform(0, s)", "s", "s>0", "support moves"),
        ("Uniform(mu, mu + 1)", "mu", "", "support moves"),
        ("Pareto(m, k)", "m k", "", "support moves"),
        ("2*(s - x)/s**2", "s", "0<x<s", "infinite"),
        ("Binomial(m, p)", "m", "", "integer"),
        ("Piecewise((1/(2*t), x < t), (1/(2 - 2*t), True))", "t", "0<x<1 0<t<1/2", "jumps"),
    ],
)
def test_an_irregular_model_is_refused(likelihood, parameter, assume, words):
    with pytest.raises(sb.Refusal, match=words) as caught:
        sb.fisher_information(model(likelihood, parameter, assume))
    assert caught.value.cause == "not_regular"


def test_a_shape_of_one_makes_a_threshold_irregular():
    shifted = model("k*(x - t)**(k - 1)*exp(-(x - t)**k)", "t", "x>t k>0", values={"k": 1})
    with pytest.raises(sb.Refusal, match="support moves"):
        sb.fisher_information(shifted)


def test_a_kernel_has_no_information():
    with pytest.raises(sb.Refusal) as caught:
        sb.fisher_information(model("r*exp(-r*x)", "r", "x>0 r>0", proportional=True))
    assert caught.value.cause == "no_sampling_distribution"
