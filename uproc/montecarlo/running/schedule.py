"""Which replicates to send next, and how long the rest will take."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from uproc._checks import Ints
from uproc.montecarlo.running.replicates import Batch, Outcome
from uproc.montecarlo.running.workers import Workers

DEATHS_ALLOWED = 3
_PIECES = 64  # Into which the batch of a dead worker is split, to find the cause.
_LARGEST_BATCH = 50_000


@dataclass
class _Queue:
    """The replicates of one setting, and what they have cost."""

    reps: Ints
    sent: int = 0
    done: int = 0
    returned: list[int] = field(default_factory=list)  # Sent, but time ran out before them.
    # A setting's first replicate in a process may compile or fill a cache, so those are kept apart.
    first_seconds: list[float] = field(default_factory=list)
    warm_seconds: float = 0.0
    warm_count: int = 0

    @property
    def waiting(self) -> int:
        return len(self.reps) - self.sent + len(self.returned)

    @property
    def cost(self) -> float | None:
        if self.warm_count:
            return self.warm_seconds / self.warm_count
        return min(self.first_seconds, default=None)

    @property
    def priority(self) -> tuple[float, int]:
        """Least first. Settings advance together, slow ones ahead: quick ones can fill the end."""
        if self.cost is None:
            return 0.0, self.sent
        return (1 - self.waiting / len(self.reps)) / math.log2(2 + 20 * self.cost), self.sent

    def take(self, count: int) -> list[int]:
        taken, self.returned = self.returned[:count], self.returned[count:]
        fresh = self.reps[self.sent : self.sent + count - len(taken)]
        self.sent += len(fresh)
        return taken + [int(rep) for rep in fresh.tolist()]


class Schedule:
    """Hands out `todo`, the replicates by position of their setting, in batches of equal time."""

    def __init__(self, todo: Mapping[int, Ints]) -> None:
        self._queues = {setting: _Queue(reps) for setting, reps in todo.items() if len(reps)}
        self._heap = sorted((queue.priority, setting) for setting, queue in self._queues.items())
        self._suspects: deque[Batch] = deque()
        self._deaths: Counter[tuple[int, int]] = Counter()
        self._one_ran = False
        self.total = sum(map(len, todo.values()))
        self.done = 0

    def run(self, workers: Workers) -> Iterator[tuple[Batch, Outcome] | None]:
        """Keep the workers busy. Yields what finishes, and None now and then while nothing does."""
        running, finished = 0, None
        while self.done < self.total:
            while running < workers.count() and (batch := self._next(workers.batch_seconds)):
                workers.submit(batch)
                running += 1
            yield finished  # Only now, so that no worker waits for the caller.
            finished = None
            if collected := workers.collect():
                running -= 1
                finished = self._record(*collected)
        yield finished

    def seconds_of_work_left(self) -> float | None:
        """Summed over all workers; None while a setting that matters has no trustworthy cost."""
        costs = [queue.cost for queue in self._queues.values() if queue.cost is not None]
        if len(costs) < min(len(self._queues), 3):
            return None
        typical, seconds = sorted(costs)[len(costs) // 2], 0.0
        for queue in self._queues.values():
            left = len(queue.reps) - queue.done
            if left > 2 and not queue.warm_count and len(queue.first_seconds) < 3:
                return None
            seconds += left * (typical if queue.cost is None else queue.cost)
        return seconds

    def _next(self, seconds: float) -> Batch | None:
        if self._suspects:
            return self._suspects.popleft()
        while self._heap:
            priority, setting = heapq.heappop(self._heap)
            queue = self._queues[setting]
            if queue.waiting and priority == queue.priority:  # Else a newer entry stands for it.
                cost = queue.cost if self._one_ran else None
                size = 1 if cost is None else seconds / max(cost, seconds / _LARGEST_BATCH)
                batch = Batch(setting, queue.take(max(int(size), 1)), 2 * seconds)
                heapq.heappush(self._heap, (queue.priority, setting))
                return batch
        return None

    def _record(self, batch: Batch, outcome: Outcome | None) -> tuple[Batch, Outcome] | None:
        queue = self._queues[batch.setting]
        if outcome is None:
            if not self._keeps_killing(batch):
                return None
            text = f"WorkerDied: it killed its worker {DEATHS_ALLOWED} times (a crash, or memory)"
            outcome = Outcome([text], traceback=text)
        else:
            first = [] if outcome.first_seconds is None else [outcome.first_seconds]
            queue.first_seconds += first
            queue.warm_seconds += outcome.seconds - sum(first)
            queue.warm_count += len(outcome.exceptions) - len(first)
        count = len(outcome.exceptions)
        queue.returned += batch.reps[count:]
        queue.done += count
        self.done += count
        self._one_ran = self._one_ran or None in outcome.exceptions
        heapq.heappush(self._heap, (queue.priority, batch.setting))
        return replace(batch, reps=batch.reps[:count]), outcome

    def _keeps_killing(self, batch: Batch) -> bool:
        """Queue a dead worker's batch again, unless it is one replicate with no tries left."""
        if len(batch.reps) == 1:
            self._deaths[batch.setting, batch.reps[0]] += 1
            if self._deaths[batch.setting, batch.reps[0]] >= DEATHS_ALLOWED:
                return True
        size = math.ceil(len(batch.reps) / _PIECES)
        for start in range(0, len(batch.reps), size):
            self._suspects.append(replace(batch, reps=batch.reps[start : start + size]))
        return False
