"""The options of ``uproc reproduce``, and running a claim's studies under them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import uproc


class FailedReplicates(RuntimeError):
    """A study lost replicates, so its verdicts would be biased."""


@dataclass(frozen=True)
class Lab:
    """The folder of one claim's studies, the command's options, and any data it was given."""

    folder: Path
    seed: int = 0
    jobs: int = -1
    quick: bool = False
    data: NDArray[np.float64] | None = None

    def run(
        self,
        trial: Callable[..., Any],
        grid: Any,
        *,
        reps: int | Callable[..., int],
        quick: int,
        name: str = "",
    ) -> uproc.Results:
        """Run what is missing of a study, with `reps` replicates, or `quick` in a quick run.

        A claim takes about the fewest replicates with which a true statement is confirmed 99 times
        in 100. For an exponent, most of them go to the ends of the range of sizes.
        """
        study = uproc.Study(trial, grid, reps=quick if self.quick else reps, seed=self.seed)
        folder = self.folder / (name or trial.__name__)
        results = study.run(folder, n_jobs=self.jobs, progress=not self.quick)
        if failed := results.frame["exception"].count():
            raise FailedReplicates(
                f"{self.folder.name}: {failed:,} replicates failed, so nothing was judged"
            )
        return results
