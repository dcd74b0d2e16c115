import tracemalloc

import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.distributions import Atoms, Uniform
from uproc.families import Candidates
from uproc.partitions import Cuts

import naive
from strategies import signs_for

CLASSICS = uproc.Kernels(
    [
        lambda A, B: np.abs(A[:, 0] - B[:, 0]),
        lambda A, B: (A[:, 0] - B[:, 0]) ** 2 / 2,
        lambda A, B: np.sign(A - B).prod(axis=1),
    ]
)
REFERENCES = [
    lambda X: np.abs(X[:, 0, None] - X[:, 0]).sum() / (len(X) * (len(X) - 1)),
    lambda X: np.var(X[:, 0], ddof=1),
    lambda X: stats.kendalltau(*X.T).statistic,
]


def test_gini_variance_and_kendall_with_their_jackknife_errors():
    X = np.random.default_rng(0).normal(size=(141, 2)) @ [[1, -0.5], [0, 1]]
    parts = uproc.hoeffding_decomposition(X, CLASSICS)
    assert parts.statistic == pytest.approx([f(X) for f in REFERENCES], rel=1e-12)
    assert uproc.within_scatter(X, CLASSICS) == pytest.approx(parts.statistic, rel=1e-12)
    errors = [naive.jackknife_stderr(lambda keep, f=f: f(X[keep]), 141) for f in REFERENCES]
    assert parts.stderr == pytest.approx(errors, rel=1e-9)


def test_a_signed_kernel_with_a_diagonal_has_its_closed_form_under_atoms():
    truth, product = Atoms([-3, 1, 2], [0.5, 0.3, 0.2]), uproc.Kernels([np.multiply])
    x, mean = truth.sample(30, rng=0), -0.8
    parts = uproc.hoeffding_decomposition(x, product, truth)
    centred = x - mean
    assert parts.risk == pytest.approx([mean**2])
    assert parts.projection[0] == pytest.approx(mean * centred)
    assert parts.remainder == pytest.approx([(centred.sum() ** 2 - centred @ centred) / (30 * 29)])
    assert uproc.u_process(x, product, truth) == pytest.approx(parts.linear + parts.remainder)
    with pytest.raises(NotImplementedError):
        uproc.u_process(x, product, Uniform())


def test_clustering_kernels_equal_candidates():
    x, cuts, signs = np.random.default_rng(1).random(31), [0.2, 0.6], signs_for(31, 0, 9)
    kernels = uproc.Kernels([lambda a, b, t=t: abs(a - b) * ((a > t) == (b > t)) for t in cuts])
    family = Candidates([Cuts([t]) for t in cuts])
    values = uproc.pair_values(x, kernels)
    assert values == pytest.approx(uproc.pair_values(x, family))
    means = signs @ values.T / 15
    for over, expected in [("partitions", means), ("cells", np.abs(means))]:
        found = uproc.rademacher_complexity(x, kernels, over=over, signs=signs)
        assert found.values == pytest.approx(expected.max(axis=1))


def test_a_point_is_never_paired_with_itself():
    x = np.array([1.0, 2.0, 4.0])
    found = uproc.hoeffding_decomposition(x, uproc.Kernels([lambda a, b: 1 / abs(a - b)]))
    assert found.statistic == pytest.approx([(1 + 1 / 2 + 1 / 3) / 3])


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (np.subtract, "kernel 1 is not symmetric"),
        (lambda a, b: (a == 200) & (b == 17), "kernel 1 is not symmetric"),
        (lambda a, b: np.abs(a - b).sum(), "one value for each pair"),
        (lambda a, b: np.where(a + b == 1, np.nan, 0), "kernel 1 gives nan for rows 0 and 1"),
    ],
)
def test_bad_kernels_are_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        uproc.hoeffding_decomposition(np.arange(300), uproc.Kernels([np.add, kernel]))


def test_memory_does_not_grow_with_n_squared():
    peaks = []
    for n in (1000, 3000):
        tracemalloc.start()
        uproc.hoeffding_decomposition(np.arange(n), uproc.Kernels([np.add]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_a_distribution_says_where_the_truth_of_kernels_is():
    assert Atoms([0, 1]).risk(uproc.Kernels([np.multiply])) == [0.25]
    with pytest.raises(NotImplementedError, match="Numerical"):
        uproc.distributions.Uniform().risk(uproc.Kernels([np.multiply]))
