import matplotlib.pyplot as plt
import numpy as np
import pytest

import uproc
from uproc.distributions import Distribution, Gaussian, Mixture, Numerical, Power, Uniform
from uproc.families import Intervals, Trees, Voronoi
from uproc.ranking import LinearScores


@pytest.mark.parametrize("alpha", [0.25, 0.5, 1])
def test_power_gives_its_alpha(alpha):
    found = uproc.variance_condition(Power(alpha), Intervals(2), rng=0)
    assert found.alpha == pytest.approx(alpha, abs=0.05)
    assert found.exponent == -1 / (2 - found.alpha)
    rows = found.table[found.table.fitted]
    assert (rows.variance / rows.excess**found.alpha).max() == pytest.approx(found.constant)
    assert "an estimate" in repr(found)


class Oval(Distribution):
    def sample(self, n, *, rng=None):
        rng = np.random.default_rng(rng)
        angle = rng.uniform(0, 2 * np.pi, n)
        return np.c_[2 * np.cos(angle), np.sin(angle)] + rng.normal(0, 0.2, (n, 2))


@pytest.mark.parametrize(
    "truth", [Numerical(Oval(), points=2**14), pytest.param(Oval(), marks=pytest.mark.slow)]
)
def test_a_users_distribution_in_the_plane(truth):
    found = uproc.variance_condition(truth, Voronoi(2), rng=0)
    assert 0.8 < found.alpha < 1.2  # Nearer to 1, which a smooth density gives, than to 1/2.
    assert "by quadrature" in repr(found)
    assert found.plot().get_xscale() == "log"
    plt.close("all")


def test_ranking_meets_it_with_alpha_one():
    truth = Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]])
    assert uproc.variance_condition(truth, LinearScores(), rng=0).alpha == pytest.approx(
        1, abs=0.05
    )


@pytest.mark.parametrize(
    ("r", "jump"), [pytest.param(0, False, marks=pytest.mark.slow), (0.1, True)]
)
def test_a_slight_tilt_halves_alpha(r, jump):
    truth = Gaussian([0, 0], [[1, r], [r, 0.5]])
    found = uproc.variance_condition(truth, Trees(2), metric="sqeuclidean", rng=0)
    assert found.jump == jump == ("jump" in repr(found))
    assert found.alpha == (0.5 if jump else pytest.approx(1, abs=0.05))


@pytest.mark.slow
def test_a_wide_and_a_tight_gaussian_have_alpha_one_half():
    truth = Numerical(Mixture([Gaussian([0, 0], 4), Gaussian([3, 0], 0.1)], [0.6, 0.4]))
    found = uproc.variance_condition(truth, Voronoi(2), rng=0)
    assert (found.alpha, found.exponent) == (0.5, pytest.approx(-2 / 3))


def test_a_short_list_has_no_slope():
    with pytest.raises(ValueError, match="no rules near its optimum"):
        uproc.variance_condition(Uniform(), Intervals(2).on_grid([0.2, 0.5]), rng=0)
