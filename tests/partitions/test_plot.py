import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import uproc
from uproc.estimators import MinSumClustering
from uproc.families import AllPartitions, Voronoi
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree

X = np.random.default_rng(0).random((80, 2))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def cells_of(ax):
    return {
        drawn.get_label(): np.asarray(drawn.get_offsets())
        for drawn in ax.collections
        if not drawn.get_label().startswith("_")
    }


def boundaries_of(ax):
    lines = [drawn for drawn in ax.collections if drawn.get_label().startswith("_")]
    return [path.vertices for drawn in lines for path in drawn.get_paths()]


def in_row_order(ax, labels):
    out = np.empty((len(labels), 2))
    for name, points in cells_of(ax).items():
        out[labels == int(name)] = points
    return out


def test_a_tree_is_drawn_with_each_cut_inside_its_own_box():
    tree = Tree(0, 0.4, left=Tree(1, 7), right=Tree(1, 0.7))
    ax = uproc.plot_partition(X, tree)
    assert np.array_equal(in_row_order(ax, tree(X)), X)
    (bottom, top), right = ax.get_ylim(), ax.get_xlim()[1]
    expected = [[[0.4, bottom], [0.4, top]], [[0.4, 0.7], [right, 0.7]]]
    assert [line.tolist() for line in boundaries_of(ax)] == expected


@pytest.mark.parametrize("rule", [Cuts([0.3]), Tree(0, 0.3), Nearest([0.1, 0.5])], ids=repr)
def test_on_the_line_each_cell_has_a_row(rule):
    ax = uproc.plot_partition(X[:, 0], rule)
    labels = rule(X[:, 0])
    assert np.array_equal(in_row_order(ax, labels), np.column_stack([X[:, 0], labels]))
    (line,) = boundaries_of(ax)
    assert line[:, 0] == pytest.approx(0.3, abs=0.003)


def test_a_half_plane_is_bounded_by_its_line():
    (line,) = uproc.plot_partition(X, HalfSpace([1, -2], 0.1)).lines
    assert np.array([line.get_xy1(), line.get_xy2()]) @ [1, -2] == pytest.approx(0.1)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_voronoi_boundaries_are_as_near_to_two_centres(metric):
    ax = uproc.plot_partition(X, Nearest(X[:4], metric=metric))
    distances = np.sort(cdist(np.concatenate(boundaries_of(ax)), X[:4], metric), axis=1)
    assert distances[:, 0] == pytest.approx(distances[:, 1], abs=0.005)


def test_more_dimensions_are_shown_by_their_leading_components():
    points = np.random.default_rng(0).normal(size=(50, 5)) * [1, 4, 1, 2, 1]
    rule, pca = Tree(1, 0), PCA(2).fit(points)
    ax = uproc.plot_partition(points, rule)
    assert abs(in_row_order(ax, rule(points))) == pytest.approx(abs(pca.transform(points)))
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()
    assert not boundaries_of(ax)


def test_a_matrix_is_laid_out_so_that_its_distances_show():
    D = cdist(X, X)
    fits = [
        uproc.minimize_scatter(D, family(3), metric="precomputed", rng=0)
        for family in (Voronoi, AllPartitions)
    ]
    model = MinSumClustering(3, metric="precomputed", random_state=0).fit(D)
    for partition, labels in [*((fit, fit.labels) for fit in fits), (model, model.labels_)]:
        drawn = in_row_order(uproc.plot_partition(D, partition), labels)
        assert pdist(drawn) == pytest.approx(pdist(X))


def test_the_cells_of_a_pipeline_are_numbered():
    pipeline = make_pipeline(StandardScaler(), MinSumClustering(3, random_state=0)).fit(X)
    assert list(cells_of(uproc.plot_partition(X, pipeline))) == ["0", "1", "2"]


def test_the_users_names_stay_text():
    frame = pd.DataFrame(X, columns=[r"$\bad$", "a_b & 50%"])
    ax = uproc.plot_partition(frame, np.where(X[:, 0] < 0.5, "_low", r"$\high$"))
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)  # Bad mathematics would raise here.
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$\bad\$", "a_b & 50%")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$\high\$", " _low"]
    assert np.array_equal(cells_of(ax)[" _low"], X[X[:, 0] < 0.5])


def test_a_large_sample_is_thinned_and_says_so():
    own = plt.subplots()[1]
    assert uproc.plot_partition(np.arange(50_000), Cuts([9]), ax=own) is own
    assert sum(map(len, cells_of(own).values())) == 20_000
    assert own.get_title() == "20,000 of 50,000 points"


@pytest.mark.parametrize(
    ("partition", "message"),
    [([Tree(0, 0), Tree(1, 0)], "one partition, not 2"), ([0, 1], "2 labels for 80 points")],
)
def test_misuse_is_refused_before_a_figure_is_made(partition, message):
    with pytest.raises(ValueError, match=message):
        uproc.plot_partition(X, partition)
    assert not plt.get_fignums()
