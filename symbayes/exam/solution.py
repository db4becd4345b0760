"""A derivation as an examiner's solution: earlier parts are cited, numbers go in last, and steps get marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import sympy as sp

from symbayes.algebra.functions import Aggregate
from symbayes.algebra.symbols import restate, symbols_in
from symbayes.derivation.display import Given, Shown, value
from symbayes.derivation.outcome import Outcome
from symbayes.derivation.steps import Chain, Formula, Step, chain, listed, text
from symbayes.exam.hand import digits, typed
from symbayes.exam.setting import laws_in, parameter_names
from symbayes.exam.solving import answer_step, letter, values_of
from symbayes.methods.numbers import decimal
from symbayes.model.ask import Ask
from symbayes.model.distributions import Law
from symbayes.model.model import Model
from symbayes.render.narrative import continues, sentences

MOST_DEFAULT_MARKS = 6
_LARGEST_TERM = 10**5
_LARGEST_ARGUMENT = 200
_DIGITS = 4
_RESULT, _NUMBERS, _WORKING, _CONDITION = range(4)

Sentence = tuple[Step, ...]


@dataclass(frozen=True)
class Marked:
    steps: Sentence
    marks: int = 0


def complete(model: Model, ask: Ask, outcome: Outcome) -> list[Step]:
    """The outcome's steps, with the numbers also put into an answer that is a distribution or a function."""
    steps, answer = list(outcome.steps), answer_step(outcome.steps)
    working = [step for step in steps if step.topic != "numbers"]
    laws = [step for step in working if any(c.signs == ("~",) and _is_posterior(c) for c in step.chains())]
    asks_for_a_law = ask.find in ("posterior", "predictive") and ask.event is None
    if asks_for_a_law and laws and (outcome.family is not None or ask.target is None and ask.find == "posterior"):
        lines = [c for c in laws[-1].chains() if c.signs == ("~",)]
    elif outcome.value is None and answer is not None and outcome.status == "closed_form":
        lines = [c for c in answer.chains() if c.boxed]
    else:
        return steps
    numbers = _with_numbers(model, ask, outcome, lines)
    return [*working, *numbers, *(step for step in steps if step.topic == "numbers")]


def _is_posterior(line: Chain) -> bool:
    left = line.sides[0]
    return isinstance(left.args[0] if isinstance(left, Shown) else left, Given)


def _with_numbers(model: Model, ask: Ask, outcome: Outcome, lines: list[Chain]) -> list[Step]:
    names = {c.sides[0]: value(c.sides[1]) for step in outcome.steps for c in step.chains() if _defines(c)}
    names = {name: meaning for name, meaning in names.items() if name not in outcome.statistics}
    sides = [value(line.sides[-1]) for line in lines]
    for _ in names:
        sides = [restate(side, names) for side in sides]
    free = {*model.parameters, *(s for s, role in outcome.roles.items() if role == "parameter")}
    values = values_of(model, replace(ask, at={}), outcome, *sides)
    given = {s: values[s] for s in (*outcome.roles, *symbols_in(*sides)) if s in values and s not in free}
    given = {s: number for s, number in given.items() if any(side.has(s) for side in sides)}
    given = {s: number for s, number in given.items() if s.name not in ask.at or outcome.roles.get(s) == "covariate"}
    steep = not all(line.signs == ("~",) for line in lines) and any(abs(v) > _LARGEST_ARGUMENT for v in given.values())
    if not given or steep or any(side.has(Aggregate, sp.Integral, sp.Sum) or not side.free_symbols for side in sides):
        return []
    results = []
    for line, side in zip(lines, sides):
        worked = restate(side, given)
        if worked.has(sp.nan, sp.zoo):
            return []
        results.append(chain(line.sides[0], _sign(line), _short(worked), *_in_decimals(_short(worked))))
    order = ("size", "statistic", "observation", "known", "hyperparameter", "other")
    roles = {s: role if (role := outcome.roles.get(s, "other")) in order else "other" for s in given}
    inputs = [_put_in(s, given[s]) for s in sorted(given, key=lambda s: order.index(roles[s]))]
    return [Step(text("With {},", listed(list(inputs))), tuple(results), "exact", topic="numbers")]


