"""Distribution functions where mpmath's own series are too slow: at large parameters, and far in the tails."""

from collections.abc import Iterator
from itertools import count
from typing import Any

_LARGE = 300


def _continued(mp: Any, terms: Iterator[tuple[Any, Any]]) -> Any:
    """a1 / (b1 + a2 / (b2 + ...)), by Lentz's method."""
    tiny = mp.mpf(10) ** (-4 * mp.dps)
    value, c, d = tiny, tiny, 0
    while True:
        a, b = next(terms)
        c, d = b + a / c or tiny, 1 / (b + a * d or tiny)
        value *= c * d
        if abs(c * d - 1) < 100 * mp.eps:
            return value


def incomplete_beta(mp: Any, a: Any, b: Any, low: Any, high: Any) -> Any:
    """The Beta(a, b) probability of an interval."""
    if a + b < _LARGE or min(a, b) <= 0 or not 0 <= low <= high <= 1:
        return mp.betainc(a, b, low, high, regularized=True)
    if low > a / (a + b):
        a, b, low, high = b, a, 1 - high, 1 - low
    return _beta_below(mp, a, b, high) - _beta_below(mp, a, b, low)


def _beta_below(mp: Any, a: Any, b: Any, x: Any) -> Any:
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_below(mp, b, a, 1 - x)

    def terms() -> Iterator[tuple[Any, Any]]:
        yield 1, 1
        for m in count():
            yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1
            yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), 1

    return x and x**a * (1 - x) ** b / (a * mp.beta(a, b)) * _continued(mp, terms())


def incomplete_gamma(mp: Any, s: Any, z: Any, upper: bool) -> Any:
    if s < _LARGE or not 0 < z < mp.inf:
        return mp.gammainc(s, z) if upper else mp.gammainc(s, 0, z)
    if z > s + 1:
        terms = ((m * (s - m) if m else 1, z - s + 2 * m + 1) for m in count())
        tail = z**s * mp.exp(-z) * _continued(mp, terms)
    else:
        tail = z**s * mp.exp(-z) / s * mp.hyp1f1(1, s + 1, z, maxterms=10**6)
    return tail if upper == (z > s + 1) else mp.gamma(s) - tail


def normal_quantile(mp: Any, p: Any) -> Any:
    if not 0 < p < 1e-10:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda z: mp.log(mp.ncdf(z) / p), -mp.sqrt(-2 * mp.log(p)))
