"""One statement: decide for each of its signs whether it declares, defines or claims, and judge the claims."""

import re
from dataclasses import replace

from symbayes.check import prose
from symbayes.check import terms as t
from symbayes.check.compare import Claim
from symbayes.check.context import Context, is_numeric, subject_of
from symbayes.check.densities import Densities
from symbayes.check.facts import Belief, Definition, Equation, Value
from symbayes.check.judge import Finding, judge
from symbayes.check.modelling import as_law, call_node
from symbayes.check.names import (
    as_call,
    entries,
    indexed,
    letter_of,
    names_in,
    node_of,
    reciprocal_of,
    split_given,
    variable,
    with_runs,
)
from symbayes.check.reading import Reading
from symbayes.check.report import Link, Result
from symbayes.check.terms import Term
from symbayes.read.latex.lexer import Lexeme, latex_of
from symbayes.read.latex.statements import Statement
from symbayes.read.latex.syntax import Node, Unreadable

_DEFINING = (":=", "\\equiv")
_SIGNS = ("=", "\\propto", "\\sim", "=:", *_DEFINING)


class Chain:
    def __init__(self, context: Context, statement: Statement, blamed: dict[int, Link]) -> None:
        self.context, self.statement, self.blamed = context, statement, blamed
        self.facts, self.modeller = context.facts, context.modeller
        self.densities = Densities(context)
        self.sides = list(context.sides(self.facts.position))
        self.links: list[Link] = []
        self.result: Result | None = None
        self.is_spoken = False  # the words, not a formula, say what the head is
        self._restart(0)

    def _restart(self, k: int) -> None:
        self.start = self.good = k  # the head, and the last side known to equal it
        self.slip: int | None = None  # the line since which the sides no longer equal the head
        self.unsure = self.modelled = self.anchored = self.loose = False
        self.defined: Definition | None = None

    def _link(self, k: int, finding: Finding) -> Link:
        sides, sign = self.statement.sides, self.statement.signs[k]
        source = f"{latex_of(sides[k])} {sign.text} {latex_of(sides[k + 1])}"
        return Link(sign.file, sign.line, source, finding.verdict, finding.message, finding.expected, finding.cause)

    def skip(self, reason: str) -> None:
        self.links = [
            self._link(k, Finding("unchecked", reason))
            for k, sign in enumerate(self.statement.signs)
            if sign.text in _SIGNS
        ]

    def spoken(self, stage: str, law: Node, sign: Lexeme) -> None:
        """A law that the words call the prior or the posterior."""
        name, left = self.densities.only_parameter(), self.context.last_posterior if stage == "posterior" else None
        if name and left is None:
            left = (
                node_of(name)
                if stage == "prior"
                else Node("list", "", (node_of(name), Node("GIVEN", "|"), Node("PROSE", "data")))
            )
        if left:
            self.statement = replace(
                self.statement, sides=[(Lexeme("PROSE", stage),), self.statement.sides[0]], signs=[sign]
            )
            self.sides = [left, law]
            self.facts.ahead, self.facts.values_ahead, self.facts.conditions_ahead = {}, [], []
            self.run(spoken=True)

    def run(self, spoken: bool = False) -> None:
        statement, facts = self.statement, self.facts
        self.is_spoken |= spoken
        if not spoken and (condition := self.context.condition(facts.position)):
            facts.conditions.append(condition)
            self.densities.note_size(condition)
            return
        if not spoken and (self.context.note_hypothesis() or self.context.is_event()):
            self.links = [self._link(0, Finding("definition", "it states a hypothesis or an event"))]
            return None
        if not statement.sides[0]:
            return self.skip("nothing stands to the left of the sign") if len(statement.signs) == 1 else self._links(1)
        return self._links(0)

    def _links(self, first: int) -> None:
        self._restart(first)
        for k, sign in list(enumerate(self.statement.signs))[first:]:
            right = self.sides[k + 1]
            if sign.text in _SIGNS or sign.text == "\\approx" and isinstance(right, Node) and is_numeric(right):
                if finding := self._finding(k, sign):
                    self.links.append(self.blamed.pop(self.facts.position, None) or self._link(k, finding))
            else:
                self._finish(k)
                self._restart(k + 1)
        self._finish(len(self.sides) - 1)
        left, right = self.sides[-2:]
        unproved = self.links and self.links[-1].verdict == "unchecked" and self.statement.signs[-1].text == "="
        if unproved and isinstance(left, Node) and isinstance(right, Node):
            self.context.equation = Equation(left, right, position=self.facts.position, line=self.links[-1].line)

    def _finish(self, end: int) -> None:
        """Note what the author now believes, and whether the chain's last side is a true result."""
        head, last = self.sides[self.start], self.sides[end]
        if end == self.start:
            return
        if isinstance(head, Node) and isinstance(last, Node):
            formula = next(side for side in self.sides[self.start + 1 : end + 1][::-1] if isinstance(side, Node))
            if self.slip is not None or self.unsure and self.modelled:
                posterior = self.densities.posterior(head, formula, 0)
                line = self.slip or self.statement.signs[end - 1].line
                self.facts.beliefs = [
                    *self.facts.beliefs[-8:],
                    Belief(head, formula, posterior, self.slip is not None, line=line),
                ]
            elif self.defined and not is_numeric(last):
                worked_out = (
                    self.good == end
                    and not self.loose
                    and self.densities.is_explicit(last)
                    and not self.densities.is_explicit(self.sides[self.start + 1])
                )
                self.defined.formula = last if self.defined.derived or worked_out else self.defined.formula
        self.context.last_posterior = head if isinstance(head, Node) and self.densities.is_posterior(head) else None
        if self.modelled:
            self.modeller.note_use()
            sign = self.statement.signs[end - 1]
            shown = "\\propto" if self.loose and sign.text == "=" else sign.text
            source = f"{latex_of(self.statement.sides[self.start])} {shown} {latex_of(self.statement.sides[end])}"
            self.result = Result(
                sign.line, source, "wrong" if self.slip else "holds" if self.good == end else "unchecked"
            )

    def _finding(self, k: int, sign: Lexeme) -> Finding | None:
        left, right = self.sides[k], self.sides[k + 1]
        if sign.text == "\\sim" and k == self.start and isinstance(left, Node):
            return self._distributed(k, left, sign)
        if isinstance(right, Unreadable):
            self._unreadable_definition(k, right)
            return Finding("unchecked", str(right))
        if isinstance(left, Unreadable):
            return self._bridged(k, left)
        if sign.text == "\\sim":
            if not self.densities.is_density(self.sides[self.start]):
                return self._statistic(k, left, right)
            self.sides[k + 1] = right = as_law(right) or right
        if k == self.start and left.kind == "list" and split_given(left)[1] is not None:
            if sign.text == "=" and (is_numeric(right) or variable(right)):
                return None
            self.sides[k] = left = call_node("p", left)
        if (
            sign.text == "="
            and variable(left)
            and variable(left) != variable(right)
            and self.facts.canonical(variable(left) or "") == variable(right)
        ):
            return Finding("definition", "it names the observed value")
        if k == self.start:
            self.densities.take_up_words(left)
            if jeffreys := self.densities.as_jeffreys(left, right):
                self.sides[k] = left = jeffreys
                self.is_spoken = True
        if k == self.start and not self.densities.is_density(left) and (named := self._naming(k, left, right, sign)):
            return named
        if k > self.start and (named := self._naming_the_right(k, left, right, sign)):
            return named
        return self._claimed(k, sign.text if sign.text in ("\\propto", "\\sim", "\\approx") else "=")

    def _unreadable_definition(self, k: int, error: Unreadable) -> None:
        """A name or a density that is defined by something unreadable is unreadable wherever it is used."""
        left, sign = self.sides[k], self.statement.signs[k]
        if k != self.start or not isinstance(left, Node):
            return
        unknown = Node("unknown", f"the formula on line {sign.line}")
        if self.densities.is_density(left):
            self.densities.declare(left, "\\propto", unknown, Finding("unchecked"), sign.line)
        elif (subject := subject_of(left, self.facts.canonical)) and subject[0] not in self.facts.definitions:
            self.facts.definitions[subject[0]] = Definition(
                unknown, subject[1], True, position=self.facts.position, line=sign.line
            )

    def _bridged(self, k: int, error: Unreadable) -> Finding:
        """After a side that cannot be read, the next one can still be compared with the last that could."""
        earlier = next((j for j in range(k - 1, self.start - 1, -1) if isinstance(self.sides[j], Node)), None)
        if earlier is None:
            self._restart(k + 1)
            return Finding("unchecked", str(error))
        return self._claimed(k, "\\propto" if self.loose else self.statement.signs[k].text, earlier)

    def _claim(self, k: int, sign: str, left: int) -> Claim:
        facts, statement = self.facts, self.statement
        sides = [side if isinstance(side, Node) else Node("unknown", "a side") for side in self.sides]
        if sign == "\\sim" and not as_law(sides[k + 1]):
            sign = "\\propto"
        if left < k and any(s.text == "\\propto" for s in statement.signs[left : k + 1]):
            sign = "\\propto"
        claim = Claim(sides[left], sign, sides[k + 1], sides[self.start], statement.sides[k + 1], loose=self.loose)
        claim.earlier = tuple(sides[self.start : left])
        claim.alone = len(statement.signs) == 1
        if statement.implied and claim.alone and not as_call(sides[left]):
            claim.doubts["it may be an equation, not an identity"] = False
        last = k == len(statement.signs) - 1
        if (
            statement.signs[k].note == "set"
            or last
            and prose.EQUATION.search(prose.words_only(facts.cue))
            and sign == "="
            and not is_numeric(sides[left])
        ):
            claim.doubts["the words before it make it an equation or a condition"] = statement.signs[k].note == "set"
        if prose.DENIAL.search(facts.cue + " " + self.context.following[:60]):
            claim.doubts["the words beside it say that it is not exactly true"] = True
        qualifier = prose.QUALIFIER.search(facts.cue) if k == 0 and is_numeric(sides[1]) else None
        if qualifier and not (qualifier["summary"] and is_numeric(sides[0])):
            claim.doubts["the words before it may belong to its left side"] = True
        if sign == "\\propto" and not last and statement.signs[k + 1].text == "\\approx":
            claim.doubts["it may be part of the approximation that follows"] = False
        if k in statement.loose:
            claim.doubts["it is not certain which chain this line continues"] = False
        if (
            not last
            and statement.signs[k + 1].text in ("<", ">", "\\le", "\\ge", "\\in")
            and any(x.kind == "THIN" for x in claim.source)
        ):
            claim.doubts["a condition may have run into the formula; put a comma before it"] = True
        if any(lexeme.text == "lim" for side in statement.sides for lexeme in side):
            claim.doubts["limits are not evaluated"] = True
        if self.is_spoken and left == self.start:
            claim.doubts["it is not certain what the words say this is"] = False
        return claim

    def _claimed(self, k: int, sign: str, left: int | None = None, **changes: object) -> Finding:
        left = k if left is None else left
        head, right, line = self.sides[self.start], self.sides[k + 1], self.statement.signs[k].line
        assert isinstance(right, Node)
        claim = replace(self._claim(k, sign, left), **changes)  # type: ignore[arg-type]
        declarable = isinstance(head, Node) and not self.anchored and self.densities.is_density(head)
        if declarable:
            assert isinstance(head, Node)
            self.densities.prepare(head, right, claim)
        finding = judge(self.facts, claim)
        self.loose |= claim.sign == "\\propto"
        if declarable and self.densities.is_explicit(right):
            assert isinstance(head, Node)
            self.anchored = True
            if finding.verdict != "unchecked" and self.densities.is_stale(head):
                self.densities.declare(
                    head, "\\propto" if self.loose else sign, right, replace(finding, differs=True), line
                )
            elif finding.verdict == "unchecked":
                if declared := self.densities.declare(head, "\\propto" if self.loose else sign, right, finding, line):
                    self.good, self.modelled = k + 1, False
                    self.context.note_forms(right, self.statement.sides[k + 1])
                    return declared
        if finding.modelled and finding.verdict == "holds":
            self.facts.confirmed, self.facts.headings = self.facts.position, 0
        self.modelled |= finding.modelled and not self.densities.is_premise(head)
        if finding.verdict not in ("holds", "follows") and self.good < left:
            again = judge(self.facts, self._claim(k, sign, self.good))
            if again.verdict == "holds":
                self.good, self.slip, self.unsure = k + 1, None, False
                return replace(
                    again, message="verified against an earlier side of the chain, not against the one before it"
                )
        return self._recorded(k, left, finding)

    def _recorded(self, k: int, left: int, finding: Finding) -> Finding:
        line = self.statement.signs[k].line
        if finding.verdict == "holds" and self.slip is not None:
            return Finding("follows", f"right given line {self.slip}, but not by itself")
        if finding.verdict == "holds" and self.good == left:
            self.good = k + 1
        elif finding.verdict in ("wrong", "follows"):
            self.slip = self.slip or (
                line if finding.verdict == "wrong" else next((belief.line for belief in self.facts.beliefs[::-1]), line)
            )
        elif finding.verdict == "unchecked":
            self.unsure |= finding.differs
            side, right = self.sides[left], self.sides[k + 1]
            if (
                isinstance(side, Node)
                and isinstance(right, Node)
                and is_numeric(right)
                and (subject := self.context.value_subject(side))
            ):
                return self._value([subject], right, line)
        if finding.blamed:
            statement = self.context.statements[finding.blamed.position]
            source = f"{latex_of(statement.sides[0])} = {latex_of(statement.sides[1])}"
            message = f"with this, line {line} is false: {finding.message}"
            self.blamed[finding.blamed.position] = Link(
                statement.signs[0].file, finding.blamed.line, source, "wrong", message, finding.expected, finding.cause
            )
            self.slip = finding.blamed.line
            return Finding("follows", f"false only through the slip on line {finding.blamed.line}")
        return finding

    def _value(self, subjects: list[Node | Term], formula: Node, line: int) -> Finding:
        self.facts.values += [Value(subject, formula, position=self.facts.position, line=line) for subject in subjects]
        self.facts.new_numbers = set()
        self.facts.beliefs = [belief for belief in self.facts.beliefs if belief.slip]
        return Finding("definition", "it gives a value")

    def _distributed(self, k: int, left: Node, sign: Lexeme) -> Finding:
        """`left \\sim right`: part of the model, or a claim about a posterior, a predictive or a statistic."""
        right = self.sides[k + 1]
        formula = right if isinstance(right, Node) else Node("unknown", latex_of(self.statement.sides[k + 1]))
        inside = call[1] if (call := as_call(left)) and self.densities.is_density(left) else left
        before, after = split_given(inside)
        inverse, gamma = reciprocal_of(before[0]), as_law(formula)
        if inverse and gamma and inside is left and len(before) == 1 and self.context.family_of(gamma) == "Gamma":
            before, formula = [node_of(inverse)], call_node("InverseGamma", gamma.parts[1].parts[0], kind="WORD")
            inside = inside._replace(parts=(before[0], *inside.parts[1:])) if inside.kind == "list" else before[0]
        targets, given = self.modeller.variables(before), self.modeller.variables(after or [])
        if not targets or self.densities.is_statistic(targets[0][0]):
            return self._statistic(k, left, formula)
        names = [name for name, _ in targets]
        law = as_law(formula, Reading(self.facts, {}).is_observed(names[0]))
        self.sides[k] = call_node("p", inside)
        self.sides[k + 1] = law or right
        self.densities.take_up_words(call_node("p", inside))
        derived = given is None or self.modeller.is_learning(names, [name for name, _ in given])
        if (
            derived
            or self.facts.fixed
            and self.facts.factor(names[0])
            and not self.densities.means_posterior(names, formula)
        ):
            if isinstance(right, Unreadable):
                return Finding("unchecked", str(right))
            return (
                self._claimed(k, "\\sim")
                if law or len(self.statement.sides[k + 1]) > 5
                else Finding("unchecked", f"`{right.plain()}` is not a known family")
            )
        derived = bool(law) and self.densities.is_changed(names[0])
        if derived:
            return self._claimed(k, "\\sim")
        if law and (finding := self._implicit(k, names, [name for name, _ in given or []], law, inside)):
            return finding
        self.modeller.declare_law(inside, formula, sign.note == "iid" or self.densities.says_independent(), sign.line)
        if law:
            self.context.note_forms(law, self.statement.sides[k + 1])
        for name in names if self.is_spoken else ():
            self.facts.factors[name].spoken = True
        self.context.spoken.clear()
        if not law and isinstance(right, Node) and as_call(right):
            self._restart(k + 1)
        self.anchored = bool(law)
        if not law and any(
            f.formula and not isinstance(f.formula, Term) and f.formula.kind == "unknown"
            for f in map(self.facts.factor, names)
            if f
        ):
            return Finding(
                "unchecked",
                str(right)
                if isinstance(right, Unreadable)
                else f"`{latex_of(self.statement.sides[k + 1])[:40]}` is not a known family",
            )
        return Finding("definition", "it states the model")

    def _implicit(self, k: int, names: list[str], given: list[str], law: Node, inside: Node) -> Finding | None:
        """A posterior or a marginal written with no bar."""
        if not given and self.densities.means_posterior(names, law):
            self.sides[k] = call_node("p", inside, Node("GIVEN", "|"), Node("PROSE", "data"))
            return self._claimed(k, "\\sim", doubts={"it is taken to be the posterior": False})
        if self.densities.means_marginal(names, given, law):
            self.sides[k] = call_node("m", inside)
            return self._claimed(
                k,
                "\\sim",
                doubts={} if prose.MARGINAL.search(self.facts.cue) else {"it is taken to be the marginal": True},
            )
        return None

    def _statistic(self, k: int, left: Node, right: Node) -> Finding:
        """The law of a statistic or of a function of the parameter, compared through a test function."""
        law = as_law(right)
        self._restart(k + 1)
        if law is None:
            return Finding("unchecked", f"`{right.plain()[:40]}` is not a known family")
        claim = Claim(Node("tested", "", (left,)), "=", Node("tested law", "", (law,)), t.ONE)
        claim.doubts = self._claim(k, "=", k).doubts | {"the law of a statistic is often only approximate": True}
        finding = judge(self.facts, claim)
        name = variable(left)
        if finding.verdict != "holds" and name and name.startswith("\\bar") and not Reading(self.facts, {}).data():
            self.modeller.declare_law(left, right, False, self.statement.signs[k].line)
            return Finding("definition", "it states the model")
        return finding

    def _naming(self, k: int, left: Node, right: Node, sign: Lexeme) -> Finding | None:
        """`name = ...` and `f(x) = ...`: a value, a definition, or a claim about what the name already means."""
        facts = self.facts
        if finding := self.densities.event(left, right, sign.line):
            return finding
        listed = entries(right.parts[0] if right.kind == "brackets" else right)
        if len(list(with_runs(listed))) < len(listed):
            return Finding("definition", "it names a sample")
        subject = subject_of(left, facts.canonical)
        if (
            subject is None
            and sign.text == "="
            and not is_numeric(right)
            and (solved := self.context.solved(left, right))
        ):
            facts.definitions[solved[0]] = Definition(solved[2], position=facts.position, line=sign.line)
            return Finding("definition", f"it defines {solved[0]}")
        if (
            subject is None
            or sign.text not in ("=", "\\approx", "\\propto", *_DEFINING)
            or sign.text == "\\propto"
            and not subject[1]
        ):
            return None
        key, parameters = subject
        if (
            parameters
            and right.text == "0"
            and (prose.EQUATION.search(facts.cue) or key.partition("/")[0].endswith("'"))
        ):
            return None
        if solution := self._solution(k, key, right) if sign.text == "=" else None:
            self._define(k, key, parameters, right, derived=True, new=solution.verdict == "holds")
            return self._recorded(k, k, solution)
        values = self.context.values(facts.position)
        if (
            not values
            and variable(right)
            and k + 1 < len(self.statement.signs) == 2
            and key in facts.variables
            and key in self.context.seen
            and not parameters
        ):
            last = self.sides[-1]
            if isinstance(last, Node) and all(self.context.in_model(variable(side) or "") for side in (left, right)):
                self._define(k, key, (), last, derived=False, new=True)
                self._restart(k + 1)
                return Finding("definition", f"it defines {key}")
        if values and not is_numeric(right):
            self._value([value.subject for value in values[:1]], values[0].formula, sign.line)  # type: ignore[arg-type]
            self._restart(k + 1)
            if variable(right):
                return Finding("definition", "it gives a value")
            self._restart(k)
        old = facts.definitions.get(key)
        old = old if old and not facts.stale(old) and old.position < facts.position else None
        meaning = self._meaning(left, key, old is not None)
        finding = None
        if sign.text not in _DEFINING and (old or meaning):
            finding = self._restated(k, key, old, meaning, sign.text)
            builtin = (
                meaning is not None and not key.startswith(("\\hat", "\\delta", "d/", "\\text")) and bool(parameters)
            )
            if finding.verdict != "unchecked" and (builtin or old and not old.derived or is_numeric(right)):
                return finding
        if is_numeric(right) and not parameters:
            self._value([self.context.value_subject(left) or t.symbol(key)], right, sign.line)
            self.good, self.unsure, self.modelled = k + 1, False, False
            return (
                finding
                if finding and meaning and not old and key.startswith("\\hat") and finding.modelled
                else Finding("definition", "it gives a value")
            )
        total = key in facts.factors and any(
            (parts := indexed(part)) and facts.canonical(parts[0]) == key for part in right.walk()
        )
        if total:
            facts.factors[key].sample = True
        elif facts.is_random(key) and not reciprocal_of(right):
            if self._is_circular(key, right) and (inverse := judge(facts, self._claim(k, "=", k))).verdict == "holds":
                self.good = k + 1
                return inverse
            self._restart(k + 1)
            return Finding("unchecked", f"`{key}` is a variable, so this is an equation, not an identity")
        if not parameters and self._is_circular(key, right):
            return None
        self._define(
            k, key, parameters, right, derived=bool(meaning), new=finding is None or finding.verdict == "unchecked"
        )
        if finding and (
            finding.verdict != "unchecked" or meaning and finding.modelled and not (finding.differs and old)
        ):
            return finding
        return Finding("definition", f"it defines {key.partition('/')[0]}")

    def _solution(self, k: int, key: str, right: Node) -> Finding | None:
        """`a = ...` just after an equation in a, judged as a root of that equation."""
        equation, facts = self.context.equation, self.facts
        if not equation or facts.position - equation.position > 3 or self.statement.breaks:
            return None
        if not self.statement.implied and not prose.CONSEQUENCE.search(facts.cue):
            return None
        names = {name for side in (equation.left, equation.right) for name in names_in(side)}
        name = key.partition("/")[0]
        plain = letter_of(re.sub(r"\\hat\{(.*?)\}", r"\1", name)) + "^2" * name.endswith("^2")
        unknown = next((option for option in (name, plain) if option.removesuffix("^2") in names), None)
        if unknown is None or unknown in facts.definitions or unknown.removesuffix("^2") in names_in(right):
            return None
        claim = replace(
            self._claim(k, "=", k), left=Node("root", unknown, (equation.left, equation.right, right)), head=t.ONE
        )
        claim.doubts, claim.alone = {f"it may not be meant to solve the equation on line {equation.line}": False}, False
        finding = judge(facts, claim)
        if finding.verdict not in ("holds", "wrong"):
            return None
        self.context.equation = None
        return replace(finding, message=f"as a solution of the equation on line {equation.line}: {finding.message}")

    def _is_circular(self, key: str, right: Node) -> bool:
        names, definitions = set(map(self.facts.canonical, names_in(right))), self.facts.definitions
        for _ in range(5):
            formulas = [
                definitions[name].formula
                for name in sorted(names)
                if name in definitions and not self.facts.stale(definitions[name])
            ]
            names |= {name for formula in formulas if isinstance(formula, Node) for name in names_in(formula)}
        return key.removesuffix("^2") in names

    def _meaning(self, left: Node, key: str, defined: bool) -> Node | None:
        """The side that a conventional name or the words before it stand for."""
        reading = Reading(self.facts, {})
        reading.subject = key
        try:
            term = reading.term(left)
        except Unreadable:
            return None
        if term.has(*t.MODEL_OPS, "sum", "max", "min", "derivative"):
            return left
        words = prose.SUMMARY.search(self.facts.cue)
        return (
            Node("PROSE", words[1])
            if words and not defined and reading.data() and not self.facts.is_random(key)
            else None
        )

    def _restated(self, k: int, key: str, old: Definition | None, meaning: Node | None, sign: str) -> Finding:
        left, cue = self.sides[k], self.facts.cue
        doubts = self._claim(k, sign, k).doubts
        if meaning is not None and meaning is not left:
            self.sides[k] = meaning
            doubts["it is not certain what the words say this is"] = False
        elif old and not meaning:
            again = prose.RESTATEMENT.search(cue) or self.statement.implied or is_numeric(self.sides[k + 1])  # type: ignore[arg-type]
            doubts[f"it may define `{key.partition('/')[0]}` anew"] = (
                old.tentative or not again or bool(prose.NOVELTY.search(cue))
            )
        elif key.startswith("\\bar") or prose.NOVELTY.search(cue[-25:]):
            doubts[f"it may define `{key.partition('/')[0]}`"] = True
        finding = self._claimed(
            k,
            sign,
            subject=key,
            doubts=doubts,
            strict=old is not None and not meaning and not is_numeric(self.sides[k + 1]),
        )  # type: ignore[arg-type]
        self.sides[k] = left
        return finding

    def _define(self, k: int, key: str, parameters: tuple[str, ...], formula: Node, derived: bool, new: bool) -> None:
        facts, name = self.facts, key.partition("/")[0]
        inner = (
            {call[0] for entry in entries((as_call(self.sides[k]) or ("", formula))[1]) if (call := as_call(entry))}
            if parameters
            else set()
        )  # type: ignore[arg-type]
        formula = _without_calls(formula, inner)
        reading = Reading(facts, {})
        is_loss = (
            letter_of(name) in ("L", "\\ell", "l", "W")
            and len(parameters) == 2
            and any(map(reading.is_parameter, parameters))
        )
        if is_loss:
            facts.loss, facts.losses = "", [*facts.losses[-3:], key]
            self.modeller.forget_estimators()
        elif len(parameters) <= 1 and not derived and letter_of(name) in ("g", "h", "\\tau", "\\psi", "\\phi", "\\eta"):
            facts.targets = [*facts.targets[-3:], self.sides[k]]  # type: ignore[list-item]
        in_model = self.context.in_model(name)
        led = prose.WHERE.search(facts.cue) or re.search(r"(?i)\b(let|define|put|write|set)\b", facts.cue)
        tentative = (
            not parameters
            and not derived
            and name in self.context.seen
            and not led
            and (in_model or name in ("a", "d", "x", "y", "c") or self.statement.implied)
        )
        line = self.statement.signs[k].line
        self.defined = facts.definitions[key] = Definition(
            formula, parameters, tentative, self.statement.sides[k + 1], derived, position=facts.position, line=line
        )
        facts.values = (
            [value for value in facts.values if value.subject != t.symbol(key)]
            if not self.context.values(facts.position)
            else facts.values
        )
        self.modeller.invert_precision()
        if new:
            self.good, self.unsure, self.modelled = k + 1, False, False

    def _naming_the_right(self, k: int, left: Node, right: Node, sign: Lexeme) -> Finding | None:
        """`... = w`, where w is new."""
        facts, name = self.facts, variable(right)
        if name is None or sign.text not in ("=", "=:", *_DEFINING):
            return None
        key = facts.canonical(name)
        known = name in self.context.seen or key in facts.definitions or key in facts.ahead or facts.is_random(key)
        if sign.text == "=" and (
            known or any(name in names_in(side) for side in self.sides[: k + 1] if isinstance(side, Node))
        ):
            return None
        facts.definitions[key] = Definition(left, position=facts.position, line=sign.line)
        self.good += self.good == k
        return Finding("definition", f"it defines {name}")


def _without_calls(node: Node, heads: set[str]) -> Node:
    """In L(θ, δ(x)) = (θ - δ(x))², δ(x) is one symbol."""
    if not heads:
        return node
    parts = [_without_calls(part, heads) for part in node.parts]
    if node.kind == "term":
        for k in range(len(parts) - 1, 0, -1):
            if variable(parts[k - 1]) in heads and parts[k].kind == "brackets":
                del parts[k]
    return node._replace(parts=tuple(parts))
