"""Statements whose left side is a density: is the right side part of the model, or a claim to be checked?"""

import re
from itertools import pairwise

from symbayes.check import prose
from symbayes.check import terms as t
from symbayes.check.compare import Claim
from symbayes.check.context import Context, is_numeric
from symbayes.check.facts import Condition, Definition, Factor, Value, is_greek
from symbayes.check.judge import Finding
from symbayes.check.laws import FORMS
from symbayes.check.modelling import call_node, has_law
from symbayes.check.names import (
    INDICES,
    as_call,
    entries,
    indexed,
    label_of,
    letter_of,
    names_in,
    parameters_in,
    split_given,
    variable,
)
from symbayes.check.queries import DENSITY_LETTERS, is_event
from symbayes.check.reading import Reading
from symbayes.check.terms import Support, Term
from symbayes.read.latex.syntax import Node, Unreadable

_NAMED_AS_DENSITY = re.compile(r"(?i)\b(prior|density|p\.?[dm]\.?f\.?)( function)?( is| given by)*[\s:,]*$")
_SPOKEN_LAWS = ("Bernoulli", "Poisson", "Exponential", "Geometric", "Binomial")


def _has_information(node: Node) -> bool:
    calls = (pair for part in node.walk() if part.kind == "term" for pair in pairwise(part.parts))
    return any(
        re.fullmatch(r"I(_\w)?", head.plain()) and re.fullmatch(r"\((\\[a-z]+(\^2)?|p)\)(\^.*)?", inside.plain())
        for head, inside in calls
    )


class Head:
    """The left side p(targets | given), taken apart."""

    def __init__(self, node: Node, densities: "Densities") -> None:
        self.name, inside = as_call(node) or ("", node)
        self.letter = "P" if self.name in ("Pr", "Prob") else letter_of(self.name)
        self.before, after = split_given(inside)
        self.conditional = after is not None
        modeller, reading = densities.modeller, Reading(densities.facts, {})
        self.targets = modeller.variables(self.before) or []
        self.given = [name for name, _ in modeller.variables(after or []) or []]
        self.likelihood = self.letter == "L"
        if self.likelihood:
            everything = self.targets + (modeller.variables(after or []) or [])
            self.given = [name for name, _ in everything if reading.is_parameter(name)]
            self.targets = [entry for entry in everything if entry[0] not in self.given] or [
                ((reading.data() or ["x"])[0], False)
            ]
        elif (
            is_greek(label := label_of(self.name))
            and label != "\\pi"
            and label not in densities.facts.heads
            and self.letter in "pPf"
        ):
            self.given += [label] * (label != densities.facts.canonical(variable(self.before[0]) or ""))
        self.names = [name for name, _ in self.targets]
        value = (
            variable(self.before[0].parts[-1]) if len(self.before) == 1 and self.before[0].kind == "relation" else None
        )
        self.alias = (
            value
            if value and not indexed(self.before[0].parts[-1]) and value.lower() not in map(str.lower, self.names)
            else ""
        )
        self.observed = bool(self.names) and all(map(reading.is_observed, self.names))
        self.learning = bool(self.names) and not self.likelihood and modeller.is_learning(self.names, self.given)


