"""SciPy's metrics where they need care: other spellings, boolean data, and 0/0."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import uproc
from uproc.distributions import Uniform
from uproc.families import AllPartitions, Candidates, Voronoi
from uproc.partitions import Cuts

COUNTS = np.random.default_rng(0).poisson(1.5, (12, 5)).astype(float)
ONE_CELL = np.zeros(12, int)


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        *((alias, "chebyshev") for alias in ["cheb", "chebychev", "cheby", "ch"]),
        *((alias, "euclidean") for alias in ["mi", "pnorm", "m"]),
    ],
)
def test_an_alias_is_known_as_its_metric(alias, name):
    assert uproc.within_scatter(COUNTS, ONE_CELL, metric=alias) == pytest.approx(
        pdist(COUNTS, alias).mean()
    )
    assert Uniform().risk(Cuts([0.5]), metric=alias) == pytest.approx(1 / 12)
    assert uproc.minimize_scatter(COUNTS, AllPartitions(2), metric=alias).metric == name


@pytest.mark.parametrize(
    "name", ["dice", "jaccard", "j", "yule", "rogerstanimoto", "russellrao", "sokalsneath"]
)
def test_a_boolean_metric_says_that_it_reads_presence(name, recwarn):
    expected = pdist(COUNTS > 0, name).mean()
    assert uproc.within_scatter(COUNTS > 0, ONE_CELL, metric=name) == pytest.approx(expected)
    assert not recwarn
    with pytest.warns(UserWarning, match="presence and absence") as said:
        uproc.within_scatter(COUNTS / 4, ONE_CELL, metric=name)
    assert [warning.filename for warning in said] == [__file__]


def test_a_boolean_metric_says_so_on_drawn_points_too():
    with pytest.warns(UserWarning, match="presence and absence"):
        Uniform([0, 0], [1, 1]).estimate_risk(lambda X: X[:, 0] > 0, metric="dice", pairs=10, rng=0)


def test_jensen_shannon_is_zero_between_proportional_rows():
    X = np.outer(np.arange(1, 41) / 7, [0.1, 0.7, 0.3, 1.9])
    assert np.isnan(pdist(X, "jensenshannon")).any()
    assert uproc.within_scatter(X, [0] * 40, metric="js") == pytest.approx(0, abs=1e-7)
    with pytest.raises(ValueError, match="rows 0 and 40: it must be finite"):
        uproc.within_scatter([*X, [0, 0, 0, 0]], [0] * 41, metric="jensenshannon")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["braycurtis", "dice"])
def test_an_empty_row_is_at_no_distance_from_itself(metric):
    X = np.vstack([COUNTS > 0, np.zeros((2, 5))])
    distances = np.nan_to_num(pdist(X, metric))
    for family in [Voronoi(3), AllPartitions(3)]:
        fit = uproc.minimize_scatter(X, family, metric=metric, rng=0)
        together = pdist(fit.labels[:, None]) == 0
        assert fit.scatter == pytest.approx((distances * together).mean())
    uproc.excess_risk_bound(X, Candidates([fit]), diameter=1, draws=2, rng=0)


def test_the_width_of_the_vectors_follows_numbas_target():
    script = "from uproc.pairs.tiles import LANES; print(LANES)"
    env = os.environ | {"NUMBA_CPU_NAME": "generic"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).strip() == b"8"


FRAME = pd.DataFrame(COUNTS, index=list("abcdefghijkl"))
GROUPS = pd.Series(np.arange(12) // 4, index=FRAME.index)
DISTANCES = pd.DataFrame(np.abs(COUNTS[:, None] - COUNTS).sum(axis=2), FRAME.index, FRAME.index)


@pytest.mark.parametrize(
    "score",
    [
        lambda labels: uproc.within_scatter(FRAME, labels),
        lambda labels: uproc.within_scatter(FRAME, pd.DataFrame([labels, labels])),
        lambda labels: uproc.within_scatter(DISTANCES, labels, metric="precomputed"),
        lambda labels: uproc.within_scatter(FRAME, lambda X: labels),
    ],
)
def test_labels_indexed_in_another_order_are_noticed(score, recwarn):
    score(GROUPS)
    assert not recwarn
    with pytest.warns(UserWarning, match="by position"):
        score(GROUPS[::-1])
