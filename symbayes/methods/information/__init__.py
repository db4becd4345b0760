"""Fisher information: the variance of the score, which is also the mean curvature of the log density."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import sympy as sp

from symbayes.algebra.case import Stuck
from symbayes.algebra.evaluate import NoValue
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import SampleSum, indicator
from symbayes.algebra.polynomials import factored, vanishes
from symbayes.algebra.symbols import free_name, ordered
from symbayes.algebra.tidy import shortest, size, tidy
from symbayes.calculus.endpoints import Divergent
from symbayes.calculus.integrate import points, require_convergence
from symbayes.calculus.kernel import linear_parts
from symbayes.derivation.display import Name, Random, Shown, call, value
from symbayes.derivation.quantities import ObservationExpect
from symbayes.derivation.steps import Chain, Verified, chain, listed, text
from symbayes.methods.information import means
from symbayes.methods.information.pivots import pivot
from symbayes.methods.information.regularity import Row, irregular, require_regular, rows_of
from symbayes.methods.numbers import closed_value, values_for
from symbayes.methods.posterior import behaviour
from symbayes.methods.statistics import new_definitions, total
from symbayes.methods.work import Answer, Work
from symbayes.model.model import Numbers, Sample
from symbayes.verify import Inconclusive, Oracle

Matrix = sp.ImmutableMatrix


@dataclass(frozen=True)
class Page:
    """The notation for one row's information. `arguments` is what stands inside I(...)."""

    work: Work
    row: Row
    arguments: tuple[sp.Basic, ...]
    head: str
    boxed: bool

    def matrix(self, entry: Callable[[int, int], sp.Expr]) -> Matrix:
        d = len(self.row.parameters)
        upper = {(i, j): entry(i, j) for i in range(d) for j in range(i, d)}
        return Matrix(d, d, lambda i, j: upper[min(i, j), max(i, j)])

    def derivative(self, *thetas: sp.Symbol, random: bool = False) -> sp.Expr:
        x = self.row.x
        density = call("p" if "f" in self.work.taken else "f", Random(x) if random else x, given=self.arguments)
        template = r"\frac{\partial}{\partial #2}" if len(thetas) == 1 else r"\frac{\partial^2}{\partial #2^2}"
        look = Name(template + r"\log #1", density, thetas[0])
        return Shown(look, sp.Derivative(sp.log(self.row.sample.density), *thetas))

    def definition(self) -> Matrix:
        slopes = [self.derivative(theta).args[1] for theta in self.row.parameters]
        return self.matrix(lambda i, j: ObservationExpect(slopes[i] * slopes[j], self.row.x))

    def state_scores(self, scores: list[sp.Expr], lead: str) -> None:
        lines = [chain(self.derivative(theta), "=", s) for theta, s in zip(self.row.parameters, scores)]
        self.work.say(lead + (" the score is" if len(lines) == 1 else " the scores are"), show=lines)

    def state(
        self, lead: str, *parts: object, found: Matrix, curvature: bool = False, verified: Verified | None = None
    ) -> None:
        """I = its definition = what was found."""
        theta, sides = self.row.parameters[0], []
        if len(found) == 1:
            slope = self.derivative(*[theta] * (1 + curvature), random=True).args[0]
            form = r"-E\left\{#1\right\}" if curvature else r"E\left[\left\{#1\right\}^2\right]"
            sides = [":=", Shown(Name(form, slope), self.definition()[0])]
        look = call(self.head, *self.arguments)
        left = look if sides else Shown(look, _upper(self.definition()))
        line = chain(left, *sides, "=", laid_out(found), boxed=self.boxed)
        self.work.say(lead, *parts, show=line, verified=verified)


def _upper(matrix: Matrix) -> sp.Tuple:
    return sp.Tuple(*(matrix[i, j] for i in range(matrix.rows) for j in range(i, matrix.cols)))


def laid_out(matrix: Matrix) -> sp.Expr:
    """A symmetric matrix as a side of a chain."""
    return matrix[0] if len(matrix) == 1 else Shown(matrix, _upper(matrix))


