"""The best cuts on the line are the best of all, not of their neighbourhood."""

import numpy as np
import pytest
from scipy import stats

from uproc.distributions import Atoms, Continuous, Gaussian, Mixture, Power, Uniform
from uproc.families import HalfSpaces, Intervals
from uproc.partitions import Cuts
from uproc.truth import line_optimum

METRICS = ["euclidean", "sqeuclidean"]
THREE = Mixture([Uniform(0, 0.1), Uniform(0.45, 0.55), Uniform(0.9, 1)])


def random_mixture(rng):
    builders = [
        lambda at, size: Uniform(at, at + size),
        lambda at, size: Gaussian(at, size**2),
        lambda at, size: Continuous(stats.gamma(0.5, at, size)),
        lambda at, size: Continuous(stats.t(2.5, at, size)),
        lambda at, size: Atoms(at + size * rng.normal(size=3)),
    ]
    parts = [
        builders[k](rng.normal() * 10 ** rng.uniform(-1, 2), 10 ** rng.uniform(-2, 1))
        for k in rng.integers(5, size=rng.integers(2, 6))
    ]
    return Mixture(parts, 10 ** rng.uniform(-2, 0, len(parts)))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(10))
def test_no_cuts_of_a_grid_or_nearby_beat_the_optimum(seed, metric):
    rng = np.random.default_rng(seed)
    truth, family = random_mixture(rng), Intervals(2 + seed % 3)
    best = truth.optimum(family, metric=metric)
    marks = np.unique(np.quantile(truth.sample(2000, rng=rng), np.linspace(0, 1, 22)))
    cuts = best.partition.points
    nearby = [Cuts(cuts + rng.normal(size=len(cuts)) * 10.0**-k) for k in [0, 1, 2, 3, 4, 5] * 5]
    rivals = truth.risk([*family.on_grid(marks), *nearby], metric=metric)
    assert best.exact
    assert best.risk == pytest.approx(truth.risk(best.partition, metric=metric), rel=1e-12)
    assert best.risk <= rivals.min() * (1 + 1e-11)


@pytest.mark.parametrize("tilt", [1e-7, -1e-7])
def test_the_better_of_two_nearly_tied_optima_is_found(tilt):
    truth = Mixture([Uniform(0, 1), Uniform(10, 11)], [1 + tilt, 1 - tilt])
    cuts = truth.optimum(Intervals(3)).partition.points
    assert (cuts[0] == pytest.approx(0.5)) if tilt > 0 else (cuts[1] == pytest.approx(10.5))


@pytest.mark.parametrize("cells", [2, 3, 6])
@pytest.mark.parametrize("law", [stats.expon(), stats.norm(3, 2), stats.pareto(3)])
def test_each_cut_is_the_mean_of_its_two_cells(law, cells):
    edges = np.r_[law.support()[0], Continuous(law).optimum(Intervals(cells)).partition.points]
    edges = np.append(edges, np.inf)
    means = [
        law.expect(lb=a, ub=b, conditional=True) for a, b in zip(edges, edges[2:], strict=False)
    ]
    assert edges[1:-1] == pytest.approx(means, rel=1e-9)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("truth", "cells"), [(Uniform(-1, 4), 5), (Power(0.1), 2), (Power(0.7), 2), (Gaussian(2, 3), 2)]
)
def test_closed_form_optima_equal_the_search(truth, cells, metric):
    known, found = (T.optimum(Intervals(cells), metric=metric) for T in (truth, Mixture([truth])))
    assert known.risk == pytest.approx(found.risk, rel=1e-11)


def test_tied_optima_have_no_excess():
    assert THREE.optimum(Intervals(3)).risk == pytest.approx(1 / 90, rel=1e-12)
    for cuts in [[0.05, 0.3, 0.7], [0.2, 0.5, 0.6], [0.4, 0.8, 0.95]]:
        assert 0 <= THREE.excess_risk(Cuts(cuts), Intervals(4)) < 1e-16


def test_atoms_far_from_a_tight_cluster_do_not_stop_the_proof():
    truth = Mixture([Atoms([-200, -185, -183]), Uniform(3, 3.01)])
    best = truth.optimum(Intervals(5))
    assert best.exact
    assert best.risk == pytest.approx(0.01 / 48, rel=1e-9)


def test_a_search_that_gives_up_says_so(monkeypatch):
    monkeypatch.setattr(line_optimum, "_MAX_ROUNDS", 1)
    truth = Gaussian(0.123, 4.56)
    assert not truth.optimum(Intervals(3)).exact
    with pytest.raises(ValueError, match="is not exact here"):
        truth.excess_risk(Cuts([0, 1]), Intervals(3))


def test_half_lines_of_one_gaussian():
    best = Gaussian(3, 1).optimum(HalfSpaces(), metric="sqeuclidean")
    assert (best.partition.offset, best.exact) == (3, True)
    assert best.risk == pytest.approx(1 - 2 / np.pi, rel=1e-9)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(10, 22))
def test_the_lower_bounds_of_every_round_are_true(seed, metric, monkeypatch):
    programme, bounds = line_optimum._programme, []

    def recorded(*arguments):
        answer = programme(*arguments)
        bounds.append(answer[2][0].min())
        return answer

    monkeypatch.setattr(line_optimum, "_programme", recorded)
    monkeypatch.setattr(line_optimum, "_FIRST_BINS", 8)
    best = random_mixture(np.random.default_rng(seed)).optimum(Intervals(3), metric=metric)
    assert max(bounds) <= best.risk * (1 + 1e-12)
