"""For each experiment, a function of its name that checks some of its numbers independently.

The function gets the script's global names, after a run at the small size. That run has too few
replicates for most means. So a check may call the script's trial with `rng()`, draw the same sample
from another `rng()`, and work out the trial's output by other means.
"""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree
from sklearn.cluster import AgglomerativeClustering
from sklearn.linear_model import LogisticRegression

import uproc

import naive


def rng():
    return np.random.default_rng(0)


def cut_at_the_mean(x):
    """The best cut of a sample on the line lies midway between the neighbours of its mean."""
    return (x[x <= x.mean()].max() + x[x > x.mean()].min()) / 2


def bound_coverage(script):
    x, cuts = script.Uniform().sample(40, rng=rng()), np.arange(1, 200) / 200
    best = cuts[np.argmin([(naive.matrix(x) * ((x > t) == (x > t)[:, None])).sum() for t in cuts])]
    found = script.trial(["bernstein"], rng(), script.SETTINGS["uniform"], 40)
    assert found["excess"] == pytest.approx((best - 0.5) ** 2)


def complexity_growth(script):
    """Unrestricted partitions can join exactly the pairs of positive sign, which are half."""
    means = script.results.frame.groupby("family")["R"].mean()
    assert means["AllPartitions"] == pytest.approx(0.5, abs=0.08)
    assert means["Trees"] < means["AllPartitions"]


def estimators(script):
    x = script.CENTRE + stats.t(3).rvs(200, random_state=rng())
    found = script.trial(rng(), 200, stats.t(3))
    assert found["trimmed"]["estimate"] == pytest.approx(stats.trim_mean(x, 0.2))
    assert found["trimmed"]["se"] == pytest.approx(float(stats.mstats.trimmed_stde(x, (0.2, 0.2))))
    errors = script.results.frame.query("n == 50 and law == 'normal'")["mean.estimate"] - 0.4
    rows = script.tables["mean"].query("n == 50 and law == 'normal'").set_index("measure")
    assert rows.estimate["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def heavy_tails(script):
    for a, truth in script.TRUTHS.items():
        t, mean = cut_at_the_mean(truth.sample(512, rng=rng())), a / (a - 1)
        excess = 2 * mean * (t**-a - t ** (1 - a) + mean ** (1 - a) - mean**-a)
        assert script.trial(rng(), 512, a)["excess"] == pytest.approx(excess, rel=1e-4)


def interval_coverage(script):
    """The true risks are closed forms, which forty samples together must bear out."""
    for case in (script.HARD | script.ORDINARY).values():
        stream = rng()
        values = [uproc.u_statistic(case.draw(stream), case.rules) for _ in range(40)]
        assert (abs(np.mean(values, axis=0) - case.risks) < 4 * stats.sem(values)).all()


def k_means(script):
    """Each excess by the midpoint rule. The optima are from a separate search over one cut."""
    x, found = script.EXACT.sample(64, rng=rng()), script.trial(rng(), 64)
    cut, nodes = cut_at_the_mean(x), stats.expon.ppf((np.arange(2**16) + 0.5) / 2**16)
    assert found["scatter"] == pytest.approx(2 * (np.exp(-1) - cut * np.exp(-cut)))

    def k_means_risk(centres):
        return np.min((nodes[:, None] - centres) ** 2, axis=1).mean()

    def k_groups_risk(groups):
        losses = [
            abs(nodes[:, None] - y).mean(axis=1) - abs(y[:, None] - y).mean() / 2 for y in groups
        ]
        return np.min(losses, axis=0).mean()

    def sides(points, at):
        return points[points <= at], points[points > at]

    fitted = [side.mean() for side in sides(x, found["cut of k-means"])]
    least = k_means_risk([0.593624, 2.593624])
    assert found["k-means"] == pytest.approx(k_means_risk(fitted) - least, rel=0.01)
    fitted, best = sides(x, found["cut of k-groups"]), sides(nodes[64::128], 1.151389)
    assert found["k-groups"] == pytest.approx(k_groups_risk(fitted) - k_groups_risk(best), rel=0.03)


def methods(script):
    """Ward's excess by plain Monte Carlo. The least risk is from a separate quadrature."""
    truth = script.TRUTHS[2]
    X, new = truth.sample(16, rng=rng()), truth.sample(400_000, rng=1)
    cells = AgglomerativeClustering(3).fit_predict(X)[KDTree(X).query(new)[1]]
    risk = np.mean(np.linalg.norm(new[1:] - new[:-1], axis=1) * (cells[1:] == cells[:-1]))
    assert script.trial(rng(), 16, 2)["Ward"] == pytest.approx(risk - 0.54086, abs=0.01)


def metric_learning(script):
    """The fit is a logistic regression on the pairs, and its excess comes from new pairs."""

    def regression(A, B):
        features = script.signed_features(A, B)
        model = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-8)
        return model.fit(np.r_[features, -features], np.repeat([1, 0], len(A))).coef_[0]

    X, new = script.TRUTH.sample(32, rng=rng()), np.split(script.TRUTH.sample(60_000, rng=1), 2)
    thetas = regression(*X[np.array(np.triu_indices(32, 1))]), regression(*new)
    fit, best = (uproc.Kernel(partial(script.loss, theta)) for theta in thetas)
    coarse = script.TRUTH.excess_risk(fit, script.metrics())
    assert script.by_size(rng(), 32)["all pairs"] == pytest.approx(coarse, rel=0.01)
    # The small run's quadrature has an error of a third of this excess, so take a finer one.
    fine = script.Numerical(script.TRUTH.distribution, points=2**14)
    new = np.split(script.TRUTH.sample(1_000_000, rng=2), 2)
    excess = np.mean(script.loss(thetas[0], *new) - script.loss(thetas[1], *new))
    assert fine.estimate_risk(fit, reference=best).value == pytest.approx(excess, rel=0.2)


