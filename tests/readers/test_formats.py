"""ARFF, PHYLIP, typed formats, and the flags that settle what a file does not."""

import io
import json
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from uproc.cli import console
from uproc.readers.hints import Hints
from uproc.readers.matrix import read_matrix
from uproc.readers.points import read_points

from commands import invoke

VALUES = [[41120, 74929], [41350, 75210], [40877, 74002], [41009, 74555]]
D = squareform(pdist(np.random.default_rng(0).random((9, 2)))).round(4)


@pytest.fixture
def file(tmp_path):
    def holding(text):
        (tmp_path / "data").write_text(text, encoding="utf-8")
        return tmp_path / "data"

    return holding


def arff(rows):
    head = "% A survey\n@RELATION r\n@attribute 'east m' numeric\n@attribute north INTEGER\n"
    return (
        head + "@attribute kind {1,2}\n@attribute day date yyyy-MM-dd\n\n@data\n" + "\n".join(rows)
    )


def test_arff_dense_and_sparse(file):
    dense = [f"{x},{y},1,2020-01-01" for x, y in VALUES] + ["?,1,2,2020-01-02"]
    sparse = [f"{{0 {x}, 1 {y}, 2 1, 3 2020-01-01}}" for x, y in VALUES]
    for rows in [dense, sparse]:
        data = read_points(file(arff(rows)))
        assert (data.values.tolist(), data.columns) == (VALUES, ["east m", "north"])


def test_a_bad_line_of_arff_is_named(file):
    with pytest.raises(ValueError, match="line 10 is not valid ARFF"):
        read_points(file(arff(["1,2,1,2020-01-01", "1,2"])))


@pytest.mark.parametrize("names", [[f"fern{i}" for i in range(9)], list(map(str, range(101, 110)))])
@pytest.mark.parametrize("width", [4, 99])
@pytest.mark.parametrize("shape", ["square", "lower", "lower with diagonal", "upper"])
def test_phylip(file, names, width, shape):
    lines = ["    9"]
    for i, name in enumerate(names):
        ends = {"square": (0, 9), "lower": (0, i), "upper": (i + 1, 9)}.get(shape, (0, i + 1))
        row = [f"{x:.4f}" for x in D[i, slice(*ends)]]
        wrapped = [" ".join(row[at : at + width]) for at in range(0, len(row), width)]
        lines.append(f"{name:10} " + "\n ".join(wrapped))
    data = read_matrix(file("\n".join(lines)))
    assert (data.values.tolist(), data.columns) == (D.tolist(), names)


def test_the_flags_settle_a_file(file):
    text = "3 7\n9 9\nx|y\n1|2\n-1|4\n5|6\n7|9\n"
    data = read_points(file(text), hints=Hints(None, "|", 2, ["-1"]))
    assert (data.values.tolist(), data.lines.tolist()) == ([[1, 2], [5, 6], [7, 9]], [4, 5, 6, 7])
    flags = ["--sep", "|", "--skip", 2, "--na", -1, "--cells", 1, "--json"]
    assert json.loads(invoke("analyze", file(text), *flags).stdout)["n"] == 3


@pytest.mark.parametrize(
    ("text", "flag"),
    [("x,y\n1,2\n3,unknown\n5,6\n7,8\n", "--na"), ("x,y\n1,2\n3,4,5\n5,6\n7,8\n", "--sep")],
)
def test_a_refusal_names_the_flag_that_may_settle_it(file, text, flag):
    with pytest.raises(ValueError, match=flag):
        read_points(file(text))


def test_periods_and_months_are_dates(tmp_path):
    frame = pd.DataFrame(
        {"x": [1.0, 2, 4], "month": pd.period_range("2020-01", periods=3, freq="M")}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    assert read_points(tmp_path / "a.parquet").columns == ["x"]
    np.save(tmp_path / "b.npy", np.arange("2020-01", "2020-04", dtype="datetime64[M]"))
    with pytest.raises(ValueError, match=r"no column of numbers.*2020-01"):
        read_points(tmp_path / "b.npy")


def test_an_empty_chart_sheet_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *VALUES]:
        book.active.append(row)
    book.create_chartsheet("Chart", 0)
    book.save(tmp_path / "book.xlsx")
    assert read_points(tmp_path / "book.xlsx").values.tolist() == VALUES


def test_numbers_stay_readable_on_a_narrow_stream(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    console.guarded(lambda: print("−0.508 × 10⁻⁵ ≤ α", end="", flush=True))()
    assert stream.buffer.getvalue().decode("cp1252") == "-0.508 × 10^-5 <= alpha"
