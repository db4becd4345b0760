"""What each loss makes of a posterior."""

import symbayes as sb

title = "3. The Bayes rule for each loss"

given = sb.Model(posterior="Gamma(k, r)", parameter="theta")

notes = [
    sb.Section("Example: one posterior, two losses", 2),
    sb.bayes_rule(given, loss="relative"),
    sb.bayes_rule(given, loss="squared"),
    "The posterior is the same both times. The two answers differ only because the errors are priced differently.",
]
