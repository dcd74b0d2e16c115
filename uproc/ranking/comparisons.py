"""The objective of a search for a score: its agreement with the responses.

A pair of weight w whose responses differ loses w · (1 − sign(s − s′) · sign(y − y′)) / 2. So the
least loss is the greatest *agreement*, Σ w · sign(y − y′) · sign(s − s′), whatever the signs of the
weights. The agreement of −s is the opposite of that of s.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit
from uproc.pairs.sample import slices
from uproc.ranking.discordance import row_losses

#: For some pairs: the differences of two features, and w · sign(y − y′).
Batch: TypeAlias = tuple[Floats, Floats, Floats]
_PAIRS_AT_ONCE = 2**15


class ListedComparisons:
    """Weights of any sign on the pairs of rows (first[k], second[k])."""

    def __init__(self, responses: Floats, first: Ints, second: Ints, weights: Floats) -> None:
        self.first, self.second, self.count = first, second, len(first)
        self.votes = weights * np.sign(responses[first] - responses[second])
        self.scale = float(np.abs(self.votes).sum())

    def agreement(self, scores: Floats) -> float:
        """The agreement of these scores of the rows."""
        return float((self.votes * np.sign(scores[self.first] - scores[self.second])).sum())

    def least_squares(self, features: Floats) -> Floats:
        """The regression of the votes on the differences of the features, for the first pairs."""
        part = slice(8 * _PAIRS_AT_ONCE)
        return _regression(
            features[self.first[part]] - features[self.second[part]], self.votes[part]
        )

    def batches(self, u: Floats, v: Floats) -> Iterator[Batch]:
        """Every pair once, with its differences in the features `u` and `v`."""
        for part in slices(self.count, _PAIRS_AT_ONCE):
            i, j = self.first[part], self.second[part]
            yield u[i] - u[j], v[i] - v[j], self.votes[part]


class AllComparisons:
    """Every pair of rows, weighted by the product of their masses."""

    def __init__(self, responses: Floats, masses: Floats) -> None:
        self.responses, self.masses = responses, masses
        self.count = len(masses) * (len(masses) - 1) // 2
        order = np.argsort(responses)
        rising = responses[order]
        lower = np.append(0, masses[order].cumsum())[rising.searchsorted(rising)]
        #: The weight of the pairs whose responses differ.
        self.scale = float((masses[order] * lower).sum())

    def agreement(self, scores: Floats) -> float:
        """The agreement of these scores of the rows."""
        losses = row_losses(scores, self.responses, self.masses)
        return self.scale - float((self.masses * losses).sum())

    def batches(self, u: Floats, v: Floats) -> Iterator[Batch]:
        """Every pair once, with its differences in the features `u` and `v`."""
        n = len(u)
        for rows in slices(n, max(1, 2 * _PAIRS_AT_ONCE // n)):
            yield _with_earlier_rows(u, v, self.responses, self.masses, rows.start, rows.stop)

    def least_squares(self, features: Floats) -> Floats:
        """The regression of the ranks of the responses on the features."""
        ranks, root = np.sort(self.responses).searchsorted(self.responses), np.sqrt(self.masses)
        return _regression(np.column_stack([root, features * root[:, None]]), root * ranks)[1:]

    def sampled(self, count: int, rng: np.random.Generator) -> ListedComparisons:
        """Random pairs that stand for all."""
        rows = rng.choice(len(self.masses), (2, count), p=self.masses / self.masses.sum())
        return ListedComparisons(self.responses, rows[0], rows[1], np.ones(count))


Comparisons: TypeAlias = ListedComparisons | AllComparisons


def _regression(design: Floats, target: Floats) -> Floats:
    """Least squares, by sums whose bits do not depend on BLAS's threads."""
    gram, moments = np.einsum("ij,ik->jk", design, design), np.einsum("ij,i->j", design, target)
    return np.asarray(np.linalg.lstsq(gram, moments)[0])


@jit
def _with_earlier_rows(
    u: Floats, v: Floats, y: Floats, masses: Floats, start: int, stop: int
) -> Batch:
    """The pairs (i, j) with start ≤ i < stop and j < i."""
    count, done = (stop - start) * (start + stop - 1) // 2, 0
    du, dv, votes = np.empty(count), np.empty(count), np.empty(count)
    for i in range(start, stop):
        row_u, row_v, row_votes = du[done:], dv[done:], votes[done:]
        for j in range(i):
            row_u[j], row_v[j] = u[i] - u[j], v[i] - v[j]
            row_votes[j] = masses[i] * masses[j] * (int(y[i] > y[j]) - int(y[i] < y[j]))
        done += i
    return du, dv, votes
