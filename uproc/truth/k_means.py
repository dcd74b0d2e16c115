"""The truth of k-means on the line.

Between the midpoints of the centres, the loss is one quadratic. So its moments are integrals of
polynomials over `Panels`, whose rule gives them to rounding.
"""

from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.arguments import Subject
from uproc.core.family import Family, FiniteFamily
from uproc.core.rule import RuleList
from uproc.families import Centroids, Distortion
from uproc.truth.line_optimum import best_cuts
from uproc.truth.panels import NODES, Panels
from uproc.truth.pieces import pieces_of_points
from uproc.truth.solver import Moments, Optimum, Parts, Solver


def is_k_means(subject: Subject) -> bool:
    """Whether this is `Centroids`, or holds only rules that have centres."""
    members = subject.rule_list if isinstance(subject, FiniteFamily) else subject
    if isinstance(members, RuleList):
        return all(isinstance(rule, Distortion) and rule.centers is not None for rule in members)
    return type(members) is Centroids


class KMeansSolver(Solver):
    """A mixture of laws on the line, of which some may be atoms."""

    cheap_differences = True

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def risks(self, rules: RuleList[Distortion]) -> Floats:
        """The mean loss of each rule."""
        return np.array([np.vdot(*self._at_nodes(rule, None, order=2)) for rule in rules])

    def conditional_risks(self, rules: RuleList[Distortion], points: Floats) -> Floats:
        """At degree 1, that is the loss itself."""
        return np.array([rule(points) for rule in rules])

    def moments(self, rule: Distortion, reference: Distortion | None) -> Moments:
        """A difference of two losses is linear on each panel, so it needs no fourth moment."""
        weights, values = self._at_nodes(rule, reference, order=4 if reference is None else 2)
        mean = float(np.vdot(weights, values))
        variance = float(np.vdot(weights * (values - mean), values - mean))
        return mean, variance, variance + mean**2

    def difference(self, rule: Distortion, reference: Distortion) -> float:
        """The mean of the difference of the losses."""
        return float(np.vdot(*self._at_nodes(rule, reference, order=2)))

    def search(self, family: Family, seed: int) -> Optimum:
        """The means of the cells between the best cuts."""
        cuts, exact = best_cuts(self._parts, 2, family.n_cells, by_mass=True)
        panels, held = self._panels(cuts, order=2)
        starts = np.flatnonzero(np.diff(cuts.searchsorted(panels.right[held]), prepend=-1))
        cells = pieces_of_points(
            np.repeat(panels.left[held], len(NODES))[:, None],
            np.outer(panels.width[held], NODES).reshape(-1, 1),
            panels.node_weights()[held].ravel(),
            starts * len(NODES),
            order=1,
        )
        return self.with_risk(Distortion(cells.anchor + cells.shift), exact)

    def _panels(self, cuts: Floats, order: int) -> tuple[Panels, Ints]:
        """The panels that end at these cuts, and those of them that have mass."""
        panels = Panels(self._parts, order, cuts)
        return panels, np.flatnonzero(panels.mass > 0)

    def _at_nodes(
        self, rule: Distortion, reference: Distortion | None, order: int
    ) -> tuple[Floats, Floats]:
        """The weight of each node, and the loss there, less that of any reference."""
        centres = [_sorted_centres(each) for each in (rule, reference or rule)]
        midpoints = [each[:-1] + np.diff(each) / 2 for each in centres]
        panels, held = self._panels(np.concatenate(midpoints), order)
        own, other = (
            each[cuts.searchsorted(panels.right[held]), None]
            for each, cuts in zip(centres, midpoints, strict=True)
        )
        left, offsets = panels.left[held, None], np.outer(panels.width[held], NODES)
        weights, to_own = panels.node_weights()[held], (left - own) + offsets
        if reference is None:
            return weights, to_own**2
        # In this form, the difference of two squares keeps its digits when the centres are close.
        return weights, (other - own) * (to_own + (left - other) + offsets)


def _sorted_centres(rule: Any) -> Floats:
    if (dimension := rule.centers.shape[1]) != 1:
        raise ValueError(
            f"these centres have dimension {dimension}, but the distribution has dimension 1"
        )
    return np.unique(rule.centers)
