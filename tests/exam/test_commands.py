"""`symbayes exam` and `symbayes new`."""

import os
import re
import subprocess
import sys

import pytest
from tex import require_tex

from symbayes.cli import main

VARY = "[vary]\nalpha = [1, 2, 3]"


def exam(path, folder, *options):
    return main(["exam", str(path), "-o", str(folder), *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_are_written_with_progress(coin, tmp_path, capsys):
    assert exam(coin(tables=VARY), tmp_path / "out", "--variants", "2", "--no-pdf", "--moodle") == 0
    names = {"paper-1.tex", "paper-2.tex", "solutions-1.tex", "solutions-2.tex", "key.csv", "moodle.xml"}
    assert set(contents(tmp_path / "out")) == names
    assert "version 2 of 2" in capsys.readouterr().err


def test_pdfs_are_written_where_tex_is_present(coin, tmp_path):
    require_tex()
    assert exam(coin(), tmp_path / "out") == 0
    files = contents(tmp_path / "out")
    assert files["paper-1.pdf"][:4] == files["solutions-1.pdf"][:4] == b"%PDF"


def test_without_tex_the_sources_are_written(coin, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert exam(coin(), tmp_path / "out") == 0
    assert set(contents(tmp_path / "out")) == {"paper-1.tex", "solutions-1.tex", "key.csv"}
    assert "texlive" in capsys.readouterr().err


def test_if_tex_fails_nothing_is_written(coin, tmp_path, capsys):
    require_tex()
    assert exam(coin(r"question = '$\nosuchmacro$'"), tmp_path / "out") == 2
    assert not (tmp_path / "out").exists()
    assert "nosuchmacro" in capsys.readouterr().err


def test_with_too_few_variants_nothing_is_written(coin, tmp_path, capsys):
    assert exam(coin(tables=VARY), tmp_path / "out", "--variants", "4") == 1
    assert not (tmp_path / "out").exists()
    assert "4 wanted and 3 found" in capsys.readouterr().err


def test_a_file_that_differs_is_replaced_only_by_force(coin, tmp_path, capsys):
    path, out = coin(tables=VARY), tmp_path / "out"
    assert exam(path, out, "--no-pdf", "--variants", "2") == exam(path, out, "--no-pdf", "--variants", "2") == 0
    (out / "solutions-1.tex").write_text("my own edits")
    (out / "paper-1.tex").unlink()
    before = contents(out)
    assert exam(path, out, "--no-pdf", "--variants", "2") == 2
    assert contents(out) == before
    assert re.search("solutions-1.tex.*--force", capsys.readouterr().err)
    assert exam(path, out, "--no-pdf", "--force") == 0
    assert contents(out)["solutions-1.tex"] != b"my own edits"
    assert contents(out)["paper-2.tex"] == before["paper-2.tex"]
    assert "paper-2.tex" in capsys.readouterr().err


@pytest.mark.parametrize("options", [["--variants", "0"], ["--variants", "100000"], ["--tolerance", "2"]])
def test_bad_options_are_unusable_input(coin, tmp_path, options):
    assert exam(coin(), tmp_path / "out", *options) == 2
    assert not (tmp_path / "out").exists()


def test_another_process_writes_the_same_bytes(claims, claims_file, tmp_path):
    command = [sys.executable, "-m", "symbayes", "exam", claims_file, "--variants", "5", "--seed", "3", "--moodle"]
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    subprocess.run([*command, "--no-pdf", "-o", tmp_path], env=environment, check=True, capture_output=True)
    assert contents(tmp_path) == {name: text.encode() for name, text in claims.files(moodle=True).items()}


def test_a_new_problem_derives_and_makes_an_exam(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new"]) == main(["derive", "problem.toml"]) == 0
    assert f"{(6.5 / 7.5) ** 13:.4f}" in capsys.readouterr().out
    path = tmp_path / "problem.toml"
    path.write_text(re.sub(r"(?ms)^# question = .*?^# '''", lambda m: re.sub("(?m)^# ", "", m[0]), path.read_text()))
    assert exam(path, "out", "--variants", "3", "--no-pdf") == 0
    assert "A help desk gets" in (tmp_path / "out" / "paper-3.tex").read_text()


def test_new_never_overwrites_silently(tmp_path):
    (path := tmp_path / "mine.toml").write_text("mine")
    assert main(["new", str(tmp_path / "mine")]) == 2
    assert path.read_text() == "mine"
    assert main(["new", str(path), "--force"]) == 0
    assert "[[ask]]" in path.read_text()
