"""What each part of a question asks, in words. A find with no wording here is worded from its record."""

from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

from symbayes.algebra.symbols import both, restate, symbols_in
from symbayes.derivation.display import Name, Random, call, value
from symbayes.derivation.outcome import Outcome
from symbayes.derivation.steps import Formula, Step, Text, chain, listed, text
from symbayes.exam.hand import typed
from symbayes.exam.setting import range_of, say, with_commas
from symbayes.methods import notation
from symbayes.methods.catalogue import METHODS
from symbayes.model.ask import Ask
from symbayes.model.losses import LOSSES
from symbayes.model.model import Model

_WELL_KNOWN = ("squared", "absolute", "zero_one")
_ESTIMATORS = {"bayes": "the Bayes rule", "mle": "the maximum likelihood estimator", "umvu": "the UMVU estimator"}
_FITS = {
    "marginal_mle": "by maximising the marginal likelihood",
    "moments": "by matching the marginal mean and variance",
    "raw_moments": "by matching its moments to those of the units' maximum likelihood estimates",
    "james_stein": "by the method of James and Stein",
    "npmle": "by nonparametric maximum likelihood",
    "hierarchical": "by giving its hyperparameters a prior of their own",
}


@dataclass
class _Asking:
    """One ask being put into words. `unsaid` holds the options that the wording has not taken up yet."""

    model: Model
    ask: Ask
    outcome: Outcome
    unsaid: dict[str, object]
    show: list[Formula] = field(default_factory=list)

    def own(self, item: object) -> Text:
        if isinstance(item, tuple | sp.Tuple):
            return listed([self.own(part) for part in item])
        return (self.model.adopt(item),) if isinstance(item, sp.Basic) else (str(item).replace("_", " "),)

    def option(self, key: str, default: object = None) -> object:
        return self.unsaid.pop(key, default)

    @property
    def target(self) -> Text:
        return self.own(self.model.parameters if self.ask.target is None else self.ask.target)

    @property
    def of_target(self) -> Text:
        """Nothing where a loss is written out, since that says what is estimated."""
        return () if self.ask.loss.formula is not None and self.ask.target is None else text(" for {}", self.target)

    @property
    def rule(self) -> Text:
        if self.ask.rule is None:
            return (_ESTIMATORS.get(str(name := self.option("estimator", "bayes")), f"the {name} rule"),)
        return text(
            "the rule {}", chain(call(r"\delta", *notation.data(self.model)), ":=", Random(*self.own(self.ask.rule)))
        )

    @property
    def loss(self) -> Text:
        """The end of a sentence, after which the loss is displayed unless everyone knows it."""
        model, loss = self.model, self.ask.loss
        named = [s for s, role in self.outcome.roles.items() if role == "action"]
        action = named[0] if named else model.adopt(self.ask.action or sp.Symbol("a"))
        limits = tuple(condition for condition in model.known if condition.has(action))
        if loss.formula is not None:
            title, written = "the loss", model.adopt(loss.formula)
        else:
            record, target = LOSSES[loss.name or "squared"], self.target
            if len(target) > 1 or loss.name in _WELL_KNOWN and not limits:
                return text("under {}", record.title)
            title, written = (
                record.title + ",",
                record.formula(value(target[0]), action, *map(model.adopt, loss.arguments)),
            )
        self.show += [chain(call("L", *model.parameters, action), ":=", written), *range_of(model, action, limits)]
        return text("under {}", title)


def _posterior(q: _Asking) -> Text:
    names = [name for name, meaning in q.model.lets.items() if q.target == (meaning,)]
    joint = "joint " * (len(q.target) > 1)
    return text(f"Find the {joint}posterior distribution of {{}}", names[0] if names else q.target)


