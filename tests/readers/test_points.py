import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uproc.readers import files, tables
from uproc.readers.files import Hints
from uproc.readers.points import read_points

FRAME = pd.DataFrame(
    {
        "site": ["Zürich", "Évora", "New York", "Zürich", "Évora", "New York", "Évora"],
        "BMI": [21.5, -3.25, 1234.5, 18.0, 0.125, 7.75, 30.5],
        "count": [3, 12, 950, 4000, 7, 21, 5],
    }
)
VALUES = FRAME[["BMI", "count"]].to_numpy()
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None, labels=(), **hints):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_points(path, columns=columns, labels=labels, hints=Hints(**hints))

    return read


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def as_csv(**options):
    return FRAME.to_csv(**{"index": False, "lineterminator": "\n", **options})


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return saved(book.save)


ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
FORMS = {
    "clean": CLEAN,
    "semicolons": as_csv(sep=";"),
    "tabs": as_csv(sep="\t"),
    "spaces": as_csv(sep=" "),
    "lined up": FRAME.replace("New York", "NY").to_string(index=False),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal commas": as_csv(sep=";", decimal=","),
    "decimal commas and tabs": as_csv(sep="\t", decimal=","),
    "decimal commas and spaces": as_csv(sep=" ", decimal=","),
    "quoted decimal commas": as_csv(decimal=","),
    "grouped with commas": CLEAN.replace("1234.5", '"1,234.5"').replace("4000", '"4,000"'),
    "grouped with points": as_csv(sep=";", decimal=",").replace("4000", "4.000"),
    "grouped with spaces": CLEAN.replace("4000", "4\u202f000").replace("-3", "\u22123"),
    "exponents": as_csv(float_format="%+.6e"),
    "all quoted": as_csv(quoting=1),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": as_csv(sep="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\nÉ", "\n\n,,\n  \nÉ") + "\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Survey of 2024\n" + CLEAN,
    "title with a comma": "Survey, spring 2024\n\n" + CLEAN,
    "padded title and details": "Survey,,\nRows,7,\n,,\n" + CLEAN,
    "title and semicolons": "Survey, 2024\n" + as_csv(sep=";", decimal=","),
    "comments": "# made by hand\n# " + as_csv(sep=" "),
    "a comment among the rows": CLEAN.replace("\nNew", "\n# checked\nNew", 1),
    "Excel's separator line": "sep=;\n" + as_csv(sep=";"),
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "footer": CLEAN + "\nSource: survey, 2024\n",
    "pandas' index": as_csv(index=True),
    "pandas' index, read back": "Unnamed: 0" + as_csv(index=True),
    "R's write.table": as_csv(index=True, index_label=False, sep=" ", quoting=2),
    "first name like a bitmap": FRAME[["BMI", "count", "site"]].to_csv(index=False),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": saved(FRAME.to_excel),
    "xlsx with a cover and a title": workbook([["Read me"]], [["Survey"], [], *ROWS]),
    "xlsx with a margin": saved(lambda file: FRAME.to_excel(file, startrow=3, startcol=5)),
    "parquet": saved(FRAME.to_parquet),
    "parquet with an index": saved(FRAME.set_axis([9, 4, 1, 7, 3, 2, 0]).to_parquet),
    "parquet with categories": saved(FRAME.astype({"site": "category"}).to_parquet),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    data = read(FORMS[form], labels=["site"])
    assert data.columns == ["BMI", "count"]
    np.testing.assert_array_equal(data.values, VALUES)
    assert data.labels["site"].tolist() == [0, 1, 2, 0, 1, 2, 1]
    assert data.kept.all()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_even_far_down_the_file(read, encoding):
    text = "x,name\n" + "1.5,a\n" * 40_000 + "2.5,caf\xe9\n3.5,caf\xe8\n"
    assert read(text.encode(encoding), labels=["name"]).labels["name"][-2:].tolist() == [1, 2]
    assert read("größe,b\n1.5,2\n3,4\n".encode(encoding)).columns == ["größe", "b"]


@pytest.mark.parametrize(
    "content",
    [
        as_csv(header=False),
        as_csv(header=False, sep=";", decimal=","),
        "Survey\n" + as_csv(header=False),
        saved(lambda file: np.savetxt(file, VALUES)),
        saved(lambda file: np.savetxt(file, VALUES, fmt="%10.3f")),
        saved(lambda file: np.save(file, VALUES)),
        saved(lambda file: np.save(file, np.asfortranarray(VALUES.astype(">f4")))),
        workbook(ROWS[1:]),
    ],
    ids=range(8),
)
def test_without_a_header_the_first_row_is_data(read, content):
    np.testing.assert_array_equal(read(content).values, VALUES)


def test_unnamed_columns_go_by_number(read):
    data = read(as_csv(header=False), columns=["3"], labels=["1"])
    np.testing.assert_array_equal(data.values, VALUES[:, 1:])
    assert "no header" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "columns", "values"),
    [
        ("0,1\n0.5,2\n3,4.5\n", ["0", "1"], [[0.5, 2], [3, 4.5]]),
        (",0,1\n0,5,2\n1,3,4\n", ["0", "1"], [[5, 2], [3, 4]]),
        ("0\n0.5\n1.0\n2.5\n", ["0"], [[0.5], [1], [2.5]]),
        ("land,2019,2020\nA,5,2\nB,3,4\n", ["2019", "2020"], [[5, 2], [3, 4]]),
        (",,2019,2020\n,0,5,2\n,1,3,4\n", ["2019", "2020"], [[5, 2], [3, 4]]),
        ("1,2,3\n4,5,6\n7,8,9\n", ["1", "2", "3"], [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("0\n0.5\n1\n1.5\n", ["1"], [[0], [0.5], [1], [1.5]]),
    ],
)
def test_numbers_are_a_header_only_where_they_count_the_columns(read, content, columns, values):
    data = read(content)
    assert (data.columns, data.values.tolist()) == (columns, values)


@pytest.mark.parametrize(
    "content",
    [
        "x\n1.5\n-2\n30.25\n",
        "body mass (kg)\n1.5\n-2\n30.25\n",
        "x\n1,5\n-2\n30,25\n",
        'x\n"1,5"\n-2\n"30,25"\n',
        "A survey, in 2024\n\nx\n1.5\n-2\n30.25\n",
        "1,5\n-2\n30,25\n",
        '"x"\n"1" 1.5\n"2" -2\n"3" 30.25\n',
        saved(lambda file: np.save(file, [1.5, -2, 30.25])),
    ],
    ids=range(8),
)
def test_one_column(read, content):
    assert read(content).values.tolist() == [[1.5], [-2], [30.25]]


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=3, max_size=8),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", ",,"]),
    index=st.booleans(),
)
def test_any_floats_come_back_bit_for_bit(tmp_path_factory, rows, dialect, index):
    path = tmp_path_factory.mktemp("floats") / "table.csv"
    frame = pd.DataFrame([*rows, (0.5, 0.5, 0.5)], columns=["a", "b", "c"])
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index=index)
    np.testing.assert_array_equal(read_points(path).values, frame.to_numpy())


