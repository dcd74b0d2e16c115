"""k-means against the minimiser of the scatter, on the same samples of a skewed distribution."""

import matplotlib.pyplot as plt
from common import powers_of_two, replicates, save
from scipy import optimize, stats
from sklearn.cluster import KMeans

import uproc
from uproc.distributions import Continuous
from uproc.families import Intervals
from uproc.partitions import Cuts

TRUTH, FAMILY = Continuous(stats.expon()), Intervals(2)


def trial(rng, n):
    x = TRUTH.sample(n, rng=rng)
    means = KMeans(2, n_init=5, tol=0, random_state=rng.integers(2**32)).fit(x[:, None])
    fits = {"k-means": means, "minimiser": uproc.minimize_scatter(x, FAMILY)}
    return {name: TRUTH.excess_risk(fit, FAMILY) for name, fit in fits.items()}


study = uproc.Study(
    trial, {"n": powers_of_two(5, 12)}, reps=replicates(1500), expected={"minimiser": -1}
)

if __name__ == "__main__":
    results = study.run("runs/k_means").assign(gap=lambda f: f["k-means"] - f["minimiser"])
    gap = results.summary().query("output == 'gap'")
    # k-means tends to the cut that lies halfway between the means of its two sides.
    cut = optimize.brentq(lambda t: t - 2 * stats.expon.cdf(t), 1, 2)
    limit = TRUTH.excess_risk(Cuts([cut]), FAMILY)
    print(results.rates("minimiser", constant=stats.expon.pdf(1)).to_string())
    print(gap.to_string(), f"k-means tends to the cut {cut:.4f}, of excess {limit:.4f}", sep="\n")

    with uproc.style("neurips"):
        figure, (left, right) = plt.subplots(1, 2, figsize=(5.5, 3.4))
        results.plot(["k-means", "minimiser"], ax=left).set_ylabel("mean excess risk")
        bars = [gap.estimate - gap.low, gap.high - gap.estimate]
        right.errorbar(gap.n, gap.estimate, bars, fmt="D", color="C2", label="paired, 95% interval")
        right.axhline(limit, color="0.15", linestyle="--", linewidth=0.8, label="exact limit")
        right.set(xscale="log", xlabel="$n$", ylabel="k-means − minimiser", ylim=(0, None))
        right.legend(loc="lower right")
    save(figure, "k_means")
