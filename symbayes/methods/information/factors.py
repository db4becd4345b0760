"""An information as one product, so that its square root comes out factor by factor."""

import sympy as sp

from symbayes.algebra.facts import Facts
from symbayes.algebra.polynomials import factored
from symbayes.algebra.symbols import ordered
from symbayes.algebra.tidy import merged, shortest, tidy


def as_product(e: sp.Expr, facts: Facts) -> sp.Expr:
    """Factored, with cos^2 also tried as 1 - sin^2, and with q^(2m - 1) seen as a multiple of (q^m)^2."""
    sines = e.replace(
        lambda part: part.is_Pow and isinstance(part.base, sp.cos) and part.exp.is_even,
        lambda part: (1 - sp.sin(*part.base.args) ** 2) ** (part.exp / 2),
    )
    return shortest(*(_over_powers(form, facts) for form in dict.fromkeys([e, sines])))


def _over_powers(e: sp.Expr, facts: Facts) -> sp.Expr:
    masks: dict[sp.Expr, sp.Symbol] = {}
    split = {}
    for power in ordered(p for p in e.atoms(sp.Pow) if not p.exp.is_number and facts.positive(p.base)):
        whole, rest = power.exp.as_coeff_Add()
        times, core = rest.as_content_primitive()
        split[power] = power.base**whole * masks.setdefault(power.base**core, sp.Dummy(positive=True)) ** times
    if not split:
        return tidy(factored(e), facts)
    total = sp.S.Zero
    for term in sp.Add.make_args(e.xreplace(split)):
        total = factored(total + factored(term))
    return merged(total.xreplace({mask: power for power, mask in masks.items()}), facts)
