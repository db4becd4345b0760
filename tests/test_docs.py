"""The examples in the README and the manual. The blocks of each page run in order, in an empty folder.

A `python` block is run. Any other block whose first line is a comment with a file's name is saved under that name,
and a `toml` block is derived too. In a `console` block each `$ symbayes` command is run, and must print what is shown
below it, where a line of three dots stands for any lines.
"""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
from markdown_it import MarkdownIt
from tex import require_tex

from symbayes.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def is_shown(shown, printed):
    lines = [r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line.rstrip()) + "\n" for line in shown.splitlines()]
    return re.fullmatch("".join(lines), "".join(line.rstrip() + "\n" for line in printed.strip().splitlines()))


def run_console(block, capsys):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *words = shlex.split(command, comments=True)
        if program == "symbayes":
            if any(word.endswith(".pdf") for word in words):
                require_tex()
            capsys.readouterr()
            main(words)
            printed = "".join(capsys.readouterr())
            assert is_shown(shown.strip(), printed), f"{command} prints:\n{printed}"


@each_page
def test_examples(page, tmp_path, monkeypatch, capsys):
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    for block in (token for token in tokens(page) if token.type == "fence"):
        source = tmp_path / f"line-{block.map[0] + 1}.{block.info}"
        if name := re.match(r"(?:#|%|<!--) ([\w-]+\.\w+)(?: -->)?\n", block.content):
            source = folder / name[1]
        source.write_text(block.content, encoding="utf-8")
        if block.info == "python":
            exec(compile(block.content, source, "exec"), vars(module))
        elif block.info == "toml":
            assert main(["derive", str(source), "--time-limit", "300"]) == 0, capsys.readouterr()
        elif block.info == "console":
            run_console(block.content, capsys)


@each_page
def test_links(page):
    links = [
        child.attrs["href"] for token in tokens(page) for child in token.children or () if child.type == "link_open"
    ]
    for path, _, anchor in (link.partition("#") for link in links if ":" not in link):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            parts = tokens(target)
            headings = [text.content for opening, text in zip(parts, parts[1:]) if opening.type == "heading_open"]
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_output_that_differs_is_noticed():
    assert is_shown("a\n...\nd", "a\nb\nc\nd\n")
    assert not is_shown("a\nd", "a\nb\nd\n") and not is_shown("a", "a\nb\n") and not is_shown("", "a\n")
