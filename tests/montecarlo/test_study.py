"""A study without a folder: its grid, its seeds, its outputs and its failures."""

import copy
import functools
import hashlib
import math
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from uproc import Study

from commands import install, wait_until


def draw(rng, n, alpha=1):
    x = rng.normal(size=n)
    return {"x": x.mean() * alpha, "up": x[0] > 0, "k": rng.integers(9), "word": f"w{n}"}


def frame_of(trial, grid, reps=6, **options):
    return Study(trial, grid, reps=reps, **options).run(n_jobs=1).frame


def test_the_frame_is_sorted_and_typed():
    frame = frame_of(draw, {"n": [20, 3], "alpha": [1.0, 0.5]}, reps=2)
    assert list(frame) == ["n", "alpha", "rep", "x", "up", "k", "word", "exception"]
    assert frame[["n", "alpha", "rep"]].to_numpy().tolist() == [
        [n, alpha, rep] for n in (3, 20) for alpha in (0.5, 1) for rep in (0, 1)
    ]
    assert [frame[name].dtype.kind for name in ["n", "alpha", "x", "up", "k"]] == list("iffbi")
    assert frame.exception.isna().all()


def test_a_reordered_or_extended_grid_gives_the_same_numbers():
    small = frame_of(draw, {"n": [3, 5], "alpha": [1]})
    large = frame_of(draw, {"alpha": [2, 1], "n": [9, 5, 3]}, reps=9)
    kept = large.query("alpha == 1 and n < 9 and rep < 6").reset_index(drop=True)
    assert_frame_equal(small, kept[list(small)], check_exact=True)


@pytest.mark.parametrize("n", [100.0, np.int32(100), np.float32(100)])
def test_every_spelling_of_a_size_is_one_cell(n):
    assert_frame_equal(frame_of(draw, {"n": [n, 100]}), frame_of(draw, {"n": [100]}))


def test_other_factors_reach_the_trial_as_written():
    frame = frame_of(lambda rng, s: {"type": type(s).__name__}, {"s": [1.0, np.int8(2)]}, reps=1)
    assert frame.type.tolist() == ["float", "int"]


def test_a_list_of_grids_is_their_union_and_labels_stand_for_objects():
    grids = [
        {"n": [1, 2], "f": {"min": min}},
        {"f": {"min": min, "max": max}, "n": [2]},
    ]
    frame = frame_of(lambda rng, n, f: {"y": f(n, 5)}, grids, reps=1)
    assert frame[["n", "f", "y"]].to_numpy().tolist() == [
        [1, "min", 1],
        [2, "max", 5],
        [2, "min", 2],
    ]


def test_a_study_may_have_no_factors():
    results = Study(lambda rng: {"x": rng.random()}, {}, reps=5).run(n_jobs=1)
    assert results.summary().reps.tolist() == [5]


def test_the_stream_is_the_documented_hash_of_the_identity():
    cell = hashlib.sha256(b'7:{"a":"x","n":100}').digest()
    words = hashlib.shake_256(cell + (3).to_bytes(8, "little")).digest(32)
    study = Study(
        lambda rng, n, a: {
            "words": rng.bit_generator.seed_seq.generate_state(4, "u8").tobytes().hex()
        },
        {"n": [100.0], "a": ["x"]},
        reps=1,
        seed=7,
    )
    assert study.replay(3) == {"words": words.hex()}


def test_streams_are_distinct_uniform_and_can_spawn():
    def trial(rng, a):
        first, second = rng.spawn(2)
        return {"u": rng.random(), "v": first.random(), "w": second.random()}

    frames = [frame_of(trial, {"a": [0, 1, "1"]}, reps=300, seed=seed) for seed in (0, 1)]
    values = pd.concat(frames)[["u", "v", "w"]].to_numpy()
    assert len(np.unique(values)) == values.size
    assert stats.kstest(values.ravel(), "uniform").pvalue > 0.001


