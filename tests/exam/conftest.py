import pytest

from symbayes.exam import make_exam

CLAIMS = """
title = "Claims"
likelihood = "Poisson(theta)"
parameter = "theta"
prior = "Gamma(alpha, beta)"
iid = "n"

[vary]
alpha = [2, 3, 4]
beta = [1, 1.5]
n = { from = 4, to = 7 }

[[ask]]
find = "posterior"
marks = 5

[[ask]]
find = "bayes_rule"
marks = 1

[[ask]]
find = "predictive"
event = "Eq(x, 0)"

[[ask]]
find = "credible_interval"
level = 0.9
marks = 9
"""
COIN = """
likelihood = "Binomial(m, p)"
parameter = "p"
prior = "Beta(alpha, beta)"
data = [3]

[values]
m = 10
alpha = 2
beta = 5
"""


@pytest.fixture(scope="session")
def claims_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("problems") / "claims.toml"
    path.write_text(CLAIMS)
    return path


@pytest.fixture(scope="session")
def claims(claims_file):
    return make_exam(claims_file, variants=5, seed=3)


@pytest.fixture
def problem(tmp_path):
    """Writes a problem file from its text."""

    def write(text, name="problem.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def coin(problem):
    """Writes a binomial problem with more keys at its top, more tables, and more keys in its one ask."""

    def write(top="", tables="", ask="", name="problem.toml"):
        return problem(f'{top}\n{COIN}\n{tables}\n[[ask]]\nfind = "bayes_rule"\n{ask}\n', name)

    return write
