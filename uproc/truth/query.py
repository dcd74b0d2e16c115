"""One call of a distribution's methods: its arguments, read once, and the answers."""

from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_points
from uproc._results import Columns, MetricLike
from uproc.arguments import as_family, as_rules, by_kind, comparable
from uproc.core.family import Family
from uproc.core.fit import Fit
from uproc.core.rule import Rule, RuleList
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import Sample, column_names
from uproc.partitions import Nearest
from uproc.partitions.user_rules import SampleLabels, UserRule
from uproc.truth.choice import solver_for
from uproc.truth.finite import remainder_spectra
from uproc.truth.nodes import draw, lay_nodes
from uproc.truth.quadrature import Quadrature
from uproc.truth.solver import Described, Optimum, Reference, Solver

_K_MEANS = ("KMeans", "MiniBatchKMeans")
# The matrix of a kernel on this many nodes takes 134 MB.
_SPECTRUM_NODES = 4_096


class Query:
    """The rules of a call, and its reference and metric. Each answer has a row for each rule.

    `other` is the reference as one rule, a family or None. `metric_name` is the metric that was
    given, else that of the fits and optima, else the rules' own, or None if they use none.
    """

    def __init__(
        self, distribution: Described, rule: object, reference: object, metric: MetricLike | None
    ) -> None:
        self.distribution, self.rules = distribution, _read_rules(distribution, rule)
        self._given = rule if isinstance(rule, list | tuple) else [rule]
        self.other: Any = None
        self._optimum = reference if isinstance(reference, Optimum) else None
        self._subjects: list[Any] = [self.rules]
        if reference is None:
            self.metric_name = self.rules.metric(metric)
        elif isinstance(reference, Family):
            self.other = as_family(reference, "reference")
            self._subjects.append(comparable(self.other, self.rules))
            own = _with_own_metrics(self.rules)
            if own.metrics and (metric is not None or reference._metric(None) is not None):
                metric = own.metric(metric)
            self.metric_name = reference._metric(metric)
        else:
            if (others := _read_rules(distribution, reference)).many:
                raise TypeError(
                    "reference must be one partition or a family, not a list: use Candidates, or "
                    "Kernels"
                )
            self.other = others.rules[0]
            self._subjects.append(comparable(others, self.rules))
            both = replace(self.rules, metrics=[*self.rules.metrics, *others.metrics])
            self.metric_name = both.metric(metric)
        if reference is not None and self.metric_name is not None:
            for each in [*self.rules, *([self.other] if isinstance(self.other, Rule) else [])]:
                each._check_metric(self.metric_name)

    @cached_property
    def metric(self) -> Metric:
        """The dissimilarity, which rules that use none ignore."""
        return metric_on(self.distribution, self.metric_name)

    @cached_property
    def solver(self) -> Solver:
        """The solver, or the refusal of a distribution that has none for these rules."""
        return solver_for(self.distribution, self.metric, *self._subjects)

    @cached_property
    def reference(self) -> Reference | None:
        """The reference, with a family's optimum in place of the family."""
        if not isinstance(self.other, Family):
            return None if self.other is None else Reference(self.other, self._optimum)
        estimated = self.distribution._kind == "numerical"
        if estimated:  # Refuse rules that do not fit the points before the costly set-up.
            few = Sample(draw(self.distribution, 8, np.random.default_rng(0)), self.metric)
            next(self.rules.on(few).values(half_sample(len(few), self.rules.degree)))
        best = optimum_of(self.distribution, self.other, self.metric_name, 0)
        if not estimated:
            check_exact(best, self.other)
        return Reference(_read_rules(self.distribution, best).rules[0], best, self.other)

    @property
    def reference_rule(self) -> Rule | None:
        """The rule of the `reference`."""
        return self.reference.rule if self.reference else None

    def excesses(self) -> Floats:
        """W less that of the reference."""
        assert self.reference is not None
        if isinstance(self.solver, Quadrature):
            sizes = {item._sample_size if isinstance(item, Fit) else None for item in self._given}
            n = sizes.pop() if len(sizes) == 1 else None
            return self.solver.excesses(self.rules, self.reference, n)
        return self.solver.excesses(self.rules, self.reference)

    def projections(self, X: ArrayLike) -> Floats:
        """Hoeffding's projection at each of the points."""
        points, names = as_points(X, least=1), column_names(X)
        check_points(self.distribution, names or points.shape[1])
        for fitted in self.rules.columns:
            _check_names(fitted, names, "X")
        rules = replace(self.rules, flat=False) if np.ndim(X) == 2 else self.rules
        return (
            self.solver.conditional_risks(rules, points) - self.solver.cached_risks(rules)[:, None]
        )

    def variances(self) -> Floats:
        """ζ₁ and ζ₂, each in a row."""
        other, degree = self.reference_rule, self.rules.degree
        mean, zeta1, square = np.transpose(
            [self.solver.moments(rule, other) for rule in self.rules]
        )
        zeta2 = square - mean**2 - degree * zeta1 if degree > 1 else np.zeros(len(mean))
        return np.maximum([zeta1, zeta2], 0.0)

    def estimates(self, pairs: int, rng: Seed) -> tuple[Floats, Floats]:
        """The mean of h, or of h − h_reference, and its standard error.

        They come from the quadrature if there is one, and else from independent tuples.
        """
        if self.distribution._kind == "numerical" and isinstance(self.solver, Quadrature):
            return self.solver.estimates(self.rules, self.reference)
        rules, reference, stream = self.rules, self.reference, np.random.default_rng(rng)
        self._check_moment()
        every = replace(rules, rules=[reference.rule, *rules]) if reference else rules
        done, batch, mean, squares = 0, 1024, np.zeros(len(rules)), np.zeros(len(rules))
        while done < pairs:
            count = min(batch, pairs - done)
            sample = Sample(draw(self.distribution, rules.degree * count, stream), self.metric)
            tuples = half_sample(len(sample), rules.degree)
            rows = chain.from_iterable(every.on(sample).values(tuples))
            baseline = next(rows) if reference else 0.0
            for row, values in enumerate(kernel - baseline for kernel in rows):
                step = values.mean() - mean[row]
                mean[row] += step * count / (done + count)
                squares[row] += count * (values.var() + step**2 * done / (done + count))
            done += count
            batch = max(1024, 2**17 // sample.points.shape[1])
        return mean, np.sqrt(squares / (pairs - 1) / pairs)

    def spectra(self, count: int) -> Floats:
        """The largest eigenvalues of the remainder kernel."""
        self._check_moment()
        law, size, seed = self.distribution, _SPECTRUM_NODES, 0
        if law._kind == "numerical":
            law, size, seed = law.distribution, min(law.points, size), law._seed
        points, masses = lay_nodes(law, size, np.random.default_rng(seed))
        return remainder_spectra(self.rules, Sample(points, self.metric), masses, count)

    def _check_moment(self) -> None:
        if self.metric_name is not None and (power := self.metric.axis_power(1)):
            self.distribution._check_moment(power)


def optimum_of(
    distribution: Described, family: Family, metric: MetricLike | None, rng: Seed
) -> Optimum:
    """The best rule of a checked family, under the metric that the family has accepted."""
    # Drawn whether or not a search follows, so that the caller's stream never depends on that.
    seed = rng if type(rng) is int else rng and int(np.random.default_rng(rng).integers(2**63))
    resolved = metric_on(distribution, metric)
    solver = solver_for(distribution, resolved, family)
    best = solver.optimum(family, seed or 0, None if metric is None else resolved.spec)
    names = distribution._columns
    return replace(best, partition=best.rule.with_columns(names)) if names else best


def metric_on(distribution: Described, metric: MetricLike | None) -> Metric:
    """The metric. One with parameters fits them to the distribution's data set, if it is one."""
    return as_metric(metric, distribution._data_set)


def check_exact(best: Optimum, family: Family) -> None:
    """Refuse a family as the reference if a local search found its optimum."""
    if not best.exact:
        raise ValueError(
            f"the optimum over {family!r} is not exact here, so the family cannot be the "
            "reference: pass optimum(family).partition to compare with the best one found"
        )


def check_points(distribution: Described, columns: Columns | None) -> None:
    """Refuse an `X` whose columns, given by name or by number, are not the distribution's."""
    _check_fit(columns, distribution, "X has")


def _read_rules(distribution: Described, given: object) -> RuleList[Any]:
    """One rule or many, each of which is defined on the distribution's whole space."""
    items = given if isinstance(given, list | tuple) else [given]
    plain = [item.rule if isinstance(item, Optimum) else item for item in items]
    rules = as_rules(plain if items is given else plain[0])
    metrics = [item.metric for item in items if isinstance(item, Optimum) and item.metric]
    if rules.key is None or metrics:  # Only our own rules have keys.
        models = [rule.source for rule in rules if isinstance(rule, UserRule)]
        names = [
            tuple(each.feature_names_in_) for each in models if hasattr(each, "feature_names_in_")
        ]
        rules = replace(
            rules,
            rules=[_on_whole_space(rule) for rule in rules],
            metrics=[*rules.metrics, *metrics],
            columns=[*rules.columns, *names],
        )
    for fitted in rules.columns:
        _check_fit(fitted, distribution, "this fit was made in")
    return rules


def _with_own_metrics(rules: RuleList[Any]) -> RuleList[Any]:
    """A kernel that keeps a metric of its own brings it to the call, as a fit does."""
    kernels = by_kind(rules, partitions=[], kernels=rules.rules)
    own = [each.default_metric for each in kernels if each.default_metric is not None]
    return replace(rules, metrics=rules.metrics or own)


def _check_fit(columns: Columns | None, distribution: Described, subject: str) -> None:
    count = len(columns) if isinstance(columns, tuple) else columns
    if None not in (count, distribution._dimension) and count != distribution._dimension:
        raise ValueError(
            f"{subject} dimension {count}, "
            f"but the distribution has dimension {distribution._dimension}"
        )
    _check_names(columns, distribution._columns, "the distribution")


def _check_names(expected: Columns | None, found: Columns | None, holder: str) -> None:
    if isinstance(expected, tuple) and isinstance(found, tuple):
        for at, (name, own) in enumerate(zip(expected, found, strict=False)):
            if name not in (None, own):  # A model's response may have any name.
                raise ValueError(
                    f"column {at} of {holder} is {own!r}, but {name!r} is expected there: reorder "
                    "the columns, or pass frame.to_numpy() to match them by position"
                )


def _on_whole_space(rule: Rule) -> Rule:
    """Refuse labels. A fitted k-means of scikit-learn becomes `Nearest`, which has formulas."""
    if isinstance(rule, SampleLabels):
        raise TypeError(
            "the truth needs a rule that labels any point, not labels alone: pass a rule from "
            "uproc.partitions, a Fit, a fitted model or a function"
        )
    if not isinstance(rule, UserRule):
        return rule
    # By name, since other models have centres too and do not predict the nearest.
    kind = type(rule.source)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _K_MEANS:
        return rule
    if not hasattr(rule.source, "cluster_centers_"):
        raise ValueError(f"{rule.source!r} is not fitted: call its fit first")
    return Nearest(rule.source.cluster_centers_)