def _defines(line: Chain) -> bool:
    return line.signs == (":=",) and line.sides[0].is_Symbol and not line.sides[1].has(Aggregate)


def _sign(line: Chain) -> str:
    return next((sign for sign in line.signs if sign not in ("=", ":=")), "=")


def _put_in(symbol: sp.Symbol, number: sp.Expr) -> Chain:
    if number.is_Float or number.is_Rational and digits(number) is None and number.q > 1000:
        return chain(symbol, "approx", sp.Float(number, _DIGITS + 2))
    return chain(symbol, ":=", typed(number))


def _in_decimals(formula: sp.Basic) -> list[sp.Basic | str]:
    """The rest of a chain, for a family whose arguments are not all decimals."""
    if not isinstance(formula, Law) or not all(part.is_number for part in formula.parameters):
        return []
    parts = [part if part.is_Integer or part.is_Float else decimal(float(part)) for part in formula.parameters]
    return [] if tuple(parts) == formula.parameters else ["approx", Law(formula.args[0], *parts)]


def _short(formula: sp.Basic) -> sp.Basic:
    """No number is longer than a hand would write, and the arguments of a family are decimals where those are short."""
    numbers = [n for n in formula.atoms(sp.Float, sp.Rational) if not n.is_Integer]
    rounded = {n: sp.Float(n, _DIGITS + 2) for n in numbers if n.is_Float or max(abs(n.p), n.q) >= _LARGEST_TERM}
    decimals = {n: typed(n) for n in numbers if 0 < (digits(n) or 0) <= _DIGITS + 2}
    laws = {law: law.func(*((decimals | rounded).get(part, part) for part in law.args)) for law in laws_in(formula)}
    return restate(formula, rounded | laws)


class Script:
    """The solution of one question, part after part. `restated` are the steps that only repeat the model."""

    def __init__(self, restated: Sequence[Step], keep_restated: bool) -> None:
        self.restated = {_bare(step) for step in restated}
        self.keep_restated = keep_restated
        self.printed: dict[Sentence, tuple[int, Sentence]] = {}
        self.explained: set[str] = set()
        self.parts = 0

    def add(self, steps: Sequence[Step], marks: int | None, asked: Sequence[Formula] = ()) -> tuple[Marked, ...]:
        """The next part, whose task displays `asked`. Without `marks`, each step that counts gets one."""
        own: list[Sentence] = []
        used: list[tuple[int, Step]] = []
        for group in map(tuple, sentences(self._without_the_model(steps))):
            earlier, original = self.printed.setdefault(tuple(map(_bare, group)), (self.parts, group))
            shared = group[0].topic in ("model", "posterior") or all(map(_is_a_definition, group))
            if earlier < self.parts and group[0].topic != "numbers" and (shared or not own):
                used += [(earlier, step) for step in original if step.topic != "model"]
            else:
                own += [group, *self._parameterisation(group)]
        self.parts += 1
        return self._marked([(step,) for step in _citations(used)], _without_echo(own, asked), marks)

    def _without_the_model(self, steps: Sequence[Step]) -> list[Step]:
        kept: list[Step] = []
        dropped = False
        for step in steps:
            if _bare(step) in self.restated and not self.keep_restated:
                dropped = True
                continue
            if dropped and continues(step) and step.text:
                words = str(step.text[0]).lstrip().removeprefix("and ")
                step = replace(step, text=(words[:1].upper() + words[1:], *step.text[1:]))
            kept.append(step)
            dropped = False
        return kept

    def _parameterisation(self, group: Sentence) -> list[Sentence]:
        named = [c for step in group for c in step.chains() if "~" in c.signs and _bare(step) not in self.restated]
        laws = [law for line in named for law in laws_in(line.sides[-1]) if law.family.name not in self.explained]
        self.explained.update(law.family.name for law in laws)
        return [(step,) for step in parameter_names(laws)]

    def _marked(self, citations: list[Sentence], own: list[Sentence], total: int | None) -> tuple[Marked, ...]:
        """Marks go to the result, to its number, to the working and to the conditions, and the rest to the working."""
        groups = [*citations, *own]
        answer = answer_step(step for group in own for step in group)
        worth = [
            (_RESULT if step is answer else kind, -k)
            for k, group in enumerate(groups)
            for step in group
            if k >= len(citations) and _bare(step) not in self.restated and (kind := _worth(step)) is not None
        ]
        worth = sorted(worth) or [(_RESULT, 1 - len(groups))]
        again = [pair for pair in worth if pair[0] in (_RESULT, _WORKING)] or worth
        total = min(len(worth), MOST_DEFAULT_MARKS) if total is None else total
        awards = [-k for _, k in (*worth[:total], *islice(cycle(again), max(0, total - len(worth))))]
        return tuple(Marked(group, awards.count(k)) for k, group in enumerate(groups))


