"""Fitting a family or a scikit-learn clusterer on some rows, so as to judge it on the others."""

from typing import Any

import numpy as np

from uproc._checks import Ints
from uproc.families import Family
from uproc.kernels.family import RuleFamily
from uproc.minimize import minimize_scatter
from uproc.pairs.sample import Sample, slices
from uproc.partitions.base import label_sample
from uproc.partitions.rules import as_rule


def is_unfitted(model: object) -> bool:
    """Whether this is a family, or a scikit-learn estimator that has not been fitted."""
    if not hasattr(model, "get_params"):
        return isinstance(model, RuleFamily)
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def take(sample: Sample, rows: Ints) -> Any:
    """Some rows of X in the user's own form: a data frame, an array, or their matrix."""
    X = sample.original
    if sample.precomputed:
        return X[np.ix_(rows, rows)]
    return X.iloc[rows] if hasattr(X, "iloc") else np.asarray(X)[rows]


def labels_from_part(sample: Sample, model: Any, rows: Ints, rng: np.random.Generator) -> Ints:
    """The cell of every row, under a family or a clusterer that is fitted on these rows alone.

    Where a clusterer cannot predict, a row takes the label of the nearest of these rows.
    """
    part = take(sample, rows)
    if isinstance(model, Family):
        metric = "precomputed" if sample.precomputed else sample.metric
        rule = minimize_scatter(part, model, metric=metric, rng=rng).partition
        return rule(sample.original[:, rows]) if sample.precomputed else label_sample(rule, sample)

    clusterer = _seeded_clone(model, rng)
    labels = clusterer.fit_predict(part if part.ndim == 2 else sample.points[rows])
    if hasattr(clusterer, "predict") and not sample.precomputed:
        return label_sample(as_rule(clusterer), sample)
    seen, pieces = sample[rows], slices(len(sample), 256)
    return np.concatenate([labels[sample[piece].block(seen).argmin(axis=1)] for piece in pieces])


def _seeded_clone(model: Any, rng: np.random.Generator) -> Any:
    """A copy, which leaves the user's model as it is, and draws from `rng` unless it has a seed."""
    from sklearn.base import clone

    if not hasattr(model, "fit_predict"):
        raise TypeError(f"{model!r} is not fitted, and is no clusterer: fit it on other rows first")
    seed = int(rng.integers(2**32))
    unset = (name for name, value in model.get_params().items() if value is None)
    return clone(model).set_params(**{name: seed for name in unset if "random_state" in name})
