"""The rule that an ask is about, as a function of every possible sample."""

from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from symbayes.algebra.case import Stuck
from symbayes.algebra.functions import indicator
from symbayes.algebra.polynomials import coefficients
from symbayes.algebra.regions import negation
from symbayes.algebra.symbols import both, is_inequality, margin, relation, symbols_in
from symbayes.calculus.endpoints import Divergent
from symbayes.derivation.display import Name, call, value
from symbayes.derivation.steps import chain
from symbayes.errors import InputError, Refusal, Unknown
from symbayes.methods import notation
from symbayes.methods.decision import find_rule
from symbayes.methods.frequentist import looks
from symbayes.methods.frequentist.sampling import Sampling, require_sampling
from symbayes.methods.loss import Decision, decision_problem
from symbayes.methods.modes import mle
from symbayes.methods.prior import is_proper, prior_components
from symbayes.methods.statistics import new_definitions
from symbayes.methods.work import Work

_MOST_CASES = 6


@dataclass(frozen=True)
class Estimator:
    """`formula` is in the statistics; for a rule with no closed form it is a quantity, and `closed` is false."""

    formula: sp.Expr
    name: sp.Expr
    problem: Decision
    closed: bool = True
    bayes: bool = False

    @property
    def loss(self) -> sp.Expr:
        """The loss that the rule incurs."""
        return self.problem.loss.xreplace({self.problem.action: self.formula})


def estimator(work: Work) -> Estimator:
    """The ask's `rule`, or the estimator that it names, or else the Bayes rule; written down."""
    require_sampling(work)
    kind = work.ask.options.get("estimator")
    if work.ask.rule is not None:
        if kind is not None:
            raise InputError(f"{work.ask.find}: give `rule` or `estimator`, and not both")
        return given_rule(work, work.ask.rule)
    if kind in (None, "bayes"):
        if work.model.prior is None:
            raise InputError(f"{work.ask.find} needs a `rule`, an `estimator` or a prior")
        return bayes_estimator(work)
    from symbayes.methods.frequentist.unbiased import umvu

    work.scalar_target()
    answer = mle(work) if kind == "mle" else umvu(work)
    if set_aside(work):
        raise Unknown("the estimator has no one formula for all samples")
    closed = answer.definition is None
    formula = work.written_out(value(answer.expression)) if closed else answer.definition
    return Estimator(formula, answer.look, stated_problem(work), closed)


def read_rule(work: Work, rule: sp.Expr, name: sp.Expr, lead: str) -> sp.Expr:
    """Write down a rule of the user's, with the statistics in it."""
    model, written = work.model, work.adopt(rule)
    formula = value(written)
    if formula.has(*model.parameters):
        raise InputError(f"{work.ask.find}: a rule depends on the data alone, and this one holds the parameter")
    for column in (c for sample in model.samples if sample.size for c in sample.columns if formula.has(c)):
        raise InputError(f"{work.ask.find}: in the rule, {column} needs sum, mean, max or min over the sample")
    work.roles |= {s: "other" for s in symbols_in(formula) if s not in work.roles}
    work.say(lead, show=chain(call(name, *notation.data(model)), ":=", looks.random(model, written)))
    if definitions := new_definitions(work):
        work.say("where", show=definitions)
    return formula


def given_rule(work: Work, rule: sp.Expr) -> Estimator:
    name = Name("d" if "delta" in work.taken else r"\delta")
    return Estimator(read_rule(work, rule, name, "Consider the rule"), name, stated_problem(work))


def stated_problem(work: Work) -> Decision:
    problem = decision_problem(work)
    if problem.title != "squared-error loss":
        work.say(f"Take {problem.title}," if problem.title else "Take the loss", show=problem.definition(work))
    return problem


def bayes_estimator(work: Work) -> Estimator:
    """Derive the Bayes rule, and settle what it does at the samples that its derivation left out."""
    setting, rule = find_rule(work)
    work.provided()
    name, closed = Name(r"\delta" if is_proper(work) is False else r"\delta_\pi"), rule.answer.definition is None
    formula = work.written_out(value(rule.answer.expression) if closed else rule.answer.definition)
    needs = [c for c in set_aside(work) if not _at_every_sample(work, c)]
    work.provided("This covers every sample for")
    if needs and closed:
        formula = _completed(work, formula, needs, name)
    return Estimator(formula, name, setting.problem, closed, bayes=True)


