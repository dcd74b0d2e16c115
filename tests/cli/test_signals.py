"""``uproc run`` in real processes, under real signals."""

import os
import signal
import sys
import time

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from uproc import Study, load_results

from commands import finish, has_ended, parts, running, start, wait_until, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

STUDY = """
    import os, resource, signal, time
    import uproc.montecarlo.storing.store
    import neighbour

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    uproc.montecarlo.storing.store.SAVE_SECONDS = 0.001  # So that signals also land in writes.
    if room := int(os.environ.get("ROOM", 0)):
        uproc.montecarlo.storing.store.SAVE_SECONDS = 3600
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    def trial(rng, n):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        return {"u": neighbour.scaled(rng.random(), n)}

    study = uproc.Study(trial, {"n": [1, 2]}, reps=2000)
"""
SLOWLY = os.environ | {"PAUSE": "0.05"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def command(tmp_path, out):
    write(tmp_path / "neighbour.py", "def scaled(u, n):\n    return u * n")
    return "run", write(tmp_path / "study.py", STUDY), "--out", out, "--jobs", 2


def assert_complete(out):
    plain = Study(lambda rng, n: {"u": rng.random() * n}, {"n": [1, 2]}, reps=2000)
    assert_frame_equal(load_results(out).frame, plain.run(n_jobs=1).frame, check_exact=True)


def test_ctrl_c_and_sigterm_keep_the_work_and_leave_no_worker(command, out):
    for send, number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]:
        before = parts(out)
        with running(*command, env=SLOWLY) as process:
            wait_until(lambda: parts(out) != before, process)  # noqa: B023
            children = process.children(recursive=True)
            send(process.pid, number)
            assert finish(process) == (130, "interrupted\n")
        assert len(children) >= 2
        wait_until(lambda: all(map(has_ended, children)))  # noqa: B023
    kept = parts(out)
    assert 0 < len(load_results(out).frame) < 4000
    assert finish(start(*command)) == (0, "")
    assert set(kept) < set(parts(out))
    assert_complete(out)


@pytest.mark.parametrize("kills", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_sigkills_at_random_moments_change_nothing(command, out, kills):
    for turn, pause in enumerate(np.random.default_rng(0).uniform(0, 0.4, kills)):
        before = parts(out)
        with running(*command, env=SLOWLY) as process:
            if turn % 2:  # Whatever the load, half die in mid-work, and half as workers start.
                wait_until(lambda: parts(out) != before, process)  # noqa: B023
            else:
                wait_until(process.children, process)
            time.sleep(pause)
            children = process.children(recursive=True)
            process.kill()
            assert finish(process)[0] == -signal.SIGKILL
        wait_until(lambda: all(map(has_ended, children)))  # noqa: B023
    assert 0 < len(load_results(out).frame) < 4000
    assert finish(start(*command)) == (0, "")
    assert_complete(out)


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
    assert finish(start(*command, "--reps", 5))[0] == 0
    environment = os.environ | {"ROOM": "2500", "PYTHONDONTWRITEBYTECODE": "1"}
    status, errors = finish(start(*command, env=environment))
    assert status == 2
    assert errors.startswith(f"error: {out / 'parts'}")
    assert errors.endswith("what was saved is safe, so mend that and run again\n")
    assert sorted(file.name for file in out.iterdir()) == ["parts", "study.json"]
    assert len(load_results(out).frame) >= 10
    assert finish(start(*command)) == (0, "")
    assert_complete(out)


def test_runs_and_shards_may_write_to_one_folder_at_once(command, out):
    environment = os.environ | {"PAUSE": "0.0005"}
    shards = [["--shard", "0/3"], ["--shard", "1/3"], ["--shard", "2/3"], ["--shard", "0/2"]]
    processes = [start(*command[:-1], 1, *shard, env=environment) for shard in shards]
    assert [finish(process) for process in processes] == [(0, "")] * 4
    assert_complete(out)
