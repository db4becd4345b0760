"""Why a weighted risk leads to the posterior."""

import symbayes as sb

title = "14. Two readings of the prior"

anything = sb.Model(posterior="f(theta)", parameter="theta", functions="f")

notes = [
    """Unbiasedness picks a winner by shrinking the field, and admissibility only discards the rules that lose
    everywhere. A prior ranks all rules. One may read it as a belief held before the experiment, or merely as the
    weights of an average of risks. The two readings prescribe the same calculation.""",
    sb.general_risk(anything, by="expectations"),
    """Whichever reading we take, the answer is only as good as the prior and the likelihood. It is worth checking that
    the posterior is proper, and how far the answer moves when the prior does.""",
]
