"""What heavy tails do to the rate when the dissimilarity is unbounded."""

import matplotlib.pyplot as plt
from common import powers_of_two, replicates, save
from scipy import special, stats

import uproc
from uproc.distributions import Continuous
from uproc.families import Intervals

TRUTHS = {tail: Continuous(stats.pareto(tail)) for tail in (1.25, 1.5, 4)}


def trial(rng, n, tail):
    truth, family = TRUTHS[tail], Intervals(2)
    fit = uproc.minimize_scatter(truth.sample(n, rng=rng), family)
    return {"excess": truth.excess_risk(fit, family)}


def constant(tail):
    """The limit of the mean excess over its power of n: see heavy_tails.md."""
    pareto = stats.pareto(tail)
    if tail > 2:
        return pareto.pdf(pareto.mean()) * pareto.var()
    return 2 * tail * pareto.mean() ** (1 - 2 * tail) * special.beta(2 - tail, 2 * tail - 1)


study = uproc.Study(
    trial,
    grid={"n": powers_of_two(9, 16), "tail": list(TRUTHS)},
    reps=replicates(4000),
    expected={"excess": lambda tail: max(1 - tail, -1)},
)

if __name__ == "__main__":
    results = study.run("runs/heavy_tails")
    mean = {"constant": constant, "correction": lambda tail: 2 - 2 * tail if tail < 2 else None}
    median = {"quantile": 0.5, "expected": lambda tail: max(2 / tail - 2, -1)}
    print(results.rates("excess", constant=constant).to_string())
    with uproc.style("neurips"):
        figure, axes = plt.subplots(1, 2, sharey=True, figsize=(5.5, 3.8))
        for ax, name, options in zip(axes, ["mean", "median"], [mean, median], strict=True):
            print(results.rates("excess", **options).to_string())
            results.plot("excess", ax=ax, labels={"n": "sample size $n$", "tail": "$a$"}, **options)
            ax.set(title=name, ylabel="excess risk" if name == "mean" else "")
    save(figure, "heavy_tails")
