"""The numbers of a formula in matrix symbols."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from symbayes.algebra.symbols import ordered, symbols_in
from symbayes.errors import InputError

_WORST_CONDITION = 1e12


def matrix_value(formula: sp.MatrixExpr, arrays: Mapping[str, Any], scalars: Mapping[str, sp.Expr]) -> list[float]:
    """The entries of a column, given its matrices and its scalars by name. The sizes come from the matrices."""
    matrices = {matrix: _array(matrix, arrays) for matrix in ordered(formula.atoms(sp.MatrixSymbol))}
    known: dict[sp.Basic, sp.Expr] = {}
    for matrix, array in matrices.items():
        for symbol, size in zip(matrix.shape, array.shape):
            if known.setdefault(symbol, symbol if symbol.is_number else sp.Integer(size)) != size:
                raise InputError(f"values: {matrix} has the shape {array.shape}, which does not fit the other matrices")
    for symbol in (s for s in symbols_in(formula) if s not in known):
        if symbol.name not in scalars:
            raise InputError(f"values: {symbol} needs a number")
        known[symbol] = scalars[symbol.name]

    def evaluated(part: sp.Expr) -> np.ndarray:
        if isinstance(part, sp.MatMul):
            scalar, factors = part.as_coeff_matrices()
            return float(scalar.xreplace(known)) * reduce(np.matmul, map(evaluated, factors))
        if isinstance(part, sp.MatAdd):
            return reduce(np.add, map(evaluated, part.args))
        if isinstance(part, sp.Transpose):
            return evaluated(part.arg).T
        if isinstance(part, sp.Inverse):
            if np.linalg.cond(square := evaluated(part.arg)) > _WORST_CONDITION:
                raise InputError(f"values: {part.arg} is singular, or too nearly so")
            return np.linalg.inv(square)
        return matrices[part] if part in matrices else np.array(part.xreplace(known).as_explicit(), dtype=float)

    return evaluated(formula).ravel().tolist()


def _array(matrix: sp.MatrixSymbol, arrays: Mapping[str, Any]) -> np.ndarray:
    """A flat list is a column."""
    try:
        array = np.array(arrays[matrix.name], dtype=float)
    except (KeyError, TypeError, ValueError):
        array = np.empty(0)
    if array.ndim not in (1, 2) or not array.size or not np.isfinite(array).all():
        raise InputError(f"values: {matrix} needs a list of numbers, or of equally long rows of numbers")
    return array.reshape(len(array), -1)
