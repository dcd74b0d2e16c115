"""A law inside a study: its distribution, its control, its pickle and its cache."""

import pickle
import pickletools

import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.distributions import Gaussian, Mixture, Uniform
from uproc.families import Intervals, Voronoi
from uproc.laws import predict

from commands import finish, parts, running, write

STUDY = """
    import uproc
    from uproc.distributions import Gaussian, Mixture, Numerical
    from uproc.families import Voronoi

    mixture = Mixture([Gaussian([0, 0], 4), Gaussian([3, 0], 0.1)], [0.6, 0.4])
    truth = Numerical(mixture, points=2**13)
    law = uproc.predict_law(truth, Voronoi(2))

    def trial(rng, n):
        X = truth.sample(n, rng=rng)
        fit = uproc.minimize_scatter(X, Voronoi(2), rng=rng)
        return {"excess": truth.excess_risk(fit, Voronoi(2)), "control": law.control(X)}

    study = uproc.Study(trial, {"n": [64, 128]}, reps=20)
"""


@pytest.fixture(scope="module")
def law():
    return uproc.predict_law(Uniform(), Intervals(2))


def test_the_uniforms_excess_is_a_chi_square(law):
    levels = np.array([0.5, 0.9, 0.99])
    assert 1200 * law.quantile(100, levels) == pytest.approx(stats.chi2(1).ppf(levels), rel=0.02)
    assert stats.kstest(1200 * law.sample(100, 5000, rng=1), stats.chi2(1).cdf).pvalue > 0.001
    needed = stats.chi2(1).ppf(0.95) / 12e-4
    assert law.sample_size(1e-4, probability=0.95) == pytest.approx(needed, rel=0.02)


def test_the_control_of_two_intervals_is_a_sum_over_pairs(law):
    x = Uniform().sample(50, rng=0) - 0.5
    pairs = (x.sum() ** 2 - x @ x) / 50**2
    for form in x + 0.5, (x + 0.5)[:, None], list(x + 0.5):
        assert law.control(form) == pytest.approx(pairs, rel=0.01)
    with pytest.raises(ValueError, match="NaN"):
        law.control(np.array([0.5, np.nan]))
    with pytest.raises(ValueError, match="dimension 2"):
        law.control(np.ones((5, 2)))


def test_a_second_call_reads_the_cache_and_a_pickle_is_small_and_public(law, monkeypatch):
    monkeypatch.setattr(predict._Prediction, "_compute", None)
    stored = pickle.dumps(law)
    assert pickle.dumps(uproc.predict_law(Uniform(), Intervals(2))) == stored
    assert len(stored) < 5000
    names = {text for _, text, _ in pickletools.genops(stored) if str(text).startswith("uproc")}
    assert names == {"uproc", "uproc.partitions"}
    assert pickle.loads(stored).control([0.1, 0.3, 0.4]) == law.control([0.1, 0.3, 0.4])


@pytest.mark.slow
def test_the_control_has_mean_zero_and_follows_the_excess_of_a_mixture():
    mixture = Mixture([Gaussian(at, 1) for at in ([0, 0], [3, 0], [1.5, 1.5 * 3**0.5])])
    truth, family = uproc.distributions.Numerical(mixture), Voronoi(3)
    law, rng = uproc.predict_law(truth, family), np.random.default_rng(0)
    controls = [law.control(truth.sample(2**14, rng=rng)) for _ in range(1000)]
    assert stats.ttest_1samp(controls, 0).pvalue > 0.001
    samples = [truth.sample(1024, rng=rng) for _ in range(200)]
    excess = [
        truth.excess_risk(uproc.minimize_scatter(X, family, rng=rng), family) for X in samples
    ]
    assert 1 - np.corrcoef(excess, list(map(law.control, samples)))[0, 1] ** 2 < 1 / 5


@pytest.mark.slow
def test_a_study_with_a_law_resumes_with_another_cache_and_other_threads(tmp_path, monkeypatch):
    study, out, saved = write(tmp_path / "study.py", STUDY), tmp_path / "out", []
    for threads in "12":
        monkeypatch.setenv("UPROC_CACHE", str(tmp_path / threads))
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        with running("run", study, "--out", out, "--jobs", 2) as process:
            status, errors = finish(process)
        assert status == 0, errors
        saved.append(parts(out))
    assert saved[0] == saved[1]
    assert uproc.load_results(out).frame["control"].nunique() == 40
