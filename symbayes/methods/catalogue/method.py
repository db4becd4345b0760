"""The record of one `find`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["expression", "condition", "symbols", "expressions", "integer", "boolean"] | tuple[str, ...]
DECISION = ("loss", "action", "target")


@dataclass(frozen=True)
class Method:
    """`keys` are fields of `Ask`. `options` are the method's own keys, each with its kind or its allowed words.

    The function that bears the find's name in `module` does the work. Every ask also takes `at`.
    """

    module: str
    summary: str
    keys: tuple[str, ...] = ()
    options: Mapping[str, Kind] = field(default_factory=dict)
    required: tuple[str, ...] = ()
