"""A Python function's body as LaTeX, by latexify.

Left alone, latexify prints `log(n)*k` as `\\log n k` and `2*(1/3)` as a mixed number, and drops keywords.
So every call gets its brackets, and where a formula could still be misread there is no `Code`, and the product's own
printer shows the function's value.
"""

import ast
import re

from symbayes.derivation.steps import Code

_BRACKETED = ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")
_HEADS = {**{name: rf"\{name}" for name in _BRACKETED}, "gamma": r"\Gamma", "beta": "B", "Max": r"\max", "Min": r"\min"}
_HEADS |= {"erf": r"\operatorname{erf}", "erfc": r"\operatorname{erfc}", "loggamma": r"\log \Gamma", "Phi": r"\Phi"}
_FENCES = {"Abs": ("|", "|"), "floor": (r"\lfloor", r"\rfloor"), "ceiling": (r"\lceil", r"\rceil")}


class _Misleading(Exception):
    """The formula would not be read as it is computed."""


def typeset(name: str, arguments: list[str], body: list[ast.stmt]) -> Code | None:
    """The function as its author laid it out, or None where latexify is missing or would mislead."""
    try:
        from latexify.codegen import ExpressionCodegen, FunctionCodegen
        from latexify.exceptions import LatexifyError
    except ImportError:
        return None

    class Expressions(ExpressionCodegen):
        def visit_Name(self, node: ast.Name) -> str:
            stem, index = re.fullmatch(r"(.+?)_?(\d*)", node.id).groups()  # type: ignore[union-attr]
            return super().visit_Name(ast.Name(stem)) + (f"_{{{index}}}" if index else "")

        def visit_Constant(self, node: ast.Constant) -> str:
            if isinstance(node.value, bool) or "e" in repr(node.value):
                raise _Misleading
            return super().visit_Constant(node)

        def visit_Call(self, node: ast.Call) -> str:
            return _call(ast.unparse(node.func), node.args, [*map(self.visit, node.args)])

        def _wrap_binop_operand(self, child: ast.expr, *rules: object) -> str:
            return _operand(self, child) or super()._wrap_binop_operand(child, *rules)

        def _should_remove_multiply_op(self, left: str, right: str, *nodes: ast.expr) -> bool:
            is_mixed_number = left[-1].isdigit() and right.startswith(r"\frac")
            return not is_mixed_number and super()._should_remove_multiply_op(left, right, *nodes)

    functions = FunctionCodegen(use_math_symbols=True, use_signature=False)
    functions._expression_codegen = expressions = Expressions(use_math_symbols=True)
    try:
        _check_assignments(body, arguments)
        lines = [functions.visit(statement) for statement in body]
    except (_Misleading, LatexifyError):
        return None
    if name != "<lambda>":
        head = functions._identifier_converter.convert(name)[0]
        lines[-1] = f"{head}({', '.join(expressions.visit(ast.Name(part)) for part in arguments)}) = {lines[-1]}"
    latex = lines[0] if len(lines) == 1 else _stacked(lines)
    plain = [*map(_plain, body)]
    plain[-1] = f"{name}({', '.join(arguments)}) = " * (name != "<lambda>") + plain[-1]
    return Code(latex, ";  ".join(plain)) if latex.isascii() else None


def _stacked(lines: list[str]) -> str:
    return r"\begin{array}{l} " + r" \\[2ex] ".join(rf"\displaystyle {line}" for line in lines) + r" \end{array}"


def _plain(statement: ast.stmt) -> str:
    match statement:
        case ast.If(test=test, body=[first], orelse=[other]):
            inner = f"({_plain(first)})" if isinstance(first, ast.If) else _plain(first)
            return f"{inner} if {ast.unparse(test)}, else {_plain(other)}"
    return ast.unparse(statement).removeprefix("return ").replace(" ** ", "^")


def _bracketed(latex: str) -> str:
    return rf"\mathopen{{}}\left( {latex} \mathclose{{}}\right)"


def _call(name: str, nodes: list[ast.expr], parts: list[str]) -> str:
    if name in _HEADS and (len(parts) == 1 or name != "log"):
        return f"{_HEADS[name]} {_bracketed(', '.join(parts))}"
    if name in _FENCES:
        return rf"\mathopen{{}}\left{_FENCES[name][0]} {parts[0]} \mathclose{{}}\right{_FENCES[name][1]}"
    if name == "sqrt":
        return rf"\sqrt{{ {parts[0]} }}"
    if name == "binomial":
        return rf"\binom{{{parts[0]}}}{{{parts[1]}}}"
    if name == "factorial":
        return (parts[0] if isinstance(nodes[0], ast.Name | ast.Constant) else _bracketed(parts[0])) + "!"
    raise _Misleading


def _operand(codegen: ast.NodeVisitor, child: ast.expr) -> str | None:
    if isinstance(child, ast.Compare | ast.BoolOp):
        raise _Misleading
    return _bracketed(codegen.visit(child)) if isinstance(child, ast.IfExp) else None


def _check_assignments(body: list[ast.stmt], arguments: list[str]) -> None:
    """In mathematics a name has one meaning, so `z = z + 1` cannot be shown."""
    names = [*arguments, *(ast.unparse(line.targets[0]) for line in body if isinstance(line, ast.Assign))]
    if len(set(names)) < len(names):
        raise _Misleading
