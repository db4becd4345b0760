"""Expressions in the syntax of problem files, so that they can be pasted back."""

import sympy as sp
from sympy.printing.str import StrPrinter

from symbayes.algebra.functions import Aggregate, standard
from symbayes.algebra.symbols import free_name, ordered
from symbayes.derivation.display import value


class _Printer(StrPrinter):
    def __init__(self, expression: sp.Basic) -> None:
        super().__init__()
        taken = [symbol.name for symbol in expression.atoms(sp.Symbol) if not symbol.is_Dummy]
        self.dummies: dict[sp.Basic, str] = {}
        for dummy in ordered(expression.atoms(sp.Dummy)):
            wanted = "u" if dummy.name.startswith("Dummy") else dummy.name
            self.dummies[dummy] = free_name([wanted], [*taken, *self.dummies.values()])

    def _print_Dummy(self, dummy: sp.Dummy) -> str:
        return self.dummies[dummy]

    def _print_Exp1(self, _: sp.Basic) -> str:
        return "exp(1)"

    def _print_ImaginaryUnit(self, _: sp.Basic) -> str:
        return "sqrt(-1)"

    def _print_Function(self, function: sp.Function) -> str:
        if isinstance(function, Aggregate):
            return f"{function.word}({self._print(function.args[0])})"
        return super()._print_Function(function)

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        return self._print(matrix.tolist())

    def listed(self, expression: sp.Basic) -> str:
        if isinstance(expression, sp.Tuple):
            return f"[{', '.join(map(self.listed, expression))}]"
        return self.doprint(expression)


def source(expression: sp.Basic) -> str:
    """What the formula means, as a problem file would write it. A tuple is `[a, b]`."""
    meaning = standard(value(sp.S(expression)))
    return _Printer(meaning).listed(meaning)
