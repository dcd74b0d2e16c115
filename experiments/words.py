"""Clustering misspelt words under the edit distance, where there are no coordinates."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, powers_of_two, replicates, save
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

import uproc
from uproc.distributions import Atoms
from uproc.families import AllPartitions, Voronoi
from uproc.partitions import Extension

STEMS = ["scatter", "cluster", "pattern"]


def misspelt(word, rng):
    """The word after one to five edits. Each inserts, deletes or replaces a letter."""
    for _ in range(rng.integers(1, 6)):
        at, letter = rng.integers(len(word)), rng.choice(list("aceilnprstu"))
        word = word[:at] + rng.choice([letter + word[at], "", letter]) + word[at + 1 :]
    return str(word)


def spellings(count):
    rng = np.random.default_rng(0)
    return [misspelt(STEMS[k % len(STEMS)], rng) for k in range(count)]


WORDS = spellings(90 if QUICK else 900)
D = cdist(WORDS, WORDS, scorer=Levenshtein.distance)
EDITS, TRUTH = uproc.Lookup(D), Atoms(np.arange(len(WORDS)))
BEST = TRUTH.optimum(AllPartitions(3), metric=EDITS)


def nearest_centre(rows, rng):
    return uproc.minimize_scatter(rows, Voronoi(3), metric=EDITS, rng=rng)


def least_sum(rows, rng):
    return uproc.minimize_scatter(rows, AllPartitions(3), metric=EDITS, rng=rng)


def ward(rows, rng):
    tree = linkage(squareform(D[np.ix_(rows, rows)]), "ward")
    return Extension(rows, cut_tree(tree, 3)[:, 0], metric=EDITS)


def trial(rng, n, method):
    rule = method(TRUTH.sample(n, rng=rng).astype(int), rng)
    return {"excess": TRUTH.excess_risk(rule, BEST)}


METHODS = {"Voronoi": nearest_centre, "AllPartitions": least_sum, "Ward": ward}
study = uproc.Study(trial, {"n": powers_of_two(4, 9), "method": METHODS}, reps=replicates(100))

if __name__ == "__main__":
    everyone = np.arange(len(WORDS))
    gap = uproc.optimality_gap(everyone, BEST.partition, metric=EDITS)
    centred = TRUTH.optimum(Voronoi(3), metric=EDITS)
    print(f"best found {BEST.risk:.4f}, at most {gap.gap / gap.value:.2%} above the least risk")
    print("best centres", [WORDS[row] for row in centred.partition.centers])
    print(f"their excess {TRUTH.excess_risk(centred, BEST):.4f}")
    print(f"excess of the stems {TRUTH.excess_risk(lambda rows: rows.astype(int) % 3, BEST):.4f}")
    results = study.run("runs/words")
    print(results.summary().to_string())
    with uproc.style("neurips"):
        figure, (left, right) = plt.subplots(1, 2, figsize=(5.5, 2.8))
        uproc.plot_partition(everyone, BEST.partition, ax=left)
        results.plot("excess", ax=right, labels={"excess": "excess risk"})
    save(figure, "words")
