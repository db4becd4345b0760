"""An author's own text, with a version's numbers filled in."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from symbayes.errors import InputError
from symbayes.read.vocabulary import nearest
from symbayes.render.escape import Mathematics, paragraphs_of, prose_parts

_FIELD = re.compile(r"\{\{\s*(?P<sure>[^\W\d]\w*)\s*\}\}|\{(?P<name>[^\W\d]\w*)\}")
_TAKES_AN_ARGUMENT = re.compile(r"(\\[A-Za-z]+\*?|[_^]\s*|[}\]])$")
_SIGN = re.compile(r"\\(?:[lg]eq?|neq?|times|cdot|approx|pm|sim|in|to|mid)$")


@dataclass(frozen=True)
class Prose:
    """One paragraph of text and checked mathematics."""

    parts: tuple[str | Mathematics, ...]


class Filler:
    """`numbers` gives the numbers that each name stands for, and `symbols` lists the names that have none."""

    def __init__(
        self, numbers: Mapping[str, Sequence[sp.Expr]], symbols: Sequence[str], latex: Callable[[sp.Expr], str]
    ) -> None:
        self.numbers, self.symbols, self.latex = numbers, symbols, latex
        self.filled: set[str] = set()

    def paragraphs(self, prose: str) -> list[Prose]:
        """`{name}` is filled unless it is an argument in mathematics, as in `x_{n}`. `{{name}}` always is."""
        paragraphs = paragraphs_of(prose)
        return [Prose(tuple(new for old in prose_parts(p) for new in self._filled(old))) for p in paragraphs]

    def _filled(self, part: str | Mathematics) -> list[str | Mathematics]:
        if isinstance(part, Mathematics):
            return [Mathematics(_FIELD.sub(self._in_mathematics, part.latex), part.displayed)]
        parts: list[str | Mathematics] = []
        position = 0
        for field in _FIELD.finditer(part):
            if (numbers := self._numbers(field)) is not None:
                parts.append(part[position : field.start()])
                for k, latex in enumerate(map(self.latex, numbers)):
                    parts += [", " * bool(k), latex if re.fullmatch(r"[\d.]+", latex) else Mathematics(latex)]
                position = field.end()
        return [*parts, part[position:]]

    def _in_mathematics(self, field: re.Match[str]) -> str:
        before, after = field.string[: field.start()], field.string[field.end() :]
        is_argument = _TAKES_AN_ARGUMENT.search(before) and not _SIGN.search(before) or before.endswith("\\")
        if name := field["name"]:
            is_letter = len(name) == 1 and name not in self.numbers
            if is_argument or is_letter or after.startswith("_"):
                return field[0]
        if (numbers := self._numbers(field)) is None:
            return field[0]
        latex = r",\ ".join(map(self.latex, numbers))
        is_operand = re.match(r"\s*[\^!]", after) or re.search(r"([-+]|\\times|\\cdot)\s*$", before) and "-" in latex
        return f"({latex})" if is_operand and not re.fullmatch(r"[\d.]+", latex) else f"{{{latex}}}"

    def _numbers(self, field: re.Match[str]) -> Sequence[sp.Expr] | None:
        """None for braces that are only braces."""
        name = field["sure"] or field["name"]
        if name in self.numbers:
            self.filled.add(name)
            return self.numbers[name]
        if name in self.symbols:
            raise InputError(f"{field[0]} has no number that the paper may show")
        if meant := nearest(name, self.numbers, 0.0 if field["sure"] else 0.75 if len(name) > 2 else 1.0):
            raise InputError(f"there is no number called {name!r}; the nearest is {meant!r}")
        if field["sure"]:
            raise InputError(f"there is no number called {name!r}")
        return None


def fields_in(prose: str) -> set[str]:
    return {field["sure"] or field["name"] for field in _FIELD.finditer(prose)}
