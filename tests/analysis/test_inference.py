import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import uproc
from uproc.analysis import held_out, inference, record, scores, summary
from uproc.analysis.inference import run_analysis
from uproc.analysis.space import Space
from uproc.distributions import Uniform
from uproc.families import Intervals
from uproc.pairs.metrics import as_metric
from uproc.readers.dataset import Dataset


def dataset(values, **labels):
    values = np.reshape(values, (len(values), -1)).astype(float)
    n, names = len(values), [f"x{j}" for j in range(values.shape[1])]
    return Dataset(values, names, labels, np.ones(n, bool), np.arange(n) + 2, "line", None, [])


def scatter(X, labels, metric="euclidean"):
    return np.mean(pdist(X, metric) * (pdist(labels[:, None]) == 0))


def blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.arange(n) * 2 // n
    return 10.0 * groups[:, None] + rng.random((n, d)), groups


def test_the_selection_is_that_of_one_call_on_the_shuffled_rows():
    X = np.random.default_rng(0).choice([0, 0.45, 0.9], 900) + np.linspace(0, 0.1, 900)
    found = run_analysis(dataset(X), cells=range(1, 6), diameter=1, seed=3)
    expected = uproc.select_model(
        X[found.choice.rows],
        [Intervals(k) for k in range(1, 6)],
        diameter=1,
        draws=20,
        rng=np.random.SeedSequence(3).spawn(2)[1],
    )
    assert found.choice.models.equals(expected.table)
    assert found.choice.winner == expected.index == 2
    assert record.as_json(found)["guarantee"] == "finite-sample"
    np.testing.assert_array_equal(found.labels, (X > 0.3).astype(int) + (X > 0.7))


def test_the_order_of_the_file_does_not_shrink_the_penalty():
    # Unshuffled, each half-sample pair would join two equal points, and the complexity would be 0.
    X = np.tile(np.random.default_rng(0).random(200), 2)
    found = run_analysis(dataset(X), cells=[4], diameter=1)
    unshuffled = uproc.select_model(X, [Intervals(4)], diameter=1, draws=20, rng=0)
    assert found.choice.models["penalty"][0] > unshuffled.table["penalty"][0] + 0.02


@pytest.mark.parametrize(
    ("d", "options", "reason"),
    [
        (1, {}, "no diameter"),
        (1, {"diameter": 50, "standardize": True}, "standardised on the same rows"),
        (1, {"diameter": 50, "metric": "seuclidean"}, "fitted to the same sample"),
        (2, {"diameter": 50}, "local search"),
    ],
)
def test_what_spoils_the_guarantee_is_said(d, options, reason):
    found = run_analysis(dataset(blobs(30, d)[0]), cells=[2], **options)
    assert "uninformative" in summary.as_text(found)
    found = replace(found, choice=replace(found.choice, one_cell=np.inf))
    text = " ".join(summary.as_text(found).split())
    assert record.as_json(found)["guarantee"] == "estimate"
    assert reason in text
    assert "Finite-sample guarantee" not in text


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "mahalanobis"])
def test_scores_equal_a_plain_jackknife(metric):
    X, groups = blobs(20, 2)
    D = squareform(pdist(X, metric)) * (groups[:, None] == groups)
    left_out = [(D.sum() - 2 * D[i].sum()) / (19 * 18) for i in range(20)]
    score = run_analysis(dataset(X, g=groups), cells=[1], metric=metric).scores["g"]
    assert score.scatter == pytest.approx(scatter(X, groups, metric))
    assert score.stderr == pytest.approx(np.sqrt(19 * np.var(left_out)))


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_standardising_divides_by_n_and_leaves_a_constant_column_at_zero(unit):
    X = np.column_stack([[1, 2, 3, 6, 8, 9, 13], np.full(7, 0.1)])
    found = run_analysis(dataset(X * unit), cells=[1], standardize=True)
    np.testing.assert_allclose(found.space.X[:, 0], (X[:, 0] - 6) / 4, atol=1e-14)
    assert not found.space.X[:, 1].any()


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_large_file_is_selected_on_some_rows_and_labelled_in_full(monkeypatch, metric):
    monkeypatch.setattr(inference, "FITTED_ROWS", 40)
    X, groups = blobs(100, 2)
    values = squareform(pdist(X)) if metric == "precomputed" else X
    found = run_analysis(dataset(values), cells=[2], metric=metric)
    rows = found.choice.rows
    others = np.setdiff1d(np.arange(100), rows)
    assert len(rows) == 40
    assert (found.labels == groups).all() or (found.labels != groups).all()
    assert found.choice.fit.scatter == pytest.approx(scatter(X[rows], groups[rows]))
    assert found.held_out.score.scatter == pytest.approx(scatter(X[others], groups[others]))
    assert found.held_out.fitted_rows is None
    assert "selected on 40 of the 100 rows" in summary.as_text(found)


