"""The search with weights of both signs, which the Rademacher complexity needs.

A barycentre is then no longer the mean of its own cell. Each is a mixture of some far-flung sample
points, and moves towards one of them at a time.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import vector_jit
from uproc.pairs.sample import Sample

_POOL_POINTS, _POOL_ENTRIES = 128, 2**24
_STARTS, _TURNS_A_CELL, _STEPS_A_TURN = 4, 12, 32


def signed_groups(
    sample: Sample, weights: Floats, cells: int, rng: np.random.Generator
) -> tuple[Ints, Floats, Ints]:
    """Groups with a low weighted sum of losses: the row, the share and the label of each member."""
    pool, distances = _farthest_first(sample, rng)
    found = []
    for start in range(_STARTS):
        # The best single point is hard to beat, since it makes every loss large.
        alone = np.full(cells, (distances @ weights).argmin())
        seeds = rng.integers(len(pool), size=cells) if start else alone
        uniforms = rng.random((_TURNS_A_CELL * cells, _STEPS_A_TURN, 2))
        found.append(_mix(distances, pool, weights, seeds, uniforms))
    shares = np.unique(min(found, key=lambda each: each[0])[1], axis=0)
    labels, members = np.nonzero(shares)
    return pool[members], shares[labels, members], labels


def _farthest_first(sample: Sample, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Some rows, each as far as can be from those before it, and their rows of D."""
    n = len(sample)
    size = min(n, _POOL_POINTS, max(16, _POOL_ENTRIES // n))
    pool, distances, gaps = np.empty(size, np.intp), np.empty((size, n)), np.full(n, np.inf)
    for place in range(size):
        pool[place] = gaps.argmax() if place else rng.integers(n)
        distances[place] = sample[pool[place : place + 1]].block(sample)[0]
        np.minimum(gaps, distances[place], out=gaps)
    return pool, distances


@vector_jit
def _mix(
    distances: Floats, pool: Ints, weights: Floats, seeds: Ints, uniforms: Floats
) -> tuple[float, Floats]:
    """Take the random steps that lower the total. Give it, and each barycentre's shares."""
    cells, n = len(seeds), len(weights)
    losses, shares, others = np.empty((cells, n)), np.zeros((cells, len(pool))), np.empty(n)
    for k in range(cells):
        shares[k, seeds[k]] = 1.0
        for i in range(n):
            losses[k, i] = distances[seeds[k], i]
    least = np.inf
    for turn in range(len(uniforms)):
        cell = turn % cells
        own = losses[cell]
        for i in range(n):
            others[i] = np.inf
            for k in range(cells):
                others[i] = others[i] if k == cell else min(others[i], losses[k, i])
        for step in range(uniforms.shape[1]):
            # The pool's first points are the outermost. A third of the steps go all the way.
            place = int(len(pool) * uniforms[turn, step, 0] ** 2)
            t = min(1.0, 2.25 * uniforms[turn, step, 1] ** 2) if least < np.inf else 0.0
            # A share t of the way to y, the loss ℓ becomes (1 − t) ℓ + t D(·, y) − t (1 − t) ℓ(y).
            row, dip, total = distances[place], t * (1 - t) * own[pool[place]], 0.0
            for i in range(n):
                loss = (1 - t) * own[i] + t * row[i] - dip
                total += weights[i] * (loss if loss < others[i] else others[i])
            if total < least:
                least = total
                for i in range(n):
                    own[i] = (1 - t) * own[i] + t * row[i] - dip
                for member in range(len(pool)):
                    shares[cell, member] *= 1 - t
                shares[cell, place] += t
    return least, shares
