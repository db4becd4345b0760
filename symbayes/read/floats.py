"""What a Python caller means by a float in a formula: `1/3` is a third, and `math.sqrt(2*math.pi)` is exact."""

import math
from fractions import Fraction

import sympy as sp

from symbayes.algebra.symbols import exact

_LARGEST = 10_000
_ROUNDING = 1e-15


def as_meant(expression: sp.Basic) -> sp.Basic:
    """The expression without floats. One that is not recognised is the decimal that it prints as."""
    meanings = {number: recognised(float(number)) or exact(number) for number in expression.atoms(sp.Float)}
    return expression.xreplace(meanings) if meanings else expression


def recognised(number: float) -> sp.Expr | None:
    """The constant that a float of full length rounds: a fraction, e, or the root of a fraction and a power of pi."""
    if math.isinf(number):
        return sp.S(number)
    if math.isnan(number) or float(f"{number:.13g}") == number or not 1 / _LARGEST < abs(number) < _LARGEST:
        return None
    if (fraction := _fraction(number)) is not None:
        return fraction
    for power in (1, -1):
        if (fraction := _fraction(number / math.e**power)) is not None:
            return fraction * sp.E**power
    for power in (0, 1, -1, 2, -2):
        if (fraction := _fraction(number**2 / math.pi**power)) is not None:
            return sp.sign(number) * sp.sqrt(fraction * sp.pi**power)
    return None


def _fraction(number: float) -> sp.Expr | None:
    near = Fraction(number).limit_denominator(_LARGEST)
    return exact(near) if abs(near.numerator) <= _LARGEST and math.isclose(near, number, rel_tol=_ROUNDING) else None