def test_workers_and_shards_give_the_same_frame():
    weights = functools.cache(lambda n: np.linspace(0, 1, n))

    def trial(rng, n):  # BLAS divides a long product among its threads, which moves its last bits.
        x = rng.normal(size=n)
        return {"dot": x @ weights(n), **({"rare": 1} if x[0] > 1 else {}), "up": x[0] > 0}

    study = Study(trial, {"n": [5, 50_000]}, reps=40)
    whole = study.run(n_jobs=1).frame
    assert_frame_equal(study.run(n_jobs=2).frame, whole, check_exact=True)
    shards = [study.run(n_jobs=1, shard=(i, 3)).frame for i in range(3)]
    assert {len(shard) for shard in shards} <= {26, 27, 28}
    joined = pd.concat(shards).sort_values(["n", "rep"], ignore_index=True)[list(whole)]
    assert_frame_equal(joined, whole, check_exact=True)
    assert study.replay(7, n=50_000)["dot"] == whole["dot"][47]


def test_workers_are_light_single_threaded_and_reused():
    def trial(rng):
        from uproc import Study  # noqa: F401
        from uproc._threads import thread_count

        return {
            "pid": os.getpid(),
            "threads": max(thread_count(), *(pool["num_threads"] for pool in threadpool_info())),
            "heavy": bool({"pandas", "pyarrow", "matplotlib"} & set(sys.modules)),
        }

    study = Study(trial, {}, reps=8)
    first, second = study.run(n_jobs=2).frame, study.run(n_jobs=2).frame
    assert set(first.pid) == set(second.pid)
    assert len(set(first.pid) - {os.getpid()}) == 2
    assert not first.heavy.any()
    assert set(first.threads) == set(study.run(n_jobs=1).frame.threads) == {1}


def test_blas_stays_on_one_thread_until_the_last_caller_leaves():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def trial(rng, first):
        both_inside.wait(120)
        if not first:
            assert early.result(120) == {"threads": 1}
        return {"threads": max(threads())}

    study, both_inside = Study(trial, {"first": [True, False]}, reps=1), threading.Barrier(2)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        before, early = threads(), pool.submit(study.replay, 0, first=True)
        wait_until(lambda: both_inside.n_waiting)
        assert study.replay(0, first=False) == {"threads": 1}
        assert threads() == before


def test_a_worker_that_imported_the_users_module_is_not_reused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    study = Study(lambda rng: {"x": __import__("edited_helper").VALUE}, {}, reps=1)
    for value in (1, 22):
        (tmp_path / "edited_helper.py").write_text(f"VALUE = {value}")
        assert study.run(n_jobs=2).frame.x.item() == value


def test_a_worker_whose_library_was_mended_is_not_reused(tmp_path, monkeypatch):
    install(tmp_path, "mended_package", {"__init__.py": "VALUE = 1"})
    monkeypatch.syspath_prepend(tmp_path)
    study = Study(lambda rng: {"x": __import__("mended_package").VALUE}, {}, reps=1)
    assert study.run(n_jobs=2).frame.x.item() == 1
    install(tmp_path, "mended_package", {"__init__.py": "VALUE = 22"})
    assert study.run(n_jobs=2).frame.x.item() == 22


def test_a_copy_of_a_study_has_its_settings_in_order_and_its_numbers():
    grids = [{"n": [5, 3], "alpha": {"half": 0.5, "one": 1}}, {"alpha": [2.0], "n": [3]}]
    study = Study(draw, grids, reps=lambda n: n, seed=4, expected={"x": -0.5})
    copied = copy.deepcopy(study)
    assert copied.__getstate__() == study.__getstate__()
    assert_frame_equal(copied.run(n_jobs=1).frame, study.run(n_jobs=1).frame, check_exact=True)


