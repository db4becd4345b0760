"""Results that hold for every model. They take only their letters and their spaces from the one that is given."""