def _bare(step: Step) -> Step:
    """The step as it reads, whatever its labels and its box."""
    display = tuple(replace(line, boxed=False) if isinstance(line, Chain) else line for line in step.display)
    return Step(step.text, display)


def _is_a_definition(step: Step) -> bool:
    lines = step.chains()
    return bool(lines) and all(c.signs == (":=",) and c.sides[0].is_Symbol and not c.boxed for c in lines)


def _worth(step: Step) -> int | None:
    if step.topic == "numbers":
        return _NUMBERS
    if step.verified == "theorem" or any(c.boxed for c in step.chains()):
        return _WORKING
    if step.minor or _is_a_definition(step):
        return None
    if any(sign != ":=" for c in step.chains() for sign in c.signs):
        return _WORKING
    return (
        _CONDITION
        if any(isinstance(part, sp.logic.boolalg.Boolean) and not part.is_Symbol for part in step.text)
        else None
    )


def _citations(used: list[tuple[int, Step]]) -> list[Step]:
    """Of the steps that earlier parts have taken, the posterior and the last result."""
    claims = [(part, step) for part, step in used if _worth(step) == _WORKING and step.chains()]
    laws = [pair for pair in claims if any(c.signs == ("~",) and _is_posterior(c) for c in pair[1].chains())]
    boxed = [pair for pair in claims if any(c.boxed for c in pair[1].chains())]
    results = [pair for pair in claims if pair in laws or pair in boxed] or claims
    cited = dict.fromkeys([*laws[-1:], *results[-1:]])
    by_part = {part: [line for k, step in cited if k == part for line in _ends(step)] for part, _ in cited}
    return [Step(text("By part ({}), {}.", letter(part), listed(list(lines)))) for part, lines in by_part.items()]


def _ends(step: Step) -> list[Chain]:
    """What the step finds, without the way there."""
    lines = [c for c in step.chains() if c.boxed] or [c for c in step.display if isinstance(c, Chain)] or step.chains()
    return [chain(c.sides[0], *[_sign(c), c.sides[-1]] * bool(c.signs), variables=c.variables) for c in lines]


def _without_echo(groups: list[Sentence], asked: Sequence[Formula]) -> list[Sentence]:
    """The sentences, less one that only displays the loss again just below the task."""
    if len(groups) < 2 or not any(formula in asked for step in groups[0] for formula in step.display[:1]):
        return groups
    first, *rest = groups[1]
    words = first.text[0] if first.text else ""
    if isinstance(words, str) and words.startswith("This is "):
        return [(replace(first, text=("The loss" + words.removeprefix("This"), *first.text[1:])), *rest), *groups[2:]]
    return groups if not isinstance(words, str) or words.startswith(("This", "It")) else groups[1:]
