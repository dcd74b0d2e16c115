"""A study's code, saved run and versions in one archive, for a paper's supplement."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from uproc.montecarlo.design import SettingLabels
from uproc.montecarlo.plan import Plan
from uproc.montecarlo.running.fingerprint import Fingerprint
from uproc.montecarlo.running.manifest import replicates_asked
from uproc.montecarlo.running.packages import is_library, is_own, package_versions, version_of
from uproc.montecarlo.running.runner import verify
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.status import status_of
from uproc.montecarlo.storing.store import Folder

_RUN, _OWN_FILES = "run", ("README.md", "requirements.txt")
_README = """\
# The study in {file}

`{file}` defines a Monte Carlo study for uproc, and `run/` holds its replicates: {status}.
They were computed with Python {python}. Run these commands in this folder.

Install the packages in the versions that were used:

```bash
pip install -r requirements.txt
```

Make the tables and figures of the stored replicates, in `run/report/`:

```bash
uproc report run
```

Compute every replicate again, and make the same tables and figures in `redo/report/`:

```bash
{command}
uproc report redo
```

Another processor, or another version of a package, may change the last digits.
"""


def write_bundle(
    plan: Plan, file: Path, modules: set[str], folder: Folder, out: Path, include: list[Path]
) -> list[str]:
    """Write the archive, and give the names in it. Loading `file` imported the `modules`."""
    manifest = folder.manifest()
    verify(plan, folder)
    stored = folder.replicates(manifest)
    status = status_of(stored, manifest)
    if status.missing:
        raise ValueError(f"{folder.name} lacks {status.missing:,} replicates; run the study first")
    modules = modules | Fingerprint(plan).files.keys()
    sources = _sources(file, modules, include)
    libraries = {name.partition(".")[0] for name in modules if is_library(sys.modules.get(name))}
    command = _command(plan, file, manifest)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for name, source in sources.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, root / name)
        shutil.copytree(folder.path / "parts", root / _RUN / "parts")
        shutil.copyfile(folder.path / "study.json", root / _RUN / "study.json")
        python = manifest["versions"]["python"]
        texts = (
            _README.format(file=file.name, status=status, python=python, command=command),
            _requirements(package_versions(libraries) | manifest["versions"]),
        )
        for own, text in zip(_OWN_FILES, texts, strict=True):
            (root / own).write_text(text, encoding="utf-8")
        names = sorted(one.relative_to(root).as_posix() for one in root.rglob("*") if one.is_file())
        ran = (key for key in stored.settings if key in plan.design.settings)
        for key in [key for key in ran if not stored.failed[stored.positions(key)[0]]][:1]:
            _try_out(root, file, int(stored.reps[stored.positions(key)[0]]), stored.settings[key])
        with ZipFile(out, "w", ZIP_DEFLATED) as archive:
            for member in names:
                archive.write(root / member, member)
    return names


def _sources(file: Path, modules: Iterable[str], include: list[Path]) -> dict[Path, Path]:
    """The user's files, by their place in the archive."""
    home = file.resolve().parent
    sources = {Path(file.name): file}
    for name in modules:
        if is_own(module := sys.modules.get(name)):
            source = Path(vars(module)["__file__"]).resolve()
            depth = name.count(".") + (source.name == "__init__.py")
            root = home if source.is_relative_to(home) else source.parents[depth]
            sources[source.relative_to(root)] = source
    for path in include:
        place = path.absolute().parent.resolve() / path.name  # A link counts where it stands.
        if not place.is_relative_to(home) or path.name == "..":
            raise ValueError(f"--include takes what lies in {home}, and {path} does not")
        files = [one for one in place.rglob("*") if one.is_file()] if place.is_dir() else [place]
        sources |= {one.relative_to(home): one for one in files}
    for place in sources:
        if place.parts[0] in (_RUN, "redo", *_OWN_FILES):
            raise ValueError(f"the bundle has a {place.parts[0]} of its own; rename yours")
    return sources


def _command(plan: Plan, file: Path, manifest: Manifest) -> str:
    """The command that asks for what the folder's latest run did."""
    words = ["uproc", "run", file.name, "--out", "redo"]
    if precision := manifest.get("precision"):
        words += ["--reps", str(manifest["pilot"])] if manifest["pilot"] else []
        words += [f"--precision={output}={error}" for output, error in precision.items()]
    elif not manifest.get("reps_by_cell"):
        words += ["--reps", str(manifest["reps"])]
    elif manifest["reps_by_cell"] != replicates_asked(plan)["reps_by_cell"]:
        raise ValueError(f"{file} asks for other numbers of replicates than were run; run it first")
    if manifest["cells"] != [setting.labels for setting in plan.design.settings.values()]:
        raise ValueError(f"{file} has another grid than the folder's latest run; run it first")
    words += ["--timeout", str(manifest["timeout"])] if manifest.get("timeout") else []
    return shlex.join(words)


def _requirements(used: dict[str, str]) -> str:
    """The packages that were used, and all that they need as it is installed here."""
    pins, waiting = {}, [name for name in used if name != "python"]
    recorded = {_canonical(name): version for name, version in used.items()}
    while waiting:
        name = _canonical(waiting.pop())
        if name not in pins and (version := recorded.get(name) or version_of(name)):
            pins[name] = version
            needs = (version_of(name) and metadata.requires(name)) or []
            waiting += [re.split(r"[^\w.-]", need)[0] for need in needs if "extra" not in need]
    return "".join(f"{name}=={pins[name]}\n" for name in sorted(pins))


def _canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _try_out(root: Path, file: Path, rep: int, labels: SettingLabels) -> None:
    """Run one replicate from the copied files alone, to find any that are missing."""
    command = [sys.executable, "-B", "-m", "uproc", "replay", file.name, "--rep", str(rep), "--"]
    command += [f"{factor}={label}" for factor, label in labels.items()]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
        raise ValueError(
            f"the study does not run from the bundle's files alone ({cause}); name the data or "
            "modules that it needs with --include"
        )
