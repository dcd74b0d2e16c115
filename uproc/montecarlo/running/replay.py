"""Running stored replicates again, to see whether the present study still gives their numbers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from uproc._checks import Ints
from uproc.montecarlo.design import Setting, setting_text
from uproc.montecarlo.running.monitor import Meter
from uproc.montecarlo.running.outputs import Result, difference, differing_outputs
from uproc.montecarlo.running.reads import Read
from uproc.montecarlo.running.replicates import DIED, TIMED_OUT
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import Workers
from uproc.montecarlo.storing.rows import Replicates

_TRIES = 3  # To show that an output differs each time.
_OUTPUTS_SEARCHED = 20
_MOST_CATEGORIES = 10  # An output with more values is treated as continuous.


class Mismatch(NamedTuple):
    """A stored row that the present study does not reproduce, and a text that says how."""

    row: int
    text: str


class Replay:
    """Replays rows of `stored` on workers whose job has these `settings`.

    Attributes
    ----------
    reads : dict
        The files and environment variables that the replays have read.
    """

    def __init__(
        self,
        stored: Replicates,
        settings: list[Setting],
        workers: Callable[[], Workers],
        *,
        progress: bool = False,
    ) -> None:
        self.reads: dict[str, Read] = {}
        self._stored, self._settings = stored, settings
        self._workers, self._progress = workers, progress

    def first_mismatch(self, rows: Ints) -> Mismatch | None:
        """Stop at the first row that differs. The workers may then still be busy with others."""
        for row, setting, before, after in self._results(rows):
            if text := difference(before, after):
                return self._mismatch(row, setting, text)
        return None

    def any_mismatch(self, rows: Ints, *, allow_timings: bool) -> Mismatch | None:
        """Run all the rows, and give the least that differs.

        With `allow_timings`, an output is not compared if it differs each time that it is computed.
        """
        unrepeatable: set[str] = set()
        for row, setting, before, after in sorted(self._results(rows), key=lambda found: found[0]):
            for _ in range(_TRIES if allow_timings else 0):
                if difference(before, after, unrepeatable):
                    ((*_, again),) = self._results(np.array([row]))
                    unrepeatable.update(differing_outputs(after, again))
            if text := difference(before, after, unrepeatable):
                return self._mismatch(row, setting, text)
        return None

    def _mismatch(self, row: int, setting: Setting, text: str) -> Mismatch:
        place = f" of {setting_text(setting.labels)}" if setting.labels else ""
        return Mismatch(row, f"replicate {self._stored.reps[row]}{place} {text}")

    def _results(self, rows: Ints) -> Iterator[tuple[int, Setting, Result, Result]]:
        """Each of these sorted rows with its setting, its stored result and its present one."""
        if not len(rows):
            return
        stored, workers = self._stored, self._workers()
        rows_at = {
            at: rows[slice(*rows.searchsorted(stored.span(setting.key)))]
            for at, setting in enumerate(self._settings)
        }
        todo = {at: stored.reps[chosen] for at, chosen in rows_at.items()}
        schedule = Schedule(todo)
        with Meter(schedule, 0, "checking", show=self._progress) as meter:
            for finished in schedule.run(workers):
                meter.update(workers.count())
                if not finished:
                    continue
                batch, outcome = finished
                self.reads |= outcome.reads
                chosen = rows_at[batch.setting][todo[batch.setting].searchsorted(batch.reps)]
                for at, before in enumerate(stored.results_at(chosen)):
                    yield int(chosen[at]), self._settings[batch.setting], before, outcome.result(at)


def repeatable_rows(stored: Replicates, rows: Ints) -> Ints:
    """These rows, without those that were timed out or whose worker died."""
    failed = rows[stored.failed[rows]]
    texts = stored.table["exception"].take(failed).to_pylist()
    unrepeatable = [text.startswith((f"{DIED}:", f"{TIMED_OUT}:")) for text in texts]
    return np.setdiff1d(rows, failed[unrepeatable], assume_unique=True)


def sensitive_rows(stored: Replicates, rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    """The `count` rows, among those of one setting, in which a change would most likely show.

    The values of a discrete output take turns, the rarest first: a moved threshold flips few rows,
    but a large share of the rare ones. Of a continuous output, the two extremes come first.
    """
    if count in (0, len(rows)):
        return rows[:count]
    rows = rng.permutation(rows)
    turns = np.arange(len(rows), dtype=float) + 0.5
    for output in stored.outputs()[:_OUTPUTS_SEARCHED]:
        column = stored.table[output].take(rows)
        column = column.fill_null("") if column.type == "string" else column.cast("f8", safe=False)
        values = column.to_numpy()
        categories = np.unique(values)
        if len(categories) <= _MOST_CATEGORIES:
            strata = [np.flatnonzero(values == value) for value in categories]
        else:
            known = categories[categories == categories]  # Without NaN.
            strata = [np.flatnonzero(values == value)[:1] for value in known[[0, -1]]]
        for members in strata:
            own_turns = np.arange(len(members)) + len(members) / (len(rows) + 1)
            turns[members] = np.minimum(turns[members], own_turns)
    return np.asarray(rows[np.argsort(turns, kind="stable")[:count]])
