"""What numerics come to: a number with its error, or the reason why there is none."""

from dataclasses import dataclass
from typing import Any


class Divergent(Exception):
    """The integral or sum clearly does not converge absolutely."""


class Inconclusive(Exception):
    """The numerics cannot tell."""


@dataclass(frozen=True)
class Estimate:
    """A value and a generous guess at its absolute error. Each is a float, or an mpmath real beyond floats' range."""

    value: Any
    error: Any = 0.0
