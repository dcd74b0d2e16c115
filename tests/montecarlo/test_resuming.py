"""A resumed study equals a fresh one, or is refused, whatever was edited in between."""

import importlib
import json
import os
import runpy
import sys
import tempfile
import threading
import time
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import uproc

from commands import install, parts

HELPER = """
import sys, threading
LOCK, LOG = threading.Lock(), sys.stderr
SCALE = {scale}

def shift(x, n):
    with LOCK:
        return SCALE * x + {late} * (n > 10)
"""
STUDY = """
import os
from pathlib import Path
import numpy as np
import uproc
import edited_helper, edited_package
Z = {z}

def trial(rng, n, centre):
    z = edited_helper.shift(rng.normal(), n) + centre[0]
    z += 1000 * (rng.random() < {rare})
    z += 1000 * (rng.random() < float(Path(__file__).with_name("data.txt").read_text()))
    z += 1000 * (rng.random() < float(os.environ.get("EDITED", 0)))
    z += 1000 * (rng.random() < edited_package.share())
    return {{"numeric": z, "boolean": abs(z) < Z, "string": "in" if abs(z) < Z else "out"}}

def shown(rng, n, centre):
    return {{name: trial(rng, n, centre)[name] for name in {outputs}}}

grid = {{"n": {sizes}, "centre": {{"a": np.zeros(2), "b": np.array([{centre}, 0])}}}}
study = uproc.Study(shown, grid, reps={reps})
"""
START = {"scale": 1, "late": 0, "z": 1.645, "rare": 0, "centre": 0.5, "sizes": [10, 20], "reps": 60}
START |= {"file": 0, "variable": None, "package": 0}
EDITS = {
    "scale": [1, 1.5, 100],
    "late": [0, 1],
    "z": [1.645, 2.576, 1.65],
    # A spot check would miss these, and the last of each changes no number.
    "rare": [0, 0.01, 1e-9],
    "file": [0, 0.01, 1e-9],
    "variable": [None, 0.01, 1e-9],
    "package": [0, 0.01, 1e-9],
    "centre": [0.5, 2],
    "sizes": [[10], [20], [10, 20], [10, 30]],
    "reps": [30, 60, 90],
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    install(site := tmp_path / "site", "edited_package", {"__init__.py": "", "inner.py": ""})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget_modules():
        for name in ["edited_helper", "edited_package", "edited_package.inner"]:
            sys.modules.pop(name, None)

    def study(outputs=("boolean",), **edits):
        values = START | edits | {"outputs": list(outputs)}
        (tmp_path / "edited_helper.py").write_text(HELPER.format(**values))
        (tmp_path / "study.py").write_text(STUDY.format(**values))
        (tmp_path / "data.txt").write_text(str(values["file"]))
        monkeypatch.setenv("EDITED", str(values["variable"]))
        if values["variable"] is None:
            monkeypatch.delenv("EDITED")
        outer = "from edited_package import inner\ndef share():\n    return inner.SHARE"
        inner = f"SHARE = {values['package']}"
        install(site, "edited_package", {"__init__.py": outer, "inner.py": inner})
        forget_modules()
        return runpy.run_path(str(tmp_path / "study.py"))["study"]

    yield study
    forget_modules()


def run(study, out=None, **options):
    return study.run(out, n_jobs=1, progress=False, **options).frame


def edit_at_random(load, out, seed):
    """Make each kind of edit once, in a random order, and resume after each."""
    rng, state = np.random.default_rng(seed), {}
    outputs = [["numeric", "boolean", "string"][seed % 3]]
    for name in ["reps", *rng.permutation(list(EDITS))]:
        before = dict(state)
        state[name] = EDITS[name][rng.integers(len(EDITS[name]))]
        shard = (int(rng.integers(2)), 2) if rng.random() < 0.3 else None
        if rng.random() < 0.2 and parts(out):  # What a kill leaves: the latest part is missing.
            parts(out)[-1].unlink()
        study = load(outputs, **state)
        try:
            resumed = run(study, out, shard=shard)
        except ValueError as error:
            assert "numbers changed" in str(error)  # noqa: PT017
            state = before
        else:
            assert resumed.equals(run(study, shard=shard)), state


@pytest.mark.filterwarnings("ignore:.*inputs changed")
@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 60), marks=pytest.mark.slow)])
def test_every_run_is_refused_or_equals_a_fresh_one(load, tmp_path, seeds):
    for seed in seeds:
        edit_at_random(load, tmp_path / str(seed), seed)


@pytest.mark.filterwarnings("ignore:.*inputs changed")
@pytest.mark.parametrize(
    ("edit", "digest"),
    [
        ("variable", "reads._text_digest"),
        ("file", "reads._file_digest"),
        ("package", "fingerprint.package_digest"),
    ],
)
def test_the_rare_edits_are_caught_only_by_their_digests(load, tmp_path, monkeypatch, edit, digest):
    def study(share):
        return load(["numeric"], reps=150, **{edit: share})

    assert not run(study(0), tmp_path / "seen").equals(fresh := run(study(0.01)))
    with pytest.raises(ValueError, match="numbers changed"):
        run(study(0.01), tmp_path / "seen")
    monkeypatch.setattr(f"uproc.montecarlo.running.{digest}", lambda _: "same")
    run(study(0), tmp_path / "unseen")
    assert not run(study(0.01), tmp_path / "unseen").equals(fresh)


