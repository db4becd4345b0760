"""Generated problems against numerics from the definition. SYMBAYES_PROBLEMS sets how many."""

import os

import pytest
from problems import problem
from truth import verdict

from symbayes.methods.solve import Solver
from symbayes.read.problem import problem_from

COUNT = int(os.environ.get("SYMBAYES_PROBLEMS", "60"))


@pytest.mark.parametrize("seed", range(COUNT))
def test_no_answer_is_wrong(seed):
    made = problem(seed)
    read = problem_from(made.table)
    outcome = Solver(read.model).answer(read.asks[0])
    judged, expected = verdict(made, outcome)
    assert judged != "wrong", (made.table, outcome.value, outcome.cause, expected)
