"""Saving, resuming, and refusing to mix what does not belong together."""

import json
import runpy
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from uproc import Study, load_results
from uproc.montecarlo.storing import store

from commands import parts, write

pytestmark = pytest.mark.filterwarnings("ignore:.*inputs changed")

FORMAT_1 = Path(__file__).with_name("format_1")
GRID = {"n": [1, 2]}


def uniform(rng, n):
    return {"u": rng.random() * n}


def run(out, trial=uniform, grid=GRID, reps=5, seed=0, **options):
    return Study(trial, grid, reps=reps, seed=seed).run(out, n_jobs=1, **options).frame


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def manifest(folder):
    return json.loads((folder / "study.json").read_text())


@pytest.fixture(autouse=True)
def one_part_a_run(monkeypatch):
    monkeypatch.setattr(store, "SAVE_SECONDS", 3600)


@pytest.fixture
def edit(tmp_path):
    """Writes a file, and gives the trial that it then defines."""
    return lambda text: runpy.run_path(str(write(tmp_path / "trial.py", text)))["trial"]


def test_only_missing_replicates_run_and_all_stay_stored(tmp_path):
    calls = []

    def trial(rng, n):
        calls.append(n)
        return uniform(rng, n)

    counts = []
    for reps in (10, 25, 5):
        frame = run(tmp_path, trial, {"n": [1]}, reps)
        counts.append(len(calls))
        assert_frame_equal(frame, run(None, grid={"n": [1]}, reps=reps), check_exact=True)
    # A run that adds replicates repeats one of them, and one that finds some replays one.
    assert counts == [11, 28, 29]
    assert len(load_results(tmp_path).frame) == 25


def test_a_grid_may_be_respelt_reordered_and_extended(tmp_path):
    def trial(rng, n, a):
        return {"u": rng.random()}

    run(tmp_path, trial, {"n": [100], "a": [1]})
    grid = {"a": ["auto", 0.5, 1.0, False], "n": [200, 100.0]}
    frame = run(tmp_path, trial, grid)
    assert_frame_equal(frame, run(None, trial, grid), check_exact=True)
    assert_frame_equal(frame, load_results(tmp_path).frame, check_exact=True)
    assert sum(len(pd.read_parquet(part)) for part in parts(tmp_path)) == 40


def test_shards_fill_one_folder(tmp_path):
    for index in range(3):
        run(tmp_path, reps=11, shard=(index, 3))
    assert_frame_equal(load_results(tmp_path).frame, run(None, reps=11), check_exact=True)
    assert len(pd.read_parquet(tmp_path / "parts")) == 22


def test_shards_that_overlap_may_write_to_one_folder_at_once(tmp_path):
    shards = [(0, 2), (1, 2), (0, 3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda shard: run(tmp_path, reps=200, shard=shard), shards))
    assert_frame_equal(load_results(tmp_path).frame, run(None, reps=200), check_exact=True)


def test_a_shard_may_be_empty(tmp_path):
    sizes = [len(run(tmp_path, grid={"n": [1]}, reps=1, shard=(index, 3))) for index in range(3)]
    assert sorted(sizes) == [0, 0, 1]


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed changed from 0 to 1"),
        ({"trial": lambda rng, m: {}, "grid": {"m": [1]}}, r"factors changed from \['n'\] to"),
    ],
)
def test_seeds_and_factor_names_are_never_mixed(tmp_path, changes, message, force):
    run(tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match=message):
        run(tmp_path, force=force, **changes)
    assert snapshot(tmp_path) == before


def test_comments_and_layout_are_no_change_but_code_is(tmp_path, edit):
    out = tmp_path / "out"
    run(out, edit("def trial(rng, n):\n    return {'u': rng.random() * n}"))
    tidied = '''
        # A comment.
        def trial(rng, n):
            """A docstring."""
            return {
                "u": (rng.random()*n),  # Another.
            }
    '''
    run(out, edit(tidied), reps=6)
    before, changed = snapshot(out), edit("def trial(rng, n):\n    return {'u': rng.random() + n}")
    with pytest.raises(ValueError, match=r"code changed.*random\(\) \* n.*random\(\) \+ n"):
        run(out, changed)
    assert snapshot(out) == before
    assert len(run(out, changed, reps=7, force=True)) == 14
    assert [change["forced"] for change in manifest(out)["changes"]] == [True, True]


@pytest.mark.parametrize("more", [{"reps": 9}, {}, {"grid": {"n": [3]}}], ids=str)
@pytest.mark.parametrize(("old", "new"), [("2.0", "2.000001"), ("x * S", "x / S")])
def test_a_changed_helper_or_constant_is_refused(tmp_path, edit, more, old, new):
    text = """
        SCALE = 2.0
        def helper(x):
            return x * SCALE
        def trial(rng, n):
            return {"u": helper(rng.random())}
    """
    out = tmp_path / "out"
    run(out, edit(text))
    before = snapshot(out)
    with pytest.raises(ValueError, match=r"numbers changed \(replicate \d of n=\d gave u="):
        run(out, edit(text.replace(old, new)), **more)
    assert snapshot(out) == before
    run(out, edit(text.replace("2.0", "2.0000000000001")), **more)


def test_a_changed_object_behind_a_label_is_refused(tmp_path):
    def trial(rng, scales):
        return {"u": rng.random() * scales[0]}

    run(tmp_path, trial, {"scales": {"wide": [2]}})
    with pytest.raises(ValueError, match="numbers changed"):
        run(tmp_path, trial, {"scales": {"wide": [3]}})