def _predictive(q: _Asking) -> Text:
    columns = [column for sample in q.model.samples for column in sample.columns]
    new = {c: sp.Symbol(f"{c}_new", **c.assumptions0) for c in columns}
    if q.ask.event is None:
        asked = [s.observation for s in q.model.samples if s.observation.name in q.ask.at] or columns
        return text("Find the predictive distribution of a new observation {}", Random(new[asked[0]]))
    event = restate(q.model.adopt(q.ask.event), new)
    return text("Find the predictive probability that a new observation satisfies {}", Random(event))


def _interval(q: _Asking) -> Text:
    level = q.model.adopt(sp.S(q.option("level", sp.Rational(19, 20))))
    level = value(level)
    kind = "highest posterior density credible set" if q.option("kind") == "hpd" else "equal-tailed credible interval"
    if level.is_Rational and 1000 % level.q == 0:
        return text(f"Find the {float(100 * level):g}% {kind} for {{}}", q.target)
    return text(f"Find the {kind} for {{}} that has posterior probability {{}}", q.target, level)


def _shrinkage(q: _Asking) -> Text:
    given = q.option("estimator")
    estimate = text("its maximum likelihood estimate") if given is None else q.own(given)
    return text(
        "Write the posterior mean of {} as a weighted average of {} and the prior mean, and find the weight on the data",
        q.target,
        estimate,
    )


def _minimax(q: _Asking) -> Text:
    return text(
        "By choosing the prior's hyperparameters, or a limit of them, find a minimax rule{} {}", q.of_target, q.loss
    )


def _reference(q: _Asking) -> Text:
    order = q.option("order")
    return text(
        "Find the reference prior" + " when the order of interest is {}" * bool(order), *[q.own(order)] * bool(order)
    )


def _identity(q: _Asking) -> Text:
    x = notation.observed(q.model)
    lead = "Whatever the prior, express the posterior mean of {} through the marginal {} alone"
    return text(lead, q.target, call("f", *x))


def _fit(q: _Asking) -> Text:
    method, estimated = str(q.option("method", "marginal_mle")), q.option("estimate")
    what = q.own(estimated) if estimated else "the prior"
    fit = text("Estimate {} {}", what, _FITS.get(method, f"by the {method.replace('_', ' ')} method"))
    if method == "plug_in":
        fit = text("Estimate the marginal distribution from the data")
    return text("{}, and hence find the empirical Bayes estimate of {}", fit, q.target)


def _from_record(q: _Asking) -> Text:
    """The record's summary, and then whatever the ask gives."""
    summary, keys = METHODS[q.ask.find].summary.rstrip("."), METHODS[q.ask.find].keys
    verb = "Decide" if summary.startswith("Whether") else "Find"
    given = [text("the target {}", q.target)] * ("target" in keys and bool(q.of_target))
    given += [text("the event {}", q.own(q.ask.event))] if q.ask.event is not None else []
    given += [q.rule] if q.ask.rule is not None else []
    words = text("{} {}", verb, summary[0].lower() + summary[1:])
    words = text("{}, for {}", words, listed(given)) if given else words
    return text("{}, {}", words, q.loss) if "loss" in keys else words