def set_aside(work: Work) -> list[sp.Basic]:
    """Take out what has been supposed of the data: it binds the steps so far, and no mean over samples."""
    sampling = Sampling(work)
    found = [work.written_out(c) for c in work.case.supposed if sampling.is_random(c)]
    work.case.supposed[:] = [c for c in work.case.supposed if not sampling.is_random(c)]
    work.ranges += found
    work.new_conditions()
    return found


def _at_every_sample(work: Work, condition: sp.Basic) -> bool:
    """Whether a condition on the data holds with probability 1, supposing what it takes of the constants."""
    model = work.model
    if _never(work, negation(condition), ()):
        return True
    components = prior_components(work)
    shared = [c for c in components[0].support if all(c in other.support for other in components)]
    if not set(shared) <= set(model.space) and _never(work, negation(condition), shared):
        return all(map(work.case.inside(model.space).suppose, shared))
    worst = _worst_case(work, condition)
    return worst is not None and work.case.suppose(worst)


def _never(work: Work, event: sp.Basic, where: list[sp.Basic] | tuple[()]) -> bool:
    before, taken = list(work.case.supposed), set(work.taken)
    try:
        return Sampling(work, where, throughout=True).mean(indicator(event)) == 0 and work.case.supposed == before
    except (Stuck, Divergent):
        return False
    finally:
        work.case.supposed[:], work.taken = before, taken


def _worst_case(work: Work, condition: sp.Basic) -> sp.Basic | None:
    """A condition on the constants from which this one follows, found by moving each statistic to its bound."""
    if not is_inequality(condition):
        return None
    (gap, strict), sampling = margin(condition), Sampling(work)
    rows = [c for s in work.model.samples if s.size is None for c in s.support if not c.has(*work.model.parameters)]
    for name in filter(sampling.is_random, symbols_in(gap)):
        line = coefficients(gap, name) or []
        if len(line) != 2 or not (side := work.facts.sign(line[1])):
            return None
        signs = [relation(name, ">" if name.is_positive else ">=", 0)] * bool(name.is_nonnegative)
        for bound in filter(is_inequality, (*work.case.known.conditions, *rows, *signs)):
            edge = coefficients(margin(bound)[0], name) or []
            if len(edge) == 2 and work.facts.sign(edge[1]) == side and not sampling.is_random(edge[0]):
                gap, strict = (
                    line[0] - line[1] * edge[0] / edge[1],
                    strict and bool(name.is_integer) and not margin(bound)[1],
                )
                break
    return None if sampling.is_random(gap) else relation(gap, ">" if strict else ">=", 0)


def _completed(work: Work, general: sp.Expr, needs: list[sp.Basic], name: sp.Expr) -> sp.Expr:
    """The rule by cases, with the derivation done again for each sample that breaks a condition."""
    waiting, cases = [[*needs[:k], negation(need)] for k, need in enumerate(needs)], []
    for given in waiting:
        probe = Work(work.model, work.ask, [*map(work.written_out, work.case.supposed), *given])
        try:
            answer = find_rule(probe)[1].answer
        except Refusal as refusal:
            where = " and ".join(map(str, given))
            raise Unknown(f"there is no Bayes rule at samples with {where}: {refusal.message}") from None
        more = [probe.written_out(c) for c in probe.case.supposed[len(work.case.supposed) + len(given) :]]
        waiting += [[*given, *more[:k], negation(need)] for k, need in enumerate(more)]
        if answer.definition is not None or len(waiting) > _MOST_CASES:
            raise Unknown("the Bayes rule has no closed form at some samples")
        special = probe.written_out(value(answer.expression))
        if not _agree(general, special, probe):
            cases.append((special, both([*given, *more])))
    if not cases:
        work.say("At the other samples the same formula minimises the posterior loss.", verified="definition")
        return general
    whole = sp.Piecewise(*cases, (general, True))
    work.say(
        "Treating the other samples in the same way,", show=chain(call(name, *notation.data(work.model)), ":=", whole)
    )
    return whole


def _agree(general: sp.Expr, special: sp.Expr, probe: Work) -> bool:
    rows = [c for sample in probe.model.samples if sample.size is None for c in sample.support]
    facts, pins = probe.facts.given(*rows), {}
    for gap in (probe.written_out(margin(c)[0]) for c in probe.case.supposed if is_inequality(c)):
        for name in filter(Sampling(probe).is_random, symbols_in(gap)):
            if len(line := coefficients(gap, name) or []) == 2 and facts.sign(gap) == 0:
                pins[name] = -line[0] / line[1]
    with suppress(Stuck):
        return looks.same(general.xreplace(pins), special.xreplace(pins), facts)
    return False
