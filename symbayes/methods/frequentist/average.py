"""The Bayes risk: the risk function averaged over the prior."""

import sympy as sp

from symbayes.algebra.case import Stuck
from symbayes.algebra.regions import span
from symbayes.calculus.endpoints import Divergent
from symbayes.calculus.integrate import at_point, points
from symbayes.calculus.measure import Measure
from symbayes.derivation.display import Against, Name, Shown, Times, call
from symbayes.derivation.quantities import LeastLoss, PriorExpect, SampleExpect
from symbayes.derivation.steps import Table, chain, text
from symbayes.methods.frequentist import looks
from symbayes.methods.frequentist.estimators import Estimator, estimator, stated_problem
from symbayes.methods.frequentist.numerics import by_definition
from symbayes.methods.frequentist.risk import risk_function
from symbayes.methods.frequentist.sampling import Sampling, require_sampling
from symbayes.methods.laws import integral_of
from symbayes.methods.loss import decision_problem
from symbayes.methods.posterior import behaviour
from symbayes.methods.prior import is_proper, proper_prior, state_prior
from symbayes.methods.work import Answer, Work


def bayes_risk(work: Work) -> Answer:
    require_sampling(work)
    if work.ask.rule is None and work.ask.options.get("estimator", "bayes") == "bayes":
        with work.attempt():
            if (answer := _by_table(work)) is not None:
                return answer
    if is_proper(work) is False:
        stated_prior(work)
    rule = estimator(work)
    prior = stated_prior(work)
    look = looks.bayes_risk(rule.name)
    with work.attempt():
        found = average_risk(work, rule, prior, boxed=True)
        work.provided()
        return Answer(found, look)

    def averaged(g: sp.Expr) -> sp.Expr:
        return integral_of(work, prior, g)

    return by_definition(under_prior(work, prior), rule, look, lambda mean: mean(rule.loss), averaged)


def stated_prior(work: Work) -> Measure:
    state_prior(work)
    return proper_prior(work, "the Bayes risk")[0]


def under_prior(work: Work, prior: Measure) -> Sampling:
    """The distribution of the data at the parameters that the prior allows."""
    return Sampling(work, [work.written_out(c) for c in prior.support], throughout=True)


def average_risk(work: Work, rule: Estimator, prior: Measure, boxed: bool = False) -> sp.Expr:
    """Derive r(pi, rule) and write it down. May get `Stuck`."""
    with work.attempt():
        return integrated(work, rule, prior, risk_function(under_prior(work, prior), rule), boxed)
    raise Stuck("the Bayes risk has no closed form")


def integrated(work: Work, rule: Estimator, prior: Measure, risk: sp.Expr, boxed: bool = False) -> sp.Expr:
    """The mean of a risk function under the prior."""
    model = work.model
    element = Name(",".join(f"d#{k + 1}" for k in range(len(model.parameters))), *model.parameters)
    written = Against(looks.risk(model, rule.name), call(r"\pi", element), Name(r"\Theta"))
    sides = (looks.bayes_risk(rule.name), ":=", Shown(written, PriorExpect(risk)), "=")
    try:
        found = looks.simplest(work.written_out(prior.expect(risk, work.case)), work.facts)
    except Divergent as divergence:
        if not under_prior(work, prior).case.facts.nonnegative(rule.problem.loss) and not rule.problem.title:
            raise Stuck("the loss may have either sign") from None
        when = work.new_conditions()
        work.say(
            "{} prior density times the risk is not integrable: {}. So",
            text("When {}, the", when) if when else text("The"),
            behaviour(divergence),
            show=chain(*sides, sp.oo),
        )
        work.refuse("infinite_risk", "the Bayes risk is infinite")
    work.say("Averaging over the prior gives the Bayes risk,", show=chain(*sides, found, boxed=boxed))
    return found


def _by_table(work: Work) -> Answer | None:
    """A few outcomes and a few actions: each outcome contributes the least of its joint expected losses."""
    model, probe = work.model, Work(work.model, work.ask, work.case.supposed)
    work.closed_forms()
    sample, *others = model.samples
    x, problem = sample.observation, decision_problem(probe)
    if others or sample.size is not None or any(c.has(*model.parameters) for c in sample.support):
        return None
    outcomes, actions = (
        [points(t, on) for on in intervals]
        for t, intervals in ((x, span(sample.support, x, probe.case)), (problem.action, problem.actions))
    )
    if None in outcomes or None in actions:
        return None
    prior, problem = stated_prior(work), stated_problem(work)
    a, choices = problem.action, [action for part in actions for action in part or ()]
    rows, least = [], []
    for outcome in (outcome for part in outcomes for outcome in part or ()):
        joint = [at_point(problem.loss * sample.density, {x: outcome, a: action}) for action in choices]
        try:
            costs = [work.neat(prior.expect(g, work.case)) for g in joint]
        except Divergent:
            raise Stuck("an action has infinite expected loss") from None
        rows.append((outcome, *costs))
        least.append(work.facts.smallest(*costs))
    header = (x, *(sp.Eq(a, action, evaluate=False) for action in choices))
    cell = call("E", Times(call("L", *model.parameters, a), call("p", x, given=model.parameters)))
    work.say("For each outcome and action, the prior mean {} is", cell, show=Table(header, tuple(rows)))
    look = looks.bayes_risk(Name(r"\delta_\pi"))
    left = Shown(look, PriorExpect(SampleExpect(LeastLoss(problem.loss, a, problem.constraints))))
    work.say("The Bayes rule takes the least entry of each row, so", show=chain(left, "=", sp.Add(*least), boxed=True))
    work.provided()
    return Answer(sp.Add(*least), look)
