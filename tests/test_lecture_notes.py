"""The examples of notes that fetch their formulas by name."""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest
from tex import assert_compiles

import symbayes as sb
from symbayes.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples" / "notes"
MEAN = r"\frac{\beta+n}{\alpha+T}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def macros():
    assert main(["derive", "reliability.toml", "--macros", "-o", "results.tex"]) == 0
    return Path("results.tex").read_text()


def change_the_prior():
    model = Path("reliability.toml")
    model.write_text(model.read_text().replace('"Gamma(beta, alpha)"', '"Exponential(alpha)"'))


def shown(code, names):
    """What a notebook shows for a cell."""
    *body, last = ast.parse(code.strip()).body
    if not isinstance(last, ast.Expr):
        return exec(code, names) or ""
    exec(compile(ast.Module(body, []), "cell", "exec"), names)
    return eval(ast.unparse(last), names)._repr_markdown_()


def test_latex_follows_the_model():
    before = macros()
    assert rf"sb:formula:rate\endcsname{{\ensuremath{{{MEAN}}}}}" in before
    assert rf"sb:value:rate\endcsname{{\ensuremath{{{7 / 7.2:.4f}}}}}" in before
    assert_compiles(Path("lecture.tex").read_text(), {"results.tex": before.encode()})
    change_the_prior()
    after = macros()
    assert r"\beta" not in after and r"\frac{n+1}{\alpha+T}" in after


def test_latex_stops_at_a_name_that_has_gone():
    results = macros().replace(":rate", ":speed")
    with pytest.raises(sb.InputError, match="no formula with the name `rate'"):
        assert_compiles(Path("lecture.tex").read_text(), {"results.tex": results.encode()})


def test_the_quarto_document():
    names = {}
    pieces = re.findall(r"```\{python\}(.*?)```|`\{python\}(.*?)`", Path("lecture.qmd").read_text(), re.DOTALL)
    outputs = [shown(chunk or inline, names) for chunk, inline in pieces]
    assert outputs[2:4] == [f"${MEAN}$", "$0.9722$"]
    assert "likelihood" in outputs[1] and "likelihood" not in outputs[4] and "t_0" in outputs[4]


def test_the_notebook_follows_the_model():
    def run():
        names, cells = {}, json.loads(Path("lecture.ipynb").read_text())["cells"]
        return [shown("".join(cell["source"]), names) for cell in cells if cell["cell_type"] == "code"]

    assert all(r"\beta" in output for output in run())
    change_the_prior()
    assert not any(r"\beta" in output for output in run())


def test_a_formula_stands_without_the_derivations_abbreviations():
    model = sb.Model("Normal(theta, sigma^2)", "Normal(mu, tau^2)", "theta", iid="n")
    assert sb.posterior_risk(model).formula == r"\frac{1}{n/\sigma^2+1/\tau^2}"
    assert "_n" not in sb.posterior(model).equation


def test_conditions_and_missing_pieces():
    rule = sb.bayes_rule(sb.Model(posterior="Gamma(k, r)", parameter="theta"), loss="relative")
    assert (rule.formula, rule.proviso) == (r"\frac{k-2}{r}", "k>2")
    with pytest.raises(sb.InputError, match="has no value"):
        _ = rule.decimal


@pytest.mark.parametrize(("name", "message"), [('"posterior"', "has this name"), (r"'a\input}'", "cannot fetch")])
def test_bad_names_leave_the_old_macros(name, message, capsys):
    before, model = macros(), Path("reliability.toml")
    model.write_text(model.read_text().replace('"rate"', name))
    assert main(["derive", "reliability.toml", "--macros", "-o", "results.tex"]) == 2
    assert message in capsys.readouterr().err and Path("results.tex").read_text() == before