def arguments_of(work: Work) -> tuple[sp.Basic, ...]:
    """The parameter, or a name for the vector of parameters."""
    several = len(work.model.parameters) > 1 and "theta" not in work.taken
    return (Name(r"\theta"),) if several else work.model.parameters


def fisher_information(work: Work) -> Answer:
    several = len(work.model.samples) > 1
    found, head = whole_information(work, boxed=True) if several else (row_information(work, boxed=True)[0], "I")
    work.provided()
    written = work.written_out(found)
    is_open = written.has(sp.Integral, sp.Sum)
    look = call(head, *arguments_of(work))
    if len(found) == 1:
        number = _number(work, written[0]) if is_open else None
        return Answer(found[0], look, value=number, implicit=is_open)
    numbers = [[_number(work, entry) for entry in row] for row in written.tolist()]
    return Answer(found, value=None if any(None in row for row in numbers) else numbers, implicit=is_open)


def _number(work: Work, entry: sp.Expr) -> float | None:
    """The number of a formula that may hold an integral, or None while something is missing."""
    values = values_for(work, entry)
    with suppress(NoValue, Inconclusive):
        if not entry.has(sp.Integral, sp.Sum):
            return closed_value(entry, values)
        if not work.model.functions and entry.free_symbols <= values.keys():
            at = {symbol: values[symbol] for symbol in entry.free_symbols}
            return Oracle(replace(work.model, samples=()), Numbers()).value(entry, at)
    return None


def row_information(work: Work, boxed: bool = False) -> list[Matrix]:
    """Derive and write down the information in one observation of each sample."""
    rows, arguments, found = rows_of(work), arguments_of(work), []
    for row in rows:
        require_regular(work, row)
    if arguments != work.model.parameters:
        work.say("Write {}.", chain(arguments[0], ":=", call("", *work.model.parameters)))
    for row in rows:
        page = Page(work, row, arguments, "I" if len(rows) == 1 else f"I_{len(found) + 1}", boxed)
        try:
            found.append(_first_that_works(page))
        except Divergent as divergence:
            when = work.new_conditions()
            lead = text("When {}, the", when) if when else text("The")
            reason = text("{} squared score has an infinite mean: {}", lead, behaviour(divergence))
            irregular(work, reason, "the Fisher information is infinite")
    return found


def whole_information(work: Work, boxed: bool = False) -> tuple[Matrix, str]:
    """The information in all the data, and its letter. That of one observation stands in for a multiple of it."""
    samples, each = work.model.samples, row_information(work)
    if len(samples) == 1 and samples[0].size is None:
        return each[0], "I"
    whole = sp.zeros(each[0].rows)
    for sample, one in zip(samples, each):
        whole += one.applyfunc(lambda entry, sample=sample: _summed(work, sample, entry))
    whole = Matrix(whole).applyfunc(work.neat)
    head = f"I_{samples[0].size}" if len(samples) == 1 and len(samples[0].size.name) == 1 else r"I_{\mathrm{all}}"
    raw = [m.applyfunc(SampleSum) if s.size and m.has(*s.covariates) else s.count * m for s, m in zip(samples, each)]
    left = Shown(call(head, *arguments_of(work)), laid_out(Matrix(sum(raw[1:], raw[0]))))
    multiple = len(samples) == 1 and not each[0].has(*samples[0].covariates)
    if not multiple or len(whole) == 1:
        line = Chain((left, laid_out(whole)), ("=",), boxed)
        work.say("Information adds over independent observations, so the data hold", show=line, minor=multiple)
    if definitions := new_definitions(work):
        work.say("where", show=definitions)
    return (each[0], "I") if multiple else (whole, head)


def _summed(work: Work, sample: Sample, entry: sp.Expr) -> sp.Expr:
    if sample.size is None or not entry.has(*sample.covariates):
        return sample.count * entry
    parts = linear_parts(entry, sample.covariates, work.facts.given(*work.model.space))
    if any(basis.has(*work.model.parameters) for basis in parts):
        return SampleSum(entry)
    return sp.Add(*(c * total(work, sample, basis) for basis, c in parts.items()))


