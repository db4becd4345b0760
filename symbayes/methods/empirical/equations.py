"""Solving the equations of the method of moments."""

import sympy as sp

from symbayes.algebra.polynomials import expanded, factored


def eliminated(system: list[sp.Expr], unknowns: list[sp.Symbol]) -> list[dict[sp.Symbol, sp.Expr]]:
    """Solutions, found by solving each equation in turn for the first unknown that it holds."""
    if not system:
        return [{}]
    first, found = next((s for s in unknowns if system[0].has(s)), None), []
    for root in sp.solve(sp.numer(sp.factor(system[0])), first, check=False, simplify=False) if first else []:
        rest = [e.xreplace({first: root}) for e in system[1:]]
        found += [{first: root.xreplace(later), **later} for later in eliminated(rest, unknowns)]
    return found


def _signed(product: sp.Expr) -> sp.Expr:
    """-u (u - 1) as u (1 - u)."""
    odd = [f for f in sp.Mul.make_args(product) if f.is_Add and f.as_coeff_Add()[0].is_negative]
    return sp.Mul(-product / odd[0], -odd[0]) if odd and product.could_extract_minus_sign() else product


def arranged(estimate: sp.Expr, spread: sp.Symbol) -> sp.Expr:
    """An estimate as a lecturer writes it: the square of `spread` stays whole, and is not subtracted."""
    whole = sp.Dummy(positive=True)
    estimate = sp.factor(estimate.subs(spread, sp.sqrt(whole)))
    if not estimate.is_rational_function() and (square := sp.expand(estimate**2)).is_polynomial():
        sign = -1 if sp.Mul.make_args(estimate)[0].is_negative else 1
        return sign * sp.sqrt(square.xreplace({whole: spread**2}))
    top, bottom = sp.fraction(estimate)
    if bottom == whole:
        parts = sp.collect(expanded(top), whole, evaluate=False)
        estimate = sp.Add(*(_signed(factored(c)) * (power / bottom) for power, c in parts.items()))
    elif bottom.is_Add and bottom.coeff(whole).could_extract_minus_sign():
        estimate = -top / -bottom
    return estimate.xreplace({whole: spread**2})
