"""Every `find`: one line each, with the keys that it takes. A method's module is imported when it is first asked."""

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


# fmt: off
METHODS = {
    "posterior": Method("posterior", "The posterior density or mass of the target.", ("target",)),
    "marginal": Method("predictive", "The marginal density of the whole ordered sample."),
    "predictive": Method("predictive", "The density of a new observation, or the chance of an event.", ("event",)),
    "probability": Method("probability", "The posterior probability of an event.", ("event",), required=("event",)),
    "bayes_factor": Method("probability", "Posterior odds over prior odds of a null against its complement.",
                           options={"null": "condition"}, required=("null",)),
    "bayes_rule": Method("decision", "The action with the least posterior expected loss.", DECISION),
    "posterior_risk": Method("decision", "The least posterior expected loss.", DECISION),
    "shrinkage": Method("shrinkage", "The weight of the data's estimate in the posterior mean.", ("target",),
                        {"estimator": "expression"}),
    "map": Method("modes", "The posterior mode.", ("target",)),
    "mle": Method("modes", "The maximum likelihood estimator.", ("target",)),
    "credible_interval": Method("intervals", "A set with a given posterior probability.", ("target",),
                                {"level": "expression", "kind": ("equal_tailed", "hpd")}),
    "fisher_information": Method("information", "The Fisher information in one observation."),
    "jeffreys": Method("objective", "The Jeffreys prior, up to a positive constant."),
    "reference_prior": Method("objective", "The reference prior for an order of interest.",
                              options={"order": "symbols"}),
    "tweedie": Method("identities", "A posterior mean under an unknown prior, from the marginal.", ("target",)),
    "robbins": Method("identities", "A posterior mean under an unknown prior, from the marginal.", ("target",)),
}
# fmt: on
