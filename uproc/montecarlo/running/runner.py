"""One run of a study: check the folder, compute what is missing, and save as it goes."""

import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from uproc._checks import Ints
from uproc.montecarlo.analysing.results import Results
from uproc.montecarlo.plan import UNSHARDED, Options, Plan, in_shard
from uproc.montecarlo.running.checks import ColumnCheck, EarlyFailureCheck, RepeatCheck
from uproc.montecarlo.running.fingerprint import Fingerprint, Input
from uproc.montecarlo.running.manifest import check_identity, describe, replicates_asked
from uproc.montecarlo.running.monitor import Meter, StallWatch
from uproc.montecarlo.running.packages import package_versions
from uproc.montecarlo.running.precision import next_stages
from uproc.montecarlo.running.processes import Processes
from uproc.montecarlo.running.reads import ReadInputs, Recorder
from uproc.montecarlo.running.replicates import Batch, Job, Outcome
from uproc.montecarlo.running.resume import FolderCheck, settings_to_check
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.shipping import home_of
from uproc.montecarlo.running.workers import InProcess, Workers
from uproc.montecarlo.storing.lease import lease
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.rows import Replicates, Rows, join
from uproc.montecarlo.storing.saver import Saver
from uproc.montecarlo.storing.store import Folder

_BATCHES_PER_JOIN = 500  # Join the tables of this many: each has an overhead in memory.

# A trial that runs in this process may fill a cache of the user's, which must not count as an edit.
# For each folder, this maps the inputs after its last run to what they were before that run.
_side_effects: dict[Path, dict[Input, Input]] = {}


def run(plan: Plan, options: Options) -> Results:
    """Run a study, and give the replicates that it asks for."""
    with ExitStack() as stack:
        return _Run(plan, options, stack).results()


def verify(plan: Plan, options: Options) -> tuple[Manifest, set[str]]:
    """Refuse a folder that the study would not accept. Nothing is written.

    Otherwise give the folder's next manifest, and the user's modules that the study reaches.
    """
    with ExitStack() as stack:
        checking = _Run(plan, options, stack)
        manifest = checking.check(Folder(options.out or ""), reporting=True)
        return manifest, set(checking.fingerprint.files)


