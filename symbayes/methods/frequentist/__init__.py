"""What happens over repeated samples: laws of statistics, risk, unbiasedness, minimaxity and admissibility."""
