"""Checking hand derivations in an author's own file."""
