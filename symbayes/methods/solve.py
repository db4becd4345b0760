"""From an ask to its outcome: run the method, follow the case that the numbers are in, verify, and put them in."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import sympy as sp

from symbayes.algebra.budget import OutOfTime, within
from symbayes.algebra.case import Stuck
from symbayes.algebra.evaluate import NoValue, truth
from symbayes.algebra.polynomials import coefficients
from symbayes.algebra.symbols import is_inequality, margin, negation, restate, symbols_in
from symbayes.algebra.tidy import tidy
from symbayes.derivation.display import value
from symbayes.derivation.outcome import Outcome
from symbayes.derivation.quantities import Expect, HighestDensity, Marginal, Quantity
from symbayes.derivation.steps import Step
from symbayes.errors import InputError, Refusal, Unknown
from symbayes.methods.bayes_table import state_bayes_table
from symbayes.methods.catalogue import METHODS
from symbayes.methods.likelihood import state_sampling
from symbayes.methods.numbers import closed_value, defined_value, outside_support, state_numbers, values_for
from symbayes.methods.work import Answer, Work
from symbayes.model.ask import Ask
from symbayes.model.distributions import Law
from symbayes.model.model import Model
from symbayes.model.statistics import over_rows
from symbayes.verify import Divergent, Inconclusive, Mismatch, Verifier

log = logging.getLogger("symbayes")
_MOST_CASES = 8
_CLOSED_FORM_SHARE = 0.65
_ONE_AT_A_TIME = threading.RLock()  # SymPy's numerics share one precision


class Solver:
    """Answers the asks about one model, and keeps the numerics that they share."""

    def __init__(self, model: Model, time_limit: float = 20.0, verify: bool = True) -> None:
        self.model, self.time_limit, self.verify = model, time_limit, verify
        self._verifiers: dict[Any, Verifier] = {}
        self._openings: dict[object, dict[str, Any]] = {}
        self._defect: Refusal | None = None
        self._screened = False

    def answer(self, ask: Ask) -> Outcome:
        """Raises `InputError` for an ask that makes no sense for the model, and nothing else."""
        with _ONE_AT_A_TIME:
            deadline, reason = time.monotonic() + self.time_limit, ""
            for cautious in (False, True):
                seconds = (deadline - time.monotonic()) * (1 if cautious else _CLOSED_FORM_SHARE)
                try:
                    return within(seconds, lambda cautious=cautious: self._answer(ask, cautious))  # type: ignore[misc]
                except InputError:
                    raise
                except Unknown as error:
                    return Outcome(ask.find, "unknown", message=reason or str(error))
                except OutOfTime:
                    reason = f"no answer was found in {self.time_limit:g} s"
                except Mismatch:
                    log.debug("a step failed verification", exc_info=True)
                    reason = "a step failed verification, so the result is withheld"
                except Exception:
                    log.debug("a method failed", exc_info=True)
                    reason = reason or "no method found an answer"
            return Outcome(ask.find, "unknown", message=reason)

    def _answer(self, ask: Ask, cautious: bool) -> Outcome:
        if ask.find not in METHODS:
            raise Unknown(f"there is no method for {ask.find}")
        method = getattr(import_module(f"symbayes.methods.{METHODS[ask.find].module}"), ask.find)
        supposed: list[sp.Basic] = []
        foreseen: list[sp.Basic] = []
        general: tuple[Work, Answer] | None = None
        for _ in range(_MOST_CASES):
            work = Work(self.model, ask, supposed, cautious, foreseen)
            work.openings = self._openings
            result: Answer | Refusal
            try:
                self._screen(work)
                work, result = self.derive(work, method)
            except Refusal as refusal:
                result = refusal
            conditions = [work.written_out(c) for c in work.case.supposed]
            values = values_for(work, *conditions, *work.case.known.conditions)
            if impossible := [
                c for c in work.case.known.conditions if c.has(*work.statistics) and truth(c, values) is False
            ]:
                return Outcome(
                    ask.find,
                    "refused",
                    cause="data_outside_support",
                    message=f"no sample gives these statistics: it needs {work.written_out(impossible[0])}",
                )
            failed = next((c for c in conditions if truth(c, values) is False), None)
            if failed is None:
                return self._finish(work, result, general)
            (supposed if negation(failed) in foreseen else foreseen).append(negation(failed))
            general = general or ((work, result) if isinstance(result, Answer) else None)
        raise Unknown("these numbers fall in none of the cases that were derived")

    def derive(self, work: Work, method: Callable[[Work], Answer]) -> tuple[Work, Answer]:
        """Run the method. A solver for many versions of one problem may hand back a copy of earlier work."""
        return work, method(work)

    def verifier(self, model: Model) -> Verifier:
        key = (model.prior, model.samples, model.numbers.data, tuple(model.numbers.values.items()))
        return self._verifiers.get(key) or self._verifiers.setdefault(key, Verifier(model))

    def _screen(self, work: Work) -> None:
        """Refuse a likelihood that is no density, and data that it cannot give."""
        if not self._screened:
            self._defect, self._screened = self._find_defect(), True
        if self._defect is not None:
            state_sampling(work)
            work.say(self._defect.message[0].upper() + "{}.", self._defect.message[1:], verified="numeric")
            raise self._defect

    def _find_defect(self) -> Refusal | None:
        model = self.model
        for sample in model.samples:
            if not (
                sample.proportional
                or model.functions
                or isinstance(sample.written, Law)
                and len(sample.support) <= len(sample.written.support(sample.observation))
                and set(sample.support) <= set(sample.written.support(sample.observation))
            ):
                mass = self.verifier(model).density_defect(sample)
                if mass is not None:
                    total = f"over {sample.observation} it adds up to {mass:.6g} at some parameter values, and not to 1"
                    how = "it is negative in places" if math.isnan(mass) else total
                    if not sample.support:
                        x = sample.observation
                        mend = f'say where {x} lives, as in assume = ["{x} > 0"]'
                        how += f"; {mend}" if sample.density.has(x) else f"; it does not mention the observation {x}"
                    return Refusal("not_a_density", f"the likelihood is no density: {how}")
        words = outside_support(model)
        return None if words is None else Refusal("data_outside_support", f"the datum {words}")

    def _verified(self, work: Work, refused: bool) -> tuple[Step, ...]:
        if not self.verify:
            return tuple(replace(step, verified=step.verified or "unverified") for step in work.steps)
        conditions = [work.written_out(c) for c in (*work.case.supposed, *work.ranges)]
        definitions = {**work.statistics, **work.abbreviations}
        verifier = self.verifier(work.model)
        steps = list(verifier.check(work.steps, conditions, definitions))
        for k in (k for k, step in enumerate(steps) if refused and step.verified == "unverified"):
            with suppress(Mismatch):  # no sample may meet a refusal's conditions, and early steps do without them
                (steps[k],) = verifier.check([work.steps[k]], (), definitions)
        return tuple(steps)

    def _finish(self, work: Work, result: Answer | Refusal, general: tuple[Work, Answer] | None) -> Outcome:
        work.steps = list(self._verified(work, isinstance(result, Refusal)))
        conditions = [work.written_out(c) for c in work.conditions()]
        if isinstance(result, Answer):
            expression = work.written_out(value(result.expression))
            try:
                found = self._number(work, result, expression)
            except Refusal as refusal:
                result = refusal
        outcome = Outcome(
            work.ask.find,
            "refused",
            None,
            tuple(conditions),
            steps=tuple(work.steps),
            statistics=dict(work.statistics),
            roles=dict(work.roles),
        )
        if isinstance(result, Refusal):
            return replace(outcome, cause=result.cause, message=result.message)
        closed = result.definition is None and not result.implicit
        if closed and general is not None and general[1].definition is None:
            expression, conditions = _with_the_general_case(work, expression, conditions, *general)
        renamed = {
            s: sp.Symbol(c.name, **s.assumptions0)
            for s in symbols_in(expression, *conditions)
            for new, c in work.memo.get("renamed", {}).items()
            if new.name == s.name
        }
        return replace(
            outcome,
            status="closed_form" if closed else "implicit",
            expression=restate(expression, renamed),
            conditions=tuple(restate(c, renamed) for c in conditions),
            value=found,
            family=result.family,
            extras={name: work.written_out(e) if isinstance(e, sp.Basic) else e for name, e in result.extras.items()},
        )

    def _number(self, work: Work, answer: Answer, expression: sp.Basic) -> Any:
        values = values_for(
            work, expression, *([] if answer.definition is None else [work.written_out(answer.definition)])
        )
        if "kernel" in work.memo and work.memo.get("mass") is None and not _is_proved_proper(work):
            _require_proper(work, values)
        found = answer.value
        try:
            if found is None and answer.definition is not None:
                found = defined_value(work, answer.definition, values)
                if isinstance(answer.definition, HighestDensity) and found is not None and len(found) > 2:
                    found = [found[k : k + 2] for k in range(0, len(found), 2)]
            elif found is None and not answer.implicit:
                found = closed_value(expression, values)
                if found is None and expression.has(sp.Sum):  # a product over the sample may hold the sum's index
                    found = closed_value(over_rows(work.model, work.model.numbers, expression), values)
        except Divergent:
            if not _divergence_is_credible(work, answer):
                raise Unknown("there is no closed form, and the numerical integration failed") from None
            work.say("At these numbers the integral diverges.", verified="numeric")
            work.refuse("infinite_risk", "the integral that defines the answer diverges at these numbers")
        except Inconclusive as error:
            raise Unknown("there is no closed form, and the numerical integration was inconclusive") from error
        except NoValue as error:
            if (
                "mass" in work.memo
                and work.memo["mass"] is not None
                and closed_value(
                    work.written_out(work.memo["mass"]), values_for(work, work.written_out(work.memo["mass"]))
                )
                == 0
            ):
                work.refuse("data_outside_support", "the model gives these data probability zero")
            raise Stuck("the formula is undefined at these numbers") from error
        state_bayes_table(work)
        state_numbers(work, answer, found, values)
        return found


def _is_proved_proper(work: Work) -> bool:
    return "posterior" in work.memo and all(part.convergent for part in work.memo["posterior"].parts)


def _divergence_is_credible(work: Work, answer: Answer) -> bool:
    """Numerics can mistake a far peak for divergence, and a ratio of divergent means may hide a finite action."""
    quantities = sp.S(answer.definition).atoms(Quantity)
    proved = {Expect(g) for g in work.memo.get("finite means", ())}
    return not (
        work.cautious or quantities <= proved and quantities or len(quantities) > 1 and work.ask.find == "bayes_rule"
    )


def _require_proper(work: Work, values: dict[sp.Basic, sp.Expr]) -> None:
    """Where no formula gives the posterior's constant, look at its number."""
    try:
        defined_value(work, Marginal(), values)
    except Divergent:
        work.steps = [step for step in work.steps if step.topic]
        work.say("At these data the kernel has no finite integral, so the posterior is improper.", verified="numeric")
        work.refuse("improper_posterior", "the posterior is improper at these data")
    except Inconclusive:
        if work.memo.get("proper") is not True:
            raise Unknown("it could not be decided whether the posterior is proper") from None


def _with_the_general_case(
    work: Work, special: sp.Basic, conditions: list[sp.Basic], first: Work, answer: Answer
) -> tuple[sp.Basic, list[sp.Basic]]:
    """The general formula where it also covers this case, and both formulas where this case's is a bare number."""
    general = first.written_out(value(answer.expression))
    if not (isinstance(general, sp.Expr) and isinstance(special, sp.Expr)):
        return special, conditions
    usual, pins = sp.And(*map(first.written_out, first.conditions())), {}
    for condition in filter(is_inequality, conditions):
        gap = margin(condition)[0]
        for name in (name for name in work.statistics if work.facts.sign(gap) == 0):
            if len(line := coefficients(gap, name) or []) == 2:
                pins[name] = -line[0] / line[1]
    special = special.xreplace(pins)
    either = [sp.Or(usual, sp.And(*conditions))]
    if tidy(general.xreplace(pins) - special, work.facts) == 0:
        return general, either
    return (sp.Piecewise((general, usual), (special, True)), either) if special.is_number else (special, conditions)
