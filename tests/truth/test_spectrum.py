import numpy as np
import pytest

import uproc
from uproc.distributions import Atoms, Gaussian, Numerical, Uniform
from uproc.partitions import Cuts, Nearest


def test_one_cell_of_the_uniform():
    expected = -2 / (np.pi * np.arange(1, 21)) ** 2
    assert Uniform().spectrum(Cuts([])) == pytest.approx(expected, rel=0.01)


def test_signs_are_kept_and_the_rest_is_zero():
    kernel = uproc.Kernel(lambda A, B: A[:, 0] * B[:, 0] - A[:, 1] * B[:, 1])
    truth = Numerical(Gaussian([5, 0], [2, 3]), points=2**10)
    assert truth.spectrum(kernel, count=4) == pytest.approx([-3, 2, 0, 0], abs=0.03)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_the_squares_sum_to_the_variance_of_the_remainder(metric):
    rng = np.random.default_rng(0)
    truth = Atoms(rng.normal(size=(15, 2)), rng.random(15))
    rules = [Nearest(rng.normal(size=(cells, 2))) for cells in (1, 3)]
    squares = (truth.spectrum(rules, metric=metric) ** 2).sum(axis=1)
    assert squares == pytest.approx(truth.variances(rules, metric=metric)[1])


def test_another_degree_is_refused():
    with pytest.raises(ValueError, match="has degree 1"):
        Uniform().spectrum(uproc.Kernel(abs, degree=1))
