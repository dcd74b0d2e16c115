"""A trial that breaks the rules is noticed, and work is not lost."""

import runpy
import signal
import subprocess
import sys
import threading
import time
import warnings

import cloudpickle
import numba
import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.families import Intervals
from uproc.montecarlo.running import monitor
from uproc.montecarlo.storing import store

from commands import finish, start, wait_until, write

OWN = np.random.default_rng()


def frame(trial, grid=None, reps=30, n_jobs=1, **options):
    study = uproc.Study(trial, grid or {}, reps=reps)
    return study.run(n_jobs=n_jobs, progress=False, **options).frame


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_every_replicate_sees_a_grid_object_as_it_was_given(n_jobs):
    def trial(rng, data, options):
        seen = {"first": data[0], "sd": options.pop("sd")}
        data -= data.mean()
        rng.shuffle(data)
        return seen

    grid = {"data": {"a": np.arange(1.0, 9)}, "options": {"b": {"sd": 2}}}
    assert frame(trial, grid, n_jobs=n_jobs)[["first", "sd"]].to_numpy().tolist() == [[1, 2]] * 30
    assert grid["data"]["a"][0] == 1


def test_an_object_that_changes_only_now_and_then_is_put_back_too():
    def trial(rng, data):
        first = data[0]
        data[0] += rng.random() < 0.01
        return {"first": first}

    assert not frame(trial, {"data": {"a": [0]}}, reps=2000)["first"].any()


def test_a_change_that_cannot_be_undone_names_the_factor():
    with pytest.raises(ValueError, match="for the factor 'items'"):
        frame(lambda rng, items: {"x": next(items)}, {"items": {"a": iter(range(99))}})


@pytest.mark.parametrize(
    "trial",
    [
        lambda rng, law: {"x": law.rvs(5).mean()},
        lambda rng, law: {"x": law.rvs() > 0},
        lambda rng, law: {"x": OWN.random() + rng.random()},
        lambda rng, law: {"x": OWN.random() < 0.5},
    ],
)
def test_drawing_outside_rng_is_named(trial):
    with pytest.warns(UserWarning, match="draws outside rng"):
        frame(trial, {"law": {"normal": stats.norm()}})


def test_the_checks_cost_a_few_replicates_and_a_sound_trial_hears_nothing():
    calls = []
    with warnings.catch_warnings(action="error"):
        frame(lambda rng, n: {"x": calls.append(n) or rng.random()}, {"n": [1, 2, 3]}, reps=1000)
    assert len(calls) <= 3003


def test_a_masked_value_is_missing_and_counted():
    def trial(rng):
        return {"x": np.ma.masked if rng.random() < 0.5 else 1.0}

    summary = uproc.Study(trial, {}, reps=40).run(n_jobs=1).summary()
    assert summary.estimate.item() == 1
    assert 0 < summary.failed.item() == 40 - summary.reps.item()


def test_large_integers_stay_exact_beside_a_failure(tmp_path):
    def trial(rng):
        return {"x": 2**62 + 1 if rng.random() < 0.8 else 1 / 0}

    with pytest.warns(UserWarning, match="replicates failed"):
        frame(trial, out=tmp_path)
    assert set(uproc.load_results(tmp_path).frame.x.dropna()) == {2**62 + 1}


@pytest.mark.slow
def test_a_parallel_function_gives_equal_bits_on_any_workers():
    @numba.njit(parallel=True)
    def total(x):
        return x.sum()

    def trial(rng):
        return {"x": total(rng.random(10_001))}

    script = "import pickle, sys; study = pickle.load(sys.stdin.buffer)"
    script += "; print(study.run(n_jobs=1).frame.x.sum().hex())"
    study = uproc.Study(trial, {}, reps=6)
    # In a process of its own, as numba's thread pool would make later forks unsafe.
    alone = subprocess.check_output([sys.executable, "-c", script], input=cloudpickle.dumps(study))
    assert alone.decode().strip() == study.run(n_jobs=2).frame.x.sum().hex()


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
def test_ctrl_c_inside_compiled_code_is_an_interrupt():
    X = np.random.default_rng(0).random(200_000)
    uproc.minimize_scatter(X[:99], Intervals(8))
    main = threading.main_thread().ident
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(4):
            threading.Timer(0.05, signal.pthread_kill, [main, signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                frame(lambda rng: {"x": uproc.minimize_scatter(X, Intervals(8)).scatter}, reps=999)
    finally:
        signal.signal(signal.SIGINT, before)


def sleeps_once(rng):
    x = rng.random()
    time.sleep(3 * (x > 0.995))
    return {"x": x}


def test_a_replicate_that_hangs_is_named_and_the_work_before_it_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "SLOW_SECONDS", 0.1)
    monkeypatch.setattr(monitor, "STALL_SECONDS", 0.1)
    monkeypatch.setattr(store, "SAVE_SECONDS", 0.05)
    slow = frame(lambda rng: {"x": rng.random()}, reps=400).x.gt(0.995).idxmax()

    def trial(rng):
        if (x := rng.random()) > 0.995:
            wait_until(lambda: caught and len(uproc.load_results(tmp_path).frame) == slow)
        return {"x": x}

    with pytest.warns(UserWarning, match=f"replicate {slow} of .* has run for") as caught:
        assert frame(trial, reps=slow + 1, out=tmp_path).exception.isna().all()


def test_a_time_out_fails_that_replicate_alone(tmp_path):
    plain = frame(lambda rng: {"x": rng.random()}, reps=400).x
    with pytest.warns(UserWarning, match="Timeout"):
        found = frame(sleeps_once, reps=plain.gt(0.995).idxmax() + 9, timeout=1, out=tmp_path)
    assert found.x.equals(plain[: len(found)].where(plain <= 0.995))


COMPILED = """
    import numba, uproc

    @numba.njit(cache=True)
    def double(x):
        return 2 * x

    def trial(rng):
        return {"x": double(rng.random())}

    study = uproc.Study(trial, {}, reps=5)
    if __name__ == "__main__":
        assert not study.run(n_jobs=1).frame.exception.any()
"""


def test_replay_and_the_script_share_the_users_numba_cache(tmp_path):
    write(tmp_path / "study.py", COMPILED)
    assert finish(start("replay", "study.py", "--rep", 0, cwd=tmp_path)) == (0, "")
    script = runpy.run_path(str(tmp_path / "study.py"), run_name="__main__")
    assert sum(script["double"].stats.cache_hits.values()) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_run_goes_on_when_numba_cannot_write_its_cache(tmp_path, monkeypatch):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
    write(
        tmp_path / "study.py",
        "\n    " + limit + COMPILED + "    uproc.within_scatter([0, 1.0], [0, 0])",
    )
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    subprocess.run([sys.executable, "study.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("values", [range(10**8), iter(int, 1)])
def test_a_huge_factor_is_refused_at_once(values):
    with pytest.raises(ValueError, match="the limit is 1,000,000"):
        uproc.Study(lambda rng, n: {}, {"n": values}, reps=1)


def test_scipys_normal_keeps_its_parameters_on_workers():
    plain, mixed = stats.Normal(mu=5, sigma=2), stats.Mixture([stats.Normal(mu=5, sigma=1)])
    found = frame(lambda rng: {"plain": plain.mean(), "mixed": mixed.mean()}, reps=1, n_jobs=2)
    assert (found.plain.item(), found.mixed.item()) == (5, 5)
