import math
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize

from uproc.bounds.capacity import MAX_PASSES, log_capacity, log_capacity_from_moments


def log_mean_product(matrix):
    """log(per(A) / m!), from all m! products."""
    m = len(matrix)
    with np.errstate(divide="ignore"):
        logs = np.log(matrix)[np.arange(m), list(permutations(range(m)))].sum(axis=1)
    return np.logaddexp.reduce(logs) - math.log(math.factorial(m))


def hard_matrices(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        m = rng.integers(1, 7)
        scale = 10.0 ** rng.choice([0, 3, 100])
        slack = scale ** rng.uniform(-1, 1, (m, m)) * (rng.random((m, m)) < rng.choice([0.5, 1]))
        if rng.random() < 0.3:  # Rank one, where van der Waerden's inequality is an equality.
            slack = np.outer(slack[0], slack[:, 0])
        yield slack, rng.choice([0, 1e-9, 0.01, 3])


@pytest.mark.uncompiled
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("passes", [1, 2, 3, 10, 100])
def test_the_capacity_never_exceeds_the_permanent(passes):
    finite = 0
    for slack, offset in hard_matrices(300):
        found = len(slack) * log_capacity(slack, offset, passes)
        assert found <= log_mean_product(slack + offset) + 1e-9
        finite += found > -np.inf
    assert finite > 150


def test_an_unfinished_iteration_needs_its_certificate():
    matrix = np.array([[1, 1e-3], [1, 1e-3]])
    uncertified = np.log(matrix.mean(axis=1)).sum()  # After scaling the rows alone.
    assert 2 * log_capacity(matrix, 0.0, 1) < log_mean_product(matrix) < uncertified


@pytest.mark.parametrize("offset", [0.01, 2.0])
def test_the_finished_iteration_finds_the_minimum(offset):
    slack = np.random.default_rng(1).random((7, 7)) ** 4

    def objective(logs):
        u, v = np.exp(logs[:7] - logs[:7].mean()), np.exp(logs[7:] - logs[7:].mean())
        return np.log(u @ (slack + offset) @ v / 49)

    least = minimize(objective, np.zeros(14), tol=1e-12).fun
    assert least - 1e-3 / 7 < log_capacity(slack, offset, MAX_PASSES) <= least + 1e-9


def test_two_moments_bound_the_geometric_mean_and_two_values_attain_it():
    def both(slack, offset):
        moments = np.array([slack.mean()]), np.array([(slack**2).mean()])
        return log_capacity_from_moments(*moments, offset)[0], np.log(slack + offset).mean()

    for slack, offset in hard_matrices(300):
        if offset and slack.max() < 1e100:
            bound, log_mean = both(slack, offset)
            assert bound <= log_mean + 1e-9
    bound, log_mean = both(np.array([0, 0, 0.7]), 0.01)
    assert bound == pytest.approx(log_mean)
