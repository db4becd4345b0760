"""Tell a call from a product, and find what is called: a function, an indicator, a named law or a probability."""

import re
from typing import TYPE_CHECKING

from symbayes.check import terms as t
from symbayes.check.laws import law
from symbayes.check.names import (
    INDICES,
    as_call,
    bare,
    entries,
    label_of,
    letter_of,
    names_in,
    spell,
    split_given,
    variable,
)
from symbayes.check.operators import peel, script
from symbayes.check.queries import Queries
from symbayes.check.roles import Roles
from symbayes.check.terms import Term
from symbayes.model.distributions import FAMILIES
from symbayes.read.latex import words
from symbayes.read.latex.syntax import Node, Unreadable

if TYPE_CHECKING:
    from symbayes.check.meaning import Meaning

_LETTER_FAMILIES = {
    "N": "Normal",
    "U": "Uniform",
    "\\Gamma": "Gamma",
    "G": "Gamma",
    "\\beta": "Beta",
    "LN": "LogNormal",
}
_LETTER_FUNCTIONS = {
    ("\\Gamma", 1): "gamma", ("B", 2): "beta", ("\\Phi", 1): "Phi", ("\\psi", 1): "psi", ("\\Psi", 1): "psi",
    ("\\phi", 1): "phi", ("\\varphi", 1): "phi", ("\\zeta", 1): "zeta",
}  # fmt: skip
_MOMENTS = {"E": "E", "V": "Var", "Var": "Var", "SD": "SD", "Cov": "Cov", "mean": "E"}


def family_of(head: Node, count: int, declaring: bool = False) -> str | None:
    """The family that a head names when it has `count` arguments. After a \\sim more spellings are safe."""
    core, scripts = peel(bare(head))
    text = core.text
    if core.kind in ("WORD", "PROSE"):
        return "Exponential" if declaring and text == "exp" else words.family_named(text)
    if text == "\\chi" and script(scripts, "sup"):
        return "ChiSquared"
    if text == "t" and count + bool(scripts) == 3:
        return "StudentT"
    if declaring and text == "B":
        return "Bernoulli" if count == 1 else None
    if declaring and count == 1 and text in ("P", "E") and not scripts:
        return "Poisson" if text == "P" else "Exponential"
    return (
        _LETTER_FAMILIES.get(text)
        if count >= 2 and not scripts and (declaring or text not in ("G", "\\beta"))
        else None
    )


def is_law(node: Node) -> bool:
    """Whether the node is one named law and nothing else."""
    node = bare(node)
    alone = node.kind == "term" and len(node.parts) == 2 and node.parts[1].kind == "brackets"
    return alone and family_of(node.parts[0], len(entries(node.parts[1].parts[0]))) is not None


