"""Replicates that were made elsewhere."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from uproc import Results


def summary_of(**columns):
    return Results.from_frame(pd.DataFrame(columns), []).summary().set_index("output")


@pytest.mark.parametrize(
    "marks",
    [
        [None, None, None, "ValueError"],
        ["", " ", np.nan, "timeout"],
        [False, False, False, True],
        [0, 0, 0, 137],
        [None, None, None, ValueError()],
        pd.Categorical([None, None, None, "diverged"]),
    ],
)
@pytest.mark.parametrize("last", [100, "timeout"])
def test_a_marked_row_is_counted_as_failed_and_left_out(marks, last):
    summary = summary_of(x=[1, 2, 3, last], ok=[True, True, True, False], exception=marks)
    assert summary[["estimate", "reps", "failed"]].to_numpy().tolist() == [[2, 3, 1], [1, 3, 1]]


@pytest.mark.parametrize(
    "entries",
    ["1.5 . 2", "1.5 timeout timeout timeout", "True crashed False", "1 2,5 3,5", "1 <0.01 2"],
)
def test_a_word_among_numbers_is_named_with_its_row(entries):
    frame = pd.read_csv(io.StringIO("\n".join(["x", *entries.split()])), sep=";")
    with pytest.raises(ValueError, match=f"'x' holds numbers, but row 1 has '{frame.x[1]}'"):
        Results.from_frame(frame, [])
    assert Results.from_frame(frame.astype("category"), []).summary().empty


def test_numbers_held_as_text_or_objects_count_and_text_stays_text():
    summary = summary_of(
        text=["1", " 3 ", ""],
        decimal=[Decimal(1), Decimal(2), Decimal(3)],
        mixed=[True, 2.5, "2.5"],
        commit=["a1f", "123", "9bc"],
    )
    assert summary.estimate.to_dict() == {"text": 2, "decimal": 2, "mixed": 2}


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_frames_give_what_pandas_gives(library):
    columns = {
        "m": ["a", "b"] * 3,
        "x": [1, 2, None, 4, 5, 60],
        "ok": [True, None, False, True, True, False],
        "exception": [None] * 5 + ["diverged"],
    }
    make = pa.table if library == "pyarrow" else pytest.importorskip("polars").DataFrame
    ours = Results.from_frame(make(columns), "m").summary()
    pd.testing.assert_frame_equal(ours, Results.from_frame(pd.DataFrame(columns), "m").summary())
    assert ours.estimate.tolist() == pytest.approx([3, 2 / 3, 3, 1])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"n": [1, 1], "rep": [0, 0], "x": [1, 2]}, "two rows have"),
        ({"m": [1], "x": [1]}, "factors must be among"),
        ({"n": [1, None], "x": [1, 2]}, "missing in row 1"),
    ],
)
def test_a_frame_that_is_no_study_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        Results.from_frame(pd.DataFrame(columns), ["n"])
