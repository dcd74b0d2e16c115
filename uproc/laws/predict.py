"""`predict_law`: from a distribution and a family to the law of the excess risk."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numba.extending import is_jitted

from uproc._checks import Floats, Seed, as_count
from uproc._results import MetricLike
from uproc._threads import one_blas_thread
from uproc.arguments import as_family, as_rules, chart_at, degree_of
from uproc.core.family import Family
from uproc.distributions import Distribution, Numerical, Optimum
from uproc.geometry import CellChart, Chart, KernelChart
from uproc.laws.cell_risk import CellRisk
from uproc.laws.control import Control, centred, fit_control
from uproc.laws.doubts import bend_reasons, coarse_reasons, rival_reasons
from uproc.laws.expansion import Expansion, LocalRisk, NotQuadratic, expand
from uproc.laws.kernel_risk import KernelRisk
from uproc.laws.law import Law, Limit, Term, predicted_law
from uproc.laws.powers import is_quadratic, power_law
from uproc.laws.quadrature import NoLaw, Quadrature
from uproc.laws.terms import Terms, has_jump, quadratic_terms
from uproc.laws.tuples import Tuples
from uproc.pairs.metrics import Metric, as_metric
from uproc.partitions import Partition
from uproc.truth.cache import Record, computed_once

MAX_COORDINATES = 40
# The points of a Numerical that only finds the optimum's basin, and of one that measures α.
_SEARCH_POINTS, _POWER_POINTS = 2**11, 2**14


def predict_law(
    truth: Distribution,
    family: Family,
    *,
    metric: MetricLike | None = None,
    pairs: str | None = None,
    rng: Seed = 0,
) -> Law:
    """Predict how fast the excess risk of the minimiser falls: its rate, constants and quantiles.

    The law comes from the shape of the risk near its optimum, by quadrature. No sample is fitted.
    The result is kept in the folder ``UPROC_CACHE``, so a study's workers do not compute it again.

    Parameters
    ----------
    truth : Distribution
        Any distribution with a density. Wrap it in `Numerical` with more `points` for smaller
        errors, or with fewer for a quicker answer.
    family : Family
        One with a `chart`, and at most 40 coordinates that change the rule: `Intervals`,
        `HalfSpaces`, `Trees`, `Voronoi`, `Centroids` (as k-means), `LinearScores`, `Parametric`,
        or your own.
    metric : str or callable, optional
        The dissimilarity D, for partitions; by default ``"euclidean"``. It must be smooth away from
        the diagonal, and a function must be compiled with ``numba.njit``.
    pairs : "half", optional
        Predict for the minimiser over the half-sample pairs or tuples, and not over all.
    rng : seed or numpy.random.Generator, default 0
        For the quadrature.

    Returns
    -------
    Law
        An estimate of the limit as n grows. Read its `reasons`.

    Raises
    ------
    ValueError
        Where the theory does not hold: for atoms, a family with no chart, an optimum that is flat
        in some direction, or a tail too heavy.

    See Also
    --------
    Results.against : Judge a study against the law.

    Examples
    --------
    Two intervals of the uniform have a mean excess of 1/(12 n):

    >>> import uproc
    >>> from uproc.distributions import Uniform
    >>> from uproc.families import Intervals
    >>> law = uproc.predict_law(Uniform(), Intervals(2))
    >>> law.exponent, round(1 / law.constant, 1), law.reasons
    (-1.0, 12.0, ())
    """
    if not isinstance(truth, Distribution):
        raise TypeError(f"truth must be a Distribution, not {type(truth).__name__}")
    if pairs is not None and not (isinstance(pairs, str) and pairs == "half"):
        raise ValueError(f"pairs must be None, for all pairs, or 'half', not {pairs!r}")
    seed = rng if type(rng) is int else int(np.random.default_rng(rng).integers(2**63))
    family, seed = as_family(family), as_count(seed, "rng", least=0)
    with one_blas_thread():
        return _Prediction(truth, family, metric, pairs == "half", seed).law()


def projection_jumps(truth: Distribution, family: Family, metric: MetricLike | None) -> bool:
    """Whether the test finds that the projection jumps as the best rule moves.

    It is False too where the test does not apply: with atoms, no chart, or no quadratic optimum.
    """
    try:
        with one_blas_thread():
            return _Prediction(truth, family, metric, half=False, seed=0).projection_jumps()
    except NoLaw:
        return False


@dataclass
class _Prediction:
    """One call of `predict_law`."""

    truth: Distribution
    family: Family
    given_metric: MetricLike | None
    half: bool
    seed: int

    def law(self) -> Law:
        """The law, from the machine's cache if it is there."""
        self._refuse_early()
        record = computed_once(f"law {self._digest()}", self._record)
        limit = Limit(record["spreads"], record["offsets"], record["exponent"], record["power"])
        arrays = (record[name] for name in Control._fields[:-1])
        control = Control(*arrays, self._cells(record["origin"]))  # type: ignore[call-arg]
        terms = [Term(*row) for row in record["terms"]]
        return predicted_law(terms, limit, control, record["hidden"], record["reasons"])

    def projection_jumps(self) -> bool:
        """The test for a jump, without the rest of the law."""
        self._refuse_early()
        risk = self._local_risk(self.best.rule)
        found = expand(risk, self.best.exact, lambda stage: None)
        crossings = risk.crossings(found.minima())
        return crossings is not None and crossings.order == 1 and has_jump(found, crossings)

    @cached_property
    def quadrature(self) -> Quadrature:
        """The points of the distribution."""
        given = self.truth
        return Quadrature(given.distribution if isinstance(given, Numerical) else given, self.seed)

    @cached_property
    def metric(self) -> Metric:
        """The metric of the rules."""
        return as_metric(self.family._metric(self.given_metric))

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for the truth's methods."""
        return {} if self.given_metric is None else {"metric": self.given_metric}

    def numerical(self, points: int) -> Numerical:
        """The truth where there are no formulas: the user's Numerical, or one of these points."""
        given = self.truth
        return given if isinstance(given, Numerical) else Numerical(given, points=points)

    @property
    def largest(self) -> int:
        """The size of the finest scrambles, which follows the points of a `Numerical`."""
        return max(self.truth.points // 4, 2**10) if isinstance(self.truth, Numerical) else 2**14

    @cached_property
    def best(self) -> Optimum:
        """The optimum, by the distribution's formulas where it has them."""
        try:
            return self.quadrature.distribution.optimum(self.family, **self.options)
        except NotImplementedError:
            return self.numerical(_SEARCH_POINTS).optimum(self.family, **self.options)

    @cached_property
    def chart(self) -> Chart:
        """The family's chart at the optimum."""
        return self._chart_at(self.best.rule)

    def _refuse_early(self) -> None:
        if type(self.family).chart is Family.chart or getattr(self.family, "grid", None):
            raise NoLaw(
                f"{self.family!r} has no chart, so it has no law. In a finite list the excess "
                "falls exponentially, and AllPartitions has no coordinates. A family of your own "
                "whose rules vary continuously needs the method chart"
            )
        if callable(self.metric.spec) and not is_jitted(self.metric.spec):
            raise NoLaw("a metric in plain Python would be called 10⁹ times: use numba.njit")
        points = next(self.quadrature.stream(2**13, "atoms")).points
        if len(np.unique(points, axis=0)) < len(points) - 2 or len(points) < 2**11:
            raise NoLaw(
                "the distribution has atoms, and a law needs a density. Under atoms alone the "
                "excess falls exponentially: simulate it with a Study"
            )

    def _chart_at(self, rule: Any) -> Chart:
        chart = chart_at(self.family, rule)
        if chart is None:
            raise NoLaw(f"{self.family!r} has no chart at its best rule {rule!r}, so it has no law")
        if not isinstance(chart, CellChart | KernelChart):
            raise TypeError(
                f"{type(self.family).__name__}.chart must return a CellChart or a KernelChart of "
                f"uproc.geometry, not {type(chart).__name__}"
            )
        return chart

    def _local_risk(self, rule: Any) -> LocalRisk:
        chart: Any = self._chart_at(rule)
        kind = CellRisk if isinstance(chart, CellChart) else KernelRisk
        risk = kind(chart, self.metric, self.quadrature, self.largest, self.half)
        if not risk.dimension:
            raise NoLaw(f"no coordinate changes the best rule {rule!r}, so it has no law")
        if risk.dimension > MAX_COORDINATES:
            raise NoLaw(
                f"{self.family!r} has {risk.dimension} free coordinates here, above the limit of "
                f"{MAX_COORDINATES}"
            )
        return risk

    def _cells(self, origin: Floats) -> Partition | None:
        cells: Partition | None = as_rules(self.chart.rule(origin)).rules[0].partition
        if cells is not None:  # A user's labels are numbered as they are first met, so fix that.
            cells.label_points(next(self.quadrature.stream(2**13, "labels")).points)
        return cells

    def _digest(self) -> str:
        """Of what the law depends on. Users' code is known by its values near the optimum."""
        tuples = Tuples(self.quadrature, 2**9, degree_of(self.family), self.metric)
        settings = type(self.family).__name__, self.half, self.largest, self.best.exact
        digest = hashlib.sha256(repr((*settings, self.seed, self.chart.dimension)).encode())
        digest.update(tuples.sample.points.tobytes() + tuples.weights.tobytes())
        direction = self.quadrature.generator("digest").standard_normal(self.chart.dimension)
        with np.errstate(all="ignore"):
            for step in 0, 1e-12, 1e-6, 1e-2:
                try:
                    digest.update(tuples.values(self.chart.rule(step * direction)).tobytes())
                except ValueError:  # The step may be far too long for a user's units.
                    break
        return digest.hexdigest()

    def _record(self) -> Record:
        from uproc.report.progress import progress_bar

        with progress_bar() as bar:
            task = bar.add_task("Predicting the law", total=None, detail="")
            return self._compute(lambda stage: bar.update(task, detail=stage))

    def _compute(self, advance: Callable[[str], None]) -> Record:
        risk = self._local_risk(self.best.rule)
        found, terms = self._terms(risk, advance)
        advance("the control")
        moments, cells = found.moments, self._cells(risk.origin)
        rows = self.quadrature.generator("control").permutation(len(moments.psi))[: 2**14]
        psi = moments.psi[rows] @ found.axes()[0]
        control = fit_control(moments.points[rows], moments.masses[rows], psi, cells)
        control = centred(control, islice(self.quadrature.stream(2**14, "centre"), 256))
        advance("other optima")
        reasons = rival_reasons(
            self.family, risk, terms, self._local_risk, self.quadrature, self.half
        )
        return {
            **terms.limit._asdict(),
            **{name: getattr(control, name) for name in Control._fields[:-1]},
            "terms": terms.rows,
            "hidden": terms.hidden,
            "origin": risk.origin,
            "reasons": [*reasons, *risk.reasons, *coarse_reasons(terms)],
        }

    def _terms(self, risk: LocalRisk, advance: Callable[[str], None]) -> tuple[Expansion, Terms]:
        distribution, exact = self.quadrature.distribution, self.best.exact
        single = risk.dimension == 1 and not self.half
        if not (single and exact) or is_quadratic(distribution, risk, self.options):
            try:
                found = expand(risk, exact, advance)
            except NotQuadratic:
                if not single:
                    raise
            else:
                advance("the jumps")
                crossings = risk.crossings(found.minima())
                # Where each independent tuple jumps, the jumps hold the gradient's noise too.
                smooth = crossings is None or not (self.half or risk.degree == 1)
                rng = self.quadrature.generator("offsets")
                terms = quadratic_terms(found, crossings, smooth, rng)
                risk.reasons += bend_reasons(risk, found, terms)
                return found, terms
        truth = distribution if exact else self.numerical(_POWER_POINTS)
        terms = power_law(truth, risk, exact, self.options)
        # H has no limit, so the control and the test for a jump take that of a smoothed risk.
        risk.width = risk.scale / 8
        moments = risk.moments(risk.width, risk.sizes[len(risk.sizes) // 2])
        found = Expansion(moments, moments.hessian, moments.covariance)
        if has_jump(found, risk.crossings(found.minima())):
            raise NoLaw("the risk is not quadratic at its optimum, and it jumps: no law is known")
        if not exact:
            risk.reasons += ("the risk is not quadratic, and a quadrature gives α only roughly",)
        return found, terms
