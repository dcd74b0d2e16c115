"""Learning a weighted distance: all pairs, random pairs and SGD; and two ways to draw a batch."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, powers_of_two, replicates, save
from scipy.special import expit

import uproc
from uproc.distributions import Gaussian, Mixture, Numerical
from uproc.families import SGD, Parametric

# Two classes that differ in two of four features. The class is the last column.
CLASSES = [Gaussian([shift, shift / 2, 0, 0, shift > 0], [1, 1, 1, 1, 0]) for shift in (-1.0, 1.0)]
TRUTH = Numerical(Mixture(CLASSES), points=2**9 if QUICK else 2**14)
STEPS, BATCHES = 20 if QUICK else 200, [10, 28, 105, 253]
LABELS = {
    "n": "sample size $n$",
    "n random pairs": "$n$ random pairs",
    "batch": "pairs in a batch",
    "pairs": "batches of pairs",
    "points": "batches of points",
}


def signed_features(A, B):
    """A pair's margin is θ times this: a threshold less a weighted squared distance, by sign."""
    same = np.where(A[:, -1:] == B[:, -1:], 1, -1)
    return same * np.column_stack([np.ones(len(A)), -((A - B)[:, :-1] ** 2) / 4])


def loss(theta, A, B):
    return np.logaddexp(0, -signed_features(A, B) @ theta)


def gradient(theta, A, B):
    features = signed_features(A, B)
    return -features * expit(-features @ theta)[:, None]


def metrics(solver=None):
    return Parametric(loss, np.zeros(5), gradient=gradient, solver=solver)


def step_size(step):
    return 12 / (step + 8)


def by_size(rng, n):
    X = TRUTH.sample(n, rng=rng)
    fits = {
        "all pairs": uproc.minimize_risk(X, metrics()),
        "n random pairs": uproc.minimize_risk(X, metrics(), pairs=n, rng=rng),
        "SGD, 2,000 pairs": uproc.minimize_risk(X, metrics(SGD(STEPS, 10, step_size)), rng=rng),
    }
    return dict(zip(fits, TRUTH.excess_risk(list(fits.values()), metrics()), strict=True))


def by_batch(rng, batch):
    """Each batch size is the number of pairs of some number of rows, so the budgets are equal."""
    X, ways = TRUTH.sample(300 if QUICK else 20_000, rng=rng), ["pairs", "points"]
    solvers = [SGD(STEPS, batch, step_size, sampling=way) for way in ways]
    fits = [uproc.minimize_risk(X, metrics(solver), rng=rng) for solver in solvers]
    return dict(zip(ways, TRUTH.excess_risk(fits, metrics()), strict=True))


study = uproc.Study(by_size, {"n": powers_of_two(5, 9)}, reps=replicates(60))
batches = uproc.Study(by_batch, {"batch": BATCHES}, reps=replicates(60))

if __name__ == "__main__":
    sized, batched = study.run("runs/metric_learning"), batches.run("runs/metric_batches")
    print(TRUTH.optimum(metrics()))
    print(sized.summary().pivot(index="output", columns="n", values="estimate").to_string())
    print(batched.assign(gap=lambda f: f.points - f.pairs).summary().to_string())
    with uproc.style("neurips"):
        figure, (left, right) = plt.subplots(1, 2, figsize=(5.5, 3.4))
        sized.plot(list(sized.summary().output.unique()), ax=left, fit=False, labels=LABELS)
        batched.plot(["pairs", "points"], x="batch", ax=right, fit=False, labels=LABELS)
        left.set_ylabel("mean excess risk")
        right.set_ylabel("mean excess risk of SGD")
    save(figure, "metric_learning")
