"""Solving the versions of one problem. General steps are verified once, and each answer again at its own numbers."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import sympy as sp

from symbayes.algebra.evaluate import truth
from symbayes.algebra.functions import Aggregate
from symbayes.algebra.symbols import exact, symbols_in
from symbayes.derivation.outcome import Outcome
from symbayes.derivation.steps import Step
from symbayes.errors import InputError, Unknown
from symbayes.exam.draws import Draw, Unfit
from symbayes.exam.reuse import Derivations
from symbayes.methods.solve import Solver
from symbayes.methods.work import Answer, Work
from symbayes.model.ask import Ask
from symbayes.model.model import Model, Numbers
from symbayes.model.statistics import valuation
from symbayes.read.place import place
from symbayes.render.syntax import source
from symbayes.verify import Verifier
from symbayes.verify.oracle import NOTHING
from symbayes.verify.verifier import Definitions

_IN_TIME = 0.6


class _Twice(Verifier):
    """Takes each step's verdict at generic points from a shared verifier, and tries the results at its own numbers."""

    def __init__(self, model: Model, shared: Verifier) -> None:
        super().__init__(model)
        self.shared = shared

    def check(
        self, steps: Iterable[Step], conditions: Iterable[sp.Basic] = (), definitions: Definitions = NOTHING
    ) -> tuple[Step, ...]:
        steps, conditions = list(steps), tuple(conditions)
        answer, checked = answer_step(steps), []
        for step in steps:
            label = None if step.topic == "numbers" else self.shared.check([step], conditions, definitions)[0].verified
            if step is answer or label in (None, "unverified"):
                here = super().check([replace(step, topic="numbers")], conditions, definitions)[0].verified
                label = here if label in (None, "unverified") else label
            checked.append(replace(step, verified=label))
        return tuple(checked)


class _VersionSolver(Solver):
    def __init__(
        self, model: Model, time_limit: float, shared: dict[object, Verifier], derivations: Derivations
    ) -> None:
        super().__init__(model, time_limit=time_limit)
        self.shared, self.derivations = shared, derivations
        self.own: dict[object, Verifier] = {}

    def derive(self, work: Work, method: Callable[[Work], Answer]) -> tuple[Work, Answer]:
        return self.derivations.derive(work, method)

    def verifier(self, model: Model) -> Verifier:
        key = (model.prior, model.samples, model.space, model.known)
        own = (key, model.numbers)
        if own not in self.own:
            self.own[own] = _Twice(model, self.shared.get(key) or self.shared.setdefault(key, Verifier(model)))
        return self.own[own]


class Examiner:
    """`general` holds each ask's outcome at the numbers that all versions share, or None if it needs more."""

    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.general: list[Outcome | None] = []
        self._shared: dict[object, Verifier] = {}
        self._derivations = Derivations()

    def derive(self, fixed: Draw) -> None:
        solver = _VersionSolver(fixed.model, self.time_limit, self._shared, self._derivations)
        for ask in fixed.asks:
            try:
                outcome = solver.answer(ask)
            except InputError:
                outcome = Outcome(ask.find, "unknown")
            self.general.append(None if outcome.status == "unknown" else outcome)

    def screen(self, draw: Draw) -> None:
        """Raise `Unfit` if the numbers break a condition of a general answer. This is far quicker than solving."""
        for number, (ask, outcome) in enumerate(zip(draw.asks, self.general)):
            if outcome is None or outcome.status == "refused":
                continue
            values = values_of(draw.model, ask, outcome, *outcome.conditions)
            for name, meaning in outcome.statistics.items():
                if name.is_integer and meaning.has(Aggregate) and values.get(name, sp.S.Zero).is_integer is False:
                    raise Unfit(f"no sample gives these statistics, since {name} is a whole number")
            for condition in outcome.conditions:
                if truth(condition, values) is False:
                    raise Unfit(f"part ({letter(number)}) needs {source(condition)}, which they do not meet")

    def solve(self, draw: Draw) -> list[Outcome]:
        """Every ask answered and verified. Raises `Unfit`, or `Unknown` where the clock would decide the draw."""
        solver, outcomes = _VersionSolver(draw.model, self.time_limit, self._shared, self._derivations), []
        for number, ask in enumerate(draw.asks):
            start = time.monotonic()
            with place("ask", number + 1):
                outcome = solver.answer(ask)
            if outcome.status == "unknown" and time.monotonic() - start > _IN_TIME * self.time_limit:
                raise Unknown(f"part ({letter(number)}) needs more than the time limit of {self.time_limit:g} s")
            if outcome.status in ("refused", "unknown"):
                raise Unfit(f"part ({letter(number)}) has no answer: {outcome.message}")
            if (step := answer_step(outcome.steps)) is not None and step.verified == "unverified":
                raise Unfit(f"the answer to part ({letter(number)}) could not be verified")
            outcomes.append(outcome)
        return outcomes


def letter(number: int) -> str:
    return chr(ord("a") + number)


def answer_step(steps: Iterable[Step]) -> Step | None:
    """The step that states the result: the last with a box."""
    boxed = [step for step in steps if any(chain.boxed for chain in step.chains())]
    return next((step for step in reversed(boxed) if step.topic != "numbers"), None)


def values_of(model: Model, ask: Ask, outcome: Outcome, *also: sp.Basic) -> dict[sp.Basic, sp.Expr]:
    """A number for each symbol and statistic of the outcome that has one. The ask's `at` has the last word."""
    at = {name: exact(number) for name, number in ask.at.items()}
    columns = {column.name for sample in model.samples for column in sample.columns}
    given = {name: number for name, number in at.items() if name not in columns}
    values = valuation(model, Numbers({**model.numbers.values, **given}, model.numbers.data), outcome.statistics, also)
    return values | {symbol: at[symbol.name] for symbol in symbols_in(*also) if symbol.name in at}
