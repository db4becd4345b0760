"""The arguments that settle whether a rule is a posterior mean. Each proves its finding or gets `Stuck`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import sympy as sp

from symbayes.algebra.budget import attempt
from symbayes.algebra.case import Case, Stuck
from symbayes.algebra.polynomials import coefficients, expanded, factored, vanishes
from symbayes.algebra.regions import BRANCHING, pieces
from symbayes.algebra.symbols import relation
from symbayes.algebra.tidy import ratio, tidy
from symbayes.calculus.endpoints import Divergent, limit
from symbayes.calculus.integrate import definite, require_convergence
from symbayes.calculus.kernel import kernel
from symbayes.derivation.display import call
from symbayes.derivation.steps import Text, chain, text
from symbayes.methods import notation
from symbayes.methods.is_bayes.setting import Setting
from symbayes.methods.objective.propriety import distributed, named_law, take_prior
from symbayes.methods.posterior import behaviour
from symbayes.methods.work import Work


@dataclass(frozen=True)
class Finding:
    """`write` puts the argument on the page, after the words that open its case, if there are any."""

    holds: bool
    write: Callable[[Work, Text], None]


def opened(lead: Text, words: str, *parts: object) -> Text:
    """A sentence, as the end of `lead` or on its own."""
    return (*lead, *text(words if lead else words[0].upper() + words[1:], *parts))


def by_theorem(holds: bool, words: str, *parts: object) -> Finding:
    return Finding(holds, lambda work, lead: work.say("{}", opened(lead, words, *parts), verified="theorem"))


def over_samples(problem: Setting, case: Case) -> Case:
    return case.inside(problem.values.interior(problem.t), problem.t)


def constant(problem: Setting, case: Case) -> Finding:
    rule = tidy(problem.rule, case.facts)
    if rule.has(problem.t) and case.facts.sign(factored(rule.diff(problem.t))) != 0:
        raise Stuck("the rule is not constant")
    point = tidy(rule.xreplace({problem.t: 1}), case.facts)
    if all(map(case.suppose, problem.space.bounds(point))):
        if not all(map(case.suppose, problem.space.interior(point))):
            raise Stuck("some samples may be impossible at the boundary")
        return by_theorem(True, "the rule is the posterior mean under the point mass at {}.", point)
    return by_theorem(False, "the rule is the constant {}, and a posterior mean lies in the parameter space.", point)


def out_of_range(problem: Setting, case: Case) -> Finding | None:
    """A posterior mean lies in the parameter space. A rule that passes keeps the conditions under which it does."""
    t, values = problem.t, problem.values
    for end, side in ((values.low, 1), (values.high, -1)):
        reached = t.is_integer and not end.is_infinite
        try:
            there = problem.rule.xreplace({t: end}) if reached else _limit(problem, end, side, case)
        except Stuck:
            continue
        if there.has(sp.nan, sp.zoo):
            continue
        there, space = tidy(there, case.facts), problem.space
        for bound, way, is_open in ((space.low, 1, space.low_open), (space.high, -1, space.high_open)):
            if bound.is_infinite or there == way * sp.oo:
                continue
            inside = relation(way * (there - bound), ">" if reached and is_open else ">=", 0)
            if there.is_infinite or not case.suppose(inside):
                words = "at {} the rule is {}" if reached else "near {} the rule tends to {}"
                words += ", which is outside the parameter space, where every posterior mean lies."
                return by_theorem(False, words, chain(problem.shown, ":=", end), there)
    return None


def _limit(problem: Setting, end: sp.Expr, side: int, case: Case) -> sp.Expr:
    u = sp.Dummy(real=True)
    inside = case.inside(problem.values.interior(u), u)
    return limit(problem.rule.xreplace({problem.t: u}), u, end, side, inside)


def not_monotone(problem: Setting, case: Case) -> Finding:
    """With a monotone likelihood ratio, a posterior mean is strictly monotone in the statistic or else constant."""
    t, facts = problem.t, problem.row.case.facts
    if not (way := facts.sign(factored(problem.form.natural[0].diff(problem.theta)))):
        raise Stuck("the natural parameter may not be monotone")
    words = "the likelihood ratio is monotone, so a posterior mean is either constant or strictly "
    words += ("increasing" if way > 0 else "decreasing") + " in {}. This rule is neither."
    steps = list(_steps(problem, case))
    if any(side == -way for side in steps) or (0 in steps and any(steps)):
        return by_theorem(False, words, problem.shown)
    raise Stuck("the rule may be monotone")


def _steps(problem: Setting, case: Case) -> Iterator[int | None]:
    """The signs of the rule's change over some ranges of samples."""
    t, rule, values = problem.t, problem.rule, problem.values
    inside = over_samples(problem, case).facts
    if t.is_integer:
        probes = [values.low + k for k in range(8) if inside.at_most(values.low + k, values.high)]
    else:
        grid = [sp.Rational(k) for k in ("1/100", "1/10", "1/2", 1, 2, 5, 10, 100, 1000)]
        probes = [p for p in (*(-p for p in grid[::-1]), *grid) if all(map(case.facts.holds, values.interior(p)))]
    heights = [h for p in probes if not (h := rule.xreplace({t: p})).has(sp.nan, sp.zoo, sp.oo, sp.I)]
    yield from (case.facts.sign(factored(b - a)) for a, b in zip(heights, heights[1:]))
    if not t.is_integer and rule.has(*BRANCHING):
        for formula, part in pieces(rule, t, values, case):
            if case.facts.positive(part.high - part.low) or (part.high - part.low) is sp.oo:
                yield case.inside(part.interior(t)).facts.sign(factored(formula.diff(t)))


