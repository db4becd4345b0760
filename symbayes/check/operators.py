"""Sums, products, integrals and derivatives: which variable they bind, and how far they reach."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from symbayes.check import terms as t
from symbayes.check.names import INDICES, Run, bare, entries, indexed, names_in, spell, variable
from symbayes.check.terms import Term
from symbayes.read.latex.syntax import Node, Unreadable

if TYPE_CHECKING:
    from symbayes.check.meaning import Meaning

_D = ("d", "\\partial")
_OPS = {"\\sum": "sum", "\\prod": "prod"}


def peel(node: Node) -> tuple[Node, list[Node]]:
    """What stands under the scripts and marks, and those from the inside out."""
    scripts: list[Node] = []
    while node.kind in ("sub", "sup", "mark"):
        scripts.insert(0, node)
        node = node.parts[0]
    return node, scripts


def script(scripts: list[Node], kind: str) -> Node | None:
    return next((node.parts[1] for node in scripts if node.kind == kind), None)


def _items(node: Node) -> list[Node]:
    return list(node.parts) if node.kind == "term" else [node]


def _term(items: list[Node]) -> Node:
    return items[0] if len(items) == 1 else Node("term", "", tuple(items))


def _mentions(node: Node, index: str) -> bool:
    """Whether the index occurs free in the node."""
    for item in _items(node):
        core, scripts = peel(item)
        if core.kind == "BIG" and core.text != "\\int" and _index_of(scripts) in (index, None):
            return False
        if item.kind == "NAME" and item.text == index or any(_mentions(part, index) for part in item.parts):
            return True
    return False


def _index_of(scripts: list[Node]) -> str | None:
    below = script(scripts, "sub")
    return None if below is None else variable(below.parts[0] if below.kind == "relation" else below)


class Operators:
    def __init__(self, meaning: "Meaning") -> None:
        self.meaning, self.reading, self.facts = meaning, meaning.reading, meaning.facts

    def inside(self, name: str, read: Callable[[], Term]) -> Term:
        self.meaning.bound.append(name)
        try:
            return read()
        finally:
            self.meaning.bound.pop()

    def prefix(self, items: list[Node], k: int) -> tuple[Term, int] | None:
        """The operator at `items[k]` applied to what follows, if there is one."""
        core, scripts = peel(items[k])
        if core.kind == "BIG":
            return self._integral(items, k) if core.text == "\\int" else self.big(_OPS[core.text], items, k)
        derivative = None if scripts else self._derivative(core)
        if derivative and not derivative[1]:
            end = len(items)
            if k + 2 < end and items[k + 1].kind == "brackets":
                end = self.reading.choose(("derivative", *items[k:]), (k + 2, end))
            return self._differentiated(self.meaning.product(items[k + 1 : end]), derivative[0]), end
        if k + 3 < len(items) and core.text in _D and (cut := self._slashed(items, k)):
            return self.fraction(
                Node("fraction", "\\frac", (_term(items[k:cut]), _term(items[cut + 1 : cut + 3])))
            ), cut + 3
        return None

    @staticmethod
    def _slashed(items: list[Node], k: int) -> int | None:
        """Where the slash of dy/dx is."""
        return next(
            (j for j in range(k + 2, len(items) - 2) if items[j].kind == "SLASH" and items[j + 1].text in _D), None
        )

    def big(self, op: str, items: list[Node], k: int) -> tuple[Term, int]:
        scripts, rest = peel(items[k])[1], items[k + 1 :]
        below, above = script(scripts, "sub"), script(scripts, "sup")
        index = _index_of(scripts) or next((i for i in (*INDICES, "k") if _mentions(_term(rest), i)), "i")
        end = self._reach(op, rest, index)
        name = self.facts.canonical(index)
        body = self.inside(name, lambda: self.meaning.product(rest[:end]))
        if index in INDICES and above is None and not body.has("element") and t.symbol(index) not in body.walk():
            body = self._by_element(body, index)
        samples = [part.name for part in body.walk() if part.op == "element" and t.symbol(name) in part.walk()]
        low = high = t.NATURAL
        if below is not None and (below.kind == "relation" or _index_of(scripts) is None):
            if below.kind == "relation" and (len(below.parts) > 3 or below.parts[1].text not in ("=", "\\ge")):
                raise Unreadable(f"the range `{below.plain()[:30]}` is not understood")
            low, high = self.meaning.of(below.parts[2] if below.kind == "relation" else below), t.INFINITY
        if above is not None:
            high = self.meaning.of(above)
            for sample in (
                samples
                if high.op == "symbol" and low in (t.ONE, t.NATURAL) and high.name not in self.meaning.bound
                else ()
            ):
                self.facts.sizes.setdefault(sample, high)
        elif samples:
            high = Term("size", (), samples[0])
        elif index in INDICES and low == t.NATURAL:
            high = Term("size", (), "")
        if low == t.NATURAL and high != t.NATURAL:
            low = t.ONE
        return Term(op, (body, low, high), name), k + 1 + end

    def _reach(self, op: str, rest: list[Node], index: str) -> int:
        """How many of the following items the operator covers."""
        stop = len(rest)
        for j, item in enumerate(rest):
            core, scripts = peel(item)
            if j and core.kind == "BIG" and core.text != "\\int" and _index_of(scripts) in (index, None):
                stop = j
                break
        while stop and (
            rest[stop - 1].kind in ("TIMES", "SLASH") or stop < len(rest) and rest[stop - 1].kind == "WORD"
        ):
            stop -= 1
        last = max((j + 1 for j in range(stop) if _mentions(rest[j], index)), default=stop)
        if op == "sum":
            return stop
        constant = not any(_mentions(item, index) for item in rest[:stop])
        gap = next((j for j in range(1 if constant else last, stop) if rest[j].kind == "TIMES"), stop)
        grouped = rest and rest[0].kind in ("brackets", "braces") and last == 1
        options = [last, gap, stop] if grouped or op != "prod" else [gap, last, stop]
        options += [min(1 + (rest[0].kind == "WORD"), stop)] if constant and rest else []
        return self.reading.choose((op, *rest), list(dict.fromkeys(options)))

    def _by_element(self, body: Term, index: str) -> Term:
        """In `\\sum x`, x runs over its sample."""

        def element(term: Term) -> Term | None:
            name = self.meaning.sample_name(term.name) if term.op == "symbol" else ""
            if name in self.facts.samples or name in ("x", "y"):
                return Term("element", (t.symbol(index),), name)
            return term if term.op == "sum" else None

        return body.replace(element)

    def with_sums_extended(self, signed: list[tuple[bool, Node]]) -> list[tuple[bool, Node]]:
        """A sum typed without brackets takes in the later terms that still use its index."""
        for k, (minus, node) in enumerate(signed[:-1]):
            items = _items(node)
            if (
                len(items) > 1
                and self._derivative(items[0])
                and items[1].kind != "brackets"
                and self.reading.choose(("reach", node), (False, True))
            ):
                tail = [part for m, n in signed[k + 1 :] for part in (Node("SIGN", "-" if m else "+"), n)]
                return [
                    *signed[:k],
                    (minus, _term([items[0], Node("braces", "", (Node("sum", "", (_term(items[1:]), *tail)),))])),
                ]
            j = next((j for j, item in enumerate(items) if peel(item)[0].text == "\\sum"), None)
            if j is None or j + 1 == len(items):
                continue
            index = _index_of(peel(items[j])[1]) or "i"
            last = max((m for m in range(k + 1, len(signed)) if _mentions(signed[m][1], index)), default=k)
            if index in self.meaning.bound:
                continue
            if last > k and last + 1 < len(signed):
                last = self.reading.choose(("terms", node), (last, len(signed) - 1))
            elif k == 0 and j == 0 and any(item.text in ("log", "ln") for item in items):
                last = self.reading.choose(("terms", node), (last, len(signed) - 1))
            if last > k:
                flip = minus and self.reading.choose(("signs", node), (False, True))
                tail = [
                    part for m, n in signed[k + 1 : last + 1] for part in (Node("SIGN", "-" if m != flip else "+"), n)
                ]
                body = Node("braces", "", (Node("sum", "", (_term(items[j + 1 :]), *tail)),))
                return [
                    *signed[:k],
                    (minus, _term([*items[: j + 1], body])),
                    *self.with_sums_extended(signed[last + 1 :]),
                ]
        return signed

    def over(self, run: Run, op: str) -> Term:
        sample = self.meaning.sample_name(run.letter)
        if run.last.kind == "NAME":
            self.facts.sizes.setdefault(sample, run.last)
        return Term(op, (Term("element", (t.symbol("i"),), sample), t.ONE, self.meaning.of(run.last)), "i")

    def mean(self, node: Node) -> Term:
        if name := spell(node):
            body = Term("element", (t.symbol("i"),), self.meaning.sample_name(name))
        else:
            body = self._by_element(self.inside("i", lambda: self.meaning.of(node)), "i")
        size = Term("size", (), next((part.name for part in body.walk() if part.op == "element"), ""))
        return t.div(Term("sum", (body, t.ONE, size), "i"), size)

    def dotted(self, op: str, parts: list[Node]) -> Term:
        """x_1 + ... + x_n, and the same product."""
        dots = next(k for k, part in enumerate(parts) if part.kind == "DOTS")
        last = _term(parts[dots + 1 :])
        label = next((found[1] for node in last.walk() if (found := indexed(node))), None)

        def relabelled(node: Node, new: Node) -> Node:
            if node.kind == "sub" and node.parts[1] == label:
                return node._replace(parts=(node.parts[0], new))
            return node._replace(parts=tuple(relabelled(part, new) for part in node.parts))

        width = len(parts) - dots - 1
        first = next(
            (k for k in range(dots) if label and _term(parts[k : k + width]) == relabelled(last, Node("NUMBER", "1"))),
            0,
        )
        if first:
            before = (
                self.meaning.product(parts[:first]) if op == "prod" else t.add(*map(self.meaning.of, parts[:first]))
            )
            return (t.mul if op == "prod" else t.add)(before, self.dotted(op, parts[first:]))
        written = [_term(parts[k : k + width]) for k in range(0, dots, width or 1)]
        if (
            label is None
            or written != [relabelled(last, Node("NUMBER", str(k + 1))) for k in range(len(written))]
            or not dots
        ):
            raise Unreadable("the dots are understood only in x_1 + ... + x_n and in the same product")
        body = self.inside("i", lambda: self.meaning.of(relabelled(last, Node("NAME", "i"))))
        return Term(op, (body, t.ONE, self.meaning.of(label)), "i")

    def _integral(self, items: list[Node], k: int) -> tuple[Term, int]:
        scripts, rest = peel(items[k])[1], _with_measures(items[k + 1 :])
        marks = [j for j, item in enumerate(rest) if item.kind == "DIFFERENTIAL"]
        spare = marks[: max(len(marks) - 1 - sum(peel(item)[0].text == "\\int" for item in rest), 0)]
        if (
            spare
            and any(item.kind == "brackets" for item in (rest[j - 1] for j in spare))
            and rest[spare[-1] - 1] not in items
        ):
            rest = [item for j, item in enumerate(rest) if j not in spare]
        nested = 0
        for j, item in enumerate(rest):
            nested += peel(item)[0].text == "\\int"
            if item.kind == "DIFFERENTIAL":
                if not nested:
                    break
                nested -= 1
        else:
            raise Unreadable("the integral has no differential")
        if sum(part.kind == "DIFFERENTIAL" for part in rest) > 1 + sum(peel(part)[0].text == "\\int" for part in rest):
            raise Unreadable("the integral has more differentials than signs")
        name = self.facts.canonical(item.text)
        body = self.inside(name, lambda: self.meaning.product(rest[:j] or [Node("NUMBER", "1")]))
        below, above = script(scripts, "sub"), script(scripts, "sup")
        if below is not None and above is not None:
            limits = self.meaning.of(below), self.meaning.of(above)
        elif (
            below is None
            or spell(below)
            and spell(below) not in ("A", "B", "C")
            or below.plain().startswith("\\mathbb")
        ):
            limits = t.NATURAL, t.NATURAL
        else:
            raise Unreadable(f"the region `{below.plain()[:30]}` is not understood")
        integral = Term("integral", (body, *limits), name)
        return (
            t.mul(integral, self.meaning.product([Node("NUMBER", "1"), *rest[j + 1 :]])) if rest[j + 1 :] else integral
        ), len(items)

    def between_limits(self, inner: Node, low: Node, high: Node) -> Term:
        """[F]_a^b, in the variable of the integral before it."""
        earlier = [part.name for term in self.reading.terms for part in term.walk() if part.op == "integral"]
        if low.kind == "relation":
            earlier, low, high = (
                [variable(low.parts[0]) or ""],
                low.parts[2],
                high.parts[2] if high.kind == "relation" else high,
            )
        limits = set(names_in(low)) | set(names_in(high))
        names = earlier or [name for name in dict.fromkeys(names_in(inner)) if name not in limits and name != "e"][:4]
        if not names:
            raise Unreadable("the variable of the limits is not clear")
        name = self.facts.canonical(self.reading.choose("limits", names))
        body = self.inside(name, lambda: self.meaning.of(inner))
        if len(names) > 1:
            self.reading.doubt("the variable of the limits is a guess")
        return t.add(
            Term("at", (body, self.meaning.of(high)), name), t.neg(Term("at", (body, self.meaning.of(low)), name))
        )

    def fraction(self, node: Node) -> Term:
        if derivative := self._derivative(node):
            return self._differentiated(self.meaning.product(derivative[1]), derivative[0])
        top, bottom = map(self.meaning.of, node.parts)
        return t.div(top, bottom) if node.text == "\\frac" else t.call("binomial", top, bottom)

    def _derivative(self, node: Node) -> tuple[list[str], list[Node]] | None:
        """The variables of d^2 y/dx^2, one for each order, and the items of y."""
        if node.kind != "fraction" or node.text != "\\frac":
            return None
        top, bottom = map(_items, node.parts)
        core, scripts = peel(top[0])
        if core.text not in _D or len(bottom) % 2 or any(peel(d)[0].text not in _D for d in bottom[::2]):
            return None
        if any(peel(d)[1] for d in bottom[::2]):
            raise Unreadable("the order of the derivative is not clear")
        order = (script(scripts, "sup") or Node("NUMBER", "1")).plain()
        names = [variable(part) for part in bottom[1::2]]
        if order != "1" and len(names) == 1:
            base = bottom[1].parts[0] if bottom[1].kind == "sup" else bottom[1]
            names = [variable(base)] * (int(order) if order in "23" else 0)
        if not names or None in names:
            raise Unreadable("the derivative is not understood")
        return [self.facts.canonical(name or "") for name in names], top[1:]

    def _differentiated(self, body: Term, names: list[str]) -> Term:
        for count in (1, 2, 3) if body.op == "symbol" and not self.reading.definition(body.name) else ():
            if (function := self.reading.definition(f"{body.name}/{count}")) and names[0] in function.parameters:
                body = Term("apply", tuple(map(t.symbol, function.parameters)), body.name)
        for name in dict.fromkeys(names):
            if body.op == "symbol" and body.name != name and not self.reading.definition(body.name):
                if names == [name] and body.name in self.reading.symbols(t.symbol(name)):
                    return t.div(t.ONE, Term("derivative", (t.symbol(name), body, t.ONE), body.name))
                raise Unreadable(f"`{body.name}` is not known as a function of `{name}`")
            if name.endswith("_{i}") or self.reading.definition(name):
                self.reading.doubt(f"it is not clear what is held fixed as `{name}` varies", hard=True)
            body = Term("derivative", (body, t.symbol(name), t.number(names.count(name))), name)
        return body


def without_measures(node: Node) -> Node:
    """Outside an integral, π(dθ) is read as the density π(θ)."""
    if node.kind == "term" and any(peel(part)[0].text == "\\int" for part in node.parts):
        return node
    if node.kind == "brackets":
        inside = node.parts[0]
        parts = [
            p.parts[1]
            if len(p.parts) == 2
            and p.kind == "term"
            and p.parts[0].text == "d"
            and variable(p.parts[1]) in ("x", "y", "\\theta")
            else p
            for p in (inside.parts if inside.kind == "list" else [inside])
        ]
        node = node._replace(parts=(inside._replace(parts=tuple(parts)) if inside.kind == "list" else parts[0],))
    return node._replace(parts=tuple(map(without_measures, node.parts)))


def _with_measures(items: list[Node]) -> list[Node]:
    """The items with each differential as one node. π(dθ), dΠ(θ) and dθ/θ become a density and then dθ."""
    result: list[Node] = []
    k = 0
    while k < len(items):
        item, ahead = items[k], items[k + 1 : k + 3]
        inner = _items(entries(item.parts[0])[0]) if item.kind in ("brackets", "fraction") else []
        if item == Node("NAME", "d") and ahead and (name := variable(ahead[0])):
            if len(ahead) == 2 and ahead[1].kind == "brackets" and (inside := variable(entries(ahead[1].parts[0])[0])):
                result += [*ahead, Node("DIFFERENTIAL", inside)]
                k += 1
            else:
                result.append(Node("DIFFERENTIAL", name))
            k += 1
        elif len(inner) == 2 and inner[0] == Node("NAME", "d") and (name := variable(inner[1])):
            if item.kind == "fraction":
                result.append(item._replace(parts=(Node("NUMBER", "1"), item.parts[1])))
            else:
                content = bare(item.parts[0])
                content = content._replace(parts=(inner[1], *content.parts[1:])) if content.kind == "list" else inner[1]
                result.append(item._replace(parts=(content,)))
            result.append(Node("DIFFERENTIAL", name))
        else:
            result.append(item)
        k += 1
    return result
