"""Judging one link: compare its sides under every reading, weigh the doubts, and explain a slip."""
