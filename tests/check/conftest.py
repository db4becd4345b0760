import pytest

from symbayes.check import check_file


@pytest.fixture
def check(tmp_path):
    """Check a text as a file of the given name."""

    def run(text, name="notes.md", problem=None):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return check_file(path, problem)

    return run
