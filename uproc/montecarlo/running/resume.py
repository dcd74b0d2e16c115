"""Deciding whether stored replicates may stand beside those of the present code.

The rows of one setting and one origin form a group. A group stands if it came from the present
code, or was checked against it before. Otherwise some of its replicates are run again: any
difference refuses the run, and agreement clears that group alone, which is recorded and said.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from uproc._checks import Ints
from uproc.montecarlo.design import Design, Setting, setting_text
from uproc.montecarlo.plan import Options
from uproc.montecarlo.running.fingerprint import TRIAL, Fingerprint
from uproc.montecarlo.running.manifest import code_change, updated, version_changes
from uproc.montecarlo.running.outputs import difference
from uproc.montecarlo.running.replicates import DIED, TIMED_OUT
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import Workers
from uproc.montecarlo.storing.provenance import Manifest, clearance, is_complete, origins_of
from uproc.montecarlo.storing.rows import Replicates

# Replicates of a group to run again. Most changes move every value of a continuous output, but
# flip only a few of a discrete one: 500 miss a change to 1% of them once in 150 times.
CONTINUOUS_REPLAYS, DISCRETE_REPLAYS = 20, 500
_OUTPUTS_SEARCHED = 20  # For their extreme rows.
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Group:
    """The stored rows of one setting and one origin."""

    setting: Setting
    origin: str
    rows: Ints
    trusted: bool


class ReplayCheck:
    """The check of a folder's replicates against the present study."""

    def __init__(
        self, stored: Replicates, saved: Manifest, design: Design, fingerprint: Fingerprint
    ) -> None:
        self._stored, self._saved, self._fingerprint = stored, saved, fingerprint
        self.settings = [design.settings[key] for key in stored.settings if key in design.settings]
        if not any(len(self._ran(stored.positions(one.key))) for one in self.settings):
            self.settings += self._one_outside(design)
        self._groups = [group for setting in self.settings for group in self._groups_of(setting)]
        self._doubtful = [group for group in self._groups if not group.trusted]

    def manifest(
        self,
        present: Manifest,
        options: Options,
        name: str,
        workers: Callable[[], tuple[Workers, dict[str, int]]],
        *,
        adding: bool,
    ) -> Manifest:
        """The folder's next manifest, if the study may go on. Otherwise, a refusal.

        `workers` gives the workers, and the position in their job of each setting's key.
        """
        code = code_change(self._saved, present) if len(self._stored.reps) else None
        if code and not (options.force or options.retry_failed):
            raise ValueError(
                f"{code} since {name} was written. Use another folder; or retry_failed "
                "(--retry-failed) if you mended a failure; or force (--force) to mix old "
                "replicates with new"
            )
        # Before adding, even trusted groups are tried once: the trial may read a file that changed.
        firsts = [self._ran(g.rows)[:1] for g in (self._groups if adding else self._doubtful)]
        replayed = _union(firsts)
        numbers = min(self._differences(replayed, workers), default=None)
        if not (numbers or options.force):
            chosen = _union([self._sample(group, options) for group in self._doubtful])
            numbers = next(self._differences(np.setdiff1d(chosen, replayed), workers), None)
            replayed = _union([replayed, chosen])
        if numbers and not options.force:
            raise ValueError(f"{numbers[1]} since {name} was written. {self._advice(numbers[0])}")
        changes = [change for change in (code, numbers and numbers[1]) if change]
        if self._doubtful:
            let_through = self._say(present, name, replayed, options)
            last = [entry["change"] for entry in self._saved["changes"][-1:]]
            changes = changes or ([] if last == [let_through] else [let_through])
        checked: dict[str, dict[str, object]] = defaultdict(dict)
        for group in self._doubtful:
            origin = self._fingerprint.origin(group.setting)
            checked[group.setting.key][group.origin] = clearance(origin, self._stored, group.rows)
        forced = options.force and bool(changes)
        return updated(self._saved, present | {"checked": checked}, changes, forced)

    def _ran(self, rows: Ints) -> Ints:
        return np.asarray(rows[~self._stored.failed[rows]])

    def _one_outside(self, design: Design) -> list[Setting]:
        """A stored setting beyond the grid, so that a wholly new grid is checked too."""
        for key, labels in self._stored.settings.items():
            if len(self._ran(self._stored.positions(key))) and (setting := design.beyond(labels)):
                return [setting]
        return []

    def _groups_of(self, setting: Setting) -> Iterator[Group]:
        present = self._fingerprint.origin(setting)
        for origin, rows in self._stored.by_origin(setting.key).items():
            known = origins_of(self._stored, self._saved, setting.key, origin, rows)
            yield Group(setting, origin, rows, is_complete(present) and present in known)

    def _sample(self, group: Group, options: Options) -> Ints:
        """The rows of a group to run again: some at random, the extreme ones, and some failures."""
        stored, ran = self._stored, self._ran(group.rows)
        table, discrete, chosen = stored.table.take(ran), False, []
        for at, output in enumerate(stored.outputs()):
            column = table[output]
            if column.null_count == len(column):
                continue
            values = column.fill_null("") if column.type == "string" else column.cast("f8", False)
            _, firsts, counts = np.unique(values.to_numpy(), return_index=True, return_counts=True)
            discrete |= len(counts) < 0.95 * len(ran)
            if at < _OUTPUTS_SEARCHED:  # A changed clip, threshold or rare branch shows there.
                chosen.append(ran[firsts[[0, -1, int(counts.argmin())]]])
        rng = np.random.default_rng(int(self._fingerprint.code, 16))
        chosen.append(rng.permutation(ran)[: DISCRETE_REPLAYS if discrete else CONTINUOUS_REPLAYS])
        if not options.retry_failed:
            chosen.append(rng.permutation(self._raised(group.rows))[:CONTINUOUS_REPLAYS])
        return _union(chosen)

    def _raised(self, rows: Ints) -> Ints:
        """The rows in which the trial raised, which it should do again."""
        failed = rows[self._stored.failed[rows]]
        texts = self._stored.table["exception"].take(failed).to_pylist()
        raised = [not text.startswith((f"{DIED}:", f"{TIMED_OUT}:")) for text in texts]
        return np.asarray(failed[raised])

    def _differences(
        self, rows: Ints, workers: Callable[[], tuple[Workers, dict[str, int]]]
    ) -> Iterator[tuple[int, str]]:
        """Run these sorted rows again, and give each that differs, with a text that says how."""
        if not len(rows):
            return
        stored, (started, positions), rows_at = self._stored, workers(), {}
        for setting in self.settings:
            first, *_, last = stored.positions(setting.key)[[0, -1]]
            rows_at[positions[setting.key]] = (
                setting,
                rows[slice(*rows.searchsorted([first, last + 1]))],
            )
        todo = {at: stored.reps[chosen] for at, (_, chosen) in rows_at.items()}
        for batch, outcome in filter(None, Schedule(todo).run(started)):
            setting, chosen = rows_at[batch.setting]
            chosen = chosen[todo[batch.setting].searchsorted(batch.reps)]
            for at, before in enumerate(stored.results_at(chosen)):
                if found := difference(before, outcome.result(at)):
                    replicate = f"replicate {batch.reps[at]} of {setting_text(setting.labels)}"
                    yield int(chosen[at]), f"the numbers changed ({replicate} {found})"

    def _advice(self, row: int) -> str:
        if self._stored.failed[row]:
            return "If you mended that failure, use retry_failed (--retry-failed)"
        return (
            "A helper, a constant or a library differs, or the trial draws on something other "
            "than rng. Use another folder, or force (--force) if this output is a timing"
        )

    def _say(self, present: Manifest, name: str, replayed: Ints, options: Options) -> str:
        """Warn of what is let through, and give the same in brief, for the record."""
        rows = _union([group.rows for group in self._doubtful])
        ran = self._ran(rows)
        tried = len(np.intersect1d(ran, replayed))
        cause, known = self._cause(present)
        if options.force:
            text, advice = f"{cause}; {len(rows):,} stored replicates were kept by force", ""
        else:
            text = f"{cause}; {tried:,} of {len(ran):,} stored replicates were run again and agree"
            advice = ". A change that touches few replicates may be missed: to be sure, use "
            advice = f"{advice}another folder" if tried < len(ran) else ""
        if known or tried < len(ran):
            warnings.warn(f"{name}: {text}{advice}", stacklevel=6)
        return text

    def _cause(self, present: Manifest) -> tuple[str, bool]:
        """Why some groups are in doubt, and whether a change is known."""
        before, inputs = self._saved.get("inputs_by_name", {}), self._fingerprint.inputs
        changed = [one.name for one in inputs if before.get(one.name, one.whole) != one.whole]
        if names := version_changes(self._saved, present) or changed:
            return f"the study's inputs changed ({_listed(names)})", bool(before)
        if unread := [one.name for one in inputs if not one.complete]:
            return f"the study's inputs may have changed ({_listed(unread)} cannot be read)", False
        if any(group.origin for group in self._doubtful):
            return "the study's inputs changed since some settings last ran", True
        return "the study's inputs may have changed (version 0.1 kept no record of them)", False


def _listed(names: list[str]) -> str:
    """The trial's digest covers all that it uses, so it is named only if nothing else is."""
    names = [name for name in names if name != TRIAL] or names
    return ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)


def _union(rows: list[Ints]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.intp), *rows]))
