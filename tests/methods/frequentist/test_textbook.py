"""The standard results come out as closed forms, with the textbooks' values.

Every seventh row runs by default. With SYMBAYES_ALL_ROWS set, all of them run, and all are verified.
"""

import os

import pytest
from textbook import CHOICES, RISKS, UNBIASED, number, solved

TABLE = [*RISKS, *((keys, "umvu", {"target": target}, formula) for keys, target, formula in UNBIASED), *CHOICES]
ALL = bool(os.environ.get("SYMBAYES_ALL_ROWS"))
ROWS = range(len(TABLE)) if ALL else range(1, len(TABLE), 7)


@pytest.mark.parametrize("row", ROWS, ids=[f"{row}-{TABLE[row][1]}" for row in ROWS])
def test_standard_result(row):
    keys, find, ask, formula = TABLE[row]
    verify = ALL or row % 3 == 0
    outcome = solved(keys, find, ask, verify).outcome
    if "_" in formula:
        assert (outcome.status, outcome.cause) == ("refused", formula.lower())
    else:
        assert outcome.status == "closed_form"
        found = float(outcome.value) if find == "admissible" else outcome.value
        assert found == pytest.approx(number(formula, keys, ask), rel=1e-9, abs=1e-12)
    assert not verify or "unverified" not in [step.verified for step in outcome.steps]
