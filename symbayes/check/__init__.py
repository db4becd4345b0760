"""Check hand derivations: in a document, as a list of steps, or as one answer."""

from pathlib import Path

from symbayes.check.checker import check_statements
from symbayes.check.facts import Facts
from symbayes.check.report import Link, Report
from symbayes.read.latex.document import read_document
from symbayes.read.latex.statements import statements_of


def check_file(path, problem=None) -> Report:
    return check_statements(statements_of(read_document(Path(path))), str(path), Facts())
