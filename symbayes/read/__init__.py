"""Text in: expressions, problem files, data and LaTeX."""
