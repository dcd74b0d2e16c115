"""A user's numba-compiled kernel of single rows, called from compiled loops."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba import types
from numba.core.errors import TypingError

from uproc._checks import Floats, Ints
from uproc._compile import uncached_jit
from uproc._threads import map_threads
from uproc.kernels.function import ASYMMETRY, FunctionKernel
from uproc.pairs.chosen import Tuples
from uproc.pairs.metrics import call_on_pairs
from uproc.pairs.sample import Sample, slices

# For each function, why it is no kernel of single rows; None if it is one.
_OBJECTIONS: WeakKeyDictionary[Any, str | None] = WeakKeyDictionary()


def compiled_kernel(
    function: Any, degree: int, limits: tuple[float, float] | None, sample: Sample, name: str
) -> FunctionKernel:
    """The function on this sample. Its compiled types say whether it takes rows or arrays."""
    if function not in _OBJECTIONS:
        _OBJECTIONS[function] = _objection(function, degree)
    if _OBJECTIONS[function] is None:
        _check_indices(function, degree, sample, name)
        return CompiledKernel(function, degree, limits, sample, name)

    def on_arrays(*arrays: Floats) -> Any:
        try:
            return function(*arrays)
        except TypingError:
            raise TypeError(
                f"{name} is compiled, so it must take single rows of shape (d,) and give one "
                f"number, but {_OBJECTIONS[function]}"
            ) from None

    return FunctionKernel(on_arrays, degree, limits, sample, name)


def _objection(function: Any, degree: int) -> str | None:
    try:
        rows = (types.float64[::1],) * degree
        signature = types.Dispatcher(function).get_call_type(function.typingctx, rows, {})
    except TypingError as error:
        return f"numba cannot compile it for those: {error}"
    if signature is None:
        return "its declared signature does not allow that"
    gives = signature.return_type
    return None if isinstance(gives, types.Number | types.Boolean) else f"it gives {gives}"


def _check_indices(function: Any, degree: int, sample: Sample, name: str) -> None:
    """Compiled code would read past the end of a row in silence, so try one tuple in Python."""
    try:
        with np.errstate(all="ignore"):
            function.py_func(*sample.points[:degree].copy())
    except IndexError as error:
        raise ValueError(
            f"{name} reads beyond a row of X, which has {sample.points.shape[1]} columns: {error}"
        ) from None
    except Exception:  # Python cannot run all that numba can, and the real call will tell.
        return


class CompiledKernel(FunctionKernel):
    """Pairs are summed, and checked, in one loop; other tuples come in batches."""

    most_evaluations = 10**11

    def totals(self) -> Floats:
        if self.degree != 2:
            return super().totals()
        return np.array([self._pair_sums(whole=False).sum()])

    def row_sums(self) -> Floats:
        return super().row_sums() if self.degree != 2 else self._pair_sums(whole=True)[None]

    def _pair_sums(self, *, whole: bool) -> Floats:
        self.check_complete()
        out, points = np.empty(self.n), self.sample.points

        def strip(part: slice) -> None:
            done = part.start
            while done < part.stop:
                done = _sum_rows(self.function, points, done, part.stop, whole, *self.limits, out)
                if done < part.stop:  # A suspect row: the checks in Python decide, and explain.
                    others = np.delete(np.arange(self.n), done if whole else slice(done + 1))
                    out[done] = self.checked((np.full(len(others), done), others)).sum()
                    done += 1

        map_threads(strip, slices(self.n, 64), parallel=self.n > 700)
        return out

    def _evaluate(self, tuples: Tuples) -> Floats:
        call: Callable[..., Floats] = _CALLS[self.degree]
        return call(self.function, self.sample.points, *map(np.ascontiguousarray, tuples))


@uncached_jit
def _sum_rows(
    function: Callable[..., float],
    points: Floats,
    start: int,
    stop: int,
    whole: bool,
    low: float,
    high: float,
    out: Floats,
) -> int:
    """Sum h(i, j) over j > i, or over all j ≠ i. Stop at a row that may break a rule."""
    for i in range(start, stop):
        own, total, sound = points[i], 0.0, True
        for first, last in ((0, i if whole else 0), (i + 1, len(points))):
            for j in range(np.uintp(first), np.uintp(last)):
                forth, back = 1.0 * function(own, points[j]), 1.0 * function(points[j], own)
                symmetric = abs(forth - back) <= ASYMMETRY * abs(forth) + 1e-14
                sound &= symmetric & (low <= forth) & (forth <= high)
                total += forth
        if not sound:
            return i
        out[i] = total
    return stop


@uncached_jit
def _call_on_rows(function: Callable[..., float], points: Floats, i: Ints) -> Floats:
    out = np.empty(len(i))
    for at in range(len(out)):
        out[at] = function(points[i[at]])
    return out


@uncached_jit
def _call_on_triples(
    function: Callable[..., float], points: Floats, i: Ints, j: Ints, k: Ints
) -> Floats:
    out = np.empty(len(i))
    for at in range(len(out)):
        out[at] = function(points[i[at]], points[j[at]], points[k[at]])
    return out


@uncached_jit
def _call_on_quadruples(
    function: Callable[..., float], points: Floats, i: Ints, j: Ints, k: Ints, m: Ints
) -> Floats:
    out = np.empty(len(i))
    for at in range(len(out)):
        out[at] = function(points[i[at]], points[j[at]], points[k[at]], points[m[at]])
    return out


_CALLS: dict[int, Callable[..., Floats]] = {
    1: _call_on_rows,
    2: call_on_pairs,
    3: _call_on_triples,
    4: _call_on_quadruples,
}
