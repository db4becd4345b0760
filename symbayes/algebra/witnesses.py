"""Points at which some inequalities hold. Two signs seen there save the search for a proof that cannot exist.

Nothing is ever concluded from a point, so rough floating-point arithmetic is enough.
"""

import math
import operator
import random
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import sympy as sp

Point = dict[sp.Symbol, float]
Margins = tuple[tuple[sp.Expr, bool], ...]
_POINTS = 8
_TRIES = 24
_NOISE = 1e-7
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: 0.0 if abs(total := math.fsum(terms)) < _NOISE * max(map(abs, terms)) else total,
    "Mul": lambda *factors: math.prod(factors),
    "Pow": math.pow,
    "Abs": abs,
    "Max": max,
    "Min": min,
    "ceiling": math.ceil,
    "Phi": lambda z: math.erfc(-z / math.sqrt(2)) / 2,
    "factorial": lambda k: math.gamma(k + 1),
    "beta": lambda a, b: math.gamma(a) * math.gamma(b) / math.gamma(a + b),
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "Equality": operator.eq,
    "indicator": float,
    **{name: getattr(math, name) for name in ("exp", "log", "gamma", "erf", "erfc", "atan", "tanh", "floor")},
}


def signs_seen(e: sp.Expr, margins: Margins, definitions: Mapping[sp.Symbol, sp.Expr]) -> set[int]:
    """The signs other than zero that e takes at a few points where each margin is positive."""
    seen, e = set(), e.xreplace(definitions)
    for k, point in enumerate(_points(margins)):
        if point is not None and (found := _value(e, point, k)):
            seen.add(1 if found > 0 else -1)
            if len(seen) == 2:
                break
    return seen


@lru_cache(maxsize=2048)
def _points(margins: Margins) -> list[Point | None]:
    if not margins:
        return [{} for _ in range(_POINTS)]
    return [None if point is None else _mended(point, k, margins) for k, point in enumerate(_points(margins[:-1]))]


def _mended(point: Point, k: int, margins: Margins) -> Point | None:
    """The point, with some symbols drawn again so that the last margin holds too."""

    def holds(gap: sp.Expr, strict: bool, at: Point) -> bool:
        found = _value(gap, at, k)
        return found is not None and (found > 0 or found == 0 and not strict)

    if holds(*margins[-1], point):
        return point
    symbols = sorted(margins[-1][0].free_symbols, key=str)
    rng = random.Random(k)
    for _ in range(_TRIES if symbols else 0):
        moved = point | {s: _draw(s, rng) for s in rng.sample(symbols, rng.randint(1, min(2, len(symbols))))}
        if all(holds(gap, strict, moved) for gap, strict in reversed(margins)):
            return moved
    return None


def _draw(symbol: sp.Symbol, rng: random.Random) -> float:
    size = math.exp(rng.uniform(-2, 2.3))
    if symbol.is_integer:
        size = round(size) + (symbol.is_zero is False)
    return size * (1 if symbol.is_nonnegative else -1 if symbol.is_nonpositive else rng.choice((1, 1, -1)))


@lru_cache(maxsize=8192)
def _default(symbol: sp.Symbol, k: int) -> float:
    return _draw(symbol, random.Random(f"{symbol.name} {k}"))


def _value(e: sp.Expr, point: Point, k: int) -> float | None:
    def walk(node: sp.Basic) -> float:
        if node.is_Symbol:
            return point[node] if node in point else _default(node, k)
        if node.is_Rational:
            return node.p / node.q
        return _FUNCTIONS[type(node).__name__](*map(walk, node.args)) if node.args else float(node)

    try:
        found = walk(e)
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return None
    return found if math.isfinite(found) else None
