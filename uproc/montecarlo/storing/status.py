"""How much of a saved run is done."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from uproc.montecarlo.design import setting_key
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.rows import Replicates, table_of


@dataclass(frozen=True)
class Status:
    """Counts against the design of the latest run. `extra` replicates are stored beyond it."""

    settings: pd.DataFrame
    done: int
    failed: int
    missing: int
    extra: int
    exceptions: list[tuple[str, int]]

    def __str__(self) -> str:
        counts = f"{self.done:,} done, {self.failed:,} failed, {self.missing:,} missing"
        return counts + (f"; {self.extra:,} more are stored" if self.extra else "")


def status_of(stored: Replicates, manifest: Manifest) -> Status:
    """Count the done, failed and missing replicates of each setting."""
    rows, exceptions = [], Counter[str]()
    counts = manifest.get("reps_by_cell") or [manifest["reps"]] * len(manifest["cells"])
    for labels, reps in zip(manifest["cells"], counts, strict=True):
        positions = stored.positions(setting_key(labels))
        positions = positions[stored.reps[positions] < reps]
        failed = positions[stored.failed[positions]]
        exceptions.update(stored.table["exception"].take(failed).to_pylist())
        found = len(positions) - len(failed), len(failed), reps - len(positions)
        rows.append([*(labels[factor] for factor in stored.factors), *found])
    settings = table_of(rows, stored.factors, ["done", "failed", "missing"])
    done, lost, missing = (int(settings[name].sum()) for name in ["done", "failed", "missing"])
    extra = len(stored.reps) - done - lost
    return Status(settings, done, lost, missing, extra, exceptions.most_common(5))
