"""An objective as the search for a partition sees it: a weight on each pair of points."""

from dataclasses import dataclass, replace

import numpy as np

from uproc._checks import Floats, Ints
from uproc._migrations import public
from uproc._results import MetricLike, Numbers, one_or_many
from uproc.pairs.chosen import Tuples
from uproc.pairs.distinct import Distinct
from uproc.pairs.sample import Sample
from uproc.partitions.forms import PartitionLike, as_partitions
from uproc.partitions.kernel_class import PartitionKernels

MAX_MATRIX_POINTS = 20_000


@public("uproc.families")
@dataclass(frozen=True, eq=False, repr=False)
class WeightedPairs:
    """Distinct points, and a weight on each pair of them: what `Family.search` receives.

    The minimiser weighs a pair by D times the masses of its points. The complexities put ±D on a
    few pairs and nothing on the rest. Only ratios of weights matter. The library builds these
    objects; a family reads them, and changes none of their arrays.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Family
    >>> class OneCell(Family):
    ...     n_cells = 1
    ...     def search(self, pairs, rng):
    ...         print(pairs.points.ravel(), pairs.masses, pairs.listed, pairs.total([0, 0]))
    ...         return lambda x: 0 * x, True
    >>> fit = uproc.minimize_scatter([3, 0, 3], OneCell())
    [0. 3.] [1. 2.] None 6.0
    """

    _sample: Sample
    _mass: Floats
    # The listed pairs, or None where every pair weighs mass · mass · D.
    _edges: tuple[Ints, Ints, Floats] | None
    # How the points were merged, or None where they were not.
    _distinct: Distinct | None
    # Whether the points are those of a distribution, and not a sample.
    _population: bool = False

    def __len__(self) -> int:
        return len(self._sample)

    @property
    def points(self) -> Floats:
        """The points, of shape (len(pairs), d), sorted. A matrix or a `Lookup` has none."""
        if not self._sample.has_coordinates:
            given = (
                "a precomputed matrix" if self._sample.precomputed else "row numbers of a Lookup"
            )
            raise ValueError(
                f"this family needs coordinates, but X is {given}: "
                "use Voronoi, AllPartitions, or Candidates of labels"
            )
        return self._sample.points

    @property
    def metric(self) -> MetricLike:
        """The dissimilarity, in a form that `Nearest` takes."""
        metric = self._sample.metric
        return metric if metric.fitted else metric.spec

    @property
    def masses(self) -> Floats:
        """The mass of each point: how often it occurs in the sample, or its probability."""
        return self._mass

    @property
    def listed(self) -> tuple[Ints, Ints, Floats] | None:
        """``(first, second, weight)`` if only these pairs of points weigh anything, else None.

        A pair may be listed more than once, and may join a point to itself. Where nothing is
        listed, each pair i < j weighs ``masses[i] * masses[j]`` times its dissimilarity.
        """
        return self._edges

    @property
    def sample(self) -> Sample:
        """The dissimilarities between the points, computed on demand.

        ``sample.paired(first, second)`` gives those of some pairs, and
        ``sample[rows].block(sample[columns])`` a block of their matrix. ``sample.axis_power`` is
        the p for which D is Σ_k |x_k − x'_k|^p, or None.
        """
        return self._sample

    def subset(self, chosen: Ints, masses: Floats | None = None) -> "WeightedPairs":
        """Every pair of the `chosen` points, with their own masses or with these."""
        masses = self._mass[chosen] if masses is None else masses
        return WeightedPairs(self._sample[chosen], masses, None, None)

    def with_listed(self, first: Ints, second: Ints, weight: Floats) -> "WeightedPairs":
        """The same points, with weights on these pairs of them alone."""
        return replace(self, _edges=(first, second, weight))

    @property
    def is_population(self) -> bool:
        """Whether the search is for the optimum of a distribution, which is made only once."""
        return self._population

    def points_of_rows(self, rows: Ints) -> Ints:
        """The point into which each of these rows of the sample was merged."""
        return self._distinct.inverse[rows] if self._distinct else rows

    def on_rows(self, pairs: Tuples, weight: Floats) -> "WeightedPairs":
        """The same points, with weights on these pairs of rows of the sample alone."""
        first, second = map(self.points_of_rows, pairs)
        return self.with_listed(first, second, weight)

    def total(self, partition: PartitionLike) -> Numbers:
        """The summed weight of the pairs that share a cell, which a search minimises.

        Parameters
        ----------
        partition : rule, labels of `points`, or many of them
            What to score.

        Returns
        -------
        float or ndarray
            One total for each partition.
        """
        rules = as_partitions(partition)
        kernels = PartitionKernels(rules, self._sample)
        if self._edges is None:
            return one_or_many(kernels.totals(self._mass), rules.many)
        first, second, weight = self._edges
        batches = kernels.labels(2**18 // max(len(self), len(weight)))
        together = (rows.take(first, axis=1) == rows.take(second, axis=1) for rows in batches)
        totals = np.concatenate([(weight * rows).sum(axis=1) for rows in together])
        return one_or_many(totals, rules.many)

    def matrix(self) -> Floats:
        """The weights as a new symmetric matrix, for up to 20,000 points.

        Returns
        -------
        ndarray of shape (len(pairs), len(pairs))
            The diagonal weighs a point against its own repeats. It is zero unless D(x, x) is not.
        """
        if len(self) > MAX_MATRIX_POINTS:
            raise ValueError(
                f"a matrix of {len(self):,} points is above the limit of {MAX_MATRIX_POINTS:,}"
            )
        if self._edges is None:
            matrix = self._sample.matrix()
            matrix *= self._mass
            matrix *= self._mass[:, None]
            np.fill_diagonal(matrix, 0)  # The same in every partition.
            return matrix
        first, second, weight = self._edges
        matrix = np.zeros((len(self), len(self)))
        np.add.at(matrix, (first, second), weight)
        np.add.at(matrix, (second, first), weight * (first != second))
        return matrix

    def __repr__(self) -> str:
        pairs = "all" if self._edges is None else f"{len(self._edges[0]):,}"
        return f"<WeightedPairs: {pairs} pairs of {len(self):,} points>"


def all_pairs(sample: Sample, mass: Floats | None = None, *, merge: bool = True) -> WeightedPairs:
    """Every pair of the sample, weighed by mass · mass · D."""
    if not merge:
        return WeightedPairs(sample, np.ones(len(sample)) if mass is None else mass, None, None)
    distinct = Distinct(sample, mass)
    return WeightedPairs(distinct.sample, distinct.mass, None, distinct, mass is not None)
