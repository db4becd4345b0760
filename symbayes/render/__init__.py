"""Text and pictures out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from symbayes.render.items import Item, Picture, Section, Worked
from symbayes.render.style import Style


def to_latex(items: Iterable[Item], standalone: bool = False, title: str = "") -> str:
    raise NotImplementedError


def to_markdown(items: Iterable[Item], title: str = "") -> str:
    raise NotImplementedError


def to_text(items: Iterable[Item], title: str = "") -> str:
    raise NotImplementedError


def to_json(model: Any, outcomes: Sequence[Any], style: Style | None = None) -> dict[str, Any]:
    raise NotImplementedError


def formula_latex(formula: Any, model: Any = None, roles: Any = None, style: Style | None = None) -> str:
    raise NotImplementedError


def formula_text(formula: Any, model: Any = None, roles: Any = None, style: Style | None = None) -> str:
    raise NotImplementedError


def step_latex(step: Any, model: Any = None, roles: Any = None, style: Style | None = None) -> str:
    raise NotImplementedError


def steps_latex(steps: Sequence[Any], model: Any = None, roles: Any = None, style: Style | None = None) -> str:
    raise NotImplementedError


def source(expression: Any) -> str:
    raise NotImplementedError


def compile_pdf(tex_source: str, target_path: str | Path, resources: Mapping[str, bytes] | None = None) -> None:
    raise NotImplementedError


__all__ = ["Item", "Picture", "Section", "Style", "Worked"]
