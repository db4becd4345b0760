"""The finds that average over repeated samples."""

from symbayes.methods.catalogue.method import DECISION, Method

# fmt: off
METHODS = {
    "umvu": Method("unbiased", "The unbiased estimator of least variance.", ("target",)),
    "risk": Method("risk", "The risk function of a rule.", (*DECISION, "rule")),
    "bayes_risk": Method("risk", "The Bayes risk of a rule.", (*DECISION, "rule")),
    "minimax": Method("minimax", "A minimax rule.", DECISION),
}
# fmt: on
