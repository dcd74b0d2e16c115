"""One run of a study: check the folder, compute what is missing, and save as it goes."""

import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from uproc._checks import Ints
from uproc.montecarlo.analysing.results import Results
from uproc.montecarlo.plan import Options, Plan
from uproc.montecarlo.running.checks import ColumnCheck, EarlyFailureCheck, RepeatCheck
from uproc.montecarlo.running.fingerprint import Fingerprint, Input
from uproc.montecarlo.running.manifest import check_identity, describe, replicates_asked
from uproc.montecarlo.running.meter import Meter
from uproc.montecarlo.running.packages import package_versions
from uproc.montecarlo.running.precision import counts_for
from uproc.montecarlo.running.processes import Processes
from uproc.montecarlo.running.replicates import Batch, Job, Outcome
from uproc.montecarlo.running.resume import ReplayCheck
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.watch import Watch
from uproc.montecarlo.running.workers import InProcess, Workers
from uproc.montecarlo.storing.lease import lease
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.rows import Replicates, Rows, join
from uproc.montecarlo.storing.saver import Saver
from uproc.montecarlo.storing.store import Folder

_LOOSE_BATCHES = 500  # A table of its own takes far more memory than a slow batch has data.

# A trial that runs in this process may fill a cache of the user's, and that is no change. By
# folder: the inputs that a run left behind, each with what it was before.
_side_effects: dict[Path, dict[Input, Input]] = {}


def run(plan: Plan, options: Options) -> Results:
    """Run a study, and give the replicates that it asks for."""
    with ExitStack() as stack:
        return _Run(plan, options, stack).results()


def verify(plan: Plan, folder: Folder) -> None:
    """Refuse a folder whose replicates the study would not accept. Nothing is written."""
    with ExitStack() as stack:
        _Run(plan, Options(folder.name), stack).check(folder, {})


