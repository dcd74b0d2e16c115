"""One run of a study: check the folder, compute what is missing, and save as it goes."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np

from uproc._checks import Ints
from uproc.montecarlo.analysing.results import Results
from uproc.montecarlo.design import Setting, SettingLabels, setting_text
from uproc.montecarlo.plan import Options, Plan
from uproc.montecarlo.running import resume
from uproc.montecarlo.running.cluster import Cluster
from uproc.montecarlo.running.meter import Meter
from uproc.montecarlo.running.replicates import Batch, Job, Outcome
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import InProcess, Processes, Workers
from uproc.montecarlo.storing.rows import Replicates, Rows, join, output_types, rows_of
from uproc.montecarlo.storing.store import Folder, Manifest, Saver

EARLY_FAILURES = 20
_LOOSE_BATCHES = 500  # A table of its own takes far more memory than a slow batch has data.


class BrokenTrial(RuntimeError):
    """The first replicates of a study all failed."""

    def __init__(self, traceback: str, rep: int, labels: SettingLabels) -> None:
        super().__init__(traceback, rep, labels)
        self.traceback, self.rep, self.labels = traceback, rep, labels

    def __str__(self) -> str:
        return (
            f"the first {EARLY_FAILURES} replicates all failed, so the study stopped. "
            f"Replicate {self.rep} of {setting_text(self.labels)}:\n{self.traceback}"
        )


def run(plan: Plan, options: Options) -> Results:
    """Run a study, and give the replicates that it asks for."""
    with ExitStack() as stack:
        return _Run(plan, options, stack).results()


class _Run:
    def __init__(self, plan: Plan, options: Options, stack: ExitStack) -> None:
        self.plan, self.options, self.stack = plan, options, stack
        self.folder = None if options.out is None else Folder(options.out)
        self.settings = list(plan.design.settings.values())
        self.wanted = plan.wanted(options.shard)
        self.pieces: list[Rows] = []
        self.stored = Replicates([], plan.design.factors)
        self.todo = dict(enumerate(self.wanted.values()))
        self.started: Workers | None = None

    def results(self) -> Results:
        manifest = self.open(self.folder) if self.folder else None
        if any(map(len, self.todo.values())):
            self.compute()
            self.stored = Replicates(self.pieces, self.plan.design.factors)
            self.pieces.clear()
            if self.folder and manifest:
                self.note_side_effects(self.folder, manifest)
        return Results(self.stored.frame(self.wanted), self.stored.factors, self.plan.expected)

    def workers(self) -> Workers:
        if self.started is None:
            job = Job(self.plan.trial, self.plan.seed, self.settings)
            if self.options.client is not None:
                self.started = Cluster(job, self.options.client)
            elif self.options.processes:
                self.started = Processes(job, self.options.processes)
            else:
                self.started = InProcess(job)
            self.stack.callback(self.started.close)
        return self.started

    def open(self, folder: Folder) -> Manifest:
        """Read the folder and check it against the study. Nothing is written until both agree."""
        manifest, saved = resume.describe(self.plan), folder.manifest_if_started()
        if saved:
            resume.check_identity(saved, manifest, folder.name)
            self.pieces = folder.read(saved)
            self.stored = Replicates(self.pieces, self.plan.design.factors)
            self.todo = {at: self.missing(setting) for at, setting in enumerate(self.settings)}
            changes = self.changes(saved, manifest, folder) if self.pieces else []
            manifest = resume.updated(
                saved, manifest, changes, self.options.force and bool(changes)
            )
            folder.tidy()
        if manifest != saved:
            folder.write_manifest(manifest)
        return manifest

    def missing(self, setting: Setting) -> Ints:
        rows = self.stored.positions(setting.key)
        if self.options.retry_failed:
            rows = rows[~self.stored.failed[rows]]
        wanted = self.wanted[setting.key]
        return wanted[~np.isin(wanted, self.stored.reps[rows])]

    def changes(self, saved: Manifest, present: Manifest, folder: Folder) -> list[str]:
        """What differs from the saved run, if the options allow it."""
        force, adding = self.options.force, any(map(len, self.todo.values()))
        code, numbers = resume.code_change(saved, present), None
        if code and not (force or self.options.retry_failed):
            raise ValueError(
                f"{code} since {folder.name} was written. Use another folder; or retry_failed "
                "(--retry-failed) if you mended a failure; or force (--force) to mix old "
                "replicates with new"
            )
        if adding or code or resume.may_have_drifted(saved, present):
            checks = self.placed(resume.choose_checks(self.plan, self.stored))
            numbers = resume.number_change(checks, self.workers()) if checks else None
        if numbers and not force:
            raise ValueError(
                f"{numbers} since {folder.name} was written. A helper, a constant or a library "
                "differs, or the trial draws on something other than rng. Use another folder, "
                "or force (--force) if this output is a timing"
            )
        return [change for change in (code, numbers) if change]

    def placed(self, checks: list[resume.ReplayCheck]) -> dict[int, resume.ReplayCheck]:
        """Each check under the position of its setting, which is added to the job if need be."""
        self.settings += [
            w.setting for w in checks if w.setting.key not in self.plan.design.settings
        ]
        positions = {setting.key: at for at, setting in enumerate(self.settings)}
        return {positions[check.setting.key]: check for check in checks}

    def compute(self) -> None:
        schedule, workers = Schedule(self.todo), self.workers()
        early = EarlyFailureCheck(self.todo, self.settings, passed=not self.stored.failed.all())
        types: dict[str, set[type]] = {}
        output_types(self.stored.table, types)
        with ExitStack() as stack:
            saver = self.folder and Saver(self.folder, self.plan.design, self.plan.seed)
            if saver:
                stack.callback(saver.close)
            before = sum(map(len, self.wanted.values())) - schedule.total
            meter = stack.enter_context(Meter(schedule, before, show=self.options.progress))
            fresh, unsaved = list[Rows](), list[Rows]()
            for finished in schedule.run(workers):
                if finished:
                    batch, outcome = finished
                    early.watch(batch, outcome)
                    labels = self.settings[batch.setting].labels
                    rows = rows_of(labels, batch.reps, outcome.outputs, outcome.exceptions)
                    output_types(rows.table, types)
                    fresh.append(rows)
                    unsaved += [rows] if saver else []
                    meter.failed += len(batch.reps) - outcome.exceptions.count(None)
                # Do not save the failures of an aborted start.
                if saver and (early.passed or schedule.done == schedule.total):
                    saver.add(unsaved)
                    unsaved.clear()
                if len(fresh) == _LOOSE_BATCHES:
                    self.pieces.append(join(fresh))
                    fresh.clear()
                meter.update(workers.count())
            self.pieces += fresh

    def note_side_effects(self, folder: Folder, manifest: Manifest) -> None:
        """A trial that ran in this process may have filled a cache, and that is no change."""
        if isinstance(self.started, InProcess):
            inputs = resume.inputs_of(self.plan)
            if inputs not in manifest["inputs"]:
                folder.write_manifest(manifest | {"inputs": [manifest["inputs"][0], inputs]})


class EarlyFailureCheck:
    """Stops a study whose first replicates, shared evenly among its settings, all fail."""

    def __init__(self, todo: Mapping[int, Ints], settings: list[Setting], *, passed: bool) -> None:
        self.passed, self._settings = passed, settings
        share = math.ceil(EARLY_FAILURES / sum(len(reps) > 0 for reps in todo.values()))
        self._owed = +Counter({setting: min(share, len(reps)) for setting, reps in todo.items()})
        self._failed = 0
        self._first: tuple[Batch, Outcome] | None = None

    def watch(self, batch: Batch, outcome: Outcome) -> None:
        """Count a finished batch, and raise `BrokenTrial` if the start has failed."""
        self.passed = self.passed or None in outcome.exceptions
        if self.passed:
            return
        first, failure = self._first = self._first or (batch, outcome)
        self._failed += len(batch.reps)
        self._owed[batch.setting] -= len(batch.reps)
        if self._owed[batch.setting] <= 0:
            del self._owed[batch.setting]
        if self._failed >= EARLY_FAILURES and not self._owed:
            raise BrokenTrial(
                failure.traceback, first.reps[0], self._settings[first.setting].labels
            )