def test_the_diameter_is_checked_against_extremes_that_the_selection_never_saw(monkeypatch):
    monkeypatch.setattr(inference, "FITTED_ROWS", 5)
    with pytest.raises(ValueError, match="below a dissimilarity of 7"):
        run_analysis(dataset([*np.linspace(0, 1, 500), 7]), cells=[2], diameter=1)


@pytest.mark.parametrize(
    "metric", ["euclidean", pytest.param("precomputed", marks=pytest.mark.slow)]
)
def test_worker_processes_change_nothing(monkeypatch, metric):
    X = np.random.default_rng(0).normal(size=(30, 2))
    data = dataset(squareform(pdist(X)) if metric == "precomputed" else X)
    alone = run_analysis(data, cells=[1, 2], metric=metric)
    monkeypatch.setattr(inference, "_WORTH_PROCESSES", 0)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    shared = run_analysis(data, cells=[1, 2], metric=metric)
    assert record.as_json(shared) == record.as_json(alone)
    assert shared.choice.models.equals(alone.choice.models)
    assert shared.labels.tolist() == alone.labels.tolist()


def test_the_held_out_interval_covers_the_risk_of_the_refitted_partition(monkeypatch):
    fits, truth = [], Uniform()

    def spy(*arguments, **options):
        fits.append(uproc.minimize_scatter(*arguments, **options))
        return fits[-1]

    monkeypatch.setattr(held_out, "minimize_scatter", spy)
    covered = []
    for seed in range(300):
        space = Space(dataset(truth.sample(200, rng=seed)), "euclidean", False)
        score = held_out.fit_and_measure(space, 100, Intervals(2), seed).score
        covered.append(score.low <= truth.risk(fits[-1]) <= score.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_the_refit_is_measured_on_the_rows_that_it_never_saw():
    X = np.random.default_rng(0).random((41, 1))
    found = run_analysis(dataset(X), cells=[2])
    fitted, measured = np.split(X[found.choice.rows], [20])
    fit = uproc.minimize_scatter(fitted, Intervals(2))
    for risk in [found.held_out, found.by_cells[2]]:
        assert risk.score.scatter == pytest.approx(uproc.within_scatter(measured, fit))


@pytest.mark.parametrize("chance", [0.5, 0.01])
def test_the_interval_of_a_score_covers_on_two_points(chance):
    """A fair coin is degenerate, and a rare point often goes unseen."""
    rng, risk = np.random.default_rng(0), 2 * chance * (1 - chance)
    samples = (rng.random((100, 200, 1)) < chance).astype(float)
    found = [scores.score(X, np.zeros(200, int), as_metric("euclidean"), rng) for X in samples]
    assert np.mean([score.low <= risk <= score.high for score in found]) >= 0.95


@pytest.fixture
def sampled_pairs(monkeypatch):
    monkeypatch.setattr(scores, "_AFFORDABLE_WORK", 0)
    monkeypatch.setattr(scores, "_LEAST_ROWS", 100)
    monkeypatch.setattr(scores, "SAMPLED_PAIRS", 2000)


def test_both_errors_of_a_score_on_sampled_pairs_match_its_spread(sampled_pairs):
    rng, found, exact = np.random.default_rng(0), [], []
    for _ in range(400):
        X = rng.normal(size=(600, 2))
        labels = (X[:, 0] > 0.7).astype(int)
        found.append(scores.score(X, labels, as_metric("euclidean"), rng))
        exact.append(uproc.within_scatter(X, labels))
    values = np.array([score.scatter for score in found])
    for name, spread in [("rows_", exact), ("pairs_", values - exact), ("", values)]:
        reported = np.mean([getattr(score, f"{name}stderr") for score in found])
        assert reported == pytest.approx(np.std(spread), rel=0.12)


def test_sampled_pairs_are_said_with_both_errors(sampled_pairs):
    X, groups = blobs(240, 2)
    found = run_analysis(dataset(X, g=groups), cells=[1])
    text, score = " ".join(summary.as_text(found).split()), record.as_json(found)["labels"]["g"]
    assert "standard error from the rows from the pairs" in text
    assert "The interval covers both errors" in text
    assert 0 < score["pairs_stderr"] < score["stderr"]


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("n", [3, 8])
def test_a_few_equal_points(n, d):
    with warnings.catch_warnings(action="error"):
        found = run_analysis(dataset(np.ones((n, d))), cells=[1, 2, 9], standardize=True)
    assert (found.choice.winner, set(found.labels)) == (0, {0})
    assert ("Not measured" in summary.as_text(found)) == (n == 3)


def test_a_row_without_a_dissimilarity_is_named_by_its_line():
    data = replace(dataset([[1, 2], [0, 0], [2, 1]]), lines=np.array([4, 9, 10]))
    with pytest.raises(ValueError, match="not defined for line 9"):
        run_analysis(data, cells=[2], metric="cosine")


@pytest.mark.parametrize(
    ("values", "cells", "warning"),
    [
        (blobs(600, 1)[0], [1, 2], "most cells on offer"),
        (blobs(20, 2)[0] * [1, 100], [1], "'x1' holds"),
        (squareform(pdist(blobs(8, 2)[0])), [1], "--metric precomputed"),
    ],
    ids=["top", "scale", "matrix"],
)
def test_warnings(values, cells, warning):
    (found,) = run_analysis(dataset(values), cells=cells).warnings
    assert warning in found


def test_labellings_are_ranked_with_paired_gaps_and_their_agreement():
    from sklearn.metrics import adjusted_rand_score

    X, groups = blobs(200, 2)
    noise = np.random.default_rng(1).integers(2, size=200)
    nearly = np.where(np.arange(200) == 0, 1, groups)
    found = run_analysis(dataset(X, noise=noise, nearly=nearly, groups=groups), cells=[2])
    ranking = record.as_json(found)["ranking"]
    assert [row["name"] for row in ranking] == ["groups", "nearly", "noise"]
    assert [row["could_be_best"] for row in ranking] == [True, True, False]
    assert ranking[2]["gap"] == pytest.approx(scatter(X, noise) - scatter(X, groups))
    for row, labels in zip(ranking, [groups, nearly, noise], strict=True):
        assert row["adjusted_rand"] == pytest.approx(adjusted_rand_score(labels, found.labels))


def test_the_certificates_cover_together_and_say_what_they_are():
    rng = np.random.default_rng(0)
    X = np.repeat([0, 0.45, 0.9], 200) + rng.uniform(0, 0.1, 600)
    found = record.as_json(run_analysis(dataset(X), cells=range(1, 6), diameter=1))
    bounds = [row["certificate"] for row in found["by_cells"]]
    # One cell has risk 0.41, and three have 0.1/9.
    assert (found["stable_cells"], found["certificate_guarantee"]) == (3, "finite-sample")
    assert 0.411 < bounds[0] < 0.48
    # From 150 pairs, no bound at δ/5 can rule out a rare far point.
    floor = 1 - (1 - 0.1 / 9) * 0.01 ** (1 / 150)
    assert 0.95 * floor < bounds[2] < 1.2 * floor
    scaled = run_analysis(dataset(X), cells=[1, 3], diameter=3, standardize=True)
    assert record.as_json(scaled)["certificate_guarantee"] == "estimate"
    text = " ".join(summary.as_text(scaled).split())
    assert "fitted to the held-out rows too" in text
    assert "uninformative" in text  # That of one cell.


def test_a_matrix_that_is_not_of_negative_type_gets_voronoi_cells_and_says_so():
    X, groups = blobs(80, 1)
    found = run_analysis(dataset(abs(X - X.T) ** 3), cells=[1, 2], metric="precomputed")
    assert record.as_json(found)["stable_family"] == "Voronoi(n_cells=2)"
    assert len(set(zip(found.clusters.labels, groups, strict=True))) == 2
    assert "needs a dissimilarity of negative type" in " ".join(summary.as_text(found).split())


def test_a_winner_within_monte_carlo_error_names_its_rivals(monkeypatch):
    monkeypatch.setattr(inference, "stable_clusters", lambda *_: None)
    monkeypatch.setattr(inference, "selected_gap", lambda *_: None)
    X = np.random.default_rng(0).random(300)
    runs = [run_analysis(dataset(X), cells=range(1, 7), seed=seed).choice for seed in range(8)]
    winners = {run.winner + 1 for run in runs}
    assert len(winners) > 1
    assert all(run.rivals for run in runs)
    assert not run_analysis(dataset(blobs(2000, 1)[0]), cells=[1, 2]).choice.rivals
