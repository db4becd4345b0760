"""The finds that fit a prior to data."""

from symbayes.methods.catalogue.method import Method

# fmt: off
METHODS = {
    "empirical_bayes": Method("empirical", "A rule with a prior fitted to the data.", ("target",), {
        "method": ("marginal_mle", "moments", "raw_moments", "james_stein", "plug_in", "npmle"),
        "estimate": "symbols",
    }),
}
# fmt: on
