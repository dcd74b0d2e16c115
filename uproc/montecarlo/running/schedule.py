"""Which replicates to send next, and how long the rest will take."""

import heapq
import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from uproc._checks import Ints
from uproc.montecarlo.running.replicates import DIED, Batch, Outcome
from uproc.montecarlo.running.workers import Workers

DEATHS_ALLOWED = 3
_LARGEST_BATCH = 50_000
_WORK_PER_CHECK = 50  # A batch lasts this many times as long as the check of its grid objects.
_LONGEST_BATCH_SECONDS = 10.0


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
    guard_seconds: float = 0.0
    repeat_within: float = 0.0  # As in `Batch`, until a repeat has been sent.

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
        """The least goes first. Slow settings keep ahead, so that no worker idles at the end."""
        if self.cost is None:
            return 0.0, self.sent
        return (1 - self.waiting / len(self.reps)) / math.log2(2 + 20 * self.cost), self.sent

    def take(self, count: int) -> list[int]:
        taken, self.returned = self.returned[:count], self.returned[count:]
        fresh = self.reps[self.sent : self.sent + count - len(taken)]
        self.sent += len(fresh)
        return [*taken, *fresh.tolist()]


class Schedule:
    """Hands out `todo`, the replicates by position of their setting, in batches of equal time.

    In each setting of `repeats`, the first replicate that runs is repeated as a check, if it took
    less than the given seconds.
    """

    def __init__(
        self,
        todo: Mapping[int, Ints],
        *,
        timeout: float = math.inf,
        repeats: Mapping[int, float] | None = None,
    ) -> None:
        self._queues = {setting: _Queue(reps) for setting, reps in todo.items() if len(reps)}
        for setting, seconds in (repeats or {}).items():
            self._queues[setting].repeat_within = seconds
        self._heap = sorted((queue.priority, setting) for setting, queue in self._queues.items())
        self._timeout = timeout
        self._suspects: deque[Batch] = deque()  # Batches whose worker died.
        self._last_tries: deque[Batch] = deque()
        self._suspects_out, self._last_try_out = 0, False
        self._one_ran = False
        self.total = sum(map(len, todo.values()))
        self.done = 0

    def run(self, workers: Workers) -> Iterator[tuple[Batch, Outcome] | None]:
        """Keep the workers busy. Yields what finishes, and None now and then while nothing does."""
        running, finished = 0, None
        while self.done < self.total:
            room = workers.capacity() if self._one_ran else workers.count()
            while running < room and (batch := self._next(workers.batch_seconds)):
                workers.submit(batch)
                running += 1
            yield finished  # Only now, so that no worker waits for the caller.
            finished = None
            if collected := workers.collect():
                running -= 1
                finished = self._record(*collected)
        yield finished

    def usual_seconds(self, setting: int) -> tuple[float, float] | None:
        """What a setting's replicates take: on average, and at most when a process is new."""
        queue = self._queues[setting]
        return None if queue.cost is None else (queue.cost, max(queue.first_seconds, default=0))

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
        # A last try runs apart from other suspects, which could kill a worker that they share.
        if not self._last_try_out and (self._suspects or self._last_tries):
            self._last_try_out = not (self._suspects or self._suspects_out)
            if self._suspects or self._last_try_out:
                self._suspects_out += 1
                return (self._suspects or self._last_tries).popleft()
        while self._heap:
            priority, setting = heapq.heappop(self._heap)
            queue = self._queues[setting]
            if queue.waiting and priority == queue.priority:  # Otherwise the entry is outdated.
                worthwhile = min(_WORK_PER_CHECK * queue.guard_seconds, _LONGEST_BATCH_SECONDS)
                seconds = max(seconds, worthwhile)
                cost = queue.cost if self._one_ran and not queue.repeat_within else None
                size = 1 if cost is None else seconds / max(cost, seconds / _LARGEST_BATCH)
                reps = queue.take(max(int(size), 1))
                batch = Batch(setting, reps, 2 * seconds, self._timeout, queue.repeat_within)
                queue.repeat_within = 0.0
                heapq.heappush(self._heap, (queue.priority, setting))
                return batch
        return None

    def _record(self, batch: Batch, outcome: Outcome | None) -> tuple[Batch, Outcome] | None:
        queue = self._queues[batch.setting]
        if batch.deaths:
            self._suspects_out, self._last_try_out = self._suspects_out - 1, False
        if outcome is None:
            if batch.deaths + 1 < DEATHS_ALLOWED:
                self._try_again(batch)
                return None
            text = f"{DIED}: it killed its worker {DEATHS_ALLOWED} times (a crash, or memory)"
            outcome = Outcome.of([text], text)
        count = len(outcome.exceptions)
        if outcome.seconds:
            first = [] if outcome.first_seconds is None else [outcome.first_seconds]
            queue.first_seconds += first
            queue.warm_seconds += outcome.seconds - sum(first)
            queue.warm_count += count - len(first)
            queue.guard_seconds = outcome.guard_seconds
        if outcome.exceptions[0]:  # So it was not repeated.
            queue.repeat_within = queue.repeat_within or batch.repeat_within
        if batch.deaths and count < len(batch.reps):  # The cause may be among the rest.
            self._suspects.append(replace(batch, reps=batch.reps[count:]))
        else:
            queue.returned += batch.reps[count:]
        queue.done += count
        self.done += count
        self._one_ran = self._one_ran or None in outcome.exceptions
        heapq.heappush(self._heap, (queue.priority, batch.setting))
        return replace(batch, reps=batch.reps[:count]), outcome

    def _try_again(self, batch: Batch) -> None:
        """Split a dead worker's batch, so that the last try is of single replicates."""
        last = batch.deaths + 2 == DEATHS_ALLOWED
        size = 1 if last else math.isqrt(len(batch.reps))
        for start in range(0, len(batch.reps), size):
            piece = replace(batch, reps=batch.reps[start : start + size], deaths=batch.deaths + 1)
            (self._last_tries if last else self._suspects).append(piece)
