"""The causes for doubt that a law holds at a size which can be run."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.arguments import problem_on
from uproc.core.family import Family
from uproc.laws.expansion import Expansion, LocalRisk, extrapolated, significant_step
from uproc.laws.quadrature import NoLaw, Quadrature, jackknife
from uproc.laws.terms import Terms
from uproc.laws.tuples import Tuples

#: A law is doubted if it is unlikely to hold at this sample size.
TYPICAL_SIZE = 4_096
_MOST_DESCENTS = 3


def coarse_reasons(terms: Terms) -> list[str]:
    """The errors that are too large for a prediction."""
    reasons, advice = [], "pass Numerical(truth, points=...) with more points"
    for row in terms.rows:
        if row.stderr > (0.05 if row.source == "smooth" else 0.25) * row.constant:
            reasons.append(
                f"the quadrature is too coarse for the constant of the {row.source} term, whose "
                f"error is {row.stderr / row.constant:.0%}: {advice}"
            )
    if (terms.hidden or 0) * TYPICAL_SIZE ** (-2 / 3) > 0.15 * terms.mean(TYPICAL_SIZE):
        reasons.append(f"the quadrature is too coarse to rule out a jump that matters: {advice}")
    return reasons


def bend_reasons(risk: LocalRisk, found: Expansion, terms: Terms) -> tuple[str, ...]:
    """Check that the risk is still quadratic as far out as fits of the typical size land.

    Along the axis that adds the most excess, compare H with the change of the gradient over two
    standard deviations. Their relative difference is about that axis's error in the mean excess.
    """
    limit = terms.limit
    squares = limit.spreads**2 / TYPICAL_SIZE
    squares += (limit.offsets**2).mean(axis=0) * TYPICAL_SIZE**limit.exponent
    step = 2 * np.sqrt(squares.max()) * found.axes()[0][:, squares.argmax()]
    if np.linalg.norm(step) < risk.width:  # The check of the smoothing has looked this far.
        return ()
    slopes = []
    for side in step, -step:
        (moved := copy.copy(risk)).move(side)
        slopes.append(extrapolated(moved, risk.sizes[len(risk.sizes) // 2]).moments.gradient @ step)
    ratio, error = jackknife(float, (slopes[0] - slopes[1]) / (8 * squares.max()))
    if (abs(ratio - 1) - 2 * error) * squares.max() / squares.sum() < 0.15:
        return ()
    return (
        f"the risk is not quadratic as far out as fits to {TYPICAL_SIZE:,} points land, where its "
        f"slope is {ratio:.2g} times the parabola's, so the law needs larger samples than that",
    )


class _Comparison:
    """Rules against the optimum, by their kernels on fixed tuples: a cell's label plays no part."""

    def __init__(self, risk: LocalRisk, quadrature: Quadrature, half: bool) -> None:
        self._tuples = Tuples(quadrature, 2**12, risk.degree, risk.metric)
        self._degree, self._half = risk.degree, half
        self._best = self._values(risk.rule(np.zeros(risk.dimension)))

    def distance(self, rule: Any) -> float:
        """The mean squared difference of the two kernels."""
        return self._tuples.mean((self._values(rule) - self._best) ** 2)

    def gap(self, rule: Any) -> tuple[float, float, float]:
        """The excess risk; its error; and its deviation on a sample of the typical size."""
        change = self._values(rule) - self._best
        gaps = (change * self._tuples.weights).sum(axis=(1, 2))
        change -= gaps.mean()
        # Two tuples that share one point have the covariance ζ₁.
        shared = change[:, ::-1] * self._tuples.partner_weights[:, ::-1] * self._degree
        variance = self._degree * self._tuples.mean(change * (change if self._half else shared))
        return (
            gaps.mean(),
            gaps.std(ddof=1) / len(gaps) ** 0.5,
            (abs(variance) / TYPICAL_SIZE) ** 0.5,
        )

    def _values(self, rule: Any) -> Floats:
        return self._tuples.values(rule)


def rival_reasons(
    family: Family,
    risk: LocalRisk,
    terms: Terms,
    local_risk: Callable[[Any], LocalRisk],
    quadrature: Quadrature,
    half: bool,
) -> list[str]:
    """Search a few noisy risks, and descend from each result outside the optimum's basin."""
    rng, against = quadrature.generator("rivals"), _Comparison(risk, quadrature, half)

    def remoteness(rule: Any) -> float:
        """The rule's distance, over the largest of rules in the basin with the same excess."""
        gap, error, deviation = against.gap(rule)
        if not deviation:
            return 0.0
        # No nearer than a typical fit, since the descent is no more precise.
        basin = terms.basin(max(gap + 2 * error, terms.mean(TYPICAL_SIZE)))
        usual = max(against.distance(risk.rule(t)) for t in basin)
        return float(against.distance(rule) / usual) if usual else 0.0

    objectives = (risk.coarse_objective(rng) for _ in range(risk.searches))
    rules = [problem_on(family, each.sample).search(each, rng)[0] for each in objectives]
    ratios = np.array([remoteness(rule) for rule in rules])
    for index in np.argsort(-ratios)[:_MOST_DESCENTS]:
        if ratios[index] < 1.5:
            break
        rule = _descend(rules[index], local_risk)
        gap, error, deviation = against.gap(rule)
        if gap < -5 * error:
            return [f"a rule with less risk was found, {rule!r}, so the law is of a local optimum"]
        if gap < 3 * deviation + error and remoteness(rule) > 2:
            return [
                f"another optimum ties or nearly ties with the best, at an excess of {gap:.2g} ± "
                f"{error:.1g}. Fits to a few thousand points land on either, and the law "
                "describes only those near the best"
            ]
    return []


def _descend(rule: Any, local_risk: Callable[[Any], LocalRisk]) -> Any:
    """The nearest local optimum, roughly; the rule itself where it has no law of its own."""
    try:
        risk = local_risk(rule)
    except NoLaw:
        return rule
    for _ in range(8):
        step = significant_step(extrapolated(risk, risk.sizes[0]), risk.width)
        if step is None:
            break
        risk.move(step)
    return risk.rule(np.zeros(risk.dimension))
