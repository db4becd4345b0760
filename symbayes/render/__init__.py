"""Text and pictures out.

A formula is arranged into a tree (`arrange`), broken into lines (`lines`) and set on a page (`pages`). The names below
are imported when first used, so that `Style` costs no SymPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symbayes.render.items import Item as Item
    from symbayes.render.items import Picture as Picture
    from symbayes.render.items import Section as Section
    from symbayes.render.items import Worked as Worked
    from symbayes.render.latex import formula_latex as formula_latex
    from symbayes.render.latex import to_latex as to_latex
    from symbayes.render.markdown import to_markdown as to_markdown
    from symbayes.render.pdf import pdf_bytes as pdf_bytes
    from symbayes.render.records import to_json as to_json
    from symbayes.render.style import Style as Style
    from symbayes.render.syntax import source as source
    from symbayes.render.terminal import to_text as to_text

_MODULES = {
    "items": "Item Picture Section Worked",
    "latex": "formula_latex to_latex",
    "markdown": "to_markdown",
    "pdf": "pdf_bytes",
    "records": "to_json",
    "style": "Style",
    "syntax": "source",
    "terminal": "to_text",
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
