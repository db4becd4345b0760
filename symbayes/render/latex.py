"""Pages in LaTeX. A fragment needs amsmath and amssymb, and graphicx if it has pictures."""

import re
from collections.abc import Iterable, Mapping, Sequence

import sympy as sp

from symbayes.derivation.outcome import Role
from symbayes.derivation.steps import Chain, Code, Step, Table
from symbayes.errors import InputError
from symbayes.model.model import Model
from symbayes.render.arrange import Arranger
from symbayes.render.escape import latex_text
from symbayes.render.items import Item, Picture
from symbayes.render.lettering import Lettering
from symbayes.render.lines import one_line
from symbayes.render.pages import Page
from symbayes.render.style import Style
from symbayes.render.tree import row_start

Roles = Mapping[sp.Symbol, Role]
_ROWS_TO_A_TABLE = 35
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage{amsmath,amssymb,graphicx}
\usepackage[a4paper,margin=30mm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\emergencystretch}{12em}
"""


class LatexPage(Page):
    def words(self, text: str) -> str:
        return latex_text(text)

    def inline(self, latex: str) -> str:
        return rf"\({latex}\)"

    def displayed(self, latex: str) -> str:
        return f"\\[\n{latex}\n\\]"

    def aside(self, text: str) -> str:
        return rf"\emph{{{text}}}"

    def heading(self, title: str, level: int) -> str:
        return rf"\{('section', 'subsection', 'subsubsection')[level - 1]}*{{{title}}}"

    def picture(self, picture: Picture) -> str:
        if re.search(r"[\\{}%#$^~&\x00-\x1f]", picture.stem):
            raise InputError(f"LaTeX cannot include a picture named {picture.stem!r}; use letters, digits and hyphens")
        caption = f"\\par\n{{\\small {self.phrase(picture.caption)}\\par}}" if picture.caption else ""
        image = rf"\includegraphics[width=0.8\linewidth]{{{picture.stem}.pdf}}"
        return f"\\noindent\\begin{{minipage}}{{\\linewidth}}\\centering\n{image}{caption}\n\\end{{minipage}}"

    def table(self, at: Arranger, table: Table) -> str:
        """A long table comes in parts, between which the page can break."""
        header, *rows = (
            row_start(" & ".join(self.cell(at, cell) for cell in row)) + r" \\" for row in (table.header, *table.rows)
        )
        start = rf"\begin{{center}}\begin{{tabular}}{{{'c' * len(table.header)}}}"
        return "\n".join(
            "\n".join([start, header, r"\hline", *rows[k : k + _ROWS_TO_A_TABLE], r"\end{tabular}\end{center}"])
            for k in range(0, max(len(rows), 1), _ROWS_TO_A_TABLE)
        )

    def paragraph(self, parts: Sequence[str]) -> str:
        return "\n".join(parts)


def latex_document(body: str, title: str = "") -> str:
    """A whole document around a fragment. The title is prose."""
    heading = f"\\begin{{center}}\\LARGE {LatexPage().phrase(title)}\\end{{center}}\n\n" if title.strip() else ""
    return f"{_PREAMBLE}\\begin{{document}}\n{heading}{body.rstrip() or '~'}\n\\end{{document}}\n"


def to_latex(items: Iterable[Item], standalone: bool = False, title: str = "") -> str:
    r"""A whole document, or a fragment for `\input`, which leaves the title to the document that takes it in."""
    body = LatexPage().document(items)
    return latex_document(body, title) if standalone else body


def prose_latex(prose: str) -> str:
    """Prose as LaTeX: its text escaped, and its mathematics checked."""
    return LatexPage().prose(prose)


def formula_latex(
    formula: Chain | Code | sp.Basic,
    model: Model | None = None,
    roles: Roles | None = None,
    style: Style | None = None,
    inline: bool = False,
) -> str:
    """A formula on one line, without delimiters. An `inline` formula has its fractions slashed."""
    if isinstance(formula, Code):
        return formula.latex
    return one_line(Arranger(Lettering(model, roles, style), slashed=inline), formula)


def steps_latex(
    steps: Sequence[Step], model: Model | None = None, roles: Roles | None = None, style: Style | None = None
) -> str:
    """All of these steps as running prose."""
    return LatexPage().steps(steps, Lettering(model, roles, style))


def step_latex(step: Step, model: Model | None = None, roles: Roles | None = None, style: Style | None = None) -> str:
    return steps_latex([step], model, roles, style)
