"""Derive the results that problem files and scripts ask for."""

import argparse
import gc
import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from symbayes.api.files import inputs, write_files
from symbayes.cli import report, seconds
from symbayes.errors import InputError, SymbayesError

if TYPE_CHECKING:
    from symbayes.api.notes import Notes

_FORMATS = {".tex": "latex", ".md": "markdown", ".qmd": "markdown", ".json": "json", ".txt": "text", ".pdf": "pdf"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths", nargs="+", type=Path, metavar="PATH", help="a problem file (.toml), a script (.py) or a folder of them"
    )
    add("--format", choices=("text", "latex", "markdown", "json"), help="what to print (default: text)")
    add(
        "-o",
        "--output",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="write a .tex, .md, .json, .txt or .pdf file; repeat it to get several from one run",
    )
    add_one_of = parser.add_mutually_exclusive_group().add_argument
    add_one_of("--fragment", action="store_true", help=r"write LaTeX for \input, and not a whole document")
    add_one_of("--macros", action="store_true", help=r"write LaTeX that defines \sbformula{NAME} and the like")
    add("--detail", choices=("answer", "own", "outline", "full"), help="how much of each derivation to show")
    add("--only", action="append", default=[], metavar="NAME", help="just the result with this name; may be repeated")
    add("--title", help="the document's title")
    add("--time-limit", type=seconds, metavar="SECONDS", help="for each ask (default: 20)")


def run(arguments: argparse.Namespace) -> int:
    paths = list(inputs(arguments.paths, (".toml", ".py")))
    formats = {output: _format_of(output, arguments.format, paths) for output in arguments.output}

    if arguments.macros and {*formats.values(), arguments.format or "latex"} != {"latex"}:
        raise InputError("--macros writes LaTeX alone; give -o a name that ends in .tex")

    gc.set_threshold(50_000)  # SymPy makes many objects and few cycles

    from symbayes.cli.work import joined, work_on

    streams = arguments.format == "json" and not formats
    parts, gaps, status = {}, [], 0
    for path in paths:
        try:
            parts[path], unanswered = work_on(path, arguments.only, arguments.detail, arguments.time_limit)
        except SymbayesError as error:
            if not streams:
                raise
            status = max(status, report(error, as_json=True))
            continue
        gaps += unanswered
        if streams:
            print(_printed(parts[path], "json"), end="", flush=True)
    notes = joined(parts, arguments.title, headings=not arguments.only)
    if missing := [name for name in arguments.only if name not in {result.name for result in notes.results}]:
        raise InputError(f"no result has the name {missing[0]!r}")
    if arguments.macros:
        write_files(dict.fromkeys(formats, macros := notes.macros()))
        print("" if formats else macros, end="")
    elif formats:
        write_files(dict(_files(notes, formats, arguments.fragment)))
    elif not streams:
        print(_printed(notes, arguments.format or "text", arguments.fragment), end="")
    for gap in gaps if formats or arguments.macros else ():  # the file that says so may go unread
        print(f"symbayes: {gap}", file=sys.stderr)
    return max(status, int(bool(gaps)))


def _format_of(output: Path, asked: str | None, paths: list[Path]) -> str:
    if output.resolve() in [path.resolve() for path in paths]:
        raise InputError(f"{output} is an input, and will not be overwritten")
    implied = _FORMATS.get(output.suffix.lower(), asked)
    if implied is None:
        raise InputError(f"{output}: end the name in one of {', '.join(_FORMATS)}, or give --format")
    if asked and implied == "text":
        return asked
    if asked and implied != asked and (asked, implied) != ("latex", "pdf"):
        raise InputError(f"{output} would hold {implied}, but --format says {asked}")
    return implied


def _printed(notes: "Notes", form: str, fragment: bool = False, stem: str = "figure") -> str:
    if form == "json":
        return "".join(json.dumps(entry) + "\n" for entry in notes.json())
    if form == "latex":
        return notes.latex(not fragment, stem).rstrip("\n") + "\n"
    return (notes.markdown(stem) if form == "markdown" else notes.text()).rstrip("\n") + "\n"


def _files(notes: "Notes", formats: dict[Path, str], fragment: bool) -> Iterator[tuple[Path, str | bytes]]:
    """The output files, and the figures that go beside them. A figure is drawn once for its LaTeX and its PDF."""
    from symbayes.render.pdf import pdf_bytes

    figures = cache(notes.figures)
    for path, form in formats.items():
        stem = re.sub(r"[^A-Za-z0-9]+", "-", f"{path.stem}-figure")
        if form == "pdf":
            yield path, pdf_bytes(notes.latex(True, stem), str(path), figures("pdf", stem))
            continue
        yield path, _printed(notes, form, fragment, stem)
        if suffix := {"latex": "pdf", "markdown": "png"}.get(form):
            yield from ((path.with_name(name), content) for name, content in figures(suffix, stem).items())
