lecture.pdf: lecture.tex results.tex
	pdflatex -interaction=nonstopmode -halt-on-error lecture.tex

results.tex: reliability.toml
	symbayes derive $< --macros -o $@
