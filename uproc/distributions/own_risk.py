"""Calling the `risk` and the `optimum` that a user's subclass of `Distribution` has written."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from uproc._checks import Floats, as_number
from uproc._results import MetricLike
from uproc.core.rule import RuleList
from uproc.partitions.user_rules import UserRule


def is_users(method: Callable[..., Any]) -> bool:
    """Whether a distribution's method was written outside this library."""
    return not (getattr(method, "__module__", None) or "").startswith("uproc.")


def call_with_metric(method: Callable[..., Any], first: object, metric: MetricLike | None) -> Any:
    """Pass the metric to a method that takes it. One that does not knows the Euclidean alone."""
    parameters = inspect.signature(method).parameters
    if "metric" in parameters or any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        return method(first) if metric is None else method(first, metric=metric)
    if metric not in (None, "euclidean"):
        raise TypeError(f"{method.__qualname__} must take metric= to answer for {metric!r}")
    return method(first)


def own_risks(risk: Callable[..., Any], rules: RuleList[Any], metric: MetricLike | None) -> Floats:
    """The user's `risk` of each rule in turn, which gets a function or a model as it was given."""
    given = (rule.source if isinstance(rule, UserRule) else rule for rule in rules)
    answers = (np.asarray(call_with_metric(risk, rule, metric)).item() for rule in given)
    return np.array([as_number(answer, f"the answer of {risk.__qualname__}") for answer in answers])
