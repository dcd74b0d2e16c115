import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from typer.testing import CliRunner

from uproc.cli import analyze as command
from uproc.cli import app

MEASUREMENTS = "bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g"


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def analyze_json(*arguments):
    result = analyze(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=40)
    x, y = (10 * kind + rng.random((2, 40))).round(3)
    x[3] = np.nan
    return pd.DataFrame({"x": x, "y, cm": y, "kind": kind, "note": "fine"})


@pytest.fixture
def table(frame, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Survey\n\n" + frame.to_csv(index=False, lineterminator="\n"))
    return path


def test_json(table, frame):
    found = analyze_json(table, "--labels", "kind", "--cells", "1-2")
    full = frame.dropna()
    expected = np.mean(pdist(full[["x", "y, cm"]]) * (pdist(full[["kind"]]) == 0))
    assert (found["n"], found["dropped_rows"], found["columns"]) == (39, 1, ["x", "y, cm"])
    assert found["labels"]["kind"].keys() == {"scatter", "stderr"}
    assert found["labels"]["kind"]["scatter"] == pytest.approx(expected, rel=1e-12)
    assert [model["family"][0] for model in found["models"]] == list("TVTV")
    assert found["selected"] == min(found["models"], key=lambda model: model["criterion"])
    assert found["held_out"]["low"] < found["held_out"]["scatter"] < found["held_out"]["high"]


def test_the_seed_decides_everything(table):
    first, again, other = (
        analyze_json(table, "--columns", '"y, cm"', "--cells", "1,3", *seed)
        for seed in ([], ["--seed", 0], ["--seed", 1])
    )
    assert first == again != other
    assert [model["family"] for model in first["models"]] == [
        "Intervals(n_cells=1)",
        "Intervals(n_cells=3)",
    ]


@pytest.mark.parametrize("count", [1, 2])
def test_the_stable_k_does_not_split_a_large_group(tmp_path, count):
    x = np.random.default_rng(0).normal(size=2000) + 10 * (np.arange(2000) % count)
    np.save(tmp_path / "x.npy", x)
    assert analyze_json(tmp_path / "x.npy", "--cells", "1,2,4")["stable_cells"] == count


def test_groups_of_unequal_size_are_found_and_written(tmp_path):
    groups = np.repeat([0, 1, 2], [200, 400, 1400])
    np.save(tmp_path / "x.npy", 8 * groups + np.random.default_rng(0).normal(size=2000))
    (tmp_path / "labels.csv").write_text("line,label,dropped\n")  # As release 0.2.0 wrote it.
    found = analyze_json(tmp_path / "x.npy", "--cells", "2-4", "--out", tmp_path)
    assert (found["stable_cells"], found["stable_family"]) == (3, "Centroids(n_cells=3)")
    labels = pd.read_csv(tmp_path / "labels.csv")
    assert (labels["stable_label"] == groups).mean() > 0.999
    assert labels["label"][groups == 2].nunique() > 1


def test_the_text_says_what_was_used(table):
    text = " ".join(analyze(table, "--labels", "kind", "--cells", "2").stdout.split())
    for said in [
        "39 of 40 rows",
        "Skipped line 1",
        "text: column note",
        "line 7",
        "<- stable, selected",
    ]:
        assert said in text


def test_labels_come_back_in_the_order_of_the_file(table, frame, tmp_path):
    out = tmp_path / "new" / "out"
    for columns in ["x", 'x,"y, cm"']:  # The second run replaces the first.
        assert analyze(table, "--columns", columns, "--cells", "2", "--out", out).exit_code == 0
        labels = pd.read_csv(out / "labels.csv")
        assert labels["line"].tolist() == list(range(4, 44))
        assert labels["dropped"].tolist() == labels["label"].isna().tolist()
        assert labels["dropped"].tolist() == labels["stable_label"].isna().tolist()
        assert labels["dropped"].tolist() == frame["x"].isna().tolist()
        assert (labels["label"] - frame["kind"]).abs().nunique() == 1
    assert (out / "report.html").read_text(encoding="utf-8").count("data:image/png") == 2


def test_a_matrix_whose_names_stay_text(frame, tmp_path):
    full = frame.dropna()
    names = ["=1+1", *(f"p{i}" for i in range(38))]
    matrix = pd.DataFrame(squareform(pdist(full[["x", "y, cm"]])), names, names)
    matrix["<b>$x"] = full["kind"].to_numpy()
    matrix.to_csv(tmp_path / "d.csv")
    options = ["--metric", "precomputed", "--labels", "<b>$x", "--cells", "2", "--out", tmp_path]
    found = analyze_json(tmp_path / "d.csv", *options)
    assert found["selected"]["family"] == "Voronoi(n_cells=2)"
    assert found["selected"]["scatter"] == pytest.approx(found["labels"]["<b>$x"]["scatter"])
    assert pd.read_csv(tmp_path / "labels.csv")["name"].tolist() == ["'=1+1", *names[1:]]
    assert "&lt;b&gt;$x" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["labels.csv", "report.html"])
def test_out_overwrites_nothing_of_the_users(table, tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = analyze(table, "--out", tmp_path)
    assert (result.exit_code, (tmp_path / name).read_text()) == (2, "mine")


def test_long_work_logs_its_progress(table, monkeypatch):
    monkeypatch.setattr(command, "_QUIET_SECONDS", -1)
    assert "fitting 2 cells" in analyze(table, "--columns", "x", "--cells", "2").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cells 1-1000000000", "above the limit of 50"),
        ("--cells 0-3", "--cells takes"),
        ("--cells 5-2", "--cells takes"),
        ("--cells many", "--cells takes"),
        ("--columns z", "The columns are x, y, cm, kind, note"),
        ("--columns ,", "names no column"),
        ("--columns note", "line 4, column 'note'"),
        ("--labels z", "--labels: there is no column 'z'"),
        ("--metric nearness", "unknown metric"),
        ("--metric precomputed", "is square"),
        ("--metric precomputed --standardize", "--standardize is for a table"),
        ("--metric precomputed --columns x", "--columns is for a table"),
        ("--diameter 1", "below a dissimilarity"),
        ("--diameter nan", "--diameter must be positive"),
        ("--decimal comma", "decimal comma"),
    ],
)
def test_bad_input_gets_one_message(table, options, message):
    result = analyze(table, *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("name", ["absent.csv", ".", "two.csv"])
def test_bad_files_get_one_message(tmp_path, name):
    (tmp_path / "two.csv").write_text("x,y\n1.5,2\n3,4\n")
    result = analyze(tmp_path / name)
    assert result.exit_code == 2
    assert result.stderr.startswith("error: ")


RESAVED = {
    "German": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "Unicode text": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16"),
    "spaces": lambda frame, path: frame.to_csv(path, sep=" ", index=False),
    "gzip": lambda frame, path: frame.to_csv(path, compression="gzip"),
    "xlsx": lambda frame, path: frame.to_excel(path, engine="openpyxl"),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("form", [None, *RESAVED])
def test_penguins(public_data, tmp_path, form):
    path = public_data / "penguins.csv"
    if form:
        frame, path = pd.read_csv(path), tmp_path / "penguins.xlsx"
        RESAVED[form](frame, path)
    options = ["--columns", MEASUREMENTS, "--labels", "species", "--cells", "1"]
    for scale, expected in [([], 193.289716876), (["--standardize"], 0.504028420168)]:
        found = analyze_json(path, *options, *scale)
        assert (found["n"], found["dropped_rows"]) == (342, 2)
        assert found["labels"]["species"]["scatter"] == pytest.approx(expected, rel=1e-11)
