"""A scoring rule, as the kernel of its ranking loss."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, accepts, as_floats, frozen
from uproc._migrations import public
from uproc._results import Columns
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel import Kernel
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import Sample
from uproc.partitions.geometric import heights
from uproc.ranking.discordance import row_losses


@public("uproc.ranking")
class Score(Kernel):
    """The ranking loss of a score s: the kernel 1{(s − s′)(y − y′) < 0} + ½ · 1{s = s′, y ≠ y′}.

    The response y is the last column of `X`, and s sees the others. The range is (0, 1).

    Parameters
    ----------
    score : array_like, callable or fitted model
        One weight for each feature; a function from the features, of shape (n, d), to n numbers;
        or a fitted model. A classifier of two classes ranks by its ``decision_function``, or else
        by its probability of the second class, as scikit-learn's ``roc_auc`` scorer does. Any
        other model ranks by its ``decision_function``, or else by its ``predict``.

    Attributes
    ----------
    weights : ndarray or None
        The weights, if that is what was given. Scores with equal weights are equal.

    See Also
    --------
    LinearScores : The family of all weights.

    Notes
    -----
    Without ties, the U-statistic is (1 − Kendall's τ)/2. For a binary response with n₊ and n₋
    rows it is (1 − AUC) · 2n₊n₋/(n(n − 1)). It and its projections take O(n log n), ties included.

    Examples
    --------
    Of the three pairs, the first feature puts one in the wrong order:

    >>> import uproc
    >>> from uproc.ranking import Score
    >>> X = [[0, 5, 1.0], [1, 5, 3.0], [2, 5, 2.0]]
    >>> round(uproc.u_statistic(X, Score([1, 0])), 4)
    0.3333
    >>> uproc.u_statistic(X, Score(lambda features: features[:, 1]))
    0.5
    """

    _fast_sums = True

    def __init__(self, score: ArrayLike | Callable[..., Any] | Any) -> None:
        super().__init__(self.__call__, range=(0, 1))
        self._source: Any = score
        self._weights = None
        if isinstance(score, type | Kernel):
            raise TypeError(f"score must be weights, a function or a fitted model, not {score!r}")
        if _scoring_method(score) is None and not callable(score):
            self._source = self._weights = frozen(_as_weights(score))
        elif not accepts(_scoring_method(score) or cast(Any, score), 1):
            raise TypeError(
                "a score takes one argument, the features: wrap a loss of pairs in uproc.Kernel"
            )
        if (names := getattr(score, "feature_names_in_", None)) is not None:
            self.columns = (*names, None)  # The response may have any name.

    @property
    def weights(self) -> Floats | None:
        """The weights of a linear score; None for a function or a model."""
        return self._weights

    def _check_sample(self, sample: Sample) -> None:
        check_response(sample)

    def on(self, sample: Sample, name: str = "the kernel") -> FunctionKernel:
        features, responses = features_and_responses(sample)
        return RankingLoss(self, self._scores(features, sample.columns), responses, sample, name)

    def _scores(self, features: Floats, columns: Columns | None) -> Floats:
        n, dimension = features.shape
        if self._weights is not None:
            if len(self._weights) != dimension:
                raise ValueError(
                    f"this Score has {len(self._weights)} weights, but X has {dimension} features "
                    "and, in its last column, the response: give one weight for each feature"
                )
            return heights(features, self._weights)
        given: Any = features.copy()
        names = getattr(self._source, "feature_names_in_", None)
        if names is not None and len(names) == dimension:
            import pandas as pd

            # The model checks the names of a data frame's columns. An array's go by position.
            given = pd.DataFrame(
                given, columns=columns[:-1] if isinstance(columns, tuple) else names
            )
        scores = (_scoring_method(self._source) or self._source)(given)
        if np.shape(scores) not in [(n,), (n, 1)]:
            raise ValueError(
                f"a score must give one number for each of {n} rows, not shape {np.shape(scores)}: "
                "pass a function that picks one, as in lambda features: model(features)[:, 1]"
            )
        return as_floats(scores, "the answer of the score").ravel()

    @property
    def _key(self) -> Hashable | None:
        return None if self._weights is None else ("Score", self._weights.tobytes())

    def __repr__(self) -> str:
        if self._weights is not None:
            return f"Score({self._weights.tolist()})"
        return f"Score({getattr(self._source, '__name__', self._source)})"


class RankingLoss(FunctionKernel):
    """A score on one sample. Each row is scored once, and complete sums are counted by sorting."""

    def __init__(
        self, rule: Score, scores: Floats, responses: Floats, sample: Sample, name: str
    ) -> None:
        super().__init__(rule, 2, rule.range, sample, name)
        self.scores, self.responses = scores, responses

    def checked(self, tuples: Tuples) -> Floats:
        """The loss of each pair."""
        s, y = (np.sign(x[tuples[0]] - x[tuples[1]]) for x in (self.scores, self.responses))
        return np.asarray((np.abs(y) - s * y) / 2)

    def row_sums(self) -> Floats:
        """The summed loss of each row's pairs."""
        return row_losses(self.scores, self.responses)[None]

    def totals(self) -> Floats:
        """The summed loss of all pairs."""
        return np.asarray(self.row_sums().sum(axis=1) / 2)

    def expectations(self, masses: Floats) -> Floats:
        """The risk, for rows drawn with these probabilities."""
        return np.array([(masses * row_losses(self.scores, self.responses, masses)).sum()])

    def conditional_expectations(self, rows: Ints, masses: Floats) -> Floats:
        """The expected loss of each of these rows against one that is drawn."""
        return row_losses(self.scores, self.responses, masses)[rows]


def features_and_responses(sample: Sample) -> tuple[Floats, Floats]:
    """All columns but the last, and the last."""
    if sample.points.shape[1] < 2:
        raise ValueError(
            "ranking needs features and, as the last column of X, a response, but X has one "
            "column: pass numpy.column_stack([features, y])"
        )
    return sample.points[:, :-1], np.ascontiguousarray(sample.points[:, -1])


def check_response(sample: Sample) -> None:
    """Refuse a constant response, under which every score would have no loss."""
    responses = features_and_responses(sample)[1]
    if responses.min() == responses.max():
        raise ValueError(
            f"the response, which is the last column of X, is constant at {responses[0]:g}, so "
            "there is nothing to rank: check that the response comes last, and holds two values"
        )


def _scoring_method(model: Any) -> Any:
    """The function by which a model ranks; None for anything that is no model."""
    classes = getattr(model, "classes_", None)
    if classes is not None and len(classes) != 2:
        raise ValueError(
            f"{model!r} has {len(classes)} classes, but only a classifier of two gives one score: "
            "pass a function that picks one, as in lambda rows: model.predict_proba(rows)[:, 1]"
        )
    if hasattr(model, "decision_function"):
        return model.decision_function
    if hasattr(model, "predict_proba"):
        return partial(_second_probability, model)
    if classes is not None:
        raise TypeError(
            f"{model!r} gives classes alone, which tie most pairs: ranking needs a classifier "
            "with decision_function or predict_proba"
        )
    return getattr(model, "predict", None)


def _second_probability(model: Any, features: Any) -> Floats:
    probabilities = np.asarray(model.predict_proba(features))
    two_classes = probabilities.ndim == 2 and probabilities.shape[1] == 2
    return probabilities[:, 1] if two_classes else probabilities


def _as_weights(score: Any) -> Floats:
    weights = np.atleast_1d(as_floats(score, "score, unless a function or a fitted model,"))
    if weights.ndim != 1 or not weights.size:
        raise ValueError(
            f"score must be one weight for each feature, not of shape {weights.shape}: "
            "flatten it with .ravel(), or list several Scores in Kernels"
        )
    return weights
