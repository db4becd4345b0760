"""Data in a problem, and CSV files as spreadsheets save them."""

import numpy as np
import pytest
import sympy as sp

from symbayes.errors import InputError
from symbayes.read.data import read_data

ROWS = {(3, 1.5): 1, (0, 1200.25): 1, (7, -2): 1}


def from_file(folder, content, names=("x", "t"), **keys):
    (folder / "d.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_data({"file": "d.csv", **keys}, names, folder)


def test_lists_columns_and_arrays():
    assert read_data([1, 0.5, "3/2", True], ["x"]).columns == {"x": [1, 0.5, sp.Rational(3, 2), 1]}
    assert read_data(4, ["x"]).columns == {"x": [4]}
    assert read_data({"t": np.array([1.5, 1200.25, -2]), "x": (3, 0, 7)}, ["x", "t"]).counts == ROWS
    assert read_data({"x": [0, 1, 2], "frequency": [5, 0, 2]}, ["x"]).counts == {(0,): 5, (2,): 2}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1, "two"], "entry 2"),
        ([1, float("nan")], "entry 2"),
        ([[1, 2]], "entry 1"),
        ([], "no observations"),
        ({"y": [1]}, "no column for x"),
        ({"x": [1, 2], "frequency": [1]}, "x has 2, frequency has 1"),
        ({"x": [1], "frequency": [1.5]}, "whole number"),
        ({"file": "absent.csv"}, "absent.csv: there is no such file"),
    ],
)
def test_bad_data(given, message):
    with pytest.raises(InputError, match=message):
        read_data(given, ["x"])


@pytest.mark.parametrize(
    "content",
    [
        "x,t\n3,1.5\n0,1200.25\n7,-2",
        "\ufeffx,t\r\n3,1.5\r\n0,1200.25\r\n7,-2\r\n",
        "x;t\n3;1,5\n0;1.200,25\n7;-2\n",
        "sep=;\nx;t\n3;1.5\n0;1200.25\n7;−2\n",
        "t\tnote\tx\n1.5\ta, b\t3\n1 200.25\t\t0\n-2\t\t7\n",
        'Claims, by year\n,,\n X , "T",\n\n3, 150%,\n# a remark\n0,"1,200.25",\n7,-2e0,\n,,\n',
        "name,x,t\nJosé,3,1.5\nZoë,0,1200.25\nA,7,-2\n".encode("cp1252"),
    ],
)
def test_the_same_rows_however_they_are_saved(tmp_path, content):
    assert from_file(tmp_path, content).counts == ROWS


def test_named_columns_and_frequencies(tmp_path):
    data = from_file(tmp_path, "Claim Count,n\n0,7\n1,2\n", ["x"], x="claim_count", frequency="n")
    assert (data.counts, data.size) == ({(0,): 7, (1,): 2}, 9)


def test_a_mark_that_could_be_either_needs_saying(tmp_path):
    with pytest.raises(InputError, match="row 3.*'1.200'.*decimal"):
        from_file(tmp_path, "x;t\n1;2\n0;1.200\n")
    assert list(from_file(tmp_path, "x;t\n1;2\n0;1.200\n", decimal=",").columns["t"]) == [2, 1200]
    assert list(from_file(tmp_path, "x,t\n1,2\n0,1.200\n").columns["t"]) == [2, 1.2]
    assert list(from_file(tmp_path, "x\n1,5\n2,25\n", ["x"]).columns["x"]) == [1.5, 2.25]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,t\n1,2\n3,\n", "row 3, column 't' is empty"),
        ("x,t\n1,2\nNA,1\n", "row 3, column 'x': 'NA'"),
        ("x,t\n1,2\nnan,1\n", "row 3"),
        ("x,t\n1,2,5\n", "row 2 has more cells"),
        ("who,x,t\nA,1,2\nTotal,1,2\n", "row 3 is a summary"),
        ("x,t,t\n1,2,3\n", "two columns"),
        ("x,time\n1,2\n", "no column 't'; the nearest header is 'time'"),
        ("1,2\n3,4\n", "needs a header"),
        ("x,t\n1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_file(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, content)


def test_a_long_file_keeps_its_order_and_its_row_numbers(tmp_path):
    lines = [f"{k},{k / 4}" for k in range(9000)]
    lines[4500:4500] = [",", ""]
    data = from_file(tmp_path, "\n".join(["x,t", *lines]))
    assert list(data.columns["x"]) == [4 * t for t in data.columns["t"]] == list(range(9000))
    lines[7000] = "1,oops"
    with pytest.raises(InputError, match="row 7002"):
        from_file(tmp_path, "\n".join(["x,t", *lines]))
