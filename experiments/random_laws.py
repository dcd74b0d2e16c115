"""Predicted laws against simulation, in settings that are drawn at random."""

from itertools import count

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import QUICK, save
from scipy import stats

import uproc
from uproc.distributions import Gaussian, Mixture, Numerical
from uproc.families import HalfSpaces, Intervals, Trees, Voronoi

WANTED, N, REPS = (1, 1024, 200) if QUICK else (10, 4096, 150)
TOLERANCE = 0.15


def draw_setting(number):
    """A mixture of two to four Gaussians in one to five dimensions, a family and a metric."""
    rng = np.random.default_rng(number)
    d, parts = 1 if QUICK else rng.integers(1, 6), rng.integers(2, 5)
    gaussians = []
    for _ in range(parts):
        axes = stats.ortho_group.rvs(d, random_state=rng) if d > 1 else np.ones((1, 1))
        deviations = 2 ** rng.uniform(-1, 1, d)
        gaussians.append(Gaussian(rng.normal(0, 2, d), axes * deviations**2 @ axes.T))
    mixture = Mixture(gaussians, rng.dirichlet(np.full(parts, 4)))
    if d == 1:
        families = [Intervals(2), Intervals(3), Intervals(4)]
    else:  # In the plane, Voronoi(2) has the rules of HalfSpaces, and a far quicker search.
        families = [Trees(2), Voronoi(2), Voronoi(2) if d == 2 else HalfSpaces(), Voronoi(3)]
    family, metric = rng.choice(families), str(rng.choice(["euclidean", "sqeuclidean"]))
    row = {"setting": number, "d": d, "parts": parts, "family": repr(family), "metric": metric}
    return row, mixture if d == 1 else Numerical(mixture), family, metric


def draw_settings():
    """A row for every setting drawn, until enough laws have no reasons; and those settings."""
    rows, kept = [], {}
    for number in count(1):
        row, truth, family, metric = draw_setting(number)
        try:
            law = uproc.predict_law(truth, family, metric=metric)
        except ValueError as refusal:
            rows.append(row | {"doubt": f"refused: {refusal}"})
            continue
        constants = dict(zip(law.terms.source, law.terms.constant, strict=True))
        rows.append(row | constants | {"doubt": "; ".join(law.reasons)})
        if not law.reasons:
            kept[number] = truth, family, metric, law
        if len(kept) == WANTED:
            return pd.DataFrame(rows), kept


DRAWN, KEPT = draw_settings()


def trial(rng, n, setting):
    truth, family, metric, law = KEPT[setting]
    X = truth.sample(n, rng=rng)
    fit = uproc.minimize_scatter(X, family, metric=metric, rng=rng)
    return {"excess": truth.excess_risk(fit, family), "control": law.control(X)}


study = uproc.Study(trial, {"n": [N], "setting": list(KEPT)}, reps=REPS)

if __name__ == "__main__":
    results = study.run("runs/random_laws").controlled("excess", by="control")
    ratios = results.against("excess", lambda setting: KEPT[setting][-1], tolerance=TOLERANCE)
    print(DRAWN.merge(ratios, how="left").to_string())

    rows = DRAWN.merge(ratios)
    with uproc.style("neurips"):
        figure, ax = plt.subplots(figsize=(5.5, 2.6))
        ax.axhspan(1 - TOLERANCE, 1 + TOLERANCE, color="0.93", label="within 15% of the prediction")
        ax.axhline(1, color="0.15", linestyle="--", linewidth=0.8)
        bars = [rows.ratio - rows.low, rows.high - rows.ratio]
        ax.errorbar(rows.index, rows.ratio, bars, fmt="o", label="ratio, with its 95% interval")
        ax.set_xticks(rows.index, rows.setting)
        ax.set(xlabel="setting", ylabel=f"simulated / predicted\nmean excess risk at $n = {N}$")
        figure.legend(loc="outside upper center", ncols=2)
    save(figure, "random_laws")
