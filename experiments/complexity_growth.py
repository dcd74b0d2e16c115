"""How the complexity R grows with the dimension and with the number of cells."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, replicates, save

import uproc
from uproc.families import AllPartitions, Trees, Voronoi

N = 20 if QUICK else 400
FAMILIES = {"Trees": Trees, "Voronoi": Voronoi, "AllPartitions": AllPartitions}
NAMES = {"Trees": "trees", "Voronoi": "Voronoi cells", "AllPartitions": "all partitions"}
DIMENSIONS, CELLS = [1, 2, 4, 8, 16, 32], [2, 3, 4, 6, 8]


def trial(rng, family, d, K):
    X = rng.normal(size=(N, d))
    found = uproc.rademacher_complexity(X, family(K), over="partitions", draws=4, rng=rng)
    # In units of the mean distance, which would otherwise grow like √d.
    return {"R": found.value / uproc.within_scatter(X, np.zeros(N)), "exact": found.exact}


grids = [
    {"family": FAMILIES, "d": DIMENSIONS, "K": [2]},
    {"family": FAMILIES, "d": [4], "K": CELLS},
]
study = uproc.Study(trial, grids, reps=replicates(40))

if __name__ == "__main__":
    results = study.run("runs/complexity_growth")
    print(results.frame.pivot_table(["R", "exact"], ["K", "d"], "family").round(3).to_string())
    means = results.summary().query("output == 'R'")
    with uproc.style("neurips"):
        figure, axes = plt.subplots(1, 2, sharey=True, figsize=(5.5, 2.6))
        for ax, x, fixed in zip(axes, ["d", "K"], ["K == 2", "d == 4"], strict=True):
            for name, marker in zip(FAMILIES, "os^", strict=True):
                rows = means[means.family == name].query(fixed).sort_values(x)
                bars = [rows.estimate - rows.low, rows.high - rows.estimate]
                ax.errorbar(rows[x], rows.estimate, bars, marker=marker, label=NAMES[name])
        axes[0].set(xscale="log", xlabel="dimension, with 2 cells", ylim=(0, None))
        axes[0].set_xticks(DIMENSIONS, map(str, DIMENSIONS))
        axes[0].minorticks_off()
        axes[0].set_ylabel(r"$\mathrm{E}\,R$ / mean distance")
        axes[1].set_xlabel("cells, in dimension 4")
        axes[1].legend(loc="center right", bbox_to_anchor=(1, 0.68), title="bars: 95% intervals")
    save(figure, "complexity_growth")
