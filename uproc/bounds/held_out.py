"""Fitting a family or a scikit-learn clusterer on some rows, so as to judge it on the others."""

from dataclasses import replace
from typing import Any

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc.arguments import problem_on
from uproc.core.family import Family, FiniteFamily
from uproc.core.kernel_class import KernelClass
from uproc.core.problem import Problem
from uproc.core.rule import RuleList
from uproc.minimize import minimize_scatter
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample, as_sample, slices
from uproc.partitions import Partition
from uproc.partitions.forms import as_partition
from uproc.partitions.user_rules import SampleLabels


def is_unfitted(model: object) -> bool:
    """Whether this is a family, or a scikit-learn estimator that has not been fitted."""
    if not hasattr(model, "get_params"):
        return isinstance(model, Family)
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


def subsample(sample: Sample, rows: Ints) -> Sample:
    """Some rows, which a user's rule still gets in the form of `X`."""
    if sample.precomputed:
        return sample[rows]
    return Sample(sample.points[rows], sample.metric, take(sample, rows), sample.rows[rows])


def kernels_on_rows(rules: RuleList[Any], sample: Sample, rows: Ints) -> KernelClass:
    """The kernels of these rules on some rows of the sample."""
    kept = [
        SampleLabels(rule.label_sample(sample)[rows]) if isinstance(rule, SampleLabels) else rule
        for rule in rules
    ]
    return replace(rules, rules=kept).on(subsample(sample, rows))


def problem_on_rows(problem: Problem, rows: Ints) -> Problem:
    """The same family on some rows of the sample."""
    family, sample = problem.family, problem.sample
    part = problem_on(family, subsample(sample, rows))
    if isinstance(family, FiniteFamily):
        part.kernels = kernels_on_rows(family.rule_list, sample, rows)
    return part


def labels_from_part(sample: Sample, model: Any, rows: Ints, rng: np.random.Generator) -> Ints:
    """The cell of every row, under a family or a clusterer that is fitted on these rows alone.

    Where a clusterer cannot predict, a row takes the label of the nearest of these rows, as the
    clusterer measures distance.
    """
    sample, model = as_clustered(sample, model, rows, rng)
    part = take(sample, rows)
    if isinstance(model, Family):
        metric = "precomputed" if sample.precomputed else sample.metric
        rule: Partition = minimize_scatter(part, model, metric=metric, rng=rng).partition
        return rule(sample.original[:, rows]) if sample.precomputed else rule.label_sample(sample)

    clusterer = _seeded_clone(model, rng)
    labels = clusterer.fit_predict(part if part.ndim == 2 else sample.points[rows])
    if hasattr(clusterer, "predict") and not sample.precomputed:
        return as_partition(clusterer).label_sample(sample)
    seen, pieces = sample[rows], slices(len(sample), 256)
    return np.concatenate([labels[sample[piece].block(seen).argmin(axis=1)] for piece in pieces])


def as_clustered(
    sample: Sample, model: Any, rows: Ints, rng: np.random.Generator
) -> tuple[Sample, Any]:
    """The sample with the coordinates and the metric that a clusterer uses, and the clusterer.

    The transforms of a pipeline are fitted on `rows` and applied, which leaves its last step.
    """
    if not hasattr(model, "get_params"):
        return sample, model
    if not (sample.has_coordinates or sample.precomputed):  # Row numbers are no features.
        sample = as_sample(sample.matrix(), "precomputed")
    reads_distances = any(
        str(value) == "precomputed_nearest_neighbors"
        or (str(value) == "precomputed" and name.endswith(("metric", "dissimilarity")))
        for name, value in model.get_params().items()
    )
    if reads_distances:
        return sample, model
    if sample.precomputed:
        raise ValueError(
            f"{model!r} would not read the matrix as dissimilarities: give it "
            "metric='precomputed' if it takes that, or use a family such as Voronoi"
        )
    if hasattr(model, "steps"):
        if len(model) > 1:
            sample = _transformed(sample, _seeded_clone(model, rng)[:-1], rows)
        return as_clustered(sample, model[-1], rows, rng)
    if getattr(model, "metric", None) not in (None, "euclidean", "minkowski"):
        return as_sample(sample.original, _ClustererMetric(model)), model
    return sample, model


def _transformed(sample: Sample, transforms: Any, rows: Ints) -> Sample:
    if not hasattr(transforms, "transform"):
        raise TypeError(
            f"{transforms!r} cannot transform new rows, so its clusters cannot be judged on "
            "them: transform X first, and pass the clusterer alone"
        )
    table = sample if np.ndim(sample.original) == 2 else as_sample(sample.points, None)
    features = transforms.fit(take(table, rows)).transform(table.original)
    return as_sample(features.toarray() if hasattr(features, "toarray") else features, None)


class _ClustererMetric(Metric):
    """The `metric` of a scikit-learn clusterer, computed by scikit-learn."""

    def __init__(self, model: Any) -> None:
        self.spec, self._options = model.metric, getattr(model, "metric_params", None) or {}

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        from sklearn.metrics import pairwise_distances

        return np.asarray(pairwise_distances(A, B, metric=self.spec, **self._options))


def _seeded_clone(model: Any, rng: np.random.Generator) -> Any:
    """A copy, which leaves the user's model as it is, and draws from `rng` unless it has a seed."""
    from sklearn.base import clone

    if not hasattr(model, "fit_predict"):
        raise TypeError(f"{model!r} is not fitted, and is no clusterer: fit it on other rows first")
    seed = int(rng.integers(2**32))
    unset = (name for name, value in model.get_params().items() if value is None)
    return clone(model).set_params(**{name: seed for name in unset if "random_state" in name})
