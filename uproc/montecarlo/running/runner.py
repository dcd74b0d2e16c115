"""One run of a study: check the folder, compute what is missing, and save as it goes."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np

from uproc._checks import Ints
from uproc.montecarlo.analysing.results import Results
from uproc.montecarlo.design import Cell, Labels, cell_text
from uproc.montecarlo.plan import Options, Plan
from uproc.montecarlo.running import resume
from uproc.montecarlo.running.cluster import Cluster
from uproc.montecarlo.running.meter import Meter
from uproc.montecarlo.running.replicates import Batch, Job, Outcome
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import InProcess, Processes, Workers
from uproc.montecarlo.storing.rows import Replicates, Rows, join, output_types, rows_of
from uproc.montecarlo.storing.store import Folder, Manifest, Saver

OPENING = 20
_LOOSE_BATCHES = 500  # A table of its own takes far more memory than a slow batch has data.


class BrokenTrial(RuntimeError):
    """The first replicates of a study all failed."""

    def __init__(self, traceback: str, rep: int, labels: Labels) -> None:
        super().__init__(traceback, rep, labels)
        self.traceback, self.rep, self.labels = traceback, rep, labels

    def __str__(self) -> str:
        return (
            f"the first {OPENING} replicates all failed, so the study stopped. "
            f"Replicate {self.rep} of {cell_text(self.labels)}:\n{self.traceback}"
        )


def run(plan: Plan, options: Options) -> Results:
    """Run a study, and give the replicates that it asks for."""
    with ExitStack() as stack:
        return _Run(plan, options, stack).results()


class _Run:
    def __init__(self, plan: Plan, options: Options, stack: ExitStack) -> None:
        self.plan, self.options, self.stack = plan, options, stack
        self.folder = None if options.out is None else Folder(options.out)
        self.cells = list(plan.design.cells.values())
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
            job = Job(self.plan.trial, self.plan.seed, self.cells)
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
            self.todo = {at: self.missing(cell) for at, cell in enumerate(self.cells)}
            changes = self.changes(saved, manifest, folder) if self.pieces else []
            manifest = resume.updated(
                saved, manifest, changes, self.options.force and bool(changes)
            )
            folder.tidy()
        if manifest != saved:
            folder.write_manifest(manifest)
        return manifest

    def missing(self, cell: Cell) -> Ints:
        rows = self.stored.positions(cell.key)
        if self.options.retry_failed:
            rows = rows[~self.stored.failed[rows]]
        wanted = self.wanted[cell.key]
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
            witnesses = self.placed(resume.choose_witnesses(self.plan, self.stored))
            numbers = resume.number_change(witnesses, self.workers()) if witnesses else None
        if numbers and not force:
            raise ValueError(
                f"{numbers} since {folder.name} was written. A helper, a constant or a library "
                "differs, or the trial draws on something other than rng. Use another folder, "
                "or force (--force) if this output is a timing"
            )
        return [change for change in (code, numbers) if change]

    def placed(self, witnesses: list[resume.Witness]) -> dict[int, resume.Witness]:
        """Each witness under the position of its cell, which joins the job if it is not there."""
        self.cells += [w.cell for w in witnesses if w.cell.key not in self.plan.design.cells]
        positions = {cell.key: at for at, cell in enumerate(self.cells)}
        return {positions[witness.cell.key]: witness for witness in witnesses}

    def compute(self) -> None:
        schedule, workers = Schedule(self.todo), self.workers()
        opening = _Opening(self.todo, self.cells, passed=not self.stored.failed.all())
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
                    opening.watch(batch, outcome)
                    rows = rows_of(self.cells[batch.cell].labels, batch.reps, outcome)
                    output_types(rows.table, types)
                    fresh.append(rows)
                    unsaved += [rows] if saver else []
                    meter.failed += len(batch.reps) - outcome.exceptions.count(None)
                # A study that stops at its opening leaves no failures to stand in the mender's way.
                if saver and (opening.passed or schedule.done == schedule.total):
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


class _Opening:
    """Stops a study whose first replicates, shared evenly among its cells, all fail."""

    def __init__(self, todo: Mapping[int, Ints], cells: list[Cell], *, passed: bool) -> None:
        self.passed, self._cells = passed, cells
        share = math.ceil(OPENING / sum(len(reps) > 0 for reps in todo.values()))
        self._owed = +Counter({cell: min(share, len(reps)) for cell, reps in todo.items()})
        self._failed = 0
        self._first: tuple[Batch, Outcome] | None = None

    def watch(self, batch: Batch, outcome: Outcome) -> None:
        self.passed = self.passed or None in outcome.exceptions
        if self.passed:
            return
        first, failure = self._first = self._first or (batch, outcome)
        self._failed += len(batch.reps)
        self._owed[batch.cell] -= len(batch.reps)
        if self._owed[batch.cell] <= 0:
            del self._owed[batch.cell]
        if self._failed >= OPENING and not self._owed:
            raise BrokenTrial(failure.traceback, first.reps[0], self._cells[first.cell].labels)
