"""The list of claims, and what each costs."""

# In the order of the poster. The claim "a-b" is tested by the function `run` of claims/a_b.py.
CLAIMS: dict[str, str] = {
    "u-process": "The scatter approaches the risk uniformly, at 1/sqrt(n)",
    "rademacher": "The Rademacher complexities shrink at 1/sqrt(n), and bound that deviation",
    "unrestricted": "Without a restriction on the cells, the complexity does not vanish",
    "hoeffding": "The U-process is an empirical process plus a remainder of order 1/n",
    "slow-rate": "In the worst case, the excess risk is of order 1/sqrt(n)",
    "bounds": "Each bound covers the excess risk",
    "certificate": "A relaxation bounds the excess over all partitions, with no complexity",
    "fast-rates": "Under the variance condition, the excess risk is of order n^(-1/(2 - alpha))",
    "plane": "The fast rate holds in the plane too",
    "mixture": "It holds for Voronoi cells on a mixture of Gaussians",
    "cells": "Its constant does not grow with the number of cells",
    "misaligned": "Cells of the wrong geometry lose it",
    "predicted": "So do Voronoi cells without a symmetry, by a law that can be predicted",
    "half-sample": "Independent pairs alone lose the fast rate",
    "incomplete": "Random pairs keep it, if there are enough of them",
    "ranking": "The same laws hold for ranking",
    "k-means": "k-means learns its own criterion at the fast rate",
    "controls": "False rates are refuted",
    "geometry": "A penalty selects the geometry of the cells",
    "number-of-cells": "A penalty selects the number of cells",
    "covertype": "On Forest Covertype, random pairs select the model that all pairs select",
}

# The processor seconds of the claims that take over `USUAL_SECONDS`, on the machine of the manual's
# benchmarks. They serve only to say how long a run will take.
SECONDS = {
    "predicted": 140,
    "incomplete": 70,
    "misaligned": 70,
    "certificate": 50,
    "mixture": 50,
    "number-of-cells": 50,
    "ranking": 50,
    "bounds": 40,
    "hoeffding": 30,
}
USUAL_SECONDS = 15
