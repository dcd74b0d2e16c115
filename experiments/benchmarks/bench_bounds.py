"""The time and memory of the `betting` bound, of `risk_interval` and of `compare`."""

import numpy as np
from measure import best_time, in_new_process, print_limit

import uproc
from uproc.families import Intervals

X = np.random.default_rng(0).random(100_000)
GRID = Intervals(2).on_grid(np.arange(1, 200) / 200)
ONE_RULE = """
import numpy as np, uproc
X, family = np.random.default_rng(0).random(100_000), uproc.families.Intervals(2).on_grid([0.5])
uproc.excess_risk_bound(X, family, method="betting", diameter=1, rng=1)
"""
BETTING = {"method": "betting", "diameter": 1, "rng": 1}


def bound_seconds(n, family):
    return best_time(lambda: uproc.excess_risk_bound(X[:n], family, **BETTING), repeats=2)[1]


if __name__ == "__main__":
    small, large = (bound_seconds(n, GRID[99:100]) for n in (10_000, 100_000))
    print_limit("betting, one rule, n = 100,000", large, 2, "s")
    print_limit("the same, over n = 10,000", large / small, 15, "times")
    print_limit("the same, the whole process", in_new_process("-c", ONE_RULE)[1], 0.5, "GB")
    print_limit("betting, 199 cuts, n = 10,000", bound_seconds(10_000, GRID), 5, "s")
