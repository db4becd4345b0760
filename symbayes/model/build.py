"""From what a user writes to a `Model`: who lives where, and with which sign."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import product

import sympy as sp

from symbayes.algebra.evaluate import truth
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Aggregate, SampleMean, SampleSum, indicator
from symbayes.algebra.symbols import conjuncts, exact, is_inequality, margin, ordered, relation, restate, symbols_in
from symbayes.derivation.display import value
from symbayes.derivation.steps import Code
from symbayes.errors import InputError
from symbayes.model.distributions import Law, PointMass
from symbayes.model.model import Component, Data, Model, Numbers, Prior, Sample
from symbayes.model.statistics import valuation

_SIGNS = {"positive": ">", "nonnegative": ">=", "negative": "<", "nonpositive": "<="}


@dataclass(frozen=True)
class SampleSpec:
    likelihood: sp.Expr
    observation: sp.Symbol
    iid: sp.Symbol | None = None
    covariates: tuple[sp.Symbol, ...] = ()
    proportional: bool = False
    data: Data | None = None
    code: Code | None = None


def build_model(
    *,
    parameters: Sequence[sp.Symbol],
    samples: Sequence[SampleSpec] = (),
    prior: str | Sequence[sp.Expr] | None = None,
    posterior: sp.Expr | None = None,
    assume: Sequence[sp.Basic] = (),
    integers: Sequence[sp.Symbol] = (),
    functions: Sequence[str] = (),
    lets: Mapping[sp.Symbol, sp.Expr] | None = None,
    values: Mapping[str, sp.Expr] | None = None,
    title: str = "",
    prior_code: Code | None = None,
    symbols: Sequence[str] = (),
) -> Model:
    """Symbols are matched by name. `symbols` lists names in the order in which the user first wrote them."""
    if (posterior is None) == (not samples) or (posterior is not None and prior is not None):
        raise InputError("give either a likelihood (with a prior where one is needed) or a posterior")
    entries = (posterior,) if posterior is not None else () if prior is None or isinstance(prior, str) else tuple(prior)
    lets = dict(lets or {})
    columns = [s for spec in samples for s in (spec.observation, *spec.covariates)]
    sizes = [spec.iid for spec in samples if spec.iid is not None]
    _check_roles(parameters, samples, list(lets))
    written = [*(spec.likelihood for spec in samples), *entries, *assume, *lets, *lets.values()]
    theirs = [*parameters, *columns, *sizes, *(s for e in written for s in _in_written_order(e)), *integers]
    whole = {s.name for s in theirs if s.is_integer} | {s.name for s in (*integers, *sizes)}
    laws = [(spec.likelihood, spec.observation) for spec in samples]
    laws += list(zip(entries, parameters)) if len(entries) == len(parameters) else []
    for entry, variable in laws:
        named = value(entry).atoms(Law)
        whole |= {part.name for law in named for part in law.whole() if part.is_Symbol}
        whole |= {variable.name} if named and all(law.family.discrete for law in named) else set()

    names = sorted(dict.fromkeys(s.name for s in theirs), key=lambda n: [*symbols, n].index(n))
    plain = {name: sp.Symbol(name, real=True, **({"integer": True} if name in whole else {})) for name in names}
    stated = [relation(plain[s.name], sign, 0) for s in theirs for sign in _sign_of(s)]
    stated += [relation(plain[size.name], ">=", 1) for size in sizes]

    def assemble(table: Mapping[str, sp.Symbol], signs: Sequence[sp.Basic]) -> Model:
        def own(e: sp.Basic) -> sp.Basic:
            return restate(exact(e) if e.has(sp.Float) else e, {s: table[s.name] for s in symbols_in(e)})

        definitions = _written_out({own(name): value(own(meaning)) for name, meaning in lets.items()})
        short = {name: meaning for name, meaning in definitions.items() if not meaning.has(Aggregate)}
        thetas = tuple(map(own, parameters))

        def adopt(e: sp.Basic) -> sp.Basic:
            return restate(own(e), short)

        drawn = [_sample(spec, adopt) for spec in samples]
        conditions = [adopt(c) for c in conjuncts(*_flattened(assume), *signs)]
        kind = "posterior" if posterior is not None else prior if isinstance(prior, str) else "given"
        measure = None if prior is None and posterior is None else _prior(kind, tuple(map(adopt, entries)), thetas)
        return _place(
            Model(thetas, tuple(drawn), measure and replace(measure, code=prior_code), (), (), table, definitions),
            conditions,
        )

    draft = assemble(plain, stated)
    facts = Facts().given(*draft.known, *draft.space, *(c for sample in draft.samples for c in sample.support))
    signed = {name: _signed(symbol, facts) for name, symbol in plain.items()}
    model = _restated(draft, {plain[name]: symbol for name, symbol in signed.items()})
    numbers = Numbers({name: exact(v) for name, v in (values or {}).items()}, tuple(spec.data for spec in samples))
    model = _with_default_statistics(replace(model, functions=tuple(functions), numbers=numbers, title=title))
    check_numbers(model)
    return model


def _flattened(conditions: Sequence[sp.Basic]) -> Iterator[sp.Basic]:
    for condition in conditions:
        yield from _flattened(condition) if isinstance(condition, sp.Tuple | tuple) else [sp.S(condition)]


def _in_written_order(expression: sp.Basic | tuple[sp.Basic, ...]) -> list[sp.Symbol]:
    parts = sp.Tuple(*expression) if isinstance(expression, tuple) else sp.S(expression)
    free = parts.free_symbols
    laws = [s for law in sp.preorder_traversal(parts) if isinstance(law, Law) for p in law.args for s in symbols_in(p)]
    return [s for s in (*laws, *symbols_in(parts)) if s in free]


def _sign_of(symbol: sp.Symbol) -> list[str]:
    signs = [sign for word, sign in _SIGNS.items() if getattr(symbol, f"is_{word}")]
    return signs[:1] or (["!="] if symbol.is_nonzero else [])


def _signed(symbol: sp.Symbol, facts: Facts) -> sp.Symbol:
    words = [word for word, sign in _SIGNS.items() if facts.holds(relation(symbol, sign, 0))]
    return sp.Symbol(symbol.name, **{**symbol.assumptions0, **dict.fromkeys(words[:1], True)})


def _check_roles(parameters: Sequence[sp.Symbol], samples: Sequence[SampleSpec], lets: list[sp.Symbol]) -> None:
    if not parameters:
        raise InputError("parameter: name at least one")
    claims = [(s.name, "a parameter") for s in parameters] + [(s.name, "a name in [let]") for s in lets]
    claims += [(name, "a sample size") for name in dict.fromkeys(s.iid.name for s in samples if s.iid is not None)]
    for spec in samples:
        claims += [(spec.observation.name, "an observation"), *((s.name, "a covariate") for s in spec.covariates)]
    seen: dict[str, str] = {}
    for name, role in claims:
        if name in seen:
            raise InputError(f"{name} is {seen[name]} and also {role}; give each its own name")
        seen[name] = role


def _written_out(lets: dict[sp.Symbol, sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
    done: dict[sp.Symbol, sp.Expr] = {}
    for name in _in_dependency_order(lets, "let"):
        done[name] = lets[name].xreplace(done)
    return {name: done[name] for name in lets}


def _in_dependency_order(entries: Mapping[sp.Symbol, sp.Expr], key: str) -> list[sp.Symbol]:
    graph = {name: [s for s in symbols_in(entry) if s in entries] for name, entry in entries.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InputError(f"{key}: {' and '.join(map(str, error.args[1][:-1]))} depend on themselves") from None


def split_support(density: sp.Expr) -> tuple[sp.Expr, tuple[sp.Basic, ...]]:
    """A density without the indicators that multiply it, and their conditions."""
    factors, conditions = [], []
    for factor in sp.Mul.make_args(density):
        if isinstance(factor, indicator):
            conditions.append(factor.args[0])
        elif isinstance(factor, sp.Piecewise) and len(live := [p for p in factor.args if p.expr != 0]) == 1:
            earlier = factor.args[: factor.args.index(live[0])]
            inner, more = split_support(live[0].expr)
            factors.append(inner)
            conditions += [live[0].cond, *(sp.to_nnf(~piece.cond, simplify=False) for piece in earlier), *more]
        else:
            factors.append(factor)
    return sp.Mul(*factors), conjuncts(*conditions)


def _components(entry: sp.Expr, variable: sp.Symbol, key: str) -> list[Component]:
    """The summands of a density, a named law or a weighted sum of laws and point masses."""
    if not entry.has(Law, PointMass):
        return [Component(*split_support(entry))]
    found = []
    masks = {named: sp.Dummy() for named in ordered(entry.atoms(Law, PointMass))}
    masked = entry.xreplace(masks)
    for named, mask in masks.items():
        weight, conditions = split_support(masked.diff(mask))
        if weight.has(*masks.values()):
            raise InputError(f"{key}: named families can be weighted and added, but not multiplied")
        if isinstance(named, PointMass):
            found.append(Component(weight, conditions, ((variable, named.args[0]),)))
        else:
            found.append(Component(weight * named.density(variable), (*named.support(variable), *conditions)))
    if (rest := masked.xreplace(dict.fromkeys(masks.values(), sp.S.Zero))) != 0:
        found.append(Component(*split_support(rest)))
    return sorted(found, key=lambda component: not component.atoms)


def _sample(spec: SampleSpec, adopt: Callable[[sp.Basic], sp.Basic]) -> Sample:
    x, written = adopt(spec.observation), adopt(spec.likelihood)
    parts = _components(value(written), x, "likelihood")
    if any(part.atoms for part in parts) and not x.is_integer:
        raise InputError("likelihood: a point mass needs an observation that takes integer values")
    shared = tuple(c for c in parts[0].support if all(c in part.support for part in parts))
    density = sp.S.Zero
    for part in parts:
        own = [c for c in part.support if c not in shared] + [sp.Eq(x, point) for _, point in part.atoms]
        density += part.density * indicator(sp.And(*own))
    if len(parts) > 1 and not shared:
        places = [sp.And(*part.support, *(sp.Eq(x, point) for _, point in part.atoms)) for part in parts]
        shared = tuple(c for part in parts for c in part.support if all(Facts().given(p).holds(c) for p in places))
    size = spec.iid and adopt(spec.iid)
    return Sample(x, density, shared, written, size, tuple(map(adopt, spec.covariates)), spec.proportional, spec.code)


def _prior(kind: str, written: tuple[sp.Expr, ...], parameters: tuple[sp.Symbol, ...]) -> Prior:
    if kind in ("flat", "jeffreys"):
        return Prior(kind, (Component(sp.S.One),) if kind == "flat" else ())  # type: ignore[arg-type]
    key, entries = "posterior" if kind == "posterior" else "prior", [value(entry) for entry in written]
    if kind not in ("given", "posterior"):
        raise InputError(f'prior: {kind!r} is neither "flat" nor "jeffreys"')
    if len(entries) != len(parameters) and (len(entries) != 1 or entries[0].has(Law, PointMass)):
        raise InputError(f"{key}: give one joint expression, or a list with an entry for each of the parameters")
    if len(entries) == len(parameters):
        others = {p: sp.Tuple(*(s for s in symbols_in(e) if s != p)) for p, e in zip(parameters, entries)}
        _in_dependency_order(others, key)
    for entry, parameter in zip(entries, parameters):
        if any(named.has(parameter) for named in entry.atoms(Law, PointMass)):
            raise InputError(f"{key}: the family of {parameter} has {parameter} among its own arguments")
    components = []
    for parts in product(*(_components(entry, p, key) for entry, p in zip(entries, parameters))):
        support = conjuncts(*(c for part in parts for c in part.support))
        components.append(Component(sp.Mul(*(p.density for p in parts)), support, sum((p.atoms for p in parts), ())))
    weights = [entry.xreplace(dict.fromkeys(entry.atoms(Law, PointMass), sp.S.One)) for entry in entries]
    normalised = all(e.has(Law, PointMass) and sp.expand(w) == 1 for e, w in zip(entries, weights))
    return Prior(kind, tuple(components), written, normalised)  # type: ignore[arg-type]


def _ranges(model: Model, stated: Sequence[sp.Basic]) -> Iterator[sp.Basic]:
    """What the named families and the mixture weights ask of their symbols."""
    entries = [sample.written for sample in model.samples] + list(model.prior.written if model.prior else ())
    for entry in map(value, entries):
        named = ordered(entry.atoms(Law, PointMass))
        for law in (law for law in named if isinstance(law, Law)):
            for limit in law.ranges():
                # A scale that is only ever squared, and of which nothing else is said, is positive.
                scales = [
                    p.base for p in sp.Mul.make_args(limit.lhs) if p.is_Pow and p.exp.is_even and p.base.is_Symbol
                ]
                free = [s for s in scales if sum(p.has(s) for p in law.parameters) == 1]
                yield from (relation(s, ">", 0) for s in free if not any(c.has(s) for c in stated))
                yield limit
        for part in named if len(named) > 1 else ():
            weight = entry.xreplace({other: sp.S(int(other == part)) for other in named})
            if not weight.has(indicator, sp.Piecewise):
                yield relation(weight, ">=", 0)


def _natural(density: sp.Expr) -> Iterator[sp.Basic]:
    """Where the binomial coefficients and factorials of whole numbers in a mass function leave it positive."""
    for factor in sp.Mul.make_args(density):
        base, exponent = factor.as_base_exp()
        if isinstance(base, sp.binomial) and exponent == 1 and base.args[1].is_integer:
            yield relation(base.args[1], ">=", 0)
            if base.args[0].is_integer:
                yield relation(base.args[1], "<=", base.args[0])
        elif isinstance(base, sp.factorial) and exponent == -1 and base.args[0].is_integer:
            yield relation(base.args[0], ">=", 0)


def _reduced(conditions: Sequence[sp.Basic]) -> tuple[sp.Basic, ...]:
    """The conditions without factors of known sign, so that t*lambda > 0 with t > 0 becomes lambda > 0."""
    kept = []
    for condition in conditions:
        if is_inequality(condition) and (gap := margin(condition)[0]).as_coeff_Mul()[1].is_Mul | gap.is_Pow:
            others = Facts().given(*(c for c in conditions if c != condition))
            unknown = [f for f in sp.Mul.make_args(gap) if not others.positive(f)]
            if not unknown:
                continue
            if len(unknown) == 1:
                base, exponent = unknown[0].as_base_exp()
                strict = margin(condition)[1] or exponent.is_negative
                if exponent.is_even and strict:
                    condition = relation(base, "!=", 0)
                else:
                    condition = relation(base if exponent.is_odd else unknown[0], ">" if strict else ">=", 0)
        if condition.free_symbols or truth(condition, {}) is False:
            kept.append(condition)
    return conjuncts(*kept)


def _implied(sample: Sample) -> Iterator[sp.Basic]:
    """What it takes for the sample space not to be empty: 0 < x < theta makes theta positive."""
    x = sample.observation
    bounds = [margin(c) for c in sample.support if is_inequality(c) and c.has(x)]
    lower = [(x - gap, strict) for gap, strict in bounds if not (x - gap).has(x)]
    upper = [(x + gap, strict) for gap, strict in bounds if not (x + gap).has(x)]
    for (low, low_strict), (high, high_strict) in product(lower, upper):
        yield relation(high, ">" if low_strict or high_strict or not x.is_integer else ">=", low)


def _place(model: Model, stated: Sequence[sp.Basic]) -> Model:
    """Sort the conditions into sample spaces, the parameter space and what is known of the rest."""
    samples, rest = [], [*stated, *_ranges(model, stated)]
    xs = [sample.observation for sample in model.samples]
    for sample in model.samples:
        x = sample.observation
        own = [c for c in rest if c.has(x) and not c.has(*xs[xs.index(x) + 1 :])]
        support = conjuncts(*own, *sample.support, *_natural(sample.density))
        samples.append(replace(sample, support=tuple(c for c in support if c.has(x))))
        rest += [c for c in support if not c.has(x)] + list(_implied(samples[-1]))
    rest = list(_reduced([c for c in rest if not c.has(*xs)]))
    prior = model.prior
    if prior is not None:
        if prior.kind == "posterior" and len(prior.components) == 1:
            rest += prior.components[0].support
        for component in prior.components:  # an atom on the edge of an open range belongs to the space
            edge = [c for c in rest if is_inequality(c) and margin(c)[0].xreplace(dict(component.atoms)) == 0]
            rest = [relation(c.gts, ">=", c.lts) if c in edge else c for c in rest]
        parts = [replace(c, support=conjuncts(*c.support, *_natural(c.density))) for c in prior.components]
        prior = replace(prior, components=tuple(parts))
    rest = _essential(rest, [])
    everything = Facts()
    for condition in rest:
        if everything.holds(condition) is False:
            raise InputError(f"assume: {condition} is false or contradicts the other conditions")
        everything = everything.given(condition)
    space = tuple(c for c in rest if c.has(*model.parameters))
    known = tuple(c for c in rest if c not in space)
    samples = [replace(sample, support=tuple(_essential(sample.support, known))) for sample in samples]
    return replace(model, samples=tuple(samples), prior=prior, space=space, known=known)


def _essential(conditions: Sequence[sp.Basic], background: Sequence[sp.Basic]) -> list[sp.Basic]:
    """The conditions without any that one other, in no more symbols, already implies."""
    kept = list(conditions)
    for condition in reversed(conditions):
        others = [c for c in kept if c != condition and c.free_symbols <= condition.free_symbols]
        if Facts().given(*others, *background).holds(condition):
            kept.remove(condition)
    return kept


def _restated(model: Model, renaming: Mapping[sp.Symbol, sp.Symbol]) -> Model:
    """The model in signed symbols. The sign of a hyperparameter that only follows from a space is stated too."""

    def each(parts: Sequence[sp.Basic]) -> tuple[sp.Basic, ...]:
        return tuple(restate(part, renaming) for part in parts)

    samples = []
    for s in model.samples:
        x, density, written = each((s.observation, s.density, s.written))
        changes = {"support": each(s.support), "covariates": each(s.covariates), "size": renaming.get(s.size)}
        samples.append(replace(s, observation=x, density=density, written=written, **changes))
    prior = model.prior
    if prior is not None:
        parts = [Component(*each([c.density]), each(c.support), tuple(map(each, c.atoms))) for c in prior.components]  # type: ignore[arg-type]
        prior = replace(prior, components=tuple(parts), written=each(prior.written))
    thetas = each(model.parameters)
    space = list(each(model.space))
    for old, new in zip(model.parameters, thetas):
        bound = [relation(old, sign, 0) for sign in _sign_of(new)]
        space += each([c for c in bound if not Facts().given(*model.space, *model.known).holds(c)])
    symbols = {symbol.name: symbol for symbol in renaming.values()}
    lets = dict(zip(each(list(model.lets)), each(list(model.lets.values()))))
    return Model(thetas, tuple(samples), prior, tuple(space), each(model.known), symbols, lets)


def _with_default_statistics(model: Model) -> Model:
    """With one sample, T is the sum and xbar the mean, unless the problem has another use for the name."""
    if len(model.samples) != 1:
        return model
    x, lets, symbols = model.samples[0].observation, dict(model.lets), dict(model.symbols)
    for name, kind in (("T", SampleSum), ("xbar", SampleMean)):
        if symbols.get(name) not in model.roles and symbols.get(name) not in lets:
            lets[symbols.setdefault(name, sp.Symbol(name, real=True))] = kind(x)
    defaults = {name: meaning for name, meaning in lets.items() if name not in model.lets}
    return replace(model, lets={name: meaning.xreplace(defaults) for name, meaning in lets.items()}, symbols=symbols)


def check_numbers(model: Model) -> None:
    """Refuse values that break the model's assumptions or contradict the data."""
    numbers = model.numbers
    for sample in model.samples:
        if (data := model.data_of(sample)) is None:
            continue
        if missing := [column.name for column in sample.columns if column.name not in data.columns]:
            raise InputError(f"data: there is no column for {missing[0]}")
        if extra := [name for name in data.columns if name not in [column.name for column in sample.columns]]:
            raise InputError(f"data: {extra[0]} is neither the observation nor a covariate")
        if not data.size:
            raise InputError("data: there are no rows")
    given = {s: numbers.values[name] for name, s in model.symbols.items() if name in numbers.values}
    for symbol, number in given.items():
        if symbol.is_integer and not number.is_integer:
            raise InputError(f"values: {symbol} = {number}, but it takes integer values")
    derived = {s.name for s, role in model.roles.items() if role in ("size", "statistic", "observation")}
    for symbol in (s for s in given if s.name in derived):
        others = Numbers({name: v for name, v in numbers.values.items() if name != symbol.name}, numbers.data)
        found = valuation(model, others, {}).get(symbol)
        if found is not None and abs(found - given[symbol]) > abs(found) * sp.Rational(1, 10**9):
            source = "the data" if any(numbers.data) else "the other values"
            raise InputError(f"values: {symbol} = {given[symbol]}, but {source} give {symbol} = {found}")
    sizes = [(s.size, d.size) for s in model.samples if s.size is not None and (d := model.data_of(s)) is not None]
    if len(set(sizes)) > len(dict(sizes)):
        raise InputError("data: samples that share a size have different numbers of rows")
    values = {**given, **{size: sp.Integer(rows) for size, rows in sizes}}
    signs = [relation(s, sign, 0) for s in given if s not in model.parameters for sign in _sign_of(s)]
    for condition in (*model.known, *signs):
        if truth(condition, values) is False:
            shown = ", ".join(f"{s} = {values[s]}" for s in symbols_in(condition))
            raise InputError(f"values: the model needs {condition}, but {shown}")
