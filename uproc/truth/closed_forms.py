"""The optima and the excess risks that have a closed form, for a distribution of one part."""

import numpy as np

from uproc._checks import as_count
from uproc._results import MetricLike
from uproc.core.family import Family
from uproc.core.fit import Fit
from uproc.families import HalfSpaces, Intervals, Trees
from uproc.partitions import Cuts, HalfSpace, Partition, Tree
from uproc.truth.solver import Described, Parts


def known_optimum(parts: Parts, family: Family) -> Partition | None:
    """The best partition, under each metric for which the distribution has formulas."""
    law = parts[0][1]
    match law._kind if len(parts) == 1 else None:
        case "box":
            return _optimum_of_box(law, family)
        case "gaussian":
            return _optimum_of_gaussian(law, family)
        case "power" if family == Intervals(2):
            return Cuts([0.0])
    return None


def known_excess(
    law: Described, rule: object, reference: object, metric: MetricLike | None
) -> float | None:
    """The excess of one cut over `Intervals(2)` under |x − x'|, from a user's own arguments.

    Most trials ask for this, and the formula costs less than a `Query` does.
    """
    if type(reference) is not Intervals or reference.n_cells != 2:
        return None
    rule, default = (rule.rule, rule.metric) if type(rule) is Fit else (rule, "euclidean")
    absolute = (default if metric is None else metric) in ("euclidean", "cityblock")
    if not absolute or type(rule) is not Cuts or len(rule.points) != 1:
        return None
    cut = rule.points.item()
    if law._kind == "power":
        return float(law.alpha / 2 * min(abs(cut), 1.0) ** (2 / (2 - law.alpha)))
    if law._kind != "box" or law._dimension > 1:
        return None
    cut = min(max(cut, law.low), law.high)
    return float((((cut - law.low) - (law.high - cut)) / 2) ** 2 / (law.high - law.low))


def _optimum_of_box(box: Described, family: Family) -> Partition | None:
    if family == Trees(2):  # The middle of the longest side.
        low, high = np.atleast_1d(box.low, box.high)
        axis = int((high - low).argmax())
        return Tree(axis, (low[axis] + high[axis]) / 2)
    if box._dimension > 1 or type(family) is not Intervals:
        return None
    cells = as_count(family.n_cells, "n_cells", most=10**6)
    return Cuts(np.unique(box.low + (box.high - box.low) * np.arange(1, cells) / cells))


def _optimum_of_gaussian(law: Described, family: Family) -> Partition | None:
    """A plane through the mean leaves trace(cov) − (2/π) |Cov(X, Z)|², with Z the scaled height."""
    mean, cov = law.mean, law._compact_cov
    if type(family) is HalfSpaces:
        normal = np.arange(len(cov)) == len(cov) - 1 - cov[::-1].argmax()
        if cov.ndim == 2:
            normal = np.linalg.eigh(cov).eigenvectors[:, -1]
            normal = normal * np.sign(normal[abs(normal).argmax()])
        return HalfSpace(normal, float(normal @ mean))
    if family == Trees(2):
        if cov.ndim == 2:
            deviations = np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), np.inf))
            cov = ((cov / deviations) ** 2).sum(axis=0)
        return Tree(int(cov.argmax()), mean[cov.argmax()])
    return Cuts(mean) if len(mean) == 1 and family == Intervals(2) else None
