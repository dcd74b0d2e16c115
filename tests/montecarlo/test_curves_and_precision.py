import numpy as np
import pytest

import uproc


def trial(rng, n):
    walk = rng.normal(size=4).cumsum()
    return {"curve": walk, "ridge": {"error": rng.exponential(1 / n) + 1 / n**2}}


STUDY = uproc.Study(trial, {"n": [1, 8]}, reps=lambda n: 20 + n)
PRECISION = {"ridge.error": 0.02}


def test_curves_and_dicts_become_columns_and_reps_go_by_setting():
    results = STUDY.run(n_jobs=1)
    assert list(results.frame)[2:-1] == [*(f"curve[{k}]" for k in range(4)), "ridge.error"]
    assert results.frame.groupby("n").size().tolist() == [21, 28]
    line = results.plot("curve", where={"n": 1}).lines[0]
    assert line.get_ydata() == pytest.approx(results.frame[:21].filter(like="curve").mean())


@pytest.mark.parametrize(
    ("draw", "spread", "error"),
    [
        (lambda rng: rng.random() < 0.95, (0.05 / 0.95) ** 0.5, 0.005),
        (lambda rng: rng.random() < 0.02, 7, 0.2),
        (lambda rng: rng.lognormal(), (np.e - 1) ** 0.5, 0.05),
    ],
    ids=["coverage", "rare event", "lognormal"],
)
def test_a_precision_is_met_although_the_pilot_misleads(draw, spread, error):
    study = uproc.Study(lambda rng, copy: {"x": draw(rng)}, {"copy": range(12)}, reps=20)
    x = study.run(n_jobs=1, precision={"x": error}).frame.groupby("copy").x
    assert (x.sem() / x.mean() <= error).all()
    true_errors = spread / np.sqrt(x.size())
    assert 0.7 * error < np.sqrt(np.mean(true_errors**2)) <= error


def test_a_precision_retries_each_failure_once(tmp_path):
    study = uproc.Study(lambda rng: {"x": rng.random() / int(rng.random() < 0.9)}, {}, reps=20)
    with pytest.warns(UserWarning, match="replicates failed"):
        frames = [
            study.run(tmp_path, n_jobs=1, precision={"x": 0.05}, retry_failed=retry).frame
            for retry in (True, True, False)
        ]
    assert frames[0].equals(frames[1])
    assert frames[0].equals(frames[2])


def test_shards_and_resuming_give_the_same_bits(tmp_path):
    whole = STUDY.run(n_jobs=1, precision=PRECISION).frame
    STUDY.run(tmp_path, n_jobs=1, precision=PRECISION, shard=(0, 2))
    assert len(uproc.load_results(tmp_path).frame) < 0.7 * len(whole)
    STUDY.run(tmp_path, n_jobs=1, precision=PRECISION, shard=(1, 2))
    assert uproc.load_results(tmp_path).frame.equals(whole)
    assert STUDY.run(tmp_path, n_jobs=1, precision=PRECISION).frame.equals(whole)


@pytest.mark.parametrize(
    ("curve", "message"),
    [
        (lambda rng, n: np.zeros(n), "one length in the whole study"),
        (lambda rng, n: np.zeros(rng.integers(1, 9)), "one length in the whole study"),
        (lambda rng, n: np.zeros(10_001), "1 to 10,000"),
        (lambda rng, n: np.zeros((2, 2)), "a curve as a 1-D numpy array"),
    ],
)
def test_bad_curves_are_refused(curve, message):
    study = uproc.Study(lambda rng, n: {"curve": curve(rng, n)}, {"n": [2, 3]}, reps=9)
    with pytest.raises((TypeError, ValueError), match=message):
        study.run(n_jobs=1)


@pytest.mark.parametrize(
    ("precision", "message"),
    [
        ({"nothing": 0.1}, "no numeric output"),
        ({"ridge.error": 1e-5}, "above the limit"),
        ({"curve[0]": 0.1}, "cannot be told from zero"),
    ],
)
def test_a_precision_that_cannot_be_had_is_refused(precision, message):
    with pytest.raises(ValueError, match=message):
        STUDY.run(n_jobs=1, precision=precision)
