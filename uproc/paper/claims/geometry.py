"""A penalty prefers trees, the smaller family, until n shows that half-planes fit better."""

import math

import numpy as np

import uproc
from uproc.distributions import Atoms
from uproc.families import Family, HalfSpaces, Trees
from uproc.paper.claims.common import Outputs, Rng
from uproc.paper.findings import PICKS, Findings, select
from uproc.paper.lab import Lab

LATTICE = np.array([[i + 0.5, j + 0.5] for i in range(12) for j in range(6)]) / 12
POINTS = {"upright": LATTICE, "turned": LATTICE @ np.array([[1, 1], [-1, 1]]) / math.sqrt(2)}
FAMILIES: dict[str, Family] = {"trees": Trees(2), "half-planes": HalfSpaces()}
OPTIMA = {
    ("upright", "trees"): 0.128346542,
    ("upright", "half-planes"): 0.128346542,
    ("turned", "trees"): 0.139777378,
    ("turned", "half-planes"): 0.128346542,
}
WINNERS = {
    ("upright", 400): "trees",
    ("upright", 6400): "trees",
    ("turned", 400): "trees",
    ("turned", 6400): "half-planes",
}


def choice(rng: Rng, n: int, lattice: Atoms) -> Outputs:
    """Which family wins."""
    X, diameter = lattice.sample(n, rng=rng), lattice.diameter()
    chosen = uproc.select_model(X, FAMILIES.values(), diameter=diameter, draws=20, rng=rng)
    return {name: index == chosen.index for index, name in enumerate(FAMILIES)}


def run(lab: Lab) -> Findings:
    """Compute the four optima, and judge the choices."""
    found = Findings("observed")
    lattices = {name: Atoms(points) for name, points in POINTS.items()}
    for (lattice, family), risk in OPTIMA.items():
        best = lattices[lattice].optimum(FAMILIES[family], rng=lab.seed)
        found.equals(f"{lattice}, the optimum of {family} is {risk}", best.risk, risk, decimals=9)
        x, y = POINTS[lattice].T
        found.add(lattice, family, x=x, y=y, cell=best.partition(POINTS[lattice]), risk=best.risk)
    grid = {"n": [400, 800, 1600, 3200, 6400], "lattice": lattices}
    results = lab.run(choice, grid, reps=60, quick=4)
    for (lattice, n), family in WINNERS.items():
        picked = select(results.frame, lattice=lattice, n=n)[family]
        found.at_least(f"{lattice}, {family} are picked at n = {n}", picked, PICKS)
    for lattice in lattices:
        shares = select(results.summary(), lattice=lattice, output="half-planes")
        found.add_estimates("half-planes picked", lattice, shares)
    return found
