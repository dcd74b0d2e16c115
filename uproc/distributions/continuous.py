"""Any continuous distribution of scipy.stats."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uproc._checks import Floats, Seed, as_count, as_number
from uproc.distributions import mesh
from uproc.distributions.base import Distribution
from uproc.distributions.cache import Cache

_STANDARD_FORMS = Cache(64)
_MOMENTS = {1: "mean", 2: "variance", 4: "fourth moment"}


class _Standard:
    """A distribution at loc = 0 and scale = 1, so that no digits are lost to a shift."""

    def __init__(self, law: Any, shapes: list[Any], name: str) -> None:
        self._law, self._shapes, self._name = law, shapes, name
        self._knots: dict[int, Floats] = {}
        self.low, self.high = map(float, law.support(*shapes))
        if not self.low < self.high:
            raise ValueError(f"the parameters of {name} are not valid")
        with np.errstate(all="ignore"):
            first, self._median, third = law.ppf([0.25, 0.5, 0.75], *shapes)
            middle, step = self._median, third - first
            if not 0 < step < math.inf:
                raise ValueError(f"the quartiles of {name} are {first} and {third}: use Atoms")
            self._tails = (
                mesh.follow_tail(lambda d: law.cdf(middle - d, *shapes), step, middle - self.low),
                mesh.follow_tail(lambda d: law.sf(middle + d, *shapes), step, self.high - middle),
            )
        if any(tail.end is None and not len(tail.masses) for tail in self._tails):
            raise ValueError(f"the cdf of {name} is not a probability next to its median")
        self._log_step = math.log2(step)

    def check_moment(self, order: int) -> None:
        if any(tail.is_infinite(order) for tail in self._tails):
            needs = "risk" if order == 1 else "answer"
            raise ValueError(
                f"{self._name} has no finite {_MOMENTS[order]}, so the {needs} is infinite: "
                "use a lighter tail, or truncate it"
            )

    def masses(self, left: Floats, right: Floats) -> Floats:
        with np.errstate(all="ignore"):
            cdf, sf = (lambda x, f=f: f(x, *self._shapes) for f in (self._law.cdf, self._law.sf))
            values = mesh.masses_from_tails(cdf, sf, self._median, left, right)
        if np.isnan(values).any():
            raise ValueError(
                f"the cdf of {self._name} is NaN in places, so it cannot be integrated"
            )
        return values

    @np.errstate(all="ignore")
    def knots(self, order: int) -> Floats:
        if order in self._knots:
            return self._knots[order]
        self.check_moment(order)
        sizes = {
            k: max(k * (self._log_step - 2), *(tail.log_size(k) for tail in self._tails))
            for k in (1, order)
        }
        below, above = (mesh.span_of_tail(tail, order, sizes[order]) for tail in self._tails)
        if below is None or above is None:
            raise ValueError(
                f"the tail of {self._name} cannot be followed far enough in floating point to give "
                f"its {_MOMENTS[order]} to 1e-9: use a lighter tail, or estimate_risk"
            )
        rough = np.unique(self._median + np.concatenate([-below, [0], above]))
        knots = mesh.refine(self.masses, rough, self._median, sizes)
        if knots is None:
            raise ValueError(
                f"the cdf of {self._name} is too rough to integrate to 1e-9: use estimate_risk"
            )
        return self._knots.setdefault(order, knots)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Continuous(Distribution):
    """A continuous distribution of `scipy.stats`, on the line.

    Parameters
    ----------
    dist : frozen distribution
        Such as ``scipy.stats.gamma(2, scale=3)``. It must have a finite mean.

    Notes
    -----
    The truth comes from integrals of the cdf, so it is as accurate as SciPy's cdf. Kinks, poles and
    gaps are found once for each distribution. An integral that diverges, or that cannot be brought
    to 1e-9, raises ValueError.

    Examples
    --------
    >>> from scipy import stats
    >>> from uproc.distributions import Continuous
    >>> from uproc.partitions import Cuts
    >>> round(Continuous(stats.expon()).risk(Cuts([1])), 9)  # 1 − 2/e
    0.264241118
    """

    dist: Any
    _standard: _Standard
    _loc: float
    _scale: float
    _dimension = 1

    def __init__(self, dist: Any) -> None:
        from scipy import stats

        if isinstance(dist, stats.rv_continuous) and not dist.numargs:
            dist = dist()
        law = getattr(dist, "dist", None)
        if not isinstance(law, stats.rv_continuous):
            raise TypeError(
                "dist must be a frozen continuous distribution, such as scipy.stats.gamma(2), not "
                f"{type(dist).__name__}; a discrete one is Atoms"
            )
        names = [*(law.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = {"loc": 0, "scale": 1, **dict(zip(names, dist.args, strict=False)), **dist.kwds}
        if any(np.ndim(value) for value in given.values()):
            raise ValueError("dist must be one distribution, but a parameter of it is an array")
        shapes = [float(given[name]) for name in names[:-2]]
        loc, scale = (as_number(float(given[name]), name) for name in names[-2:])
        if scale <= 0:
            raise ValueError(f"scale must be positive, not {scale}")
        # Only SciPy's own laws are known by name: another class may hold data, as a histogram does.
        built_in = type(law) is type(getattr(stats, law.name, None))
        form: Any = (type(law), law.a, law.b, *shapes) if built_in else None
        name = f"{law.name}({', '.join(f'{shape:g}' for shape in shapes)})"
        standard = _STANDARD_FORMS.recall((form,), lambda: _Standard(law, shapes, name))
        standard.check_moment(1)
        self.__dict__.update(dist=dist, _standard=standard, _loc=loc, _scale=scale, _form=form)

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        points = self.dist.rvs(as_count(n, "n", least=0), np.random.default_rng(rng))
        return np.asarray(points, dtype=np.float64)

    @cached_property
    def _key(self) -> Hashable:
        return type(self), self.__dict__["_form"] or self._standard, self._loc, self._scale

    def _check_moment(self, order: int) -> None:
        self._standard.check_moment(order)

    def _corners(self) -> tuple[Floats, Floats]:
        ends = self._loc + self._scale * np.array([[self._standard.low], [self._standard.high]])
        return ends[:1], ends[1:]

    def _knots(self, order: int) -> Floats:
        knots = self._loc + self._scale * self._standard.knots(order)
        if np.spacing(abs(self._loc)) > 1e-4 * self._scale * 2**self._standard._log_step:
            raise ValueError(f"{self!r} is too narrow for floating point there: move it nearer 0")
        # Rounding must leave no mass outside: next to a pole, one step holds much.
        margins = 4 * np.spacing(abs(knots[[0, -1]]) + abs(self._loc) + self._scale)
        return np.unique(np.append(knots, knots[[0, -1]] + margins * [-1, 1]))

    def _masses(self, edges: Floats) -> Floats:
        z = (edges - self._loc) / self._scale
        return self._standard.masses(z[:-1], z[1:])

    def __repr__(self) -> str:
        given = [*map(str, self.dist.args), *(f"{k}={v}" for k, v in self.dist.kwds.items())]
        return f"Continuous({self.dist.dist.name}({', '.join(given)}))"
