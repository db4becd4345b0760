"""Whether data and values fit a model."""

from collections.abc import Iterable, Mapping

import sympy as sp

from symbayes.algebra.evaluate import truth
from symbayes.algebra.symbols import relation, symbols_in
from symbayes.errors import InputError
from symbayes.model.model import Model, Numbers
from symbayes.model.spaces import sign_of
from symbayes.model.statistics import valuation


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
    _check_whole(given)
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
    _require(model.known, values)
    check_signs([s for s in given if s not in model.parameters], numbers.values)


def check_signs(symbols: Iterable[sp.Symbol], numbers: Mapping[str, sp.Expr]) -> None:
    """Refuse values that break the assumptions on their symbols."""
    given = {s: numbers[s.name] for s in symbols if s.name in numbers}
    _check_whole(given)
    _require([relation(s, sign, 0) for s in given for sign in sign_of(s)], given)


def _check_whole(given: Mapping[sp.Symbol, sp.Expr]) -> None:
    for symbol, number in given.items():
        if symbol.is_integer and not number.is_integer:
            raise InputError(f"values: {symbol} = {number}, but it takes integer values")


def _require(conditions: Iterable[sp.Basic], values: Mapping[sp.Symbol, sp.Expr]) -> None:
    for condition in conditions:
        if truth(condition, values) is False:
            shown = ", ".join(f"{s} = {values[s]}" for s in symbols_in(condition))
            raise InputError(f"values: the model needs {condition}, but {shown}")
