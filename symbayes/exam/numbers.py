"""The last step of a solution: the numbers go in, written as the paper writes them."""

from dataclasses import replace

import sympy as sp

from symbayes.algebra.functions import Aggregate
from symbayes.algebra.symbols import restate, rounded, symbols_in
from symbayes.derivation.display import Given, Notation, Shown, value
from symbayes.derivation.outcome import Outcome
from symbayes.derivation.steps import Chain, Formula, Step, chain, listed, text
from symbayes.exam.hand import digits, typed
from symbayes.exam.setting import laws_in
from symbayes.exam.solving import answer_step, values_of
from symbayes.model.ask import Ask
from symbayes.model.distributions import Law, PointMass
from symbayes.model.model import Model

_LARGEST_TERM = 10**5
_LARGEST_ARGUMENT = 200
_DIGITS = 6
_ORDER = ("size", "statistic", "observation", "covariate", "known", "hyperparameter")


def complete(model: Model, ask: Ask, outcome: Outcome) -> list[Step]:
    """The outcome's steps, with the numbers also put into an answer that is a distribution or a function."""
    steps = [_retyped(step) if step.topic == "numbers" else step for step in outcome.steps]
    answer, laws = answer_step(steps), [step for step in steps if states_a_posterior(step)]
    whole = ask.target is None and ask.find == "posterior" and bool(model.samples)
    if laws and (whole or outcome.family is not None and ask.find in ("posterior", "predictive")):
        lines = [line for line in laws[-1].chains() if line.signs == ("~",)]
    elif outcome.value is None and answer is not None and outcome.status == "closed_form":
        lines = [line for line in answer.chains() if line.boxed]
    else:
        return steps
    if (numbers := _with_numbers(model, ask, outcome, lines)) is None:
        return steps
    *working, last = steps
    if last.topic != "numbers" or outcome.value is None:
        return [*steps, numbers]
    point = [part for part in last.text if isinstance(part, Chain) and _name(part.sides[0]) in ask.at]
    return [*working, numbers, replace(last, text=text("and at {},", listed(list(point)))) if point else last]


def states_a_posterior(step: Step) -> bool:
    """Whether the step names the family of something given the data."""
    sides = [line.sides[0] for line in step.chains() if line.signs == ("~",)]
    return any(isinstance(side.args[0] if isinstance(side, Shown) else side, Given) for side in sides)


def sign_of(line: Chain) -> str:
    """The sign that joins the two ends of a chain."""
    return next((sign for sign in line.signs if sign not in ("=", ":=")), "=")


def _name(symbol: sp.Basic) -> str:
    """The name by which `at` knows a symbol, which may belong to a new observation."""
    return str(symbol).removesuffix("_new")


def _retyped(step: Step) -> Step:
    def retyped(part: str | Formula) -> str | Formula:
        is_input = isinstance(part, Chain) and part.signs == (":=",) and part.sides[1].is_Rational
        return _put_in(*part.sides) if is_input and isinstance(part, Chain) else part

    return replace(step, text=tuple(map(retyped, step.text)))


def _with_numbers(model: Model, ask: Ask, outcome: Outcome, lines: list[Chain]) -> Step | None:
    names = _abbreviations(outcome)
    sides = [line.sides[-1] for line in lines]
    for _ in names:
        sides = [restate(side, names) for side in sides]
    if any(side.has(Shown) for side in sides):  # what is printed may not be in the symbols of its value
        return None
    sides = list(map(value, sides))
    roles = {symbol.name: role for symbol, role in outcome.roles.items()}
    values = values_of(model, replace(ask, at={}), outcome, *sides)
    inputs = [
        s for s in symbols_in(*sides) if s in values and roles.get(s.name) != "parameter" and s.name not in ask.at
    ]
    inputs.sort(key=lambda s: ([*_ORDER, roles.get(s.name)].index(roles.get(s.name)), [*roles, s.name].index(s.name)))
    given = {symbol: values[symbol] for symbol in inputs}
    for symbol in symbols_in(*sides):  # the covariates of a new observation
        if roles.get(symbol.name) == "covariate" and (name := _name(symbol)) in ask.at:
            given[symbol] = ask.at[name]
    steep = any(line.signs != ("~",) for line in lines) and any(abs(v) > _LARGEST_ARGUMENT for v in given.values())
    if not given or steep or any(side.has(Aggregate, sp.Integral, sp.Sum, Notation) for side in sides):
        return None
    results = []
    for line, side in zip(lines, sides):
        worked = restate(side, given)
        if worked.has(sp.nan, sp.zoo):
            return None
        short = _short(worked)
        sign = "approx" if sign_of(line) == "=" and short.has(sp.Float) else sign_of(line)
        results.append(chain(line.sides[0], sign, short, *_in_decimals(short)))
    words = text("With {},", listed([_put_in(symbol, number) for symbol, number in given.items()]))
    return Step(words, tuple(results), "exact", topic="numbers")


def _abbreviations(outcome: Outcome) -> dict[sp.Basic, sp.Basic]:
    lines = [line for step in outcome.steps if step.topic != "numbers" for line in step.chains()]
    named = {line.sides[0]: line.sides[1] for line in lines if line.signs[:1] == (":=",)}
    return {
        s: meaning
        for s, meaning in named.items()
        if outcome.roles.get(s) == "statistic" and s not in outcome.statistics
    }


def _put_in(symbol: sp.Symbol, number: sp.Expr) -> Chain:
    if number.is_Float or number.is_Rational and digits(number) is None and number.q > 1000:
        return chain(symbol, "approx", rounded(number, _DIGITS))
    return chain(symbol, ":=", typed(number))


def _in_decimals(formula: sp.Basic) -> list[sp.Basic | str]:
    """The rest of a chain, for a family whose arguments are not all decimals."""
    if not isinstance(formula, Law) or not all(part.is_number for part in formula.parameters):
        return []
    parts = [
        part if part.is_Integer or part.is_Float else rounded(part, max(4, len(str(int(abs(part)))) + 1))
        for part in formula.parameters
    ]
    return [] if tuple(parts) == formula.parameters else ["approx", Law(formula.args[0], *parts)]


def _short(formula: sp.Basic) -> sp.Basic:
    """No number is longer than a hand would write, and the arguments of a family are decimals where those are short."""
    if formula.has(Law, PointMass) and not isinstance(formula, Law):
        terms = [term.as_independent(Law, PointMass, as_Add=False) for term in sp.Add.make_args(formula)]
        weighted = [(rounded(w, _DIGITS) if w.is_number and not w.is_Rational else w, law) for w, law in terms]
        formula = sp.Add(*(weight * law for weight, law in weighted))
    numbers = [n for n in formula.atoms(sp.Float, sp.Rational) if not n.is_Integer]
    cut = {n: rounded(n, _DIGITS) for n in numbers if n.is_Float or max(abs(n.p), n.q) >= _LARGEST_TERM}
    decimals = {n: typed(n) for n in numbers if 0 < (digits(n) or 0) <= _DIGITS}
    laws = {law: law.func(*((decimals | cut).get(part, part) for part in law.args)) for law in laws_in(formula)}
    return restate(formula, cut | laws)
