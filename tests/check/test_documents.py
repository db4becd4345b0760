"""Short derivations, model-written. `⟦right¦slip⟧` gives each a correct version and one with a slip."""

import re
from pathlib import Path

import pytest

from symbayes.check import check_file

DOCUMENTS = sorted((Path(__file__).parent / "documents").iterdir())
MARK = re.compile("⟦(.*?)¦(.*?)⟧", re.DOTALL)


def checked(document, version, folder):
    path = folder / document.name
    path.write_text(MARK.sub(lambda mark: mark[version], document.read_text(encoding="utf-8")), encoding="utf-8")
    return check_file(path)


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: path.name)
def test_the_slip_is_found_on_its_line_and_the_correct_version_passes(document, tmp_path):
    good, bad = checked(document, 1, tmp_path), checked(document, 2, tmp_path)
    assert good.wrong == [] and good.count("follows") == 0
    assert good.count("holds") >= max(good.count("unchecked"), 1)
    line = document.read_text(encoding="utf-8").partition("⟦")[0].count("\n") + 1
    assert [link.line for link in bad.wrong][:1] == [line]
