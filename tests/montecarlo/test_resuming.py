"""A resumed study equals a fresh one, or is refused, whatever was edited in between."""

import json
import runpy
import sys
import threading
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import uproc

from commands import parts

HELPER = """
import sys, threading
LOCK, LOG = threading.Lock(), sys.stderr
SCALE = {scale}

def shift(x, n):
    with LOCK:
        return SCALE * x + {late} * (n > 10)
"""
STUDY = """
import numpy as np
import uproc
import edited_helper
Z = {z}

def trial(rng, n, centre):
    z = edited_helper.shift(rng.normal(), n) + centre[0]
    z += 1000 * (rng.random() < {rare})
    return {{"numeric": z, "boolean": abs(z) < Z, "string": "in" if abs(z) < Z else "out"}}

def shown(rng, n, centre):
    return {{name: trial(rng, n, centre)[name] for name in {outputs}}}

grid = {{"n": {sizes}, "centre": {{"a": np.zeros(2), "b": np.array([{centre}, 0])}}}}
study = uproc.Study(shown, grid, reps={reps})
"""
START = {"scale": 1, "late": 0, "z": 1.645, "rare": 0, "centre": 0.5, "sizes": [10, 20], "reps": 60}
EDITS = {
    "scale": [1, 1.5, 100],
    "late": [0, 1],
    "z": [1.645, 2.576, 1.65],
    "rare": [0, 0.002],
    "centre": [0.5, 2],
    "sizes": [[10], [20], [10, 20], [10, 30]],
    "reps": [30, 60, 90],
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def study(outputs=("boolean",), **edits):
        values = START | edits | {"outputs": list(outputs)}
        (tmp_path / "edited_helper.py").write_text(HELPER.format(**values))
        (tmp_path / "study.py").write_text(STUDY.format(**values))
        sys.modules.pop("edited_helper", None)
        return runpy.run_path(str(tmp_path / "study.py"))["study"]

    yield study
    sys.modules.pop("edited_helper", None)


def run(study, out=None, **options):
    return study.run(out, n_jobs=1, progress=False, **options).frame


@pytest.mark.parametrize("seed", range(9))
def test_every_run_is_refused_or_equals_a_fresh_folder_or_says_its_inputs_changed(
    load, tmp_path, seed
):
    rng, state, out = np.random.default_rng(seed), {}, tmp_path / "run"
    outputs, let_through = [["numeric", "boolean", "string"][seed % 3]], False
    for _ in range(10):
        before, name = dict(state), rng.choice(list(EDITS))
        state[name] = EDITS[name][rng.integers(len(EDITS[name]))]
        shard = (int(rng.integers(2)), 2) if rng.random() < 0.3 else None
        if rng.random() < 0.2 and parts(out):  # What a kill leaves: the latest part is missing.
            parts(out)[-1].unlink()
        study = load(outputs, **state)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            try:
                resumed = run(study, out, shard=shard)
            except ValueError as error:
                assert "changed" in str(error)  # noqa: PT017
                state = before
                continue
        let_through |= any("inputs changed" in str(each.message) for each in said)
        if not resumed.equals(run(study, shard=shard)):
            assert let_through
            assert state.get("rare") or state.get("z") == 1.65, state


def test_the_property_test_would_notice_a_check_that_trusts_everything(load, tmp_path, monkeypatch):
    run(load(), tmp_path / "run")
    monkeypatch.setattr("uproc.montecarlo.running.resume.difference", lambda *_: None)
    with pytest.warns(UserWarning, match="inputs changed"):
        assert not run(load(z=2.576), tmp_path / "run").equals(run(load(z=2.576)))


@pytest.mark.parametrize("outputs", [["boolean"], ["string"]])
@pytest.mark.parametrize("reps", [400, 800])
def test_a_changed_threshold_of_a_discrete_output_is_refused(load, tmp_path, outputs, reps):
    run(load(outputs, reps=400), tmp_path / "run")
    with pytest.raises(ValueError, match="the numbers changed"):
        run(load(outputs, z=2.576, reps=reps), tmp_path / "run")


def test_a_change_is_cleared_for_each_setting_apart(load, tmp_path):
    run(load(["numeric"]), tmp_path / "run")
    with pytest.warns(UserWarning, match="were run again and agree"):
        run(load(["numeric"], late=1, sizes=[10]), tmp_path / "run")
    with pytest.raises(ValueError, match="n=20"):
        run(load(["numeric"], late=1), tmp_path / "run")
    with pytest.warns(UserWarning, match="have not been checked"):
        uproc.load_results(tmp_path / "run")
    changes = json.loads((tmp_path / "run" / "study.json").read_text())["changes"]
    assert "were run again and agree" in changes[0]["change"]


def test_a_lock_and_a_stream_in_a_helper_hide_no_change(load, tmp_path):
    run(load(["numeric"]), tmp_path / "run")
    with pytest.raises(ValueError, match="the numbers changed"):
        run(load(["numeric"], scale=100), tmp_path / "run")


def test_an_unchanged_study_runs_nothing_and_says_nothing(load, tmp_path, monkeypatch):
    first = run(load(), tmp_path / "run")
    monkeypatch.setattr("uproc.montecarlo.running.replicates.Job.run", None)
    with warnings.catch_warnings(action="error"):
        assert run(load(), tmp_path / "run").equals(first)


def test_an_input_that_cannot_be_read_is_checked_on_every_run(tmp_path):
    class Opaque:
        def __reduce__(self):
            raise TypeError

        __slots__ = ("scale",)

    opaque = Opaque()
    study = uproc.Study(lambda rng: {"x": opaque.scale * rng.random()}, {}, reps=10)
    opaque.scale = 1
    run(study, tmp_path)
    opaque.scale = 100
    with pytest.raises(ValueError, match="the numbers changed"):
        run(study, tmp_path)


def test_of_two_studies_that_start_on_one_folder_the_second_is_refused(tmp_path):
    started, ended = threading.Event(), threading.Event()

    def waiting(rng):
        started.set()
        ended.wait(60)
        return {"x": 1.0}

    first = uproc.Study(waiting, {}, reps=2)
    thread = threading.Thread(target=run, args=(first, tmp_path), kwargs={"shard": (0, 2)})
    thread.start()
    try:
        started.wait(60)
        with pytest.raises(ValueError, match="another study is now writing"):
            run(uproc.Study(lambda rng: {"x": 2.0}, {}, reps=2), tmp_path, shard=(1, 2))
    finally:
        ended.set()
        thread.join()


def test_parts_are_merged_and_a_reader_never_sees_a_loss(tmp_path, monkeypatch):
    monkeypatch.setattr("uproc.montecarlo.storing.store.SAVE_SECONDS", 0.002)
    monkeypatch.setattr("uproc.montecarlo.running.workers.InProcess.batch_seconds", 0.002)
    study = uproc.Study(lambda rng: {"x": rng.random(20_000).mean()}, {}, reps=6000)
    thread, counts, files = threading.Thread(target=run, args=(study, tmp_path)), [], []
    thread.start()
    while thread.is_alive():
        with suppress(FileNotFoundError):
            counts.append(len(uproc.load_results(tmp_path).frame))
            files.append(len(parts(tmp_path)))
    assert counts == sorted(counts)
    assert max(files) < 24
    assert len(parts(tmp_path)) == 1
    pd.testing.assert_frame_equal(uproc.load_results(tmp_path).frame, run(study))


def test_the_versions_of_imported_packages_are_recorded(tmp_path):
    def trial(rng):
        import psutil

        return {"cores": psutil.cpu_count()}

    run(uproc.Study(trial, {}, reps=2), tmp_path)
    assert "psutil" in json.loads((tmp_path / "study.json").read_text())["versions"]


def test_replacing_a_file_that_another_process_reads_is_tried_again(tmp_path, monkeypatch):
    replace, failures = type(tmp_path).replace, iter([True, True])

    def busy(self, target):
        if next(failures, False):
            raise PermissionError
        return replace(self, target)

    monkeypatch.setattr("uproc.montecarlo.storing.store._PAUSES", [0, 0, 0])
    monkeypatch.setattr(type(tmp_path), "replace", busy)
    assert len(run(uproc.Study(lambda rng: {"x": 1}, {}, reps=2), tmp_path / "run")) == 2
