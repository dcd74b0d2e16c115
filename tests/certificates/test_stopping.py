import pytest

import uproc
from uproc.certificates import relaxation
from uproc.distributions import Gaussian, Mixture
from uproc.families import Voronoi

MIXTURE = Mixture([Gaussian(mean, 1) for mean in ([0, 0], [3, 0], [1, 2.5])], [0.4, 0.35, 0.25])


@pytest.mark.slow
@pytest.mark.parametrize("n", [200, 1000])
@pytest.mark.parametrize("cells", [2, 3, 5])
def test_the_gap_stops_near_its_limit(n, cells, monkeypatch):
    X = MIXTURE.sample(n, rng=0)
    fit = uproc.minimize_scatter(X, Voronoi(cells), rng=0)
    found = uproc.optimality_gap(X, fit)
    monkeypatch.setattr(relaxation, "_TOLERANCE", 1e-6)
    monkeypatch.setattr(relaxation, "_STEPS_PER_BOUND", 100)
    assert found.gap - uproc.optimality_gap(X, fit).gap < 0.002 * found.value
