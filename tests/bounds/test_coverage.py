"""A small version of experiments/bound_coverage.py."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import uproc
from uproc.distributions import Uniform

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXPERIMENTS)
    STUDY = runpy.run_path(str(EXPERIMENTS / "bound_coverage.py"))
    del sys.modules["common"]


@pytest.mark.parametrize("name", STUDY["SETTINGS"])
def test_the_bootstrap_covers_about_as_often_as_it_says(name):
    """At this size the closed-form bounds exceed every possible excess, so they are not judged."""
    rng, covered = np.random.default_rng(0), []
    truth, family, metric = STUDY["SETTINGS"][name](250)
    for _ in range(60 if len(family) > 100 else 200):
        X = truth.sample(250, rng=rng)
        bound = uproc.excess_risk_bound(
            X, family, method="bootstrap", metric=metric, draws=199, rng=rng
        )
        excess, risk = truth.excess_risk(bound.fit, family), truth.risk(bound.fit)
        covered.append([excess <= bound.excess, risk <= bound.risk])
    for each in np.transpose(covered):
        assert uproc.judge(each, at_least=0.92).verdict != "refuted"


def excess_bound(n, method, rng):
    X = Uniform().sample(n, rng=rng)
    return uproc.excess_risk_bound(X, STUDY["GRID"], method=method, diameter=1, rng=rng).excess


def test_the_bootstrap_is_near_the_true_quantile():
    rng = np.random.default_rng(0)
    median = np.median([excess_bound(1000, "bootstrap", rng) for _ in range(21)])
    assert 1 < median / (3.841 / (12 * 1000)) < 3.5


def test_bernstein_is_far_below_the_papers_bound():
    rng = np.random.default_rng(0)
    assert excess_bound(100_000, "paper", rng) > 25 * excess_bound(100_000, "bernstein", rng)
