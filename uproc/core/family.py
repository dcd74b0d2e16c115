"""A family of rules: one search serves the minimiser, the complexities and the optimum."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

import numpy as np

from uproc._checks import Bools, Floats, Signs
from uproc._migrations import State, Stored, public
from uproc._results import MetricLike
from uproc.core.fit import Fit
from uproc.core.kernel_class import first_least
from uproc.core.rule import RuleList, chosen_metric
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import Sample


@public("uproc.families")
class Family(ABC):
    """A family of rules. Subclass it and write `search`.

    Set `n_cells` for a family of partitions, or else `degree` for a family of kernels. The search
    serves `minimize_risk`, the complexity, the ``rademacher`` bound and penalty, and the optimum
    under `Atoms` and `Numerical`. For partitions, `search_cell` adds the complexity over cells,
    and with it the ``paper`` bound and penalty. Guarantees assume that the family was fixed before
    the sample was seen. As a frozen dataclass, it prints well and has its optimum cached.

    Attributes
    ----------
    n_cells : int
        For partitions: none of them has more cells.
    degree : int
        For kernels: the number of rows that each takes.
    range : (float, float), optional
        For kernels: bounds on the values of them all, which a finite-sample bound needs.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Family
    >>> from uproc.partitions import Cuts
    >>> class WholeCuts(Family):
    ...     n_cells = 2
    ...     def search(self, pairs, rng):
    ...         return min((Cuts([at]) for at in range(10)), key=pairs.total), True
    >>> uproc.minimize_scatter([0.5, 1.5, 4.5, 6.5], WholeCuts()).rule
    Cuts([2.0])
    """

    n_cells: int
    degree: int
    range: tuple[float, float] | None
    # Whether a search may draw random numbers.
    _random = True
    # Whether searches for several draws of the signs may run at once, and gain by that.
    _threaded = False
    # Whether a sum of its kernels over all tuples costs about as little as one over the rows.
    _fast_sums = False

    @abstractmethod
    def search(self, pairs: Any, rng: np.random.Generator) -> tuple[Any, bool]:
        """Find the rule with the least weighted sum of its kernel.

        Parameters
        ----------
        pairs : WeightedPairs or Objective
            The points and the weights, which may be negative. A family of partitions gets
            `WeightedPairs`, and a family of kernels gets an `Objective`.
        rng : numpy.random.Generator
            The only randomness that the search may use.

        Returns
        -------
        rule : partition, function from X to labels, or Kernel
            The best one found.
        exact : bool
            True only if no rule of the family does better.
        """

    def search_cell(self, pairs: Any, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Find the cell, of any partition of the family, with the least weight on its pairs.

        Parameters
        ----------
        pairs : WeightedPairs
            The points and weights. Weights may be negative.
        rng : numpy.random.Generator
            The only randomness that the search may use.

        Returns
        -------
        inside : ndarray of bool
            Which of ``pairs.points`` the best cell found holds. It may hold none.
        exact : bool
            True only if no cell does better.
        """
        raise NotImplementedError(
            f"{type(self).__name__} has no search_cell, which the complexity over cells needs: "
            "write it, or use over='partitions' or the 'rademacher' method"
        )

    def chart(self, rule: Any) -> Any:
        """Coordinates for the rules of the family near one of them, which `predict_law` needs.

        Parameters
        ----------
        rule : partition or Kernel
            One that `search` or another chart of the family gave. It lies at t = 0.

        Returns
        -------
        CellChart, KernelChart or None
            The first for partitions, and the second for kernels; both are in `uproc.geometry`. The
            default, None, says that the rules do not vary continuously.
        """
        return None

    @property
    def _of_partitions(self) -> bool:
        """Whether its rules are partitions. Only `uproc.arguments` asks."""
        return hasattr(self, "n_cells")

    @property
    def _key(self) -> Hashable | None:
        """A cache key, equal for families that always hold the same rules; None if not known."""
        by_value = type(self).__hash__ not in (None, object.__hash__)
        try:
            return self if by_value and hash(self) is not None else None
        except TypeError:  # A frozen dataclass with a list or an array in it.
            return None

    def _metric(self, given: MetricLike | None) -> MetricLike | None:
        """The metric to use, where the caller gave this one; None if its rules use none."""
        return chosen_metric(given, "euclidean" if self._of_partitions else None)

    def _check_sample(self, sample: Sample) -> None:
        """Refuse a user's sample on which the risk means nothing."""
        return None

    # The three shortcuts below give None where the family has none, and `search` then serves.

    def _fit_unchecked(self, X: object, metric: MetricLike | None) -> Fit | None:
        """The fit on all pairs of an `X` that the shortcut checks itself."""
        return None

    def _fit(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit | None:
        """The result of `Problem.fit`."""
        return None

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool] | None:
        """The result of `Problem.suprema`."""
        return None


class FiniteFamily(Family, Stored):
    """A list of rules. The search is exact, and the first listed wins a tie."""

    _random = False

    def __init__(self, rules: RuleList[Any], independent: bool) -> None:
        if not isinstance(independent, bool | np.bool_):
            raise TypeError(f"independent must be True or False, not {independent!r}")
        self.rule_list, self._independent = rules, bool(independent)

    @property
    def independent(self) -> bool:
        """Whether the list was declared to be fixed before the sample was seen."""
        return self._independent

    def __len__(self) -> int:
        return len(self.rule_list)

    def search(self, pairs: Any, rng: np.random.Generator) -> tuple[Any, bool]:
        """Score every rule. See `Family.search`."""
        return self.rule_list.rules[first_least(pairs.total(self.rule_list))], True

    @property
    def _key(self) -> Hashable | None:
        return self.rule_list.key

    def _metric(self, given: MetricLike | None) -> MetricLike | None:
        return self.rule_list.metric(given)

    def __getstate__(self) -> State:
        rules = self.rule_list
        return vars(self) | {"rule_list": (rules.rules, True, rules.metrics, rules.columns)}

    def _restored(self, state: State) -> State:
        return state | {"rule_list": RuleList(*state["rule_list"])}
