"""Measure the exponent α of the variance condition, then test the rate that it predicts."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, powers_of_two, replicates, save
from scipy import stats

import uproc
from uproc.distributions import Continuous, Gaussian, Power
from uproc.families import Intervals, Trees

SETTINGS = {
    f"Power({alpha})": (Power(alpha), Intervals(2), "euclidean") for alpha in (0.25, 0.5, 1)
}
SETTINGS["double gamma(0.45)"] = Continuous(stats.dgamma(0.45)), Intervals(2), "euclidean"
SETTINGS["tilted Gaussian"] = Gaussian([0, 0], [[1, 0.5], [0.5, 0.5]]), Trees(2), "sqeuclidean"
LABELS = {f"Power({alpha})": rf"power law, $\alpha = {alpha}$" for alpha in (0.25, 0.5, 1)}
LABELS["double gamma(0.45)"] = "double gamma"
SETTINGS = dict(list(SETTINGS.items())[-1:]) if QUICK else SETTINGS


def trial(rng, n, setting):
    truth, family, metric = setting
    fit = uproc.minimize_scatter(truth.sample(n, rng=rng), family, metric=metric)
    return {"excess": truth.excess_risk(fit, family)}


study = uproc.Study(trial, {"n": powers_of_two(7, 14), "setting": SETTINGS}, reps=replicates(2000))

if __name__ == "__main__":
    found = {
        name: uproc.variance_condition(truth, family, metric=metric, rng=0)
        for name, (truth, family, metric) in SETTINGS.items()
    }
    results = study.run("runs/variance_condition")
    print(results.rates("excess").tail(1).to_string())
    rates = results.rates(
        "excess",
        expected=lambda setting: found[setting].exponent,
        correction=lambda setting: -1 if setting == "tilted Gaussian" else None,
    )
    rates = rates.assign(alpha=[found[name].alpha for name in rates.setting])
    print(
        rates[["setting", "alpha", "exponent", "low", "high", "verdict", "lack_of_fit"]].to_string()
    )

    with uproc.style("neurips"):
        figure, (left, right) = plt.subplots(1, 2, figsize=(5.5, 2.8))
        found["tilted Gaussian"].plot(left).set_title("the tilted Gaussian")
        for rate, marker in zip(rates.itertuples(), "os^Dv", strict=False):
            bars = [[rate.exponent - rate.low], [rate.high - rate.exponent]]
            label = LABELS.get(rate.setting, rate.setting)
            right.errorbar(rate.alpha, rate.exponent, bars, fmt=marker, label=label)
        alphas, theory = np.linspace(0.2, 1), r"theory, $-1/(2 - \alpha)$"
        right.plot(alphas, -1 / (2 - alphas), "--", color="0.15", linewidth=0.8, label=theory)
        right.set(xlabel=r"estimated $\alpha$", ylabel="simulated exponent, 95% interval")
        right.set_ylim(-1.1, -0.45)
        right.legend(loc="lower left", fontsize=7, labelspacing=0.2)
    save(figure, "variance_condition")
