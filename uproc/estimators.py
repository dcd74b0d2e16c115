"""k-groups and min-sum clustering as scikit-learn estimators. They need the ``sklearn`` extra."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from uproc._checks import Ints, Seed, as_count
from uproc._results import MetricLike
from uproc.core.fit import Fit
from uproc.families import AllPartitions, Centroids
from uproc.minimize import minimize_risk
from uproc.pairs.metrics import is_precomputed

__all__ = ["KGroups", "MinSumClustering"]


class _Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The minimiser over a family, behind scikit-learn's interface."""

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricLike = "euclidean",
        random_state: "Seed | np.random.RandomState" = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array_like of shape (n, d), or (n, n) if `metric` is ``"precomputed"``
            The training points.
        y : ignored
            Present for scikit-learn's pipelines.

        Returns
        -------
        self
            This estimator.
        """
        cells, seed = as_count(self.n_clusters, "n_clusters"), self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31 - 1))
        fit = self._minimize(validate_data(self, X, ensure_min_samples=2), cells, seed)
        self.labels_, self.exact_, self._rule = fit.labels, fit.exact, fit.partition
        return self

    @abstractmethod
    def _minimize(self, X: ArrayLike, cells: int, seed: Seed) -> Fit:
        """Search, and keep the value of the criterion."""

    def predict(self, X: ArrayLike) -> Ints:
        """Give each point its cluster.

        Parameters
        ----------
        X : array_like of shape (m, d), or (m, n) if `metric` is ``"precomputed"``
            The points. A training point keeps its label.

        Returns
        -------
        ndarray of int, shape (m,)
            The clusters.
        """
        check_is_fitted(self)
        return np.asarray(self._rule(validate_data(self, X, reset=False)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed(self.metric)
        return tags


class KGroups(_Clusterer):
    """Clusters with the least scatter, each divided by its size: energy k-groups.

    This is `minimize_risk` over `Centroids`. It finds groups of unequal size, and a new point joins
    the cluster whose barycentre is nearest. With ``metric="sqeuclidean"`` it is k-means.

    Parameters
    ----------
    n_clusters : int, default 8
        The most clusters.
    metric : str or callable, default "euclidean"
        A dissimilarity of negative type. With ``"precomputed"``, `fit` takes a square matrix, and
        `predict` takes the dissimilarities from new points to the training points.
    random_state : int, RandomState or Generator, optional
        For the local search.

    Attributes
    ----------
    labels_ : ndarray of int, shape (n,)
        The cluster of each training point.
    inertia_ : float
        The sum of their losses. Under ``"sqeuclidean"`` it is the sum of squares, as in ``KMeans``.
    exact_ : bool
        Whether it is proven to be the least.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from uproc.estimators import KGroups
    >>> model = KGroups(2).fit([[0, 0], [0, 1], [5, 5], [5, 7]])
    >>> model.labels_, model.inertia_, model.predict([[4, 4]])
    (array([0, 0, 1, 1]), 1.5, array([1]))
    """

    def _minimize(self, X: ArrayLike, cells: int, seed: Seed) -> Fit:
        fit = minimize_risk(X, Centroids(cells), metric=self.metric, rng=seed)
        self.inertia_ = fit.value * len(fit.labels)
        return fit


class MinSumClustering(_Clusterer):
    """Clusters with the least sum of the dissimilarities between points that share one.

    This is `minimize_scatter` over `AllPartitions`. The sum is not divided by the sizes of the
    clusters, so it favours clusters of like size more than k-means does. Like any fitted model,
    and unlike a `Fit`, it does not bring its metric to `within_scatter`: pass `metric` there too.
    A new point joins the cluster to which its summed dissimilarity is least.

    Parameters
    ----------
    n_clusters : int, default 8
        The most clusters.
    metric : str or callable, default "euclidean"
        The dissimilarity. With ``"precomputed"``, `fit` takes a square matrix, and `predict` takes
        the dissimilarities from new points to the training points.
    random_state : int, RandomState or Generator, optional
        For the local search.

    Attributes
    ----------
    labels_ : ndarray of int, shape (n,)
        The cluster of each training point.
    scatter_ : float
        Their within-cell scatter, W_n.
    exact_ : bool
        Whether it is proven to be the least.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from uproc.estimators import MinSumClustering
    >>> model = MinSumClustering(2).fit([[0, 0], [0, 1], [5, 5], [5, 7]])
    >>> model.labels_, model.scatter_, model.predict([[4, 4]])
    (array([0, 0, 1, 1]), 0.5, array([1]))
    """

    def _minimize(self, X: ArrayLike, cells: int, seed: Seed) -> Fit:
        fit = minimize_risk(X, AllPartitions(cells), metric=self.metric, rng=seed)
        self.scatter_ = fit.scatter
        return fit
