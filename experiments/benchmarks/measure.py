"""Timing and printing shared by the benchmarks."""

import subprocess
import sys
import time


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