class _Run:
    def __init__(self, plan: Plan, options: Options, stack: ExitStack) -> None:
        self.plan, self.options, self.stack = plan, options, stack
        self.folder = None if options.out is None else Folder(options.out)
        self.settings = list(plan.design.settings.values())
        self.pieces: list[Rows] = []
        self.stored = Replicates([], plan.design.factors)
        self.repeat_check = RepeatCheck(self.settings)
        self.imported: set[str] = set()
        self.started: Workers | None = None
        if self.folder:
            self.fingerprint = Fingerprint(plan, _side_effects.get(self.folder.path))

    def results(self) -> Results:
        plan, options = self.plan, self.options
        # Every shard needs the whole pilot, from which it works out the same numbers.
        wanted = plan.wanted((0, 1) if options.precision else options.shard)
        if self.folder:
            self.open(self.folder, wanted)
        self.compute(wanted)
        if options.precision:
            plan = replace(plan, reps=counts_for(options.precision, plan, self.stored))
            self.amend_manifest(replicates_asked(plan))
            wanted, pilot = plan.wanted(options.shard), self.plan.counts()
            self.compute({key: reps[reps >= pilot[key]] for key, reps in wanted.items()})
        self.pieces.clear()
        return Results(self.stored.frame(wanted), self.stored.factors, plan.expected)

    def workers(self) -> Workers:
        if self.started is None:
            job, options = Job(self.plan.trial, self.plan.seed, self.settings), self.options
            if options.client is not None:
                from uproc.montecarlo.running.cluster import Cluster

                self.started = Cluster(job, options.client)
            elif options.processes or options.timeout < math.inf:  # Only a process can be stopped.
                self.started = Processes(job, options.processes or 1)
            else:
                self.started = InProcess(job)
                self.stack.callback(self.note_side_effects)
            self.stack.callback(self.started.close)
        return self.started

    def open(self, folder: Folder, wanted: dict[str, Ints]) -> None:
        """Read the folder and check it against the study. Nothing is stored until both agree."""
        folder.manifest_if_started()  # Leave no lease among other people's files.
        contents = {one.name: one.content for one in self.fingerprint.inputs}
        self.stack.enter_context(lease(folder, contents, force=self.options.force))
        manifest = self.check(folder, wanted)
        folder.tidy()
        if manifest != folder.manifest_if_started():
            folder.write_manifest(manifest)

    def check(self, folder: Folder, wanted: dict[str, Ints]) -> Manifest:
        """Read what is stored, and give the next manifest."""
        present = describe(self.plan, self.options, self.fingerprint)
        if not (saved := folder.manifest_if_started()):
            return present
        check_identity(saved, present, folder.name)
        self.pieces = folder.read(saved)
        self.stored = Replicates(self.pieces, self.plan.design.factors)
        if self.options.precision and not any(map(len, self.todo(wanted).values())):
            counts = counts_for(self.options.precision, self.plan, self.stored)
            plan = replace(self.plan, reps=counts)
            wanted, present = plan.wanted(self.options.shard), present | replicates_asked(plan)
        check = ReplayCheck(self.stored, saved, self.plan.design, self.fingerprint)
        self.settings += [s for s in check.settings if s.key not in self.plan.design.settings]
        positions = {setting.key: at for at, setting in enumerate(self.settings)}
        adding = any(map(len, self.todo(wanted).values()))
        return check.manifest(
            present, self.options, folder.name, lambda: (self.workers(), positions), adding=adding
        )

    def todo(self, wanted: dict[str, Ints]) -> dict[int, Ints]:
        """The wanted replicates that are not stored, by position of their setting."""
        todo = {}
        for at, (key, reps) in enumerate(wanted.items()):
            rows = self.stored.positions(key)
            if self.options.retry_failed:
                rows = rows[~self.stored.failed[rows]]
            todo[at] = reps[~np.isin(reps, self.stored.reps[rows])] if len(rows) else reps
        return todo

    def compute(self, wanted: dict[str, Ints]) -> None:
        todo = self.todo(wanted)
        if not any(map(len, todo.values())):
            return
        repeats = self.repeat_check.choose(todo)
        schedule = Schedule(todo, timeout=self.options.timeout, repeats=repeats)
        early = EarlyFailureCheck(todo, self.settings, passed=not self.stored.failed.all())
        columns, workers = ColumnCheck(self.stored, self.settings), self.workers()
        saver = self.folder and Saver(self.folder, self.plan, self.fingerprint.origin)

        def save_early(batch: Batch, outcome: Outcome) -> None:
            if saver:
                with suppress(TypeError):  # The run is refused when the batch ends.
                    saver.add([columns.rows(batch, outcome)])

        with ExitStack() as stack:
            if saver:
                stack.callback(saver.close)
            stack.enter_context(Watch(workers, schedule, self.settings, save_early))
            before = sum(map(len, wanted.values())) - schedule.total
            meter = stack.enter_context(Meter(schedule, before, show=self.options.progress))
            fresh, unsaved = list[Rows](), list[Rows]()
            for finished in schedule.run(workers):
                if finished:
                    batch, outcome = finished
                    early.watch(batch, outcome)
                    self.repeat_check.watch(batch, outcome)
                    self.note_imports(outcome.imported)
                    fresh.append(columns.rows(batch, outcome))
                    unsaved += fresh[-1:] if saver else []
                    meter.failed += len(batch.reps) - outcome.exceptions.count(None)
                # Do not save the failures of an aborted start.
                if saver and (early.passed or schedule.done == schedule.total):
                    saver.add(unsaved)
                    unsaved.clear()
                    saver.check()
                if len(fresh) == _LOOSE_BATCHES:
                    self.pieces.append(join(fresh))
                    fresh.clear()
                meter.update(workers.count())
            self.pieces += fresh
        self.stored = Replicates(self.pieces, self.plan.design.factors)

    def note_imports(self, modules: set[str]) -> None:
        """Record the packages that the trial loaded as it ran."""
        if self.folder and modules - self.imported:
            self.imported |= modules
            versions = self.folder.manifest()["versions"]
            self.amend_manifest({"versions": versions | package_versions(self.imported)})

    def amend_manifest(self, entries: Manifest) -> None:
        if self.folder and (saved := self.folder.manifest()) != saved | entries:
            self.folder.write_manifest(saved | entries)

    def note_side_effects(self) -> None:
        if self.folder:
            pairs = zip(Fingerprint(self.plan).inputs, self.fingerprint.inputs, strict=False)
            _side_effects[self.folder.path] = {
                after: before for after, before in pairs if after.name == before.name
            }
