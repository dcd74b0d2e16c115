"""Deciding whether a folder's replicates may stand beside those of the present study.

The rows of one setting and one origin form a group. A group is *stale* if the study's inputs have
changed since it was computed or last checked, and then all of it must run again and agree. No
digest sees every input, so a small sample of the rows runs again in any case: the *spot check*.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uproc._checks import Ints, first_caller_outside
from uproc.montecarlo.design import Design, Setting
from uproc.montecarlo.plan import UNSHARDED, Options, Plan, in_shard
from uproc.montecarlo.running.fingerprint import TRIAL, Fingerprint
from uproc.montecarlo.running.manifest import code_change, updated, version_changes
from uproc.montecarlo.running.reads import ReadInputs, present_digest
from uproc.montecarlo.running.replay import Mismatch, Replay, repeatable_rows, sensitive_rows
from uproc.montecarlo.running.shipping import home_of
from uproc.montecarlo.running.workers import Workers
from uproc.montecarlo.storing.provenance import Manifest, clearance, is_complete, origins_of
from uproc.montecarlo.storing.rows import Replicates

# The spot check takes a share of each setting's replicates, and at most so many of them.
_SHARE, _MOST = 0.03, 500
_SHARE_OF_FEW = 0.1  # Where the usual share would be less than one replicate.
_LEAST_IF_UNREADABLE = 20  # Where an object of the study has no digest.
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class _Group:
    setting: Setting
    origin: str
    rows: Ints


def settings_to_check(design: Design, stored: Replicates) -> list[Setting]:
    """Those of the grid; and a stored one beyond it, if none of the grid's has run yet."""
    settings = list(design.settings.values())
    ran = [key for key in stored.settings if not stored.failed[stored.positions(key)].all()]
    if design.settings.keys().isdisjoint(ran):
        beyond = (design.beyond(stored.settings[key]) for key in ran)
        settings += [one for one in beyond if one][:1]
    return settings


