"""The result of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

from uproc._migrations import Stored, public
from uproc._results import Columns, MetricLike, short_repr
from uproc.core.rule import AnyRule, RuleList

Value = TypeVar("Value")


class _Lazy(Generic[Value]):
    """A field that may be given as a function, which is then called on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: object, owner: type) -> Value:
        if fit is None:
            raise AttributeError(self._name)  # This tells `dataclass` that there is no default.
        state = vars(fit)
        if callable(value := state[self._name]):
            value = state[self._name] = value()
        return value  # type: ignore[no-any-return]

    def __set__(self, fit: object, value: Value | Callable[[], Value]) -> None:
        vars(fit)[self._name] = value


def _scatter(fit: "Fit") -> float | None:
    return fit.value if fit.partition is fit.rule else None


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Fit(Stored):
    """The rule that `minimize_risk` or `minimize_scatter` found.

    Where it stands for that rule, `X` must have the columns that it was fitted on.

    Attributes
    ----------
    rule : Partition or Kernel
        The minimiser.
    value : float
        The mean of its kernel over the pairs or tuples that were minimised.
    exact : bool
        Whether the search proves that no rule of the family does better.
    metric : str, callable or None
        The dissimilarity, if the family uses one. It is the default wherever this fit is used.
    labels : ndarray of int or None
        The cell of each sample point, if the rule has cells.
    partition : Partition or None
        Those cells, as a rule that also labels new points.
    scatter : float or None
        The `value`, if the rule is a partition. It is W_n, unless some pairs were chosen.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> fit = uproc.minimize_scatter([0, 1, 4, 6], Intervals(2))
    >>> fit.rule, fit.value, fit.rule([2, 3])
    (Cuts([2.5]), 0.5, array([0, 1]))
    """

    rule: Any
    exact: bool
    metric: MetricLike | None
    _columns: Columns | None
    value: _Lazy[float] = _Lazy()
    labels: _Lazy[Any] = _Lazy()
    # The checksum of the sample's rows.
    _digest: _Lazy[int | None] = _Lazy()
    partition: Any = field(init=False, default=property(lambda fit: fit.rule.partition))
    scatter: Any = field(init=False, default=property(_scatter))

    @property
    def _sample_size(self) -> int | None:
        """The number of rows of the sample, which leads its checksum."""
        return (self._digest or 0) >> 64 or None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    def __repr__(self) -> str:
        first = "rule value labels" if self.scatter is None else "partition labels scatter"
        values = {name: getattr(self, name) for name in [*first.split(), "exact", "metric"]}
        shown = (
            f"{name}={short_repr(value)}" for name, value in values.items() if value is not None
        )
        return f"Fit({', '.join(shown)})"


def rule_list(rules: Sequence[AnyRule], given: Sequence[object], many: bool) -> RuleList[AnyRule]:
    """The rules that were read from the `given` items, with what they and their fits remember."""
    fits = [item for item in given if isinstance(item, Fit)]
    columns = dict.fromkeys([*(fit._columns for fit in fits), *(rule.columns for rule in rules)])
    metrics = [fit.metric for fit in fits if fit.metric is not None]
    return RuleList(rules, many, metrics, [each for each in columns if each is not None])
