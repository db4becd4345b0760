"""The choices that a user can make about the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from symbayes.errors import InputError
from symbayes.render.escape import checked_mathematics

BARS = ("mid", "|")
DETAILS = ("answer", "own", "outline", "full")


@dataclass(frozen=True)
class Style:
    r"""How formulas and derivations are printed.

    `names` maps a symbol's or a function's name to its LaTeX. `order` lists symbol names in the order wanted in sums
    and products; symbols that it leaves out keep their places. `bar` is the conditioning bar, `\mid` or `|`. `detail`
    is "answer" (the result alone), "own" (without the model and its posterior), "outline" (without the minor steps) or
    "full".
    """

    names: Mapping[str, str] = field(default_factory=dict)
    order: Sequence[str] = ()
    bar: str = "mid"
    detail: str = "full"

    def __post_init__(self) -> None:
        for key, allowed in (("bar", BARS), ("detail", DETAILS)):
            if getattr(self, key) not in allowed:
                raise InputError(f"style: {key} is {getattr(self, key)!r}; use one of {', '.join(map(repr, allowed))}")
        if not isinstance(self.names, Mapping) or not all(isinstance(look, str) for look in self.names.values()):
            raise InputError("style: names must map each symbol's name to a string of LaTeX")
        if isinstance(self.order, str) or not isinstance(self.order, Sequence):
            raise InputError('style: order must be a list of symbol names, such as ["n", "beta"]')
        names = {
            str(name): checked_mathematics(look, f"style: the name for {name}") for name, look in self.names.items()
        }
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "order", tuple(map(str, self.order)))

    def __hash__(self) -> int:
        return hash((tuple(sorted(self.names.items())), self.order, self.bar, self.detail))
