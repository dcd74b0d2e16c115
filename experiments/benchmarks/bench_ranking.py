"""The ranking loss beside SciPy's Kendall's τ, and its exact minimiser beside numpy."""

import numpy as np
from measure import best_time, print_ratio
from scipy.stats import kendalltau

import uproc
from uproc.distributions import Gaussian
from uproc.ranking import LinearScores, Score

TRUTH = Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]])


def sweep_in_numpy(X):
    """Each pair is in order on half of the circle: sort the angles at which that changes."""
    i, j = np.triu_indices(len(X), 1)
    gaps = (X[i, :2] - X[j, :2]) * np.sign(X[i, 2] - X[j, 2])[:, None]
    wrong = gaps[:, 0] < 0
    order = np.argsort(np.arctan2(gaps[:, 0], -gaps[:, 1]) % np.pi)
    losses = wrong.sum() + np.cumsum(np.where(wrong[order], -1, 1))
    return min(losses.min(), len(i) - losses.max()) / len(i)


if __name__ == "__main__":
    X = TRUTH.sample(10**6, rng=0)
    parts, ours = best_time(lambda: uproc.hoeffding_decomposition(X, Score([1, 0.5])))
    scores, y = X[:, :2] @ [1, 0.5], X[:, 2].copy()
    tau, peer = best_time(lambda: kendalltau(scores, y).statistic)
    np.testing.assert_allclose(parts.statistic, (1 - tau) / 2, rtol=1e-9)
    print_ratio("the ranking loss with its error, n = 10^6", ours, "kendalltau", peer, 1)

    fit, ours = best_time(lambda: uproc.minimize_risk(X[:1000], LinearScores()))
    least, peer = best_time(lambda: sweep_in_numpy(X[:1000]))
    np.testing.assert_allclose(fit.value, least, rtol=1e-12)
    print_ratio("the exact minimiser, n = 1,000", ours, "the sweep in numpy", peer, 2)
