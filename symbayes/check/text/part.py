"""What the readers of one chain share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symbayes.check.text.chains import Chain


class ChainPart:
    def __init__(self, chain: "Chain") -> None:
        self.chain, self.facts, self.context = chain, chain.facts, chain.context
        self.modeller, self.densities = chain.modeller, chain.densities
