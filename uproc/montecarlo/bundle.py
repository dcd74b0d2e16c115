"""A study's code, saved run and packages in one archive, for a paper's supplement."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from uproc.montecarlo.plan import Options, Plan, as_processes
from uproc.montecarlo.running.manifest import replicates_asked
from uproc.montecarlo.running.packages import is_library, is_own, package_versions
from uproc.montecarlo.running.reads import VARIABLE, ReadInputs, Recorder
from uproc.montecarlo.running.replay import Replay
from uproc.montecarlo.running.replicates import Job
from uproc.montecarlo.running.runner import verify
from uproc.montecarlo.running.workers import InProcess
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.status import status_of
from uproc.montecarlo.storing.store import Folder
from uproc.montecarlo.study import load_plan
from uproc.montecarlo.wheels import editable_owner, write_requirements

_RESERVED = ("run", "redo", "wheels", "README.md", "requirements.txt")
_README = """\
# The study in {file}

`{file}` defines a Monte Carlo study for uproc, and `run/` holds its replicates: {status}.
They were computed with Python {python}. Run these commands in this folder.
{external}
Install the packages in the versions that were used. Those that came from no index are in `wheels/`.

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
    file: Path,
    folder: Folder,
    out: Path,
    *,
    include: Sequence[Path],
    external: Sequence[str],
    variables: Sequence[str],
    jobs: int,
) -> list[str]:
    """Write the archive of the study in `file`, and give the names in it.

    Whatever the study reads must be accounted for: the archive holds the paths in `include`, its
    README sets the `variables`, and it only names the paths and variables in `external`.
    """
    if unset := [name for name in variables if name not in os.environ]:
        raise ValueError(f"--env names {unset[0]}, which is not set")
    manifest, loaded = folder.manifest(), set(sys.modules)
    with Recorder(file.resolve().parent).recording() as reads:
        plan = load_plan(file)
    modules = sys.modules.keys() - loaded
    checked, reached = verify(plan, Options(folder.name, 0 if jobs == 1 else as_processes(jobs)))
    status = status_of(folder.replicates(manifest), manifest)
    if status.missing:
        raise ValueError(f"{folder.name} lacks {status.missing:,} replicates; run the study first")
    exports = [shlex.join(["export", f"{name}={os.environ[name]}"]) for name in variables]
    outside = "".join(f"    {name}\n" for name in external)
    readme = _README.format(
        file=file.name,
        status=status,
        python=checked["versions"]["python"],
        external=outside and f"\nThe study also reads these, which you must supply:\n\n{outside}",
        command="\n".join([*exports, _command(plan, file, manifest)]),
    )
    sources, editable = _sources(file, modules | reached, include)
    home, left_out = file.resolve().parent, [Path(name).resolve() for name in external]
    (read := ReadInputs(checked["read"])).add(reads)
    for name in read.digests:
        if not name.startswith(VARIABLE):
            _check_supplied(home / name, [*sources.values(), *left_out])
        elif (variable := name[1:]) in os.environ and variable not in [*variables, *external]:
            raise ValueError(
                f"the study reads the environment variable {variable}; give --env {variable} to "
                f"publish its value in the README, or --external {variable} to keep it back"
            )
    libraries = {name.partition(".")[0] for name in modules if is_library(sys.modules.get(name))}
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary, "bundle").resolve()
        for place, source in sources.items():
            (root / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, root / place)
        shutil.copytree(folder.path / "parts", root / "run" / "parts")
        # Leave out the digests of variables, from which a short secret could be guessed.
        files = {n: d for n, d in manifest.get("read", {}).items() if not n.startswith(VARIABLE)}
        Folder(root / "run").write_manifest(manifest | {"read": files})
        (root / "README.md").write_text(readme, encoding="utf-8")
        write_requirements(root, [*package_versions(libraries), *checked["versions"]], editable)
        names = sorted(one.relative_to(root).as_posix() for one in root.rglob("*") if one.is_file())
        with ZipFile(draft := root.parent / "draft.zip", "w", ZIP_DEFLATED) as archive:
            for member in names:
                archive.write(root / member, member)
        for path in left_out:  # Lend the external files to the test run, as a reader would.
            if path.is_relative_to(home) and path.exists():
                (link := root / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
                if not link.exists():
                    link.symlink_to(path)
        for used in _try_out(root, file.name):
            _check_supplied(root / used, [root.parent, *left_out])
        shutil.copyfile(draft, out)
    return names


def _sources(
    file: Path, modules: Iterable[str], include: Sequence[Path]
) -> tuple[dict[Path, Path], dict[str, set[Path]]]:
    """The user's files, by their place in the archive; and the code of editable packages."""
    home = file.resolve().parent
    sources, editable = {Path(file.name): file}, defaultdict(set)
    for name in modules:
        if is_own(module := sys.modules.get(name)):
            source = Path(vars(module)["__file__"]).resolve()
            if source == file.resolve():
                continue
            root = source.parents[name.count(".") + (source.name == "__init__.py")]
            if root != home and (package := editable_owner(root)):
                editable[package].add(root / source.relative_to(root).parts[0])
            else:
                sources[source.relative_to(home if source.is_relative_to(home) else root)] = source
    for path in include:
        place = path.absolute().parent.resolve() / path.name  # A link counts where it stands.
        if not place.is_relative_to(home) or path.name == "..":
            raise ValueError(f"--include takes what lies in {home}, and {path} does not")
        files = [one for one in place.rglob("*") if one.is_file()] if place.is_dir() else [place]
        sources |= {one.relative_to(home): one for one in files}
    for place in sources:
        if place.parts[0] in _RESERVED:
            raise ValueError(f"the bundle has a {place.parts[0]} of its own; rename yours")
    return sources, editable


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


def _check_supplied(file: Path, supplied: list[Path]) -> None:
    if not any(file.resolve().is_relative_to(path.resolve()) for path in supplied):
        raise ValueError(
            f"the study reads {file}, which its readers will not have; keep it in the study's "
            "folder, read it by a relative path and name it with --include, or name it with "
            "--external to leave it out"
        )


def _try_out(root: Path, name: str) -> list[str]:
    """Refuse a bundle that does not give its numbers in a new process, or list what it used."""
    packages, verdict = root.parent / "packages", root.parent / "verdict.json"
    for wheel in (root / "wheels").iterdir():
        if not wheel.name.startswith("uproc-"):  # A copy of uproc would have to compile afresh.
            shutil.unpack_archive(wheel, packages, "zip")
    path = os.pathsep.join([str(packages), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-B", "-m", __name__, name, str(verdict)]
    done = subprocess.run(
        command, cwd=root, env=os.environ | {"PYTHONPATH": path}, capture_output=True
    )
    if verdict.exists():
        fault, used = json.loads(verdict.read_bytes())
    else:
        fault, used = done.stderr.decode(errors="replace").strip().rpartition("\n")[2], []
    if fault or done.returncode:
        raise ValueError(
            f"the study does not run from the bundle's files alone ({fault}); name the data or "
            "modules that it needs with --include"
        )
    return list(used)


def _replay_every_setting(file: Path) -> tuple[str | None, list[str]]:
    """In an unpacked bundle: how a replicate differs, if one does, and the files that were used."""
    recorder, folder, read = Recorder(Path.cwd()), Folder("run"), ReadInputs({})
    with recorder.recording() as reads:
        plan = load_plan(file)
    stored, settings = folder.replicates(folder.manifest()), list(plan.design.settings.values())
    rows = [stored.positions(setting.key) for setting in settings]
    firsts = np.sort(np.concatenate([each[~stored.failed[each]][:1] for each in rows]))
    workers = InProcess(Job(plan.trial, plan.seed, settings, recorder))
    replay = Replay(stored, settings, lambda: workers)
    mismatch = replay.any_mismatch(firsts, allow_timings=True)
    read.add(reads | replay.reads)
    used = [name for name in read.digests if not name.startswith(VARIABLE)]
    used += [str(module.__file__) for module in list(sys.modules.values()) if is_own(module)]
    return mismatch.text if mismatch else None, used


if __name__ == "__main__":
    _verdict = Path(sys.argv[2])  # Loading a study replaces the arguments.
    _verdict.write_text(json.dumps(_replay_every_setting(Path(sys.argv[1]))), encoding="utf-8")
