"""A PDF through the user's own TeX."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from symbayes.errors import InputError

SECONDS = 120
_REPRODUCIBLE = r"\pdftrailerid{}\pdfinfoomitdate=1\pdfsuppressptexinfo=-1\input{page.tex}"
_SETTINGS = {"SOURCE_DATE_EPOCH": "0", "openin_any": "p", "openout_any": "p", "max_print_line": "1000"}


def pdf_bytes(
    tex_source: str, place: str, resources: Mapping[str, bytes] | None = None, seconds: float = SECONDS
) -> bytes:
    """Typeset a whole document, always to the same bytes. `resources` holds the files that it includes, by name."""
    with tempfile.TemporaryDirectory(prefix="symbayes-") as folder:
        for name, content in (resources or {}).items():
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"{place}: the included file {name!r} must lie beside the document")
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        typeset(tex_source, Path(folder), place, seconds)
        return Path(folder, "page.pdf").read_bytes()


def typeset(tex_source: str, folder: Path, place: str, seconds: float = SECONDS) -> str:
    """Run pdflatex in the folder, which gains `page.pdf`, and return its log."""
    program = shutil.which("pdflatex")
    if program is None:
        raise InputError(
            f"{place}: a PDF needs pdflatex, which is not installed. On Debian or Ubuntu, install "
            "texlive-latex-recommended and texlive-latex-extra; or write a .tex file instead"
        )
    (folder / "page.tex").write_text(tex_source, encoding="utf-8")
    command = [
        program,
        "-no-shell-escape",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-jobname=page",
        _REPRODUCIBLE,
    ]
    try:
        run = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | _SETTINGS,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{place}: pdflatex did not finish in {seconds:g} s") from None
    log = run.stdout.decode("utf-8", "replace")
    if run.returncode or not (folder / "page.pdf").exists():
        raise InputError(f"{place}: pdflatex failed: {_first_error(log)}")
    return log


def _first_error(log: str) -> str:
    error = re.search(r"^! (.*)", log, re.MULTILINE)
    if error is None:
        return "it wrote no pages"
    line = re.search(r"^l\.(\d+) (.*)", log[error.end() :], re.MULTILINE)
    return error[1].strip() + (f" (line {line[1]}: {line[2].strip()})" if line else "")
