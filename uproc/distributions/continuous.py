"""Any continuous distribution of scipy.stats, of the frozen kind or the newer one."""

import copy
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from uproc._checks import Floats, Seed, as_count, as_number
from uproc._migrations import Stored, mend_scipy_pickles, public
from uproc.distributions import mesh
from uproc.distributions.base import Distribution
from uproc.truth.cache import remembered

_DERIVED = "_standard", "_loc", "_scale", "_form"
_NEWER_NAMES = {"support": "support", "cdf": "cdf", "sf": "ccdf", "ppf": "icdf"}
# Laws on the circle, whose `rvs` wraps points back after the shift and the scale. `cdf` does not.
_WRAPPED = ("vonmises_line", "wrapcauchy")
_MANY = "dist must be one distribution, but a parameter of it is an array"
_MOMENTS = {1: "mean", 2: "variance", 4: "fourth moment"}


class _Renamed:
    """One of SciPy's newer distributions, under the names of a frozen one's methods."""

    def __init__(self, dist: Any) -> None:
        self._dist = dist

    def __getattr__(self, name: str) -> Any:
        if name not in _NEWER_NAMES:
            raise AttributeError(name)
        return getattr(self._dist, _NEWER_NAMES[name])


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
            if law.cdf(middle + 1e3 * step, *shapes) > 1.001:
                raise ValueError(
                    f"the cdf of {name} grows beyond 1, as that of a law on the circle does: "
                    "give one turn of it as a law on the line, such as vonmises_line for vonmises"
                )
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

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return np.asarray(self._law.rvs(*self._shapes, size=n, random_state=rng))

    def quantiles(self, u: Floats) -> Floats:
        return np.asarray(self._law.ppf(u, *self._shapes), dtype=np.float64)

    def check_sampler(self, points: Floats) -> None:
        """Kolmogorov's test, at a level that a sound sampler never fails."""
        from scipy.stats import ks_1samp

        if ks_1samp(points, self._law.cdf, self._shapes).pvalue < 1e-9:
            raise ValueError(
                f"the samples of {self._name} do not follow its cdf, from which the truth comes: "
                "mend its rvs or its cdf, or remove _rvs so that SciPy inverts the cdf"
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


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Continuous(Distribution, Stored):
    """A continuous distribution of `scipy.stats`, on the line.

    Parameters
    ----------
    dist : distribution of scipy.stats
        A frozen one, such as ``gamma(2, scale=3)``; or one of the newer kind, such as ``Normal()``,
        a ``Mixture``, or an instance of a class from ``make_distribution``. It must have a finite
        mean.

    Notes
    -----
    The truth comes from integrals of the cdf, so it is as accurate as SciPy's cdf. Kinks, poles and
    gaps are found once for each distribution. An integral that diverges, or that cannot be brought
    to 1e-9, raises ValueError. Samples follow that same cdf: those of ``vonmises_line`` and
    ``wrapcauchy`` are shifted and scaled on the line, and not wrapped as SciPy's are.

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
    _dimension, _kind = 1, "continuous"

    def __init__(self, dist: Any) -> None:
        from scipy import stats

        if _is_newer_kind(dist):
            mend_scipy_pickles()
            dist = copy.deepcopy(dist)  # Its parameters and tolerances can be set later.
            if np.ndim(dist.support()[0]):
                raise ValueError(_MANY)
            standard = _Standard(_Renamed(dist), [], " ".join(str(dist).split()))
            standard.check_moment(1)
            vars(self).update(dist=dist, _standard=standard, _loc=0.0, _scale=1.0, _form=None)
            return
        if isinstance(dist, stats.rv_continuous) and not dist.numargs:
            dist = dist()
        law = getattr(dist, "dist", None)
        if not isinstance(law, stats.rv_continuous):
            raise TypeError(
                "dist must be a frozen continuous distribution, such as scipy.stats.gamma(2), not "
                f"{type(dist).__name__}; a discrete one is Atoms, and a class needs its call, "
                "as in scipy.stats.Normal()"
            )
        names = [*(law.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = {"loc": 0, "scale": 1, **dict(zip(names, dist.args, strict=False)), **dist.kwds}
        if any(np.ndim(value) for value in given.values()):
            raise ValueError(_MANY)
        shapes = [float(given[name]) for name in names[:-2]]
        loc, scale = (as_number(float(given[name]), name) for name in names[-2:])
        if scale <= 0:
            raise ValueError(f"scale must be positive, not {scale}")
        # Only SciPy's own laws are known by name: another class may hold data, as a histogram does.
        built_in = type(law) is type(getattr(stats, law.name, None))
        form: Any = (type(law), law.a, law.b, *shapes) if built_in else None
        name = f"{law.name}({', '.join(f'{shape:g}' for shape in shapes)})"
        standard = remembered((form, "standard form"), lambda: _Standard(law, shapes, name))
        standard.check_moment(1)
        self.__dict__.update(dist=dist, _standard=standard, _loc=loc, _scale=scale, _form=form)
        if not built_in and {"rvs", "_rvs"} & vars(type(law)).keys():
            standard.check_sampler((self.sample(2000, rng=0) - loc) / scale)

    def __getstate__(self) -> dict[str, Any]:
        mend_scipy_pickles()
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def _restored(self, state: dict[str, Any]) -> dict[str, Any]:
        return state | vars(Continuous(state["dist"]))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        n, stream = as_count(n, "n", least=0), np.random.default_rng(rng)
        if not hasattr(self.dist, "rvs"):
            points = self.dist.sample(n, rng=stream)
        elif self.dist.dist.name in _WRAPPED:
            points = self._loc + self._scale * self._standard.draw(n, stream)
        else:
            points = self.dist.rvs(n, stream)
        return np.asarray(points, dtype=np.float64)

    def from_cube(self, U: Floats) -> Floats:
        """The quantiles. See `Distribution`."""
        return self._loc + self._scale * self._standard.quantiles(U)

    @property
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
        if not hasattr(self.dist, "rvs"):
            return f"Continuous({self._standard._name})"
        given = [*map(str, self.dist.args), *(f"{k}={v}" for k, v in self.dist.kwds.items())]
        return f"Continuous({self.dist.dist.name}({', '.join(given)}))"


def _is_newer_kind(dist: object) -> bool:
    """Whether this is a continuous law of SciPy's newer kind, whose base class is not public."""
    kinds = {kind.__name__ for kind in type(dist).__mro__ if kind.__module__.startswith("scipy.")}
    return bool(kinds & {"ContinuousDistribution", "Mixture"})
