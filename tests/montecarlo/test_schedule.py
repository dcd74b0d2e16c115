"""The schedule against simulated workers, so that no test depends on a real clock."""

import heapq
import itertools

import numpy as np
import pytest

from uproc.montecarlo.running import monitor
from uproc.montecarlo.running.replicates import Outcome
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import Workers


class Simulated(Workers):
    """Each batch takes 1 ms to send, and each worker compiles during its first replicate."""

    batch_seconds = 0.1

    def __init__(self, costs, workers, compiling=0.0):
        self.costs, self.workers, self.compiling = costs, workers, compiling
        self.idle = [set() for _ in range(workers)]
        self.busy, self.now, self.order = [], 0.0, itertools.count()

    def count(self):
        return self.workers

    def submit(self, batch):
        warm, cost = self.idle.pop(), self.costs[batch.setting]
        first = cost + (0 if warm else self.compiling)
        count = min(len(batch.reps), 1 + max(int(np.ceil((batch.seconds - first) / cost)), 0))
        seconds = first + (count - 1) * cost
        outcome = Outcome([None] * count, {}, "", seconds, None if batch.setting in warm else first)
        warm.add(batch.setting)
        end = self.now + seconds + 0.001
        heapq.heappush(self.busy, (end, next(self.order), warm, batch, outcome))

    def collect(self):
        self.now, _, warm, batch, outcome = heapq.heappop(self.busy)
        self.idle.append(warm)
        return batch, outcome


def todo(*counts):
    return {setting: np.arange(count) for setting, count in enumerate(counts)}


@pytest.mark.parametrize("workers", [2, 8])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("costs", "counts"),
    [
        ([50e-6, 5.0], [400_000, 9]),
        ([50e-6, 5.0], [200, 200]),
        ([50e-6 * 4**k for k in range(9)], [40] * 9),
        ([100e-6] * 32, [2000] * 32),
    ],
)
def test_every_worker_stays_busy_and_each_replicate_runs_once(costs, counts, order, workers):
    costs, counts = costs[::order], counts[::order]
    cluster, seen = Simulated(costs, workers), [[] for _ in costs]
    for batch, _ in filter(None, Schedule(todo(*counts)).run(cluster)):
        seen[batch.setting] += batch.reps
    assert [sorted(reps) for reps in seen] == [list(range(count)) for count in counts]
    longest = max(c * np.ceil(k / workers) for c, k in zip(costs, counts, strict=True))
    assert cluster.now < 1.05 * max(np.dot(costs, counts) / workers, longest) + 0.1


@pytest.mark.parametrize("compiling", [0.0, 8.0])
def test_the_time_left_is_right_despite_uneven_cells_and_compiling(compiling):
    cluster = Simulated([50e-6, 0.01, 5.0], 2, compiling)
    schedule, guesses = Schedule(todo(400_000, 2000, 20)), []
    for _ in schedule.run(cluster):
        if (work := schedule.seconds_of_work_left()) is not None:
            guesses.append((cluster.now, work / 2))
    when, left = np.array(guesses).T
    assert when[0] < compiling + 16
    assert np.abs(left - (cluster.now - when)).max() < 5.5  # One slow replicate.


def test_a_log_gets_plain_lines_of_progress(monkeypatch, capsys):
    monkeypatch.setattr(monitor, "_LOG_SECONDS", 0)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    schedule = Schedule(todo(100))
    with monitor.Meter(schedule, 50, "replicates", show=True) as shown:
        for _ in schedule.run(Simulated([2.0], 1)):
            shown.update(1)
    assert "replicates: 60 of 150, about 0:03:00 left\n" in capsys.readouterr().err
