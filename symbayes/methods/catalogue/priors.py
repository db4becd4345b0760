"""The finds about priors: objective, conjugate and unknown ones."""

from symbayes.methods.catalogue.method import Method

# fmt: off
METHODS = {
    "fisher_information": Method("information", "The Fisher information in one observation."),
    "jeffreys": Method("objective", "The Jeffreys prior, up to a positive constant."),
    "reference_prior": Method("objective.reference", "The reference prior for an order of interest.",
                              options={"order": "symbols"}),
    "tweedie": Method("identities", "A posterior mean under an unknown prior, from the marginal.", ("target",)),
    "robbins": Method("identities", "A posterior mean under an unknown prior, from the marginal.", ("target",)),
    "conjugate_prior": Method("conjugacy", "The natural conjugate prior."),
    "is_bayes": Method("is_bayes", "Whether a rule is a posterior mean.", ("rule",), required=("rule",)),
}
# fmt: on
