"""A procedure on the page, made from the source of the function that carries it out."""

import ast
import inspect
import re
from collections.abc import Callable
from functools import cache

from symbayes.derivation.steps import Code


@cache
def pseudocode(function: Callable[..., object]) -> Code:
    """By latexify. Where that cannot be installed, the function's lines are set as they are."""
    (definition,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(definition, ast.FunctionDef)
    definition.returns = None
    definition.body = definition.body[ast.get_docstring(definition) is not None :]
    for argument in definition.args.args:
        argument.annotation = None
    plain = ast.unparse(definition)
    try:
        from latexify.codegen import IPythonAlgorithmicCodegen
    except ImportError:
        lines = [rf"\hspace{{{(len(line) - len(line.lstrip())) // 4}em}} {_typed(line)}" for line in plain.splitlines()]
        return Code(r"\begin{array}{l} " + r" \\ ".join(lines) + r" \end{array}", plain)
    return Code(IPythonAlgorithmicCodegen(use_math_symbols=True).visit(definition).replace(r"\_", r"\ "), plain)


def _typed(line: str) -> str:
    return r"\texttt{" + re.sub(r"[_%&#{}]", r"\\\g<0>", line.strip()) + "}"
