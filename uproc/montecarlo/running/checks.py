"""Checks on a trial as its batches come in: that it runs, repeats itself, and keeps its outputs."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping

from uproc._checks import Ints, first_caller_outside
from uproc.montecarlo.design import SIZE, Setting, setting_text
from uproc.montecarlo.running.outputs import check_length
from uproc.montecarlo.running.replicates import EARLY_FAILURES, Batch, BrokenTrial, Outcome
from uproc.montecarlo.storing.rows import Replicates, Rows, output_types, rows_of

_MOST_REPEATED = 16  # Settings.
_CHEAP_SECONDS, _MANY_REPS = 0.1, 20  # A repeat is affordable if it is quick, or one of many.


class EarlyFailureCheck:
    """Stops a study whose first replicates, shared evenly among its settings, all fail."""

    def __init__(self, todo: Mapping[int, Ints], settings: list[Setting], *, passed: bool) -> None:
        self.passed, self._settings = passed, settings
        share = math.ceil(EARLY_FAILURES / sum(len(reps) > 0 for reps in todo.values()))
        self._untried = +Counter({setting: min(share, len(reps)) for setting, reps in todo.items()})
        self._failed = 0
        self._first: tuple[Batch, Outcome] | None = None

    def watch(self, batch: Batch, outcome: Outcome) -> None:
        """Count a finished batch, and raise `BrokenTrial` if the start has failed."""
        self.passed = self.passed or None in outcome.exceptions
        if self.passed:
            return
        first, failure = self._first = self._first or (batch, outcome)
        self._failed += len(batch.reps)
        self._untried[batch.setting] -= len(batch.reps)
        if self._untried[batch.setting] <= 0:
            del self._untried[batch.setting]
        if self._failed >= EARLY_FAILURES and not self._untried:
            raise BrokenTrial(
                failure.traceback, first.reps[0], self._settings[first.setting].labels
            )


class RepeatCheck:
    """Chooses the settings in which a replicate runs twice, and warns once if it differs."""

    def __init__(self, settings: list[Setting]) -> None:
        self._settings, self._warned = settings, False
        self._levels: set[tuple[str, object]] = set()

    def choose(self, todo: Mapping[int, Ints]) -> dict[int, float]:
        """A few settings that hold every level of every factor but n, each at its least n.

        Each comes with the seconds within which its replicate must end to be worth repeating.
        """
        chosen: dict[int, float] = {}
        for at in sorted((at for at in todo if len(todo[at])), key=self._size):
            labels = self._settings[at].labels | {SIZE: "any"}
            if labels.items() - self._levels and len(chosen) < _MOST_REPEATED:
                always = not self._levels or len(todo[at]) >= _MANY_REPS
                chosen[at] = math.inf if always else _CHEAP_SECONDS
                self._levels |= labels.items()
        return chosen

    def watch(self, batch: Batch, outcome: Outcome) -> None:
        """Warn of the first repeat that differed."""
        if outcome.unrepeatable and not self._warned:
            self._warned, place = True, setting_text(self._settings[batch.setting].labels)
            warnings.warn(
                f"the trial does not repeat itself: run twice, replicate {batch.reps[0]} of "
                f"{place} {outcome.unrepeatable}. Unless that output is a timing, the trial "
                "probably draws outside rng (law.rvs(n) without random_state=rng, np.random, a "
                "generator of its own) or changes a global. Workers may then repeat each other's "
                "draws, and the Monte Carlo errors would be too small",
                stacklevel=first_caller_outside(),
            )

    def _size(self, at: int) -> float:
        size = self._settings[at].labels.get(SIZE, 0)
        return 0 if isinstance(size, str) else size


class ColumnCheck:
    """Makes rows of outcomes, and refuses outputs that cannot share columns with those stored."""

    def __init__(self, stored: Replicates, settings: list[Setting]) -> None:
        self._settings, self._types = settings, dict[str, set[type]]()
        output_types(stored.table, self._types)
        curves = [re.fullmatch(r"(.*)\[\d+\]", name) for name in stored.outputs()]
        self._lengths = dict(Counter(curve[1] for curve in curves if curve))

    def rows(self, batch: Batch, outcome: Outcome) -> Rows:
        """The rows of a batch."""
        for name, length in outcome.lengths.items():
            check_length(name, length, self._lengths)
        labels = self._settings[batch.setting].labels
        rows = rows_of(labels, batch.reps, outcome.outputs, outcome.exceptions)
        output_types(rows.table, self._types)
        return rows
