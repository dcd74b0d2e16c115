"""The bounds that are formulas. The manual proves those that are not the paper's."""

import math
from functools import cached_property

import numpy as np

from uproc._checks import Floats
from uproc.arguments import require_partitions
from uproc.bounds.held_out import problem_on_rows
from uproc.bounds.method import USE_CERTIFY, Method, Terms, count_cells, family_name, largest_sum
from uproc.core.problem import Problem
from uproc.pairs.chosen import Tuples, half_sample
from uproc.rademacher import DEFAULT_DRAWS, complexity_of, draw_signs


def _complexity(method: Method, over: str) -> float:
    """Ā or R̄, of the kernels less the low end of their range."""
    order = method.shuffled_rows()
    problem = method.problem if order is None else problem_on_rows(method.problem, order)
    signs = draw_signs(method.m, method.draws or DEFAULT_DRAWS, method.rng)
    complexity = complexity_of(problem, over, signs, method.rng)
    method.complexity_stderr = complexity.stderr
    if not complexity.exact:
        method.reasons.append(
            f"the complexity comes from a local search, and may be too small: {USE_CERTIFY}"
        )
    # The shift leaves E R as it is, and lets one sign move R by no more than 2B/m.
    shift = method.range.low * float(signs.mean()) if method.range.low else 0.0
    return complexity.value - shift


class Paper(Method):
    """Theorem 1 and Proposition 1 of Clémençon (2011), and its penalty applied to D/B."""

    name = "paper"

    @classmethod
    def check(cls, problem: Problem, delta: float, draws: int | None) -> None:
        """Also refuse kernels."""
        require_partitions(
            problem.family,
            f"'paper' sums over the cells of partitions, and {family_name(problem.family)} holds "
            "kernels: use 'rademacher', or the tighter 'betting' for a list",
        )
        super().check(problem, delta, draws)

    @cached_property
    def complexity(self) -> float:
        """Ā, the Rademacher complexity over cells."""
        self.reasons.append("the paper's formula needs E A, for which a mean over signs stands in")
        return _complexity(self, "cells")

    def margin(self) -> float:
        """Proposition 1, summed over cells."""
        return sum(self.excess().values()) / 2

    def excess(self) -> Terms:
        """Theorem 1."""
        K, root = count_cells(self.problem), math.sqrt(2 * math.log(1 / self.delta) / self.n)
        return {"complexity": 4 * K * self.complexity, "deviation": 2 * K * self.range.span * root}

    def penalty(self) -> float:
        """The paper's penalty, which has no δ."""
        K = count_cells(self.problem)
        rate = math.log(K) / self.n
        return 3 * K * self.complexity + self.range.span * (27 * K * rate + math.sqrt(2 * rate))


class Rademacher(Method):
    """Symmetrisation on the half-sample pairs, and one use of McDiarmid's inequality."""

    name = "rademacher"

    @cached_property
    def complexity(self) -> float:
        """R̄, the Rademacher complexity over rules."""
        return _complexity(self, "partitions")

    def margin(self) -> float:
        """2R̄ + √(V₁ log(1/δ) / 2)."""
        return 2 * self.complexity + self._deviation(sides=1)

    def excess(self) -> Terms:
        """2R̄ + √(V₂ log(1/δ) / 2)."""
        return {"complexity": 2 * self.complexity, "deviation": self._deviation(sides=2)}

    def _deviation(self, *, sides: int) -> float:
        """McDiarmid's term for the supremum and its Rademacher estimate taken together."""
        n, m, k = self.n, self.m, self.degree
        per_point = k * sides / n
        variance = m * (k * per_point + 2 / m) ** 2 + (n - k * m) * per_point**2
        variance += 16 / (m * (self.draws or DEFAULT_DRAWS))  # The signs are random too.
        return self.range.span * math.sqrt(variance * math.log(1 / self.delta) / 2)


class Bernstein(Method):
    """Bernstein's inequality for U-statistics, with Maurer and Pontil's bound on a deviation."""

    name = "bernstein"
    needs_list = True
    least_tuples = 2  # For their standard deviation.

    def margin(self) -> float:
        """The bound for h_P̂, whose range is B."""
        scale, range_term = self._constants()
        return scale * float(self._chosen_values.std(ddof=1)) + range_term

    def excess(self) -> Terms:
        """The bound for h_P̂ − h_P, whose range is 2B, at the P where it is largest."""
        values = self.kernels.values(self._tuples)
        deviations = np.concatenate([(self._chosen_values - h).std(1, ddof=1) for h in values])
        means, (scale, range_term) = self.kernels.means(), self._constants()
        terms = largest_sum({"scatter gap": means.min() - means, "variance": scale * deviations})
        return terms | {"range": 2 * range_term}

    @cached_property
    def _tuples(self) -> Tuples:
        tuples, order = half_sample(self.n, self.degree), self.shuffled_rows()
        return tuples if order is None else tuple(order[rows] for rows in tuples)

    @cached_property
    def _chosen_values(self) -> Floats:
        chosen = self.fit.rule.on(self.problem.sample)
        return np.ravel(next(chosen.values(self._tuples)))

    def _constants(self) -> tuple[float, float]:
        """What multiplies a standard deviation, and the term for a range of length B."""
        m, level = self.m, math.log(2 * len(self.kernels) / self.delta)
        range_term = self.range.span * level * (2 / math.sqrt(m * (m - 1)) + 1 / (3 * m))
        return math.sqrt(2 * level / m), range_term