def test_a_trial_with_no_source_file_works_with_workers_and_a_folder(tmp_path):
    script = (
        "import sys, uproc\n"
        "SHIFT = 5\n"
        "study = uproc.Study(lambda rng, n: {'x': SHIFT + n}, {'n': [1, 2]}, reps=2)\n"
        "print(study.run(sys.argv[1], n_jobs=2).frame.x.tolist())\n"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[6, 6, 7, 7]", "")


def test_a_trial_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be sent to workers.*n_jobs=1"):
        Study(lambda rng: {"x": lock.locked()}, {}, reps=2).run(n_jobs=2)


def test_a_failure_is_stored_counted_and_not_drawn_again():
    calls = []

    def trial(rng, n):
        calls.append(u := rng.random())
        if u < 0.3:
            raise ValueError("unlucky")
        return {"u": u, "big": u > 0.6}

    study = Study(trial, {"n": [1]}, reps=50)
    with pytest.warns(UserWarning, match=r"(?s)of 50 replicates failed.*study.replay\(\d+, n=1\)"):
        results = study.run(n_jobs=1)
    failed = results.frame.dropna(subset="exception")
    assert (len(calls), len(set(calls))) == (51, 50)  # One is repeated, as a check.
    assert failed.exception.tolist() == ["ValueError: unlucky"] * sum(u < 0.3 for u in set(calls))
    assert results.summary().failed.tolist() == [len(failed)] * 2
    with pytest.raises(ValueError, match="unlucky"):
        study.replay(rep=failed.rep.iloc[0], n=1)


def test_twenty_first_failures_stop_the_study_with_the_traceback():
    calls = []

    def broken(rng, n):
        calls.append(n)
        return {"x": 1 / 0}

    with pytest.raises(RuntimeError, match=r"(?s)first 20.*in broken.*ZeroDivisionError"):
        Study(broken, {"n": [1, 2]}, reps=1000).run(n_jobs=1)
    assert 20 <= len(calls) < 40


def test_one_cell_that_always_fails_does_not_stop_the_others():
    def trial(rng, n):
        time.sleep(0.01 * n)
        return {"x": 1 / n}

    with pytest.warns(UserWarning, match="30 of 60"):
        Study(trial, {"n": [0, 1]}, reps=30).run(n_jobs=2)


def test_a_dead_workers_batch_is_tried_again_and_a_killer_is_stored_as_failed(tmp_path):
    def innocent(rng):
        return {"u": rng.random()}

    expected = frame_of(innocent, {}, reps=300)
    always, once, marker = expected.u[150], expected.u[250], tmp_path / "died"

    def trial(rng):
        u = rng.random()
        if u == always or (u == once and not marker.exists()):
            marker.touch() if u == once else None
            os._exit(1)
        return {"u": u}

    with pytest.warns(UserWarning, match="1 of 300 replicates failed.*killed its worker"):
        frame = Study(trial, {}, reps=300).run(n_jobs=2).frame
    assert marker.exists()
    assert frame.index[frame.exception.notna()].tolist() == [150]
    assert frame.u.drop(150).equals(expected.u.drop(150))


def test_nan_and_left_out_outputs_are_counted():
    def trial(rng):
        u = rng.random()
        return {
            "u": u,
            "nan": math.nan if u < 0.5 else u,
            "flag": None if u < 0.5 else True,
            "never": math.nan,
            **({} if u < 0.5 else {"left": 1}),
        }

    results = Study(trial, {}, reps=40).run(n_jobs=1)
    gaps, summary = int((results.frame.u < 0.5).sum()), results.summary().set_index("output")
    assert summary.failed.to_dict() == {
        "u": 0,
        "nan": gaps,
        "never": 40,
        "flag": gaps,
        "left": gaps,
    }
    assert (summary.reps + summary.failed == 40).all()
    assert results.frame.flag.dtype == "boolean"


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (1.0, TypeError, "must return a dict"),
        (None, TypeError, "must return a dict"),
        ({"x": [1]}, TypeError, "output 'x'.*not list"),
        ({"x": np.ones((2, 2))}, TypeError, r"output 'x'.*shape \(2, 2\)"),
        ({"x": 1j}, TypeError, "output 'x'"),
        ({"x": 2**63}, ValueError, "64 bits"),
        ({1: 1}, TypeError, "name must be a string"),
        ({"rep": 1}, ValueError, "named 'rep'"),
        ({"exception": 1}, ValueError, "named 'exception'"),
        ({"n": 1}, ValueError, "named 'n'"),
    ],
)
def test_a_malformed_result_is_refused_at_the_first_replicate(result, error, message):
    calls = []
    with pytest.raises(error, match=message):
        frame_of(lambda rng, n: calls.append(n) or result, {"n": [1, 2]})
    assert len(calls) == 1