# fmt: off
WORDINGS: dict[str, Callable[[_Asking], Text]] = {
    "posterior": _posterior,
    "marginal": lambda q: text("Find the marginal {} of the data",
                               "probability" if all(s.observation.is_integer for s in q.model.samples) else "density"),
    "predictive": _predictive,
    "probability": lambda q: text("Find the posterior probability that {}", q.own(q.ask.event)),
    "bayes_factor": lambda q: text("Find the Bayes factor in favour of the hypothesis {} against its complement",
                                   q.own(q.option("null"))),
    "bayes_rule": lambda q: text("Find the Bayes rule{} {}", q.of_target, q.loss),
    "posterior_risk": lambda q: text("Find the posterior expected loss of the Bayes rule{} {}", q.of_target, q.loss),
    "shrinkage": _shrinkage,
    "map": lambda q: text("Find the maximum a posteriori estimate of {}", q.target),
    "mle": lambda q: text("Find the maximum likelihood estimator of {}", q.target),
    "credible_interval": _interval,
    "umvu": lambda q: text("Find the uniformly minimum variance unbiased estimator of {}", q.target),
    "risk": lambda q: text("Find the risk function of {}{} {}", q.rule, q.of_target, q.loss),
    "bayes_risk": lambda q: text("Find the Bayes risk of {}{} {}", q.rule, q.of_target, q.loss),
    "bias": lambda q: text("Find the bias, as an estimator of {}, of {}{}", q.target, q.rule, _if_bayes(q)),
    "variance": lambda q: text("Find the variance, over repeated samples, of {}{}{}", *_rule_and_target(q), _if_bayes(q)),
    "minimax": _minimax,
    "is_bayes": lambda q: text("Decide whether {} is the posterior mean under some proper prior", q.rule),
    "fisher_information": lambda q: text("Find the Fisher information in one observation"),
    "jeffreys": lambda q: text("Find the Jeffreys prior for {}", q.target),
    "reference_prior": _reference,
    "conjugate_prior": lambda q: text("Find the natural conjugate prior for {}, and show how the data update it", q.target),
    "tweedie": _identity,
    "robbins": _identity,
    "empirical_bayes": _fit,
}
# fmt: on


def _rule_and_target(q: _Asking) -> tuple[Text, Text]:
    return q.rule, q.of_target if q.ask.rule is None else ()


def _if_bayes(q: _Asking) -> Text:
    """The loss, where it decides which rule is meant."""
    is_bayes = q.ask.rule is None and q.ask.options.get("estimator", "bayes") == "bayes"
    return text(" {}", q.loss) if is_bayes else ()


def prompt(model: Model, ask: Ask, outcome: Outcome) -> list[Step]:
    """The task, without the numbers that go with it. Of the outcome it uses only the letter for the action."""
    asking = _Asking(model, ask, outcome, dict(ask.options))
    words = WORDINGS.get(ask.find, _from_record)(asking)
    steps = [Step(words, tuple(asking.show))]
    if asking.unsaid:
        settings = [_setting(asking, key, item) for key, item in asking.unsaid.items()]
        steps.append(say("Take {}.", listed(settings)))
    return with_commas(steps)


def _setting(q: _Asking, key: str, item: object) -> Text:
    words = key.replace("_", " ")
    return text("{} to be {}", f"the {words}", q.own(str(item).lower() if isinstance(item, bool) else item))


def evaluation(model: Model, ask: Ask, names: list[str]) -> list[Step]:
    """The sentence that says where to evaluate an answer that is a function."""
    columns = {column.name for sample in model.samples for column in sample.columns if ask.find == "predictive"}
    symbols = [sp.Symbol(f"{name}_new") if name in columns else sp.Symbol(name) for name in names]
    points = listed([chain(symbol, ":=", typed(ask.at[name])) for symbol, name in zip(symbols, names)])
    if ask.find in ("posterior", "predictive") and ask.event is None:
        counted = all(model.symbols.get(name, sp.Symbol(name)).is_integer for name in names[:1])
        return [say("Evaluate its {} at {}.", "mass function" if counted else "density", points)] if names else []
    return [say("Evaluate it at {}.", points)] if names else []


def symbols_of(model: Model, ask: Ask) -> list[sp.Symbol]:
    """The symbols that an ask's own formulas mention."""
    parts = [ask.target, ask.loss.formula, *ask.loss.arguments, ask.event, ask.rule, *ask.options.values()]
    flat = [p for part in parts for p in (part if isinstance(part, tuple) else [part]) if isinstance(p, sp.Basic)]
    return symbols_in(*map(model.adopt, flat))


def limits_on(model: Model, symbols: list[sp.Symbol]) -> list[Step]:
    """What is known of the constants of an ask that get no number."""
    known = [condition for condition in model.known if condition.has(*symbols)]
    return [say("Assume that {}.", both(known))] if known else []
