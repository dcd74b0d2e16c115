"""``uproc run`` in real processes, under real signals."""

import os
import runpy
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from uproc import Study, load_results

from commands import finish, has_ended, parts, running, start, wait_until, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

STUDY = """
    import os, resource, signal, time
    import uproc.montecarlo.storing.store

    if __name__ != "in the test":
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        uproc.montecarlo.storing.store.SAVE_SECONDS = 0.001  # So that signals also land in writes.
        if room := int(os.environ.get("ROOM", 0)):
            uproc.montecarlo.storing.store.SAVE_SECONDS = 3600
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    def trial(rng, n):
        if os.path.exists("slowly"):
            time.sleep(0.01)
        return {"u": rng.random() * n}

    study = uproc.Study(trial, {"n": [1, 2]}, reps=2000)
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def command(tmp_path, out, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slowly").touch()
    return "run", write(tmp_path / "study.py", STUDY), "--out", out, "--jobs", 2


def assert_complete(out, reps=2000):
    plain = Study(lambda rng, n: {"u": rng.random() * n}, {"n": [1, 2]}, reps=reps)
    assert_frame_equal(load_results(out).frame, plain.run(n_jobs=1).frame, check_exact=True)


def assert_resumes(out):
    """The script finishes what the command began, and keeps the parts that it finds."""
    kept = parts(out)
    assert 0 < len(load_results(out).frame) < 4000
    Path("slowly").unlink(missing_ok=True)
    with warnings.catch_warnings(action="error"):
        runpy.run_path("study.py", run_name="in the test")["study"].run(out, n_jobs=1)
    assert set(kept) < set(parts(out))
    assert_complete(out)


def test_ctrl_c_and_sigterm_keep_the_work_and_leave_no_worker(command, out):
    for send, number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]:
        before = parts(out)
        with running(*command) as process:
            wait_until(lambda: parts(out) != before, process)  # noqa: B023
            children = process.children(recursive=True)
            send(process.pid, number)
            assert finish(process) == (130, "interrupted\n")
        assert len(children) >= 2
        wait_until(lambda: all(map(has_ended, children)))  # noqa: B023
    assert_resumes(out)


@pytest.mark.slow
def test_sigkills_at_random_moments_change_nothing(command, out):
    for turn, pause in enumerate(np.random.default_rng(0).uniform(0, 0.4, 10)):
        before = parts(out)
        with running(*command) as process:
            if turn % 2:  # Whatever the load, half die in mid-work, and half as workers start.
                wait_until(lambda: parts(out) != before, process)  # noqa: B023
            else:
                wait_until(process.children, process)
            time.sleep(pause)
            children = process.children(recursive=True)
            process.kill()
            assert finish(process)[0] == -signal.SIGKILL
        wait_until(lambda: all(map(has_ended, children)))  # noqa: B023
    assert_resumes(out)


@pytest.mark.parametrize("jobs", [1, 2])
def test_work_is_saved_while_a_replicate_never_ends(tmp_path, out, jobs):
    holds_the_gil = jobs > 1 and sys.platform == "linux"  # Even such a worker must end there.
    script = f"""
        import itertools, sys, time, uproc

        def trial(rng, n):
            if n == 2:
                sum(itertools.count()) if {holds_the_gil} else time.sleep(999)
            return {{"u": rng.random()}}

        uproc.Study(trial, {{"n": [1, 2]}}, reps=1).run({str(out)!r}, n_jobs={jobs})
    """
    with running("run", write(tmp_path / "script.py", script), "--out", out) as process:
        wait_until(lambda: parts(out), process)
        children = process.children(recursive=True)
    wait_until(lambda: all(map(has_ended, children)))
    assert load_results(out).frame.n.tolist() == [1]


def test_a_write_that_fails_is_named_and_loses_nothing(command, out):
    os.remove("slowly")
    trial = runpy.run_path("study.py", run_name="in the test")["trial"]
    Study(trial, {"n": [1, 2]}, reps=5).run(out, n_jobs=1)
    environment = os.environ | {"ROOM": "2500", "PYTHONDONTWRITEBYTECODE": "1"}
    status, errors = finish(start(*command[:-1], 1, env=environment))
    assert status == 2
    assert errors.startswith(f"error: {out / 'parts'}")
    assert errors.endswith("what was saved is safe, so mend that and run again\n")
    assert sorted(file.name for file in out.iterdir()) == ["parts", "study.json"]
    assert len(load_results(out).frame) >= 10
    assert_resumes(out)


@pytest.mark.slow
def test_shards_that_overlap_may_write_to_one_folder_at_once(command, out):
    shards = ["0/2", "1/2", "0/3"]
    processes = [start(*command[:-1], 1, "--reps", 60, "--shard", shard) for shard in shards]
    assert [finish(process) for process in processes] == [(0, "")] * 3
    assert_complete(out, reps=60)
