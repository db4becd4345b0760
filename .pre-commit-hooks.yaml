- id: symbayes-check
  name: symbayes check
  description: Check the Bayesian mathematics in LaTeX, Markdown and notebook files
  entry: symbayes check --allow-empty
  language: python
  files: \.(tex|md|qmd|[Rr]md|ipynb)$
