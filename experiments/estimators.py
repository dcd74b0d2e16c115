"""Three estimators of a centre, compared in the manner of Morris, White and Crowther (2019)."""

import numpy as np
import pandas as pd
from common import replicates, save
from scipy import stats

import uproc

LAWS = {"normal": stats.norm(), "t3": stats.t(3), "Laplace": stats.laplace()}
LABELS = {"n": "sample size $n$", "trimmed": "trimmed mean", "t3": "Student's $t_3$"}
LABELS |= {"normal": "normal", "Laplace": "Laplace"}
METHODS, CENTRE = ["mean", "trimmed", "median"], 0.4


def trial(rng, n, law):
    x = np.sort(CENTRE + law.rvs(n, random_state=rng))
    cut = n // 5
    winsorised = np.clip(x, x[cut], x[-cut - 1])
    rank = round((n + 1) / 2 - 1.96 * np.sqrt(n / 4))  # McKean and Schrader's error of a median.
    return {
        "mean": {"estimate": x.mean(), "se": stats.sem(x)},
        "trimmed": {"estimate": x[cut:-cut].mean(), "se": stats.sem(winsorised) / 0.6},
        "median": {"estimate": np.median(x), "se": (x[-rank] - x[rank - 1]) / (2 * 1.96)},
    }


# A coverage near 95% then has a Monte Carlo error of 0.5 points.
study = uproc.Study(trial, {"n": [20, 50, 200], "law": LAWS}, reps=replicates(1900))

if __name__ == "__main__":
    results = study.run("runs/estimators")
    tables = {m: results.performance(f"{m}.estimate", CENTRE, stderr=f"{m}.se") for m in METHODS}
    table = pd.concat(tables, names=["method"]).reset_index("method")
    print(uproc.to_latex(table.query("n == 50").drop(columns=["n", "reps"]), columns="method"))

    errors = {m: results.frame[f"{m}.estimate"] - CENTRE for m in METHODS}
    covers = {m: errors[m].abs() <= 1.96 * results.frame[f"{m}.se"] for m in METHODS}
    paired = results.assign(loss=errors["mean"] ** 2 - errors["trimmed"] ** 2).summary()
    print(paired.query("output == 'loss' and n == 50").to_string())
    figure = results.assign(**covers).figure(METHODS, col="law", line=0.95, labels=LABELS)
    figure.axes[0].set_ylabel("coverage")
    save(figure, "estimators")
