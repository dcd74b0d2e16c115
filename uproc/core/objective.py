"""What a search minimises."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats
from uproc._migrations import public
from uproc._results import Numbers, one_or_many
from uproc.core.rule import Rule, RuleList
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import Sample


@public("uproc.families")
@dataclass(frozen=True, eq=False)
class Objective:
    """A weighted sum of a rule's kernel over tuples of rows, which `Family.search` minimises.

    The library builds these objects. A search needs only `points` and `total`; a fast one reads
    the weights themselves. A family of partitions gets the same sum as `WeightedPairs`.

    Attributes
    ----------
    masses : ndarray of shape (n,) or None
        The probabilities of the rows, for the optimum of a distribution. The objective is then the
        mean of the kernel on independent draws of a row, which may repeat.
    listed : (tuple of ndarray, ndarray) or None
        ``(rows, weights)``, where `rows` has an array of row numbers for each argument of the
        kernel. The objective is then Σ weight · kernel over these tuples. Weights may be negative.
        With neither this nor `masses`, the objective is the U-statistic.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Family
    >>> class Locations(Family):
    ...     degree = 1
    ...     def search(self, objective, rng):
    ...         losses = [uproc.Kernel(lambda x, c=c: abs(x - c), degree=1) for c in range(5)]
    ...         print(objective.total(losses))
    ...         return min(losses, key=objective.total), True
    >>> uproc.minimize_risk([0, 3, 3, 4], Locations()).value
    [2.5 2.  1.5 1.  1.5]
    1.0
    """

    sample: Sample
    masses: Floats | None = None
    listed: tuple[Tuples, Floats] | None = None
    #: Whether the result will be a reference, which the noise of a stochastic solver would spoil.
    is_reference: bool = False

    @property
    def points(self) -> Floats:
        """The rows, of shape (n, d), in the order of `X`. Repeated rows are not merged."""
        return self.sample.points

    def total(self, rule: Rule | Sequence[Rule] | RuleList[Rule]) -> Numbers:
        """The value of the objective.

        Parameters
        ----------
        rule : Kernel or list of them
            What to score.

        Returns
        -------
        float or ndarray
            One total for each rule.
        """
        members = list(rule) if isinstance(rule, Sequence | RuleList) else [rule]
        if not members or not all(isinstance(each, Rule) for each in members):
            raise TypeError(f"total takes a uproc.Kernel or a list of them, not {rule!r}")
        rules = rule if isinstance(rule, RuleList) else RuleList(members, members[0] is not rule)
        kernels = rules.on(self.sample)
        if self.listed is not None:
            tuples, weights = self.listed
            sums = [(rows * weights).sum(axis=1) for rows in kernels.values(tuples)]
            totals = np.concatenate(sums)
        else:
            totals = kernels.means() if self.masses is None else kernels.expectations(self.masses)
        return one_or_many(totals, rules.many)
