"""Four clustering methods on the same samples of a Gaussian mixture, with their true risks."""

import numpy as np
from common import QUICK, powers_of_two, replicates, save
from sklearn.cluster import AgglomerativeClustering, KMeans

import uproc
from uproc.distributions import Gaussian, Mixture, Numerical
from uproc.families import AllPartitions, Voronoi
from uproc.partitions import Extension

METHODS = ["minimiser", "AllPartitions", "k-means", "Ward"]
LABELS = {
    "n": "sample size $n$",
    "d": "$d$",
    "minimiser": "Voronoi cells",
    "AllPartitions": "all partitions",
}


def mixture(d):
    means = np.pad([[0, 0], [3, 0], [1, 2.5]], [(0, 0), (0, d - 2)])
    parts = Mixture([Gaussian(mean, 1) for mean in means], [0.4, 0.35, 0.25])
    return Numerical(parts, points=2**11 if QUICK else 2**16)


TRUTHS = {d: mixture(d) for d in (2, 10)}


def trial(rng, n, d):
    truth = TRUTHS[d]
    X = truth.sample(n, rng=rng)
    rules = [
        uproc.minimize_scatter(X, Voronoi(3), rng=rng),
        uproc.minimize_scatter(X, AllPartitions(3), rng=rng),
        KMeans(3, n_init=5, random_state=rng.integers(2**32)).fit(X),
        Extension(X, AgglomerativeClustering(3).fit_predict(X)),
    ]
    return dict(zip(METHODS, truth.excess_risk(rules, Voronoi(3)), strict=True))


grid = {"n": powers_of_two(4, 7) if QUICK else powers_of_two(7, 11), "d": list(TRUTHS)}
study = uproc.Study(trial, grid, reps=replicates(60))

if __name__ == "__main__":
    results = study.run("runs/methods")
    for method in METHODS:
        print(
            method, results.rates(method)[["d", "exponent", "low", "high", "lack_of_fit"]], sep="\n"
        )
    paired = results.assign(gap=lambda f: f["k-means"] - f["minimiser"]).summary()
    print(paired[paired.n.isin([paired.n.min(), paired.n.max()])].to_string())
    laws = {} if QUICK else {d: uproc.predict_law(TRUTHS[d], Voronoi(3)) for d in TRUTHS}
    for d, law in laws.items():
        print(law, results.against("minimiser", law).query(f"d == {d}"), sep="\n")
    expected = {"minimiser": lambda d: laws.get(d)}
    figure = results.figure(METHODS, col="d", expected=expected, labels=LABELS)
    figure.axes[0].set_ylabel("mean excess risk")
    save(figure, "methods")
