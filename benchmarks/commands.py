"""Whole commands, from the start of the process to its end."""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.process import ROOT, SYMBAYES, cost


def commands() -> None:
    with tempfile.TemporaryDirectory() as folder:
        problem, runs, imports = Path(folder, "problem.toml"), [], []
        for case in sorted(ROOT.glob("tests/cases/chapter-*.toml")):
            problem.write_text(re.sub(r"(?m)^expect .*", "", case.read_text("utf-8").split("\n[oracle")[0]), "utf-8")
            runs.append(cost(*SYMBAYES, "derive", problem))
            imports.append(cost(sys.executable, "-c", "import sympy").seconds)
        median, baseline = statistics.median(run.seconds for run in runs), statistics.median(imports)
        print(f"import sympy: {baseline:.2f}")
        print(
            f"derive, median of {len(runs)} chapter problems: {median:.2f}, or {median / baseline:.1f} times that; "
            f"at most {max(run.megabytes for run in runs):.0f} MB"
        )
        print(f"--help: {cost(*SYMBAYES, '--help').seconds:.2f}")
        chapter = cost(*SYMBAYES, "derive", "derivations", "-o", Path(folder, "chapter.tex"))
        print(f"the chapter, without TeX: {chapter.seconds:.1f}")
        exam = cost(*SYMBAYES, "exam", "examples/exam", "--variants", "30", "--no-pdf", "-o", Path(folder, "exam"))
        print(f"30 variants of the sample exam, without TeX: {exam.seconds:.1f}")
