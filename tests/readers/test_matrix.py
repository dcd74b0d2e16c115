import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from uproc.analysis.space import checked_matrix
from uproc.readers.files import Hints
from uproc.readers.matrix import read_matrix

NAMES = ["Oslo", "Bern", "La Paz", "Riga", "Lyon"]
D = squareform(pdist(np.random.default_rng(0).normal(size=(5, 2)) * 40).round(2))
FRAME = pd.DataFrame(D, NAMES, NAMES)
ROW, COLUMN = np.indices(D.shape)
SHAPES = {
    "full": ROW >= 0,
    "no diagonal": ROW != COLUMN,
    "lower": ROW >= COLUMN,
    "upper": ROW <= COLUMN,
    "strictly lower": ROW > COLUMN,
    "strictly upper": ROW < COLUMN,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "matrix"


@pytest.fixture
def read(path):
    def read(text, labels=(), **hints):
        path.write_text(text, encoding="utf-8", newline="")
        return checked_matrix(read_matrix(path, labels=labels, hints=Hints(**hints)))

    return read


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index_label": "town"},
        {"index_label": False},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "na_rep": "NA"},
        {"header": False},
        {"index": False, "na_rep": "NA"},
    ],
    ids=str,
)
@pytest.mark.parametrize("title", ["", "Distances in 2024, by road\n\n"], ids=["", "title"])
def test_names_and_triangles(read, shape, options, title):
    data = read(title + FRAME.where(SHAPES[shape]).to_csv(**options))
    np.testing.assert_array_equal(data.values, D)
    assert data.columns == NAMES
    assert data.kept.all()


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "strictly lower"])
@pytest.mark.parametrize("named", [False, True])
def test_numbers_as_names_or_no_names(read, shape, named):
    text = pd.DataFrame(D).where(SHAPES[shape]).to_csv(index=named, header=named)
    np.testing.assert_array_equal(read(text).values, D)


@pytest.mark.parametrize("names", [range(5), [101, 17, 5, 230, 44]], ids=str)
@pytest.mark.parametrize("options", [{}, {"index": False}, {"header": False}], ids=str)
def test_whole_numbers_under_numeric_names(read, names, options):
    text = pd.DataFrame(D.round().astype(int), names, names).to_csv(**options)
    np.testing.assert_array_equal(read(text).values, D.round())


@pytest.mark.parametrize("shape", ["lower", "upper", "strictly lower", "strictly upper"])
@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("top", ["", "5\n"], ids=["", "phylip"])
def test_triangles_whose_rows_stop_short(read, shape, separator, top):
    rows = [[f"p{i}", *map(str, row[SHAPES[shape][i]])] for i, row in enumerate(D)]
    np.testing.assert_array_equal(read(top + "\n".join(map(separator.join, rows))).values, D)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: FRAME.to_excel(file),
        lambda file: FRAME.where(SHAPES["lower"]).to_excel(file, startrow=2, startcol=1),
        lambda file: FRAME.to_parquet(file),
        lambda file: FRAME[NAMES[::-1]].to_parquet(file),
        lambda file: np.save(file, D),
        lambda file: np.save(file, squareform(D)),
        lambda file: np.savetxt(file, D),
        lambda file: np.savetxt(file, squareform(D)),
    ],
    ids=range(8),
)
def test_other_formats(path, write):
    with path.open("wb") as file:
        write(file)
    np.testing.assert_array_equal(read_matrix(path).values, D)


@pytest.mark.parametrize("shape", ["full", "lower"])
@pytest.mark.parametrize("names", [NAMES, [3, 0, 4, 1, 2]], ids=str)
def test_columns_are_aligned_by_name(read, shape, names):
    frame = pd.DataFrame(D, names, names).where(SHAPES[shape]).iloc[:, [2, 0, 4, 3, 1]]
    data = read(frame.to_csv())
    np.testing.assert_array_equal(data.values, D)
    assert data.row_names == data.columns == list(map(str, names))
    assert any("aligned by name" in note for note in data.notes)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.where(SHAPES["strictly lower"]).iloc[1:, :-1].to_csv(),
        FRAME.where(SHAPES["strictly upper"]).iloc[:-1, 1:].to_csv(),
        FRAME.where(SHAPES["no diagonal"]).to_csv(na_rep="-"),
        FRAME.rename(columns=str.upper).iloc[:, ::-1].to_csv(),
        FRAME.reset_index(names="town").to_csv(),
        FRAME.assign(**{"": NAMES}).iloc[:, [4, 3, 2, 1, 0, 5]].to_csv(index=False),
        "# By road\n" + FRAME.to_csv() + "\nSource: an atlas\n",
    ],
    ids=["lower", "upper", "dashes", "letter case", "index and names", "names last", "footer"],
)
def test_tables_as_they_are_printed(read, text):
    data = read(text)
    np.testing.assert_array_equal(data.values, D)
    assert data.row_names == NAMES


