"""How often the default intervals cover, on hard cases and on ordinary ones."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from common import QUICK
from scipy.special import erf, ndtr

import uproc
from uproc.families import Candidates
from uproc.partitions import Cuts
from uproc.ranking import Score

EXPECTED_WARNINGS = "most of the variance|these partitions have different"
PRODUCT = uproc.Kernel(lambda a, b: a * b)
VARIANCE = uproc.Kernel(lambda a, b: (a - b) ** 2 / 2)
GINI = uproc.Kernel(lambda a, b: abs(a - b))
ZERO = uproc.Kernel(lambda a, b: np.zeros(len(a)))


@uproc.Kernel
def mmd(a, b):
    """The squared maximum mean discrepancy between the two columns."""

    def gaussian(i, j):
        return np.exp(-((a[:, i] - b[:, j]) ** 2) / 2)

    return gaussian(0, 0) + gaussian(1, 1) - gaussian(0, 1) - gaussian(1, 0)


@dataclass(frozen=True)
class Case:
    """A way to draw samples, and one or two rules with their true risks."""

    draw: Callable
    rules: list
    risks: list

    @property
    def truth(self):
        """The risk of a lone rule, or that of the first less that of the second."""
        return self.risks[0] - sum(self.risks[1:])


def normal(mean, shape):
    return lambda rng: rng.normal(mean, 1, shape)


def lognormal(n):
    return lambda rng: rng.lognormal(size=n)


def uniform(n):
    return lambda rng: rng.random(n)


def coin(chance, n):
    return lambda rng: 1.0 * (rng.random(n) < chance)


def one(draw, rule, risk):
    return Case(draw, [rule], [risk])


def two_classes(distance, n):
    def draw(rng):
        y = rng.integers(2, size=n)
        return np.column_stack([rng.normal(distance * y), y])

    return one(draw, Score([1]), ndtr(-distance / 2**0.5) / 2)


def shifted_columns(shift):
    return one(normal([0, shift], (100, 2)), mmd, 2 * (1 - np.exp(-(shift**2) / 6)) / 3**0.5)


def cuts(*places):
    risks = [(place**3 + (1 - place) ** 3) / 3 for place in places]
    return Case(uniform(200), [Cuts([place]) for place in places], risks)


HARD = {
    **{f"product, mean {mu}": one(normal(mu, 200), PRODUCT, mu**2) for mu in (0, 0.1, 0.2)},
    "variance of a coin": one(coin(0.5, 200), VARIANCE, 1 / 4),
    **{f"MMD, shift {shift}": shifted_columns(shift) for shift in (0, 0.2, 0.4)},
    "cuts at 0.305 and 0.3": cuts(0.305, 0.3),
    "ranking, classes 4 apart": two_classes(4, 50),
    "one cell, a rare point": one(coin(0.01, 200), Cuts([]), 2 * 0.01 * 0.99),
}
ORDINARY = {
    "cut at 0.5": cuts(0.5),
    "cuts at 0.3 and 0.5": cuts(0.3, 0.5),
    "variance of a normal": one(normal(0, 200), VARIANCE, 1),
    "Gini's mean difference": one(normal(0, 200), GINI, 2 / np.pi**0.5),
    "ranking, classes 1 apart": two_classes(1, 200),
}
HEAVY = {
    "one cell, lognormal": one(lognormal(200), Cuts([]), 2 * np.e**0.5 * erf(0.5)),
    "variance, lognormal": one(lognormal(200), VARIANCE, np.e * (np.e - 1)),
}


def interval(X, case):
    """The default interval, beside the value ± 1.96 standard errors."""
    found = uproc.risk_interval(X, case.rules[0], reference=[*case.rules, None][1])
    first, *second = uproc.hoeffding_decomposition(X, case.rules).projection
    n, projection = len(X), first - sum(second)
    normal = 1.96 * 2 * np.sqrt((n - 1) / n) / (n - 2) * np.linalg.norm(projection)
    return {
        "normal": abs(found.value - case.truth) <= normal,
        "interval": found.low <= case.truth <= found.high,
        "length": found.high - found.low,
        "normal length": 2 * normal,
    }


def gap_covers(X, case, rng):
    """A lone rule is compared with one whose risk is 0, so that the gap is its risk."""
    nothing = np.arange(len(X)) if isinstance(case.rules[0], Cuts) else ZERO
    second = uproc.compare(X, dict(enumerate([*case.rules, nothing][:2])), rng=rng).table.iloc[1]
    gap = case.truth if second["name"] == 0 else -case.truth
    return second.gap_low <= gap <= second.gap_high


def family(rules):
    return Candidates(rules) if isinstance(rules[0], Cuts) else uproc.Kernels(rules)


def bound_covers(X, case, rng):
    """The bootstrap's bound on the risk of a lone rule, or on the excess of the better of two."""
    # A tie goes to the first of the list, which is the hard case if that is the worse.
    rules = case.rules if case.truth > 0 else case.rules[::-1]
    bound = uproc.excess_risk_bound(X, family(rules), method="bootstrap", rng=rng)
    if len(rules) == 1:
        return case.truth <= bound.risk
    return abs(case.truth) * (bound.fit.rule == rules[0]) <= bound.excess


def penalty_covers(X, case, rng):
    """Each rule is a family of its own, and the winning criterion should bound its risk."""
    families = [family([rule]) for rule in case.rules]
    chosen = uproc.select_model(X, families, penalty="bootstrap", rng=rng)
    return case.risks[chosen.index] <= chosen.table.criterion[chosen.index]


def two_sided(rng, case):
    X = case.draw(rng)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", EXPECTED_WARNINGS)
        return interval(X, case) | {"gap": gap_covers(X, case, rng)}


def one_sided(rng, case):
    X = case.draw(rng)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", EXPECTED_WARNINGS)
        return {"bound": bound_covers(X, case, rng), "penalty": penalty_covers(X, case, rng)}


grid = {"case": HARD | ORDINARY | HEAVY}
intervals = uproc.Study(two_sided, grid, reps=2 if QUICK else 2000)
bounds = uproc.Study(one_sided, grid, reps=2 if QUICK else 500)

if __name__ == "__main__":
    for name, study, outputs in [
        ("intervals", intervals, ["normal", "interval", "gap", "length", "normal length"]),
        ("bounds", bounds, ["bound", "penalty"]),
    ]:
        frame = study.run(f"runs/interval-coverage-{name}").frame
        print(frame.groupby("case", sort=False)[outputs].mean().to_string())
