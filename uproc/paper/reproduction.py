"""Running the claims, and writing the folder of ``uproc reproduce``."""

import hashlib
import json
import platform
import time
from collections.abc import Iterator
from dataclasses import astuple, fields, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from matplotlib.figure import Figure

from uproc import __version__, style
from uproc.paper import figures
from uproc.paper.catalogue import CLAIMS, SECONDS, USUAL_SECONDS
from uproc.paper.claims.covertype import SOURCE
from uproc.paper.findings import Findings, Statement
from uproc.paper.lab import Lab
from uproc.report.axes import log_ticks
from uproc.report.figures import save_figure
from uproc.report.pages import write_page
from uproc.report.rounding import with_interval
from uproc.report.tables import write_csv

COMMAND = "uproc reproduce"
NEEDS_DATA = f"it needs --covertype FILE, which is {SOURCE}"
_OUTCOMES = {
    "theory": "statements came out as theory says",
    "published": "published results were reproduced",
    "observed": "observations of our own were repeated",
}
_WRITTEN = ["claims.csv", "report.html", "manifest.json", "tables", "figures", "studies"]
_PACKAGE = Path(__file__).parents[1]
_ONLY_DRAWING = [_PACKAGE / "paper" / "figures", _PACKAGE / "report"]


class Reproduction:
    """One run of the command into `lab.folder`. A claim's files are written once it is tested."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.out = lab, lab.folder
        self.statements: dict[str, list[Statement]] = {}
        self.not_run: list[str] = []
        self._versions = {"python": platform.python_version(), "uproc": __version__} | {
            name: version(name) for name in ["numpy", "scipy", "numba"]
        }
        self._source = source_digest(self._versions)
        self._manifest = _read_manifest(self.out)
        self._write_manifest()

    def expected_seconds(self, claims: list[str]) -> float:
        """About how long a full run of these claims will take, without those already finished."""
        this_run = {"seed": self.lab.seed, "quick": False, "source": self._source}
        left = [
            one for one in claims if not this_run.items() <= self._manifest.get(one, {}).items()
        ]
        cores = min(effective_n_jobs(self.lab.jobs), cpu_count())
        return float(sum(SECONDS.get(claim, USUAL_SECONDS) for claim in left) / cores)

    def test(self, claims: list[str]) -> Iterator[list[Statement] | None]:
        """Run what is missing of each claim, and yield its statements: None without its data."""
        self.not_run = [name for name in claims if name == "covertype" and self.lab.data is None]
        folder = self.out / "studies" / f"{self._source}-seed-{self.lab.seed}"
        # A quick run mostly compiles and draws, so there each worker takes whole claims.
        outer, inner = (self.lab.jobs, 1) if self.lab.quick else (1, self.lab.jobs)
        tested = Parallel(outer, return_as="generator", batch_size=1)(
            delayed(_test)(claim, replace(self.lab, folder=folder / claim, jobs=inner), self.out)
            for claim in claims
            if claim not in self.not_run
        )
        for claim in claims:
            if claim not in self.not_run:
                self.statements[claim], seconds = next(tested)
                self._record(claim, seconds)
            yield self.statements.get(claim)

    def wrong(self) -> list[str]:
        """The claims that did not come out as theory says."""
        return [
            claim
            for claim, statements in self.statements.items()
            if not all(statement.holds(quick=self.lab.quick) for statement in statements)
        ]

    def conclusion(self) -> str:
        """The outcome, with each basis counted apart."""
        every = [one for statements in self.statements.values() for one in statements]
        counts = []
        for basis, outcome in _OUTCOMES.items():
            held = [statement.holds() for statement in every if statement.basis == basis]
            if held or basis == "theory":
                counts.append(f"{sum(held)} of {len(held)} {outcome}.")
        text = " ".join(counts)
        if undecided := sum(statement.verdict == "inconclusive" for statement in every):
            allowed = ", as a quick run allows" if self.lab.quick else ""
            text += f" Inconclusive: {undecided}{allowed}."
        if self.wrong():
            text += f" Not as theory says: {', '.join(self.wrong())}."
        return text + "".join(f" Not run: {claim}." for claim in self.not_run)

    def write_summary(self) -> None:
        """Write claims.csv and report.html, for the claims of this run."""
        rows = [(claim, *astuple(one)) for claim, found in self.statements.items() for one in found]
        columns = ["claim", *(field.name for field in fields(Statement))]
        write_csv(pd.DataFrame(rows, columns=columns), self.out / "claims.csv")
        write_page(
            self.out / "report.html",
            "paper/report.html",
            title="On U-processes and clustering performance, reproduced",
            run=self,
            titles=CLAIMS,
            tables={claim: readable(found) for claim, found in self.statements.items()},
            needs_data=NEEDS_DATA,
        )

    def _record(self, claim: str, seconds: float) -> None:
        self._manifest[claim] = {
            "code": f"uproc/paper/claims/{claim.replace('-', '_')}.py",
            "seed": self.lab.seed,
            "quick": self.lab.quick,
            "source": self._source,
            "versions": self._versions,
            "seconds": round(seconds, 1),
        }
        self._write_manifest()

    def _write_manifest(self) -> None:
        manifest = {"format": 1, "command": COMMAND, "claims": self._manifest}
        self.out.mkdir(parents=True, exist_ok=True)
        draft = self.out / "manifest.json.draft"
        draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        draft.replace(self.out / "manifest.json")


def _test(claim: str, lab: Lab, out: Path) -> tuple[list[Statement], float]:
    """Write a claim's table and figure, and give its statements and the seconds that it took."""
    start, table = time.monotonic(), out / "tables" / f"{claim}.csv"
    found: Findings = import_module(f"uproc.paper.claims.{claim.replace('-', '_')}").run(lab)
    write_csv(found.table().convert_dtypes(), table)
    with style("neurips"):
        save_figure(figure_of(claim, pd.read_csv(table)), out / "figures", claim)
    return found.statements, time.monotonic() - start