def _first_that_works(page: Page) -> Matrix:
    work, row = page.work, page.row
    scores = [means.score(row.sample.density, theta, row) for theta in row.parameters]
    for method in (_by_statistics, _by_pivot, _by_curvature, _by_squares):
        with work.attempt():
            if method is not _by_pivot:
                work.closed_forms()
            return method(page, scores)
    density = row.sample.density
    for integrand, on in product([s**2 * density for s in scores], () if work.model.functions else row.intervals):
        with suppress(Stuck), work.case.trial():
            require_convergence(integrand, row.x, on, row.case)
    slopes = [tidy(s * density, row.inside.facts) for s in scores]
    found = page.matrix(
        lambda i, j: means.left_open(
            shortest(scores[i] * scores[j] * density, slopes[i] * slopes[j] / density), row.x, row.intervals
        )
    )
    page.state_scores(scores, "Differentiating the log density,")
    page.state("No closed form was found for the information, which is", found=found)
    return found


def _curvatures(page: Page, scores: list[sp.Expr]) -> Matrix:
    if not means.is_smooth(page.row):
        raise Stuck("the log density has a kink")
    return page.matrix(lambda i, j: means.termwise(scores[i].diff(page.row.parameters[j]), page.row))


def _state_curvature(page: Page, scores: list[sp.Expr], curvatures: Matrix) -> None:
    theta = page.row.parameters[0]
    if len(scores) == 1:
        lines = [
            chain(page.derivative(theta), "=", scores[0]),
            chain(page.derivative(theta, theta), "=", curvatures[0]),
        ]
        page.work.say("The log density has the derivatives", show=lines)
    else:
        page.state_scores(scores, "Differentiating the log density,")


def _by_statistics(page: Page, scores: list[sp.Expr]) -> Matrix:
    """In an exponential family the curvature is linear in statistics, so their means are all that it takes."""
    work, row = page.work, page.row
    curvatures = _curvatures(page, scores)
    parts = {entry: means.parts_in_x(entry, row) for entry in curvatures}
    bases = list(dict.fromkeys(basis for entry in curvatures for basis in parts[entry] if basis != 1))
    if any(basis.has(*row.parameters) for basis in bases):
        raise Stuck("this is no exponential family")
    known = means.means_from_scores(scores, row) if bases else {}
    why = "The score has mean zero, so" if all(basis in known for basis in bases) else "Now"
    try:
        known = {b: known[b] if b in known else tidy(means.mean(b, row), row.case.facts) for b in bases}
    except Divergent:
        raise Stuck("a summand diverges") from None
    found = curvatures.applyfunc(
        lambda entry: _neat(-sp.Add(*(c * known.get(basis, 1) for basis, c in parts[entry].items())), row)
    )
    _state_curvature(page, scores, curvatures)
    facts = [chain(Shown(call("E", Random(b)), ObservationExpect(b, row.x)), "=", m) for b, m in known.items()]
    lead = text(why + " {}. The", listed(facts)) if facts else text("The")
    words = (
        "information in one observation is"
        if len(found) == 1
        else "information matrix, minus the mean of the second derivatives, is"
    )
    page.state("{} " + words, lead, found=found, curvature=True, verified="theorem" if work.model.functions else None)
    return found


def _neat(entry: sp.Expr, row: Row) -> sp.Expr:
    """One fraction, unless that is much longer than the sum. Cases that agree are joined."""
    facts, switches = row.case.facts, ordered(entry.atoms(indicator))
    if any(switch.has(*row.parameters) for switch in switches):
        entry = entry.replace(sp.log, lambda argument: _split_log(argument, row))
        entry, *others = (entry.xreplace({s: sp.S(int(s == on)) for s in switches}) for on in switches)
        if not others or not all(vanishes(tidy(entry - other, facts)) for other in others):
            raise Stuck("the formula has cases")
    plain = tidy(entry, facts)
    whole = tidy(factored(plain), facts) if plain.is_Add else plain
    return whole if size(whole) <= 1.3 * size(plain) else plain