def own_bound(script):
    """The best cut is the sample's mean, and a cut at t has the excess (t − 1/2)²."""
    frame = script.excess.frame
    assert np.mean(frame.n * frame.excess) == pytest.approx(1 / 12, rel=0.2)
    assert script.results.frame["own covers"].all()


def ranking(script):
    """A score whose correlation with the response is ρ has the risk arccos(ρ) / π."""
    X = script.TRUTH.sample(32, rng=rng())
    weights = np.linalg.solve(X[:, :2].T @ X[:, :2], X[:, :2].T @ X[:, 2])
    risk = np.arccos(weights[0] / np.linalg.norm(weights) / 2**0.5) / np.pi
    assert script.trial(rng(), 32)["least squares"] == pytest.approx(risk - 1 / 4)


def variance_condition(script):
    """The points of the best boundary prefer a side, so the theory gives α = 1/2."""
    assert script.found["tilted Gaussian"].alpha == pytest.approx(0.5, abs=0.06)


def words(script):
    """A risk is the mean, over all pairs of words, of their distance where they share a cell."""

    def risk(labels):
        return (script.D * (labels[:, None] == labels)).mean()

    rows = script.TRUTH.sample(16, rng=(stream := rng())).astype(int)
    centres = script.nearest_centre(rows, stream).rule.centers
    least = risk(script.BEST.partition(script.everyone))
    excess = risk(script.D[centres].argmin(axis=0)) - least
    assert script.trial(rng(), 16, script.nearest_centre)["excess"] == pytest.approx(excess)
    assert script.gap.lower * (1 - 1 / len(script.D)) <= least < risk(script.everyone % 3)


def measured_exponent(script):
    """Two equal Gaussians have a mirror symmetry, which forbids a jump; unequal ones have one."""
    assert script.predicted_exponent(1, 1e6) == pytest.approx(-1)
    assert script.predicted_exponent(4, 1e12) == pytest.approx(-2 / 3, abs=0.01)
    law = script.LAWS[4]
    slope = uproc.fit_rate([16, 64, 256], law([16, 64, 256]), exact=True).exponent
    assert script.rates.predicted[0] == pytest.approx(slope)


def random_laws(script):
    """The simulation knows nothing of the prediction, so their agreement checks both."""
    assert script.ratios.ratio.tolist() == pytest.approx([1], abs=script.TOLERANCE)
    assert script.DRAWN.setting.tolist() == list(range(1, max(script.KEPT) + 1))
