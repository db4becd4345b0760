"""From a formula to its arranged tree. Each kind of SymPy object has one rule, found by its class."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from symbayes.render import arithmetic, conditions, functions, layouts, matrices
from symbayes.render.lettering import Lettering
from symbayes.render.tree import Piece

Rule = Callable[["Arranger", Any], Piece]
_RULES: dict[type, Rule] = {
    sp.Number: arithmetic.number,
    sp.Add: arithmetic.add,
    sp.Mul: arithmetic.multiply,
    sp.Pow: arithmetic.multiply,
    sp.exp: arithmetic.exponential,
    **functions.RULES,
    **conditions.RULES,
    **layouts.RULES,
    **matrices.RULES,
}


@dataclass(frozen=True)
class Arranger:
    """A place in a formula. Calling it arranges what stands there.

    Fractions are `slashed` in scripts, in other fractions and in running text. `rows` pairs each symbol that runs over
    a sample with its index, and observations are `random` variables inside an aggregate. A `rounded` decimal keeps
    its last zeros.
    """

    letters: Lettering
    slashed: bool = False
    rows: tuple[tuple[str, str], ...] = ()
    random: bool = False
    rounded: bool = False

    def __call__(self, formula: sp.Basic) -> Piece:
        rule = next((_RULES[kind] for kind in type(formula).__mro__ if kind in _RULES), functions.unlisted)
        return rule(self, formula)

    def but(self, **changes: Any) -> "Arranger":
        return replace(self, **changes)
