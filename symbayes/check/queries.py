"""Densities, probabilities and moments: of which variables they are, and given what."""

import re
from typing import TYPE_CHECKING

from symbayes.check import terms as t
from symbayes.check.facts import Facts, is_greek
from symbayes.check.laws import support_of
from symbayes.check.names import (
    Run,
    bare,
    entries,
    indexed,
    label_of,
    letter_of,
    names_in,
    split_given,
    variable,
    with_runs,
)
from symbayes.check.operators import script
from symbayes.check.terms import Term
from symbayes.read.latex.syntax import Node, Unreadable

if TYPE_CHECKING:
    from symbayes.check.meaning import Meaning

DENSITY_LETTERS = ("p", "P", "f", "\\pi", "g", "h", "q", "m", "\\xi", "k", "\\nu", "\\Pi", "G")
_DATA = re.compile(r"(?i)\\text\{(?:the )?(?:data|obs\w*|sample)\}|D(?:_\{n\})?|[xy](?:_\{obs\}|\^\{obs\})?")


def is_event(inside: Node, facts: Facts) -> bool:
    """Whether P(...) is about named events, such as A and D^c, and not about the model's variables."""
    names = [facts.canonical(name) for name in names_in(inside)]
    known = any(
        facts.is_random(name) or facts.is_unknown(name) and name not in ("\\cap", "\\cup", "\\neg") for name in names
    )
    return (
        not known
        and not any(part.kind == "relation" for part in inside.walk())
        and not any(re.fullmatch("[xy](_.*)?", name) for name in names)
    )