def test_an_output_cannot_be_both_text_and_number():
    with pytest.raises(TypeError, match="'x' is text in some"):
        frame_of(lambda rng, n: {"x": "a" if n == 1 else 2.0}, {"n": [1, 2]})


def test_a_series_keeps_its_labels_like_a_dict():
    def shares(rng):
        return pd.Series(rng.choice(["heads", "tails"], 20)).value_counts(normalize=True)

    as_dict = frame_of(lambda rng: {"share": shares(rng).to_dict()}, {}, reps=30)
    assert_frame_equal(frame_of(lambda rng: {"share": shares(rng)}, {}, reps=30), as_dict)
    assert frame_of(shares, {}, reps=30).heads.equals(as_dict["share.heads"])
    with pytest.raises(ValueError, match=r"both be named 'x\.a'"):
        frame_of(lambda rng: {"x": pd.Series([1, 2], ["a", "a"])}, {})


def test_a_dict_that_the_trial_reuses_is_copied():
    shared = {}
    frame = frame_of(lambda rng: shared.update(u=rng.random()) or shared, {}, reps=50)
    assert frame.u.nunique() == 50


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"trial": 3}, TypeError, "trial must be a function"),
        ({"grid": {"m": [1]}}, TypeError, r"cannot be called as trial\(rng, m=...\)"),
        ({"grid": [1, 2]}, TypeError, "grid must be a dict"),
        ({"grid": {"n": 5}}, TypeError, "needs a list"),
        ({"grid": {"n": "abc"}}, TypeError, "needs a list"),
        ({"grid": {"n": []}}, ValueError, "no values"),
        ({"grid": {"n": [np.mean]}}, TypeError, "dict from labels to objects"),
        ({"grid": {"n": [math.nan]}}, ValueError, "NaN"),
        ({"grid": {"n": [1, True]}}, ValueError, "cannot tell apart"),
        ({"grid": {"rep": [1]}}, ValueError, "cannot be named 'rep'"),
        ({"grid": [{"n": [1]}, {"n": [1], "alpha": [1]}]}, ValueError, "same factors"),
        ({"grid": {"n": range(2000), "alpha": range(2000)}}, ValueError, "4,000,000 settings"),
        ({"reps": 0}, ValueError, "reps must be at least 1"),
        ({"reps": 10**12}, ValueError, "above the limit"),
        ({"seed": None}, TypeError, "seed must be a whole number"),
        ({"expected": -0.5}, TypeError, "expected must be a dict"),
        ({"expected": {"x": "fast"}}, TypeError, "must be a number"),
        ({"expected": {"x": lambda beta: -1}}, TypeError, "takes 'beta'"),
    ],
)
def test_a_bad_study_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        Study(**{"trial": draw, "grid": {"n": [1]}, "reps": 2} | changes)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_jobs": 0}, ValueError, "cannot be 0"),
        ({"shard": (3, 3)}, ValueError, "count from 0"),
        ({"shard": "0/3"}, TypeError, "pair"),
        ({"client": "tcp://host:8786"}, TypeError, "Client"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        Study(draw, {"n": [1]}, reps=2).run(**options)


@pytest.mark.parametrize(
    ("factors", "message"),
    [({}, "give a value"), ({"n": 3}, r"one of \[1, 2\]"), ({"n": 1, "m": 1}, "no factor 'm'")],
)
def test_replay_names_what_is_wrong_with_a_cell(factors, message):
    with pytest.raises(ValueError, match=message):
        Study(draw, {"n": [1, 2]}, reps=2).replay(0, **factors)