def test_what_is_left_out_is_said(read):
    data = read(FRAME.assign(nothing=np.nan, code=[*"abcdef", "7"]).to_csv())
    assert data.notes == [
        "Left out as the row index: column 1.",
        "Left out as text: columns site, code (though line 8 holds a number).",
        "Left out as empty: column nothing.",
    ]
    assert data.row_names == list("0123456")


def test_numeric_labels_are_no_feature(read):
    data = read("x,group\n0.5,1\n1.5,2.0\n2.5,1.0\n3.5,2\n", labels=["group"])
    assert (data.columns, data.labels["group"].tolist()) == (["x"], [0, 1, 0, 1])


def test_labels_are_trimmed_and_composed_and_near_twins_are_pointed_out(read):
    data = read("x,g\n1, \xe9t\xe9\n2,e\u0301te\u0301 \n3,None\n4,none\n", labels=["g"])
    assert data.labels["g"].tolist() == [0, 0, 1, 2]
    assert "'None' and 'none' count as two groups" in data.notes[0]


@pytest.mark.parametrize("code", [".", ".a", ".z", ".B", "._", "#NULL!", "#DIV/0!"])
def test_the_missing_codes_of_other_programs_are_no_group_and_no_number(read, code):
    data = read(f"x,g\n1.5,1\n2,{code}\n{code},2\n4,2\n7,1\n", labels=["g"])
    assert (data.values.tolist(), data.labels["g"].tolist()) == ([[1.5], [4], [7]], [0, 1, 0])