class FolderCheck:
    """The check of the `stored` replicates, whose manifest is `saved`, against the present study.

    It sets the revision of the `fingerprint`. The job of the `workers` has these `settings`.
    """

    def __init__(
        self,
        plan: Plan,
        options: Options,
        fingerprint: Fingerprint,
        saved: Manifest,
        stored: Replicates,
        settings: list[Setting],
        workers: Callable[[], Workers],
    ) -> None:
        self._options, self._fingerprint, self._home = options, fingerprint, home_of(plan.trial)
        self._saved, self._stored = saved, stored
        self._settings = [setting for setting in settings if setting.key in stored.settings]
        self._replay = Replay(stored, settings, workers, progress=options.progress)

    def next_manifest(self, present: Manifest, *, adding: bool) -> Manifest:
        """The folder's next manifest, if the study may go on. Otherwise, a refusal."""
        options, saved, fingerprint = self._options, self._saved, self._fingerprint
        code = code_change(saved, present) if len(self._stored.reps) else None
        if code and not (options.force or options.retry_failed):
            raise ValueError(
                f"{code} since {options.out} was written. Use another folder; or retry_failed "
                "(--retry-failed) if you mended a failure; or force (--force) to mix old "
                "replicates with new"
            )
        fingerprint.revision = saved.get("revision", 0)
        sample = self._spot_sample()
        only_reporting = not adding and not self._stale_groups()
        mismatch = self._replay.any_mismatch(sample, allow_timings=only_reporting)

        read, changed_reads = self._read_inputs()
        fingerprint.revision += bool(changed_reads or version_changes(saved, present))
        stale = self._stale_groups()
        cause = self._cause(present, changed_reads) if stale else ""
        changes = [code] if code else []
        if options.force:
            changes += self._kept_by_force(mismatch, cause)
        elif mismatch:
            raise self._refusal(mismatch, cause)
        elif stale:
            changes = changes or [self._replay_all(stale, sample, cause)]
            read.add(self._replay.reads)

        checked: dict[str, dict[str, object]] = defaultdict(dict)
        if options.force or options.shard == UNSHARDED:  # A shard checks only its own rows.
            for group in stale:
                origin = fingerprint.origin(group.setting)
                checked[group.setting.key][group.origin] = clearance(
                    origin, self._stored, group.rows
                )
        found = {"inputs": [fingerprint.code], "revision": fingerprint.revision}
        found |= {"read": read.digests, "checked": checked}
        return updated(saved, present | found, changes, options.force and bool(changes))

    def _spot_sample(self) -> Ints:
        """Fractions of a replicate add up over the settings, and shards divide the work."""
        stored, (index, shards) = self._stored, self._options.shard
        rng = np.random.default_rng([len(stored.reps), index])
        chosen, due = [], 0.0
        for at in rng.permutation(len(self._settings)):
            rows = stored.positions(self._settings[at].key)
            ran = rows[~stored.failed[rows]]
            wanted = np.clip(_SHARE * len(ran), min(_SHARE_OF_FEW * len(ran), 1), _MOST)
            if not is_complete(self._fingerprint.origin(self._settings[at])):
                wanted = max(wanted, min(_LEAST_IF_UNREADABLE, len(ran)))
            before, due = due, round(due + wanted / shards, 9)
            count = min(math.ceil(due) - math.ceil(before), len(ran))
            chosen.append(sensitive_rows(stored, ran, count, rng))
        return _union(chosen)

    def _read_inputs(self) -> tuple[ReadInputs, list[str]]:
        """The files and variables that the trial reads, and those that changed or are new."""
        before = self._saved.get("read", {})
        now = {name: present_digest(name, self._home) for name in before}
        read = ReadInputs({name: digest for name, digest in now.items() if digest})
        read.digests |= {  # Workers may have other files and variables than this process.
            name: one.digest for name, one in self._replay.reads.items() if name in before
        }
        read.add(self._replay.reads)
        names = {*before, *read.digests} - read.written
        return read, sorted(name for name in names if before.get(name) != read.digests.get(name))

    def _stale_groups(self) -> list[_Group]:
        return [
            _Group(setting, origin, rows)
            for setting in self._settings
            for origin, rows in self._stored.by_origin(setting.key).items()
            if self._fingerprint.origin(setting)
            not in origins_of(self._stored, self._saved, setting.key, origin, rows)
        ]

    def _replay_all(self, stale: list[_Group], checked: Ints, cause: str) -> str:
        """Refuse unless every stale row of this shard agrees, and give a line for the record."""
        stored, options, mine = self._stored, self._options, []
        for group in stale:
            reps = stored.reps[group.rows]
            own = in_shard(group.setting.key, int(reps.max()) + 1, options.shard)
            mine.append(group.rows[np.isin(reps, own)])
        rows = _union(mine)
        rows = rows[~stored.failed[rows]] if options.retry_failed else repeatable_rows(stored, rows)
        warnings.warn(
            f"{options.out}: {cause}, so {len(rows):,} stored replicates run again, to show that "
            "they still hold; force (--force) would keep them after a spot check",
            stacklevel=first_caller_outside(),
        )
        if mismatch := self._replay.first_mismatch(np.setdiff1d(rows, checked)):
            raise self._refusal(mismatch, cause)
        return f"{cause}; {len(rows):,} stored replicates were run again and agree"

    def _kept_by_force(self, mismatch: Mismatch | None, cause: str) -> list[str]:
        """Warn of what is let through, and give it for the record."""
        found = [cause] if cause else []
        found += [f"the numbers changed ({mismatch.text})"] if mismatch else []
        if found:
            warnings.warn(
                f"{self._options.out}: {', and '.join(found)}; the stored replicates were kept by "
                "force",
                stacklevel=first_caller_outside(),
            )
        return found[-1:]

    def _refusal(self, mismatch: Mismatch, cause: str) -> ValueError:
        if self._stored.failed[mismatch.row]:
            advice = "If you mended that failure, use retry_failed (--retry-failed)"
        else:
            advice = "Use another folder, or force (--force) if this output is a timing"
        cause = cause or (
            "perhaps a data file or a library differs, or the trial draws outside rng"
        )
        return ValueError(
            f"the numbers changed ({mismatch.text}) since {self._options.out} was written: "
            f"{cause}. {advice}"
        )

    def _cause(self, present: Manifest, changed_reads: list[str]) -> str:
        """Why some groups are stale."""
        before, now = self._saved.get("inputs_by_name", {}), present["inputs_by_name"]
        changed = [name for name in now if before.get(name, now[name]) != now[name]]
        changed = [name for name in changed if f"the package {name}" not in changed]
        # The trial's digest covers all that it uses, so it is named only if nothing else is.
        names = version_changes(self._saved, present) or [name for name in changed if name != TRIAL]
        if names := [*names, *changed_reads] or changed:
            more = ", ..." if len(names) > _NAMES_SHOWN else ""
            return f"the study's inputs changed ({', '.join(names[:_NAMES_SHOWN])}{more})"
        return "the study's inputs changed since some settings last ran"


def _union(rows: list[Ints]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.intp), *rows]))
