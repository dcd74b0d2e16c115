"""Each safeguard that rests on numba's internals, so that a rename there fails a test here."""

import subprocess
import sys
import time

import numba
import numpy as np
import pytest
from numba.core import caching

from uproc import Study, _compile
from uproc.montecarlo.running.digest import Digest
from uproc.montecarlo.running.journal import Journal
from uproc.pairs import tiles


def double(x):
    return 2 * x


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.fixture
def full_disk(cache_folder, monkeypatch):
    """Makes numba's attempts to write its cache fail, and lists them."""
    attempts = []

    def refuse(self, path):
        attempts.append(path)
        raise OSError("no space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    return attempts


def test_our_cache_is_the_one_that_numba_uses(cache_folder):
    assert _compile.jit(double)(1) == 2
    assert list(cache_folder.rglob("*.nbc"))
    again = _compile.jit(double)
    assert again(1) == 2
    assert sum(again.stats.cache_hits.values()) == 1


def test_our_cache_survives_a_full_disk(full_disk):
    assert _compile.jit(double)(1) == 2
    assert full_disk


def test_a_study_goes_on_if_the_users_cache_cannot_be_written(full_disk):
    compiled = numba.njit(cache=True)(double)
    frame = Study(lambda rng: {"x": compiled(1)}, {}, reps=2).run(n_jobs=1).frame
    assert frame.x.tolist() == [2, 2]
    assert full_disk


def test_a_disguised_interrupt_is_unmasked(monkeypatch):
    def interrupted(*_):
        raise SystemError from KeyboardInterrupt()

    compiled = _compile.uncached_jit(double)
    monkeypatch.setattr(_compile, "_call", interrupted)
    with pytest.raises(KeyboardInterrupt):
        compiled(1)


def test_a_replicates_clock_stops_while_numba_compiles():
    journal, start = Journal(), time.monotonic()
    journal.begin(keep_results=False)
    numba.njit(lambda x: x.sum() + x.max())(np.ones(2))
    assert journal.read(0).seconds < 0.5 * (time.monotonic() - start)


def test_a_digest_sees_the_code_and_the_options_of_a_compiled_function():
    versions = [numba.njit(double), numba.njit(double, fastmath=True), numba.njit(lambda x: x)]
    assert len({Digest(version).text for version in versions}) == 3
    before = Digest(versions[0]).text
    versions[0](1)
    assert Digest(versions[0]).text == before


def test_the_processors_features_are_read():
    assert all(feature[0] in "+-" for feature in filter(None, tiles._FEATURES.split(",")))


def test_a_trials_parallel_loops_get_one_thread():
    # In a process of its own, as numba's thread pool would make later forks unsafe.
    script = """
import os
os.environ["NUMBA_NUM_THREADS"] = "2"
import numba
from uproc._threads import on_one_thread
print(on_one_thread(numba.get_num_threads), numba.get_num_threads())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 2\n"
