"""Telling the user's own code from installed packages, and identifying those."""

import csv
import functools
import hashlib
import json
import os
import re
import site
import sys
import sysconfig
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

# An installer's list of files names itself, and its time is that of the installation.
_RECORD = re.compile(r"(?m)^[^/\n]*\.dist-info/RECORD")


def is_own(module: object) -> bool:
    """Whether a module is the user's own: a Python file that is neither installed nor uproc's."""
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(file, str) and file.endswith(".py") and not is_installed(file)


def is_library(module: ModuleType | None) -> bool:
    """Whether a module belongs to Python, to uproc or to an installed package."""
    if module is None or module.__name__ == "__main__":
        return False
    if isinstance(file := vars(module).get("__file__"), str):
        return is_installed(file)
    if folders := list(vars(module).get("__path__", ())):  # A namespace package.
        return all(is_installed(folder + os.sep) for folder in folders)
    package = module.__name__.partition(".")[0]
    if package != module.__name__:  # Compiled packages make submodules that have no file.
        return is_library(sys.modules.get(package))
    return package in sys.stdlib_module_names


@functools.cache
def is_installed(file: str) -> bool:
    """Whether a file lies in Python's own folders, or was put where it is by an installer."""
    if file.startswith("<"):
        return file.startswith("<frozen ")
    path = Path(file).resolve()
    if any(map(path.is_relative_to, _library_folders())):
        return True
    return any(inner.name in _installed_in(inner.parent) for inner in [path, *path.parents])


@functools.cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    folders = [folder for folder in folders if folder != sys.prefix]  # Windows lists that too.
    return [Path(folder).resolve() for folder in [*folders, str(Path(__file__).parents[2])]]


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """The files and folders that installers recorded in a folder, such as one on PYTHONPATH."""
    names = set()
    with suppress(OSError):
        for record in folder.glob("*.dist-info/RECORD"):
            lines = record.read_text(encoding="utf-8").splitlines()
            names |= {line.split(",")[0].split("/")[0] for line in lines}
    return names


def package_versions(modules: Iterable[str]) -> dict[str, str]:
    """The version of each installed package that provides one of these top-level modules."""
    versions = {}
    for module in sorted(set(modules) - sys.stdlib_module_names - {"uproc"}):
        if version := version_of(module):
            versions[module] = version
            continue
        for package in _providers().get(module) or local_modules().get(module, []):
            if version := version_of(package):
                versions[package] = version
    return versions


def version_of(package: str) -> str | None:
    """The version of a package, by the name that pip knows; None if it is not installed."""
    found = installed_package(package)
    return found.version if found else None


def installed_package(package: str) -> metadata.Distribution | None:
    """An installed package, by the name that pip knows."""
    return next(iter(metadata.distributions(name=package)), None)


@functools.cache
def _providers() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def direct_url(package: metadata.Distribution) -> dict[str, Any] | None:
    """Where a package came from, if that was a path, git or a URL rather than an index."""
    text = package.read_text("direct_url.json")
    if not text or (package.read_text("INSTALLER") or "").strip() == "conda":
        return None  # Conda's packages name the folder in which they were built.
    return dict(json.loads(text))


def local_modules() -> dict[str, list[str]]:
    """The top-level modules of the packages that came from no index, each with its package."""
    return {
        file.split("/")[0].removesuffix(".py"): [package.name]
        for package in metadata.distributions()
        if direct_url(package)
        for file in installed_files(package)
    }


def requirements_of(package: metadata.Distribution) -> list[str]:
    """The names of the packages that one needs, without its extras."""
    needs = package.requires or []
    return [re.split(r"[^\w.-]", need)[0] for need in needs if not re.search(r"extra *==", need)]


def installed_files(package: metadata.Distribution) -> dict[str, str]:
    """A package's code and data, each with the hash that its installer recorded, if any."""
    rows = csv.reader((package.read_text("RECORD") or "").splitlines())
    return {
        file: recorded
        for file, recorded, *_ in filter(None, rows)
        if not (file.startswith(("..", "/")) or file.endswith(".pyc") or ".dist-info/" in file)
    }


def package_digest(name: str) -> str:
    """A digest of an installed package's files, which may be mended under the same version.

    Only files that changed after the installation are read. The user's own package also covers
    those that it needs and that came from no index either.
    """
    digest, names = hashlib.sha256(), [name]
    for position, each in enumerate(names):
        if not (package := installed_package(each)) or (position and not direct_url(package)):
            continue
        if direct_url(package) and each != "uproc":
            names += [need for need in requirements_of(package) if need not in names]
        root, installed_at = str(package.locate_file("")), 0.0
        if record := _RECORD.search(package.read_text("RECORD") or ""):
            installed_at = os.path.getmtime(os.path.join(root, record[0]))
        for file, recorded in sorted(installed_files(package).items()):
            with suppress(OSError):
                if not recorded or os.path.getmtime(f"{root}/{file}") > installed_at:
                    recorded = record_hash(Path(root, file).read_bytes())
                digest.update(f"{file},{recorded}".encode())
    return digest.hexdigest()[:16]


def record_hash(content: bytes) -> str:
    """The hash of a file, as a package's ``RECORD`` writes it."""
    return "sha256=" + urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