def test_a_no_break_space_makes_no_new_group(read):
    data = read("x,g\n1,La Paz\n2,Lima\n3,La\u00a0Paz\n", labels=["g"])
    assert data.labels["g"].tolist() == [0, 1, 0]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_free_text_is_not_split_at_its_spaces(read, separator):
    rows = ["note|mass", "seen at dusk by the mill|1.5", "ring lost in the reeds|2", "a bird|4"]
    assert read("\n".join(rows).replace("|", separator)).values.tolist() == [[1.5], [2], [4]]


def test_a_space_groups_thousands_in_one_column(read):
    assert read("pay\n45 000\n52 500\n61 250\n").values.tolist() == [[45000], [52500], [61250]]
    assert read("age cm\n45 170\n52 165\n").values.tolist() == [[45, 170], [52, 165]]


def test_a_name_and_one_comma_without_a_header_need_an_option(read):
    content = "Plot 1,5\nPlot 2,25\nPlot 3,75\n"
    with pytest.raises(ValueError, match="--decimal comma, or --sep comma"):
        read(content)
    assert read(content, sep=",").values.tolist() == [[5], [25], [75]]
    assert read(content, decimal="comma").values.tolist() == [[1.5], [2.25], [3.75]]


def test_a_markdown_fence_is_no_header(read):
    assert read("```csv\nx\n1.5\n2.5\n7\n```\n").values.tolist() == [[1.5], [2.5], [7]]
    with pytest.raises(ValueError, match="decimal mark or a separator"):
        read("```csv\n12,5\n13,7\n9,1\n```\n")


def test_file_extensions_are_groups(read):
    assert read("x,g\n1,.c\n2,.h\n3,NA\n4,.c\n", labels=["g"]).labels["g"].tolist() == [0, 1, 0]


@pytest.mark.parametrize("header", ["", "eggs chicks\n", "nest eggs chicks\n"])
@pytest.mark.parametrize("spaced", [[0], [3], [5], [3, 4], [1, 2, 3, 4, 5], [2, 4, 5]], ids=str)
def test_a_space_in_an_unquoted_name_is_blamed(read, header, spaced):
    names = [f"Old {name}" if i in spaced else name for i, name in enumerate("ABCDEF")]
    rows = "".join(f"{name} {9 + i} {i % 4}\n" for i, name in enumerate(names))
    line = spaced[0] + 1 + bool(header)
    with pytest.raises(ValueError, match=f"line {line} .*the space in '{names[spaced[0]]}'"):
        read(header + rows)


def test_doubtful_features_are_used_and_pointed_out(read):
    content = FRAME.assign(year=2020, no=range(7), depth=-999).to_csv(index=False)
    data = read(content)
    assert data.columns == ["BMI", "count", "year", "no", "depth"]
    assert "identifier or a date: year, no." in data.notes[1]
    assert "-999 in 'depth'" in data.notes[2]
    assert read(content, columns=["year", "BMI"]).notes == []


@pytest.mark.parametrize("gap", ["NA", "NaN", "", "#N/A"])
@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_rows_with_gaps_in_used_columns_are_left_out_and_counted(read, gap, separator):
    rows = [["x", "y", "g", "z"], [gap, 1, "a", 1], [2, 3, "a", gap], [4, 5, gap, 1]]
    rows += [[6, 7, "b", 1], [8, gap, "b", 1], [9, 9, "b", 1]]
    content = "\n".join(separator.join(map(str, row)) for row in rows)
    data = read(content, columns=["x", "y"], labels=["g"])
    assert data.values.tolist() == [[2, 3], [6, 7], [9, 9]]
    assert data.lines[~data.kept].tolist() == [2, 4, 6]
    assert "3 rows with missing values: lines 2, 4, 6" in data.notes[-1]


