import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import uproc
from uproc.estimators import KGroups, MinSumClustering
from uproc.families import AllPartitions

X, CLUSTERS = make_blobs(60, centers=[[0, 0], [0, 9], [9, 4]], random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [KGroups, MinSumClustering])
def test_scikit_learns_checks_pass(estimator):
    outcomes = check_estimator(estimator(), on_fail=None)
    assert [one["check_name"] for one in outcomes if one["status"] == "failed"] == []
    assert "check_clustering" in [one["check_name"] for one in outcomes]


@pytest.mark.parametrize("n", [12, 60])
def test_it_is_the_minimiser_over_all_partitions(n):
    model = MinSumClustering(4, metric="cityblock", random_state=3).fit(X[:n])
    fit = uproc.minimize_scatter(X[:n], AllPartitions(4), metric="cityblock", rng=3)
    assert (model.scatter_, model.exact_) == (fit.scatter, n == 12)
    assert model.labels_.tolist() == fit.labels.tolist() == model.predict(X[:n]).tolist()


def test_a_pipeline_fits_predicts_and_serves_as_a_partition():
    frame = pd.DataFrame(X * [1000, 1], columns=["grams", "metres"])
    pipeline = make_pipeline(StandardScaler(), MinSumClustering(3, random_state=0))
    labels = pipeline.fit_predict(frame)
    assert adjusted_rand_score(CLUSTERS, labels) == 1
    assert pipeline.predict(frame + 0.01).tolist() == labels.tolist()
    assert uproc.within_scatter(frame, pipeline) == uproc.within_scatter(frame, labels)


@pytest.mark.parametrize("d", [1, 2, 10])
def test_k_groups_recovers_groups_of_unequal_size(d):
    groups = np.repeat([0, 1, 2], [20, 40, 140])
    points = np.random.default_rng(0).normal(size=(200, d)) + np.outer(8 * groups, np.eye(d)[0])
    model = KGroups(3, random_state=0).fit(points)
    assert model.labels_.tolist() == model.predict(points).tolist() == groups.tolist()
    cells = [points[groups == group] for group in range(3)]
    assert model.inertia_ == pytest.approx(sum(cdist(x, x).sum() / 2 / len(x) for x in cells))


@pytest.mark.parametrize("estimator", [KGroups, MinSumClustering])
def test_cross_validation_cuts_a_matrix_both_ways(estimator):
    model = estimator(3, metric="precomputed", random_state=np.random.RandomState(0))
    scores = cross_val_score(model, cdist(X, X), CLUSTERS, scoring="adjusted_rand_score", cv=3)
    assert scores.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be at least 1"),
        ({"metric": "nearness"}, "unknown metric 'nearness'"),
        ({"metric": "precomputed"}, "square"),
    ],
)
def test_bad_options_are_refused_by_fit(options, message):
    model = MinSumClustering(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
