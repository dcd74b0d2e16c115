"""Calling the `risk` and the `optimum` that a user's subclass of `Distribution` has written."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from uproc._checks import Floats, as_number
from uproc._results import MetricLike
from uproc.core.family import Family
from uproc.partitions.user_rules import UserRule
from uproc.truth.query import Query, check_exact
from uproc.truth.solver import Optimum


def own_risks(risk: Callable[..., Any], rules: Iterable[Any], metric: MetricLike | None) -> Floats:
    """The user's `risk` of each rule in turn, which gets a function or a model as it was given."""
    given = (rule.source if isinstance(rule, UserRule) else rule for rule in rules)
    answers = (np.asarray(_call(risk, rule, metric)).item() for rule in given)
    return np.array([as_number(answer, f"the answer of {risk.__qualname__}") for answer in answers])


def own_excesses(query: Query) -> Floats:
    """The differences of the user's risks."""
    law, other, metric = query.distribution, query.other, query.metric_name
    if not isinstance(other, Family):
        risks = own_risks(law.risk, [*query.rules, other], metric)
        return np.asarray(risks[:-1] - risks[-1])
    if not isinstance(best := _call(law.optimum, other, metric), Optimum):
        raise TypeError(
            f"{type(law).__name__}.optimum must return Optimum(rule, risk, exact), "
            f"not {type(best).__name__}"
        )
    check_exact(best, other)
    return own_risks(law.risk, query.rules, metric) - best.risk


def _call(method: Callable[..., Any], first: object, metric: MetricLike | None) -> Any:
    """Pass the metric to a method that takes it. One that does not knows the Euclidean alone."""
    parameters = inspect.signature(method).parameters
    if "metric" in parameters or any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        return method(first) if metric is None else method(first, metric=metric)
    if metric not in (None, "euclidean"):
        raise TypeError(f"{method.__qualname__} must take metric= to answer for {metric!r}")
    return method(first)
