"""Timing and printing shared by the benchmarks."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

RELEASE = "a35a76d"


def best_time(work, repeats=3):
    """The result of `work`, and its least wall time in seconds after one call to warm up."""
    result = work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def in_new_process(*arguments, env=None):
    """Wall seconds and peak resident gigabytes, children included, of `python *arguments`."""
    import psutil

    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, env=env)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak / 1e9


def print_ratio(work, ours, peer_name, peer, target):
    """One row: our seconds, the peer's, and whether their ratio reaches `target`."""
    outcome = "met" if peer / ours >= target else "MISSED"
    print(
        f"{work}: ours {ours:.4g} s, {peer_name} {peer:.4g} s, "
        f"ratio {peer / ours:.3g} (target {target:g}, {outcome})",
        flush=True,
    )


def print_limit(work, value, limit, unit):
    """One row for a quantity that should stay at or below `limit`."""
    outcome = "met" if value <= limit else "MISSED"
    print(f"{work}: {value:.3g} {unit} (at most {limit:g}, {outcome})", flush=True)


@contextmanager
def released_source():
    """A temporary folder that holds release 0.1.0 of the package, to be put on PYTHONPATH.

    `python -c` prefers the working folder to PYTHONPATH, so run it with `-P`.
    """
    command = ["git", "archive", RELEASE, "uproc"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield folder


def printed_by(script, source=None):
    """The numbers that a script prints in a new process, with the package in `source` if given."""
    env = os.environ | ({"PYTHONPATH": source} if source else {})
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], env=env)
    return [float(word) for word in printed.split()]
