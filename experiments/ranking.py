"""Three ways to learn a linear score, against their exact ranking risks."""

import numpy as np
from common import powers_of_two, replicates, save

import uproc
from uproc.distributions import Gaussian
from uproc.ranking import LinearScores, Score

# Two standard features, and the response X₁ plus standard noise.
TRUTH, FAMILY = Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]]), LinearScores()
LAWS = {  # Derived in docs/theory.md and ranking.md.
    "all pairs": uproc.Law({-1: 0.19245, -4 / 3: 0.35991}),
    "half-sample pairs": uproc.Law({-2 / 3: 0.35991}),
    "least squares": uproc.Law({-1: 1 / (2 * np.pi)}),
}
EXPONENTS = {method: law.exponent for method, law in LAWS.items()}


def trial(rng, n):
    X = TRUTH.sample(n, rng=rng)
    scores = [
        uproc.minimize_risk(X, FAMILY),
        uproc.minimize_risk(X, FAMILY, pairs="half"),
        Score(np.linalg.lstsq(X[:, :-1], X[:, -1])[0]),
    ]
    return dict(zip(EXPONENTS, TRUTH.excess_risk(scores, FAMILY), strict=True))


study = uproc.Study(trial, {"n": powers_of_two(5, 10)}, reps=replicates(3000), expected=EXPONENTS)

if __name__ == "__main__":
    results = study.run("runs/ranking")
    shown = ["exponent", "low", "high", "verdict", "constant", "constant_low", "constant_high"]
    for method in EXPONENTS:
        print(method, results.rates(method)[[*shown, "lack_of_fit"]].to_string(), sep="\n")
    print(
        results.rates("all pairs", correction=-4 / 3)[[*shown, "correction_constant"]].to_string()
    )
    for method, law in LAWS.items():
        print(method, results.against(method, law).to_string(), sep="\n")
    ax = results.plot(list(LAWS), expected=LAWS, labels={"n": "sample size $n$"})
    ax.set_ylabel("mean excess ranking risk")
    save(ax.figure, "ranking")
