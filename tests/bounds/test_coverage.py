"""Small versions of experiments/bound_coverage.py and experiments/interval_coverage.py."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.distributions import Uniform

pytestmark = pytest.mark.filterwarnings("ignore:most of the variance|these partitions have")

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXPERIMENTS)
    BOUNDS = runpy.run_path(str(EXPERIMENTS / "bound_coverage.py"))
    INTERVALS = runpy.run_path(str(EXPERIMENTS / "interval_coverage.py"))
    del sys.modules["common"]
HARD, ORDINARY = INTERVALS["HARD"], INTERVALS["ORDINARY"]


def refutes(covered, level):
    """Whether so few would cover, at this level, less than once in a thousand times."""
    return stats.binom.cdf(np.sum(covered), len(covered), level) < 1e-3


def bootstrap_covers(setting, reps, delta=0.05):
    """For the excess and for the risk, whether the bound held on each sample."""
    rng, covered = np.random.default_rng(0), []
    truth, family, metric = BOUNDS["SETTINGS"][setting](250)
    risks = dict(zip(family, truth.risk(family, metric=metric), strict=True))
    for _ in range(reps):
        X, options = truth.sample(250, rng=rng), {"delta": delta, "draws": 199, "rng": rng}
        bound = uproc.excess_risk_bound(X, family, method="bootstrap", metric=metric, **options)
        risk = risks[bound.fit.rule]
        covered.append([risk - min(risks.values()) <= bound.excess, risk <= bound.risk])
    return np.transpose(covered)


def test_the_bootstrap_covers_at_its_level_where_it_has_no_slack():
    """With two candidates it is exact in the limit."""
    for covered in bootstrap_covers("three atoms", 600):
        assert not refutes(covered, 0.95)
        assert not refutes(~covered, 0.05)


def test_a_bootstrap_at_85_percent_is_refuted():
    for covered in bootstrap_covers("three atoms", 300, delta=0.15):
        assert refutes(covered, 0.95)


@pytest.mark.slow
@pytest.mark.parametrize("setting", BOUNDS["SETTINGS"])
def test_the_bootstrap_covers_in_every_setting(setting):
    for covered in bootstrap_covers(setting, 1000):
        assert not refutes(covered, 0.95)


def outcomes(case, reps):
    rng = np.random.default_rng(0)
    rows = [INTERVALS["interval"](case.draw(rng), case) for _ in range(reps)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def test_the_default_interval_covers_where_the_normal_one_does_not():
    found = {name: outcomes(case, 100) for name, case in HARD.items()}
    assert [name for name, each in found.items() if refutes(each["interval"], 0.95)] == []
    assert np.mean([each["interval"] for each in found.values()]) >= 0.95
    assert np.mean([each["normal"] for each in found.values()]) < 0.85


@pytest.mark.parametrize("check", ["gap_covers", "bound_covers"])
@pytest.mark.parametrize("name", ["cuts at 0.305 and 0.3", "ranking, classes 4 apart"])
def test_gaps_and_bounds_cover_where_few_points_carry_the_variance(name, check):
    rng, case = np.random.default_rng(0), HARD[name]
    assert not refutes([INTERVALS[check](case.draw(rng), case, rng) for _ in range(40)], 0.95)


def test_the_upper_bound_allows_for_an_error_that_shrinks_with_the_estimate():
    """At a sample mean m of normal points, the exact bound on μ² is (m + z/√n)²."""
    x = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    for mean in [0.07, 0.1, 0.2]:
        high = uproc.risk_interval(x + mean, INTERVALS["PRODUCT"]).high
        assert high == pytest.approx((mean + 1.96 / 200**0.5) ** 2, rel=0.1)


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_interval_is_at_most_a_tenth_longer_than_the_normal_one(name):
    found = outcomes(ORDINARY[name], 50)
    assert 0.999 < np.median(found["length"] / found["normal length"]) <= 1.1


@pytest.mark.slow
@pytest.mark.parametrize("name", HARD | ORDINARY)
def test_the_table_of_coverages(name):
    rng, case = np.random.default_rng(0), (HARD | ORDINARY)[name]
    rows = [
        INTERVALS["two_sided"](rng, case) | INTERVALS["one_sided"](rng, case) for _ in range(2000)
    ]
    for output in ["interval", "gap", "bound", "penalty"]:
        assert np.mean([row[output] for row in rows]) >= 0.92


def excess_bound(n, method, rng):
    X = Uniform().sample(n, rng=rng)
    return uproc.excess_risk_bound(X, BOUNDS["GRID"], method=method, diameter=1, rng=rng).excess


def test_the_bootstrap_is_near_the_true_quantile():
    rng = np.random.default_rng(0)
    median = np.median([excess_bound(1000, "bootstrap", rng) for _ in range(11)])
    assert 1 < median / (3.841 / (12 * 1000)) < 3.5


def test_bernstein_is_far_below_the_papers_bound():
    rng = np.random.default_rng(0)
    assert excess_bound(100_000, "paper", rng) > 25 * excess_bound(100_000, "bernstein", rng)
