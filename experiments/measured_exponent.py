"""The exponent that a study would measure, over the sample size and the imbalance of a mixture."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, save

import uproc
from uproc.distributions import Gaussian, Mixture, Numerical
from uproc.families import Trees, Voronoi

# The imbalance is the ratio of the two Gaussians' standard deviations.
IMBALANCES = [1, 4] if QUICK else [1, 1.25, 1.5, 2, 3, 5, 8]
SIMULATED = [4] if QUICK else [1, 2, 3, 5, 8]
N = 64 if QUICK else 1024
FAMILY = Trees(2) if QUICK else Voronoi(2)  # One split has the same optimum, and a quicker law.


def truth_of(imbalance):
    mixture = Mixture([Gaussian([0, 0], imbalance), Gaussian([3, 0], 1 / imbalance)])
    return Numerical(mixture, points=2**13) if QUICK else Numerical(mixture)


TRUTHS = {imbalance: truth_of(imbalance) for imbalance in IMBALANCES}
LAWS = {imbalance: uproc.predict_law(truth, FAMILY) for imbalance, truth in TRUTHS.items()}


def predicted_exponent(imbalance, n):
    """The slope of the law from n/4 to 4n, on log-log axes."""
    return np.log(LAWS[imbalance](4 * n) / LAWS[imbalance](n / 4)) / np.log(16)


def trial(rng, n, imbalance):
    truth = TRUTHS[imbalance]
    X = truth.sample(n, rng=rng)
    fit = uproc.minimize_scatter(X, FAMILY, rng=rng)
    return {"excess": truth.excess_risk(fit, FAMILY), "control": LAWS[imbalance].control(X)}


def draw(rates):
    figure, (left, right) = plt.subplots(1, 2, figsize=(5.5, 2.7), width_ratios=[1.25, 1])
    sizes, levels = np.geomspace(1e2, 1e8, 100), np.linspace(-1.0001, -2 / 3, 11)
    exponents = [predicted_exponent(imbalance, sizes) for imbalance in IMBALANCES]
    shades = left.contourf(sizes, IMBALANCES, exponents, levels)
    dots = {"norm": shades.norm, "edgecolors": "white", "clip_on": False, "zorder": 3}
    left.scatter([N] * len(rates), rates.imbalance, c=rates.exponent, **dots)
    figure.colorbar(shades, label="exponent from $n/4$ to $4n$", ticks=[-1, -0.9, -0.8, -0.7])
    left.set(xscale="log", yscale="log", xlabel="sample size $n$", ylabel="imbalance")

    bars = [rates.exponent - rates.low, rates.high - rates.exponent]
    right.errorbar(rates.imbalance, rates.exponent, bars, fmt="o", label="simulated, 95% interval")
    curve = [predicted_exponent(imbalance, N) for imbalance in IMBALANCES]
    right.plot(IMBALANCES, curve, "--", color="0.15", linewidth=0.8, label="predicted")
    right.set(xscale="log", xlabel="imbalance", ylabel=f"exponent at $n = {N}$")
    right.legend(loc="lower right", handlelength=1.5, handletextpad=0.4, borderaxespad=0)
    for axis in left.yaxis, right.xaxis:
        axis.set_ticks([1, 2, 4, 8], ["1", "2", "4", "8"])
        axis.minorticks_off()
    return figure


grid = {"n": [N // 4, N, 4 * N], "imbalance": SIMULATED}
study = uproc.Study(trial, grid, reps=30 if QUICK else 250)

if __name__ == "__main__":
    for imbalance, law in LAWS.items():
        print(f"imbalance {imbalance}: {law}")
    results = study.run("runs/measured_exponent").controlled("excess", by="control")
    print(results.against("excess", lambda imbalance: LAWS[imbalance]).to_string())
    rates = results.rates("excess")
    rates["predicted"] = [predicted_exponent(imbalance, N) for imbalance in rates.imbalance]
    print(rates[["imbalance", "predicted", "exponent", "low", "high"]].to_string())
    with uproc.style("neurips"):
        save(draw(rates), "measured_exponent")
