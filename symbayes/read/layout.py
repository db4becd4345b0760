"""A density or a loss in the order in which its author typed it."""

import ast
from collections.abc import Callable

import sympy as sp

from symbayes.derivation.display import Frac, Plus, Power, Times


def operands(node: ast.expr, direct: type[ast.operator], inverse: type[ast.operator]) -> list[tuple[bool, ast.expr]]:
    """The operands of a run such as `a + b - c`, each with whether the inverse operator stands before it."""
    found = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, direct | inverse):
        found.append((isinstance(node.op, inverse), node.right))
        node = node.left
    return [(False, node), *reversed(found)]


def laid_out(node: ast.expr, plain: Callable[[ast.expr], sp.Expr]) -> sp.Expr:
    """The arithmetic as display nodes. Exponents, calls and numbers are left to `plain`, and so to the printer."""
    whole = plain(node)
    if whole.is_Atom:
        return whole
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            terms = [(minus, laid_out(term, plain)) for minus, term in operands(node, ast.Add, ast.Sub)]
            return Plus(*(_negated(term) if minus else term for minus, term in terms))
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            return _product([(divides, laid_out(part, plain)) for divides, part in operands(node, ast.Mult, ast.Div)])
        case ast.BinOp(op=ast.Pow(), left=base, right=exponent):
            return Power(laid_out(base, plain), plain(exponent))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _negated(laid_out(operand, plain))
    return whole


def _negated(term: sp.Expr) -> sp.Expr:
    return _times([sp.S.NegativeOne, term])


def _product(parts: list[tuple[bool, sp.Expr]]) -> sp.Expr:
    """`a*b/c/d*e` is a fraction, with `a b` over `c d`, and then `e`."""
    done: list[sp.Expr] = []
    top: list[sp.Expr] = []
    bottom: list[sp.Expr] = []
    for divides, part in parts:
        if bottom and not divides:
            done, top, bottom = [*done, _fraction(top, bottom)], [], []
        (bottom if divides else top).append(part)
    return _times([*done, _fraction(top, bottom)])


def _fraction(top: list[sp.Expr], bottom: list[sp.Expr]) -> sp.Expr:
    above, below = _times(top), _times(bottom)
    if below == 1 or (above.is_Rational and below.is_Rational):
        return above / below
    return Frac(above, below)


def _times(factors: list[sp.Expr]) -> sp.Expr:
    """The product with its number in front."""
    flat = [part for factor in factors for part in (factor.args if isinstance(factor, Times) else [factor])]
    number = sp.Mul(*(factor for factor in flat if factor.is_Rational))
    rest = [factor for factor in flat if not factor.is_Rational]
    if not rest or (len(rest) == 1 and (number == 1 or rest[0].is_Symbol)):
        return sp.Mul(number, *rest)
    sign = [sp.S.NegativeOne] if number < 0 else []
    return Times(*sign, *([abs(number)] if abs(number) != 1 else []), *rest)
