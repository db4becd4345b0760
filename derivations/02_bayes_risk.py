"""The Bayes risk, and how to minimise it."""

import symbayes as sb

title = "2. Bayes risk and posterior loss"

anything = sb.Model(posterior="f(theta)", parameter="theta", functions="f")

notes = [
    r"Fix a loss $L(\theta,a)\ge0$. A Bayes rule $\delta_\pi$ is one whose Bayes risk is least.",
    sb.general_risk(anything),
    "A search over all functions of the data has become one small minimisation for the data that we actually have.",
]
