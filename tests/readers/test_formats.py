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
from uproc.readers.files import Hints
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


def test_an_omitted_nominal_value_is_the_first_declared(file):
    head = "@relation r\n@attribute depth real\n@attribute wet {1,0}\n@data\n"
    data = read_points(file(head + "{0 3}\n{}\n{0 8, 1 0}\n{1 1}\n{0 5, 1 ?}\n"), labels=["wet"])
    assert data.values.tolist() == [[3], [0], [8], [0]]
    assert data.labels["wet"].tolist() == [0, 0, 1, 0]


def test_arff_is_split_as_weka_splits_it(file):
    lines = [
        "@relation\t'two ports' % a remark",
        "@attribute\t'ship\\'s length'\tREAL % metres",
        '@attribute "load, %" integer [0,100]',
        "@attribute flag{NA, '?', 'a, b'}",
        "@DATA % here they come",
        "61.5\t20\tNA",
        "% none on Sunday",
        "70, 35.5 ,'NA' % it's late",
        "88 41 '?'",
        '90,12,"a, b",',
        "95,13,?",
    ]
    data = read_points(file("\n".join(lines)), labels=["flag"])
    assert data.columns == ["ship's length", "load, %"]
    assert data.values.tolist() == [[61.5, 20], [70, 35.5], [88, 41], [90, 12]]
    assert data.labels["flag"].tolist() == [0, 0, 1, 2]
    assert data.lines[~data.kept].tolist() == [11]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2", "give 4 values"),
        ("1,2,3,2020-01-01", "add '3' to the values declared for 'kind'"),
        ("1,2,1,'2020-01-01", "close the quote"),
        ("1,2,1,2020-01-01,{5}", "weights"),
        ("{0 1, 4 2}", "index below 4"),
        ("{0 1, 1}", "pairs"),
        ("{0 1, 1 2", "pairs"),
    ],
)
def test_a_bad_row_of_arff_is_named(file, row, cause):
    with pytest.raises(ValueError, match=f"line 10 is not valid ARFF.*{cause}"):
        read_points(file(arff(["1,2,1,2020-01-01", row])))


def test_a_bad_header_of_arff_is_named(file):
    with pytest.raises(ValueError, match=r"line 2 is not valid ARFF.*in quotes"):
        read_points(file("@relation r\n@attribute east m numeric\n@data\n1\n"))
    with pytest.raises(ValueError, match="a header and no rows"):
        read_points(file(arff([])))


def test_the_types_of_parquet_hold(tmp_path):
    frame = pd.DataFrame(
        {
            "parcel": [310, 120, 550, 470],
            "area": [1.5, 2.5, 4.0, 8.0],
            "postcode": ["01067", "20095", "80331", "50667"],
            "soil": pd.Categorical([3, 1, 3, 2]),
            "country": ["NA", "ZA", None, "NA"],
        }
    ).set_index("parcel")
    frame.to_parquet(path := tmp_path / "parcels")
    data = read_points(path, labels=["country", "soil"])
    assert (data.columns, data.row_names) == (["area"], ["310", "120", "550", "470"])
    assert data.labels["country"].tolist() == [0, 1, 0]
    assert data.labels["soil"].tolist() == [0, 1, 2]
    assert read_points(path).columns == ["area"]
    assert read_points(path, columns=["postcode", "soil"]).values[0].tolist() == [1067, 3]
    assert read_points(path, labels=["country"], hints=Hints(na=["ZA"])).kept.sum() == 2
    frame.set_index("soil", append=True).to_parquet(path)
    assert read_points(path).columns == ["area"]


def test_the_types_of_an_array_of_records_hold(tmp_path):
    np.save(tmp_path / "a.npy", np.array([("01067", 1.5), ("20095", 2)], "U5, f8"))
    assert read_points(tmp_path / "a.npy").values.tolist() == [[1.5], [2]]


def test_typed_text_beside_a_matrix_is_no_entry(tmp_path):
    frame = pd.DataFrame(D, range(11, 20), list(map(str, range(11, 20)))).rename_axis("plot")
    frame.assign(postcode="01067").to_parquet(tmp_path / "a", index=True)
    assert read_matrix(tmp_path / "a").values.tolist() == D.tolist()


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