class Calls:
    def __init__(self, meaning: "Meaning") -> None:
        self.meaning, self.reading, self.facts = meaning, meaning.reading, meaning.facts
        self.queries = Queries(meaning)
        self.roles = Roles(meaning, self.queries)

    def word(self, text: str) -> Term:
        if words.OPERATORS.get(text) == "const" or text.lower().startswith("const"):
            return t.symbol("const")
        return self.roles.phrase(text) or t.symbol(f"\\text{{{text}}}")

    def call(self, items: list[Node], k: int) -> tuple[Term, int] | None:
        """The call that starts at `items[k]`, if one does, and where the next factor starts."""
        head = items[k]
        core, scripts = peel(bare(head))
        following, marks = peel(items[k + 1]) if k + 1 < len(items) else (Node(""), [])
        inside = (
            following.parts[0]
            if following.kind == "brackets" and following.text[0] in "([" or following.text == "\\{\\}"
            else None
        )
        word = words.FUNCTIONS.get(core.text) or words.OPERATORS.get(core.text, "") if core.kind == "WORD" else ""
        if core.text == "Exp" and inside and (len(items) > 2 or inside.plain().startswith("-")):
            word = "exp"
        if (
            word == "det"
            and (call := as_call(inside or Node("term", "", tuple(items[k + 1 : k + 3]))))
            and letter_of(call[0]) == "I"
        ):
            return self.roles.determinant(call[1]), k + (2 if inside else 3)
        if word in words.FUNCTIONS.values():
            return self._function(word, items, k, inside)
        if word in ("max", "min", "inf", "sup", "argmax", "argmin"):
            return self._extreme(word, items, k, inside)
        if (indicator := self._indicator(core, scripts, inside)) is not None:
            term, used = indicator
            return (self._marked(term, marks), k + 2) if used else (term, k + 1)
        moment = _MOMENTS.get(
            word or (core.text if core.kind == "NAME" and core.text in "EV" and self._is_free(head) else "")
        )
        if (
            moment
            and inside is None
            and k + 1 < len(items)
            and items[k + 1].kind not in ("TIMES", "SLASH")
            and core.text != "V"
        ):
            end = next((j for j in range(k + 1, len(items)) if items[j].kind in ("SLASH", "TIMES")), len(items))
            return self.queries.moment(moment, scripts, Node("term", "", tuple(items[k + 1 : end]))), end
        if inside is None:
            if core.text == "\\chi" and (df := script(scripts, "sub")) and self.meaning.at:
                return self.law("ChiSquared", Node("list", "", (df,))), k + 1
            return None
        if core.text == "V" and inside.kind == "sum":
            return None
        if moment:
            term = self.queries.moment(moment, scripts, inside)
            if marks and marks[0].kind == "sup" and moment == "E" and split_given(inside)[1] is None:
                squared = Node("sup", "^", (following, marks[0].parts[1]))
                if self.reading.choose(("power of", items[k + 1]), [following.text == "()", following.text != "()"]):
                    return self.queries.moment(moment, scripts, squared), k + 2
            return self._marked(term, marks), k + 2
        found = self._named(head, inside, following.text, alone=len(items) == 2)
        return (self._marked(found, marks), k + 2) if found else None

    def _marked(self, term: Term, marks: list[Node]) -> Term:
        for mark in marks:
            term = self.meaning.postfix(term, mark)
        return term

    def _is_free(self, head: Node) -> bool:
        name = spell(head) or ""
        return (
            not re.fullmatch(r"[ij\d]", label_of(name))
            and name not in self.facts.definitions
            and name not in self.facts.ahead
        )

    def _function(self, name: str, items: list[Node], k: int, inside: Node | None) -> tuple[Term, int]:
        scripts = peel(items[k])[1]
        marks = peel(items[k + 1])[1] if inside else []
        end = k + 2
        if inside and (not marks or self.reading.choose(("outside", *items[k:end]), (name == "exp", name != "exp"))):
            argument = self.meaning.of(inside)
        else:
            marks = []
            argument, end = self.meaning.factor(items, k + 1)
            if (
                name == "log"
                and end == k + 2
                and items[k + 1].kind == "sup"
                and items[k + 1].parts[1].text == "2"
                and not inside
            ):
                if self.reading.choose(("squared", items[k + 1]), (False, True)):
                    return t.power(t.call(name, self.meaning.of(items[k + 1].parts[0])), t.TWO), end
            stop = end
            while (
                stop < len(items) and items[stop].kind != "TIMES" and peel(items[stop])[0].kind not in ("WORD", "BIG")
            ):
                stop += 1
            stop -= items[stop - 1].kind == "SLASH"
            if stop > end and not inside and self.reading.choose(("argument", *items[k:stop]), (True, False)):
                argument, end = self.meaning.product(items[k + 1 : stop]), stop
        term = t.call(name, argument)
        if base := script(scripts, "sub"):
            term = t.div(term, t.call("log", self.meaning.of(base)))
        if exponent := script(scripts, "sup"):
            if exponent.plain() == "-1":
                raise Unreadable(f"the inverse of `{name}` is not understood")
            term = t.power(term, self.meaning.of(exponent))
        return self._marked(term, marks), end

    def _extreme(self, word: str, items: list[Node], k: int, inside: Node | None) -> tuple[Term, int]:
        op = "max" if word in ("max", "sup", "argmax") else "min"
        below = script(peel(items[k])[1], "sub")
        over = below and variable(below.parts[0] if below.kind == "relation" else below)
        if over and over not in INDICES or word.startswith("arg"):
            if not over:
                raise Unreadable(f"`{word}` does not say over what")
            body = self.meaning.operators.inside(over, lambda: self.meaning.product(items[k + 1 :]))
            best = Term("argmin", (t.neg(body) if op == "max" else body,), over)
            return best if word.startswith("arg") else Term("at", (body, best), over), len(items)
        if inside:
            arguments, marks, end = self.meaning.arguments(inside, op), peel(items[k + 1])[1], k + 2
        else:
            (argument, end), marks = self.meaning.factor(items, k + 1), []
            arguments = [argument]
        return self._marked(t.call(op, *(self._over_sample(op, a, len(arguments) == 1) for a in arguments)), marks), end

    def _over_sample(self, op: str, argument: Term, alone: bool) -> Term:
        if alone and argument.op == "symbol":
            argument = Term("element", (t.symbol("i"),), self.meaning.sample_name(argument.name))
        for part in argument.walk() if not argument.has(*t.BINDERS) else ():
            if part.op == "element" and (index := part.args[0].name) in INDICES and index not in self.meaning.bound:
                return Term(op, (argument, t.ONE, Term("size", (), part.name)), index)
        return argument

    def _indicator(self, core: Node, scripts: list[Node], inside: Node | None) -> tuple[Term, bool] | None:
        """The indicator that a head starts, and whether it takes in the bracket that follows."""
        if core.text not in ("indicator", "I", "1", "\\chi"):
            return None
        below = script(scripts, "sub")
        stated = below.parts[0] if below and below.kind == "brackets" else below
        if stated and entries(stated)[0].kind == "relation":
            return self.meaning.of(stated), inside is not None and variable(inside) is not None
        if below and below.kind == "brackets" and inside:
            return self.meaning.member(self.meaning.of(inside), below), True
        if inside and any(entry.kind == "relation" for entry in entries(inside)):
            return self.meaning.of(inside), True
        if core.text == "indicator":
            raise Unreadable("the indicator's condition is not understood")
        return None

    def law(self, family: str, inside: Node, settled: bool = True) -> Term:
        """A named law, at the point written before a bar, or else at the variable of the statement."""
        before, after = split_given(inside)
        count = len(FAMILIES[family].parameters)
        if after is None and len(before) == count + 1:
            before, after = before[:1], before[1:]
        at = self.meaning.of(before[0]) if after and len(before) == 1 else self.meaning.at
        nodes, form = after or before, self.reading.form(family, settled)
        for node in nodes:
            keyword = node.parts[0].plain().lower() if node.kind == "relation" else ""
            form = (
                {"rate": "rate", "scale": "scale", "sd": "sd", "var": "variance", "precision": "precision"}.get(
                    keyword, form
                )
                if form
                else None
            )
        arguments = tuple(self.meaning.of(node.parts[-1] if node.kind == "relation" else node) for node in nodes)
        if len(arguments) != count:
            raise Unreadable(f"{family} takes {count} argument(s) here, not {len(arguments)}")
        if at is None:
            raise Unreadable(f"it is not clear of which variable {family}(...) is the density")
        if any(at == part for argument in arguments for part in argument.walk()):
            raise Unreadable(f"{family}(...) stands for the density of another variable")
        return law(family, arguments, form, at)

    def _named(self, head: Node, inside: Node, brackets: str, alone: bool) -> Term | None:
        core, scripts = peel(bare(head))
        arguments, name = entries(inside), spell(head)
        listed = len(arguments) > 1
        defined = name is not None and self._defined(name, len(arguments))
        if not defined and (family := family_of(head, len(arguments))):
            if df := script(scripts, "sub") if family == "StudentT" else None:
                inside = Node("list", "", (df, Node("COMMA", ","), *inside.parts))
            if family == "Beta" and len(arguments) == 2 and not (alone and self.meaning.at):
                if self.meaning.at is None or self.reading.choose(("beta", inside), (True, False)):
                    return t.call("beta", *map(self.meaning.of, arguments))
            if family == "Gamma" and len(arguments) == 1:
                return t.call("gamma", self.meaning.of(inside))
            return self.law(family, inside, settled=not core.text.startswith("d"))
        if not defined and (special := self._special(core, scripts, arguments, alone)):
            return special
        if core.kind == "WORD" and words.OPERATORS.get(core.text) == "P":
            return self.queries.probability("P", scripts, inside)
        if core.kind in ("WORD", "PROSE"):
            found = self.roles.function(words.OPERATORS.get(core.text, core.text), inside)
            if found is None and not self._defined(core.text, len(arguments)):
                raise Unreadable(f"`{core.text}` is not understood")
            return found or Term("apply", tuple(map(self.meaning.of, arguments)), core.text)
        if name is None:
            if (
                head.kind == "sup"
                and spell(head.parts[0]) in self.facts.functions
                and head.parts[1].plain() != "-1"
                and (listed or variable(inside))
            ):
                found = self._named(head.parts[0], inside, brackets, alone)
                return found and self.meaning.postfix(found, head)
            return None
        plain = name.rstrip("'")
        if plain != name and not defined and not listed and (plain in self.facts.functions or variable(inside)):
            return self._derivative(plain, inside, len(name) - len(plain))
        if listed or inside.kind == "relation" or self._is_call(name, inside, brackets, defined):
            return self.applied(name, scripts, inside)
        return None

    def _special(self, core: Node, scripts: list[Node], arguments: list[Node], alone: bool) -> Term | None:
        name, marks = (
            _LETTER_FUNCTIONS.get((core.text, len(arguments))),
            "".join(s.text for s in scripts if s.kind == "mark"),
        )
        above, below = script(scripts, "sup"), script(scripts, "sub")
        if core.text == "I" and below and len(arguments) == 2:
            return t.call("betainc_regularized", *map(self.meaning.of, arguments), t.ZERO, self.meaning.of(below))
        if core.text == "K" and below and below.plain() not in "0123" and len(arguments) == 1:
            return t.call("besselk", self.meaning.of(below), self.meaning.of(arguments[0]))
        if (core.text, len(arguments)) == ("\\gamma", 2):
            return t.call("lowergamma", *map(self.meaning.of, arguments))
        if name is None or core.text in self.facts.variables and name not in ("gamma", "beta"):
            return None
        terms = list(map(self.meaning.of, arguments))
        if name == "psi" and (marks or below):
            return t.call("polygamma", self.meaning.of(below) if below else t.number(len(marks)), *terms)
        if name == "Phi" and above and above.plain() == "-1":
            return t.call("PhiInverse", *terms)
        if name == "gamma" and marks == "'":
            return t.mul(t.call("gamma", *terms), t.call("psi", *terms))
        if below or marks:
            raise Unreadable(f"the label on `{core.text}` is not understood")
        if name == "beta" and alone and self.meaning.at and self.reading.choose("B is a law", (False, True)):
            return law("Beta", tuple(terms), None, self.meaning.at)
        if name == "phi":
            self.reading.doubt("φ may not be the normal density")
        return t.power(t.call(name, *terms), self.meaning.of(above)) if above else t.call(name, *terms)

    def _defined(self, name: str, count: int) -> bool:
        return f"{name}/{count}" in self.facts.definitions or f"{name}/{count}" in self.facts.ahead

    def _is_call(self, name: str, inside: Node, brackets: str, defined: bool) -> bool:
        """Nobody brackets one symbol to multiply by it, and a known function takes any argument."""
        scalar = self.facts.canonical(name) in self.facts.variables or name in self.facts.definitions
        known = defined or name in self.facts.functions
        if variable(inside) is not None:
            return not scalar or letter_of(name) in ("p", "\\pi", "f", "m", "g", "\\delta", "L") or defined
        if known and scalar:
            return self.reading.choose(("call", name, inside), (False, True))
        if known and name in ("p", "\\pi") and inside.kind == "sum":
            return False
        return known or not scalar and letter_of(name) in ("f", "g", "h") and brackets == "()"

    def _derivative(self, name: str, inside: Node, order: int) -> Term:
        own = variable(inside) or next((v for v in self.meaning.calls.queries.variables_in(inside)), "@z")
        body = self.applied(name, [], inside if variable(inside) else Node("NAME", own))
        return Term("derivative", (body, self.meaning.of(inside), t.number(order)), self.facts.canonical(own))

    def applied(self, name: str, scripts: list[Node], inside: Node) -> Term:
        """A call of the document's own function, of a conventional one, or of one left unspecified."""
        arguments = entries(inside)
        key = f"{name}/{len(arguments)}"
        conditional = split_given(inside)[1] is not None
        if name.startswith("L") and conditional and self._defined(name, 2) and key in self.facts.losses:
            key = ""
        restated = self.reading.subject == key
        if not restated and (definition := self.reading.definition(key)):
            used = (
                set(map(self.facts.canonical, names_in(definition.formula)))
                if isinstance(definition.formula, Node)
                else None
            )
            for parameter, argument in zip(definition.parameters, arguments) if used is not None else ():
                if "_" in parameter and parameter not in used and parameter != variable(argument):
                    self.reading.doubt(f"`{parameter}` may be a label of `{name}`, not its argument", hard=True)
            return self._application(name, arguments)
        general = next(
            (
                k
                for k in self.facts.definitions
                if re.fullmatch(rf"{re.escape(letter_of(name))}_\{{[jkr]\}}/{len(arguments)}", k)
            ),
            None,
        )
        if general and general != key and label_of(name).isdigit() and self.reading.definition(general):
            application = self._application(general.partition("/")[0], arguments)
            return Term("at", (application, t.number(label_of(name))), label_of(general.partition("/")[0]))
        if restated and self._defined(name, len(arguments)) and self.reading.choose("as defined", (False, True)):
            if self.reading.definition(key):
                return self._application(name, arguments)
        if self.reading.opaque and (conditional or letter_of(name) in ("p", "P", "\\pi", "m", "L", "I", "R")):
            return self.queries.opaque(name, inside)
        found = self.roles.function(name, inside) or self.queries.density(name, scripts, inside)
        if found:
            return found
        if conditional and any(sign.kind == "GIVEN" for sign in inside.parts) and not self.reading.definition(key):
            raise Unreadable(f"`{name}(...)` is not known as a density or a likelihood")
        return self._application(name, arguments)

    def without_arguments(self, name: str) -> Term | None:
        """The ℓ of dℓ/dθ and the f of log f."""
        facts, reading = self.facts, self.reading
        if (
            name not in ("L", "\\ell", "l", "f")
            or reading.opaque
            or name in facts.definitions
            or name in facts.ahead
            or facts.is_random(name)
        ):
            return None
        if reading.subject == name and "likelihood" not in facts.cue.lower():
            return None
        if (
            any(isinstance(f.formula, Node) and name in names_in(f.formula) for f in facts.factors.values())
            or name in facts.declared
        ):
            return None
        for key in (f"{name}/1", f"{name}/2"):
            if key not in facts.losses and (definition := reading.definition(key)):
                return Term("apply", tuple(map(t.symbol, definition.parameters)), name)
        data = reading.data()
        if not data or name == "f" and facts.factors[data[0]].head != "f" and "f" not in facts.functions:
            return None
        likelihood = self.queries.joint(
            [t.item(data[0])] if name == "f" else self.queries.data(), [t.item(self.roles.parameter())], "L"
        )
        return t.call("log", likelihood) if name in ("\\ell", "l") else likelihood

    def _application(self, name: str, arguments: list[Node]) -> Term:
        return Term("apply", tuple(self.queries.argument(argument) for argument in arguments), name)
