import zipfile

import numpy as np
import pytest

import uproc

from commands import finish, invoke, start, write


def trial(rng, n):
    walk = rng.normal(size=4).cumsum()
    return {"curve": walk, "ridge": {"error": rng.exponential(1 / n) + 1 / n**2}}


STUDY = uproc.Study(trial, {"n": [1, 8]}, reps=lambda n: 20 + n)
PRECISION = {"ridge.error": 0.05}


def test_curves_and_dicts_become_columns_and_reps_go_by_setting():
    results = STUDY.run(n_jobs=1)
    assert list(results.frame)[2:-1] == [*(f"curve[{k}]" for k in range(4)), "ridge.error"]
    assert results.frame.groupby("n").size().tolist() == [21, 28]
    line = results.plot("curve", where={"n": 1}).lines[0]
    assert line.get_ydata() == pytest.approx(results.frame[:21].filter(like="curve").mean())


def test_the_pilot_fixes_the_replicates_once():
    pilot = STUDY.run(n_jobs=1).frame.groupby("n")["ridge.error"]
    needed = np.ceil((pilot.std() / pilot.mean() / 0.05) ** 2)
    found = STUDY.run(n_jobs=1, precision=PRECISION).frame.groupby("n").size()
    assert found.tolist() == needed.tolist()


def test_shards_resuming_and_dask_give_the_same_bits(tmp_path):
    from distributed import Client

    whole = STUDY.run(n_jobs=1, precision=PRECISION).frame
    for index in range(2):
        STUDY.run(tmp_path, n_jobs=1, precision=PRECISION, shard=(index, 2))
    assert uproc.load_results(tmp_path).frame.equals(whole)
    assert STUDY.run(tmp_path, n_jobs=1, precision=PRECISION).frame.equals(whole)
    with Client(processes=False, n_workers=1, protocol="inproc", dashboard_address=None) as dask:
        assert STUDY.run(client=dask, precision=PRECISION).frame.equals(whole)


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
    [({"nothing": 0.1}, "no numeric output"), ({"curve[0]": 1e-5}, "above the limit")],
)
def test_a_precision_that_cannot_be_had_is_refused(precision, message):
    with pytest.raises(ValueError, match=message):
        STUDY.run(n_jobs=1, precision=precision)


def test_a_bundle_redoes_its_study_by_its_own_readme(tmp_path):
    write(tmp_path / "bundled_noise.py", "def draw(rng, n):\n    return rng.exponential(1 / n)\n")
    source = """
        import uproc
        from bundled_noise import draw
        study = uproc.Study(lambda rng, n: {"e": draw(rng, n)}, {"n": [2, 4, 8]}, reps=20)
    """
    write(tmp_path / "study.py", source)
    run = "run study.py --out saved --jobs 1 --precision e=0.1"
    for command in [run, "bundle study.py saved --out supplement.zip"]:
        assert finish(start(*command.split(), cwd=tmp_path)) == (0, "")
    zipfile.ZipFile(tmp_path / "supplement.zip").extractall(there := tmp_path / "unpacked")
    assert f"numpy=={np.__version__}" in (there / "requirements.txt").read_text()
    lines = (there / "README.md").read_text().splitlines()
    for command in [line.split()[1:] for line in lines if line.startswith("uproc ")]:
        assert finish(start(*command, cwd=there)) == (0, "")
    for name in ["replicates.csv", "figures/e.png"]:
        stored, redone = (there / folder / "report" / name for folder in ["run", "redo"])
        assert stored.read_bytes() == redone.read_bytes()
    assert invoke("bundle", tmp_path / "study.py", there / "run", "--out", "x.tar").exit_code == 2
