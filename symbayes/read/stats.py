"""`sympy.stats` variables as named families, or else as densities with their supports."""

import sys
from collections.abc import Callable
from typing import Any

import sympy as sp

from symbayes.algebra.functions import indicator
from symbayes.algebra.symbols import relation
from symbayes.errors import InputError
from symbayes.model.distributions import law

# SymPy's name for a distribution, and the same law from SymPy's parameters. None means that the laws differ there.
_LAWS: dict[str, Callable[..., sp.Expr | None]] = {
    "Bernoulli": lambda p, success, failure: law("Bernoulli", p) if (success, failure) == (1, 0) else None,
    "Binomial": lambda m, p, success, failure: law("Binomial", m, p) if (success, failure) == (1, 0) else None,
    "BetaBinomial": lambda m, a, b: law("BetaBinomial", m, a, b),
    "Hypergeometric": lambda population, marked, draws: law("Hypergeometric", population, marked, draws),
    "Poisson": lambda rate: law("Poisson", rate),
    "Exponential": lambda rate: law("Exponential", rate),
    "Gamma": lambda shape, scale: law("Gamma", shape, scale=scale),
    "GammaInverse": lambda shape, scale: law("InverseGamma", shape, scale),
    "ChiSquared": lambda df: law("ChiSquared", df),
    "Beta": lambda a, b: law("Beta", a, b),
    "BetaPrime": lambda a, b: law("BetaPrime", a, b),
    "Normal": lambda mean, sd: law("Normal", mean, sd=sd),
    "LogNormal": lambda mean, sd: law("LogNormal", mean, sd=sd),
    "StudentT": lambda df: law("StudentT", df, 0, 1),
    "Uniform": lambda low, high: law("Uniform", low, high),
    "Pareto": lambda minimum, shape: law("Pareto", minimum, shape),
    "Lomax": lambda shape, scale: law("Lomax", shape, scale),
    "Laplace": lambda location, scale: law("Laplace", location, scale),
    "Cauchy": lambda location, scale: law("Cauchy", location, scale),
    "Logistic": lambda location, scale: law("Logistic", location, scale),
    "Weibull": lambda scale, shape: law("Weibull", shape, scale),
    "Rayleigh": lambda scale: law("Rayleigh", scale),
    "GaussianInverse": lambda mean, shape: law("InverseGaussian", mean, shape),
}


def is_random(item: object) -> bool:
    """Whether the item holds a `sympy.stats` variable. That package is slow to load, so it is never loaded here."""
    stats = sys.modules.get("sympy.stats.rv")
    return stats is not None and isinstance(item, sp.Basic) and item.has(stats.RandomSymbol)


def read_variable(variable: Any, x: sp.Symbol) -> tuple[sp.Expr, bool]:
    """The variable's law or its density at x, and whether that is a mass on the integers."""
    distribution = getattr(getattr(variable, "pspace", None), "distribution", None)
    if not getattr(variable, "is_symbol", False) or distribution is None:
        raise InputError("give one sympy.stats variable with a named distribution, not an expression in it")
    distribution = distribution.xreplace({inner: inner.symbol for inner in distribution.atoms(type(variable))})
    name = type(distribution).__name__.removesuffix("Distribution")
    if name in _LAWS and (named := _LAWS[name](*distribution.args)) is not None:
        return named, False
    if variable.pspace.is_Finite:
        return _finite(distribution, x), True
    support = distribution.set
    if isinstance(support, sp.Interval):
        limits = [relation(x, ">", support.inf), relation(x, "<", support.sup)]
    elif support in (sp.S.Naturals, sp.S.Naturals0, sp.S.Integers):
        limits = [relation(x, ">=", support.inf)]
    else:
        raise InputError(f"the support of {name} cannot be read; write its density as an expression")
    bounds = [indicator(limit) for limit in limits if not limit.rhs.is_infinite]
    return sp.Mul(distribution.pdf(x), *bounds), not isinstance(support, sp.Interval)


def _finite(distribution: Any, x: sp.Symbol) -> sp.Expr:
    masses = None if distribution.is_symbolic else {sp.S(point): mass for point, mass in distribution.dict.items()}
    if not masses or not all(point.is_Integer for point in masses):
        raise InputError(
            "a finite sympy.stats variable must take known integer values; write its mass as an expression"
        )
    points = sorted(masses)
    table = sp.Piecewise(*((masses[point], relation(x, "==", point)) for point in points), (0, True))
    return table * indicator(relation(x, ">=", points[0])) * indicator(relation(x, "<=", points[-1]))
