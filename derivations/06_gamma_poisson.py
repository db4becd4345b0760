"""A rate of events under a Gamma prior."""

import symbayes as sb

title = "6. A rate of events under a Gamma prior"

model = sb.Model("Poisson(lambda)", "Gamma(alpha, beta)", parameter="lambda", iid="n")

notes = [sb.posterior(model), sb.bayes_rule(model), sb.shrinkage(model, estimator="T/n")]
