"""Means of polynomials in sums over a sample, which need no law: the cumulants of independent terms add up."""

from collections.abc import Callable
from functools import cache
from math import factorial

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from symbayes.algebra.case import Stuck
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import SampleSum
from symbayes.algebra.polynomials import factored
from symbayes.algebra.symbols import ordered
from symbayes.calculus.kernel import kernel, linear_parts
from symbayes.model.model import Sample

Operator = Callable[[sp.Expr], sp.Expr]
_HIGHEST_DEGREE = 6


def by_cumulants(e: sp.Expr, sample: Sample, row_mean: Operator, total: Operator, facts: Facts) -> sp.Expr:
    """The mean of a sum of products of sums, each perhaps times an exponential of sums.

    `row_mean` averages over one observation and `total` adds over the rows.
    """
    names = {a: sp.Dummy(real=True) for a in ordered(e.atoms(SampleSum)) if a.has(sample.observation)}
    bodies = {name: a.args[0] for a, name in names.items()}
    plain = e.xreplace(names)
    if plain.has(sample.observation):
        raise Stuck("there are other statistics than sums")
    products = []
    for basis, coefficient in linear_parts(plain, list(bodies), facts).items() if bodies else [(sp.S.One, plain)]:
        k = kernel(basis, list(bodies), facts) if bodies else None
        powers, exponent = (k.powers, k.exponent) if k else ({}, {})
        if not {*powers, *exponent} <= set(bodies) or not all(p.is_Integer and p > 0 for p in powers.values()):
            raise Stuck("this is no polynomial in the sums")
        if sum(powers.values()) > _HIGHEST_DEGREE or (exponent and sample.covariates):
            raise Stuck("the moments are out of reach")
        terms = tuple(bodies[name] for name, p in powers.items() for _ in range(p))
        tilt = sp.exp(sp.Add(*(c * bodies[name] for name, c in exponent.items())))
        products.append((coefficient * (k.constant if k else 1), terms, tilt))

    @cache
    def cumulant(terms: tuple[sp.Expr, ...], tilt: sp.Expr) -> sp.Expr:
        found = sp.S.Zero
        for blocks in _partitions(terms):
            means = [row_mean(sp.Mul(*block) * tilt) / row_mean(tilt) for block in blocks]
            found += (-1) ** (len(blocks) - 1) * factorial(len(blocks) - 1) * sp.Mul(*means)
        return total(factored(found))

    return sp.Add(
        *(
            coefficient * row_mean(tilt) ** sample.count * sp.Mul(*(cumulant(block, tilt) for block in blocks))
            for coefficient, terms, tilt in products
            for blocks in _partitions(terms)
        )
    )


def _partitions(terms: tuple[sp.Expr, ...]) -> list[list[tuple[sp.Expr, ...]]]:
    splits = multiset_partitions(list(range(len(terms)))) if terms else [[]]
    return [[tuple(terms[k] for k in block) for block in split] for split in splits]