def test_a_first_row_with_gaps_is_neither_header_nor_title(read):
    data = read("a,NA,NA\nb,1.5,2\nc,2.5,3\nd,0.5,4\n")
    assert data.kept.tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,oops\n5,6\n", "line 3, column 'y': 'oops' is not a number"),
        ("x,y\n1,oops\n3,4\n5,6\n", "line 2, column 'y': 'oops'"),
        ("x,y\nbad,worse\n3,4\n5,6\n", "line 2, column 'x': 'bad'"),
        ("x\noops\n3\n5\n", "line 2, column 'x': 'oops'"),
        ("1.5,oops\n3,4\n5,6\n", "line 1, column '2': 'oops'"),
        ("x,y\n1,?\n3,?\n5,?\n7,8\n9,1\n", "line 2, column 'y'.*first of 3"),
        ('Title\n\nn,x\n"two\nlines",1\n\na,2\nb,<3\nc,4\n', "line 8, column 'x': '<3'"),
        ("x,y\n1,2\n3,inf\n5,6\n", "line 3, column 'y': 'inf' is not finite"),
        ("x;y\n1.5;2\n3,5;4\n5.5;6\n", "line 3, column 'x': '3,5'.*decimal point"),
        (workbook([["x"], [], [1], ["oops"], [3]]), "row 4, column 'x': 'oops'"),
        ("x,y\n1.5,2\n3,5,4\n5.5,6\n7,8\n", "line 3 does not have the table's 2 cells"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 3 does not have the table's 3 cells"),
        ("x,y\n1.5,2,3\n4.5,5,6\n7.5,8,9\n", "line 1 .* one name fewer"),
        ('x,n\n1,a\n2,"b\n3,c\n4,d\n', "line 3 has a quote"),
        ("x n\n1 a\n2 " + "b" * 200_000, "line 3 .* too long"),
        ("n,x\na,1\nb,2\nMean,1.5\n", "line 4 is marked 'Mean'"),
        ("x,y\n1,\n,2\n3,\n", "none of the 3 rows"),
        ("n,price\na,$1\nb,$2\n", "no column of numbers"),
        ("a,b\n", "no numbers"),
        ("x1,x2\n", "a header and no rows"),
        ("", "empty"),
        ("\n \n,,\n", "empty|no numbers"),
        (bytes(range(256)) * 8, "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "binary"),
        (b"\0" * 500, "binary"),
        (FORMS["gzip"][:-12], "gzip file is damaged"),
        (FORMS["parquet"][:-12], "Parquet file is damaged"),
        (FORMS["xlsx"][:-200], "no readable .xlsx"),
        (saved(lambda file: np.savez(file, VALUES)), "no readable .xlsx"),
        (saved(lambda file: np.save(file, np.array([{}]))), "array of numbers"),
        (saved(lambda file: np.save(file, np.ones((2, 2, 2)))), "shape"),
        (saved(lambda file: np.save(file, np.ones(4, complex))), "real numbers"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) and value.isprintable() else "file",
)
def test_refusals_name_the_place(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_row_of_totals_is_left_out_and_named(read):
    data = read("n,x,y\na,1,5\nb,2,6\nTotal,3,11\n")
    assert data.values.tolist() == [[1, 5], [2, 6]]
    assert data.kept.tolist() == [True, True, False]
    assert any("line 4, 'Total'" in note for note in data.notes)


@pytest.mark.parametrize(
    "layout",
    [
        "{a}Total,5,6\n{b}Total,24,24\n",
        "{a}a Total,5,6\n{b}b Total,24,24\nGrand Total,29,30\n",
        "{a}Subtotal,5,6\n{b}",
        "{a}Total,5,6\n{b}Total,24,24\nSum,58,60\n",
        "TOTAL a,5,6\n{a}TOTAL b,24,24\n{b}",
    ],
)
def test_subtotals_give_the_same_points_as_the_clean_file(read, layout):
    groups = {"a": "a,1,2\na,2,1\na,2,3\n", "b": "b,8,9\nb,9,7\nb,7,8\n"}
    data = read("site,x,y\n" + layout.format(**groups))
    assert data.values.tolist() == [[1, 2], [2, 1], [2, 3], [8, 9], [9, 7], [7, 8]]
    assert any("up the others" in note for note in data.notes)


def test_durations_are_left_out_as_they_are_in_a_text_file(tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"t": pd.to_timedelta([1, 2, None], "D"), "x": [1.5, 2, 4]}).to_parquet(path)
    assert read_points(path).values.tolist() == [[1.5], [2], [4]]


def test_answers_that_look_like_marks_are_points_without_remark(read):
    data = read("smokes,x,y\nY,1.5,2\nN,2,1\nY,2,3\nN,8,9\n")
    assert (len(data.values), data.notes) == (4, ["Left out as text: column smokes."])


def test_an_unknown_column_says_if_no_header_was_found(read):
    with pytest.raises(ValueError, match=r"no column 'group'.*Found no header: line 1"):
        read("group,10,20\na,11,21\nb,9,19\na,10.5,22\n", labels=["group"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("n,x,y\na,1.5,5\nb,2,6\nc,4,1\nMedian,2,5\nSD,1.3,2.6\n", "Used lines 5, 6, 'Median'"),
        ("n,x,y\na,1.5,5\nTotal,2,6\nc,4,1\nTotal,7,5\n", "Used lines 3, 5, 'Total'"),
        ("x,y\n1,5\n2,6\n4,1\n3,3\n10,15\n", "line 6, though it is the sum"),
        ("x,y\n1.5,5\n-999,6\n4,1\n", "-999 in 'x' as a number"),
        ("x,year\n1.5,2007\n2,2008\n4,2007\n", "an identifier or a date: year"),
    ],
    ids=["statistics", "totals that are no sums", "unmarked total", "missing code", "year"],
)
def test_doubtful_values_are_used_and_named(read, content, words):
    data = read(content)
    assert data.kept.all()
    assert any(words in note for note in data.notes)


def test_a_stray_word_in_an_unused_column_does_no_harm(read):
    assert read("x,y\n1,2\n3,oops\n5,6\n", columns=["x"]).values.tolist() == [[1], [3], [5]]


@pytest.mark.parametrize(
    ("content", "as_point", "as_comma"),
    [
        ('x,y\n"1,234",1\n"5,678",2\n', [1234, 1], [1.234, 1]),
        ("x\ty\n1,234\t1\n5,678\t2\n", [1234, 1], [1.234, 1]),
        ("x;y\n1.234;1\n5.678;2\n", [1.234, 1], [1234, 1]),
        ("x\n1,234\n5,678\n", [1234], [1.234]),
        ("1,5\n2,25\n", [1, 5], [1.5]),
        (workbook([["x", "y"], ["1,234", 1.125], ["5,678", 2.5]]), [1234, 1.125], [1.234, 1.125]),
    ],
    ids=range(6),
)
def test_a_number_with_two_readings_needs_the_option(read, content, as_point, as_comma):
    with pytest.raises(ValueError, match="--decimal comma"):
        read(content)
    assert read(content, decimal="point").values[0].tolist() == as_point
    assert read(content, decimal="comma").values[0].tolist() == as_comma


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("x;y\n1,234;1\n0,678;2\n", 1.234),
        ("x;y\n1,234;1,5\n5,678;2\n", 1.234),
        ("x;y\n1,234;1.5\n5,678;2\n", 1234),
        ("x;y\n1,234;1\n5,678,000;2\n", 1234),
        ("x,y\n1.234,1\n5.678,2\n", 1.234),
    ],
)
def test_the_rest_of_the_file_can_settle_a_number(read, content, first):
    assert read(content).values[0, 0] == first


def test_columns_by_name(read):
    assert read(CLEAN, columns=[" Count", "bmi", "BMI"]).columns == ["count", "BMI"]
    assert read("x,x,X\n1,2,3\n4,5,6\n").columns == ["x", "x (column 2)", "X"]
    for option in ("columns", "labels"):
        with pytest.raises(ValueError, match=f"--{option}.*'mass'.*are site, BMI, count"):
            read(CLEAN, **{option: ["mass"]})


@pytest.mark.parametrize("form", ["clean", "gzip", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("module", "limit"), [(tables, "MAX_VALUES"), (tables, "MAX_COLUMNS"), (files, "MAX_BYTES")]
)
def test_limits(read, monkeypatch, form, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ValueError, match="limit"):
        read(FORMS[form])


def test_the_limit_on_bytes_holds_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit"):
        read(gzip.compress(b"1.5,2\n" * 1000))