@pytest.mark.parametrize(
    ("edit", "name"),
    [("file", "data.txt"), ("variable", r"\$EDITED"), ("package", "edited_package")],
)
def test_a_changed_input_is_named_and_may_be_restored(load, tmp_path, edit, name):
    first = run(load(["numeric"]), tmp_path / "run")
    with pytest.raises(ValueError, match=f"numbers changed.*inputs changed.*{name}"):
        run(load(["numeric"], **{edit: 1}), tmp_path / "run")
    with warnings.catch_warnings(action="error"):
        assert run(load(["numeric"]), tmp_path / "run").equals(first)


def test_a_package_that_is_mended_in_place_is_refused(load, tmp_path):
    run(load(["numeric"]), tmp_path / "run")
    study, inner = load(["numeric"]), tmp_path / "site/edited_package/inner.py"
    inner.write_text("SHARE = 1")
    os.utime(inner, (time.time() + 1,) * 2)
    importlib.reload(sys.modules["edited_package.inner"])
    with pytest.raises(ValueError, match=r"inputs changed.*the package edited_package"):
        run(study, tmp_path / "run")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_files_are_seen_through_libraries_and_on_workers(tmp_path, monkeypatch, n_jobs):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", 1.0)
    np.savetxt("b.txt", [1.0])

    def trial(rng):
        with tempfile.NamedTemporaryFile("w") as scratch:
            np.savetxt(scratch.name, [rng.random()])
            x = np.loadtxt(scratch.name) + len(os.environ.copy()) * 0
        return {"x": x + np.load("a.npy") + np.loadtxt("b.txt") + len(os.getenv("UNSET", ""))}

    uproc.Study(trial, {}, reps=4).run("run", n_jobs=n_jobs)
    read = json.loads((tmp_path / "run/study.json").read_text())["read"]
    assert [os.path.basename(name) for name in read] == ["$UNSET", "a.npy", "b.txt"]


def test_a_file_that_is_edited_during_a_run_is_refused_and_a_trials_own_cache_is_not(tmp_path):
    (config := tmp_path / "config").write_text("1")
    (log := tmp_path / "log").write_text("")

    def trial(rng, n):
        log.write_text(log.read_text() + ".")
        if n == 3:
            (editor := threading.Thread(target=config.write_text, args=["22"])).start()
            editor.join()
        return {"x": float(config.read_text())}

    with warnings.catch_warnings(action="error"):
        for _ in range(2):
            run(uproc.Study(trial, {"n": [1, 2]}, reps=3), tmp_path / "run")
    with pytest.raises(ValueError, match="config, which the trial reads, changed while"):
        run(uproc.Study(trial, {"n": [1, 3]}, reps=3), tmp_path / "run")
    assert set(uproc.load_results(tmp_path / "run").frame.x) == {1}


@pytest.mark.parametrize("reps", [1000, 2000])
def test_an_input_that_nothing_sees_is_caught_by_the_spot_check(tmp_path, reps):
    def trial(rng):  # Arrow opens the file in compiled code.
        with pa.OSFile(str(tmp_path / "z")) as file:
            return {"covers": abs(rng.normal()) < float(file.read())}

    (tmp_path / "z").write_text("1.645")
    run(uproc.Study(trial, {}, reps=1000), tmp_path / "run")
    (tmp_path / "z").write_text("1.96")
    with pytest.raises(ValueError, match=r"numbers changed.*perhaps a data file"):
        run(uproc.Study(trial, {}, reps=reps), tmp_path / "run")


@pytest.mark.parametrize("outputs", [["boolean"], ["string"]])
@pytest.mark.parametrize("reps", [400, 800])
def test_a_changed_threshold_of_a_discrete_output_is_refused(load, tmp_path, outputs, reps):
    run(load(outputs, reps=400), tmp_path / "run")
    with pytest.raises(ValueError, match="the numbers changed"):
        run(load(outputs, z=2.576, reps=reps), tmp_path / "run")


def test_a_change_is_cleared_for_each_setting_apart(load, tmp_path):
    run(load(["numeric"]), tmp_path / "run")
    with pytest.warns(UserWarning, match="120 stored replicates run again"):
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


@pytest.mark.parametrize(("reps", "replays"), [(1, 4), (10, 40), (300, 360)])
def test_an_unchanged_study_replays_a_small_share_and_says_nothing(tmp_path, reps, replays):
    calls = []
    study = uproc.Study(
        lambda rng, n: {"x": calls.append(n) or rng.random()}, {"n": range(40)}, reps=reps
    )
    first = run(study, tmp_path)
    before = len(calls)
    with warnings.catch_warnings(action="error"):
        assert run(study, tmp_path).equals(first)
    assert len(calls) - before == replays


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
    study = uproc.Study(lambda rng: {"x": time.sleep(0.002) or rng.random()}, {}, reps=300)
    thread, counts, files = threading.Thread(target=run, args=(study, tmp_path)), [], []
    thread.start()
    while thread.is_alive():
        with suppress(FileNotFoundError):
            counts.append(len(uproc.load_results(tmp_path).frame))
            files.append(len(parts(tmp_path)))
        time.sleep(0.002)
    assert counts == sorted(counts)
    assert len(set(counts)) > 8
    assert max(files) < 24
    assert len(parts(tmp_path)) == 1
    plain = uproc.Study(lambda rng: {"x": rng.random()}, {}, reps=300)
    pd.testing.assert_frame_equal(uproc.load_results(tmp_path).frame, run(plain))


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
