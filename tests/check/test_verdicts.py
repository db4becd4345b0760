"""What is said of a link: its verdict, its cause and the right formula."""

import pytest

POISSON = r"$X_1,\dots,X_n \sim Poisson(\lambda)$, $\lambda \sim Gamma(a,b)$ (shape and rate), $T=\sum x_i$. "
BINOMIAL = r"$y \mid p \sim Bin(n,p)$ and $p \sim Beta(a,b)$. "


@pytest.mark.parametrize(
    ("text", "cause", "expected"),
    [
        (POISSON + r"$\lambda|x \sim Gamma(b+n,a+T)$", "swapped", "(a+T,b+n)"),
        (POISSON + r"$\lambda|x \sim Gamma(a+T,\frac{1}{b+n})$", "rate and the scale", "(a+T,b+n)"),
        (POISSON + r"$p(\lambda|x) \propto \lambda^{a+T} e^{-(b+n)\lambda}$", "off by one", "a+T-1"),
        (POISSON + r"$p(\lambda|x) = \lambda^{a+T-1} e^{-(b+n)\lambda}$", r"\propto", ""),
        (BINOMIAL + r"$p|y \sim Beta(a+y,b+n+y)$", "sign", "b+n-y"),
        (BINOMIAL + r"$E(p|y) = \frac{a+y}{a+n}$", "term is missing", "b"),
        (r"$p \sim Beta(3,16)$, so $\pi(p) \propto p^2(1-p)^15$", "braces", "^{15}"),
    ],
)
def test_a_slip_comes_with_its_cause_and_the_right_formula(check, text, cause, expected):
    (link,) = check(text).wrong
    assert cause in link.cause and expected in (link.expected or "")


def test_lines_that_carry_a_slip_follow_and_the_result_is_wrong(check):
    report = check(
        BINOMIAL + "\n$$p|y \\sim Beta(a+y,b+n)$$\n$$E(p|y) = \\frac{a+y}{a+b+n+y}$$\n",
    )
    assert [(link.line, link.verdict) for link in report.links[2:]] == [(2, "wrong"), (3, "follows")]
    assert [result.verdict for result in report.results] == ["wrong"]


@pytest.mark.parametrize(
    "text",
    [
        BINOMIAL + r"$p \mid Y = y \sim Beta(a+y,b+n-y)$",
        r"$P(X = k \mid \mu) = e^{-\mu}\mu^k/k!$, $\mu \sim Exp(1)$, $E(\mu|x) = (x+1)/2$",
        r"$f(x_i|\mu) = \mu e^{-\mu x_i}$, $p(\mu) = e^{-\mu}$, $E(\mu|x_{1:n}) = (n+1)/(1+\Sigma x_i)$",
        POISSON + r"$E_{}[\lambda|x] = (a+T) n^{-1}/(1+b n^{-1})$",
        r"$\prod_{i=1}^n e^{-\mu} \cdot \mu^{a} = \mu^a e^{-n\mu}$",
        POISSON + r"$\lambda \mid X_1 = x_1,\dots,X_n = x_n \sim Gamma(a+T,b+n)$",
        r"$x|\mu \sim Poisson(\mu)$ and $$\pi(\mu) = \mu/6, \qquad \mu = 1,2,3.$$ "
        r"$P(X=0) = (e^{-1} + 2e^{-2} + 3e^{-3})/6$",
        r"$(u+v)² = u² + 2uv + v²$",
        r"$\prod_{i=1}^r \mu e^{-\mu t_i} \prod_{i=r+1}^n e^{-\mu t_i} = \mu^r e^{-\mu \sum_{i=1}^n t_i}$",
        BINOMIAL + r"$P(y|p) = \left(\begin{array}{c} n \\ y \end{array}\right) p^y (1-p)^{n-y}$",
        r"$f(x|\mu) = \left\{\begin{array}{ll} 1/\mu & 0<x<\mu \\ 0 & \mbox{else}\end{array}\right.$, "
        r"$E(x|\mu) = \mu/2$",
        r"$N = 6$, $N \sim Poisson(1.5\mu)$, $\mu \sim Gamma(2,0.5)$, $\mu \mid N \sim Gamma(8,2)$",
        r"$\sum_{k=m}^\infty \frac{1}{k(k+1)} = 1/m$",
        r"$$(u+v)^2 = u^2 + v^2 \quad \text{(the squares)} \\ + 2uv$$",
        r"$X_1,\dots,X_n \sim Bern(p)$, $p \sim U(0,1)$, $\int Var(p|x) m(dx) = \frac{1}{6(n+2)}$",
    ],
)
def test_true_links_hold_however_they_are_typed(check, text):
    report = check(text)
    assert report.correct and report.links[-1].verdict == "holds"


def test_hints_give_the_model_and_the_form_and_silence_a_line(check):
    model = "<!-- symbayes: model x \\mid \\mu \\sim Poisson(\\mu); \\mu \\sim Gamma(a,b) -->\n"
    claim = "$$E(\\mu|x) = (a+x)/(b+1)$$\n"
    assert check(model + claim).correct
    assert check("<!-- symbayes: Gamma=scale -->\n" + model + claim).wrong
    ignored = check("<!-- symbayes: ignore -->\n$$(u+v)^2 = u^2+v^2+uv$$")
    assert [link.verdict for link in ignored.links] == ["unchecked"]


NORMAL = r"$f(x|\tau) = \sqrt{\tau/(2\pi)} e^{-\tau(x-\mu)^2/2}$, $\tau \sim Gamma(a,b)$. "
UNIFORM = r"$X_1,\dots,X_n \sim U(0,\theta)$, $\theta \sim Pareto(m,a)$, $M = \max_i x_i$. "


@pytest.mark.parametrize(
    "text",
    [
        NORMAL + r"$E(X|\tau) = \mu$ and $P(X < \mu - 9 | \tau) = \Phi(-9\sqrt\tau)$",
        UNIFORM + r"With $n=7$, $M=3.5$, $m=3$ and $a=3$, $\theta|x \sim Pareto(3.5,10)$",
        POISSON.replace("(shape and rate)", "")
        + r"The arguments of $\operatorname{Lomax}$ are the shape and scale. So $E(\lambda|x) = (a+T)/(b+n)$",
        r"$\int_c^\infty u^{a-1}e^{-u}du = \Gamma(a,c)$",
    ],
)
def test_supports_statistics_and_forms_are_read_as_meant(check, text):
    assert check(text).correct


@pytest.mark.parametrize(
    "text",
    [
        UNIFORM + r"$p(\theta|x) \propto \theta^{-a-n-1} \mathbf{1}(\theta > M)$",
        r"$y|\theta \sim Bin(n,\theta)$, $\theta \sim U(0,1)$. $m(y) = (-1)^y/(n+1)$",
        r"$y|\mu \sim N(\mu,1)$, $y = 40$ and $\mu = 1$. So $p(y|\mu) = 0$",
        *(rf"$\binom{{n}}{{1}} + \binom{{{k}}}{{2}} = {k}({k}+1)/2$" for k in "kmrs"),
    ],
)
def test_a_link_that_is_true_at_most_points_does_not_hold(check, text):
    assert check(text).links[-1].verdict != "holds"


def test_a_general_formula_is_not_excused_by_the_numbers_that_follow_it(check):
    assert check(BINOMIAL + r"$E(p|y) = (b+y)/(a+b+n)$, with $a = 1$ and $b = 1$ for a flat prior.").wrong