def _split_log(argument: sp.Expr, row: Row) -> sp.Expr:
    return sp.Add(*(c * b for b, c in linear_parts(sp.log(factored(argument)), row.parameters, row.case.facts).items()))


def _by_curvature(page: Page, scores: list[sp.Expr]) -> Matrix:
    curvatures = _curvatures(page, scores)
    if page.work.model.functions or all(points(page.row.x, on) is not None for on in page.row.intervals):
        raise Stuck("the squares of the scores are simpler")
    try:
        found = page.matrix(lambda i, j: _neat(-means.mean(curvatures[i, j], page.row), page.row))
    except Divergent:
        raise Stuck("the curvature has no mean") from None
    _state_curvature(page, scores, curvatures)
    page.state("The information in one observation is minus the mean curvature,", found=found, curvature=True)
    return found


def _by_squares(page: Page, scores: list[sp.Expr]) -> Matrix:
    row = page.row
    if page.work.model.functions:
        raise Stuck("the density is not specified")
    found = page.matrix(lambda i, j: _neat(means.by_pieces(row.parameters[i], row.parameters[j], row), row))
    if not row.sample.density.has(sp.Piecewise):
        page.state_scores(scores, "Differentiating the log density,")
    how = "Summing" if row.x.is_integer else "Integrating"
    page.state(how + " over the sample space, the information in one observation is", found=found)
    return found


def _by_pivot(page: Page, scores: list[sp.Expr]) -> Matrix:
    """Where z has a law free of a parameter, that parameter comes out of the integrals."""
    work, row = page.work, page.row
    if (change := pivot(row, free_name("zuvw", work.taken))) is None:
        raise Stuck("no change of variable removes a parameter")
    z, facts = change.z, change.case.facts
    split = [_separated(change.score(theta), z, facts) for theta in row.parameters]
    constants: list[Chain] = []

    def entry(i: int, j: int) -> sp.Expr:
        if 0 in (scores[i], scores[j]):
            return sp.S.Zero
        integrand, factor = split[i][1] * split[j][1] * change.density, split[i][0] * split[j][0]
        with suppress(Stuck), work.case.trial():
            work.closed_forms()
            return _neat(factor * means.symmetric_integral(integrand, z, change.on, row.case), row)
        with suppress(Stuck), work.case.trial():
            if i == j and not work.model.functions:
                require_convergence(integrand, z, change.on, row.case)
        integral = means.left_open(integrand, z, [change.on])
        if integral.has(*row.parameters, *row.sample.covariates):
            return factor * integral
        names = ["c", "C", "K"] if len(scores) == 1 else [f"{c}_{i + 1}{j + 1}" for c in "cCK"]
        name = work.abbreviate(integral, names, **({"positive": True} if i == j else {}))
        constants.append(chain(name, ":=", integral))
        return tidy(factor * name, facts)

    gone = [theta for theta in row.parameters if row.sample.density.has(theta) and not change.density.has(theta)]
    work.say(
        "The variable {} has the density {}, which is free of {}.",
        chain(z, ":=", change.forward),
        change.density,
        listed(gone),
    )
    found = page.matrix(entry)
    work.taken.add(z.name)
    page.state_scores([Shown(a * s, (a * s).subs(z, value(change.forward))) for a, s in split], "In this variable")
    page.state("Integrating over {}, the information in one observation is", z, found=found)
    if constants:
        work.say("where", show=constants)
    return found


def _separated(e: sp.Expr, z: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """(a, s) with e = a * s and a free of z, where s holds as few other symbols as can be."""
    splits = [form.as_independent(z, as_Add=False) for form in (e, factored(e), factored(sp.expand_log(e)))]
    outer, inner = min(splits, key=lambda pair: len(pair[1].free_symbols))
    return outer, tidy(inner, facts)
