"""Symbols, facts and supports."""
