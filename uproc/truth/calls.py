"""The truth as the rest of the library asks for it.

A user's subclass of `Distribution` may have written its own `risk`, `optimum` or `variances`. These
functions use such formulas where there are any, and else a `Query`.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from uproc._checks import Floats, as_number
from uproc._results import MetricLike, Numbers, one_or_many
from uproc.core.family import Family
from uproc.core.kernel_class import KernelClass
from uproc.core.rule import RuleList
from uproc.partitions.user_rules import as_given
from uproc.truth.closed_forms import known_excess
from uproc.truth.query import Query, check_exact, check_points
from uproc.truth.solver import Described, Optimum


def excess_of(
    truth: Described, rule: object, reference: object, metric: MetricLike | None
) -> Numbers:
    """The answer of `Distribution.excess_risk`."""
    own_formula = truth._overrides("risk")
    if not own_formula and (known := known_excess(truth, rule, reference, metric)) is not None:
        return known
    query = Query(truth, rule, reference, metric)
    return one_or_many(_own_excesses(query) if own_formula else query.excesses(), query.rules.many)


def true_risks(truth: Described, rules: RuleList[Any], kernels: KernelClass) -> Floats:
    """W of each rule, to be subtracted from the U-statistics of their `kernels` on a sample."""
    if not hasattr(truth, "_overrides"):
        raise TypeError(
            f"truth must be a distribution from uproc.distributions, not {type(truth).__name__}"
        )
    if (sample := kernels.sample).precomputed:
        raise ValueError("the truth needs points, but X is a precomputed matrix")
    check_points(truth, sample.columns or sample.points.shape[1])
    metric = _metric_of(rules, kernels)
    if truth._overrides("risk"):
        return _own_risks(truth.risk, rules, metric)
    query = Query(truth, rules, None, metric)
    return query.solver.risks_to_subtract(query.rules, kernels)


def true_projections(truth: Described, rules: RuleList[Any], kernels: KernelClass) -> Floats:
    """Hoeffding's projection of each rule, at each point of the sample of their `kernels`."""
    metric = _metric_of(rules, kernels)
    return np.atleast_2d(truth.projection(rules, kernels.sample.arguments, metric=metric))


def projection_variance(
    truth: Described, rule: object, family: Family, metric: MetricLike | None
) -> float:
    """ζ₁ of the rule's kernel less the optimum's: the first of the `variances`, at less cost."""
    if truth._overrides("variances"):
        return float(truth.variances(rule, reference=family, metric=metric)[0])
    query = Query(truth, rule, family, metric)
    return query.solver.projection_variance(query.rules.rules[0], query.reference_rule)


def _metric_of(rules: RuleList[Any], kernels: KernelClass) -> MetricLike | None:
    """The sample's metric if the rules use one, by name unless it has fitted parameters."""
    metric = kernels.sample.metric
    if rules.rules[0].default_metric is None:
        return None
    return metric if metric.fitted else metric.spec


def _own_risks(risk: Callable[..., Any], rules: Iterable[Any], metric: MetricLike | None) -> Floats:
    """The user's `risk` of each rule in turn, which gets a function or a model as it was given."""
    answers = (np.asarray(_call(risk, as_given(rule), metric)).item() for rule in rules)
    return np.array([as_number(answer, f"the answer of {risk.__qualname__}") for answer in answers])


def _own_excesses(query: Query) -> Floats:
    """The differences of the user's risks."""
    law, other, metric = query.distribution, query.other, query.metric_name
    if not isinstance(other, Family):
        risks = _own_risks(law.risk, [*query.rules, other], metric)
        return np.asarray(risks[:-1] - risks[-1])
    if not isinstance(best := _call(law.optimum, other, metric), Optimum):
        raise TypeError(
            f"{type(law).__name__}.optimum must return Optimum(rule, risk, exact), "
            f"not {type(best).__name__}"
        )
    check_exact(best, other)
    return _own_risks(law.risk, query.rules, metric) - best.risk


def _call(method: Callable[..., Any], first: object, metric: MetricLike | None) -> Any:
    """Pass the metric to a method that takes it. One that does not knows the Euclidean alone."""
    parameters = inspect.signature(method).parameters
    if "metric" in parameters or any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        return method(first) if metric is None else method(first, metric=metric)
    if metric not in (None, "euclidean"):
        raise TypeError(f"{method.__qualname__} must take metric= to answer for {metric!r}")
    return method(first)
