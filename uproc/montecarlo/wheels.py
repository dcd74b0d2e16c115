"""The packages that a bundle needs: pinned if an index has them, and otherwise packed as wheels.

A wheel is made from the installed files, since the folder or the repository that they came from may
have changed or gone.
"""

import csv
import io
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZIP_DEFLATED, ZipFile

from uproc.montecarlo.running.packages import (
    direct_url,
    installed_files,
    installed_package,
    record_hash,
    requirements_of,
)

_UPROC = Path(__file__).parents[1]
_OF_THE_INSTALLATION = {"INSTALLER", "RECORD", "REQUESTED", "direct_url.json", "uv_cache.json"}


def editable_owner(folder: Path) -> str | None:
    """The name of the package whose editable installation holds this folder, if there is one."""
    for package in metadata.distributions():
        if _is_editable(package) and package.name != "uproc":
            project = Path(url2pathname(urlsplit((direct_url(package) or {})["url"]).path))
            if folder.is_relative_to(project.resolve()):
                return package.name
    return None


def write_requirements(root: Path, names: Iterable[str], editable: dict[str, set[Path]]) -> None:
    """Write ``requirements.txt`` and ``wheels/`` for these packages and all that they need.

    `editable` has the top-level modules and folders of each editable installation that is used.
    """
    if not installed_package("uproc"):
        raise ValueError("a bundle holds uproc, so uproc must be installed with pip")
    lines, waiting = {}, ["uproc", *names, *editable]
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if name in lines or not (package := installed_package(name)):
            continue
        waiting += requirements_of(package)
        if name == "uproc" or direct_url(package):
            sources = {_UPROC} if name == "uproc" else editable.get(package.name, set())
            lines[name] = f"./wheels/{_write_wheel(package, sources, root / 'wheels')}"
        else:
            lines[name] = f"{name}=={package.version}"
    text = "".join(f"{lines[name]}\n" for name in sorted(lines))
    (root / "requirements.txt").write_text(text, encoding="utf-8")


def _is_editable(package: metadata.Distribution) -> bool:
    return bool((direct_url(package) or {}).get("dir_info", {}).get("editable"))


def _write_wheel(package: metadata.Distribution, sources: set[Path], folder: Path) -> str:
    """Pack a package, and give the file's name. An editable one has its code in `sources`."""
    if _is_editable(package):
        found = [(top, file) for top in sources for file in [top, *top.rglob("*")]]
        places = {file.relative_to(top.parent).as_posix(): file for top, file in found}
    else:
        places = {name: Path(str(package.locate_file(name))) for name in installed_files(package)}
    members = {
        name: file.read_bytes()
        for name, file in sorted(places.items())
        if file.is_file() and not re.search(r"/(__pycache__/|\.(git|env|venv)\b)", name)
    }
    stem = f"{re.sub(r'[-_.]+', '_', package.name).lower()}-{package.version}"
    for file in package.files or []:
        info, _, name = file.as_posix().partition("/")
        if info.endswith(".dist-info") and name not in _OF_THE_INSTALLATION:
            members[f"{stem}.dist-info/{name}"] = file.read_binary()
    rows = [(name, record_hash(content), len(content)) for name, content in members.items()]
    csv.writer(record := io.StringIO()).writerows([*rows, (f"{stem}.dist-info/RECORD", "", "")])
    members[f"{stem}.dist-info/RECORD"] = record.getvalue().encode()

    tags = re.findall(r"(?m)^Tag: *(\S+)-(\S+)-(\S+)", package.read_text("WHEEL") or "")
    tag = "-".join(".".join(sorted(set(part))) for part in zip(*tags, strict=True))
    folder.mkdir(exist_ok=True)
    with ZipFile(
        wheel := folder / f"{stem}-{tag or 'py3-none-any'}.whl", "w", ZIP_DEFLATED
    ) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return wheel.name
