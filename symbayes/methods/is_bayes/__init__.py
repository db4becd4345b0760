"""Whether a rule is the posterior mean, at every sample, under some proper prior."""

from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from symbayes.algebra.case import Case, Stuck
from symbayes.algebra.regions import negation
from symbayes.algebra.symbols import both, conjuncts
from symbayes.algebra.tidy import readable
from symbayes.derivation.display import Name
from symbayes.derivation.steps import Text, chain, listed, text
from symbayes.errors import Unknown
from symbayes.methods.is_bayes.arguments import Finding, conjugate, constant, not_monotone, out_of_range
from symbayes.methods.is_bayes.normal import no_marginal
from symbayes.methods.is_bayes.setting import Setting, setting
from symbayes.methods.work import Answer, Work

_MOST_CASES = 24
_UNDECIDED = "it could not be decided whether some proper prior has this rule as its posterior mean"


@dataclass(frozen=True)
class Branch:
    conditions: tuple[sp.Basic, ...]
    finding: Finding | None


def is_bayes(work: Work) -> Answer:
    """Where the answer turns on the rule's constants, every case is argued and the expression is the condition."""
    problem = setting(work)
    branches = _branches(work, problem)
    if any(branch.finding is None for branch in branches):
        case = work.case
        if (finding := _decided(problem, case)) is None:
            raise Unknown(_UNDECIDED)
        branches = [Branch((), finding)]
    true = [both(b.conditions) for b in branches if b.finding and b.finding.holds]
    for branch in sorted(branches, key=lambda b: not b.finding.holds):  # type: ignore[union-attr]
        assert branch.finding is not None
        branch.finding.write(work, text("If {}, then ", listed(list(branch.conditions))) if branch.conditions else ())
    condition = sp.true if len(true) == len(branches) else sp.Or(*true) if len(true) != 1 else true[0]
    if len(true) == 1:
        work.ranges += conjuncts(true[0])
    _conclude(work, condition)
    work.provided()
    return Answer(condition)


def _decided(problem: Setting, case: Case) -> Finding | None:
    for argument in (constant, out_of_range, not_monotone, no_marginal, conjugate):
        with suppress(Stuck), case.trial():
            if (finding := argument(problem, case)) is not None:
                return finding
    return None


def _branches(work: Work, problem: Setting) -> list[Branch]:
    """The cases that the arguments ask for, which cover all values of the constants."""
    waiting: list[list[sp.Basic]] = [[]]
    found: list[Branch] = []
    for _ in range(_MOST_CASES):
        if not waiting:
            return found
        given, case = waiting.pop(0), work.case.aside()
        case.supposed += given
        finding, supposed = _decided(problem, case), list(case.supposed)
        waiting += [[*supposed[:k], negation(supposed[k])] for k in range(len(given), len(supposed))]
        conditions = _essential(work, supposed)
        if not any(work.facts.given(*conditions[:k]).holds(c) is False for k, c in enumerate(conditions)):
            found.append(Branch(conditions, finding))
    return [Branch((), None)]


def _essential(work: Work, conditions: list[sp.Basic]) -> tuple[sp.Basic, ...]:
    """The conditions in readable form, less whatever the rest implies."""
    kept = list(conjuncts(*(readable(c, work.facts) for c in conditions)))
    for condition in list(kept):
        if work.facts.given(*(c for c in kept if c != condition)).holds(condition):
            kept.remove(condition)
    return tuple(kept)


def _conclude(work: Work, condition: sp.Basic) -> None:
    if condition in (sp.true, sp.false):
        words = r"\text{a proper Bayes rule}" if condition is sp.true else r"\text{not a proper Bayes rule}"
        work.say("So, under squared-error loss, the rule is", show=chain(Name(words), boxed=True))
    else:
        work.say(
            "So, under squared-error loss, the rule is a proper Bayes rule exactly when",
            show=chain(condition, boxed=True),
        )
