"""A real Dask scheduler and two workers on loopback, which cannot see the study's files."""

import os
import subprocess
import sys
import time

import pytest
from pandas.testing import assert_frame_equal
from sklearn.cluster import AgglomerativeClustering, KMeans

from uproc import Study, load_results, minimize_scatter
from uproc.distributions import Gaussian, Mixture, Numerical
from uproc.families import Voronoi
from uproc.partitions import Extension

from commands import finish, parts, running, wait_until, write

distributed = pytest.importorskip("distributed")

STUDY = """
    import os, pathlib, time
    import uproc
    import neighbour

    GATE = pathlib.Path(os.environ["GATE"])

    def trial(rng, n):
        u = rng.random()
        while u < 0.02 and not (GATE / "open").exists():
            (GATE / str(os.getpid())).touch()
            time.sleep(0.02)
        return {"u": neighbour.scaled(u, n)}

    study = uproc.Study(trial, {"n": [1, 2]}, reps=300)
"""


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        workers = [
            subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            wait_until(lambda: len(local.scheduler.workers) == 2)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_frame(tmp_path, cluster):
    def at_the_gate():
        return [worker for worker in workers if (tmp_path / str(worker.pid)).exists()]

    address, workers = cluster
    (home := tmp_path / "home").mkdir()
    write(home / "neighbour.py", "def scaled(u, n):\n    return u * n")
    study, out = write(home / "study.py", STUDY), home / "out"
    environment = os.environ | {"GATE": str(tmp_path)}
    with running("run", study, "--out", out, "--scheduler", address, env=environment) as process:
        wait_until(lambda: at_the_gate() and parts(out), process)
        at_the_gate()[0].kill()
        assert 0 < len(load_results(out).frame) < 600
        (tmp_path / "open").touch()
        status, errors = finish(process)
    assert status == 0, errors

    plain = Study(lambda rng, n: {"u": rng.random() * n}, {"n": [1, 2]}, reps=300)
    expected = plain.run(n_jobs=1).frame
    assert_frame_equal(load_results(out).frame, expected, check_exact=True)
    precise = plain.run(n_jobs=1, precision={"u": 0.02}).frame
    with distributed.Client(address, set_as_default=False) as client:
        assert plain.run(client=client, precision={"u": 0.02}).frame.equals(precise)


def local_cluster(**options):
    return distributed.LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1, **options
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the Dask cluster has no workers")
def test_an_adaptive_cluster_grows():
    study = Study(lambda rng: {"pid": time.sleep(0.1) or str(os.getpid())}, {}, reps=300)
    with local_cluster(n_workers=0) as local, distributed.Client(local) as client:
        local.adapt(minimum=0, maximum=3)
        assert study.run(client=client, progress=False).frame.pid.nunique() >= 3


@pytest.mark.slow
def test_a_crashing_replicate_kills_three_workers(tmp_path):
    def trial(rng):
        if (u := rng.random()) == fatal:
            (tmp_path / str(os.getpid())).touch()
            os._exit(1)
        return {"u": u}

    fatal = Study(lambda rng: {"u": rng.random()}, {}, reps=40).replay(25)["u"]
    with (
        local_cluster(n_workers=2) as local,
        distributed.Client(local) as client,
        pytest.warns(UserWarning, match="1 of 40 replicates failed"),
    ):
        Study(trial, {}, reps=40).run(client=client, progress=False)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.slow
def test_true_risks_on_a_mixture_are_the_same_here_on_workers_and_on_dask():
    truth = Numerical(Mixture([Gaussian(mean, 1) for mean in [[0, 0], [3, 0], [1, 2.5]]]))

    def trial(rng, n):
        X, family = truth.sample(n, rng=rng), Voronoi(3)
        ward = Extension(X, AgglomerativeClustering(3).fit_predict(X))
        rules = [minimize_scatter(X, family, rng=rng), KMeans(3, random_state=0).fit(X), ward]
        return {"excess": truth.excess_risk(rules, family)}

    study = Study(trial, {"n": [64, 256]}, reps=4)
    on_workers = study.run(n_jobs=2).frame
    assert on_workers.exception.isna().all()
    assert_frame_equal(study.run(n_jobs=1).frame, on_workers, check_exact=True)
    with local_cluster(n_workers=2) as local, distributed.Client(local) as client:
        assert_frame_equal(study.run(client=client).frame, on_workers, check_exact=True)