class Densities:
    def __init__(self, context: Context) -> None:
        self.context, self.facts, self.modeller = context, context.facts, context.modeller

    def is_density(self, node: Node | Unreadable) -> bool:
        if not isinstance(node, Node) or not as_call(node):
            return False
        head, facts = Head(node, self), self.facts
        key = f"{head.name}/{len(entries(node.parts[-1].parts[0]))}"
        if (
            not head.names
            or key in facts.definitions
            and not facts.stale(facts.definitions[key])
            and not head.conditional
        ):
            return False
        if head.likelihood:
            return (
                bool(head.given)
                and (head.conditional or len(head.before) == len(head.given))
                and not any(n.startswith(("\\hat", "\\delta")) for n in head.given)
                and key not in facts.losses[-1:] * (not head.conditional)
            )
        if len(head.name) == 1 and head.name.islower() and _NAMED_AS_DENSITY.search(facts.cue):
            facts.density_names.add(head.name)
        if (
            head.letter not in (*DENSITY_LETTERS, *facts.density_names)
            or head.letter == "P"
            and not head.conditional
            and not all(node.kind == "relation" for node in head.before)
            and not any(map(is_greek, head.names))
        ):
            return False
        if head.letter == "P" and is_event(node.parts[-1].parts[0], facts):
            return False
        if (
            head.letter == "P"
            and not head.observed
            and any(node.kind == "relation" and is_numeric(node.parts[-1]) for node in head.before)
        ):
            return False
        if head.conditional or head.letter in ("p", "P", "\\pi", "m"):
            return True
        factor = facts.factor(head.names[0])
        if (
            factor
            and letter_of(factor.head) == head.letter
            or re.search(r"(?i)\b(prior|density|pdf|marginal)\b[^«]{0,50}$", facts.cue)
        ):
            return True
        unclaimed = factor is None or facts.stale(factor) or self.modeller.broken and bool(factor.head)
        return (
            head.letter == "f"
            or unclaimed
            and not re.search(r"(?i)estimat|target|function|loss|weight", facts.cue)
            and bool(Reading(facts, {}).data())
        )

    def is_premise(self, node: Node | Unreadable) -> bool:
        """Whether the side only restates a factor of the model, so that checking it is not yet a use of the model."""
        if not isinstance(node, Node) or not self.is_density(node):
            return False
        head = Head(node, self)
        return (
            not head.learning
            and not head.likelihood
            and (not head.observed or bool(head.given))
            and label_of(head.name) != "J"
        )

    def as_jeffreys(self, node: Node, right: Node) -> Node | None:
        """π_J(θ) for a prior that the words call Jeffreys's, or that is written with the information."""
        before = self.context.nodes(self.facts.position - 1)[:1] if self.facts.position else []
        following = any(map(_has_information, before)) and "jeffrey" in self.context.text[-500:].lower()
        said = (
            following
            or _has_information(right)
            or re.search(r"(?i)jeffrey[^.«]{0,50}(«[^»]{0,12}»[^.«]{0,30})?$", self.facts.cue)
        )
        if (
            not said
            or not (call := as_call(node))
            or letter_of(call[0]) not in ("p", "\\pi", "f", "g", "J")
            or not variable(call[1])
        ):
            return None
        return call_node("\\pi_{J}", call[1]) if self.facts.is_unknown(variable(call[1]) or "") else None

    def is_stale(self, node: Node) -> bool:
        head = Head(node, self)
        factor = self.facts.factor(head.names[0]) if head.names else None
        jeffreys = label_of(head.name) in ("J", "Jeffreys")
        moved = factor is not None and not factor.normalised and bool(self.facts.intervals)
        return not head.learning and (
            jeffreys or factor is not None and (moved or self.facts.stale(factor)) and self.is_premise(node)
        )

    def is_explicit(self, node: Node | Unreadable) -> bool:
        """Whether a side is a formula of its own, with no density of the model in it."""
        if isinstance(node, Unreadable) or _has_information(node):
            return False
        try:
            return not Reading(self.facts, {}).term(node, t.symbol(t.OWN)).has(*t.MODEL_OPS, "integral")
        except Unreadable:
            return not any(part.kind == "GIVEN" or part.text == "\\int" for part in node.walk())

    def is_statistic(self, name: str) -> bool:
        facts = self.facts
        if name in facts.definitions and not facts.stale(facts.definitions[name]) and not facts.is_random(name):
            reading = Reading(facts, {})
            try:
                return any(
                    reading.factor(symbol) and reading.is_observed(symbol) for symbol in reading.symbols(t.symbol(name))
                )
            except Unreadable:
                return False
        return (
            name.startswith("\\bar")
            and name not in facts.factors
            and any(f.sample and not facts.stale(f) for f in facts.factors.values())
        )

    def is_changed(self, name: str) -> bool:
        """Whether the name is a function of a parameter that already has a distribution."""
        definition = self.facts.definitions.get(name)
        if definition is None or self.facts.stale(definition) or not isinstance(definition.formula, Node):
            return False
        return any(self.facts.is_random(n) or self.facts.is_random(f"{n}^2") for n in names_in(definition.formula))

    def is_posterior(self, node: Node) -> bool:
        return self.is_density(node) and Head(node, self).learning

    def says_independent(self) -> bool:
        return bool(re.search(r"(?i)\bi\.?i\.?d\b|random sample", self.facts.cue + self.context.following[:30]))

    def only_parameter(self) -> str | None:
        reading = Reading(self.facts, {})
        factors = [self.facts.factors[name] for name in reading.data()]
        names = list(dict.fromkeys(s for f in factors for s in reading.symbols_of(f) if reading.is_parameter(s)))
        said = [name for name in names if f"«{name}»" in self.facts.cue + self.context.following]
        random = [name for name in names if self.facts.is_random(name)]
        if not factors:
            names = sorted(set(re.findall(r"«(\\[a-z]+|p)»", self.context.text[-300:] + self.context.following)))
        return next((found[0] for found in (said, random, names) if len(found) == 1), None)

    def means_posterior(self, names: list[str], law: Node) -> bool:
        reading = Reading(self.facts, {})
        if not reading.data() or reading.is_observed(names[0]) or not self.facts.is_random(names[0]):
            return False
        stages = re.findall(r"(?i)\b(prior|posterior)\b", self.facts.cue)
        if stages:
            return stages[-1].lower() == "posterior"
        return any(
            letter_of(self.facts.canonical(name)).removeprefix("\\bar{").rstrip("}") in reading.data()
            for name in names_in(law)
        )

    def means_marginal(self, names: list[str], given: list[str], law: Node) -> bool:
        reading, factor = Reading(self.facts, {}), self.facts.factors.get(names[0])
        if factor is None or not reading.is_observed(names[0]) or self.facts.stale(factor):
            return False
        family = [name for name in reading.ancestors(names[:1]) if name not in given]
        hyper = {name for member in family for name in reading.symbols_of(reading.factor(member))} - set(family)
        used = {self.facts.canonical(name) for name in names_in(law)}
        return (
            len(family) > 1
            and not used & set(family)
            and (bool(prose.MARGINAL.search(self.facts.cue)) or bool(used) and used - {"N"} <= hyper)
        )

    def note_size(self, condition: Condition) -> None:
        """`i = 1, ..., m` gives the size of the sample declared last."""
        parts = condition.formula.parts if isinstance(condition.formula, Node) else ()
        samples = [
            f.variable for f in self.facts.factors.values() if f.sample and self.facts.position - f.position <= 4
        ]
        if (
            samples
            and parts[0].text in INDICES
            and parts[2].kind == "list"
            and entries(parts[2])[-1].kind in ("NAME", "NUMBER", "sub")
        ):
            self.modeller.set_size(samples[-1], entries(parts[2])[-1])

    def event(self, left: Node, right: Node, line: int) -> Finding | None:
        """`P(A) = 0.3` gives a number; `P(θ = v) = w` for every v gives a prior."""
        call, facts = as_call(left), self.facts
        if not call or letter_of(call[0]) not in ("P", "Pr", "p", "\\pi"):
            return None
        reading, key = Reading(facts, {}), f"P({facts.canonical(call[1].plain())})"
        try:
            term = reading.term(left)
        except Unreadable as error:
            facts.events.add(key)
            facts.definitions[key] = Definition(right, position=facts.position, line=line)
            return Finding("unchecked", str(error))
        if key in facts.definitions or term.op != "symbol" and not (reading.invented and is_numeric(right)):
            return None
        facts.events.add(key)
        if not is_numeric(right):
            if any(value.subject == term and not facts.stale(value) for value in facts.values):
                return None
            facts.definitions[key] = Definition(right, position=facts.position, line=line)
            return Finding("unchecked", "the rules of probability for named events are not checked")
        facts.values.append(Value(t.symbol(key), right, position=facts.position, line=line))
        if (
            call[1].kind == "relation"
            and len(call[1].parts) == 3
            and is_numeric(call[1].parts[2])
            and (name := variable(call[1].parts[0]))
        ):
            table = facts.tables.setdefault(name, {})
            table[reading.term(call[1].parts[2])] = reading.term(right)
            self._table(facts.canonical(name), table, line)
        return Finding("definition", "it gives a probability")

    def _table(self, name: str, table: dict[Term, Term], line: int) -> None:
        factor = Factor(
            name,
            Term("cases", tuple(part for v, w in table.items() for part in (w, t.relation("=", t.symbol(t.OWN), v)))),
            line=line,
        )
        factor.support = Support(discrete=True, values=tuple(table))
        if self.modeller.has_unit_mass(factor, Reading(self.facts, {})):
            self.modeller.add(factor)
            self.facts.tables.pop(name, None)

    def prepare(self, node: Node, right: Node, claim: Claim) -> None:
        """Before the link is judged: take up a model given in words, and note why it may be a new declaration."""
        facts, head = self.facts, Head(node, self)
        factor = facts.factor(head.names[0])
        for part in right.walk():
            calls = [
                (a.text, b) for a, b in zip(part.parts, part.parts[1:]) if part.kind == "term" and b.kind == "brackets"
            ]
            if head.observed and head.given:
                facts.unspecified.update(
                    name
                    for name, b in calls
                    if name in ("f", "g", "h") and b.parts[0].kind in ("sum", "fraction", "term")
                )
        if (
            not factor
            or head.learning
            or facts.fixed
            or claim.left is not claim.head
            or label_of(head.name) in ("J", "Jeffreys")
        ):
            return
        beside = factor.named and not factor.used and facts.position - factor.position <= 6 and not self.modeller.broken
        novel = bool(prose.NOVELTY.search(facts.cue))
        if beside and not head.likelihood and not novel:
            family = self.context.family_of(factor.formula)
            if family in FORMS and family not in facts.hinted and family != "Normal":
                facts.forms.pop(family, None)
        elif not head.observed:
            claim.doubts["it may state a new prior"] = (
                not factor.named or novel or facts.position - factor.position > 12
            )
            claim.strict = True
        elif self.modeller.broken or novel or not factor.named and not head.likelihood:
            proper = not head.likelihood and claim.sign == "=" and self._factors(head, right, True, 0)[0].normalised
            claim.doubts["it may state a new model"] = proper

    def take_up_words(self, node: Node) -> None:
        """A one-parameter family or a flat prior that only the words name."""
        facts, spoken = self.facts, self.context.spoken
        names = list(dict.fromkeys(map(facts.canonical, parameters_in(node, facts.latent))))
        if len(names) != 1 or facts.fixed or not spoken:
            return
        reading = Reading(facts, {})
        data = [facts.factors[name] for name in reading.data() if not facts.stale(facts.factors[name])]
        head = Head(node, self)
        head.learning |= head.conditional and head.name in ("E", "Var")
        if spoken.get("data") in _SPOKEN_LAWS and (
            head.learning or head.likelihood or head.letter in ("I", "\\ell") or label_of(head.name) == "J"
        ):
            if not data or self.modeller.used and self.modeller.broken:
                family = spoken.pop("data")
                arguments = [Node("NAME", "n"), Node("COMMA", ",")] * (family == "Binomial") + [Node("NAME", names[0])]
                observed = next(
                    (name for name in head.given + head.names if name in ("x", "y")),
                    "y" if "y" in facts.samples else "x",
                )
                line = (
                    self.context.statements[facts.position].signs[0].line
                    if self.context.statements[facts.position].signs
                    else 0
                )
                self.modeller.add(
                    Factor(
                        observed,
                        call_node(family, *arguments, kind="WORD"),
                        named=True,
                        sample=family != "Binomial",
                        spoken=True,
                        line=line,
                    )
                )
        prior = facts.factor(names[0])
        if (
            spoken.get("prior") in ("flat", "Uniform")
            and head.learning
            and (prior is None or facts.stale(prior) or prior.position < facts.prior_changed)
        ):
            del spoken["prior"]
            self.modeller.add(Factor(names[0], t.ONE, normalised=False, spoken=True))

    def _factors(self, head: Head, formula: Node, proper: bool, line: int) -> list[Factor]:
        return self.modeller.written(head.targets, head.given, formula, head.name, proper, line, head.alias)

    def posterior(self, node: Node, formula: Node, line: int) -> list[Factor]:
        """The factors of a posterior that is taken as written; none if the side is no posterior."""
        if (
            not self.is_density(node)
            or not (head := Head(node, self)).learning
            or head.observed
            or not self.is_explicit(formula)
        ):
            return []
        return self._factors(head, formula, False, line)

    def declare(self, node: Node, sign: str, formula: Node, finding: Finding, line: int) -> Finding | None:
        """Take a density that could not be confirmed into the model, where the model has nothing better."""
        facts, head = self.facts, Head(node, self)
        old = facts.factor(head.names[0])
        if self.is_changed(head.names[0]):
            facts.prior_changed = facts.prior_changed if head.learning else facts.position
            return None
        if head.learning:
            lacking = (
                finding.incomplete
                or not finding.modelled
                or old is None
                or facts.stale(old)
                or old.position < max(facts.changed, facts.prior_changed)
            )
            lacking &= finding.differs or not finding.modelled or finding.incomplete
            if not lacking or not (factors := self.posterior(node, formula, line)) or facts.fixed and old:
                return None
            self.modeller.state_posterior(factors)
            return Finding(
                "definition",
                "it states a posterior, which is taken as given: no model is stated from which to derive it",
            )
        missing = old is None or old.formula is None or facts.stale(old) or old.spoken and finding.differs
        if facts.fixed and old is not None:
            return None
        used = set(map(facts.canonical, names_in(formula)))
        used |= {
            facts.canonical(parts[0])
            for part in formula.walk()
            if (parts := indexed(part)) and parts[1].plain() in INDICES
        }
        whole = any((parts := indexed(part)) and parts[1].plain() in (*INDICES, "k", "1", "(1)", "(n)") and facts.canonical(parts[0]) in head.names for part in formula.walk()) and not any(
            sample for (_, sample), entry in zip(head.targets, head.before) if len(head.before) == len(head.targets))  # fmt: skip
        valued = any(entry.kind == "relation" and is_numeric(entry.parts[-1]) for entry in head.before)
        if (
            head.observed
            and not head.given
            and not any(map(facts.is_unknown, used))
            or head.letter == "m"
            or head.observed
            and not head.given
            and not missing
        ):
            facts.definitions[f"{head.name}/{len(head.before)}"] = Definition(
                formula, tuple(head.names), position=facts.position, line=line
            )
            return (
                Finding("definition", f"it defines {head.name}") if not finding.modelled or finding.incomplete else None
            )
        self.modeller.lower(head.before, formula)
        head = Head(node, self)
        joint = head.observed and (
            head.likelihood
            or whole
            or valued
            or len(head.names) > 1
            or not used & {*head.names, head.alias}
            and not facts.conditions_ahead
            and not has_law(formula)
        )
        if joint:
            if not missing:
                return None
            factors = [
                Factor(
                    head.names[0],
                    formula,
                    given=tuple(head.given),
                    head=head.name,
                    joint=True,
                    normalised=sign == "=" and not head.likelihood,
                    line=line,
                )
            ]
        else:
            factors = self._factors(head, formula, sign == "=", line)
            if head.observed and not missing and not (factors[0].normalised and finding.differs):
                return None
            if (
                not head.observed
                and not missing
                and (not finding.differs and formula.kind != "unknown" or len(factors) > 1 and not self.modeller.used)
            ):
                return None
            if (
                head.observed
                and not factors[0].normalised
                and "n" in used
                and not any(p.text == "\\binom" for p in formula.walk())
            ):
                factors[0].joint = True
        for factor in factors:
            self.modeller.add(factor)
        self.context.spoken.clear()
        facts.heads.update([head.name] * (not head.observed and head.name not in ("p", *head.names)))
        return Finding("definition", "it states the model") if formula.kind != "unknown" else None
