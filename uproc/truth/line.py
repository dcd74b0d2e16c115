"""The truth on the line, for |x − x'| and its square."""

from collections.abc import Iterator

import numpy as np

from uproc._checks import Floats, Ints
from uproc.core.family import Family
from uproc.core.rule import RuleList
from uproc.families import Intervals
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import slices
from uproc.partitions import Cuts, Partition
from uproc.truth import sweeps
from uproc.truth.closed_forms import known_optimum
from uproc.truth.line_optimum import best_cuts
from uproc.truth.panels import NODES, Panels
from uproc.truth.pieces import Pieces, pair_signs, pieces_of_points
from uproc.truth.shapes import as_cuts
from uproc.truth.solver import Moments, Optimum, Parts, Solver, not_exact

# Rules of one batch share their panels, and each sweeps them all.
_CUTS_AT_ONCE = 1024


class LineSolver(Solver):
    """A mixture of laws on the line, of which some may be atoms."""

    searchable = "Intervals and Candidates"

    def __init__(self, parts: Parts, metric: Metric) -> None:
        power = metric.axis_power(1)
        if power is None:
            raise not_exact(
                "on the line the truth is exact for |x − x'| and its square, and for other "
                "metrics and kernels only under Atoms"
            )
        self._parts, self._power = parts, power
        self._atoms = any(part._kind == "atoms" for _, part in parts)

    def risks(self, rules: RuleList[Partition]) -> Floats:
        """Sweep the panels of each cell."""
        batches = self._batches(rules)
        return np.concatenate([sweeps.risks(self._power, p.table, ends) for _, p, ends in batches])

    def conditional_risks(self, rules: RuleList[Partition], points: Floats) -> Floats:
        """A point's own panel is integrated once; the rest of its cell adds a polynomial."""
        x, out = points[:, 0], np.empty((len(rules), len(points)))
        for part, panels, ends in self._batches(rules):
            panel = panels.edges.searchsorted(x) - 1
            behind, ahead = x - panels.left[panel], panels.right[panel] - x
            self._fill(panels, ends, panel, behind, ahead, out[part])
        return out

    def moments(self, rule: Partition, reference: Partition | None) -> Moments:
        """From the moments of the intervals between cuts; by quadrature for h of |x − x'|."""
        if self._power == 1 and reference is None:
            return self._absolute_moments(as_cuts(rule, atoms=self._atoms))
        pieces, signs = self._pieces(rule, reference, 2 * self._power)
        if self._power == 2:
            return pieces.moments(signs)
        # Pieces that disagree are apart, so the projection is linear on each.
        apart, weights = pieces.apart()[..., 0], signs * pieces.mass
        level, slope = (weights * abs(apart)).sum(axis=1), (weights * np.sign(apart)).sum(axis=1)
        mean = pieces.mass @ level
        zeta1 = pieces.mass @ ((level - mean) ** 2 + slope**2 * pieces.cov[:, 0, 0])
        return float(mean), float(zeta1), pieces.mean(signs**2)

    def difference(self, rule: Partition, reference: Partition) -> float:
        """Sum over the pairs of pieces that one rule joins and the other parts."""
        pieces, signs = self._pieces(rule, reference, self._power)
        if self._power == 2:
            return pieces.mean(signs)
        return float(pieces.mass @ ((signs * abs(pieces.apart()[..., 0])) @ pieces.mass))

    def search(self, family: Family, seed: int) -> Optimum:
        """Branch and bound over the cuts."""
        if rule := known_optimum(self._parts, family):
            return self.with_risk(rule, True)
        if type(family) is not Intervals:
            return super().search(family, seed)
        cuts, exact = best_cuts(self._parts, self._power, family.n_cells)
        return self.with_risk(Cuts(cuts), exact)

    def _batches(self, rules: RuleList[Partition]) -> Iterator[tuple[slice, Panels, Ints]]:
        cuts = rules.cuts
        if cuts is None:
            cuts = RuleList([Cuts(as_cuts(rule, atoms=self._atoms)) for rule in rules], True).cuts
            assert cuts is not None
        for part in slices(len(cuts), max(1, _CUTS_AT_ONCE // max(1, cuts.shape[1]))):
            panels = Panels(self._parts, self._power, cuts[part])
            yield part, panels, panels.ends(cuts[part])

    def _fill(
        self, panels: Panels, ends: Ints, panel: Ints, behind: Floats, ahead: Floats, out: Floats
    ) -> None:
        places = np.array([behind, ahead, panels.own_share(self._power, panel, behind)])
        sweeps.fill_conditional_risks(self._power, panels.table, ends, panel, places, out)

    def _absolute_moments(self, cuts: Floats) -> Moments:
        panels = Panels(self._parts, 2, cuts)
        ends = panels.ends(cuts[None])
        mean, square = (float(sweeps.risks(power, panels.table, ends)[0]) for power in (1, 2))
        panel = np.repeat(np.arange(len(panels.width)), len(NODES))
        behind, ahead = (np.outer(panels.width, share).ravel() for share in (NODES, 1 - NODES))
        at_nodes = np.empty((1, len(panel)))
        self._fill(panels, ends, panel, behind, ahead, at_nodes)
        projection = at_nodes[0] - mean
        return mean, float((panels.node_weights().ravel() * projection) @ projection), square

    def _pieces(
        self, rule: Partition, reference: Partition | None, order: int
    ) -> tuple[Pieces, Floats]:
        """The intervals between the cuts of both rules, and the sign of each pair of them."""
        own = as_cuts(rule, atoms=self._atoms)
        other = own if reference is None else as_cuts(reference, atoms=self._atoms)
        panels = Panels(self._parts, order, np.concatenate([own, other]))
        held = np.flatnonzero(panels.mass > 0)
        labels, others = (cuts.searchsorted(panels.edges[held + 1]) for cuts in (own, other))
        starts = np.flatnonzero(np.diff(labels + others, prepend=-1))
        pieces = pieces_of_points(
            np.repeat(panels.left[held], len(NODES))[:, None],
            np.outer(panels.width[held], NODES).reshape(-1, 1),
            panels.node_weights()[held].ravel(),
            starts * len(NODES),
            order=order,
        )
        return pieces, pair_signs(labels[starts], None if reference is None else others[starts])
