"""The constants of `predict_law` at ten seeds, with their stated and their true errors.

Give the names of some settings to run only those. All of them take about ten minutes.
"""

import sys
from math import pi, sqrt

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist

import uproc
from uproc.distributions import Gaussian, Mixture, Power, Uniform
from uproc.families import Intervals, Trees, Voronoi
from uproc.ranking import LinearScores

SQUARED = {"metric": "sqeuclidean"}


def corners(d):
    angles = 2 * pi * np.arange(3) / 3
    return sqrt(3) * np.pad(np.c_[np.cos(angles), np.sin(angles)], [(0, 0), (0, d - 2)])


def triangle(d):
    return Mixture([Gaussian(at, 1) for at in corners(d)])


def triangle_by_faces(d, rng):
    """The constant of 1/n for `triangle(d)`, by integrals over the faces, with no smoothing.

    The faces are mirrors, so J is zero on them, and only its slope across them enters H.
    """
    centres = corners(d)

    def cube(size, dimension):
        return stats.qmc.Sobol(dimension, rng=rng).random(size) + 2.0**-31

    def face(a, b):
        """Points of the face between two cells, and V and its product with f dS at them."""
        unit, along = cube(1024, d - 1), (centres[a] + centres[b]) / sqrt(3)
        radii = 8 * unit[:, 0] ** 2
        x = np.c_[np.outer(radii, along[:2]), stats.norm.ppf(unit[:, 1:])]
        density = np.exp(-cdist(x[:, :2], centres[:, :2], "sqeuclidean") / 2).mean(axis=1) / (
            2 * pi
        )
        V = np.zeros((len(x), 3, d))
        V[:, a], V[:, b] = (x - centres[a]) / 3, (centres[b] - x) / 3
        V = V.reshape(len(x), -1)
        return x, V, V * (density * 16 * unit[:, 0] / len(x))[:, None]

    Y = np.concatenate([at + stats.norm.ppf(cube(2048, d)) for at in centres])
    cells, sides = cdist(Y, centres).argmin(axis=1), np.eye(3) - np.roll(np.eye(3), 1, axis=1)
    one, other = ([face(a, (a + 1) % 3) for a in range(3)] for _ in range(2))
    H, psi = np.zeros((3 * d, 3 * d)), np.zeros((2, len(Y), 3 * d))
    for side, (x, V, mass), (x2, _, mass2) in zip(sides, one, other, strict=True):
        normal, signs, D = -side @ centres / 3, side[cells], cdist(x, Y)
        slope = 2 * ((x @ normal)[:, None] - Y @ normal) / D @ signs / len(Y)
        H += (mass.T * slope) @ V
        psi += 2 * signs[:, None] * np.array([D.T @ mass, cdist(Y, x2) @ mass2])
        for side3, (x3, _, mass3) in zip(sides, other, strict=True):
            H += 2 * (side @ side3) * mass.T @ cdist(x, x3) @ mass3
    inverse = np.linalg.pinv(H + H.T, rcond=1e-8, hermitian=True)
    return np.trace(inverse @ psi[0].T @ psi[1]) / len(Y)


def by_faces(d):
    found = [triangle_by_faces(d, np.random.default_rng(seed)) for seed in range(8)]
    return np.mean(found), stats.sem(found)


# Each term has its reference and that number's own standard error, which is 0 for a closed form.
SETTINGS = {
    "normal": (Gaussian(0, 1), Intervals(2), {}, {"smooth": (1 / sqrt(2 * pi), 0)}),
    "half-sample": (Power(1), Intervals(2), {"pairs": "half"}, {"jump": (0.25341, 0)}),
    "rectangle": (Uniform([0, 0], [2, 1]), Trees(2), SQUARED, {"smooth": (31 / 210, 0)}),
    "tilted": (
        Gaussian([0, 0], [[1, 0.5], [0.5, 0.5]]),
        Trees(2),
        SQUARED,
        {"smooth": (35 / 32, 0), "jump": (0.107337, 0)},
    ),
    "ranking": (
        Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]]),
        LinearScores(),
        {},
        {"smooth": (0.192450, 0), "jump": (0.35991, 0)},
    ),
    "equal": (triangle(2), Voronoi(3), {}, {"smooth": by_faces(2)}),
    "equal-10": (triangle(10), Voronoi(3), {}, {"smooth": by_faces(10)}),
    "unequal": (
        Mixture([Gaussian(at, 1) for at in ([0, 0], [3, 0], [1, 2.5])], [0.4, 0.35, 0.25]),
        Voronoi(3),
        {},
        {"smooth": (1.0554, 0), "jump": (0.0038, 0.0001)},
    ),
    "wide-and-tight": (
        Mixture([Gaussian([0, 0], 4), Gaussian([3, 0], 0.1)], [0.6, 0.4]),
        Voronoi(2),
        {},
        {"smooth": (1.0437, 0), "jump": (0.077, 0.002)},
    ),
}

for name in sys.argv[1:] or SETTINGS:
    truth, family, options, references = SETTINGS[name]
    laws = [uproc.predict_law(truth, family, rng=seed, **options) for seed in range(10)]
    for source, rows in pd.concat(law.terms for law in laws).groupby("source"):
        reference, own_error = references.get(source, (np.nan, 0))
        errors = abs(rows.constant - reference)
        print(
            f"{name}, {source}: in {len(rows)} of 10 laws, mean {rows.constant.mean():.5g} for "
            f"{reference:.5g} ± {own_error:.1g}, "
            f"stated error {rows.stderr.mean() / reference:.2%}, "
            f"worst error {errors.max() / reference:.2%}, covered by three errors in "
            f"{(errors <= 3 * np.hypot(rows.stderr, own_error)).sum()}; "
            f"{sum(bool(law.reasons) for law in laws)} with reasons",
            flush=True,
        )