@pytest.mark.filterwarnings("ignore:.*(does not repeat itself|kept by force)")
def test_force_serves_timings(tmp_path):
    def trial(rng, n):
        return {"clock": time.perf_counter_ns() % 10**9}

    first = run(tmp_path, trial)
    assert_frame_equal(run(tmp_path, trial), first)
    with pytest.raises(ValueError, match="timing"):
        run(tmp_path, trial, reps=6)
    assert len(run(tmp_path, trial, reps=6, force=True)) == 12


def test_retry_failed_runs_mended_code_on_the_same_seeds(tmp_path, edit):
    text = """
        def trial(rng, n):
            u = rng.random()
            assert u > 0.4
            return {"u": u * n}
    """
    out = tmp_path / "out"
    for _ in range(2):
        with pytest.warns(UserWarning, match="AssertionError"):
            run(out, edit(text), reps=12)
    assert len(parts(out)) == 1
    mended = text.replace("0.4", "0")
    with pytest.raises(ValueError, match="numbers changed"):
        run(out, edit(mended.replace("* n", "+ n")), reps=12, retry_failed=True)
    frame = run(out, edit(mended), reps=12, retry_failed=True)
    assert_frame_equal(frame, run(None, reps=12), check_exact=True)
    assert_frame_equal(load_results(out).frame, frame, check_exact=True)
    assert [change["forced"] for change in manifest(out)["changes"]] == [False]


def test_a_study_that_stopped_at_its_opening_can_simply_be_mended(tmp_path):
    with pytest.raises(RuntimeError, match="first 20"):
        run(tmp_path, lambda rng, n: {"u": 1 / 0}, reps=50)
    assert load_results(tmp_path).frame.empty
    assert run(tmp_path, reps=50).exception.isna().all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data[:400] + bytes([data[400] ^ 1]) + data[401:],
    ],
    ids=["truncated", "empty", "one bit"],
)
def test_a_damaged_part_is_named_set_aside_and_computed_again(tmp_path, damage):
    run(tmp_path, reps=50)
    (part,) = parts(tmp_path)
    whole = run(tmp_path, reps=60)
    part.write_bytes(damage(part.read_bytes()))
    with pytest.warns(UserWarning, match=part.name):
        assert len(load_results(tmp_path).frame) == 20
    with pytest.warns(UserWarning, match=part.name):
        assert_frame_equal(run(tmp_path, reps=60), whole, check_exact=True)
    assert [file.stem for file in (tmp_path / "set-aside").iterdir()] == [part.name]
    assert_frame_equal(load_results(tmp_path).frame, whole, check_exact=True)


def test_a_file_that_is_no_part_is_left_out(tmp_path):
    ours = run(tmp_path)
    (tmp_path / "parts/junk.parquet").write_bytes(b"PAR1 junk")
    with pytest.warns(UserWarning, match="junk.parquet is damaged"):
        assert_frame_equal(load_results(tmp_path).frame, ours)


def test_a_part_of_another_seed_is_left_out_and_a_copy_counts_once(tmp_path):
    ours = run(tmp_path / "a")
    run(tmp_path / "b", seed=1, reps=9)
    shutil.copy(parts(tmp_path / "a")[0], tmp_path / "a/parts/copy.parquet")
    shutil.copy(parts(tmp_path / "b")[0], tmp_path / "a/parts/foreign.parquet")
    with pytest.warns(UserWarning, match="foreign.parquet belongs to another study"):
        assert_frame_equal(load_results(tmp_path / "a").frame, ours)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "mine", r"holds other files \(notes.txt\)"),
        ("study.json", '{"format": 2}', "format 2.*upgrade"),
        ("study.json", '{"mine": 1}', "not written by uproc"),
        ("study.json", '{"format": 1, "se', "damaged"),
    ],
)
def test_a_folder_of_other_files_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        run(tmp_path, force=True)
    with pytest.raises(ValueError, match="not a folder"):
        run(tmp_path / name)
    assert snapshot(tmp_path) == {tmp_path / name: text.encode()}


def test_loading_needs_a_saved_run(tmp_path):
    with pytest.raises(FileNotFoundError, match="not a saved run"):
        load_results(tmp_path)


def kept_trial(rng, n, kind):
    u = (rng.bit_generator.random_raw() >> 11) / 2**53  # No numpy release changes the raw stream.
    if u < 0.1:
        raise ValueError("unlucky")
    return {"error": u / n, "large": u > 0.5, "digit": int(10 * u), "note": kind}


def kept_study(reps):
    grid = {"n": [10, 100, 1000], "kind": ["a", "b"]}
    return Study(kept_trial, grid, reps=reps, seed=3, expected={"error": -1})


@pytest.mark.filterwarnings("ignore:.* replicates (failed|have no)")
def test_a_run_saved_in_format_1_still_loads_and_resumes(tmp_path):
    results = load_results(FORMAT_1)
    assert_frame_equal(results.frame, kept_study(8).run(n_jobs=1).frame, check_exact=True)
    with pytest.warns(UserWarning, match="too few replicates"):  # It still knows what to expect.
        assert results.rates("error").verdict.tolist() == ["inconclusive"] * 2
    shutil.copytree(FORMAT_1, tmp_path / "copy")
    resumed = kept_study(10).run(tmp_path / "copy", n_jobs=1).frame
    assert_frame_equal(resumed, kept_study(10).run(n_jobs=1).frame, check_exact=True)
