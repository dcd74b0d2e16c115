"""The gap that ``uproc analyze`` reports, against the exact minimum on the line."""

import json

import numpy as np
import pytest

import uproc
from uproc.families import AllPartitions

from commands import invoke


def analyzed(tmp_path, X, *options):
    np.save(tmp_path / "rows.npy", X)
    done = invoke("analyze", tmp_path / "rows.npy", "--cells", 2, *options)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_small_file_has_a_proven_gap(tmp_path):
    X = np.random.default_rng(0).normal(size=(16, 1))
    found = json.loads(analyzed(tmp_path, X, "--json"))
    gap, least = found["gap"], uproc.minimize_scatter(X, AllPartitions(2)).value
    assert gap["scatter"] == pytest.approx(found["selected"]["scatter"])
    assert 0.9 * least < gap["scatter"] - gap["at_most"] <= least
    assert "above the best of all partitions into 2 cells (proven)" in analyzed(tmp_path, X)


def test_a_large_sorted_file_has_a_confidence_limit(tmp_path):
    gap = json.loads(analyzed(tmp_path, np.linspace(0, 1, 1200)[:, None], "--json"))["gap"]
    assert (gap["proven"], gap["scatter"]) == (False, pytest.approx(1 / 12, rel=0.03))
    assert 0 < gap["at_most"] < 0.02 * gap["scatter"]
