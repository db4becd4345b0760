"""The finds that average over repeated samples."""

from symbayes.methods.catalogue.method import DECISION, Kind, Method

_RULE: dict[str, Kind] = {"estimator": ("bayes", "mle", "umvu")}

# fmt: off
METHODS = {
    "umvu": Method("frequentist.unbiased", "The unbiased estimator of least variance.", ("target", "event")),
    "risk": Method("frequentist.risk", "The risk function of a rule.", (*DECISION, "rule"), _RULE),
    "bias": Method("frequentist.risk", "The mean of a rule less its target.", (*DECISION, "rule"), _RULE),
    "variance": Method("frequentist.risk", "The variance of a rule over repeated samples.", (*DECISION, "rule"), _RULE),
    "bayes_risk": Method("frequentist.average", "The Bayes risk of a rule.", (*DECISION, "rule"), _RULE),
    "minimax": Method("frequentist.minimax", "A minimax rule.", DECISION),
}
# fmt: on