def figure_of(claim: str, table: pd.DataFrame) -> Figure:
    """A claim's figure, drawn from its table by the function of its name in `paper.figures`."""
    name, figure = claim.replace("-", "_"), Figure(figsize=(5.5, 2.6))
    modules = [
        import_module(f"{figures.__name__}.{m.name}") for m in iter_modules(figures.__path__)
    ]
    next(vars(module)[name] for module in modules if name in vars(module))(figure, table)
    for ax in figure.axes:
        log_ticks(ax, "y")
    if any(ax.containers for ax in figure.axes):
        marks = "Bars and ±" if "exponent" in table else "Bars"
        figure.supxlabel(
            f"{marks} are 95% intervals.", x=0.995, ha="right", fontsize=7, color="0.3"
        )
    return figure


def readable(statements: list[Statement]) -> pd.DataFrame:
    """Statements as text, with each estimate rounded to its interval."""
    return pd.DataFrame(
        {
            "statement": one.statement
            + (" (control)" if one.control else "")
            + ("" if one.basis == "theory" else f" ({one.basis})"),
            "theory": f"{one.theory:.{9 if one.low == one.high else 4}g}".replace("-", "−"),
            "estimate [95% interval]": (
                f"{one.estimate:.9g}"
                if one.low == one.high
                else str(with_interval(one.estimate, one.low, one.high))
            ),
            "verdict": one.verdict,
        }
        for one in statements
    )


def source_digest(versions: dict[str, str]) -> str:
    """A hash of the library versions and of uproc's source, without the code that only draws."""
    digest = hashlib.sha256(json.dumps(versions).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        if not any(map(path.is_relative_to, _ONLY_DRAWING)):
            digest.update(path.relative_to(_PACKAGE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:12]


def _read_manifest(out: Path) -> dict[str, Any]:
    """How the tables and figures already in `out` were made. Other people's files are refused."""
    taken = [name for name in _WRITTEN if (out / name).exists()]
    if not taken:
        return {}
    try:
        manifest = json.loads((out / "manifest.json").read_bytes())
        if (manifest["command"], manifest["format"]) == (COMMAND, 1):
            return dict(manifest["claims"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    raise ValueError(
        f"{out} holds {', '.join(taken)}, which this version of {COMMAND} did not write and "
        "would overwrite: choose another --out"
    )
