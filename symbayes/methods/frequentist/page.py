"""Trying work out before it goes on the page, and conditions that bind only a part of the page."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy

import sympy as sp

from symbayes.algebra.case import Stuck
from symbayes.methods.work import Work

_WRITTEN_ONCE = ("introduced", "stated blocks", "likelihood", "posterior", "prior stated")


@contextmanager
def draft(work: Work, keep: bool = True) -> Iterator[None]:
    """Work that leaves nothing on the page if it gets `Stuck`, or if it is not to be kept."""
    steps, stated, supposed, ranges = len(work.steps), work._stated, list(work.case.supposed), list(work.ranges)
    written = {key: copy(work.memo[key]) for key in _WRITTEN_ONCE if key in work.memo}
    try:
        yield
    except Stuck:
        keep, work.case.supposed[:], work.ranges[:] = False, supposed, ranges
        raise
    finally:
        if not keep:
            del work.steps[steps:]
            work._stated = stated
            work.memo = {key: item for key, item in work.memo.items() if key not in _WRITTEN_ONCE} | written


@contextmanager
def attempt(work: Work) -> Iterator[None]:
    """A draft after which the work goes on if it gets stuck."""
    with suppress(Stuck), draft(work):
        yield


def release(work: Work, wanted: Callable[[sp.Basic], bool]) -> list[sp.Basic]:
    """Take out these suppositions. They still bind the steps so far, but not the answer."""
    found = [c for c in work.case.supposed if wanted(work.written_out(c))]
    work._stated -= sum(c in found for c in work.case.supposed[: work._stated])
    work.case.supposed[:] = [c for c in work.case.supposed if c not in found]
    work.ranges += found
    return [work.written_out(c) for c in found]


def about(symbols: Iterable[sp.Symbol]) -> Callable[[sp.Basic], bool]:
    return lambda condition: condition.has(*symbols)