class Queries:
    def __init__(self, meaning: "Meaning") -> None:
        self.meaning, self.reading, self.facts = meaning, meaning.reading, meaning.facts

    def argument(self, node: Node) -> Term:
        """The argument of a function, which may be a whole sample in bold."""
        return self.meaning.of(bare(node) if variable(node) else node)

    def opaque(self, head: str, inside: Node) -> Term:
        """A density or a moment as an unspecified function of the names in it."""
        names = [
            name
            for name in dict.fromkeys(names_in(inside))
            if name in self.meaning.bound or self.facts.is_unknown(name)
        ]
        return Term(
            "apply",
            tuple(t.symbol(self.facts.canonical(name)) for name in names) or (t.ONE,),
            f"{head}({inside.plain()})",
        )

    def variables_in(self, node: Node) -> list[str]:
        return [name for name in map(self.facts.canonical, names_in(node)) if self.reading.factor(name)]

    def observed(self, name: str, given: bool = True, bold: bool = False) -> Term:
        """A variable by its bare name. That of an observation may mean the whole sample."""
        factor = self.facts.factors.get(name)
        if factor is None or name not in self.reading.data() and not factor.sample:
            return t.item(name)
        if factor.sample and (given or bold) or factor.joint or bold and name in self.facts.samples:
            return t.item(f"{name}[]")
        if factor.sample or name in self.facts.samples:
            return t.item(self.reading.choose(("whole", name), (f"{name}[]", name)))
        return t.item(name)

    def data(self) -> list[Term]:
        """All the observations."""
        names = self.reading.data() or [name for factor in self.facts.posterior for name in factor.given][:1] or ["x"]
        return [self.observed(name) for name in names]

    def items(self, nodes: list[Node], given: bool) -> list[Term]:
        nodes = [part for node in nodes for part in self.components(node)]
        return list(dict.fromkeys(item for entry in with_runs(nodes) for item in self._items(entry, given)))

    def components(self, node: Node) -> list[Node]:
        """μ and σ for the θ of θ = (μ, σ), and otherwise the node itself."""
        definition = self.facts.definitions.get(variable(node) or "")
        formula = definition.formula if definition and not self.facts.stale(definition) else None
        listed = entries(formula.parts[0]) if isinstance(formula, Node) and formula.kind == "brackets" else []
        return listed if len(listed) > 1 and all(map(variable, listed)) else [node]

    def _items(self, entry: Node | Run, given: bool) -> list[Term]:
        facts = self.facts
        if isinstance(entry, Run):
            sample = self.meaning.sample_name(entry.letter)
            if entry.last.kind == "NAME" and entry.last.text != "i":
                facts.sizes.setdefault(sample, entry.last)
            return [self._whole(sample)]
        if entry.kind == "relation":
            if len(entry.parts) != 3 or entry.parts[1].text != "=":
                raise Unreadable("conditioning on an inequality is not checked")
            found = self._items(entry.parts[0], given)
            if (
                facts.canonical(variable(entry.parts[2]) or "").lower()
                == facts.canonical(variable(entry.parts[0]) or "-").lower()
            ):
                return found
            if len(found) != 1 or variable(entry.parts[0]) is None:
                raise Unreadable(f"the condition `{entry.plain()[:30]}` is not understood")
            if found[0].name.endswith("[]") and (given or indexed(entry.parts[0]) or "\\bar" in entry.plain()):
                raise Unreadable(
                    f"conditioning on `{entry.plain()[:30]}` is not checked; state it as a value beforehand"
                )
            return [t.item(found[0].name.removesuffix("[]"), self.meaning.of(entry.parts[2]))]
        name = f"\\text{{{entry.text}}}" if entry.kind == "PROSE" else facts.canonical(variable(entry) or "")
        if entry.plain() == "data":
            name = "D"
        if not name:
            found_names = self.variables_in(entry)
            if given or len(set(found_names)) != 1:
                raise Unreadable(f"it is not clear of which variable `{entry.plain()[:30]}` is a value")
            return [t.item(found_names[0], self.meaning.of(entry))]
        if (parts := indexed(entry)) and parts[1].plain() in ("1n", "1N", "1m"):
            return [self._whole(self.meaning.sample_name(parts[0]))]
        if (
            parts
            and parts[1].text == "n"
            and self.meaning.sample_name(parts[0]) in facts.samples
            and self.reading.choose("x_n", (False, True))
        ):
            return [self._whole(self.meaning.sample_name(parts[0]))]
        if (
            parts
            and not self.reading.factor(name)
            and (element := self.meaning.element(*parts))
            and element.op != "symbol"
        ):
            if element.op == "element":
                return [t.item(f"{element.name}#{parts[1].plain()}", element)]
        elif parts and self.meaning.sample_name(parts[0]) in facts.units:
            return [
                t.item(
                    unit := f"{self.meaning.sample_name(parts[0])}_{{i}}",
                    self.meaning.of(entry) if parts[1].plain() in self.meaning.bound else t.symbol(unit),
                )
            ]
        if name in facts.units and name not in facts.factors:
            return [self._whole(name)]
        if self.reading.factor(name) or facts.is_random(name):
            return [self.observed(name, given, bold=entry.kind == "accent" and entry.text == "\\mathbf")]
        if facts.is_random(f"{name}^2") or facts.is_random(name.removesuffix("^2")):
            if not given:
                raise Unreadable(f"the density of `{name}` needs a change of variable")
            return [t.item(self.reading.base(name.removesuffix("^2")))]
        return self._unknown(entry, name, given)

    def _whole(self, sample: str) -> Term:
        if sample in self.facts.units:
            self.reading.doubt("the other units are taken to say nothing more")
            return t.item(f"{sample}_{{i}}")
        return t.item(f"{sample}[]")

    def _unknown(self, entry: Node, name: str, given: bool) -> list[Term]:
        """A name that has no distribution: the data, a statistic, a known constant or a variable left unspecified."""
        reading = self.reading
        if not self.facts.is_unknown(name) and entry.kind != "PROSE" and name != "D":
            symbols = reading.symbols(self.meaning.of(bare(entry)))
            samples = [symbol for symbol in symbols if symbol.endswith("[]")]
            if samples and not given:
                raise Unreadable(f"the distribution of the statistic `{name}` is not worked out")
            if samples:
                reading.doubt(f"`{name}` is taken to be sufficient")
                return [Term("item", (t.item(sample).args[0], t.symbol(name)), sample) for sample in samples]
        if _DATA.fullmatch(name) and (reading.data() and given or len(name) > 1 or name == "D"):
            if len(name) == 1 and name != "D":
                known = {
                    symbol.removesuffix("[]") for f in self.facts.factors.values() for symbol in reading.symbols_of(f)
                }
                if name.lower() in known:
                    return []
                reading.doubt(f"`{name}` is taken to be the data", hard=True)
            return self.data()
        if given and (label := re.sub("[{}]", "", name)) in self.facts.hypotheses:
            point = self.facts.hypotheses[label]
            reading.doubt(f"the model under `{label}` is taken from the words")
            return [t.item(reading.term(point.subject).name, reading.term(point.formula))] if point else []
        if entry.kind == "PROSE" or re.fullmatch(r"(\\mathcal\{[HM]\}|[HM])(_.*)?", name):
            raise Unreadable(f"`{entry.plain()[:30]}` is not a variable of the model")
        if given and any(self.facts.factors[data].joint for data in reading.data()) and self._is_counts(name):
            return self.data()
        if (
            given
            and reading.data()
            and re.fullmatch(r"(\\tilde\{)?[xyz]([_^}].*)?", name)
            and not any(
                name in reading.symbols_of(f) or f"{name}[]" in reading.symbols_of(f)
                for f in self.facts.factors.values()
            )
        ):
            reading.doubt(f"the distribution of {name} is not stated; add `symbayes: model ...`", hard=True)
        return [t.item(name.lower() if name in "XYZ" else name)]

    def _is_counts(self, name: str) -> bool:
        """Whether the name is the n of a likelihood that is written in n_1, n_2, ..."""
        symbols = {
            symbol for data in self.reading.data() for symbol in self.reading.symbols_of(self.facts.factors[data])
        }
        return f"{name}_{{1}}" in symbols and name not in symbols

    def _is_density(self, name: str, inside: Node) -> bool:
        letter, (before, after) = letter_of(name), split_given(inside)
        if letter not in (*DENSITY_LETTERS, *self.facts.density_names):
            return False
        if letter in ("p", "P", "\\pi") or after is not None:
            return True
        found = [self.reading.factor(name) for node in before for name in self.variables_in(node)]
        if any(factor and factor.head and letter.lower() == letter_of(factor.head).lower() for factor in found):
            return True
        if not found or any(
            f.head == "" and f.formula is not None and name in self.facts.unspecified for f in found if f
        ):
            return letter == "m" or letter == "f" and all(map(variable, before)) and name not in self.facts.unspecified
        return (
            letter == "m"
            or name not in self.facts.unspecified
            and self.reading.choose(("density", name), (letter == "f", letter != "f"))
        )

    def density(self, name: str, scripts: list[Node], inside: Node) -> Term | None:
        """p(x | θ) and its like; None where the head is not a density's."""
        bound = [self.facts.canonical(variable(inside) or "")][0] in self.meaning.bound
        if not self._is_density(name, inside):
            return t.ONE if bound and name in ("\\nu", "\\mu", "\\lambda") else None
        if label_of(name) in ("J", "Jeffreys", "Jeff") and split_given(inside)[1] is None:
            return self.meaning.calls.roles.jeffreys(inside)
        if re.fullmatch(r"\d+|n", label_of(name)) or name.endswith(("^{*}", "'")):
            self.reading.doubt(f"`{name}` may be another density than the model's", hard=True)
        return self.probability(letter_of(name), scripts, inside)

    def probability(self, letter: str, scripts: list[Node], inside: Node) -> Term:
        before, after = split_given(inside)
        if self.reading.opaque:
            return self.opaque(letter, inside)
        if (opaque := f"P({self.facts.canonical(inside.plain())})") in self.facts.events:
            return t.symbol(opaque)
        if letter == "P" and is_event(inside, self.facts):
            return t.symbol(opaque)
        if changed := len(before) == 1 and self._changed(before[0], after or [], letter):
            return changed
        relations = [node for node in before if node.kind == "relation"]
        if any(len(node.parts) > 3 or node.parts[1].text != "=" or not variable(node.parts[0]) for node in relations):
            return self.moment("E", scripts, inside)
        given = self.items(after or [], True) + self._labelled(scripts)
        if len(before) == 1 and before[0].kind == "NUMBER":
            names = [item.name for item in given if item.name not in self.reading.data()]
            if not names or len(self.reading.data()) != 1:
                raise Unreadable("it is not clear of which variable this is the density")
            return self.joint([t.item(self.reading.data()[0], self.meaning.of(before[0]))], given, letter)
        if relations and self._is_statistic(relations[0].parts[0]):
            return self.moment("E", scripts, inside)
        density = self.joint(self.items(before, False), given, letter)
        factor = self.reading.factor(name := density.args[0].args[0].name) or next(
            (f for f in self.facts.posterior if f.variable == name), None
        )
        if (
            relations
            and letter == "P"
            and factor
            and not factor.joint
            and not self.reading.support(self.reading.distribution(factor)).discrete
        ):
            return density if self.reading.choose("P is a density", (True, False)) else t.ZERO
        return density

    def _changed(self, node: Node, after: list[Node], letter: str) -> Term | None:
        """The density of φ = h(θ), by the change of variable."""
        reading, name = self.reading, self.facts.canonical(variable(node) or "")
        if not reading.definition(name):
            return None
        random = [symbol for symbol in reading.symbols(t.symbol(name)) if self.facts.is_random(symbol)]
        if len(random) != 1 or reading.is_observed(random[0]):
            return None
        reading.doubt(f"`{name}` is taken to be monotone in `{random[0]}`")
        slope = Term("derivative", (t.symbol(name), t.symbol(random[0]), t.ONE), random[0])
        density = self.joint([t.item(random[0])], self.items(after, True), letter)
        return Term("changed", (t.div(density, t.call("abs", slope)), t.symbol(name)), random[0])

    def _is_statistic(self, node: Node) -> bool:
        return self.facts.canonical(variable(node) or "") in self.facts.definitions

    def _labelled(self, scripts: list[Node]) -> list[Term]:
        """The parameters in the subscript of P_θ."""
        below = script(scripts, "sub")
        names = [self.facts.canonical(variable(node) or "") for node in entries(below)] if below else []
        return [
            t.item(name)
            for name in names
            if name and name != "\\pi" and self.reading.is_parameter(name) and name not in self.facts.heads
        ]

    def joint(self, targets: list[Term], given: list[Term], letter: str) -> Term:
        """The density of `targets` given `given`. Parameters that it does not mention are integrated out or held."""
        reading = self.reading
        names = [item.name for item in targets]
        given = [item for item in given if item.name not in names]
        if not targets:
            raise Unreadable("it is not clear of which variable this is the density")
        self._complete(names, [item.name for item in given], marginal=letter == "m")
        loose = [name for name in reading.ancestors([item.name for item in targets + given]) if name not in names]
        loose = [name for name in loose if all(name != item.name for item in given)]
        learns = any(reading.is_observed(item.name) for item in given)
        if loose and letter != "m" and (not learns or not all(map(reading.is_observed, names))):
            held = letter == "L" or not learns and (bool(given) or letter == "f")
            if letter == "L" or reading.choose(("held", *names), (held, not held)):
                given = given + [t.item(name) for name in loose]
        return Term("density", (t.listed(*targets), t.listed(*given)), "likelihood" * (letter == "L"))

    def _complete(self, targets: list[str], given: list[str], marginal: bool) -> None:
        """Invent whatever the model lacks for this question."""
        reading, facts = self.reading, self.facts
        if reading.stated(targets, given):
            return
        unknown = [name for name in targets if not reading.factor(name)]
        parameters = [name for name in targets if not reading.is_observed(name)]
        for name in unknown:
            base = facts.sample_of(name)
            reading.invent(base, tuple(reading.parameters or ["\\theta"]) if reading.is_observed(name) else ())
        for name in given:
            if not reading.factor(name) and re.fullmatch(r"(?i)[xyzd](\[\]|#.*)?", name) and not reading.data():
                reading.invent(facts.sample_of(name), tuple(reading.parameters or parameters or ["\\theta"]))
        observed = [name for name in targets + given if reading.factor(name) and reading.is_observed(name)]
        parents = [s for name in observed for s in reading.symbols_of(reading.factor(name)) if self.facts.is_unknown(s)]
        learns = any(name in observed for name in given)
        if parameters and learns and not set(reading.ancestors(observed)) & set(parameters):
            raise Unreadable(f"the data's distribution does not involve `{parameters[0]}`; add `symbayes: model ...`")
        foreign = [
            name
            for name in given
            if facts.is_unknown(name)
            and all(name not in reading.symbols_of(reading.factor(n)) for n in reading.ancestors(observed))
        ]
        if not parameters and foreign and len(foreign) == len(given):
            reading.doubt(
                f"the data's distribution does not involve `{foreign[0]}`; add `symbayes: model ...`", hard=True
            )
        if not parameters and parents and not any(map(reading.factor, parents)) and not set(parents) & set(given):
            if marginal or learns or unknown or reading.choose("unknown prior", (False, True)):
                for name in [name for name in parents if name in reading.parameters] or parents[:1]:
                    reading.invent(name)

    def moment(self, kind: str, scripts: list[Node], inside: Node) -> Term:
        before, after = split_given(inside)
        if self.reading.opaque:
            return self.opaque(kind + "".join(node.parts[-1].plain() for node in scripts), inside)
        below = script(scripts, "sub") or next((s for s in [script(scripts, "sup")] if s and s.kind != "NUMBER"), None)
        if below is not None and (
            labelled := split_given(below)[1]
            or split_given(
                below.parts[-1].parts[0] if below.kind == "term" and below.parts[-1].kind == "brackets" else below
            )[1]
        ):
            after, below = (after or []) + labelled, None
        parts = [self._body(node) for node in before]
        given = self.items(after or [], True)
        if kind == "Cov" and len(parts) == 2:
            term = t.add(
                self.expect(t.mul(*parts), given, below), t.neg(t.mul(*(self.expect(p, given, below) for p in parts)))
            )
        elif len(parts) == 1 or all(node.kind == "relation" for node in before):
            term = self.expect(t.mul(*parts), given, below, "expect" if kind == "E" else "variance")
        else:
            raise Unreadable("the moments of a vector are not checked")
        term = t.call("sqrt", term) if kind == "SD" else term
        above = script(scripts, "sup")
        return t.power(term, self.meaning.of(above)) if above and above.kind == "NUMBER" else term

    def tested(self, node: Node) -> Term:
        """The mean of a smooth test function: of a statistic, or under the law that it is said to have."""

        def test(value: Term) -> Term:
            return t.div(t.ONE, t.add(t.number(3), t.power(t.add(value, t.neg(t.ONE)), t.TWO)))

        if node.kind == "tested":
            before, after = split_given(node.parts[0])
            return self.expect(test(self.meaning.of(before[0])), self.items(after or [], True))
        law = self.reading.term(node.parts[0], t.symbol(t.OWN))
        if law.op != "law":
            raise Unreadable("the law of a statistic is compared only with a named family")
        low, high, discrete = support_of(law)[:3]
        return Term("sum" if discrete else "integral", (t.mul(law, test(t.symbol(t.OWN))), low, high), t.OWN)

    def _body(self, node: Node) -> Term:
        """In P(X <= x) the capital is random and the small letter is a number."""
        names = set(names_in(node))
        small = {
            name.lower()
            for name in names
            if name != name.lower() and name.lower() in names and name in self.facts.lowered
        }
        outer, self.meaning.outer = self.meaning.outer, self.meaning.outer | small
        try:
            return self.meaning.of(node)
        finally:
            self.meaning.outer = outer

    def expect(self, body: Term, given: list[Term], below: Node | None = None, op: str = "expect") -> Term:
        reading = self.reading
        body = _singled(body)
        held = [item.name for item in given]
        symbols = [name for name in reading.symbols(body) if name not in held]
        over = [name for name in symbols if reading.factor(name) or self.facts.is_random(name)]
        if not any(map(reading.is_observed, over)) and not reading.data() and not given:
            over += [name for name in symbols if re.fullmatch(r"(?i)[xy](\[\]|#.*)?", name)]
        label = [self.facts.canonical(variable(node) or "") for node in entries(below)] if below else []
        if not over:
            over = [name for name in symbols if name in reading.parameters or name == "\\theta"]
            if not over and (over := [name for name in symbols if reading.is_parameter(name)][:1]):
                reading.doubt("it is not clear what is random in the expectation", hard=True)
        if not over:
            if held and not symbols or not body.has("symbol", "element") or set(held) & set(reading.symbols(body)):
                return body if op == "expect" else t.ZERO
            raise Unreadable("nothing in the expectation has a known distribution; add `symbayes: model ...`")
        data = [name for name in over if reading.is_observed(name)]
        if data and len(data) < len(over) and reading.choose(("numbers", *data), (bool(given), not given)):
            over, data = [name for name in over if name not in data], []
        if data and (statistics := [item for item in given if len(item.args) > 1]):
            if len(over) > 1 or "#" not in over[0] or len(statistics) > 1 or op != "expect":
                raise Unreadable("given a statistic, only the mean of a function of one observation is checked")
            reading.doubts.pop(f"`{statistics[0].args[1].name}` is taken to be sufficient", None)
            return Term("given total", (body, statistics[0].args[1]), over[0])
        if data and not any(map(reading.is_observed, held)):
            self._complete(data, held, marginal=False)
            parents = [name for name in reading.ancestors(data) if name not in data + held]
            labelled = any(
                name in parents or reading.is_parameter(name) and name not in self.facts.heads for name in label
            )
            options = (False, True) if label and not labelled or len(label) > 1 else (True, False)
            if parents and reading.choose(("held", *label), options):
                given, over = given + [t.item(name) for name in parents], data
            elif not parents:
                over = data
        elif not data and not given and (reading.data() or self.facts.posterior):
            prior = re.search(r"(?i)prior", self.facts.cue) and not re.search(r"(?i)posterior", self.facts.cue)
            if not prior and reading.choose("posterior meant", (False, True)):
                given = self.data()
        self._complete(over, [item.name for item in given], marginal=False)
        if not data and given:
            nuisance = [
                name
                for name in reading.ancestors([item.name for item in given])
                if name not in over + [item.name for item in given]
            ]
            if nuisance and reading.choose(("held", *over), (False, True)):
                given = given + [t.item(name) for name in nuisance]
        return Term(op, (body, t.listed(*given), t.listed(*map(t.item, over))))


def _singled(body: Term) -> Term:
    """X_1 and X_i outside a sum are single observations."""
    if any(term.op in ("sum", "prod", "max", "min") for term in body.walk()):
        return body
    return body.replace(lambda term: t.symbol(f"{term.name}#{term.args[0].name}") if term.op == "element" else None)
