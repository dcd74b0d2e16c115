"""An objective as the search for a partition sees it: a weight on each pair of points."""

from dataclasses import dataclass, replace

import numpy as np

from uproc._checks import Floats, Ints
from uproc._migrations import Stored, public
from uproc._results import MetricLike, Numbers, one_or_many
from uproc.pairs.chosen import Tuples
from uproc.pairs.distinct import Distinct
from uproc.pairs.sample import Sample
from uproc.partitions.forms import PartitionLike, as_partitions
from uproc.partitions.kernel_class import PartitionKernels

MAX_MATRIX_POINTS = 20_000


@public("uproc.families")
@dataclass(frozen=True, eq=False, repr=False)
class WeightedPairs(Stored):
    """Distinct points, and a weight on each pair of them: what `Family.search` receives.

    The minimiser weighs a pair by its dissimilarity D times the masses of its points. The
    complexities put ±D on a few pairs and nothing on the rest. Only ratios of weights matter. The
    library builds these objects; a family reads them, and changes none of their arrays.

    Attributes
    ----------
    sample
        The dissimilarities between the points, computed on demand. ``sample.paired(first, second)``
        gives those of some pairs, and ``sample[rows].block(sample[columns])`` a block of their
        matrix. ``sample.axis_power`` is the p for which D is Σ_k |x_k − x'_k|^p, or None.
    masses : ndarray
        How often each point occurs in the sample, or its probability.
    listed : (ndarray, ndarray, ndarray) or None
        ``(first, second, weight)`` if only these pairs have a weight. A pair may be listed more
        than once, and may join a point to itself. With None, each pair i < j weighs
        ``masses[i] * masses[j]`` times its dissimilarity.
    is_population : bool
        Whether the search is for the optimum of a distribution, which is made only once.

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

    sample: Sample
    masses: Floats
    listed: tuple[Ints, Ints, Floats] | None = None
    is_population: bool = False
    # How the rows of the user's sample were merged into these points, if they were.
    _distinct: Distinct | None = None

    def __len__(self) -> int:
        return len(self.sample)

    @property
    def points(self) -> Floats:
        """The points, of shape (len(pairs), d), sorted. A matrix or a `Lookup` has none."""
        if not self.sample.has_coordinates:
            given = "a precomputed matrix" if self.sample.precomputed else "row numbers of a Lookup"
            raise ValueError(
                f"this family needs coordinates, but X is {given}: "
                "use Voronoi, AllPartitions, or Candidates of labels"
            )
        return self.sample.points

    @property
    def metric(self) -> MetricLike:
        """The dissimilarity, in a form that `Nearest` takes."""
        metric = self.sample.metric
        return metric if metric.fitted else metric.spec

    def subset(self, chosen: Ints, masses: Floats | None = None) -> "WeightedPairs":
        """Every pair of the `chosen` points, with their own masses or with these."""
        masses = self.masses[chosen] if masses is None else masses
        return WeightedPairs(self.sample[chosen], masses)

    def with_listed(self, first: Ints, second: Ints, weight: Floats) -> "WeightedPairs":
        """The same points, with weights on these pairs of them alone."""
        return replace(self, listed=(first, second, weight))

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
        kernels = PartitionKernels(rules, self.sample)
        if self.listed is None:
            return one_or_many(kernels.totals(self.masses), rules.many)
        first, second, weight = self.listed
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
        if self.listed is None:
            matrix = self.sample.matrix()
            matrix *= self.masses
            matrix *= self.masses[:, None]
            np.fill_diagonal(matrix, 0)  # The same in every partition.
            return matrix
        first, second, weight = self.listed
        matrix = np.zeros((len(self), len(self)))
        np.add.at(matrix, (first, second), weight)
        np.add.at(matrix, (second, first), weight * (first != second))
        return matrix

    def __repr__(self) -> str:
        pairs = "all" if self.listed is None else f"{len(self.listed[0]):,}"
        return f"<WeightedPairs: {pairs} pairs of {len(self):,} points>"


def all_pairs(sample: Sample, mass: Floats | None = None) -> WeightedPairs:
    """Every pair of the sample's distinct points, weighed by mass · mass · D."""
    distinct = Distinct(sample, mass)
    return WeightedPairs(distinct.sample, distinct.mass, None, mass is not None, distinct)