def test_a_markdown_fence_is_no_row(read):
    for text in (FRAME.to_csv(), FRAME.to_csv(index=False, header=False)):
        np.testing.assert_array_equal(read(f"```csv\n{text}```\n").values, D)


def test_a_lower_triangle_needs_no_last_column(read):
    frame = FRAME.where(SHAPES["strictly lower"]).iloc[:, :-1]
    np.testing.assert_array_equal(read(frame.to_csv()).values, D)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("place", [0, 5])
def test_an_empty_column_beside_the_matrix_is_no_point(read, shape, place):
    frame = FRAME.where(SHAPES[shape])
    frame.insert(place, "town", "")
    data = read(frame.to_csv(index=False, na_rep="NA"))
    np.testing.assert_array_equal(data.values, D)
    assert data.columns == NAMES


def test_rising_fractions_can_be_names(read):
    times = [0.5, 1.0, 1.5, 2.5, 4.0]
    np.testing.assert_array_equal(read(pd.DataFrame(D, times, times).to_csv()).values, D)


def test_names_that_r_has_respelled_are_aligned_too(read):
    frame = FRAME[NAMES[::-1]].rename(columns={"La Paz": "La.Paz"})
    np.testing.assert_array_equal(read(frame.to_csv()).values, D)


def test_labels_and_text_beside_the_matrix(read):
    frame = FRAME.assign(group=[1, 2, None, 1, 2], remark="fine")
    data = read(frame.to_csv(), labels=["group"])
    np.testing.assert_array_equal(data.values, np.delete(np.delete(D, 2, 0), 2, 1))
    assert data.labels["group"].tolist() == [0, 1, 0, 1]
    assert data.lines[~data.kept].tolist() == [4]
    assert "Left out as text: remark." in data.notes


def test_a_point_without_entries_is_left_out(read):
    data = read(FRAME.where((ROW != 1) & (COLUMN != 1)).to_csv())
    assert data.kept.tolist() == [True, False, True, True, True]
    np.testing.assert_array_equal(data.values, np.delete(np.delete(D, 1, 0), 1, 1))


def changed(value, *entries):
    frame = FRAME.astype(object)
    for entry in entries:
        frame.iloc[entry] = value
    return frame.to_csv()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed(1.5, (1, 3)), "line 3, column 'Riga' is 1.5 but line 5, column 'Bern'"),
        (changed(-1.5, (1, 3), (3, 1)), "line 3, column 'Riga' is -1.5.*negative"),
        (changed(1.0, (2, 2)), "line 4, column 'La Paz' is 1.*similarity"),
        (changed(0.02, (2, 2)), "line 4, column 'La Paz' is 0.02.*rounding.*np.fill_diagonal"),
        (changed(-0.02, (1, 3), (3, 1)), "negative.*rounding.*np.maximum"),
        (
            pd.DataFrame(D).where(ROW + COLUMN > 0).to_csv(index=False, header=False),
            "whether line 1",
        ),
        (changed(None, (1, 3), (3, 1)), "line 3, column 'Riga' is missing on both sides"),
        (changed("far", (1, 3)), "line 3, column 'Riga': 'far' is not a number"),
        (FRAME.where(SHAPES["lower"], 0).to_csv(), "one triangle.*leave one empty"),
        (FRAME.rename(index={"Bern": "Genf"}).to_csv(), "only a row is named 'Genf'"),
        (FRAME.iloc[:, :3].to_csv(), "5 rows and 3 columns"),
        (FRAME.to_csv() + "Source: a map\n", "6 rows and 5 columns.*'Source: a map'"),
        (FRAME.to_csv() + "Total,1,2,3,4,5\n", "only a row is named 'Total': delete any total"),
        (FRAME.rename(index={"Bern": ""}).to_csv(), "a row has no name"),
        ("1.5\n2.5\n3.5\n4.5\n", "no triangle"),
        ("1.5\n2.5,3.5\n4.5,5.5,6.5\n", "diagonal must be zero"),
    ],
    ids=range(16),
)
def test_refusals_name_the_entry(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