class _Run:
    def __init__(self, plan: Plan, options: Options, stack: ExitStack) -> None:
        self.plan, self.options, self.stack = plan, options, stack
        self.folder = None if options.out is None else Folder(options.out)
        self.settings = list(plan.design.settings.values())
        self.pieces: list[Rows] = []
        self.stored = Replicates([], plan.design.factors)
        self.repeat_check = RepeatCheck(self.settings)
        self.imported: set[str] = set()
        self.tried: dict[int, Ints] = {}  # The replicates that this run has computed or retried.
        self.started: Workers | None = None
        self.recorder: Recorder | None = None
        self.read = ReadInputs({})
        if self.folder:
            self.recorder = Recorder(home_of(plan.trial))
            self.fingerprint = Fingerprint(plan, _side_effects.get(self.folder.path))

    def results(self) -> Results:
        if self.folder:
            self.open(self.folder)
        plan, wanted = self.next_stage()
        self.compute(wanted)
        while self.options.precision:
            plan, wanted = self.next_stage()
            self.amend_manifest(replicates_asked(plan))
            if not self.compute(wanted):
                break
        self.record_reads()  # Again, since a shard that started meanwhile may have overwritten it.
        self.pieces.clear()
        frame = self.stored.frame(plan.wanted(self.options.shard))
        return Results(frame, self.stored.factors, plan.expected)

    def next_stage(self) -> tuple[Plan, dict[str, Ints]]:
        """The plan as far as it is known, and the replicates of it that this run must have."""
        plan, options = self.plan, self.options
        if not options.precision:
            return plan, plan.wanted(options.shard)
        stages = next_stages(options.precision, plan.counts(), self.stored)
        wanted = {
            key: in_shard(key, stage.reps, options.shard if stage.divisible else UNSHARDED)
            for key, stage in stages.items()
        }
        return replace(plan, reps={key: stage.reps for key, stage in stages.items()}), wanted

    def workers(self) -> Workers:
        if self.started is None:
            options = self.options
            job = Job(self.plan.trial, self.plan.seed, self.settings, self.recorder)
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

    def open(self, folder: Folder) -> None:
        """Read the folder and check it against the study. Nothing is stored until both agree."""
        folder.manifest_if_started()  # Leave no lease among other people's files.
        contents = {one.name: one.content for one in self.fingerprint.inputs}
        self.stack.enter_context(lease(folder, contents, force=self.options.force))
        manifest = self.check(folder)
        self.read = ReadInputs(manifest["read"])
        folder.tidy()
        if manifest != folder.manifest_if_started():
            folder.write_manifest(manifest)

    def check(self, folder: Folder, *, reporting: bool = False) -> Manifest:
        """Read what is stored, and give the next manifest."""
        present = describe(self.plan, self.options, self.fingerprint)
        if not (saved := folder.manifest_if_started()):
            return present
        check_identity(saved, present, folder.name)
        self.pieces = folder.read(saved)
        self.stored = Replicates(self.pieces, self.plan.design.factors)
        plan, wanted = self.next_stage()
        self.settings = settings_to_check(plan.design, self.stored)
        check = FolderCheck(
            plan, self.options, self.fingerprint, saved, self.stored, self.settings, self.workers
        )
        adding = not reporting and any(map(len, self.todo(wanted).values()))
        return check.next_manifest(present | replicates_asked(plan), adding=adding)

    def todo(self, wanted: dict[str, Ints]) -> dict[int, Ints]:
        """The wanted replicates that are not stored, by position of their setting."""
        todo = {}
        for at, (key, reps) in enumerate(wanted.items()):
            rows = self.stored.positions(key)
            have = self.stored.reps[rows]
            if self.options.retry_failed:
                have = np.append(have[~self.stored.failed[rows]], self.tried.get(at, have[:0]))
            todo[at] = reps[~np.isin(reps, have)] if len(have) else reps
        return todo

    def compute(self, wanted: dict[str, Ints]) -> bool:
        """Compute and save those of these replicates that are missing, and tell if any were."""
        todo = self.todo(wanted)
        if not any(map(len, todo.values())):
            return False
        if self.options.retry_failed:
            self.tried = {
                at: np.append(self.tried.get(at, new[:0]), new) for at, new in todo.items()
            }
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
            stack.enter_context(StallWatch(workers, schedule, self.settings, save_early))
            before = sum(map(len, wanted.values())) - schedule.total
            meter = stack.enter_context(
                Meter(schedule, before, "replicates", show=self.options.progress)
            )
            fresh, unsaved = list[Rows](), list[Rows]()
            for finished in schedule.run(workers):
                if finished:
                    batch, outcome = finished
                    early.watch(batch, outcome)
                    self.repeat_check.watch(batch, outcome)
                    self.note_inputs(outcome)
                    fresh.append(columns.rows(batch, outcome))
                    unsaved += fresh[-1:] if saver else []
                    meter.failed += len(batch.reps) - outcome.exceptions.count(None)
                # Failures are saved only once a replicate has run, so a broken trial leaves none.
                if saver and (early.passed or schedule.done == schedule.total):
                    saver.add(unsaved)
                    unsaved.clear()
                    saver.check()
                if len(fresh) == _BATCHES_PER_JOIN:
                    self.pieces.append(join(fresh))
                    fresh.clear()
                meter.update(workers.count())
            self.pieces += fresh
        self.stored = Replicates(self.pieces, self.plan.design.factors)
        return True

    def note_inputs(self, outcome: Outcome) -> None:
        """Record what a batch read and the packages that it loaded, before its rows are saved."""
        if self.folder and outcome.imported - self.imported:
            self.imported |= outcome.imported
            versions = self.folder.manifest()["versions"]
            self.amend_manifest({"versions": versions | package_versions(self.imported)})
        known = len(self.read.digests), len(self.read.written)
        if (changed := self.read.add(outcome.reads)) and not self.options.force:
            raise ValueError(
                f"{changed[0]}, which the trial reads, changed while the study ran, or differs "
                "between its workers; restore it and run again, or use another folder"
            )
        if known != (len(self.read.digests), len(self.read.written)):
            self.record_reads()

    def record_reads(self) -> None:
        if self.folder:
            digests = self.read.digests | self.folder.manifest().get("read", {})
            names = sorted(digests.keys() - self.read.written)
            self.amend_manifest({"read": {name: digests[name] for name in names}})

    def amend_manifest(self, entries: Manifest) -> None:
        if self.folder and (saved := self.folder.manifest()) != saved | entries:
            self.folder.write_manifest(saved | entries)

    def note_side_effects(self) -> None:
        if self.folder:
            _side_effects[self.folder.path] = self.fingerprint.side_effects()
