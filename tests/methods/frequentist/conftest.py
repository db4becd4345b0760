import pytest

from symbayes.api.model import TIME_LIMIT


@pytest.fixture(autouse=True)
def ample_time():
    token = TIME_LIMIT.set(300.0)
    yield
    TIME_LIMIT.reset(token)
