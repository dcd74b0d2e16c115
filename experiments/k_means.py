"""Three criteria on the same samples of a skewed distribution, each against its own optimum."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, powers_of_two, replicates, save
from scipy import stats

import uproc
from uproc.distributions import Continuous, Numerical
from uproc.families import Centroids, Intervals, Voronoi

EXACT = Continuous(stats.expon())
# The truth, the family and the metric. That of k-groups needs a quadrature.
CRITERIA = {
    "scatter": (EXACT, Intervals(2), "euclidean"),
    "k-means": (EXACT, Centroids(2), "sqeuclidean"),
    "k-groups": (Numerical(EXACT, points=2**10 if QUICK else 2**13), Centroids(2), "euclidean"),
}


def trial(rng, n):
    x, outputs = EXACT.sample(n, rng=rng), {}
    for name, (truth, family, metric) in CRITERIA.items():
        fit = uproc.minimize_risk(x, family, metric=metric, rng=rng)
        outputs[name] = truth.excess_risk(fit, family)
        outputs[f"cut of {name}"] = (x[fit.labels == 0].max() + x[fit.labels == 1].min()) / 2
    return outputs


study = uproc.Study(trial, {"n": powers_of_two(5, 10)}, reps=replicates(600))


def draw_unequal_groups():
    """The figure of docs/criteria.md."""
    groups = np.repeat([0, 1, 2], [20, 40, 140])
    X = np.array([[0, 0], [4, 4 * 3**0.5], [8, 0]])[groups]
    X = X + np.random.default_rng(0).normal(size=X.shape)
    families = {"scatter": Voronoi(3), "k-means": Centroids(3), "k-groups": Centroids(3)}
    figure, axes = plt.subplots(1, 3, figsize=(5.5, 2.0), sharex=True, sharey=True)
    for ax, (name, family) in zip(axes, families.items(), strict=True):
        fit = uproc.minimize_risk(X, family, metric=CRITERIA[name][2], rng=0)
        uproc.plot_partition(X, fit, ax=ax)
        ax.set_title(f"{name}: {', '.join(map(str, np.bincount(fit.labels)))}")
        ax.get_legend().remove()
        ax.set(xlabel="", ylabel="", xticks=[0, 4, 8], yticks=[0, 4, 8])
    save(figure, "unequal_groups")


if __name__ == "__main__":
    results = study.run("runs/k_means")
    laws = {name: uproc.predict_law(*CRITERIA[name][:2]) for name in ["scatter", "k-means"]}
    print(results.rates(list(CRITERIA)).to_string())
    for name, law in laws.items():
        print(name, law, results.against(name, law).to_string(), sep="\n")
    cuts = [f"cut of {name}" for name in CRITERIA]
    print(results.summary().query("n == n.max()").to_string())

    with uproc.style("neurips"):
        figure, (left, right) = plt.subplots(1, 2, figsize=(5.5, 3.4))
        results.plot(list(CRITERIA), expected=laws, ax=left).set_ylabel("mean excess risk")
        names = dict(zip(cuts, CRITERIA, strict=True))
        results.plot(cuts, scale="linear", fit=False, labels=names, ax=right).set_ylabel("mean cut")
        for ax in (left, right):
            ax.set_xlabel("sample size $n$")
        save(figure, "k_means")
        draw_unequal_groups()