def conjugate(problem: Setting, case: Case) -> Finding:
    """The rule is the posterior mean under a prior of conjugate form, and under no other."""
    theta, space, n = problem.theta, problem.space, problem.row.sample.count
    total, count = _hyperparameters(problem, case)
    facts = case.inside(space.interior(theta)).facts
    prior = kernel(problem.kernel(total, count), [theta], facts).shape
    posterior = kernel(problem.kernel(total + problem.weight * problem.t, count + n), [theta], facts).shape
    try:
        with case.trial():
            require_convergence(prior, theta, space, case)
    except Divergent as divergence:
        if not _is_determined(problem):
            raise Stuck("another prior may give the rule") from None
        _require_mean(problem, posterior, case)
        return _improper(problem, prior, divergence)
    _require_mean(problem, posterior, case)
    law = named_law(prior, theta, space, case)

    def write(work: Work, lead: Text) -> None:
        take_prior(work, prior)
        shown = chain(call(r"\pi", theta), "propto", prior) if law is None else distributed(work, prior, law)
        mean = chain(notation.mean(work.model, theta, random=True), "=", problem.paged(problem.rule))
        work.say("{}", opened(lead, "the proper prior"), show=shown)
        work.say("has the posterior mean", show=mean)

    return Finding(True, write)


def _improper(problem: Setting, prior: sp.Expr, divergence: Divergent) -> Finding:
    return by_theorem(
        False,
        "the rule is the generalized Bayes rule for {}, which is improper: {}. By the identity of "
        + ("Robbins" if problem.t.is_integer else "Tweedie")
        + " a posterior mean fixes the marginal up to a constant, and in an exponential family the marginal fixes"
        " the prior. So no proper prior gives this rule.",
        chain(call(r"\pi", problem.theta), "propto", prior),
        behaviour(divergence),
    )


def _posterior_mean(problem: Setting, shape: sp.Expr, case: Case) -> sp.Expr:
    try:
        top, bottom = (definite(g * shape, problem.theta, problem.space, case) for g in (problem.theta, 1))
    except Divergent:
        raise Stuck("the posterior has no mean") from None
    return ratio(top, bottom, case.facts)


def _require_mean(problem: Setting, posterior: sp.Expr, case: Case) -> None:
    """Prove that the posterior mean is the rule at every sample."""
    inside = over_samples(problem, case)
    if not vanishes(tidy(_posterior_mean(problem, posterior, inside) - problem.rule, inside.facts)):
        raise Stuck("the posterior mean is another rule")


def _hyperparameters(problem: Setting, case: Case) -> tuple[sp.Expr, sp.Expr]:
    """The prior's total and count at which the conjugate posterior mean is the rule."""
    t, (u, v, a, b) = problem.t, (sp.Dummy(real=True) for _ in range(4))
    general = _posterior_mean(problem, problem.kernel(u, v), case.aside())
    gap = general.xreplace({u: a + problem.weight * t, v: b + problem.row.sample.count}) - problem.rule
    equations = coefficients(expanded(sp.numer(sp.together(gap))), t) if gap.is_rational_function(t, a, b) else None
    found = equations and attempt(5, lambda: sp.solve(equations, [a, b], dict=True))
    for solution in found or ():
        if len(solution) == 2:
            for part in (factor for e in solution.values() for factor in sp.Mul.make_args(sp.denom(factored(e)))):
                if not case.suppose(relation(part, "!=", 0)):
                    break
            else:
                if (
                    not sp.denom(factored(general))
                    .xreplace({u: solution[a] + t, v: solution[b] + problem.row.sample.count})
                    .is_zero
                ):
                    return tidy(solution[a], case.facts), tidy(solution[b], case.facts)
    raise Stuck("no prior of conjugate form gives the rule")


def _is_determined(problem: Setting) -> bool:
    """Whether the rule fixes the prior: the parameter is a ratio of lines in the factor that a step in t brings out.

    On a lattice the marginal gives all the moments of that factor only where the lattice has no end.
    """
    eta, theta = problem.form.natural[0], problem.theta
    if problem.t.is_integer and problem.values.high != sp.oo:
        return False
    factor = tidy(sp.exp(expanded(eta)), problem.row.case.facts) if problem.t.is_integer else eta
    return all(0 < len(coefficients(part, theta) or []) <= 2 for part in sp.fraction(factored(factor)))
