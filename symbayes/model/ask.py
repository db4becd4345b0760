"""A question about a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp

from symbayes.derivation.steps import Code


@dataclass(frozen=True)
class Loss:
    """A named loss with its arguments, or (with no name) a `formula` in the parameters and the action."""

    name: str | None = "squared"
    arguments: tuple[sp.Expr, ...] = ()
    formula: sp.Expr | None = None
    code: Code | None = None


@dataclass(frozen=True)
class Ask:
    """The keys of an `[[ask]]`. Expressions are in the user's own symbols, and may hold a layout.

    A target may be a tuple of expressions. `options` holds the keys that belong to one method alone; the method's
    entry in `symbayes.methods.catalogue` lists them.
    """

    find: str
    target: sp.Basic | None = None
    loss: Loss = Loss()
    action: sp.Symbol | None = None
    event: sp.Basic | None = None
    rule: sp.Expr | None = None
    at: Mapping[str, sp.Expr] = field(default_factory=dict)
    options: Mapping[str, object] = field(default_factory=dict)
    marks: int | None = None
    question: str | None = None
    name: str | None = None
    refusal: str | None = None
