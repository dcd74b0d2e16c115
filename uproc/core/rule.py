"""A rule is whatever has a kernel: a partition, a score, or a user's own loss."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Generic, SupportsIndex, TypeVar

import numpy as np

from uproc._checks import Floats
from uproc._migrations import PRIVATE_RULES, Stored
from uproc._results import Columns, EqualByKey, MetricLike
from uproc.core.kernel_class import KernelClass
from uproc.pairs.sample import Sample

AnyRule = TypeVar("AnyRule", bound="Rule")


class Rule(EqualByKey, Stored, ABC):
    """The base of `Partition` and `Kernel`. Its risk is the mean of its kernel."""

    #: The names of the columns of the data frame on which it was fitted.
    columns: tuple[Hashable, ...] | None = None
    # The rule that this is a copy of, with `columns` added.
    _unnamed: "Rule | None" = None
    # Whether a sum of its kernel over all tuples costs about as little as one over the rows.
    _fast_sums = False

    @property
    @abstractmethod
    def degree(self) -> int:
        """The number of points that its kernel takes."""

    @property
    def partition(self) -> Any:
        """The `Partition` into its cells, or None if it has no cells."""
        return None

    @property
    def default_metric(self) -> MetricLike | None:
        """The dissimilarity that its kernel uses unless a call says otherwise, if it uses one."""
        return None

    @property
    def cuts(self) -> Floats | None:
        """The ends of its cells, if those are intervals of the line."""
        return None

    def on(self, sample: Sample) -> KernelClass:
        """Its kernel on this sample, as a class of one."""
        return RuleList([self]).on(sample)

    @staticmethod
    @abstractmethod
    def _kernel_class(rules: "RuleList[Any]", sample: Sample) -> KernelClass:
        """The kernels of a list of rules like this one."""

    def _check_sample(self, sample: Sample) -> None:
        """Refuse a user's sample on which the risk means nothing."""
        return None

    def _check_metric(self, given: MetricLike) -> None:
        """Refuse the metric of a call, if the rule keeps another of its own."""
        return None

    def with_columns(self: AnyRule, columns: Columns | None) -> AnyRule:
        """An equal rule that refuses a data frame with other columns, if these have names."""
        if not isinstance(columns, tuple) or columns == self.columns:
            return self
        named = object.__new__(type(self))
        vars(named).update(vars(self), columns=columns, _unnamed=self._unnamed or self)
        return named

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        cls = type(self)
        if PRIVATE_RULES.get(cls.__name__) != f"{cls.__module__}:{cls.__name__}":
            return super().__reduce_ex__(protocol)
        base: Any = cls.__base__
        return base._private_rule, (cls.__name__,), self.__getstate__()

    @classmethod
    def _private_rule(cls, name: str) -> Any:
        """A rule of a private class, without its state. Pickles call this by name."""
        return object.__new__(resolve_name(PRIVATE_RULES[name]))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rule):
            return NotImplemented
        return (self._unnamed or self) is (other._unnamed or other) or super().__eq__(other)

    def __hash__(self) -> int:
        return id(self._unnamed or self) if self._key is None else hash(self._key)


@dataclass(frozen=True, eq=False)
class RuleList(Generic[AnyRule]):
    """The rules of one call, apart from any sample. They are all partitions, or all kernels."""

    rules: Sequence[AnyRule]
    #: Whether the user gave a list, so that each result has a first axis.
    many: bool = False
    #: The metric of each fit among the rules.
    metrics: Sequence[MetricLike] = ()
    #: The columns on which the rules were fitted.
    columns: Sequence[Columns] = ()
    #: False where the user's X is a column of shape (n, 1), as all other points must then be.
    flat: bool = True

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[AnyRule]:
        return iter(self.rules)

    @property
    def degree(self) -> int:
        """The degree that their kernels share."""
        return self.rules[0].degree

    @cached_property
    def key(self) -> Hashable | None:
        """A cache key, equal for lists that always agree; None where that is not known."""
        keys = tuple(rule._key for rule in self.rules)
        return None if None in keys else keys

    @cached_property
    def cuts(self) -> Floats | None:
        """If all are intervals of the line, a row of cuts for each, padded with infinity."""
        each = [cuts for rule in self.rules if (cuts := rule.cuts) is not None]
        if len(each) < len(self):
            return None
        if len(each) == 1:
            return each[0][None].copy()
        table = np.full((len(each), max(map(len, each))), np.inf)
        for row, cuts in zip(table, each, strict=True):
            row[: len(cuts)] = cuts
        return table

    def metric(self, given: MetricLike | None) -> MetricLike | None:
        """The metric that was given, else that of the fits, else the rules' own default."""
        if given is None and any(metric != self.metrics[0] for metric in self.metrics):
            raise ValueError("these fits used different metrics: say which one with metric=")
        if given is not None:
            for rule in self.rules:
                rule._check_metric(given)
        default = self.metrics[0] if self.metrics else self.rules[0].default_metric
        return chosen_metric(given, default)

    def on(self, sample: Sample) -> KernelClass:
        """The class of their kernels on this sample."""
        return self.rules[0]._kernel_class(self, sample)


def chosen_metric(given: MetricLike | None, default: MetricLike | None) -> MetricLike | None:
    """The metric that was given, else the default. With no default, no metric is used."""
    if given is not None and default is None:
        raise ValueError("Kernels take no metric: each kernel is its own, so leave metric= out")
    return default if given is None else given
