"""The chapter in a paragraph."""

title = "15. What to take away"

notes = [
    """Averaging the risk over a prior reduces the choice of a rule to one minimisation for each data set, and the loss
    decides which summary of the posterior comes out: a mean, a quantile or a mode. In the conjugate models the mean
    is a compromise between the data and the prior, which counts as so many extra observations.""",
    """The same machinery reaches further than honest priors. Improper ones recover classical estimators, penalties in
    regression are priors under another name, and with enough similar units the prior can itself be learnt.""",
]
