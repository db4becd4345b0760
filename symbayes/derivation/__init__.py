"""Steps, outcomes and the display tree, all immutable."""
