"""Seeded random formulas: mostly well formed, and then damaged."""

import random
import re

MODELS = [
    "",
    r"$X_1,\dots,X_n \sim Poisson(\theta)$, $\theta \sim Gamma(a,b)$, $T=\sum x_i$.",
    r"$x \mid p \sim Bin(n,p)$, $p \sim w\delta_{1/2} + (1-w)Beta(a,b)$ and $n=4$, under squared error loss.",
    r"$f(x;\theta) = \theta e^{-\theta x}$, $x > 0$, $\theta \sim g$, $L(\theta,a) = (\theta-a)^2$, $H_0: \theta=1$.",
    r"$y_i \sim N(\mu,\sigma^2)$, $\theta = (\mu,\sigma)$, $y = (1, 2.5, 3)$; setting $2a - \mu = 0$ gives",
]
LEAVES = r"""
    x n a b p T e d L I \theta \pi \mu \sigma^2 x_i x_1 x_{(n)} \bar{x} \hat\theta \delta H_0 0 1 2 0.25 \infty
    \dots
""".split()  # noqa: SIM905
SHAPES = r"""
    #+# #-# ## #/# \frac{#}{#} #^{#} #_{#} (#) |#| #! #' #,# \sqrt{#} \log(#) \exp\{#\} \Gamma(#) B(#,#)
    \binom{#}{#} \sum_{i=1}^n# \sum_{#}^{#}# \prod# \int_{#}^{#}#d\theta \int#dx \frac{d}{d\theta}# \frac{d#}{d#}
    \max(#,#) \min_{#}# \arg\max_a# p(#) p(#|#) \pi(#|x) f(#;#) m(#) L(#) L(#,#) I(#) \det(I(#)) \pi_J(#) R(#,#)
    \delta(#) E[#] E[#|#] E_{#}(#) Var(#|#) P(#>#|#) P(#=#) N(#,#) Gamma(#,#) Beta(#,#) Exp(#) U(#,#)
    \mathbf{1}(#<#) [#]_{#}^{#} \underbrace{#}_{#} \begin{cases}#&#>0\\#&\text{otherwise}\end{cases} #|# #\in(#,#)
    \chi^2_{#} \Phi(#) \text{mean}
""".split()  # noqa: SIM905
SIGNS = ["=", "=", "=", r"\propto", r"\sim", r"\approx", ":=", "<"]
NOISE = [
    "{",
    "}",
    "(",
    ")",
    "$",
    "&",
    "\\\\",
    "^",
    "_",
    ".",
    "|",
    "%",
    "#1",
    "\\",
    "\x00",
    "²",
    r"\left",
    r"\over",
    r"\def",
]


def side(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(LEAVES) + " "
    return re.sub("#", lambda _: " " + side(rng, depth - 1), rng.choice(SHAPES))


def document(seed):
    rng = random.Random(seed)
    formulas = []
    for _ in range(3):
        text = side(rng, 1) + "".join(f" {rng.choice(SIGNS)} {side(rng, 2)}" for _ in range(rng.randint(1, 2)))
        if rng.random() < 0.25:
            cut = rng.randrange(len(text))
            text = text[:cut] + rng.choice(NOISE) + text[cut + rng.randrange(3) :]
        formulas.append(f"{rng.choice(['', 'so', 'where', 'The posterior is', 'The prior is'])} $${text}$$")
    return "\n".join([rng.choice(MODELS), *formulas])
