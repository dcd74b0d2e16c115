from math import log, sqrt

import matplotlib.pyplot as plt
import numpy as np
import pytest

import uproc
from uproc.families import Candidates, Intervals
from uproc.partitions import Cuts

pytestmark = pytest.mark.filterwarnings("ignore:the winner has the most cells")
PENALTIES = ["paper", "rademacher", "bernstein", "bootstrap", "betting"]


def bumps(n):
    rng = np.random.default_rng(n)
    return rng.choice([0, 0.45, 0.9], n) + rng.uniform(0, 0.1, n)


def grids(unit=1):
    points = np.array([0.05, 0.3, 0.5, 0.7, 0.95]) * unit
    return [Intervals(k).on_grid(points) for k in (1, 2, 3, 4, 5)] + [
        Intervals(3).on_grid(points[::2])
    ]


def test_the_papers_penalty_equals_its_formula():
    # One pair at distance 1 and the rest at 0: A is 1/m whatever the signs.
    x, n, B = np.r_[1, np.zeros(39)], 40, 2.5
    table = uproc.select_model(x, map(Intervals, [1, 2, 5]), penalty="paper", diameter=B).table
    expected = [3 * K / 20 + B * (27 * K * log(K) / n + sqrt(2 * log(K) / n)) for K in (1, 2, 5)]
    assert table.penalty.tolist() == pytest.approx(expected)


def test_the_papers_penalty_does_not_depend_on_the_other_families():
    x, options = bumps(60), {"penalty": "paper", "diameter": 1, "rng": 0}
    together = uproc.select_model(x, map(Intervals, range(1, 6)), **options).table.penalty
    alone = [uproc.select_model(x, [Intervals(k)], **options).table.penalty[0] for k in range(1, 6)]
    assert together.tolist() == alone


@pytest.mark.parametrize("penalty", PENALTIES[1:])
def test_a_criterion_is_the_risk_bound_at_the_familys_level(penalty):
    x, families = bumps(200), grids()
    chosen = uproc.select_model(x, families, penalty=penalty, delta=0.1, diameter=1, rng=0)
    seed = np.random.default_rng(0).integers(2**63)
    levels = 0.1 / np.array([2, 6, 24, 20, 30, 24])
    bounds = [
        uproc.excess_risk_bound(x, family, method=penalty, delta=level, diameter=1, rng=seed)
        for family, level in zip(families, levels, strict=True)
    ]
    table = chosen.table
    assert list(table) == ["family", "cells", "scatter", "penalty", "criterion"]
    assert table.criterion.tolist() == pytest.approx([bound.risk for bound in bounds])
    assert table.criterion.tolist() == (table.scatter + table.penalty).tolist()
    assert chosen.index == table.criterion.idxmin()
    assert chosen.family is families[chosen.index]
    assert chosen.fit.partition == bounds[chosen.index].fit.partition
    assert chosen.guarantee == bounds[0].guarantee != "estimate"


@pytest.mark.parametrize("penalty", PENALTIES)
def test_neither_the_unit_nor_the_order_matters(penalty):
    x, order = bumps(500), [4, 2, 5, 0, 3, 1]
    plain = uproc.select_model(x, grids(), penalty=penalty, diameter=1, rng=0)
    other = uproc.select_model(
        x * 1000, [grids(1000)[k] for k in order], penalty=penalty, diameter=1000, rng=0
    )
    assert order[other.index] == plain.index
    assert other.table.criterion.tolist() == pytest.approx(1000 * plain.table.criterion[order])


def test_a_function_is_a_penalty_and_ties_go_to_fewer_cells_then_to_the_first():
    families = [Intervals(3), Intervals(2), Intervals(2), Intervals(1)]
    chosen = uproc.select_model([0, 0, 1, 1], families, penalty=lambda family: 0.25)
    assert chosen.index == 1
    assert chosen.table.criterion.tolist() == pytest.approx([0.25, 0.25, 0.25, 0.25 + 4 / 6])
    assert chosen.guarantee == "estimate"
    assert "function" in chosen.reasons[0]


def test_it_warns_only_when_more_cells_might_win(recwarn):
    uproc.select_model(bumps(1000), map(Intervals, [2, 3, 4]), diameter=1, rng=0)
    uproc.select_model(bumps(1000), [Intervals(2), grids()[1]], diameter=1, rng=0)
    assert not recwarn
    with pytest.warns(UserWarning, match="most cells on offer, 2"):
        uproc.select_model(bumps(1000), [Intervals(1), Intervals(2)], diameter=1, rng=0)


def test_one_doubtful_family_makes_the_whole_an_estimate():
    for doubtful, reason in [
        (Candidates([Cuts([])]), "independent"),
        (Candidates([np.isnan], independent=True), "n_cells"),
    ]:
        chosen = uproc.select_model(bumps(500), [doubtful, Intervals(3)], diameter=1, rng=0)
        assert (chosen.index, chosen.guarantee) == (1, "estimate")
        assert reason in chosen.reasons[0]


@pytest.mark.parametrize("families", [[Intervals(k) for k in (3, 1, 2)], grids()])
def test_the_plot_shows_the_table(families):
    chosen = uproc.select_model(bumps(300), families, diameter=1, rng=0)
    ax = chosen.plot()
    drawn = {line.get_label(): sorted(np.ravel(line.get_ydata())) for line in ax.lines}
    for curve in ["scatter", "penalty", "criterion"]:
        assert drawn[curve] == sorted(chosen.table[curve])
    assert drawn["selected"] == [chosen.table.criterion.min()]
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("families", "options", "error", "message"),
    [
        ([], {}, ValueError, "empty"),
        (grids()[1], {}, TypeError, "brackets"),
        ([Intervals(1), 2], {}, TypeError, r"families\[1\]"),
        ([Intervals(1)], {"penalty": "bic"}, ValueError, "'paper'"),
        ([Intervals(1)], {"penalty": lambda family: np.nan}, ValueError, "finite"),
        ([Intervals(1)], {"penalty": "bootstrap"}, TypeError, "Candidates"),
    ],
)
def test_misuse_is_refused(families, options, error, message):
    with pytest.raises(error, match=message):
        uproc.select_model(bumps(9), families, **options)
