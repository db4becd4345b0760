"""Exam papers and worked solutions."""
