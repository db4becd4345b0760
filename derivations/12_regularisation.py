"""The posterior mode as a penalised fit, and priors that favour zero."""

import symbayes as sb

title = "12. The posterior mode and regularisation"


def regression(penalty, **keys):
    prior = f"exp(-lambda*{penalty})"
    return sb.Model("Normal(A*beta, sigma^2)", prior, parameter="beta", observation="y", assume="lambda > 0", **keys)


def sparse(slab, **keys):
    return sb.Model("Normal(mu, 1)", f"(1 - w)*PointMass(0) + w*{slab}", parameter="mu", assume="0 < w < 1", **keys)


ridge = sb.linear_map(regression("beta^2/2"))
soft = sb.linear_map(regression("Abs(beta)"), orthonormal=True)
hard = sb.linear_map(regression("indicator(Ne(beta, 0))"), orthonormal=True)
any_slab = sparse("g(mu)", functions="g", style=sb.Style(names={"g": r"\gamma"}))
normal, laplace = sparse("Normal(0, tau^2)"), sparse("Laplace(0, b)")
mean, median = sb.bayes_rule(laplace), sb.bayes_rule(laplace, loss="absolute")
mode = sb.threshold(laplace, estimator="map")

notes = [
    sb.linear_map(regression("P(beta)", functions="P")),
    "So a prior is a penalty, and the shape of the penalty at zero decides whether coefficients vanish.",
    sb.Section("Ridge regression", 3),
    ridge,
    sb.Section("The lasso", 3),
    soft,
    sb.Section("Best subsets", 3),
    hard,
    sb.Section("12.1 Spike and slab", 2),
    "A prior can also say outright that an effect may be zero. It mixes a point mass, the spike, with a density.",
    sb.inclusion(any_slab),
    sb.Section("A normal slab", 3),
    sb.bayes_rule(normal),
    "This shrinks small observations hard, but does not set them to zero. For that we need a median or a mode.",
    sb.Section("A Laplace slab", 3),
    mean,
    median,
    sb.threshold(laplace, estimator="median"),
    mode,
    sb.plot_rules(
        {"posterior mean": mean, "posterior median": median, "posterior mode": mode.extras["rule"]},
        over="x",
        limits=(-6, 6),
        values={"w": 0.2, "b": 2},
        caption="Three estimates under a Laplace slab with $w=0.2$ and $b=2$. Only the mean has no flat stretch.",
    ),
]
