"""One module for each statistical idea."""
