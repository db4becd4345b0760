"""Copies and pickles that keep formulas as they were written.

SymPy rebuilds an expression when it is loaded, which would turn theta > 0 into True for a positive theta.
"""

import io
import pickle
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

_EVALUATING = (Relational, sp.And, sp.Or, sp.Add, sp.Mul, sp.Pow, sp.Function)


class _Pickler(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, sp.core.function.UndefinedFunction):
            return sp.Function, (item.name,)
        if isinstance(item, _EVALUATING) and not isinstance(item, sp.MatrixExpr):
            return _unevaluated, (type(item), item.args)
        return NotImplemented


def _unevaluated(kind: Any, arguments: tuple[sp.Basic, ...]) -> sp.Basic:
    maker = sp.Function if issubclass(kind, sp.Function) else kind  # some functions' own constructors always evaluate
    return maker.__new__(kind, *arguments, evaluate=False)


def frozen(state: dict[str, Any]) -> bytes:
    """An object's state, for `pickle.loads`."""
    _Pickler(buffer := io.BytesIO()).dump(state)
    return buffer.getvalue()
